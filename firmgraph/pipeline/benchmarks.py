"""Runs a benchmark and stores it as a run."""

from pathlib import Path
from typing import Any

import pandas as pd

from firmgraph.domain.relations import Relation
from firmgraph.domain.requests import Benchmark
from firmgraph.errors import ModelError
from firmgraph.evaluation import benchmark as link_benchmark
from firmgraph.evaluation.collaboration.benchmark import CollaborationBenchmark
from firmgraph.evaluation.plan import make_plan
from firmgraph.evaluation.split_files import SplitFiles, write_splits
from firmgraph.graph import runs
from firmgraph.models.graph_llm.config import Config
from firmgraph.pipeline.state import State
from firmgraph.runtime.progress import log


def run(state: State, request: Benchmark) -> pd.DataFrame:
    relation = request.relation
    unlabelled = state.snapshot()
    snapshot = state.snapshot_for(relation, unlabelled)
    settings: dict[str, Any] = {
        "splits": request.splits,
        "keep_names": request.keep_names,
        "encoder": state.encoder.name,
        "firms": len(snapshot),
        "links": len(snapshot.links[relation]),
        "limit": request.limit,
    }
    if request.zero_shot or request.reranks:
        settings["llm"] = state.language_model().name
    if request.graph_llm:
        settings["graph_llm"] = vars(Config.for_this_computer(request.graph_llm))
    if relation is Relation.COLLABORATION:
        save = Path(request.save) if request.save else None
        benchmark = CollaborationBenchmark(
            state.labelled_snapshot(unlabelled),
            request.splits,
            request.keep_names,
            request.limit,
            save,
        )
        llm_results = []
        # First, so that a fault in the language model's settings shows at once.
        if request.zero_shot:
            llm_results = benchmark.measure_language_model(
                state.language_model(), request.zero_shot
            )
        output = benchmark.output
        output.results = benchmark.measure_trained_models(state.encoder) + llm_results
        settings |= {"pairs": len(benchmark.test_gold), "gold": benchmark.gold_source}
    else:
        plan = make_plan(request, snapshot, state.encoder)
        if request.export_split:
            splits = SplitFiles.of_plan(plan, request.keep_names)
            return write_splits(splits, Path(request.export_split))
        output = link_benchmark.run(request, plan, state.encoder, state.language_model)
        settings |= {
            "until": request.until,
            "through": request.through,
            "training_links": request.links,
            "hold_out": request.hold_out,
            "notes": output.notes,
        }
        for note in output.notes:
            log.info("%s", note)
        if not output.results:
            raise ModelError(
                "Nothing could be measured; raise the limit on firms, or choose other models."
            )
    run_info = runs.RunInfo(None, relation, snapshot.fingerprint, settings)
    runs.record(state.store, "benchmark", run_info, output.results, **output.details())
    return pd.DataFrame(output.results)
