"""Exposure, substitutes, search, decisions and the comparison with gold."""

import json

import pytest
from llm_server import completion
from support import rows, run, table

from firmgraph import InputError, QueryError, ZeroShot
from firmgraph.domain.relations import Relation
from firmgraph.graph import guard, predictions, runs


@pytest.fixture
def chain(graph):
    """Car buys 60% from Cell, the rest from Tyre and Glass. Bus buys from Cell, Cell from Mine."""
    graph.ingest(
        table(
            "id,name,country,industry,description",
            "car,Car,DE,Vehicles,Builds cars",
            "bus,Bus,PL,Vehicles,",
            "cell,Cell,KR,Batteries,Makes lithium batteries",
            "volt,Volt,CN,Batteries,Makes lithium batteries",
            "pack,Pack,JP,,",
            "tyre,Tyre,FR,Rubber,Makes tyres",
            "glass,Glass,FR,Glass,",
            "mine,Mine,,Mining,",
        ),
        table(
            "supplier,customer,cost_share,end",
            *("cell,car,60%,", "tyre,car,,", "glass,car,,", "cell,bus,,", "mine,cell,,"),
            "volt,car,,2020",
        ),
    )
    graph.ingest(table("firm_a,firm_b", "cell,pack"), kind="competitors")
    return graph


def test_shares_follow_the_links_and_the_rest_is_unknown(chain):
    found = chain.exposure("car")
    assert rows(found[["name", "tier", "share", "status"]]) == [
        ["Cell", 1, 0.6, "known"],
        ["Glass", 1, 0.2, "known"],
        ["Tyre", 1, 0.2, "known"],
        ["Mine", 2, 0.6, "known"],
        ["unknown", 2, 0.4, "unknown"],
    ]
    assert rows(chain.exposure("car", by="country")[["country", "tier", "share"]]) == [
        ["South Korea", 1, 0.6],
        ["France", 1, 0.4],
        ["unknown", 2, 1.0],
    ]
    assert "Volt" in set(chain.exposure("car", as_of="2019")["name"])


def test_a_portfolio_states_its_coverage(chain, write):
    file = write("held.csv", "Company;Weight\nCar;50%\nBus;25%\nMine;15%\nNobody;10%\nTotal;100%\n")
    printed = run("exposure", "--portfolio", file, "--tiers", "1", "--format", "json")
    assert "3 of 4 matched, 1 with a profile, 2 with known links" in printed.stderr
    assert "Weights are from the column 'Weight'" in printed.stderr
    assert "Passed over (a total): row 6 'Total'" in printed.stderr
    found = {row["name"]: row for row in json.loads(printed.stdout)}
    assert (found["Cell"]["share"], found["Cell"]["holdings"], found["Cell"]["asked"]) == (
        0.55,
        2,
        4,
    )
    assert found["unknown"]["share"] == 0.25
    attrs = chain.exposure(file).attrs
    assert (attrs["weight_column"], attrs["unmatched"]) == ("Weight", ["Nobody"])
    with pytest.raises(InputError, match="nearest names are Glass"):
        chain.exposure("Glas")


def test_who_is_hit_and_no_data_is_not_zero(chain):
    hit = chain.exposure("mine", downstream=True)
    assert rows(hit[["name", "tier", "share"]]) == [["Cell", 1, 1], ["Bus", 2, 1], ["Car", 2, 0.6]]
    for by, column in (("firm", "name"), ("industry", "industry")):
        assert rows(chain.exposure("car", 1, by, downstream=True)[[column, "share"]]) == [
            ["unknown", None]
        ]
    assert rows(chain.exposure("mine", 1)[["name", "share"]]) == [["unknown", 1]]


def test_predicted_links_count_only_on_request_and_are_marked(chain):
    edge = table("firm_a,firm_b,answer", "volt,bus,yes").assign(probability=0.25)
    predictions.replace_candidates(
        chain._store, runs.RunInfo("ranker", Relation.SUPPLY, "", {}), [edge], 1
    )
    columns = ["name", "share", "predicted_share", "status"]
    assert rows(chain.exposure("bus", 1)[columns]) == [["Cell", 1, 0, "known"]]
    assert rows(chain.exposure("bus", 1, predicted=True)[columns]) == [
        ["Cell", 0.8, 0, "known"],
        ["Volt", 0.2, 0.2, "predicted"],
    ]
    assert "followed: 1." in chain.exposure("bus", 1, predicted=True).attrs["notes"][0]
    chain.decide_candidate("bus", "volt", "supplier", accept=False)
    assert "followed: 0." in chain.exposure("bus", 1, predicted=True).attrs["notes"][0]
    assert len(chain.exposure("bus", 1, predicted=True)) == 1
    assert chain.query("candidate_partners", firm="volt").empty


def test_substitutes_do_what_the_supplier_does(chain):
    found = chain.alternatives("cell")
    assert rows(found[["name", "status"]]) == [["Pack", "known"], ["Volt", "similar"]]
    assert chain.alternatives("mine")["name"].tolist() == ["unknown"]


@pytest.mark.parametrize(
    ("text", "id_"),
    [
        ("ALD", "a"),
        ("2330", "t"),
        ("alder mi", "a"),
        ("Adler", "a"),
        ("台积电", "t"),
        ("batteries", "b"),
    ],
)
def test_search(graph, text, id_):
    firms = "a,Alder Mills,ALD,Makes paper", "t,台積電,2330,晶圓", "b,Birch,,Builds a battery plant"
    graph.ingest(table("id,name,ticker,description", *firms, "c,Aldous,,Buys from Alder Mills"))
    assert graph.search(text)["id"][0] == id_


def test_decisions_outlive_scoring_and_can_be_trained_on(trained):
    first = trained.partners("nvidia", "partner", 2)["candidate"]
    trained.decide_candidate("nvidia", first[0], "partner", accept=True, note="Met them")
    trained.predict("typed", 1)
    found = trained.partners("nvidia", "partner", 2)
    assert rows(found[["decision", "note"]]) == [["accepted", "Met them"], [None, None]]
    plain, informed = (trained.train("typed", decisions=use)["links"][0] for use in (False, True))
    assert informed == plain + 1


def test_a_second_opinion_judges_the_same_candidates(trained, endpoint):
    endpoint.reply = lambda body, user: completion('{"answer": "no", "confidence": "high"}')
    for asked in ({"firms": "nvidia"}, {"describe": "Makes lithium cells"}):
        found = trained.partners(**asked, k=3, second_opinion=ZeroShot("json"))
        assert found["candidate"].tolist() == trained.partners(**asked, k=3)["candidate"].tolist()
        assert found["second_answer"].tolist() == ["no"] * 3
        job = trained.queue.second_opinion(found, ZeroShot("json"), describe=asked.get("describe"))
        trained.queue.work(drain=True)
        queued = trained.queue.wait(job)
        assert rows(queued) == rows(found[queued.columns])
    with pytest.raises(InputError, match="not in the graph"):
        trained.second_opinion(found, "zero-shot")
    assert "lithium cells" in endpoint.about_firms()[-1]["user"]
    assert trained.totals()["predictions"] == 0


def test_pairs_that_a_model_was_trained_on_are_marked(trained):
    pair = trained.query(
        "MATCH (a)-[:ANNOTATED]->(b) RETURN a.id AS firm_a, b.id AS firm_b LIMIT 1"
    )
    trained.score(pair, model="typed")
    assert rows(trained.comparison()[["model", "source", "trained_on"]]) == [
        ["typed", "scored", True]
    ]


def test_a_comparison_has_every_pair_with_gold_however_many(trained, monkeypatch):
    monkeypatch.setattr("firmgraph.analysis.comparison.QUERY_ROWS", 2)
    pairs = trained.query(
        "MATCH (a)-[:ANNOTATED]->(b) RETURN a.id AS firm_a, b.id AS firm_b LIMIT 5"
    )
    trained.score(pairs, model="typed")
    assert len(trained.comparison()) == 5


def test_a_plugins_function_is_refused_however_it_is_spelled(chain, monkeypatch):
    # The test server has no plugin, so a built-in function stands in for one.
    monkeypatch.setattr(guard, "_plugin_functions", lambda store: ["point.distance"])
    for call in ("point.distance", "`point` . /**/ `distance`", "p\\u006fint.distance"):
        with pytest.raises(QueryError, match="comes from a plugin"):
            chain.query(f"MATCH (f:Firm) RETURN [x IN [1] | {call}(f.a, f.b)]")


def test_a_store_of_schema_one_is_brought_up_to_date(graph):
    graph._store.write("DROP CONSTRAINT firmgraph_decision")
    graph._store.write("MATCH (s:FirmgraphSchema) SET s.version = 1")
    graph.close()
    assert "firmgraph_decision" in set(graph.query("SHOW CONSTRAINTS YIELD name")["name"])
