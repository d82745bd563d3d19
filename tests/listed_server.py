"""A stand-in for FinanceDatabase, with invented firms in the real files' format."""

import csv
import io
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath

from firmgraph.sources import listed_download

COMMIT = "5" * 40
COLUMNS = (
    "symbol,name,summary,currency,sector,industry_group,industry,exchange,mic,market,country,state,"
    "city,zipcode,website,market_cap,isin,cusip,figi,composite_figi,shareclass_figi,delisted"
)


def listing(symbol, name, country, site="", cap="Large Cap", **cells):
    """A row with a profile. `site` is its website, less "www"."""
    return {
        "symbol": symbol,
        "name": name,
        "summary": f"{name} makes valves.",
        "sector": "Industrials",
        "industry_group": "Capital Goods",
        "industry": "Machinery",
        "country": country,
        "state": "OH" if country == "United States" else "",
        "city": f"Port {name[:9]}",
        "website": f"http://www.{site}" if site else "",
        "market_cap": cap,
    } | cells


def csv_file(exchange, rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS.split(","))
    writer.writeheader()
    writer.writerows({"exchange": exchange, "delisted": "False"} | row for row in rows)
    return text.getvalue().encode()


@contextmanager
def serving_listings(exchanges, folder, monkeypatch):
    """Makes `listed` use these rows, given by exchange, in this process. It caches in `folder`.

    The server's `files` may be changed. A number in place of a file is the status to answer with,
    and "cut" hangs up in mid-reply. `asked` has the exchanges that were requested.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            exchange = PurePosixPath(self.path).stem
            server.asked.append(exchange)
            is_there = self.path == f"/{COMMIT}/database/equities/{exchange}.csv"
            body = server.files.get(exchange, 404) if is_there else 404
            if isinstance(body, int):
                self.send_error(body)
                return
            self.send_response(200)
            self.send_header("Content-Length", 1000 if body == "cut" else len(body))
            self.end_headers()
            self.wfile.write(b"symbol," if body == "cut" else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {code: csv_file(code, rows) for code, rows in exchanges.items()}
        server.asked = []
        blobs = {code: listed_download.blob_hash(file) for code, file in server.files.items()}
        manifest = folder / "listed_manifest.json"
        manifest.write_text(json.dumps({"commit": COMMIT, "blobs": blobs}))
        monkeypatch.setattr(listed_download, "MANIFEST", manifest)
        # Not through FIRMGRAPH_CACHE, which would have Neo4j's jars downloaded again.
        monkeypatch.setattr(listed_download.Manifest, "folder", folder / "listed")
        monkeypatch.setenv("FIRMGRAPH_LISTED_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
