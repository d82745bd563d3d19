"""Time every feature through the command line, Python and the explorer, with peak memory.

    python benchmarks/speed.py PROFILES [PART ...] [--embeddings FOLDER] [--links FILE] [--busy]

PROFILES is a Parquet file of real firms, with id, name, industry and description; their links are
generated. The part `real` takes its links from --links, a table of supplier and customer ids.
Each graph lives in a temporary folder, with a server of its own. It needs Chromium.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from multiprocessing import get_context
from pathlib import Path

import features
import graphs
import model_costs
import pandas as pd
import psutil
from timing import busy_process, watched

import firmgraph

STORE = {"firms": 100_000, "links": 1_000_000}
SHARES = {"tenth": 0.1, "whole": 1}
EMBEDDED = 300
PEERS = {"ingest": "ingest_speed", "graph-llm": "graph_llm_speed", "zero-shot": "zero_shot_speed"}
PARTS = [*SHARES, "real", "store", "embedding", *PEERS]


def on_a_graph(part, folder, options):
    medians, graph = {}, firmgraph.connect()
    if part in SHARES:
        graphs.write_model_graph(folder, options.profiles, SHARES[part])
        graphs.copy_embeddings(folder, options.embeddings, graph.workspace.subfolder("cache"))
    elif part == "real":
        graphs.write_real_graph(folder, options.links)
    else:
        graphs.write_store_graph(folder, **STORE)
    graph.start_server()
    with (
        watched(graph._store.server.process()) as server,
        watched(psutil.Process(), with_children=True) as everything,
    ):
        earlier = 0
        for work, through, timing in features.measure(folder, part != "store"):
            # From the last sample before it, since the work may be too short to have one.
            together, earlier = max(everything[earlier:]), len(everything) - 1
            print(f"{work:42}{through:9}{timing}{together / 1e6:6.0f} MB in all", flush=True)
            medians[work] = timing.median
    peaks = (max(samples) / 1e6 for samples in (server, everything))
    print("Peak memory: Neo4j {:.0f} MB, all processes {:.0f} MB".format(*peaks), flush=True)
    if part == "tenth":
        graph.ingest(folder / "supply.csv")
        snapshot = graph._state.snapshot()
        print(model_costs.recall_kept(snapshot, graph._state.similarity(snapshot)), flush=True)
    return medians


def run(part, options):
    print(f"\n== {part}", flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ |= {"FIRMGRAPH_HOME": str(folder / "home"), "FIRMGRAPH_WORKSPACE": "speed"}
        try:
            if part in PEERS:
                script = Path(__file__).with_name(f"{PEERS[part]}.py")
                subprocess.run([sys.executable, script], check=True)
            elif part == "embedding":
                texts = pd.read_parquet(options.profiles)["description"]
                sample = texts.sample(EMBEDDED, random_state=0).tolist()
                print(model_costs.embedding(sample), flush=True)
            else:
                return on_a_graph(part, folder, options)
        finally:
            firmgraph.connect().stop_server()
    return {}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("profiles", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--embeddings", type=Path, help="a folder that keeps them between runs")
    parser.add_argument("--links", type=Path, help="the supply links of the part `real`")
    parser.add_argument("--busy", action="store_true", help="with another process on one core")
    options, medians = parser.parse_args(), {}
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if "real" in options.parts and not options.links:
        parser.error("the part `real` needs --links")
    for part in options.parts or [part for part in PARTS if part != "real" or options.links]:
        # In a process of its own, so that it starts with no other part's memory.
        with (
            busy_process() if options.busy else nullcontext(),
            ProcessPoolExecutor(1, get_context("spawn")) as process,
        ):
            medians[part] = process.submit(run, part, options).result()
    if set(SHARES) <= set(medians):
        tenth, whole = (medians[part][features.PREDICT] for part in SHARES)
        print(f"predict on the whole takes {whole / tenth:.1f} times a tenth's time")


if __name__ == "__main__":
    main()
