"""Preparing the demo workspace from the built-in sample."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from firmgraph import settings
from firmgraph.api.graph import Graph
from firmgraph.domain.models import GraphLLM, ZeroShot
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.domain.requests import OPEN_STATES
from firmgraph.graph.additions import read_additions
from firmgraph.llm.defaults import default_backbone, default_model
from firmgraph.runtime.hardware import GB, Hardware
from firmgraph.runtime.progress import log

WORKSPACE = "demo"
SAMPLE = Path(__file__).parents[1] / "sample"
# Few enough for a laptop's CPU.
GRAPH_LLM_STEPS = 60
# The models that are left to the worker, quickest first, and the k that each predicts.
K_BY_MODEL = {"sage": 10, "gat": 10, GraphLLM.name: 3, ZeroShot.name: 1}
BENCHMARK_SPLITS = {Relation.COLLABORATION: 3}


def prepare(graph: Graph) -> Callable[[], frozenset[str]]:
    """Load the sample, train, predict and benchmark. Steps already done are skipped.

    Returns a function that reads what the graph holds besides the sample.
    """
    log.info("Loading the sample")
    files = graph.ingest(*sorted(SAMPLE.glob("*.csv"))).files
    runs = graph.runs()
    if files[["added", "updated"]].to_numpy().any():
        # The data has changed, so the earlier runs are out of date.
        runs = runs.iloc[:0]
    finished_runs = set(zip(runs["kind"], runs["relation"], strict=True))
    if not all(("predict", relation) in finished_runs for relation in PREDICTED_RELATIONS):
        log.info("Training")
        graph.train()
        log.info("Predicting")
        graph.predict()
    for relation in PREDICTED_RELATIONS:
        if ("benchmark", relation) not in finished_runs:
            log.info("Benchmarking %s", relation)
            graph.benchmark(relation, splits=BENCHMARK_SPLITS.get(relation))
    _queue_other_models(graph, rerun_finished=runs.empty)
    return partial(read_additions, graph._store, files["import"].tolist())


def models_that_fit(hardware: Hardware) -> list[str]:
    """The slower models, less those whose default language model has no room. It says which."""
    needs = {GraphLLM.name: default_backbone(hardware).memory_needed(hardware, training=True)}
    if not (settings.llm_name() or settings.has_llm_endpoint()):
        needs[ZeroShot.name] = default_model(hardware).memory_needed(hardware)
    too_large = {model: need for model, need in needs.items() if need > hardware.memory}
    for model, need in too_large.items():
        message = "%s is left out: it needs %.1f GB, and the %s has %.1f GB."
        log.warning(message, model, need / GB, hardware.name, hardware.memory / GB)
    return [model for model in K_BY_MODEL if model not in too_large]


def _queue_other_models(graph: Graph, rerun_finished: bool) -> None:
    """Queue training and prediction for the slower models, unless they have such jobs already.

    A job that failed, as a download may, is queued again.
    """
    from firmgraph.runtime.devices import local_hardware

    jobs = graph.queue.jobs()
    if rerun_finished:
        jobs = jobs[jobs["state"].isin(OPEN_STATES)]
    else:
        jobs = jobs[jobs["state"] != "failed"]
    existing_jobs = set(zip(jobs["kind"], jobs["model"], strict=True))
    for model in models_that_fit(local_hardware()):
        if model != ZeroShot.name and ("train", model) not in existing_jobs:
            graph.queue.train(GraphLLM(steps=GRAPH_LLM_STEPS) if model == GraphLLM.name else model)
        if ("predict", model) not in existing_jobs:
            graph.queue.predict(model, K_BY_MODEL[model])
