"""The sample, loaded, trained on, predicted and benchmarked. Steps already done are skipped."""

from pathlib import Path

from firmgraph.api import Graph
from firmgraph.domain import Relation
from firmgraph.progress import log

WORKSPACE = "demo"
SAMPLE = Path(__file__).with_name("sample")
SPLITS = {Relation.COLLABORATION: 3}


def prepare(graph: Graph) -> None:
    log.info("Loading the sample")
    files = graph.ingest(*sorted(SAMPLE.glob("*.csv"))).files
    runs = graph.runs()
    if files[["added", "updated"]].to_numpy().any():
        runs = runs.iloc[:0]
    done = set(zip(runs["kind"], runs["relation"], strict=True))
    if not all(("predict", relation) in done for relation in Relation):
        log.info("Training")
        graph.train()
        log.info("Predicting")
        graph.predict()
    for relation in Relation:
        if ("benchmark", relation) not in done:
            log.info("Benchmarking %s", relation)
            graph.benchmark(relation, splits=SPLITS.get(relation))
