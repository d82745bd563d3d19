"""SEC's EDGAR as a source, against a stand-in."""

import logging
import socket
from datetime import timedelta

import pytest
from edgar_server import BROWSE, TICKERS, EdgarServer, Filer, Filing, annual_report

from firmgraph.domain.findings import FoundFirm, Status
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.errors import InputError, SourceError
from firmgraph.names.directory import Directory
from firmgraph.reports.named_firms import NamedFirm
from firmgraph.sources import sec, sec_client

MAKES = (
    "We design and manufacture small processors for kitchen scales, timers and thermometers. "
    "Our customers are makers of household appliances in Europe, Japan and the Americas. "
    "We operate a plant in Aarhus and a test floor in Málaga."
)


class Reader:
    """Reads paragraphs such as "Supplier: Alder Inc: 0.9"."""

    def read(self, paragraphs, own_names):
        parts = ((text, text.split(": ")) for text in paragraphs if text.count(": ") == 2)
        return [NamedFirm(p[1], Role(p[0].lower()), text, float(p[2]), 0.25) for text, p in parts]


def filer(cik, name, ticker, *named, form="10-K", place="CA", **details):
    report = Filing(form, "2025-02-01", annual_report(name, MAKES, *named, form=form, **details))
    return Filer(cik, name, (ticker,), place=place, filings=[report])


@pytest.fixture
def edgar(monkeypatch):
    heron = filer(
        1,
        "HERON CHIPS CORP",
        "HRN",
        "Supplier: Alder Wafers: 0.9",
        "Customer: Birch Scales: 0.95",
        "Competitor: Plover Silicon Inc.: 0.5",
        "Owner: Fir Holdings: 0.7",
        "Competitor: Heron Chips: 0.9",
        revenue=1_250,
    )
    alder = filer(
        2,
        "ALDER WAFERS LTD",
        "ALDW",
        "Supplier: Cedar Sand Co: 0.9",
        "Customer: Heron Chips Corporation: 0.9",
        form="20-F",
        place="F5",
        revenue=80,
        currency="TWD",
    )
    cedar = filer(3, "CEDAR SAND CO", "CDR", place="A6")
    plover = filer(4, "Plover Silicon Inc.", "PLV")
    with EdgarServer([heron, alder, cedar, plover]) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(sec_client, "RETRY_SECONDS", 0)
        monkeypatch.setattr(sec_client, "REQUESTS_PER_SECOND", 1_000)
        look_up = socket.getaddrinfo

        def only_the_stand_in(host, port, *options):
            assert (host, port) == server.server_address
            return look_up(host, port, *options)

        monkeypatch.setattr(socket, "getaddrinfo", only_the_stand_in)
        yield server


@pytest.fixture
def find(edgar, tmp_path):
    def run(*graph, **options):
        return sec.find(Directory(graph), cache=tmp_path, reader=Reader(), **options)

    return run


def statuses(findings):
    return [lookup.status for lookup in findings.lookups]


def ciks(findings):
    return [firm.identifiers[0] for firm in findings.firms]


def test_a_firm_of_the_graph_gets_its_details_and_links(find, edgar, caplog, capsys):
    caplog.set_level(logging.INFO, "firmgraph")
    found = find(Firm("h", "Heron Chips"), Firm("b", "Birch Scales, Inc."))
    (heron,) = found.firms
    assert (heron.id, heron.name) == ("h", "HERON CHIPS CORP")
    assert heron.identifiers == ("cik:1", "ticker:HRN")
    assert heron.fields == {
        "industry": "Semiconductors & Related Devices",
        "sic": "3674",
        "country": "United States",
        "state": "California",
        "revenue_usd": "1250000000",
        "description": MAKES,
    }
    assert Firm.from_fields({"id": "h", **heron.fields}).sizes == (("revenue_usd", 1.25e9),)
    ends = [(k.relation, k.first.id or k.first, k.second.id or k.second) for k in found.links]
    assert ends == [
        ("supply", "h", "b"),
        ("supply", FoundFirm("ALDER WAFERS LTD", ("cik:2", "ticker:ALDW")), "h"),
        ("ownership", FoundFirm("Fir Holdings"), "h"),
        ("competitor", "h", FoundFirm("Plover Silicon Inc.", ("cik:4", "ticker:PLV"))),
    ]
    assert found.links[0].fields == {
        "quote": "Customer: Birch Scales: 0.95",
        "filing": "HERON CHIPS CORP 10-K 0000000001-25-000001",
        "filed": "2025-02-01",
        "confidence": 0.95,
        "revenue_share": 0.25,
    }
    assert "revenue_share" not in found.links[1].fields
    assert statuses(found) == [Status.FOUND, Status.NOT_FOUND]
    assert found.lookups[0].note == "10-K filed on 2025-02-01, 4 links."
    assert not any(name in "".join(edgar.requests).lower() for name in ("heron", "birch"))
    assert "which filers" in caplog.messages[0]
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("steps", "read"), [(1, "12"), (5, "123")])
def test_following_reads_each_confidently_named_filer_once(find, edgar, steps, read):
    found = find(Firm("a", "Alder Wafers"), firms=["HRN"], follow=steps)
    assert ciks(found) == [f"cik:{number}" for number in read]
    assert len(found.lookups) == len(read)
    alder = found.firms[1]
    assert (alder.id, alder.fields["country"]) == ("a", "Taiwan")
    assert alder.fields["reported_revenue"] == "80000000 TWD"
    assert alder.fields["description"] == MAKES
    assert not {"state", "revenue_usd"} & set(alder.fields)
    assert len(edgar.requests) == 1 + 2 * len(read)


def test_a_filer_is_named_by_number_ticker_or_name(find, edgar):
    edgar.filers.append(Filer(5, "CEDAR SAND CO", ("CSND",)))
    found = find(firms=["0000000003", "CDR", "cik:3", "Cedar Sand", "77", "Yew", "Plover"])
    assert statuses(found) == ["found"] * 3 + ["ambiguous", *["not found"] * 2, "ambiguous"]
    assert "CEDAR SAND CO (cik:3) or CEDAR SAND CO (cik:5)" in found.lookups[3].note
    (cedar,) = found.firms
    assert (cedar.fields["country"], cedar.fields["state"]) == ("Canada", "Ontario")


def test_a_ledgers_notes_are_not_part_of_a_name(find, edgar):
    edgar.filers.append(Filer(5, "1847 CEDAR SAND CO", ("CSND",)))
    names = ["CEDAR SAND CO *DO NOT USE*", "Plover Silicon - 40021", "1847 Cedar Sand"]
    assert ciks(find(*(Firm(name, name) for name in names))) == ["cik:3", "cik:4", "cik:5"]
    assert ciks(find(firms=names)) == ["cik:3", "cik:4", "cik:5"]


def test_a_ticker_or_a_name_from_another_country_is_not_taken_for_a_filers(find):
    found = find(
        Firm("1", "Hornbeam Mining", country="Australia", identifiers=("ticker:HRN",)),
        Firm("2", "Plover Silicon", country="Japan"),
        Firm("3", "AW", country="Taiwan", aliases=("Alder Wafers",), identifiers=("ticker:AWF",)),
        Firm("CDR", "CDR"),
    )
    assert [firm.id for firm in found.firms] == ["3"]
    assert statuses(found) == ["not found", "ambiguous", "found", "ambiguous"]
    # Among tickers, it is a ticker.
    assert ciks(find(Firm("CDR", "CDR"))) == ["cik:3"]


def test_the_latest_original_report_is_found_on_an_older_page(find, edgar):
    heron, _, cedar, _ = edgar.filers
    amendment = annual_report(heron.name, "We provide each officer a car. " * 9, form="10-K/A")
    newer = [Filing("10-K/A", "2025-04-30", amendment), *[Filing("4", "2025-03-01")] * 3]
    heron.filings = [*newer, *heron.filings, *[Filing("10-K", "2024-02-01")] * 3]
    cedar.filings = [Filing("6-K", "2025-01-01")]
    edgar.recent = 2
    found = find(firms=["HRN", "CDR"])
    assert found.firms[0].fields["description"] == MAKES
    assert not any("-003.json" in path for path in edgar.requests)
    assert found.firms[1].fields["sic"] == "3674"
    assert found.lookups[1][2:] == ("found", "CEDAR SAND CO", "It has filed no annual report.")


@pytest.mark.parametrize("industry", ["3596", "household scale"])
def test_an_industry_is_read_over_its_pages_up_to_the_limit(find, edgar, caplog, industry):
    # Most of an industry's filers are gone, and have no ticker.
    edgar.filers += [
        Filer(n, f"Scale {n}", (f"S{n}",) * (n % 70 == 0), "3596", "Scales, Household")
        for n in range(10, 250)
    ]
    edgar.faults[BROWSE] = [503, "cut unseen"]
    found = find(Firm("h", "Heron Chips"), industry=industry, max_filers=2)
    assert ciks(found) == ["cik:70", "cik:140"]
    assert found.lookups[2][1:3] == ("Scale 210", Status.FAILED)
    assert "at most 2 filers" in caplog.text
    with pytest.raises(InputError, match="No SIC industry"):
        find(industry="basket weaving")


@pytest.mark.parametrize("status", [403, 429])
def test_a_refusal_stops_the_asking_and_the_next_fetch_resumes(find, edgar, caplog, status):
    find(firms=["PLV"])
    refused = edgar.filers[1].submissions_path
    edgar.faults[refused] = [status]
    firms = ["HRN", "ALDW", "CDR", "PLV"]
    assert statuses(find(firms=firms)) == ["found", "failed", "failed", "found"]
    assert edgar.requests[-1] == refused
    assert "wait ten minutes" in caplog.text
    edgar.requests.clear()
    assert statuses(find(firms=firms)) == ["found"] * 4
    assert len(edgar.requests) == 4


def test_lists_expire_and_filings_do_not(find, edgar, monkeypatch):
    monkeypatch.setattr(sec_client, "LIST_EXPIRY", timedelta(microseconds=1))
    assert find(firms=["HRN"]) == find(firms=["HRN"])
    assert edgar.requests[3:] == [TICKERS, edgar.filers[0].submissions_path]


@pytest.mark.parametrize("fault", ["cut", "cut unseen", 500])
def test_a_bad_reply_fails_one_filer_and_is_not_kept(find, edgar, fault):
    report = next(iter(edgar.files(edgar.filers[0])))
    edgar.faults = {report: [fault] * sec_client.ATTEMPTS, TICKERS: [fault]}
    found = find(firms=["HRN", "PLV"])
    assert statuses(found) == ["failed", "found"]
    assert ("description" in found.firms[0].fields, found.links) == (False, [])
    assert len(find(firms=["HRN"]).links) == 4


def test_an_unreadable_report_fails_alone(find, edgar):
    edgar.filers[0].filings[0].content = "<html><img src='scan.png'></html>"
    found = find(firms=["HRN", "PLV"])
    assert statuses(found) == ["failed", "found"]
    assert "almost no text" in found.lookups[0].note


def test_no_network_is_one_sentence(find, edgar):
    edgar.__exit__()
    with pytest.raises(SourceError, match=r"cannot be reached at 127\.0\.0\.1"):
        find(firms=["HRN"])


@pytest.mark.parametrize("identity", ["", "Ada Byron", "ada@example.com", "Zoë z@example.com"])
def test_nothing_is_asked_without_a_name_and_an_address(find, edgar, monkeypatch, identity):
    monkeypatch.setenv("FIRMGRAPH_SEC_IDENTITY", identity)
    with pytest.raises(InputError, match="give your name and e-mail address") as raised:
        find(firms=["HRN"])
    # One that is wrong may have come from the option or the browser.
    assert ("FIRMGRAPH_SEC_IDENTITY" in str(raised.value)) == (not identity)
    assert edgar.requests == []


def test_a_request_over_the_rate_has_to_wait(find, edgar, monkeypatch):
    class WaitedError(Exception):
        pass

    def sleep(seconds):
        raise WaitedError

    monkeypatch.setattr(sec_client, "REQUESTS_PER_SECOND", 2)
    monkeypatch.setattr("pyrate_limiter.limiter.sleep", sleep)
    # A clock that stands still, however slow the machine is.
    monkeypatch.setattr("pyrate_limiter.clocks.MonotonicClock.now", lambda self: 1_000)
    with pytest.raises(WaitedError):
        find(firms=["HRN"])
    assert len(edgar.requests) == 2
