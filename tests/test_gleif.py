"""GLEIF as a source, against a local stand-in. None of this needs a database."""

import socket
from datetime import timedelta

import pytest
from gleif_server import CUT, CUT_UNANNOUNCED, PAGE, GleifServer, lei_for

from firmgraph.domain.findings import Status
from firmgraph.domain.firms import Firm
from firmgraph.errors import SourceError
from firmgraph.names.directory import Directory
from firmgraph.runtime.progress import progress_callback
from firmgraph.sources import gleif, gleif_client

ISIN, OTHER_ISIN = "DE000TEST009", "US000TEST002"


@pytest.fixture
def server(monkeypatch):
    with GleifServer() as started:
        monkeypatch.setenv("FIRMGRAPH_GLEIF_URL", started.url)
        yield started


@pytest.fixture
def waits(monkeypatch):
    """The pauses before retries, which are not made."""
    seconds = []
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": seconds.append}))
    return seconds


@pytest.fixture
def find(tmp_path, waits):
    def find_firms(*firms, **options):
        firms = [Firm(firm, firm) if isinstance(firm, str) else firm for firm in firms]
        options.setdefault("firms", [firm.id for firm in firms])
        return gleif.find(Directory(firms), tmp_path, **options)

    return find_firms


def with_lei(name, lei, **fields):
    return Firm(name, name, identifiers=(f"lei:{lei}",), **fields)


def outcomes(findings):
    return [lookup.found_as or lookup.status for lookup in findings.lookups]


def owners(findings):
    return [(link.first.name, link.second.name, link.fields) for link in findings.links]


def three_firms(server):
    names = ["Alder AG", "Birch AG", "Cedar AG"]
    for name in names:
        server.add(name)
    return names


def test_a_firm_gets_its_legal_name_country_lei_and_chain_of_parents(server, find):
    top = server.add("Elm Holding SE", "NL", exception="NATURAL_PERSONS")
    middle = server.add("Birch Industries AG", parent=top, ultimate=top)
    lei = server.add(
        "ALDER WERKE GMBH",
        "AT",
        legal_country="KY",
        parent=middle,
        ultimate=top,
        since="2011-05-02",
    )
    server.add("Cedar GmbH", parent=middle, ultimate=top)
    found = find("Alder Werke", "Cedar GmbH", "Birch Industries")
    alder = found.firms[0]
    assert (alder.id, alder.identifiers) == ("Alder Werke", (f"lei:{lei}",))
    assert alder.fields == {"legal_name": "ALDER WERKE GMBH", "country": "Austria"}
    assert owners(found) == [
        ("Birch Industries AG", "ALDER WERKE GMBH", {"start": "2011-05-02"}),
        ("Elm Holding SE", "Birch Industries AG", {}),
        ("Birch Industries AG", "Cedar GmbH", {}),
    ]
    assert [firm.id for firm in found.firms[2:]] == ["Birch Industries", ""]
    assert {end for link in found.links for end in link[1:3]} == set(found.firms)
    assert len(set(server.requests)) == len(server.requests)


@pytest.mark.parametrize(
    ("top_says", "is_linked"),
    [({"exception": "NO_LEI"}, True), ({}, True), ({"exception": "NON_CONSOLIDATING"}, False)],
)
def test_an_ultimate_parent_owns_the_top_of_a_chain_only_across_a_gap(
    server, find, top_says, is_linked
):
    ultimate = server.add("Elm SE")
    top = server.add("Birch AG", **top_says)
    server.add("Alder GmbH", parent=top, ultimate=ultimate, since="2011-05-02")
    found = find("Alder GmbH")
    assert owners(found)[1:] == [("Elm SE", "Birch AG", {})] * is_linked
    assert ("may own Birch AG through" in found.lookups[0].note) == is_linked


def test_parents_that_are_not_linked_are_explained(server, find):
    gone = server.add("Elm SE", status="RETIRED")
    server.add("Alder AG", exception="NATURAL_PERSONS")
    server.add("Birch AG", exception="NON_PUBLIC", status="LAPSED")
    server.add("Cedar AG", parent=gone)
    server.add("Dale AG", parent=lei_for(6))
    server.add("Fir AG", parent=lei_for(5))
    server.add("Gorse AG", parent=lei_for(2), relationship_status="INACTIVE")
    found = find("Alder AG", "Birch AG", "Cedar AG", "Dale AG", "Gorse AG")
    assert (found.links, len(found.firms)) == ([], 5)
    assert [lookup.note for lookup in found.lookups] == [
        "It reports no parent, as it is controlled by natural persons.",
        "Its LEI has lapsed, so the record may be out of date. "
        "The parent of Birch AG is not disclosed.",
        "The reported parent Elm SE has ceased, and is not linked.",
        "Its parents are said to own each other, so none is linked.",
        "",
    ]


def test_leis_are_batched_and_no_name_goes_with_them(server, find):
    alder = server.add("Alder AG")
    leis = [
        server.add("Alder Aktiengesellschaft", status="DUPLICATE", successor=alder),
        server.add("Birch AG", status="ANNULLED"),
        server.add("Cedar AG", status="RETIRED", successor=alder, parent=alder),
        server.add("Alder Paris", "FR", category="BRANCH", head_office=alder),
        server.add("Alder Growth", category="FUND"),
        server.add("Gorse AG"),
        lei_for(99),
    ]
    names = ["Alder", "Birch", "Cedar", "Alder Paris", "Alder Growth", "Quince", "Yew"]
    firms = list(map(with_lei, names, leis))
    firms[5] = with_lei("Quince", leis[5], country="Peru")
    found = find(*firms)
    assert outcomes(found) == [
        *("Alder AG", Status.NOT_FOUND, "Cedar AG", "Alder Paris", "Alder Growth"),
        *(Status.AMBIGUOUS, Status.NOT_FOUND),
    ]
    assert found.firms[0].identifiers == (f"lei:{alder}",)
    assert owners(found) == [("Alder AG", "Alder Paris", {})]
    assert (
        found.lookups[2].note == f"It has ceased to exist, and its successor has the LEI {alder}."
    )
    assert ",".join(leis) in server.requests[0]
    assert len(server.requests) == 3
    assert "names" not in " ".join(server.requests)


def test_an_isin_comes_before_the_name_unless_it_is_another_firms(server, find):
    server.add("Alder Werke AG", isins=[ISIN])
    server.add("Quince Depositary Bank", "US", isins=[OTHER_ISIN])
    server.add("Birch KK", "JP")
    found = find(
        Firm("a", "Alder", identifiers=(f"isin:{ISIN}",)),
        Firm("b", "Birch", identifiers=(f"isin:{OTHER_ISIN}",)),
        ISIN,
    )
    assert outcomes(found) == ["Alder Werke AG", "Birch KK", "Alder Werke AG"]
    assert "Alder" not in " ".join(server.requests)


def test_a_name_is_never_guessed(server, find):
    irish = server.add("Alder Paper Ltd", "IE")
    server.add("ALDER PAPER LIMITED", "GB")
    server.add("Alder Paper AG")
    server.add("Alder Paper AG", "FR", category="BRANCH")
    server.add("Alder Paper AG", "CH", status="ANNULLED")
    server.add("Birch Limited", "IN")
    server.add("Robert Birch GmbH")
    server.add("Cedar AG", status="RETIRED")
    server.add("Joe Bloggs", other_names={"Dale": "TRADING_OR_OPERATING_NAME"})
    server.add("楡株式会社", "JP", other_names={"Elm Corp": "ALTERNATIVE_LANGUAGE_LEGAL_NAME"})
    server.add("Gorse Inc", "US", other_names={"Fir Inc": "PREVIOUS_LEGAL_NAME"})
    expected = {
        "Alder Paper Ltd": Status.AMBIGUOUS,
        "Alder Paper": Status.AMBIGUOUS,
        Firm("uk", "Alder Paper", country="UK"): "ALDER PAPER LIMITED",
        Firm("peru", "Alder Paper", country="Peru"): Status.NOT_FOUND,
        "Alder Paper AG": "Alder Paper AG",
        "Birch": Status.AMBIGUOUS,
        "Cedar AG": Status.NOT_FOUND,
        "Dale": Status.NOT_FOUND,
        "Elm Corporation": "楡株式会社",
        "Fir, Inc.": "Gorse Inc",
    }
    found = find(*expected)
    assert outcomes(found) == list(expected.values())
    assert f"Alder Paper Ltd (Ireland, {irish}); ALDER PAPER LIMITED" in found.lookups[0].note
    assert "which has ceased" in found.lookups[6].note
    assert len(found.firms) == 4


def test_it_says_first_what_it_sends_and_sends_no_more(server, find, caplog):
    said = []
    server.fault = lambda _: said.append(caplog.text)
    alder = Firm("V1", "!Alder, Birch Ltd", country="Peru", aliases=("Secret",))
    unnamed = ["Customer A", "1101", "V-00123", "cik:320193"]
    found = find(alder, *unnamed, "Not chosen", firms=["V1", *unnamed])
    query = "filter[entity.names]=Alder Birch&page[size]=200"
    assert server.requests == [f"/api/v1/lei-records?{query}"]
    assert "(127.0.0.1): 1. It is sent their LEIs or ISINs, and the names of up to 1." in said[0]
    assert outcomes(found) == [Status.NOT_FOUND] * 5


def test_a_ledgers_notes_and_numbers_are_neither_sent_nor_matched(server, find):
    server.add("Alder Werke AG")
    notes = ["*DO NOT USE*", "- 40021", "(EUR)", "**ask Bob**", "- do not pay, in dispute"]
    names = [*(f"Alder Werke AG {note}" for note in notes), "DO NOT USE - Alder Werke AG"]
    found = find(*names, "Customer A - 40021")
    assert outcomes(found) == [*["Alder Werke AG"] * len(names), Status.NOT_FOUND]
    query = "filter[entity.names]=Alder Werke&page[size]=200"
    assert server.requests == [f"/api/v1/lei-records?{query}"]


def test_pages_are_followed_up_to_a_limit_and_on_one_host(server, find):
    server.max_page_size = 1
    for name in ("Alder Ink AG", "Alder Oil AG", "Alder AG", "Birch Oil AG", "Birch AG"):
        server.add(name)
    assert outcomes(find("Alder AG")) == ["Alder AG"]
    server.add("Cedar Oil AG")
    for kind in ("Trading", "Shipping", "Finance"):
        server.add(f"Cedar Oil {kind} AG")
    assert outcomes(find("Cedar Oil", "Cedar Oil AG")) == [Status.AMBIGUOUS, "Cedar Oil AG"]
    with GleifServer() as other:
        server.next_url = other.url
        assert outcomes(find("Alder AG", "Birch AG")) == ["Alder AG", Status.FAILED]
        server.fault = lambda _: (302, {"Location": f"{other.url}/lei-records"})
        assert outcomes(find("Alder AG", "Dale AG")) == ["Alder AG", Status.FAILED]
        assert other.requests == []


@pytest.mark.parametrize(
    ("fault", "pause"),
    [((429, {"Retry-After": "17"}), 17), (429, 60), (503, 1), (CUT, 1), (CUT_UNANNOUNCED, 1)],
)
def test_a_passing_fault_is_waited_out(server, find, waits, fault, pause):
    server.add("Alder AG")
    server.fault = lambda _: fault if len(server.requests) == 1 else None
    assert (outcomes(find("Alder AG")), waits) == (["Alder AG"], [pause])


@pytest.mark.parametrize("fault", [403, CUT, PAGE])
def test_a_lasting_fault_costs_one_firm_and_is_not_cached(server, find, fault):
    server.add("Dale AG", parent=server.add("Elm AG"))
    names = ["Dale AG", *three_firms(server)]
    server.fault = lambda request: fault if "relationship" in request else None
    found = find(*names)
    assert (outcomes(found), len(found.firms)) == ([Status.FAILED, *names[1:]], 3)
    server.fault = lambda _: None
    assert outcomes(find(*names)) == names


@pytest.mark.parametrize(
    ("fault", "firms", "message"),
    [
        (403, 1, "GLEIF answered with HTTP status 403.$"),
        (403, 9, "status 403; run the fetch again later"),
        (404, 9, r"status 404\); check FIRMGRAPH_GLEIF_URL.$"),
        ((429, {"Retry-After": "3600"}), 9, "a pause of 60 min"),
    ],
)
def test_a_service_that_refuses_everything_is_soon_left_alone(server, find, fault, firms, message):
    server.fault = lambda _: fault
    with pytest.raises(SourceError, match=message):
        find(*(f"Alder {number} AG" for number in range(firms)))
    assert len(server.requests) <= 3


def test_no_network_is_one_sentence_at_once(find, waits, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("FIRMGRAPH_GLEIF_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(SourceError) as raised:
            find("Alder AG", "Birch AG")
    assert str(raised.value) == "GLEIF cannot be reached at 127.0.0.1; check the network."
    assert waits == []


def test_it_resumes_from_its_cache_until_that_expires(server, find, monkeypatch):
    names = three_firms(server)

    def interrupt(label, done, total):
        if (done, total) == (2, 3):
            raise KeyboardInterrupt

    token = progress_callback.set(interrupt)
    with pytest.raises(KeyboardInterrupt):
        find(*names)
    progress_callback.reset(token)
    assert len(server.requests) == 2
    monkeypatch.setattr(gleif_client, "CACHE_EXPIRY", timedelta(microseconds=1))
    assert (outcomes(find(*names)), len(server.requests)) == (names, 3)
    assert (outcomes(find(*names)), server.requests[3:]) == (names, server.requests[2:3])


def test_requests_over_the_limit_wait_and_cached_replies_do_not(server, find, monkeypatch):
    def stop(seconds):
        raise InterruptedError(seconds)

    names = three_firms(server)
    find(names[0])
    monkeypatch.setattr(gleif_client, "REQUESTS_PER_MINUTE", 2)
    monkeypatch.setattr("pyrate_limiter.limiter.sleep", stop)
    with pytest.raises(InterruptedError) as raised:
        find(*names, "Dale AG")
    assert len(server.requests) == 3
    assert raised.value.args[0] == pytest.approx(60, abs=10)
