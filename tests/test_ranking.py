"""The ranker through the public API, with the real encoder."""

import logging

import pandas as pd
import pytest
from support import facts, rows, sample, table

import firmgraph
from firmgraph.api.demo import prepare
from firmgraph.models.text import encoder

PREDICTED = (
    "MATCH (a)-[p:PREDICTED {relation: $relation}]->(b) "
    "RETURN a.id AS a, b.id AS b, p.probability AS probability, p.run AS run ORDER BY a, b"
)
FAB = (
    "Builds plasma etch and deposition machines that chip foundries use to process silicon wafers."
)


@pytest.mark.parametrize("role", ["supplier", "customer", "competitor"])
def test_partners_are_new_and_ranked(demo, role):
    found = demo.partners("Apple", role)
    links = demo.query("neighbourhood", firm="apple", limit=1000)
    known = links["neighbour"][(links["status"] == "known") & (links["role"] == role)]
    assert found["rank"].tolist() == list(range(1, 11))
    assert found["probability"].is_monotonic_decreasing
    assert found["probability"].between(0, 1, inclusive="neither").all()
    assert not {"apple", *known} & set(found["candidate"])


def test_reasons_can_be_checked_against_the_graph(demo):
    ids = dict(rows(sample("firms")[["name", "id"]]))
    links = set(map(tuple, rows(sample("supply")[["supplier", "customer"]])))
    checked = 0
    for found in demo.partners(["tesla", "tsmc", "walmart"], "supplier").itertuples():
        for reason in found.reason.split("; "):
            claim, _, listed = reason.partition(": ")
            if listed and claim.startswith(f"{found.name} supplies "):
                customers = [ids[name] for name in listed.removesuffix(", …").split(", ")]
                assert {(found.candidate, customer) for customer in customers} <= links
                checked += 1
    assert checked >= 10


def test_a_description_finds_its_customers_in_either_language(demo):
    chip_makers = {"tsmc", "intel", "samsung-electronics", "micron", "sk-hynix", "smic", "umc"}
    for text in (FAB, "制造晶圆代工厂加工硅晶圆所用的等离子刻蚀机和薄膜沉积设备。"):
        found = demo.partners(describe=text, role="customer", k=5)
        assert len(chip_makers & set(found["candidate"])) >= 3


def test_a_new_firm_is_ranked_without_retraining_or_embedding_the_others(trained, monkeypatch):
    trained.partners("tsmc")
    embedded, embed = [], encoder.embed_in_windows
    monkeypatch.setattr(encoder, "embed_in_windows", lambda m, t: embedded.extend(t) or embed(m, t))
    profile = f"{FAB} Its largest customer is Infineon."
    trained.ingest(pd.DataFrame({"id": ["new"], "name": ["Alder Etch"], "description": [profile]}))
    found = trained.partners("Alder Etch", "customer", 30).set_index("candidate")
    assert embedded == [profile]
    assert found["rank"]["tsmc"] <= 10
    assert "is named in the profile of Alder Etch" in found["reason"]["infineon"]


def test_predict_replaces_its_own_set_and_changes_no_fact_or_ranking(trained):
    before = facts(trained), rows(trained.partners("tsmc"))
    trained.predict(k=3)
    run = trained.predict(k=1)["run"][0]
    edges = trained.query(PREDICTED, relation="supply")
    assert set(edges["run"]) == {run}
    assert len(sample("firms")) / 2 <= len(edges) <= 2 * len(sample("firms"))
    with firmgraph.connect() as fresh:
        assert (facts(fresh), rows(fresh.partners("tsmc"))) == before


def test_a_run_is_invisible_until_it_is_published(trained):
    trained.predict(k=2)
    before = rows(trained.query("candidate_partners", firm="tsmc"))
    trained._store.write(
        "MATCH (a:Firm {id: 'nestle'}), (b:Firm {id: 'tsmc'}) "
        "CREATE (:Run {id: 'killed', kind: 'predict', state: 'running', fingerprint: ''}), "
        "(a)-[:PREDICTED {run: 'killed', model: 'ranker', relation: 'supply', probability: 1}]->(b)"
    )
    assert rows(trained.query("candidate_partners", firm="tsmc")) == before
    assert "nestle" not in trained.query("neighbourhood", firm="tsmc")["neighbour"].tolist()
    trained.predict(k=2)
    assert "killed" not in trained.query(PREDICTED, relation="supply")["run"].tolist()


def test_score_keeps_the_input_order_and_replaces_only_its_pairs(trained):
    trained.predict(k=1)
    before = trained.query(PREDICTED, relation="supply")
    pairs = table("firm_a,firm_b", "nestle,asml", "ASML,TSMC", "tsmc,asml", "nestle,asml")
    scored = trained.score(pairs)
    assert rows(scored[["firm_a", "firm_b", "answer", "known"]].iloc[[0, 1, 3]]) == [
        ["nestle", "asml", "no", False],
        ["asml", "tsmc", "yes", True],
        ["nestle", "asml", "no", False],
    ]
    assert scored["probability"][1] > 5 * scored["probability"][2]
    trained.score(pairs)
    after = trained.query(PREDICTED, relation="supply")
    assert rows(after[~after["a"].isin(["asml", "tsmc"])]) == rows(
        before[~before["a"].isin(["asml", "tsmc"])]
    )
    assert rows(trained.query("MATCH (j:Judgement) RETURN count(j)")) == [[3]]
    compared = trained.query("predictions_vs_gold").dropna(subset="gold")
    assert rows(compared[["firm_a", "firm_b", "agrees", "trained_on"]]) == [
        ["asml", "tsmc", True, True]
    ]


def test_competitor_scores_do_not_depend_on_order(trained):
    pairs = table("firm_a,firm_b", "amd,qualcomm", "qualcomm,amd", "amd,nestle")
    scored = trained.score(pairs, "competitor")
    assert scored["firm_a"].tolist() == pairs["firm_a"].tolist()
    assert scored["probability"][0] == scored["probability"][1] > 10 * scored["probability"][2]


def test_one_bad_pair_stops_all_and_no_pair_is_no_error(trained):
    with pytest.raises(firmgraph.InputError, match="row 3: no firm has the id or name 'nobody'"):
        trained.score(table("firm_a,firm_b", "asml,tsmc", "asml,nobody"))
    assert trained.score(table("firm_a,firm_b")).empty
    assert trained.totals()["predictions"] == 0


def test_a_prediction_that_became_known_is_no_longer_a_candidate(trained):
    trained.predict(k=2)
    best = trained.partners("tsmc", "supplier")["candidate"][0]
    trained.ingest(table("supplier,customer", f"{best},tsmc"))
    stored = trained.query("candidate_partners", firm="tsmc", role="supplier")
    assert best not in [*stored["candidate"], *trained.partners("tsmc", "supplier")["candidate"]]


def test_with_no_links_it_goes_by_profiles_and_says_so(graph, caplog):
    ids = ["tsmc", "umc", "nestle", "unilever", "toyota", "volkswagen"]
    graph.ingest(sample("firms").query("id in @ids"), table("id,name", "bare,No Profile"))
    with pytest.raises(firmgraph.ModelError, match="firmgraph train"):
        graph.partners("tsmc")
    with caplog.at_level(logging.WARNING):
        assert set(graph.train()["basis"]) == {"prior and text"}
    assert "too few supply links to learn from" in caplog.text
    found = graph.partners(ids, "competitor", 1)
    assert found["candidate"].tolist() == [
        "umc",
        "tsmc",
        "unilever",
        "nestle",
        "volkswagen",
        "toyota",
    ]
    assert set(found["basis"]) == {"prior and text"}


@pytest.mark.parametrize("firms", [1, 2, 80])
def test_firms_without_any_profile(graph, firms):
    graph.ingest(table("id", *(f"f{i}" for i in range(firms))))
    if firms > 2:
        graph.ingest(table("supplier,customer", *(f"f{i % 2},f{i}" for i in range(2, firms - 1))))
    graph.train()
    graph.predict()
    found = graph.partners(f"f{firms - 1}", "supplier", 2)
    assert set(found["candidate"]) == ({"f0", "f1"} if firms > 2 else set())
    assert found["weak"].all()
    assert len(graph.partners(describe="Makes paper", k=1)) == (firms > 2)
    assert len(graph.partners("f0", "partner", 1)) == (firms > 2)


def test_a_graph_network_is_trained_saved_and_kept_apart(trained):
    trained.predict(k=1)
    before = rows(trained.query("candidate_partners", firm="asml"))
    trained.train("sage")
    trained.predict("sage", k=5)
    found = trained.query("candidate_partners", firm="asml", role="customer", model="sage", k=5)
    leads = trained.partners("asml", "customer", 5, model="sage").query("not weak")
    assert found["candidate"].tolist() == leads["candidate"].tolist() != []
    assert rows(trained.query("candidate_partners", firm="asml")) == before


def test_a_damaged_model_or_another_encoder_is_named(trained, monkeypatch):
    file = trained.workspace.folder / "models" / "ranker-supply.safetensors"
    saved = bytearray(file.read_bytes())
    saved[-100] ^= 1
    file.write_bytes(saved)
    with pytest.raises(firmgraph.ModelError, match="damaged"):
        trained.partners("tsmc")
    monkeypatch.setenv("FIRMGRAPH_ENCODER", "another")
    with firmgraph.connect() as other, pytest.raises(firmgraph.ModelError, match="not another"):
        other.partners("tsmc", "competitor")


def test_a_second_demo_repeats_no_work(demo):
    before = demo.runs()["run"].tolist()
    prepare(demo, has_worker=False)
    assert demo.runs()["run"].tolist() == before
