"""A stand-in for GLEIF's API, with made-up entities, and faults that a test decides.

Point FIRMGRAPH_GLEIF_URL at its `url`. The replies have the form of GLEIF's own.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

from stdnum.iso7064 import mod_97_10

# Faults besides a status: half a body, with or without its length, and a web page.
CUT, CUT_UNANNOUNCED, PAGE = "cut", "cut unannounced", "page"


def lei_for(number):
    stem = f"TEST00{number:012}"
    return stem + mod_97_10.calc_check_digits(stem)


class GleifServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/v1"
        # Where `links.next` points.
        self.next_url = self.url
        self.max_page_size = 200
        self.entities = {}
        # Each request's path and query, decoded.
        self.requests = []
        # Gets a request, and gives None, a status, a status with headers, or a fault above.
        self.fault = lambda request: None
        threading.Thread(target=self.serve_forever, args=(0.005,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def add(self, name, country="DE", **facts):
        """Register an entity, and return its LEI.

        `parent`, `ultimate`, `head_office` and `successor` are LEIs, and `since` is a day.
        `exception` is a reason for naming no parent. `other_names` maps names to their types.
        There are also `isins`, `category`, `status`, `relationship_status` and `legal_country`.
        """
        lei = lei_for(len(self.entities) + 1)
        self.entities[lei] = {"lei": lei, "name": name, "country": country, **facts}
        return lei

    def answer(self, path, query):
        """The document at an address, or None."""
        if path == "/api/v1/lei-records":
            return self._page(query)
        match = re.fullmatch(r"/api/v1/lei-records/(\w+)/(direct|ultimate)-parent-([\w-]+)", path)
        entity = self.entities.get(match[1]) if match else None
        if not entity:
            return None
        parent = entity.get("parent" if match[2] == "direct" else "ultimate")
        if match[3] == "relationship" and parent:
            return {"data": _relationship(entity, parent, match[2])}
        if match[3] == "reporting-exception" and not parent and "exception" in entity:
            attributes = {"lei": entity["lei"], "reason": entity["exception"], "reference": None}
            return {"data": {"type": "reporting-exceptions", "attributes": attributes}}
        return None

    def _page(self, query):
        filters = {key[7:-1]: value for key, value in query.items() if key.startswith("filter[")}
        found = [
            entity
            for entity in self.entities.values()
            if all(
                any(self._passes(entity, field, choice) for choice in value.split(","))
                for field, value in filters.items()
            )
        ]
        size = min(int(query.get("page[size]", 15)), self.max_page_size)
        number = int(query.get("page[number]", 1))
        links = {}
        if number * size < len(found):
            following = urlencode(query | {"page[number]": number + 1})
            links["next"] = f"{self.next_url}/lei-records?{following}"
        pagination = {"currentPage": number, "perPage": size, "total": len(found)}
        data = [self._record(entity) for entity in found[(number - 1) * size : number * size]]
        return {"meta": {"pagination": pagination}, "links": links, "data": data}

    def _passes(self, entity, field, value):
        if field == "entity.names":
            names = [entity["name"], *entity.get("other_names", ())]
            return any(_words(value) <= _words(name) for name in names)
        if field == "branches.lei":
            return self.entities[value].get("head_office") == entity["lei"]
        return value in {"lei": [entity["lei"]], "isin": entity.get("isins", ())}[field]

    def _record(self, entity):
        own = f"{self.url}/lei-records/{entity['lei']}"
        related = {}
        for level, field in (("direct-parent", "parent"), ("ultimate-parent", "ultimate")):
            if field in entity:
                links = {"relationship-record": f"{own}/{level}-relationship"}
                related[level] = {"links": links | {"lei-record": f"{own}/{level}"}}
            elif "exception" in entity:
                links = {"reporting-exception": f"{own}/{level}-reporting-exception"}
                related[level] = {"links": links}
        status = entity.get("status", "ISSUED")
        names = [{"name": n, "type": type_} for n, type_ in entity.get("other_names", {}).items()]
        successor = {"lei": entity.get("successor"), "name": None}
        described = {
            "legalName": {"name": entity["name"], "language": "en"},
            "otherNames": [name for name in names if "ASCII" not in name["type"]],
            "transliteratedOtherNames": [name for name in names if "ASCII" in name["type"]],
            "legalAddress": {"country": entity.get("legal_country", entity["country"])},
            "headquartersAddress": {"country": entity["country"]},
            "category": entity.get("category", "GENERAL"),
            "status": "INACTIVE" if status == "RETIRED" else "ACTIVE",
            "successorEntity": successor,
            "successorEntities": [successor] if successor["lei"] else [],
        }
        attributes = {"lei": entity["lei"], "entity": described, "registration": {"status": status}}
        resource = {"type": "lei-records", "id": entity["lei"], "attributes": attributes}
        return resource | {"relationships": related}


def _words(text):
    return set(re.findall(r"\w+", text.casefold()))


def _relationship(entity, parent, level):
    accounts = {"startDate": "2024-01-01T00:00:00Z", "endDate": "2024-12-31T00:00:00Z"}
    periods = [accounts | {"type": "ACCOUNTING_PERIOD"}]
    if "since" in entity:
        periods.append({"startDate": f"{entity['since']}T00:00:00Z", "type": "RELATIONSHIP_PERIOD"})
    relationship = {
        "startNode": {"id": entity["lei"], "type": "LEI"},
        "endNode": {"id": parent, "type": "LEI"},
        "type": f"IS_{level.upper()}LY_CONSOLIDATED_BY",
        "status": entity.get("relationship_status", "ACTIVE"),
        "periods": periods,
    }
    attributes = {"relationship": relationship, "registration": {"status": "PUBLISHED"}}
    return {"type": "relationship-records", "attributes": attributes}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        request = unquote_plus(self.path)
        self.server.requests.append(request)
        address = urlsplit(self.path)
        document = self.server.answer(address.path, dict(parse_qsl(address.query)))
        fault = self.server.fault(request)
        status, headers = 200 if document else 404, {}
        if isinstance(fault, int | tuple):
            status, headers = fault if isinstance(fault, tuple) else (fault, {})
        reply = document if status == 200 else {"errors": [{"status": str(status)}]}
        body = b"<html>Please sign in</html>" if fault == PAGE else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/vnd.api+json", **headers}.items():
            self.send_header(name, value)
        if fault != CUT_UNANNOUNCED:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault in (CUT, CUT_UNANNOUNCED) else body)

    def log_message(self, *_):
        pass
