"""Time every feature through the command line, Python and the explorer, with peak memory.

    python benchmarks/speed.py PROFILES [PART ...] [--embeddings FOLDER]

PROFILES is a Parquet file of real firms, with id, name, industry and description; their links are
generated. Each graph lives in a temporary folder, with a server of its own. It needs Chromium.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import explorer
import features
import graphs
import model_costs
import pandas as pd
from timing import commands, watched

import firmgraph
from firmgraph.models.text.encoder import Encoder
from firmgraph.settings import encoder_name

STORE = {"firms": 100_000, "links": 1_000_000}
SHARES = {"tenth": 0.1, "whole": 1}
EMBEDDED = 300
PEERS = {"ingest": "ingest_speed", "graph-llm": "graph_llm_speed", "zero-shot": "zero_shot_speed"}
PARTS = [*SHARES, "store", "benchmark", "embedding", "demo", *PEERS]


def on_a_graph(part, folder, profiles, embeddings):
    medians, graph = {}, firmgraph.connect()
    if part in SHARES:
        _prepare(folder, profiles, SHARES[part], embeddings)
    else:
        graphs.write_store_graph(folder, **STORE)
    graph.start_server()
    with watched(graph._store.server.process()) as memory:
        for work, through, timing in features.measure(folder, part in SHARES):
            print(f"{work:42}{through:9}{timing}", flush=True)
            medians[work] = timing.median
    print(f"Neo4j's peak memory: {max(memory) / 1e6:.0f} MB", flush=True)
    if part in SHARES:
        graph.ingest(folder / "supply.csv")
        snapshot = graph._state.snapshot()
        print(model_costs.recall_kept(snapshot, graph._state.similarity(snapshot)), flush=True)
    return medians


def benchmark(folder, profiles, embeddings):
    _prepare(folder, profiles, SHARES["tenth"], embeddings)
    firmgraph.connect().ingest(*folder.glob("*.csv"))
    print("benchmark supply, on a tenth", commands(["benchmark", "supply", "--keep-names"]))


def _prepare(folder, profiles, share, kept):
    """The graph's files, and its embeddings in the workspace."""
    graphs.write_model_graph(folder, profiles, share)
    texts = pd.read_csv(folder / "firms.csv", keep_default_na=False)["description"].str.strip()
    Encoder(encoder_name(), kept).encode([text for text in texts if text])
    shutil.copy(kept / "embeddings.sqlite", firmgraph.connect().workspace.subfolder("cache"))


def demo():
    for when in ("the first time", "after that"):
        start = time.perf_counter()
        with explorer.serving("demo"):
            print(f"The demo serves after {time.perf_counter() - start:.1f} s {when}", flush=True)
        firmgraph.connect("demo").stop_server()


def run(part, profiles, embeddings):
    print(f"\n== {part}", flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        embeddings = embeddings or folder / "embeddings"
        os.environ |= {"FIRMGRAPH_HOME": str(folder / "home"), "FIRMGRAPH_WORKSPACE": "speed"}
        try:
            if part in PEERS:
                script = Path(__file__).with_name(f"{PEERS[part]}.py")
                subprocess.run([sys.executable, script], check=True)
            elif part == "embedding":
                texts = pd.read_parquet(profiles)["description"].sample(EMBEDDED, random_state=0)
                print(model_costs.embedding(texts.tolist()), flush=True)
            elif part == "benchmark":
                benchmark(folder, profiles, embeddings)
            elif part == "demo":
                demo()
            else:
                return on_a_graph(part, folder, profiles, embeddings)
        finally:
            for workspace in ("speed", "demo"):
                firmgraph.connect(workspace).stop_server()
    return {}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("profiles", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--embeddings", type=Path, help="a folder that keeps them between runs")
    options, medians = parser.parse_args(), {}
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    for part in options.parts or PARTS:
        # In a process of its own, so that it starts with no other part's memory.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            medians[part] = process.submit(run, part, options.profiles, options.embeddings).result()
    for work in (features.EVERY_ROLE, features.PREDICT) if set(SHARES) <= set(medians) else ():
        print(f"{work}: {medians['whole'][work] / medians['tenth'][work]:.1f} times a tenth's time")


if __name__ == "__main__":
    main()
