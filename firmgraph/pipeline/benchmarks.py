"""Benchmarks, stored as runs."""

from pathlib import Path
from typing import Any

import pandas as pd

from firmgraph.domain.relations import Relation
from firmgraph.domain.requests import Benchmark
from firmgraph.evaluation import benchmark as of_links
from firmgraph.evaluation.collaboration import benchmark as of_collaboration
from firmgraph.graph import runs
from firmgraph.models.graph_llm.config import Config
from firmgraph.pipeline.state import State


def run(state: State, plan: Benchmark) -> pd.DataFrame:
    whole, relation = state.snapshot(), plan.relation
    snapshot = state.snapshot_for(relation, whole)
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
        settings["graph_llm"] = vars(Config.for_this_computer(plan.graph_llm))
    if relation is Relation.COLLABORATION:
        save = Path(plan.save) if plan.save else None
        benchmark = of_collaboration.CollaborationBenchmark(
            state.labelled(whole), plan.splits, plan.keep_names, plan.limit, save
        )
        results = []
        # First, so that a fault in the language model's settings shows at once.
        if plan.zero_shot:
            results += benchmark.of_language_model(state.language_model(), plan.zero_shot)
        outcome = benchmark.outcome
        outcome.results = benchmark.of_trained_models(state.encoder) + results
        settings |= {"pairs": len(benchmark.measured), "gold": benchmark.source}
    else:
        outcome = of_links.run(plan, snapshot, state.encoder, state.language_model)
    origin = runs.RunInfo(None, relation, snapshot.fingerprint, settings)
    runs.record(state.store, "benchmark", origin, outcome.results, **outcome.details())
    return pd.DataFrame(outcome.results)
