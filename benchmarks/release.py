"""Time the heavy work beside another checkout of firmgraph, in one run.

    python benchmarks/release.py CHECKOUT PROFILES [PART ...] [--embeddings FOLDER]

Make CHECKOUT with `git worktree add CHECKOUT COMMIT`. Both run in this environment, one after the
other, each in a new home folder. PROFILES is as for speed.py. It needs Chromium.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import explorer
import graphs
import pandas as pd
from playwright.sync_api import sync_playwright
from timing import commands

RUNS = 3
# Prints the seconds that `work` takes once `warm` has run. Each checkout needs its own process.
IN_PYTHON = """
import time, firmgraph, pandas
graph = firmgraph.connect()
{warm}
start = time.perf_counter()
{work}
print(time.perf_counter() - start)
"""


def in_python(warm, work):
    script = IN_PYTHON.format(warm=warm, work=work)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-1000:]
    return float(done.stdout.split()[-1])


def command(*arguments):
    return commands(arguments).median


def predict(folder):
    command("ingest", *folder.glob("*.csv"))
    yield "train", command("train")
    yield "predict", command("predict")
    yield "predict again", command("predict")
    ids = pd.read_csv(folder / "firms.csv", dtype=str, keep_default_na=False)["id"][:RUNS]
    yield "partners, as a command", commands(*(["partners", id_] for id_ in ids)).median
    compare = "graph.query('predictions_vs_gold')"
    yield "predictions_vs_gold", in_python(compare, compare)
    new = str(folder / "extra" / "new.csv")
    # The encoder and the ranker are loaded first, as in a running explorer.
    warm = (
        "graph.partners(describe='A maker of pumps.')\n"
        f"ids = list(pandas.read_csv({new!r}, dtype=str, keep_default_na=False)['id'])"
    )
    yield "add and rank 100 firms", in_python(warm, f"graph.ingest({new!r}); graph.partners(ids)")


def benchmark(folder):
    command("ingest", *folder.glob("*.csv"))
    yield "benchmark supply", command("benchmark", "supply", "--keep-names")


def store(folder):
    command("db", "start")
    yield "ingest", command("ingest", *folder.glob("*.csv"))
    yield "export", command("export", Path(os.environ["FIRMGRAPH_HOME"]) / "exported")
    find = "last = graph.imports().query(\"kind == 'supply'\")['import'].iloc[0]"
    yield "undo", in_python(find, "graph.undo(last)")


def demo(_):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for when in ("the first time", "after that"):
            page, start = browser.new_page(), time.perf_counter()
            with explorer.serving("demo") as (_, url):
                page.goto(f"{url}/?token={explorer.TOKEN}")
                page.locator(".canvas canvas").wait_for(timeout=explorer.LONGEST_MS)
                yield f"demo to its first picture, {when}", time.perf_counter() - start
            command("--workspace", "demo", "db", "stop")


# Each part's work, and the share of PROFILES that its graph has.
PARTS = {
    "predict": (predict, 1),
    "benchmark": (benchmark, 0.1),
    "store": (store, 0),
    "demo": (demo, 0),
}


def compare(part, checkouts, folder, options):
    work, share = PARTS[part]
    if share:
        graphs.write_model_graph(folder, options.profiles, share)
    elif work is store:
        graphs.write_store_graph(folder, firms=100_000, links=1_000_000)
    times = []
    for number, checkout in enumerate(checkouts):
        home = folder / f"home{number}"
        os.environ |= {"FIRMGRAPH_HOME": str(home), "FIRMGRAPH_WORKSPACE": "speed"}
        # `python -m` and `python -c` import from the current folder first.
        os.chdir(checkout)
        if share:
            (cache := home / "workspaces" / "speed" / "cache").mkdir(parents=True)
            graphs.copy_embeddings(folder, options.embeddings, cache)
        try:
            times.append(dict(work(folder)))
        finally:
            for workspace in ("speed", "demo"):
                command("--workspace", workspace, "db", "stop")
    for name, theirs in times[0].items():
        ours = times[1][name]
        print(
            f"{name:44}{theirs:8.1f} s{ours:8.1f} s{theirs / ours:7.2f} times as fast", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checkout", type=os.path.abspath)
    parser.add_argument("profiles", type=os.path.abspath)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default, all")
    parser.add_argument(
        "--embeddings",
        type=lambda path: Path(path).resolve(),
        help="a folder that keeps them between runs",
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    checkouts = (options.checkout, Path(__file__).resolve().parents[1])
    print(f"{'':44}{'That':>10}{'This':>10}")
    for part in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as temporary:
            compare(part, checkouts, Path(temporary), options)


if __name__ == "__main__":
    main()
