"""Benchmarks, stored as runs."""

from pathlib import Path
from typing import Any

import pandas as pd

from firmgraph.domain import Relation
from firmgraph.evaluation import benchmark as of_links
from firmgraph.evaluation.collaboration import benchmark as of_collaboration
from firmgraph.graph import runs
from firmgraph.models.graph_llm.recipe import Recipe
from firmgraph.requests import Benchmark
from firmgraph.worker.state import State


def run(state: State, plan: Benchmark) -> pd.DataFrame:
    whole, relation = state.snapshot(), plan.relation
    snapshot = state.seen_for(relation, whole)
    settings: dict[str, Any] = {
        "splits": plan.splits,
        "keep_names": plan.keep_names,
        "encoder": state.encoder.name,
        "firms": len(snapshot),
        "links": len(snapshot.links[relation]),
        "limit": plan.limit,
    }
    if plan.zero_shot:
        settings["llm"] = state.language_model().name
    if plan.graph_llm:
        settings["graph_llm"] = vars(Recipe.for_this_computer(plan.graph_llm))
    if relation is Relation.COLLABORATION:
        save = Path(plan.save) if plan.save else None
        contest = of_collaboration.Contest(
            state.labelled(whole), plan.splits, plan.keep_names, plan.limit, save
        )
        results = []
        # First, so that a fault in the language model's settings shows at once.
        if plan.zero_shot:
            results += contest.of_language_model(state.language_model(), plan.zero_shot)
        outcome = contest.outcome
        outcome.results = contest.of_trained_models(state.encoder) + results
        settings |= {"pairs": len(contest.measured), "gold": contest.source}
    else:
        outcome = of_links.run(plan, snapshot, state.encoder, state.language_model)
    origin = runs.Origin(None, relation, snapshot.fingerprint, settings)
    runs.record(state.store, "benchmark", origin, outcome.results, **outcome.details())
    return pd.DataFrame(outcome.results)
