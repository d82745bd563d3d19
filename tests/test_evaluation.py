import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from support import table

import firmgraph
from firmgraph.api.leaderboard import METRICS
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Relation
from firmgraph.evaluation import metrics
from firmgraph.evaluation.evaluation_set import EvaluationSet
from firmgraph.evaluation.link_metrics import measure
from firmgraph.evaluation.splits import FOLDS, Split
from firmgraph.models.baselines.link_rules import AllYes, Popularity
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.core.snapshot import Snapshot


@pytest.fixture(scope="module")
def hubs():
    """A random graph in which popularity is the only signal."""
    rng = np.random.default_rng(0)
    firms = [
        Firm(f"{i:04}", f"Firm {i}", f"industry {i % 7}", profiles=("Sells",)) for i in range(600)
    ]
    shares = 1 / np.arange(5, 605)
    ends = rng.choice(600, (5000, 2), p=shares / shares.sum())
    pairs = [(firms[a].id, firms[b].id) for a, b in ends if a != b]
    return Snapshot.from_ids(
        firms, {Relation.SUPPLY: pairs[:4000], Relation.COMPETITOR: pairs[4000:]}
    )


def test_each_firm_is_held_out_once_with_its_links_of_every_kind(hubs):
    splits = [Split.for_fold(Relation.SUPPLY, hubs, fold) for fold in range(FOLDS)]
    assert (np.sum([split.is_test for split in splits], axis=0) == 1).all()
    for split in splits:
        assert split.is_test.sum() == 60
        for relation, links in hubs.links.items():
            assert (split.seen.has_link(relation, links) == ~split.is_test[links].any(axis=1)).all()


def test_pairs_are_balanced_true_and_of_the_right_novelty(hubs):
    split = Split.for_fold(Relation.SUPPLY, hubs, 0)
    pairs = EvaluationSet.from_split(split).pairs
    ends = pairs[["a", "b"]].to_numpy()
    assert (hubs.has_link(Relation.SUPPLY, ends) == pairs["label"]).all()
    weights = pairs.groupby(["test", "label"])["weight"].sum().unstack()
    assert weights[True].tolist() == pytest.approx(weights[False].tolist())
    new_ends = split.is_test[ends].sum(axis=1)
    assert set(new_ends[pairs["test"] == "inductive"]) == {1}
    assert set(new_ends[pairs["test"] == "fully_inductive"]) == {2}
    between_new_firms = split.is_test[hubs.links[Relation.SUPPLY]].all(axis=1).sum()
    assert weights[True]["fully_inductive"] == between_new_firms


def test_degree_matching_takes_away_the_lead_of_popularity(hubs):
    evaluation = EvaluationSet.from_split(Split.for_fold(Relation.SUPPLY, hubs, 0))
    judged = evaluation.score_pairs(
        Popularity(FittedModel(Relation.SUPPLY), evaluation.split.seen, None)
    )
    auc = {
        test: roc_auc_score(part["label"], part["score"]) for test, part in judged.groupby("test")
    }
    assert auc["inductive"] > 0.7
    assert auc["degree_matched"] == pytest.approx(0.5, abs=0.05)


def test_ties_earn_only_chance(hubs):
    evaluation = EvaluationSet.from_split(Split.for_fold(Relation.SUPPLY, hubs, 0))
    ranks = evaluation.rank_candidates(
        AllYes(FittedModel(Relation.SUPPLY), evaluation.split.seen, None)
    )["ranks"]
    assert metrics.in_top_k(ranks["above"], ranks["tied"]).mean() == pytest.approx(10 / 599)


def test_plain_recall_lets_links_crowd_each_other_out_and_filtered_hits_do_not():
    # Firm 0 is new. Its customers are 1 to 13, and nothing is known of 15.
    firms = [Firm(f"{i:02}", "", profiles=("Sells",) * (i != 15)) for i in range(17)]
    graph = Snapshot.from_ids(firms, {Relation.SUPPLY: [("00", f"{i:02}") for i in range(1, 14)]})
    evaluation = EvaluationSet.from_split(Split(Relation.SUPPLY, graph, np.arange(17) == 0), 0)
    # First come itself, 15 and the non-link 14. Four links tie for the ranks 10 to 13.
    scores = np.array([[99, *range(20, 12, -1), 5, 5, 5, 5, -np.inf, 50, 99, -np.inf]])
    ranks = evaluation.rank_links(lambda firms, role: scores, evaluation.split.seen)
    found = {name: v[0] for name, v, _ in measure(metrics.Bootstrap([0]), {"ranks": ranks})}
    assert found.pop("recall@10_per_firm") == pytest.approx(9 / 13)
    assert found == pytest.approx(
        {"recall@10": 9 / 13, "hits@10_filtered": 12 / 13, "mrr_filtered": 12 / 2 / 13}
    )


def test_recall_per_firm_counts_a_hub_once():
    ranks = pd.DataFrame({"firm": [0, 0, 0, 1], "link": range(4), "above": [50, 50, 50, 0]})
    ranks = ranks.assign(role="customer", tied=0)
    assert metrics.recall_per_firm(metrics.Bootstrap([0, 1]), ranks)[0] == 0.5


def test_a_link_that_is_ranked_from_both_ends_does_not_narrow_the_interval():
    links = np.arange(400)
    places = {"above": 10.0 * (links % 2), "tied": 0.0}
    once = pd.DataFrame({"firm": links, "link": links, **places})
    once = once.assign(above_filtered=once["above"], tied_filtered=0.0)
    twice = pd.concat([once, once.assign(firm=links + 400)], ignore_index=True)
    _, values, n = next(measure(metrics.Bootstrap(twice["firm"]), {"ranks": twice}))
    assert n == 400
    assert values.std() == pytest.approx(0.5 / 400**0.5, rel=0.1)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(0, 4)), max_size=30))
def test_auc_accuracy_and_f1_agree_with_scikit_learn(cases):
    pairs = pd.DataFrame([(0, True, 3), (0, False, 1), *cases], columns=["firm", "label", "score"])
    pairs = pairs.assign(yes=pairs["score"] >= 2, weight=1.0)
    bootstrap = metrics.Bootstrap(pairs["firm"])
    found = {name: values[0] for name, values in metrics.classification(bootstrap, pairs)}
    assert found["f1"] == pytest.approx(f1_score(pairs["label"], pairs["yes"]))
    assert found["accuracy"] == pytest.approx(accuracy_score(pairs["label"], pairs["yes"]))
    assert metrics.auc(bootstrap, pairs)[0] == pytest.approx(
        roc_auc_score(pairs["label"], pairs["score"])
    )


def test_an_interval_has_the_width_that_theory_gives():
    coins = pd.DataFrame({"firm": np.arange(400)})
    found = metrics.summary(metrics.Bootstrap(coins["firm"]).mean(coins, coins["firm"] % 2))
    assert found == pytest.approx({"value": 0.5, "low": 0.451, "high": 0.549}, abs=0.006)


@pytest.mark.parametrize("relation", ["supply", "competitor"])
def test_on_the_sample_the_trained_models_beat_the_rules(demo, relation):
    run = demo.runs().query("kind == 'benchmark' and relation == @relation")["run"].iloc[0]
    results = demo.results(run)
    assert set(results["metric"]) <= set(METRICS)
    assert ("direction_accuracy" in set(results["metric"])) == (relation == "supply")
    assert (results["low"] <= results["high"]).all()
    values = results.query("industry == 'without'").pivot(
        index="metric", columns="model", values="value"
    )
    assert values["all-yes"]["f1_inductive"] == pytest.approx(2 / 3)
    assert values["all-yes"]["accuracy_inductive"] == pytest.approx(1 / 2)
    recall = values.loc["recall@10"]
    assert recall[["ranker", "sage", "gat"]].min() > recall["popularity"] + 0.1
    assert values["ranker"]["calibration_error@10"] < 0.1


def test_too_small_a_graph_is_refused(graph):
    graph.ingest(table("supplier,customer", "a,b"))
    with pytest.raises(firmgraph.ModelError, match="too few for a benchmark"):
        graph.benchmark()
