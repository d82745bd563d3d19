"""A canary for leakage. Links and labels are random here, so nothing can be learned.

A model whose AUC is far from 0.5 has seen the answers: in its features, its training or its prompt.
"""

import json

import numpy as np
import pandas as pd
import pytest
from llm_server import completion
from sklearn.metrics import roc_auc_score

from firmgraph import GraphLLM, ZeroShot
from firmgraph.domain.models import MODEL_NAMES, RERANKER, TRAINED_MODELS
from firmgraph.domain.relations import Relation
from firmgraph.models.core.blending import Blend

FIRMS = [f"f{i}" for i in range(200)]
LINKS = 1_200
# About three standard errors of an AUC on the 200 links that one split holds out.
TOLERANCE = 0.09
WORDS = ["steel", "paper", "chips", "glass", "cargo", "drugs", "tyres", "grain", "loans", "games"]


@pytest.fixture
def random_graph(graph, monkeypatch):
    """The graph, and distinct random pairs to make its links or labels from."""
    rng = np.random.default_rng(0)
    profiles = [f"Sells {' and '.join(rng.choice(WORDS, 2))}." for _ in FIRMS]
    graph.ingest(pd.DataFrame({"id": FIRMS, "name": FIRMS, "description": profiles}))
    monkeypatch.setattr("firmgraph.models.ranker.network.STEPS", (100, 100))
    monkeypatch.setattr("firmgraph.models.gnn.networks.MAX_STEPS", 50)
    monkeypatch.setattr("firmgraph.models.graph_llm.node_vectors.MAX_STEPS", 5)

    every_pair = np.column_stack(np.triu_indices(len(FIRMS), 1))
    pairs = rng.permuted(rng.permutation(every_pair)[: 2 * LINKS], axis=1)
    return graph, pd.DataFrame(np.array(FIRMS)[pairs], columns=["firm_a", "firm_b"])


def load_supply_links(graph, pairs):
    graph.ingest(pairs[:LINKS].set_axis(["supplier", "customer"], axis=1))


def cheat(body, user):
    """A language model that says yes exactly where its prompt gives the link away."""
    firms = [json.loads(line[8:]) for line in user.splitlines() if line.startswith("Firm ")]
    leaked = len(firms) == 2 and firms[1]["name"] in firms[0].get("known customers", ())
    return completion("Yes", {"Yes": -0.1 if leaked else -3, "No": -1})


def test_no_model_beats_chance_on_firms_that_the_benchmark_holds_out(
    random_graph, endpoint, backbones, monkeypatch
):
    graph, pairs = random_graph
    load_supply_links(graph, pairs)
    endpoint.reply = cheat
    # At the weight that it earns here, graph-llm would never be asked.
    monkeypatch.setattr(Blend, "fit", lambda *_: Blend(weight=1.0))
    results = graph.benchmark(
        "supply", zero_shot=[ZeroShot()], graph_llm=GraphLLM(backbones["llama"], steps=2)
    )

    auc = results.query("metric == 'auc_inductive'").set_index("model")
    typed = {name for name, spec in TRAINED_MODELS.items() if Relation.SUPPLY not in spec.relations}
    # The reranker judges no pairs, and test_reranker.py checks what it is shown.
    assert {model.split()[0] for model in auc.index} >= set(MODEL_NAMES) - typed - {RERANKER}
    assert auc["n"].min() > 150
    assert auc["value"].to_dict() == pytest.approx(dict.fromkeys(auc.index, 0.5), abs=TOLERANCE)


def test_no_model_beats_chance_on_the_links_of_a_later_date(random_graph):
    graph, pairs = random_graph
    links = pairs[:LINKS].set_axis(["supplier", "customer"], axis=1)
    graph.ingest(links.assign(start=["2018-03-01", "2019-03-01", "2020-03-01"] * (LINKS // 3)))
    results = graph.benchmark("supply", until="2019-12-31", models=["ranker"])

    recall = results.query("metric == 'recall@10'").set_index("model")
    assert {"ranker", "paths"} <= set(recall.index)
    assert set(recall["n"]) == {LINKS // 3}
    chance = dict.fromkeys(recall.index, 10 / len(FIRMS))
    assert recall["value"].to_dict() == pytest.approx(chance, abs=0.03)


def test_the_prompt_for_a_known_link_does_not_give_it_away(random_graph, endpoint):
    graph, pairs = random_graph
    load_supply_links(graph, pairs)
    endpoint.reply = cheat

    scored = graph.score(pairs[LINKS - 200 : LINKS + 200], "supply", model="zero-shot")
    assert scored["known"].sum() == 200
    auc = roc_auc_score(scored["known"], scored["probability"])
    assert auc == pytest.approx(0.5, abs=TOLERANCE)


def test_no_model_beats_chance_on_random_collaboration_labels(random_graph):
    graph, pairs = random_graph
    # Few enough labels that a model which trained on them would remember them.
    graph.ingest(pairs[:600].assign(opportunity=["yes", "no"] * 300))
    graph.benchmark("collaboration", splits=4)

    held_out = graph.comparison()
    # The baselines give an answer and no probability.
    held_out["score"] = held_out["probability"].fillna(held_out["answer"].eq("yes").astype(float))
    auc = {
        model: roc_auc_score(answers["gold_answer"] == "yes", answers["score"])
        for model, answers in held_out.groupby("model")
    }
    assert {"typed", "light-classifier"} <= set(auc)
    assert held_out["model"].value_counts().min() > 150
    assert auc == pytest.approx(dict.fromkeys(auc, 0.5), abs=TOLERANCE)
