"""From a list of names to a graph, through the command line's, Python's and the page's `fetch`."""

import pytest
from browsing import control, enter, expect, press, settle
from edgar_server import EdgarServer, Filer, Filing, annual_report
from gleif_server import GleifServer
from listed_server import listing, serving_listings
from support import rows, table

from firmgraph import InputError, SourceError
from firmgraph.domain import requests
from firmgraph.runtime.ports import free_port

LISTINGS = {
    "NMS": [listing("ALDR", "Aldercrest Cells, Inc.", "United States", "aldercrest.com")],
    "GER": [listing("QV.DE", "Quorvane Valves AG", "Germany", "quorvane.de")],
}
BUYS = "We purchase all of our cathodes from Tessoro Minerals Ltd., our sole supplier."
SELLS = "Sales to Brantley Coaches, Inc. accounted for 18% of our total revenue in 2024."
COMPETES = "Our principal competitors include Dovrin Power Corporation."
MAKES = "We design and manufacture lithium cells for electric buses and sell them to bus makers."


@pytest.fixture
def edgar(monkeypatch):
    first = annual_report("Aldercrest Cells, Inc.", MAKES, BUYS, SELLS, COMPETES)
    second = annual_report("Tessoro Minerals Ltd.", "We mine and refine nickel. " * 9)
    filers = [
        Filer(1, "ALDERCREST CELLS INC", ("ALDR",), filings=[Filing("10-K", "2025-02-03", first)]),
        Filer(2, "TESSORO MINERALS LTD", ("TSM",), place="F5"),
    ]
    filers[1].filings = [Filing("10-K", "2025-03-04", second)]
    with EdgarServer(filers) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def test_names_become_a_graph_and_each_fetch_can_be_undone(graph, edgar, tmp_path, monkeypatch):
    names = table("name", "ALDERCREST CELLS INC - 10023", "Quorvane Valves", "Pim's Bakery")
    graph.ingest(names, suppliers_of="Us")
    graph.edit("Quorvane Valves", industry="Our own word")
    state = "MATCH (f:Firm) RETURN properties(f) ORDER BY f.id"
    before = rows(graph.query(state))

    with serving_listings(LISTINGS, tmp_path, monkeypatch):
        listed = graph.fetch("listed").set_index("name")
    assert listed["status"].to_dict() == {
        "ALDERCREST CELLS INC - 10023": "found",
        "Quorvane Valves": "found",
        "Pim's Bakery": "not found",
        "Us": "not found",
    }
    valves = graph.firm("QV.DE")
    assert (valves["country"], valves["industry"]) == ("Germany", "Our own word")

    job = graph.queue.fetch("sec", follow=1, accept_above=0.7)
    graph.queue.work(drain=True)
    filers = graph.queue.wait(job).query("status == 'found'")
    assert filers["found_as"].tolist() == ["ALDERCREST CELLS INC", "TESSORO MINERALS LTD"]
    assert not [request for request in edgar.requests if "Pim" in request]
    tiers = graph.exposure("Us", tiers=2, by="country")
    assert {*tiers.query("tier == 2")["country"]} == {"Taiwan", "unknown"}
    (sold,) = graph.links("ALDR", "Brantley Coaches").to_dict("records")
    assert (sold["quote"], sold["revenue_share"], sold["read_from"]) == (SELLS, 0.18, "sec")
    assert graph.alternatives("ALDR")["name"][0] == "Dovrin Power Corporation"

    with GleifServer() as gleif:
        monkeypatch.setenv("FIRMGRAPH_GLEIF_URL", gleif.url)
        gleif.add("Quorvane Valves AG", parent=gleif.add("Hallam Group SE"))
        parents = graph.fetch("gleif", "QV.DE")
    owners = "MATCH (a)-[r:OWNS]->(b) RETURN a.name, b.name, r.read_from"
    assert rows(graph.query(owners)) == [["Hallam Group SE", "Quorvane Valves", "gleif"]]

    for fetched in (listed, parents, filers):
        graph.undo(fetched["import"].iloc[0])
    assert rows(graph.query(state)) == before
    assert graph.totals()["supply_links"] == 3


def test_doubtful_links_wait_and_a_rejected_one_does_not_return(graph, edgar, monkeypatch):
    graph.fetch("sec", "ALDR", accept_above=1)
    assert graph.totals()["firms"] == 1
    waiting = graph.reviews().set_index("evidence")["review"]
    assert {*waiting.index} == {BUYS, SELLS, COMPETES}
    graph.decide(waiting[BUYS], accept=False)
    graph.fetch("sec", "ALDR", accept_above=0.5)
    assert {*graph.query("MATCH (:Firm)-[r]->(:Firm) RETURN r.quote AS q")["q"]} == {
        SELLS,
        COMPETES,
    }
    assert graph.reviews().empty

    monkeypatch.setenv("FIRMGRAPH_GLEIF_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(SourceError):
        graph.fetch("gleif")
    assert "fetch gleif" not in {*graph.imports()["file"]}


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("listed", {"firms": ("a",)}, "does not take “firms”"),
        ("gleif", {"follow": 1}, "does not take “follow”"),
        ("sec", {"countries": ("Japan",)}, "does not take “country”"),
        ("sec", {"accept_above": 90}, "from 0 to 1"),
        ("yahoo", {}, "listed"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(source, options, cause):
    with pytest.raises(InputError, match=cause):
        requests.Fetch(source, **options)


def test_an_empty_explorer_leads_from_names_to_a_fetch(graph, app_url, page):
    page.goto(app_url)
    press(page, "button", "Start from a list of names")
    enter(page, "Your firm", "Us")
    enter(page, "Its suppliers, one on each line", "Alder\nBirch, Inc.\nAlder")
    press(page, "button", "Load the list")
    expect(page.get_by_text("Names loaded: 2 of 2.")).to_be_visible()
    page.get_by_text("GLEIF", exact=True).click()
    settle(page)
    expect(page.get_by_text("are sent to GLEIF")).to_be_visible()
    control(page, "button", "Fetch").click()
    expect(page.get_by_text("Queued “Fetch GLEIF”")).to_be_visible()
    assert rows(graph.queue.jobs()[["kind", "model", "state"]]) == [["fetch", "gleif", "queued"]]
