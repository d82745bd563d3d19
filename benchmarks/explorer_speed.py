"""Search, neighbourhood and click-to-picture times, on a large graph and on a tenth of it.

    python benchmarks/explorer_speed.py [--firms 100000] [--links 1000000]

One firm in ten that is asked about is among the twenty largest hubs. It needs Chromium.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from ingest_speed import generate
from playwright.sync_api import sync_playwright

import firmgraph
from firmgraph.ports import answers, free_port

ASKED = 100
CLICKS = 20
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def milliseconds(work, arguments):
    """The first round warms the server, with other arguments than the second."""
    times = []
    for argument in arguments:
        start = time.perf_counter()
        work(argument)
        times.append(1000 * (time.perf_counter() - start))
    return np.percentile(times[len(times) // 2 :], [50, 95])


def clicks(workspace, hub):
    """From pressing Recentre until the new firm's picture is there."""
    port, times = free_port(), []
    command = ["ui", "--workspace", workspace, "--no-browser", "--no-worker", "--port", str(port)]
    server = subprocess.Popen(
        [sys.executable, "-m", "firmgraph", *command], stdout=subprocess.DEVNULL
    )
    try:
        while not answers(port):
            time.sleep(0.1)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=QUIET
            )
            page = browser.new_page(viewport={"width": 1400, "height": 1000})
            page.goto(f"http://127.0.0.1:{port}/?firm={hub}")
            canvas = page.locator(".canvas")
            for turn in range(CLICKS + 2):
                canvas.locator("canvas").wait_for()
                nodes = canvas.evaluate("e => e.network.body.data.nodes.get()")
                # Customers are shown best connected first, so this keeps coming back to hubs.
                known = [n for n in nodes if n["kind"] == "known"]
                node = [
                    n for n in known if n["id"].startswith("customer" if turn % 2 else "supplier")
                ] or known
                place = "(e, id) => e.network.canvasToDOM(e.network.getPosition(id))"
                canvas.click(position=canvas.evaluate(place, node[0]["id"]))
                page.get_by_role("button", name="Recentre").hover()
                start = time.perf_counter()
                page.mouse.down()
                page.mouse.up()
                name = node[0]["title"].partition("\n")[0]
                page.wait_for_function(
                    "([e, label]) => e.getAttribute('aria-label') === label",
                    arg=[canvas.element_handle(), f"The neighbourhood of {name}"],
                )
                times.append(1000 * (time.perf_counter() - start))
                page.wait_for_timeout(400)
    finally:
        server.terminate()
    return np.percentile(times[2:], [50, 95])


def measure(folder, firms, links):
    generate(folder, firms, links, dated=False, names=False)
    workspace, rng = f"of{firms}", np.random.default_rng(0)
    names = pd.read_csv(folder / "firms.csv").set_index("id")["name"]
    hubs = pd.read_csv(folder / "supply.csv")["customer"].value_counts()
    asked = [
        hubs.index[i // 10] if i % 10 == 0 else rng.choice(names.index) for i in range(2 * ASKED)
    ][::-1]
    with firmgraph.connect(workspace) as graph:
        try:
            graph.ingest(folder / "firms.csv", folder / "supply.csv")
            start = time.perf_counter()
            graph.search("first")
            print(f"{firms:,} firms: the first search took {time.perf_counter() - start:.1f} s")
            print(f"The largest hub has {hubs.iloc[0]:,} suppliers", flush=True)
            return {
                "search by name": milliseconds(graph.search, names[asked]),
                "search with a typo": milliseconds(
                    graph.search, [n[:2] + n[3:] for n in names[asked]]
                ),
                "neighbourhood": milliseconds(
                    lambda id_: graph.query("neighbourhood", firm=id_), asked
                ),
                "click to picture": clicks(workspace, hubs.index[0]),
            }
        finally:
            graph.stop_server()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--firms", type=int, default=100_000)
    parser.add_argument("--links", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["FIRMGRAPH_HOME"] = temporary
        small, large = (
            measure(Path(temporary), options.firms // n, options.links // n) for n in (10, 1)
        )
    print(
        f"{'ms':20}{'a tenth: p50':>14}{'p95':>6}{'whole: p50':>14}{'p95':>6}{'ratio of p95':>14}"
    )
    for work, (median, slow) in large.items():
        tenth = small[work]
        print(
            f"{work:20}{tenth[0]:14.0f}{tenth[1]:6.0f}{median:14.0f}{slow:6.0f}"
            f"{slow / tenth[1]:14.1f}"
        )


if __name__ == "__main__":
    main()
