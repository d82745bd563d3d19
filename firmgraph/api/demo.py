"""The sample, loaded, trained on, predicted and benchmarked. Steps already done are skipped."""

from pathlib import Path

from firmgraph.api.graph import Graph
from firmgraph.domain.models import GraphLLM, ZeroShot
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.domain.requests import OPEN_STATES
from firmgraph.runtime.progress import log

WORKSPACE = "demo"
SAMPLE = Path(__file__).parents[1] / "sample"
# Few enough for a laptop's CPU.
GRAPH_LLM_STEPS = 60
CANDIDATES = {"sage": 10, "gat": 10, GraphLLM.name: 3, ZeroShot.name: 1}
SPLITS = {Relation.COLLABORATION: 3}


def prepare(graph: Graph) -> None:
    log.info("Loading the sample")
    files = graph.ingest(*sorted(SAMPLE.glob("*.csv"))).files
    runs = graph.runs()
    if files[["added", "updated"]].to_numpy().any():
        runs = runs.iloc[:0]
    done = set(zip(runs["kind"], runs["relation"], strict=True))
    if not all(("predict", relation) in done for relation in PREDICTED_RELATIONS):
        log.info("Training")
        graph.train()
        log.info("Predicting")
        graph.predict()
    for relation in PREDICTED_RELATIONS:
        if ("benchmark", relation) not in done:
            log.info("Benchmarking %s", relation)
            graph.benchmark(relation, splits=SPLITS.get(relation))
    _queue_other_models(graph, again=runs.empty)


def _queue_other_models(graph: Graph, again: bool) -> None:
    """The quickest first. A job that failed, as a download may, is queued anew."""
    jobs = graph.queue.jobs()
    jobs = jobs[jobs["state"].isin(OPEN_STATES) if again else jobs["state"] != "failed"]
    have = set(zip(jobs["kind"], jobs["model"], strict=True))
    for model, k in CANDIDATES.items():
        if model != ZeroShot.name and ("train", model) not in have:
            graph.queue.train(GraphLLM(steps=GRAPH_LLM_STEPS) if model == GraphLLM.name else model)
        if ("predict", model) not in have:
            graph.queue.predict(model, k)
