"""The typed model, and the folds that it is measured on."""

import numpy as np
import pytest
from support import rows, sample, table

import firmgraph
from firmgraph.domain.labels import ATTRIBUTES, flip_direction
from firmgraph.domain.relations import Relation
from firmgraph.evaluation.collaboration.folds import gold_with_folds
from firmgraph.models.core.labelled import label_pairs
from firmgraph.models.typed.model import Typed


def test_swapping_a_pair_flips_only_its_direction(trained):
    pairs = sample("annotations")[["firm_a", "firm_b"]].iloc[:80]
    shown = trained.score(pairs, model="typed").fillna("")
    swapped = trained.score(pairs.set_axis(["firm_b", "firm_a"], axis=1), "collaboration").fillna(
        ""
    )
    same = ["probability", "answer", "strength", "type", "confidence"]
    assert rows(shown[same]) == rows(swapped[same])
    assert shown["direction"].map(flip_direction).tolist() == swapped["direction"].tolist()
    assert set(shown["direction"]) == {"", *ATTRIBUTES["direction"]}

    compared = trained.query("predictions_vs_gold", relation="collaboration").dropna(
        subset=["direction", "gold_direction"]
    )
    assert (compared["direction"] == compared["gold_direction"]).mean() > 0.7
    edges = trained.query("MATCH (a)-[p:PREDICTED {direction: 'forward'}]->(b) RETURN a.id, b.id")
    one_way = shown[shown["direction"].isin(["A2B", "B2A"])]
    expected = [
        [a, b] if way == "A2B" else [b, a]
        for a, b, way in rows(one_way[["firm_a", "firm_b", "direction"]])
    ]
    assert sorted(rows(edges)) == sorted(expected)


def test_partners_are_typed_new_and_the_same_as_written_back(demo):
    found = demo.partners("tesla", "partner")
    linked = demo.query(
        "MATCH (:Firm {id: 'tesla'})-[:SUPPLIES|ANNOTATED|COLLABORATES_WITH]-(f) RETURN f.id AS id"
    )
    assert len(found) == 10
    assert not set(linked["id"]) & set(found["candidate"])
    assert all(found[field].isin(classes).all() for field, classes in ATTRIBUTES.items())
    found = found[~found["weak"]]
    stored = (
        demo.query("candidate_partners", firm="tesla", role="partner", k=1000)
        .set_index("candidate")
        .loc[found["candidate"]]
    )
    providers = found["direction"].map({"A2B": "firm", "B2A": "other", "Bidirectional": "both"})
    assert rows(stored[["type", "provider"]]) == rows(found[["type"]].assign(provider=providers))
    assert len(demo.partners(describe="Makes lithium cells", role="partner", k=3)) == 3


def test_it_learns_from_partial_labels_and_never_invents_a_field(trained):
    for import_id in trained.imports().query("kind in ['annotations', 'collaborations']")["import"]:
        trained.undo(import_id)
    with pytest.raises(firmgraph.ModelError, match="at least 20 collaboration links"):
        trained.train("typed")
    equipment = sample("firms").query("industry.str.contains('Semiconductor')")["id"].tolist()
    links = (
        sample("supply")[["supplier", "customer"]]
        .query(f"supplier in {equipment}")
        .set_axis(["firm_a", "firm_b"], axis=1)
    )
    untyped = sample("competitors").iloc[:40].assign(type="", direction="")
    trained.ingest(links.assign(type="technology", direction="A2B"), untyped)
    trained.train("typed")
    found = trained.partners("asml", "partner", 5)
    assert set(found["type"]) == {"technology"}
    assert found["strength"].isna().all()
    assert found["direction"].mode()[0] == "A2B"

    labelled = trained._state.labelled_snapshot(trained._state.snapshot())
    gold, source = gold_with_folds(labelled)
    assert source == "known collaborations"
    assert (
        labelled.is_known(Relation.COLLABORATION, label_pairs(gold)) == (gold["answer"] == "yes")
    ).all()
    assert (gold["answer"] == "yes").mean() == pytest.approx(0.5, abs=0.05)
    assert (gold["direction"] == "B2A").sum() > len(links) / 3


def test_gold_never_reaches_the_supply_ranker(trained):
    trained_with_gold = rows(trained.partners("tsmc"))
    for import_id in trained.imports().query("kind in ['annotations', 'collaborations']")["import"]:
        trained.undo(import_id)
    assert trained.totals()["annotated_pairs"] == trained.totals()["collaborations"] == 0

    trained.train("ranker")
    assert rows(trained.partners("tsmc")) == trained_with_gold


def test_the_benchmark_trains_on_no_label_or_link_of_a_firm_that_it_measures(trained, monkeypatch):
    train, judge, folds = Typed.train, Typed.judge, []

    def spy_on_training(relation, snapshot, similarity):
        folds.append({"training": snapshot})
        return train(relation, snapshot, similarity)

    def spy_on_judging(model, pairs):
        folds[-1] |= {"judging": model.snapshot, "pairs": pairs}
        return judge(model, pairs)

    monkeypatch.setattr(Typed, "train", spy_on_training)
    monkeypatch.setattr(Typed, "judge", spy_on_judging)
    monkeypatch.setattr("firmgraph.models.ranker.network.STEPS", (20, 20))
    trained.benchmark("collaboration", splits=1, keep_names=True)

    (fold,) = folds
    assert len(fold["pairs"]) > 20
    for snapshot in (fold["training"], fold["judging"]):
        assert len(snapshot.labels) > 100
        visible = np.concatenate([label_pairs(snapshot.labels), *snapshot.links.values()])
        assert not np.isin(visible, fold["pairs"]).any()


def test_every_annotated_pair_is_measured_in_some_fold(demo):
    gold, _ = gold_with_folds(demo._state.labelled_snapshot(demo._state.snapshot()))
    assert len(gold) == len(sample("annotations"))
    assert set(gold["fold"]) == set(range(10))


def test_on_the_sample_it_beats_the_rules(demo):
    run = demo.runs().query("kind == 'benchmark' and relation == 'collaboration'")["run"].iloc[0]
    value = demo.results(run).pivot(index="model", columns="metric", values="value")
    rules = ["always-yes", "always-no", "always-b2a", "majority", "industry-rule"]
    assert set(value.index) == {
        "typed",
        "light-classifier",
        "upstream-score",
        "tfidf-cosine",
        "lsa-cosine",
        "jaccard",
        *rules,
    }
    assert value["macro_f1"]["typed"] > value["macro_f1"][rules].max() + 0.2
    assert value["type_macro_f1"].idxmax() == "typed"
    assert rows(value.loc[["always-yes", "always-no"], ["recall"]]) == [[1], [0]]


def test_a_model_is_not_used_for_another_relation(demo):
    with pytest.raises(firmgraph.ModelError, match="typed does"):
        demo.score(table("firm_a,firm_b", "asml,tsmc"), "collaboration", model="ranker")
