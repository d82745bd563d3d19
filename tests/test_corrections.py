"""An analyst's corrections win over files, outlive a reload, and can be undone."""

import pandas as pd
import pytest
from support import facts, rows, run, table

from firmgraph import InputError
from firmgraph.domain.relations import Relation
from firmgraph.graph import predictions, runs

FIRMS = table(
    "id,name,country,description",
    "a,Alder Mills,,",
    "b,Birch,Peru,Prints",
    "p,Pulp AB,Sweden,Paper",
)
LINKS = table(
    "supplier,customer,start,cost_share,amount", "a,b,2020,30%,10", "p,b,2020,20%,5", "p,a,,,"
)
SUPPLY = "MATCH (a)-[r:SUPPLIES]->(b) RETURN a.id, b.id, r.amount ORDER BY a.id, b.id"


@pytest.fixture
def few(graph):
    graph.ingest(FIRMS, LINKS)
    return graph


def link(graph, *firms, relation="supply"):
    (found,) = graph.links(*firms, relation).to_dict("records")
    return {name: value for name, value in found.items() if pd.notna(value)}


def test_a_merge_keeps_both_firms_facts_and_is_taken_back_whole(few):
    few.ingest(table("firm_a,firm_b,voter,opportunity", "p,b,x,no", "p,b,y,no"))
    few.decide_candidate("p", "b", "competitor", accept=False)
    before = facts(few, provenance=True), rows(few.decisions())
    merge = few.merge("Alder Mills", "p")

    for _ in range(2):
        firm = few.firm("Pulp AB")
        assert [firm[name] for name in ("id", "name", "country", "description")] == [
            "a",
            "Alder Mills",
            "Sweden",
            "Paper",
        ]
        assert rows(few.query(SUPPLY)) == [["a", "b", 15]]
        assert rows(few.query("MATCH (a)-[:ANNOTATED]->(b) RETURN a.id, b.id")) == [["a", "b"]]
        assert rows(few.decisions()[["firm_a", "firm_b"]]) == [["a", "b"]]
        assert few.ingest(FIRMS, LINKS).rejected["cause"].tolist() == [
            "both sides are the firm 'a'"
        ]
    with pytest.raises(InputError, match="one firm already"):
        few.merge("a", "p")
    few.undo(merge)
    assert (facts(few, provenance=True), rows(few.decisions())) == before


def test_an_answer_can_be_changed_and_the_master_record_survives(graph):
    graph.ingest(table("supplier,customer", "Alder Papr Mills,Birch"))
    graph.ingest(table("id,name", "a,Alder Paper Mills"))
    apart = facts(graph, provenance=True)
    ((review, survivor),) = rows(graph.reviews()[["review", "survivor"]])
    for _ in range(2):
        graph.decide(review, accept=True)
    assert graph.firm("Alder Papr Mills")["id"] == survivor == "a"
    graph.decide(*graph.decisions()["review"], accept=False)
    assert (facts(graph, provenance=True), len(graph.reviews())) == (apart, 0)
    graph.decide(review, accept=True)
    graph.undo(review)
    assert graph.reviews()["review"].tolist() == [review]


def test_a_merge_that_is_cut_off_after_it_commits_is_finished_by_asking_again(graph, monkeypatch):
    graph.ingest(table("supplier,customer", "Alder Papr Mills,b", "Alder Paper Mills,c"))
    (review,) = graph.reviews()["review"]
    for step in ("imports.finish", "reviews.save_decisions"):
        with monkeypatch.context() as patch:
            patch.setattr(f"firmgraph.graph.{step}", None)
            with pytest.raises(TypeError):
                graph.decide(review, accept=True)
    graph.decide(review, accept=True)
    assert graph.imports()["state"].tolist() == ["done", "done"]
    assert (graph.totals()["firms"], graph.decisions()["accepted"].tolist()) == (3, [True])


def test_removals_outlive_a_reload(few):
    before = facts(few, provenance=True)
    removals = few.remove("Pulp AB"), few.remove_link("a", "b")
    causes = few.ingest(FIRMS, LINKS).rejected["cause"]
    assert causes.str.extract("correction (.*)")[0].tolist() == [removals[i] for i in (0, 1, 0, 0)]
    assert (few.totals()["firms"], rows(few.query(SUPPLY))) == (2, [])
    again = few.edit_link("a", "b", amount=2)
    assert rows(few.query(SUPPLY)) == [["a", "b", 2]]
    for import_id in (*removals, again):
        few.undo(import_id)
    assert facts(few, provenance=True) == before


def test_a_changed_or_cleared_field_wins_over_later_files(few):
    edit = few.edit("b", name="Cedar Press", country=None, industry="Print")
    few.ingest(FIRMS, table("id,industry,city", "b,Ink,Lima"))
    firm = few.firm("Birch")
    assert [firm.get(name) for name in ("name", "country", "industry", "city")] == [
        "Cedar Press",
        None,
        "Print",
        "Lima",
    ]
    assert few.edit("b", industry="Print", country="") is None
    few.undo(edit)
    assert [few.firm("b")[name] for name in ("name", "country", "industry")] == [
        "Birch",
        "Peru",
        "Ink",
    ]


def test_a_correction_waits_for_a_new_version_of_its_file(few):
    few.edit("b", country="Chile")
    few.edit_link("a", "b", end="2022")
    for import_id in few.imports()["import"][:2]:
        few.undo(import_id)
    assert not any(few.totals().values())
    few.ingest(FIRMS.assign(city="Lima"), LINKS.assign(amount="1"))
    assert (few.firm("b")["country"], link(few, "a", "b")["end"]) == ("Chile", "2022-12-31")


def test_every_part_of_a_link_can_be_corrected(few, tmp_path):
    ends = {"firm_a": "a", "firm_b": "b"}
    few.edit_link("a", "b", start="2022", end="2023", cost_share="0%", amount=None)
    few.ingest(LINKS.assign(amount="99"))
    corrected = ends | {"start": "2022-01-01", "end": "2023-12-31", "cost_share": 0}
    assert link(few, "a", "b") == corrected
    few.export(tmp_path / "out")
    exported = pd.read_csv(tmp_path / "out/supply.csv").query("supplier == 'a'").dropna(axis=1)
    assert rows(exported.iloc[:, 2:-1]) == [["2022-01-01", "2023-12-31", 0]]
    assert few.edit_link("a", "b", start="2022-01-01") is None
    with pytest.raises(InputError, match="before it starts"):
        few.edit_link("a", "b", end="2021")
    few.edit_link("a", "b", end=None)
    assert "a" in set(few.query("neighbourhood", firm="b")["neighbour"])

    few.ingest(table("firm_a,firm_b,type,direction", "a,b,rnd,B2A"))
    few.edit_link("a", "b", "collaboration", end="2020")
    partnership = link(few, "a", "b", relation="collaboration")
    assert [partnership[name] for name in ("firm_a", "type", "end")] == ["b", "rnd", "2020-12-31"]


def test_adding_a_firm_never_overwrites_one(graph):
    graph.add_firm("Hazel Motors", description="Vans")
    with pytest.raises(InputError, match="there already"):
        graph.add_firm("Hazel Motors Inc", description="Boats")
    graph.add_firm("Elm Inc", cik="7")
    with pytest.raises(InputError, match="there already"):
        graph.add_firm("Oak Inc", cik="7", description="Boats")
    assert graph.firm("Hazel Motors")["description"] == "Vans"
    graph.add_firm("Birch", country="US")
    graph.add_firm("Birch GmbH", country="DE")
    assert graph.totals()["firms"] == 4


def test_an_alias_joins_a_duplicate(graph):
    graph.ingest(table("name,country", "Ford,Peru"), table("supplier,customer", "FoMoCo,b"))
    graph.ingest(table("name,description,aliases", "Ford Motor Company,Cars,Ford"))
    graph.edit("Ford", aliases=["Ford", "FoMoCo"])
    assert rows(graph.query(SUPPLY)) == [["Ford", "b", None]]
    assert (graph.totals()["firms"], graph.firm("FoMoCo")["country"]) == (2, "Peru")


def test_what_was_written_in_cypher_is_kept(few):
    few._store.write(
        "MATCH (p:Firm {id: 'p'}), (b:Firm {id: 'b'}) SET b.country = 'Chile', b.aliases = ['B2'] "
        "CREATE (:Firm {id: 'own', name: 'Own Co', country: 'Cuba'})-[:SUPPLIES {note: 'x'}]->(p)"
    )
    before = facts(few)
    (update,) = few.ingest(table("id,industry,country", "b,Ink,", "own,,Peru")).files["import"]
    merge = few.merge("a", "p")
    assert (few.firm("B2")["country"], few.firm("own")["country"]) == ("Chile", "Peru")
    assert rows(few.query("MATCH ({id: 'own'})-[r]->(b) RETURN b.id, r.note")) == [["a", "x"]]
    few.undo(merge)
    few.undo(update)
    assert facts(few) == before

    few._store.write("MATCH (f:Firm {id: 'p'}) DETACH DELETE f")
    few.ingest(table("id,name", "z,Elm"))
    assert few.firms(["p"]).empty
    few.ingest(FIRMS)
    assert few.firm("p")["country"] == "Sweden"


def test_undo_deletes_predictions_in_bounded_transactions(few, monkeypatch):
    edges = pd.DataFrame({"firm_a": ["a", "b", "p"], "firm_b": ["b", "p", "a"], "answer": "yes"})
    ranker = runs.RunInfo("ranker", Relation.COMPETITOR, "", {})
    predictions.replace_candidates(few._store, ranker, [edges.assign(probability=0.5)], 3)
    left_for_the_firms = []
    monkeypatch.setattr(
        "firmgraph.graph.firms.delete",
        lambda _, ids: ids and left_for_the_firms.append(few.totals()["predictions"]),
    )
    for import_id in few.imports()["import"]:
        few.undo(import_id)
    assert set(left_for_the_firms) == {0}


def test_the_commands(graph):
    graph.ingest(table("id,name", "1,Alder Paper Mills", "2,Alder Papr Mills", "3,Birch", "4,Elm"))
    assert "Accepted: 1" in run("review", "--scan", "--all", "--accept").stderr
    assert "Changed" not in run("edit", "Birch", "1", "--set", "cost_share=12%").stdout
    assert "Merged Elm (4) into Birch (3)" in run("merge", "3", "Elm").stdout
    assert graph.totals()["firms"] == 2
    assert rows(graph.query("MATCH ()-[r:SUPPLIES]->() RETURN r.cost_share")) == [[0.12]]
    graph.ingest(table("supplier,customer", "BIRCH LTD,Oak"))
    assert "Split BIRCH LTD from Birch (3)" in run("split", "3", "BIRCH LTD").stdout
    assert run("remove", "3").returncode == 0
    assert graph.totals()["firms"] == 3


def test_a_name_that_two_firms_had_means_the_merged_one(graph):
    graph.ingest(table("id,name", "1,Delta Inc", "2,Delta Inc"))
    graph.merge("2", "1")
    graph.ingest(table("supplier,customer", "Delta Inc,b"))
    assert (rows(graph.query(SUPPLY)), len(graph.reviews())) == ([["2", "b", None]], 0)


def test_changing_the_answer_on_a_candidate_adds_no_link(few):
    few.decide_candidate("a", "b", "competitor", accept=False)
    few.decide(*few.decisions()["review"], accept=True)
    assert (few.decisions()["accepted"].tolist(), few.totals()["competitor_links"]) == ([True], 0)


def test_corrections_go_with_the_firm_that_they_named_when_a_merge_is_undone(graph):
    graph.ingest(
        table("id,name", "c,Cedar", "d,Dahlia", "b,Birch"), table("supplier,customer", "d,b")
    )
    merge = graph.merge("c", "d")
    graph.edit_link("Dahlia", "b", end="2021")
    graph.edit_link("Cedar", "b", amount=3)
    graph.edit("Dahlia", country="Peru")
    graph.undo(merge)
    assert rows(graph.query(SUPPLY)) == [["d", "b", None]]
    assert (link(graph, "d", "b")["end"], graph.firm("d")["country"]) == ("2021-12-31", "Peru")


def test_matching_follows_corrected_countries_and_aliases(graph):
    graph.ingest(table("id,name,country,aliases", "a,Alder Paper,US,Apex"))
    graph.edit("a", country="Finland", aliases=None)
    graph.ingest(table("vendor,country", "Alder Paper,Finland", "Apex,"), suppliers_of="b")
    assert rows(graph.query(SUPPLY)) == [["Apex", "b", None], ["a", "b", None]]


def test_a_wrong_match_is_split_for_good_and_can_be_joined_again(graph):
    files = (
        table("id,name,cik,description", "m,Marl & Co,7,Drugs"),
        table("id,name,cik,industry", "k,Kestrel Dyes,7,Chemicals"),
        table("supplier,customer,amount", "m,b,1", "k,b,2", "KESTREL DYES,b,4"),
    )
    graph.ingest(*files)
    joined = facts(graph, provenance=True)
    assert {"Marl & Co", "Kestrel Dyes", "k"} < set(graph.mentions("m")["name"])
    split = graph.split("Marl & Co", "Kestrel Dyes")
    graph.ingest(*files)
    assert rows(graph.query(SUPPLY)) == [["k", "b", 6], ["m", "b", 1]]
    assert ("industry" in graph.firm("m"), graph.firm("Kestrel Dyes")["id"]) == (False, "k")
    (later,) = graph.ingest(table("supplier,customer", "b,Kestrel Dyes Ltd")).files["import"]
    assert len(graph.links("b", "k")) == 1
    graph.undo(later)
    graph.undo(split)
    assert facts(graph, provenance=True) == joined


def test_namesakes_are_split_by_file_and_not_asked_about(few):
    (links,) = few.ingest(table("supplier,customer", "Birch,a")).files["import"]
    with pytest.raises(InputError, match="its names are Birch, b"):
        few.split("b", "Elm")
    few.split("b", "Birch", file=links)
    few.edit("Birch", country="Chile")
    assert (few.firm("b")["country"], len(few.links("Birch", "a"))) == ("Peru", 1)
    assert (few.scan_for_duplicates(), len(few.reviews())) == (0, 0)
    merge = few.merge("a", "p")
    with pytest.raises(InputError, match=f"the merge {merge}; undo"):
        few.split("a", "Pulp AB")


def test_a_row_that_a_correction_overrides_has_updated_nothing(few):
    few.edit("b", country="Chile")
    few.edit_link("a", "b", amount=1)
    report = few.ingest(
        table("id,country", "b,Cuba"), table("supplier,customer,start,amount", "a,b,2020,7")
    )
    assert rows(report.files[["updated", "unchanged"]]) == [[0, 1], [0, 1]]
    assert report.files["notes"].str.endswith("a correction overrides: 1.").all()


def test_one_of_a_pairs_collaborations_is_removed(graph):
    joint = table("firm_a,firm_b,type,direction", "a,b,rnd,A2B", "a,b,rnd,B2A", "a,b,capital,A2B")
    graph.ingest(joint)
    graph.remove_link("b", "a", "collaboration", type="capital")
    graph.remove_link("a", "b", "collaboration", type="rnd", direction="B2A")
    assert graph.ingest(joint).rejected["row"].tolist() == [3, 4]
    assert rows(graph.links("a", "b", "collaboration")[["firm_a", "type"]]) == [["a", "rnd"]]


def test_a_users_own_edges_follow_a_merge_and_stop_a_removal(few):
    few._store.write(
        "MATCH (p:Firm {id: 'p'}), (a:Firm {id: 'a'}) "
        "CREATE (p)-[:RUNS {since: date('2020-01-01')}]->(:Plant), (a)-[:AUDITS]->(p)"
    )
    before = facts(few)
    with pytest.raises(InputError, match=r"made in Cypher \(AUDITS, RUNS\)"):
        few.remove("p")
    merge = few.merge("a", "p")
    assert rows(few.query("MATCH (f)-[r]->(:Plant) RETURN f.id, r.since.year")) == [["a", 2020]]
    few.undo(merge)
    assert facts(few) == before


def test_fields_set_in_cypher_outlive_a_merge_and_a_removal(few):
    few._store.write(
        "MATCH (p:Firm {id: 'p'}), (a:Firm {id: 'a'}) SET a.rating = 1, a.description = 'Mine', "
        "p += {rating: 2, audited: date('2020-01-01'), country: 'Chile', aliases: ['P2']}"
    )
    before = facts(few)
    merge = few.merge("a", "p")
    fields = "RETURN f.rating, f.description, f.audited.year, f.country, 'P2' IN f.aliases"
    merged = [[1, "Mine", 2020, "Chile", True]]
    assert rows(few.query(f"MATCH (f:Firm {{id: 'a'}}) {fields}")) == merged
    few.undo(few.remove("a"))
    assert rows(few.query(f"MATCH (f:Firm {{id: 'a'}}) {fields}")) == merged
    second = few.merge("b", "a")
    few.undo(merge)
    few.undo(second)
    assert facts(few) == before
    assert few.query("MATCH (s:ShelvedFields) RETURN s").empty
