"""Preparing the demo workspace from the built-in sample."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from firmgraph import settings
from firmgraph.api.graph import Graph
from firmgraph.api.job_methods import JobMethods
from firmgraph.domain.models import GraphLLM, ZeroShot
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.domain.requests import OPEN_STATES
from firmgraph.graph.additions import read_additions
from firmgraph.llm.defaults import (
    GPU_MODELS,
    SMALL_BACKBONE,
    SMALL_MODEL,
    default_backbone,
    default_model,
)
from firmgraph.runtime.hardware import GB, Hardware
from firmgraph.runtime.progress import log

WORKSPACE = "demo"
SAMPLE = Path(__file__).parents[1] / "sample"
# Few enough for a laptop's CPU.
GRAPH_LLM_STEPS = 60
# The models that are left to the worker, quickest first, and the k that each predicts.
K_BY_MODEL = {"sage": 10, "gat": 10, GraphLLM.name: 3, ZeroShot.name: 1}
BENCHMARK_SPLITS = {Relation.COLLABORATION: 3}


def prepare(
    graph: Graph, has_worker: bool, language_models: bool = False
) -> Callable[[], frozenset[str]]:
    """Load the sample, and train, predict and benchmark, unless that is done or queued already.

    A worker does all but the loading. Without one, the default models are made here and now.
    Returns a function that reads what the graph holds besides the sample.
    """
    log.info("Loading the sample")
    files = graph.ingest(*sorted(SAMPLE.glob("*.csv"))).files
    runs, jobs = graph.runs(), graph.queue.jobs()
    # If the data has changed, the earlier runs are out of date.
    if files[["added", "updated"]].to_numpy().any():
        runs = runs.iloc[:0]
    open_jobs = jobs[jobs["state"].isin(OPEN_STATES)]
    if has_worker:
        _make_default_models(graph.queue, runs, open_jobs)
    else:
        _make_default_models(graph, runs, open_jobs.iloc[:0])
    # A job that failed, as a download may, is queued again.
    counted_jobs = open_jobs if runs.empty else jobs[jobs["state"] != "failed"]
    _queue_other_models(graph, _other_models(language_models), counted_jobs)
    return partial(read_additions, graph._store, files["import"].tolist())


def _make_default_models(work: JobMethods[Any], runs: pd.DataFrame, jobs: pd.DataFrame) -> None:
    """Do or queue whatever these runs and open jobs lack."""
    done = set(zip(runs["kind"], runs["relation"], strict=True))
    jobs = jobs[jobs["model"].isna()]
    is_predicted = all(("predict", relation) in done for relation in PREDICTED_RELATIONS)
    if not is_predicted and "predict" not in set(jobs["kind"]):
        work.train()
        work.predict()
    done |= set(zip(jobs["kind"], jobs["relation"], strict=True))
    for relation in PREDICTED_RELATIONS:
        if ("benchmark", relation) not in done:
            work.benchmark(relation, splits=BENCHMARK_SPLITS.get(relation))


def _other_models(language_models: bool) -> list[str]:
    if language_models:
        from firmgraph.runtime.devices import local_hardware

        return models_that_fit(local_hardware())
    log.info(
        "To try the language models too, run `firmgraph demo --language-models`. That downloads "
        "%.1f GB, or up to %.1f GB for a large GPU. It trains one model, and has another judge "
        "hundreds of pairs, at your endpoint if one is set.",
        SMALL_MODEL.weights + SMALL_BACKBONE.weights,
        GPU_MODELS[0].weights,
    )
    return [model for model in K_BY_MODEL if model not in (GraphLLM.name, ZeroShot.name)]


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


def _queue_other_models(graph: Graph, models: list[str], jobs: pd.DataFrame) -> None:
    """Queue training and prediction for the models, unless they are among these jobs."""
    existing_jobs = set(zip(jobs["kind"], jobs["model"], strict=True))
    for model in models:
        if model != ZeroShot.name and ("train", model) not in existing_jobs:
            graph.queue.train(GraphLLM(steps=GRAPH_LLM_STEPS) if model == GraphLLM.name else model)
        if ("predict", model) not in existing_jobs:
            graph.queue.predict(model, K_BY_MODEL[model])
