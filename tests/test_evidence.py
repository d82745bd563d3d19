"""Links that were read from filings: their evidence, their mark, and accepting them in bulk."""

from itertools import permutations

import pytest
from click.testing import CliRunner
from support import facts, rows, table

from firmgraph.cli.corrections import review
from firmgraph.domain.findings import FoundFirm, FoundLink
from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation, Role
from firmgraph.errors import InputError
from firmgraph.graph import claims, periods
from firmgraph.ingest.link_reviews import queue_links, without_rejected
from firmgraph.pipeline.state import State

SUPPLY = Kind.of(Relation.SUPPLY)


def filing(year, **fields):
    quote = f'=In {year}, we sold to "Birch", 桦木.'
    evidence = {"source": "sec", "quote": quote, "filing": f"10-K {year}", "confidence": 0.95}
    return evidence | {"filed": f"{year}-03-01"} | fields


def derived(*stated):
    """The properties that these claims give, in whichever order, and also through an export."""
    found = []
    for order in permutations(enumerate(stated)):
        edge = claims.edge_properties([{"import": str(i), **c} for i, c in order], SUPPLY)
        exported = [{"import": "export", **row} for row in claims.as_rows(edge, SUPPLY)]
        for properties in (edge, claims.edge_properties(exported, SUPPLY)):
            found.append({k: v for k, v in properties.items() if k not in ("imports", "claims")})
    assert all(properties == found[0] for properties in found)
    return found[0]


def test_the_latest_filing_gives_the_quote_and_the_share():
    old, new = filing(2020, revenue_share=0.3), filing(2024, revenue_share=0.1)
    assert derived(old, new) == new | {"read_from": "sec"}
    assert "revenue_share" not in derived(old, filing(2024))
    sentences = [new, new | {"confidence": 0.7}, filing(2024, confidence=0.99), {}]
    assert periods.add_up(sentences, ["revenue_share"]) == [{}, new]


def test_a_filing_yields_to_the_users_own_claims():
    read = filing(2024, revenue_share=0.1, start="2001-01-01")
    own = {"start": "2019-01-01", "revenue_share": 0.4}
    assert derived(own, read) == read | own
    assert derived({}, read) == filing(2024, revenue_share=0.1)
    assert derived({"correction": {"cost_share": 0.2}}, read)["read_from"] == "sec"
    assert "read_from" not in derived({"correction": {"cost_share": 0.2}, "adds": True}, read)


def test_only_a_later_filing_revives_an_ended_link():
    ended = {"end": "2021-12-31"}
    undated = {name: value for name, value in filing(2024).items() if name != "filed"}
    for read in (filing(2020), undated):
        assert derived(ended, read) == read | ended
    revived = derived(ended, filing(2023), filing(2024))
    assert revived["periods"] == ["../2021-12-31", "2023-03-01/.."]
    assert revived["read_from_by_period"] == ["2023-03-01/.. sec"]
    correction = {"correction": ended, "horizon": "2023-03-01"}
    assert derived(correction, filing(2023))["end"] == ended["end"]
    assert derived(ended, correction, filing(2023))["end"] == ended["end"]


def test_links_are_accepted_in_bulk_and_stay_marked(graph):
    graph.ingest(table("source,target", "Cedar,Birch", "Gorse,Birch"), kind="supply")
    graph._store.write("MATCH (:Firm {id: 'Cedar'})-[r]->() SET r.source = 'a phone call'")
    before = facts(graph, provenance=True)
    birch, cedar = FoundFirm("Birch", id="Birch"), FoundFirm("Cedar", id="Cedar")
    alder, elm = FoundFirm("Alder Mills Inc", ("cik:77",)), FoundFirm("Elm Corp")
    links = [
        FoundLink(Relation.SUPPLY, elm, birch, filing(2024, confidence=0.9)),
        FoundLink(Relation.SUPPLY, alder, birch, filing(2024, revenue_share=0.12)),
        FoundLink(Relation.SUPPLY, alder, birch, filing(2020, revenue_share=0.5)),
        FoundLink(Relation.COMPETITOR, cedar, alder, filing(2024, confidence=0.93)),
        FoundLink(Relation.SUPPLY, FoundFirm("Fir Ltd"), birch, filing(2024, confidence=0.5)),
        FoundLink(Relation.SUPPLY, FoundFirm("Other"), birch, filing(2024, confidence=0.91)),
    ]
    _, _, no_firm, of_elm, doubtful = queue_links(graph._store, "sec", links, {})
    asked = graph.reviews()
    assert asked["confidence"].tolist() == [0.95, 0.93, 0.91, 0.9, 0.5]
    with pytest.raises(InputError, match="from 0 to 1"):
        graph.accept_links(90)

    assert CliRunner().invoke(review, ["--accept", "--above", "0.9"]).exit_code == 0
    assert graph.reviews()["review"].tolist() == [no_firm, doubtful]
    _, bulk = graph.imports()["import"]
    link = graph.links("cik:77", "Birch").dropna(axis=1).iloc[0, 2:].to_dict()
    assert link == filing(2024, revenue_share=0.12, read_from="sec")
    marks = [["Alder Mills Inc", "sec"], ["Cedar", None], ["Elm Corp", "sec"], ["Gorse", None]]
    exposure = graph.exposure("Birch", 1).sort_values("name")
    assert rows(exposure[["name", "read_from"]]) == marks
    assert exposure["read_share"].tolist() == [0.25, 0, 0.25, 0]
    tiers = graph.query("tier_suppliers", firm="Birch").sort_values("name")
    assert rows(tiers[["name", "read_from"]]) == marks

    graph.decide(of_elm, accept=False)
    assert graph.query("MATCH (f:Firm) RETURN f.name").size == 4
    assert sorted(graph.query("tier_suppliers", firm="Birch")["supplier"]) == [
        "Cedar",
        "Gorse",
        "cik:77",
    ]
    graph.undo(bulk)
    assert facts(graph, provenance=True) == before
    assert rows(graph.reviews()) == rows(asked[asked["review"] != of_elm])

    # The rejected name has since become a firm with another id.
    graph.ingest(table("id,name", "E1,Elm Corporation"))
    renamed = links[0]._replace(first=FoundFirm("ELM", id="E1"))
    reverse = renamed._replace(first=birch, second=renamed.first)
    assert without_rejected(graph._store, [renamed, reverse]) == [reverse]


def test_evidence_outlives_a_merge_and_an_export(graph, tmp_path):
    graph.ingest(table("supplier,customer", "Alder,Birch"))
    birch, others = FoundFirm("Birch"), map(FoundFirm, ("Aspen", "Cedar", "Elm"))
    links = [
        FoundLink(Relation.SUPPLY, firm, birch, filing(2024, confidence=sure, revenue_share=0.12))
        for firm, sure in zip(others, (1.0, 0.9, 0.5), strict=True)
    ]
    queue_links(graph._store, "sec", links, {})
    assert graph.accept_links(0.9) == 2
    graph.merge("Alder", "Aspen")
    known = graph.query("tier_suppliers", firm="Birch")
    assert rows(known[["name", "read_from"]]) == [["Alder", None], ["Cedar", "sec"]]
    assert graph.links("Alder", "Birch")["quote"][0] == filing(2024)["quote"]

    stored, asked = facts(graph), rows(graph.reviews())
    graph.export(tmp_path / "out")
    graphml = (tmp_path / "out/extras/graph.graphml").read_text("utf-8")
    assert graphml.count(filing(2024)["quote"]) == 2
    graph._store.write("MATCH (n) WHERE NOT n:FirmgraphSchema DETACH DELETE n")
    assert graph.ingest(tmp_path / "out").rejected.empty
    assert (facts(graph), rows(graph.reviews())) == (stored, asked)


def test_a_snapshot_knows_the_links_that_rest_on_a_filing_alone(graph):
    filed = "evidence_source,evidence_filed"
    graph.ingest(
        table(
            f"supplier,customer,end,{filed}",
            *("a1,b1,,sec,2024-03-01", "c1,b1,,sec,2024-03-01", "c1,b1,,,"),
            *("d1,b1,2021-12-31,,", "d1,b1,,report,2024-03-01", "e1,b1,,gleif,"),
        ),
    )
    pairs = "a1,c1,supply,sec,", "a1,d1,supply,sec,", "d1,a1,capital,,"
    graph.ingest(table(f"firm_a,firm_b,type,{filed}", *pairs), kind="collaborations")
    snapshot = State(graph._store).snapshot()

    def marked(seen, role):
        names = [firm.name for firm in seen.firms]
        return {(names[a], names[b]) for each, a, b in seen.from_filings if each is role}

    assert marked(snapshot, Role.CUSTOMER) == {("a1", "b1"), ("d1", "b1")}
    assert marked(snapshot.until(0), Role.CUSTOMER) == {("a1", "b1")}
    assert marked(snapshot, Role.PARTNER) == {("a1", "c1"), ("c1", "a1")}
