"""One firm, one node, and a question wherever that is in doubt."""

import pytest
from support import facts, rows, table

from firmgraph import InputError
from firmgraph.api.rivals import torn
from firmgraph.domain.relations import Relation
from firmgraph.ingest.pairs import read_pairs

LINKS = "MATCH (a)-[:SUPPLIES]->(b) RETURN a.id, b.id ORDER BY a.id, b.id"


def asked(graph):
    return rows(graph.reviews()[["firm_a", "firm_b"]])


def test_link_ends_may_be_identifiers_but_a_plain_number_is_none(graph):
    header = "id,name,ticker,cik,isin,lei"
    lei = "HWUPKR0MPOU8FGXBT394"
    graph.ingest(table(header, f"a,Alder,ALD,320193,US0378331005,{lei}", "t,Tai Cement,1101,,,"))
    ends = ["ALD", "0000320193", "cik:320193", "US0378331005", lei, "1101"]
    graph.ingest(table("supplier,customer", *(f"{end},Us" for end in ends)))
    graph.ingest(table("supplier_ticker,customer", "1101,a"))
    assert rows(graph.query(LINKS)) == [["1101", "Us"], ["a", "Us"], ["t", "a"]]
    assert asked(graph) == [["1101", "t"]]


def test_a_near_name_is_asked_about_and_the_answer_is_remembered(graph):
    graph.ingest(table("id,name", "a,Alder Paper Mills", "b,Birch Press 1"))
    graph.ingest(table("supplier,customer,start", "a,b,2020"))
    links = table("supplier,customer,end", "Alder Papr Mills,b,2030", "Birch Press 2,a,")
    report = graph.ingest(links)
    assert rows(report.files[["new_firms", "to_review"]]) == [[2, 1]]
    assert asked(graph) == [["Alder Papr Mills", "a"]]
    graph.decide(*graph.reviews()["review"], accept=True)
    merged = facts(graph, provenance=True)
    assert rows(graph.query(LINKS)) == [["Birch Press 2", "a"], ["a", "b"]]
    assert rows(graph.query("MATCH ({id: 'a'})-[r]->() RETURN r.start, r.end")) == [
        ["2020-01-01", "2030-12-31"]
    ]
    graph.ingest(links)
    assert (facts(graph, provenance=True), asked(graph)) == (merged, [])
    assert graph.firm("ALDER PAPR MILLS LTD")["id"] == "a"
    graph.undo(report.files["import"][0])
    assert rows(graph.query("MATCH (a)-[r:SUPPLIES]->() RETURN a.id, r.end")) == [["a", None]]


def test_an_ambiguous_name_keeps_its_link_until_someone_chooses(graph):
    graph.ingest(table("id,name", "1,Delta Inc", "2,Delta Ltd", "3,Birch"))
    graph.ingest(table("supplier,customer", "Delta,3", "DELTA INC.,2"))
    assert asked(graph) == [["Delta", "1"], ["Delta", "2"]]
    graph.decide(graph.reviews()["review"][1], accept=True)
    graph.ingest(table("supplier,customer", "Delta,1"))
    assert rows(graph.query(LINKS)) == [["1", "2"], ["2", "1"], ["2", "3"]]
    assert asked(graph) == []


def test_the_same_id_from_another_source_is_another_firm_until_reviewed(graph):
    graph.ingest(table("id,name", "1101,Alder Mills", "b,Birch"))
    other = table("id,name,industry", "1101,Cedar Ink,Print"), table("supplier,customer", "1101,b")
    graph.ingest(*other)
    cedar = graph.firm("Cedar Ink")["id"]
    assert (graph.firm("1101")["name"], asked(graph)) == ("Alder Mills", [[cedar, "1101"]])
    assert "industry" not in graph.firm("1101")
    later = table("supplier,customer", "b,1101")
    assert "firmgraph review" in graph.ingest(later).rejected["cause"][0]
    graph.decide(*graph.reviews()["review"], accept=False)
    graph.ingest(*other)
    graph.ingest(later)
    assert rows(graph.query(LINKS)) == [[cedar, "b"], ["b", "1101"]]
    assert (graph.totals()["firms"], asked(graph)) == (3, [])


def test_firms_loaded_after_their_links_take_over_the_same_nodes(graph):
    pairs = table("firm_a,firm_b", "Alder Mills Ltd,Birch")
    graph.ingest(table("supplier,customer", "Alder Mills Ltd,Birch"))
    graph.ingest(pairs, kind="competitors")
    (firms,) = graph.ingest(table("id,name", "2,Alder Mills", "1,BIRCH INC")).files["import"]
    assert rows(graph.query(LINKS)) == [["2", "1"]]
    graph.ingest(pairs, kind="competitors")
    assert (graph.totals()["firms"], graph.totals()["competitor_links"]) == (2, 1)
    graph.undo(firms)
    assert rows(graph.query(LINKS)) == [["Alder Mills Ltd", "Birch"]]


def test_an_identifier_joins_two_sources_and_a_name_alone_only_asks(graph):
    graph.ingest(table("id,name,cik", "a,Alder,7", "b,Birch,", "c,Cedar,8"))
    graph.ingest(table("id,name,cik,country", "x,Elm,0007,Peru", "y,Birch Inc,,", "z,Cedar,9,"))
    assert [graph.firm("x")[name] for name in ("id", "name", "country")] == ["a", "Alder", "Peru"]
    assert (graph.totals()["firms"], asked(graph)) == (5, [["y", "b"]])


def test_a_name_that_firms_in_two_countries_have_is_asked_about(graph):
    graph.ingest(table("name,country", "Delta,Chile", "Delta,PE"))
    assert graph.ingest(table("supplier,customer", "Delta,Birch")).rejected.empty
    ((supplier, _),) = rows(graph.query(LINKS))
    assert "country" not in graph.firm(supplier)
    assert [firm_a for firm_a, _ in asked(graph)].count(supplier) == 2


def test_a_changed_profile_gets_a_new_vector(graph):
    def vector(description):
        graph.ingest(table("id,description", f"a,{description}", "b,Grows rice"))
        return graph._state.similarity(graph._state.snapshot()).embeddings[0]

    assert vector("Makes chips") @ vector("Runs hotels") < 0.9


def test_an_id_that_two_tables_of_one_load_give_is_not_guessed(graph):
    firms = table("id,name", "1,Alder", "2,Birch"), table("id,name", "1,Cedar")
    (cause,) = graph.ingest(*firms, table("supplier,customer", "1,2")).rejected["cause"]
    assert "load each source apart" in cause


def test_a_lone_letter_is_a_firm_only_while_some_table_has_it(graph):
    links = table("supplier,customer", "Alder Bolts,F", "Elm Pumps,B", "Elm Pumps,Juniper Vans")
    firms = table("id,name,ticker", "fern,Fern Motors,F")
    causes = graph.ingest(links).rejected["cause"].tolist()
    assert causes == ["'F' stands for no firm", "'B' stands for no firm"]
    without = facts(graph, provenance=True)
    assert graph.totals()["firms"] == 2
    (import_id,) = graph.ingest(firms).files["import"]
    assert rows(graph.query(LINKS)) == [["Alder Bolts", "fern"], ["Elm Pumps", "Juniper Vans"]]
    graph.undo(import_id)
    assert facts(graph, provenance=True) == without


def test_ends_given_as_identifiers_meet_their_firms_later(graph):
    links = table("supplier,customer", "US0378331005,CIK:0007", "NYSE:AB,CIK:0007")
    graph.ingest(links)
    graph.ingest(table("id,name,isin,cik", "a,Alder,US0378331005,", "b,Birch,,7"))
    graph.ingest(links)
    assert rows(graph.query(LINKS)) == [["NYSE:AB", "b"], ["a", "b"]]
    assert graph.totals()["firms"] == 3


def test_an_exact_name_is_found_without_hiding_who_else_it_may_mean(graph):
    firms = ("a,Alder,,Elm", "b,Birch,,", "c,Birch,,", "d,OAK,,", "e,Oakley,oak,", "f,Alder AG,,")
    graph.ingest(table("id,name,ticker,aliases", *firms))
    assert [graph.firm(text)["id"] for text in (" Alder", "Elm", "alder ag")] == ["a", "a", "f"]
    for ambiguous in ("Birch", "OAK"):
        with pytest.raises(InputError, match="several firms"):
            graph.firm(ambiguous)


@pytest.mark.parametrize(
    ("relation", "total"),
    [
        ("supply", "supply_links"),
        ("competitor", "competitor_links"),
        ("collaboration", "collaborations"),
    ],
)
def test_an_accepted_review_becomes_a_link_of_its_own_relation(graph, relation, total):
    graph.ingest(table("id", "a", "b"))
    graph.ingest(table("kind,firm_a,firm_b,evidence", f"{relation},a,b,A quote"))
    graph.decide(*graph.reviews()["review"], accept=True)
    assert {name for name, count in graph.totals().items() if count} == {"firms", total}


def test_pairs_to_score_are_matched_as_links_are(graph):
    graph.ingest(table("id,name,ticker,cik", "d,Dunmore Energy Inc,DMT,7", "b,Birch,,"))

    def read(header, row):
        return read_pairs(table(header, row), Relation.SUPPLY, graph._store, None)

    assert read("supplier_name,supplier_cik,customer", "Renamed Inc,7,Birch") == [("d", "b")]
    with pytest.raises(InputError, match="no one firm fits"):
        read("supplier_name,supplier_ticker,customer", "Donau Mobiltelefon AG,DMT,Birch")


def test_matches_are_rivals_only_if_they_lead_to_different_firms():
    pairs = ["ab", "ac", "bc", "de", "df", "fg", "hf"]
    assert torn({a + b: (a, b) for a, b in pairs}) == {"de", "df"}


def test_rival_matches_are_not_accepted_together(graph):
    graph.ingest(table("id,name", "1,Delta Inc", "2,Delta Ltd", "3,Alder Paper Mills"))
    graph.ingest(table("supplier,customer", "Delta,Alder Papr Mills"))
    held = graph.decide(*graph.reviews()["review"], accept=True)
    assert (held, asked(graph)) == ([*graph.reviews()["review"]], [["Delta", "1"], ["Delta", "2"]])
    assert graph.totals()["firms"] == 4


def test_firms_of_two_countries_are_not_joined_by_way_of_a_third(graph):
    graph.ingest(table("id,name,country", "0,Delta,", "1,Delta Inc,US", "2,Delta Ltd,UK"))
    graph.ingest(table("kind,firm_a,firm_b,evidence", "match,1,0,Alike", "match,2,0,Alike"))
    assert len(graph.decide(*graph.reviews()["review"], accept=True)) == 2
    assert graph.totals()["firms"] == 3


def test_the_earlier_row_survives_and_each_answer_stays_as_it_was_given(graph):
    graph.ingest(table("id,name", "9,Alder Paper Mills", "1,Alder Papr Mills", "c,Cedar"))
    graph.scan_for_duplicates()
    ((review, survivor),) = rows(graph.reviews()[["review", "survivor"]])
    assert survivor == "9"
    graph.decide(review, accept=True)
    graph.merge("c", "9")
    assert rows(graph.decisions()[["review", "firm_a", "firm_b"]]) == [[review, "1", "9"]]
