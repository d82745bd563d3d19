"""Time each feature through Python and the command line, and beside its peer where it has one.

    python benchmarks/speed.py [--firms 3000] [--links 10000]

The graph is generated: each profile is a few sentences of the sample's profiles of one industry,
and links favour hubs. It lives in a temporary folder, with a server of its own.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import firmgraph
from firmgraph.demo import SAMPLE
from firmgraph.models.encoder import embed_whole, load_model
from firmgraph.settings import encoder_name

EMBEDDED = 300


def generate(folder, firms, links):
    rng = np.random.default_rng(0)
    sample = pd.read_csv(SAMPLE / "firms.csv")
    sentences = sample.groupby("industry")["description"].agg(lambda d: ". ".join(d).split(". "))
    industries = rng.choice(sentences.index, firms)
    profiles = [". ".join(rng.choice(sentences[i], rng.integers(2, 9))) for i in industries]
    ids = np.array([f"F{i:06}" for i in range(firms)])
    table = {"id": ids, "name": np.char.add("Firm ", ids), "industry": industries}
    pd.DataFrame(table | {"description": profiles}).to_csv(folder / "firms.csv", index=False)
    shares = 1 / np.arange(20, firms + 20)
    for name, columns, count in (
        ("supply.csv", ["supplier", "customer"], links),
        ("competitors.csv", ["firm_a", "firm_b"], links // 5),
        ("pairs.txt", ["firm_a", "firm_b"], 1000),
    ):
        ends = [rng.choice(ids, count), rng.choice(ids, count, p=shares / shares.sum())]
        pairs = pd.DataFrame(np.column_stack(ends)[ends[0] != ends[1]], columns=columns)
        pairs.to_csv(folder / name, index=False)
    return ids[rng.permutation(firms)[:20]], profiles[:EMBEDDED]


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def median(work, arguments):
    return statistics.median(seconds(work, argument) for argument in arguments)


def command(*arguments):
    subprocess.run([sys.executable, "-m", "firmgraph", *arguments], check=True, capture_output=True)


def time_embedding(profiles):
    """Stock `encode` reads 128 tokens of a text, so it is given the same windows as texts."""
    from sentence_transformers import SentenceTransformer

    stock, ours = SentenceTransformer(encoder_name()), load_model(encoder_name())
    cut = {
        "truncation": True,
        "max_length": stock.max_seq_length,
        "return_overflowing_tokens": True,
    }
    windows = stock.tokenizer.batch_decode(
        stock.tokenizer(profiles, **cut)["input_ids"], skip_special_tokens=True
    )
    return median(partial(embed_whole, ours), [profiles] * 3), median(stock.encode, [windows] * 3)


def measure(graph, folder, firms, links, store_only):
    asked, profiles = generate(folder, firms, links)
    graph.start_server()
    yield "ingest", "Python", seconds(graph.ingest, folder)
    yield "ingest again", "command", seconds(command, "ingest", folder)
    yield "--help", "command", median(command, ["--help"] * 5)
    for name in ("neighbourhood", "tier_suppliers"):
        yield name, "Python", median(lambda firm, name=name: graph.query(name, firm=firm), asked)
    yield (
        "neighbourhood",
        "command",
        median(partial(command, "query", "neighbourhood"), [f"firm={firm}" for firm in asked[:5]]),
    )
    yield "search", "Python", median(graph.search, asked)
    if store_only:
        return
    yield f"embed {EMBEDDED} profiles", "Python", *time_embedding(profiles)
    yield "train, with embedding", "Python", seconds(graph.train)
    yield "train again", "command", seconds(command, "train")
    yield "predict", "Python", seconds(graph.predict)
    yield "score 1,000 pairs", "Python", seconds(graph.score, folder / "pairs.txt")
    yield "partners", "Python", median(graph.partners, asked)
    yield "partners", "command", median(partial(command, "partners"), asked[:3])
    yield (
        "partners of a description",
        "Python",
        median(lambda text: graph.partners(describe=text), profiles[:5]),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--firms", type=int, default=3000)
    parser.add_argument("--links", type=int, default=10_000)
    parser.add_argument("--store-only", action="store_true", help="leave out the models")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ |= {"FIRMGRAPH_HOME": str(folder / "home"), "FIRMGRAPH_WORKSPACE": "speed"}
        graph = firmgraph.connect()
        try:
            for work, through, ours, *peer in measure(graph, folder, **vars(options)):
                beside = f"  peer {peer[0]:.3f} s, {peer[0] / ours:.2f}× our time" if peer else ""
                print(f"{work:28}{through:9}{ours:9.3f} s{beside}", flush=True)
        finally:
            graph.stop_server()
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    main()
