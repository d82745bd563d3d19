"""What a lead promises: one meaning of probability, evidence, one order, and its age."""

import numpy as np
import pandas as pd
import pytest
from support import rows, run, sample, table

import firmgraph
from firmgraph.api import describe_staleness
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import PREDICTED_ROLES, Relation, Role
from firmgraph.domain.wording import describe_chance
from firmgraph.graph import predictions, runs
from firmgraph.models.core.reasons import NO_EVIDENCE
from firmgraph.models.core.scorer import Scorer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.pipeline import inference
from firmgraph.ui.text import describe_training

FIRMS = ["apple", "tsmc", "nestle", "tesla"]
STORED = "MATCH (a)-[p:PREDICTED]->(b) RETURN a.id AS a, b.id AS b, p.reason AS reason"


@pytest.fixture
def small(graph):
    """A few real firms with no collaboration, and one that has only an industry."""
    ids = ["tsmc", "umc", "asml", "apple", "nvidia", "nestle", "unilever"]
    graph.ingest(
        sample("firms").query(f"id in {ids}"),
        table("id,name,industry", "blank,Blank,Semiconductors"),
        table("supplier,customer", "asml,tsmc", "tsmc,apple"),
    )
    graph.train()
    return graph


@pytest.mark.parametrize("role", PREDICTED_ROLES)
def test_the_top_ten_start_the_top_fifty_and_are_what_predict_stored(demo, role):
    ten, fifty = (demo.partners(FIRMS, role, k) for k in (10, 50))
    columns = ["firm", "candidate", "rank"]
    assert rows(ten[columns]) == rows(fifty.query("rank <= 10")[columns])
    for firm in FIRMS:
        leads = ten[(ten["firm"] == firm) & ~ten["weak"]]
        stored = demo.query("candidate_partners", firm=firm, role=role, k=1000)
        assert stored["candidate"].tolist() == leads["candidate"].tolist()
        for name in ("probability", "lift"):
            assert stored[name].tolist() == pytest.approx(leads[name].tolist(), rel=0.02)
        drawn = demo.query("neighbourhood", firm=firm, limit=1000)
        drawn = drawn[(drawn["status"] == "predicted") & (drawn["role"] == role)]
        assert drawn["neighbour"].tolist() == leads["candidate"].tolist()


@pytest.mark.parametrize("role", PREDICTED_ROLES)
def test_probabilities_are_at_the_graphs_density_in_every_role(demo, role):
    found = demo.partners(sample("firms")["id"][::5], role)
    assert found["probability"].mean() < 0.2
    best = found.nlargest(20, "lift")
    base_rates = best["probability"] / best["lift"]
    assert base_rates.max() == pytest.approx(base_rates.min(), rel=0.02)
    assert 0.001 < base_rates.mean() < 0.02


def test_a_scored_collaboration_is_stored_with_the_chance_of_a_link(trained):
    lead = trained.partners("tesla", "partner", 1).iloc[0]
    (scored,) = trained.score(
        table("firm_a,firm_b", f"tesla,{lead['candidate']}"), model="typed"
    ).itertuples()
    assert scored.answer == "yes"
    assert scored.probability > scored.link_probability
    assert scored.link_probability == pytest.approx(lead["probability"], abs=1e-4)
    stored = trained.query("candidate_partners", firm="tesla")
    assert rows(stored[["probability", "lift"]]) == [[scored.link_probability, scored.lift]]


def test_a_firm_with_no_profile_and_no_link_is_never_a_candidate():
    firms = [Firm("a", "A"), Firm("b", "B", "Steel"), Firm("c", "C", profiles=("Casts steel",))]
    firms += [Firm("d", "D"), Firm("e", "E")]
    ended = {Relation.SUPPLY: [("d", "e", "2001-01-01/2002-01-01")]}
    snapshot = Snapshot.from_ids(firms, {}, ended)
    top = snapshot.top_candidates(np.array([0]), Role.SUPPLIER, np.ones((1, 5), np.float32), 5)
    assert top.ranking().candidates.tolist() == [2, 3, 4]


def test_weak_leads_are_marked_and_not_stored(small, monkeypatch, caplog):
    of_blank = small.partners("blank")
    assert of_blank["weak"].tolist() == [True] * 7
    assert "Blank: no profile" in caplog.text

    def reasons(scorer, pairs):
        nestle = scorer.snapshot.position["nestle"]
        return (NO_EVIDENCE if nestle in pair else "some" for pair in pairs)

    monkeypatch.setattr(Scorer, "reasons", reasons)
    found = small.partners("umc", "competitor")
    is_unlikely = found["lift"] < 1
    assert 0 < is_unlikely.sum() < len(found)
    assert found["weak"].equals(is_unlikely | found["candidate"].eq("nestle"))
    monkeypatch.setattr("firmgraph.pipeline.inference.MIN_LIFT", 0)
    found = small.partners("umc", "competitor")
    assert found["candidate"][found["weak"]].tolist() == ["nestle"]
    counts = small.predict()["predictions"]
    stored = small.query(STORED)
    assert counts.sum() == len(stored) > 0
    assert not {"nestle", "blank"} & {*stored["a"], *stored["b"]}


def test_without_collaborations_partners_come_from_supply(small):
    found = small.partners("tsmc", "partner")
    assert set(found["candidate"]) == {"umc", "nvidia", "nestle", "unilever"}
    assert found["basis"][0] == f"supply leads ({small.partners('tsmc')['basis'][0]})"
    sides = {"A2B": "customer", "B2A": "supplier"}
    as_supply = pd.concat(small.partners("tsmc", role) for role in sides.values())
    probabilities = as_supply.set_index(["candidate", "role"])["probability"]
    for lead in found.itertuples():
        in_direction = probabilities[lead.candidate, sides[lead.direction]]
        likelier = probabilities[lead.candidate].max()
        assert [in_direction, likelier] == pytest.approx([lead.probability] * 2, abs=1e-5)
    assert len(small.partners(describe="Makes chips", role="partner", k=2)) == 2
    with pytest.raises(firmgraph.ModelError, match="No typed model"):
        small.partners("tsmc", "partner", model="typed")


def test_an_edge_is_listed_for_the_firm_whose_list_has_it(graph):
    def listed():
        return [len(graph.query("candidate_partners", firm=firm)) for firm in "ab"]

    graph.ingest(table("id", "a", "b"))
    edge = table("firm_a,firm_b,answer,direction", "a,b,yes,B2A").assign(rank_a=1, rank_b=0)
    run_info = runs.RunInfo("typed", Relation.COLLABORATION, "", {})
    predictions.replace_candidates(graph._store, run_info, [edge], 1)
    assert listed() == [1, 0]

    run_info = runs.RunInfo("ranker", Relation.COMPETITOR, "", {})
    graph._store.write("MATCH ()-[p:PREDICTED]->() DELETE p")
    predictions.replace_candidates(graph._store, run_info, [edge], 1)
    for answer, expected in (("no", [1, 0]), ("yes", [1, 1])):
        scored = table("firm_a,firm_b,name_a,name_b,answer", f"b,a,B,A,{answer}")
        predictions.replace_judgements(graph._store, run_info, scored)
        assert listed() == expected


def test_predictions_are_stale_exactly_after_a_change(small, monkeypatch):
    def is_stale():
        listed = small.query("candidate_partners", firm="umc")["stale"]
        drawn = small.query("neighbourhood", firm="umc")["stale"]
        (stale,) = {*listed, *drawn, bool(describe_staleness(small.runs()))}
        return stale

    link = table("supplier,customer", "tsmc,nvidia")
    changes = [
        lambda: small.ingest(link),
        lambda: small.edit("asml", country="Narnia"),
        lambda: small.undo(small.imports()["import"].iloc[-1]),
    ]
    for change in changes:
        small.predict(k=2)
        assert not is_stale()
        change()
        assert is_stale()
    assert "predate the latest import" in run("query", "candidate_partners", "firm=blank").stderr
    assert not describe_staleness(small.runs(), "sage")

    small.predict(k=2)
    small.ingest(link)
    small.ingest(table("supplier,customer", "asml,apple"), dry_run=True)
    assert not is_stale()

    rank = inference.candidate_pairs

    def rank_during_an_import(*arguments):
        small.ingest(table("id", "late"))
        return rank(*arguments)

    monkeypatch.setattr(inference, "candidate_pairs", rank_during_an_import)
    small.predict(k=2)
    assert is_stale()


def test_the_latest_training_of_each_relation_is_described(graph):
    run_info = runs.RunInfo("ranker", Relation.SUPPLY, "", {})
    metrics = {"recall@10": 0.46, "rule": "paths", "rule_recall@10": 0.2, "hidden_links": 1200}
    for stored in ({"links": 3}, metrics):
        runs.record(graph._store, "train", run_info, stored)
    (training,) = graph.trainings().to_dict("records")
    assert describe_training(training) == (
        "In training, 46% of 1,200 hidden supply links were in their firm's top ten. "
        "The best simple rule, paths, found 20%."
    )
    assert describe_training(training | {"recall@10": None}) == ""


@pytest.mark.parametrize(
    ("probability", "lift", "text"),
    [(0.004, 1250, "<1%, 1,250× a random pair"), (0.3, 6, "30%"), (0.3, "", "30%")],
)
def test_lift_is_shown_where_the_graph_is_sparse(probability, lift, text):
    assert describe_chance({"probability": probability, "lift": lift}) == text
