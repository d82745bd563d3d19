"""A stand-in for SEC's EDGAR, in the formats of its replies, whose faults a test decides."""

import json
import threading
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

IDENTITY = "Ada Byron ada@example.com"
TICKERS = "/files/company_tickers.json"
INDUSTRIES = "/search-filings/standard-industrial-classification-sic-code-list"
BROWSE = "/cgi-bin/browse-edgar"


@dataclass
class Filing:
    form: str
    filed: str
    content: str | bytes = "<html></html>"
    file: str = "report.htm"
    accession: str = ""


@dataclass
class Filer:
    cik: int
    name: str
    tickers: tuple = ()
    sic: str = "3674"
    industry: str = "Semiconductors & Related Devices"
    # EDGAR's code for a state or a country.
    place: str = "CA"
    # The newest first.
    filings: list = field(default_factory=list)

    @property
    def submissions_path(self):
        return f"/submissions/CIK{self.cik:010d}.json"


def annual_report(name, *business, form="10-K", revenue=None, currency="USD"):
    """A report in inline XBRL, with these paragraphs as its business section."""
    item, next_item = ("Item 1. Business", "Item 1A. Risk Factors")
    if form.startswith("20-F"):
        item, next_item = ("Item 4. Information on the Company", "Item 5. Operating Review")
    contexts = "".join(
        f'<xbrli:context id="{year}"><xbrli:entity></xbrli:entity><xbrli:period>'
        f"<xbrli:startDate>{year}-01-01</xbrli:startDate><xbrli:endDate>{year}-12-31"
        "</xbrli:endDate></xbrli:period></xbrli:context>"
        for year in (2023, 2024)
    )
    amounts = " ".join(
        f'<ix:nonFraction name="us-gaap:Revenues" contextRef="{year}" unitRef="u" scale="6" '
        f'format="ixt:num-dot-decimal">{amount:,}</ix:nonFraction>'
        for year, amount in ((2023, 9_999), (2024, revenue))
        if revenue
    )

    def dei(concept, value):
        return f'<ix:nonNumeric name="dei:{concept}" contextRef="2024">{value}</ix:nonNumeric>'

    return f"""<html xmlns:ix="http://www.xbrl.org/2013/inlineXBRL"
        xmlns:ixt="http://www.xbrl.org/inlineXBRL/transformation/2020-02-12"><body>
        <div style="display:none"><ix:header><ix:hidden>{dei("EntityCentralIndexKey", "0000000042")}
        </ix:hidden><ix:resources>{contexts}<xbrli:unit id="u">
        <xbrli:measure>iso4217:{currency}</xbrli:measure></xbrli:unit></ix:resources></ix:header></div>
        <p>FORM {dei("DocumentType", form)}</p>
        <p>For the year ended {dei("DocumentPeriodEndDate", "December 31, 2024")}</p>
        <p>{dei("EntityRegistrantName", escape(name))}</p>
        <p><b>{item}</b></p>{"".join(f"<p>{escape(text)}</p>" for text in business)}
        <p><b>{next_item}</b></p><p>A flood could close our plant for a long time.</p>
        <p>Revenue {amounts}</p></body></html>"""


class EdgarServer(ThreadingHTTPServer):
    """Serves both of SEC's hosts. Use it in a `with`, and set the variables in `environment`.

    `faults` maps a path to what its next requests get: a status, "cut" (less than the stated
    length) or "cut unseen" (the same, with no length stated).
    """

    def __init__(self, filers=(), port=0, recent=1_000):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            "EDGAR_BASE_URL": self.url,
            "EDGAR_DATA_URL": self.url,
            "FIRMGRAPH_SEC_IDENTITY": IDENTITY,
            "no_proxy": "127.0.0.1",
        }
        self.filers = list(filers)
        # How many filings a page of submissions holds.
        self.recent = recent
        self.faults = {}
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.005,)).start()

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    def reply(self, path, query):
        """The body for a request, or None if there is none."""
        if path == TICKERS:
            rows = [
                {"cik_str": filer.cik, "ticker": ticker, "title": filer.name}
                for filer in self.filers
                for ticker in filer.tickers
            ]
            return json.dumps(dict(enumerate(rows)))
        if path == INDUSTRIES:
            rows = "".join(
                f"<tr><td>{sic}</td><td>Office</td><td>{escape(title.upper())}</td></tr>"
                for sic, title in sorted({(f.sic, f.industry) for f in self.filers})
            )
            return f"<html><table><tr><th>SIC Code</th></tr>{rows}</table></html>"
        if path == BROWSE:
            start, count = int(query["start"][0]), min(int(query["count"][0]), 100)
            entries = [
                '<entry title="ARRAY(1)"><content type="text/xml"><company-info name="ARRAY(2)">'
                f"<cik>{filer.cik:010d}</cik><sic>{filer.sic}</sic></company-info></content></entry>"
                for filer in self.filers
                if filer.sic == query["SIC"][0]
            ]
            page = "".join(entries[start : start + count])
            return f'<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom">{page}</feed>'
        mine = (f for f in self.filers if f"CIK{f.cik:010d}" in path or f"/data/{f.cik}/" in path)
        return next((self.files(filer).get(path) for filer in mine), None)

    def files(self, filer):
        """The filer's submissions and reports, by path."""
        files = {}
        for number, filing in enumerate(reversed(filer.filings), 1):
            filing.accession = filing.accession or f"{filer.cik:010d}-25-{number:06d}"
            folder = filing.accession.replace("-", "")
            name = f"{folder}/{filing.file}" if filing.file else f"{filing.accession}.txt"
            files[f"/Archives/edgar/data/{filer.cik}/{name}"] = filing.content
        older = []
        for start in range(self.recent, len(filer.filings), self.recent):
            page = filer.filings[start : start + self.recent]
            name = f"CIK{filer.cik:010d}-submissions-{len(older) + 1:03d}.json"
            dates = {"filingFrom": page[-1].filed, "filingTo": page[0].filed}
            older.append({"name": name, "filingCount": len(page)} | dates)
            files[f"/submissions/{name}"] = json.dumps(columns(page))
        # Newer records give a foreign address's code in a field of its own.
        is_foreign = not filer.place.isalpha()
        address = {
            "stateOrCountry": None if is_foreign else filer.place,
            "countryCode": filer.place if is_foreign else None,
        }
        submissions = {
            "cik": f"{filer.cik:010d}",
            "sic": filer.sic,
            "sicDescription": filer.industry,
            "name": filer.name,
            "tickers": filer.tickers,
            "addresses": {"mailing": address, "business": address},
            "formerNames": [],
            "filings": {"recent": columns(filer.filings[: self.recent]), "files": older},
        }
        return files | {filer.submissions_path: json.dumps(submissions)}


def columns(filings):
    return {
        "accessionNumber": [filing.accession for filing in filings],
        "filingDate": [filing.filed for filing in filings],
        "form": [filing.form for filing in filings],
        "primaryDocument": [filing.file for filing in filings],
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        self.server.requests.append(self.path)
        faults = self.server.faults.get(address.path)
        fault = faults.pop(0) if faults else None
        if "@" not in self.headers.get("User-Agent", ""):
            fault = 403
        body = self.server.reply(address.path, parse_qs(address.query))
        if isinstance(fault, int) or body is None:
            self.send_error(fault or 404)
            return
        body = body.encode() if isinstance(body, str) else body
        self.send_response(200)
        self.send_header(
            "Content-Type", "application/json" if ".json" in self.path else "text/html"
        )
        self.send_header("Cache-Control", "max-age=0, no-cache, no-store")
        if fault != "cut unseen":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) * 9 // 10] if fault else body)

    def log_message(self, *details):
        pass
