"""Helpers that several test files share."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from firmgraph.api.demo import SAMPLE
from firmgraph.runtime.ports import free_port, is_listening

ROOT = Path(__file__).parents[1]
TOKEN = "the-token-of-every-explorer-in-the-tests"
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PUBLISHED = """
MATCH (a)-[p:PREDICTED]->(b) WHERE EXISTS { (:Run {id: p.run, state: 'published'}) }
RETURN a.id AS a, b.id AS b, p.relation AS relation, p.probability ORDER BY a, b, relation
"""


def run(*arguments, **environment):
    command = [sys.executable, "-m", "firmgraph", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", env=os.environ | environment
    )


@contextmanager
def started(*arguments, small_batches=False, stderr=None):
    """A command of ours that is killed when the test is done with it."""
    program = ["from firmgraph.graph import links, predictions, store", "store.RETRY_SECONDS = 1"]
    if small_batches:
        # They leave time to kill it between two of them.
        program.append("links.BATCH = predictions.BATCH = 2")
    program += ["from firmgraph.cli.main import main", "main()"]
    command = [sys.executable, "-c", "\n".join(program), *map(str, arguments)]
    process = subprocess.Popen(command, stderr=stderr, text=True)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


@contextmanager
def serving(*arguments, **environment):
    """Run Python with these arguments and then a port, and give its address once it answers."""
    port = free_port()
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        process = subprocess.Popen(
            [sys.executable, *arguments, str(port)],
            cwd=ROOT,
            env=os.environ | environment,
            stdout=output,
            stderr=output,
        )
        try:
            wait_until(lambda: is_listening(port) or process.poll() is not None, seconds=600)
            output.seek(0)
            assert process.poll() is None, output.read()
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait(30)


def sample(name):
    return pd.read_csv(SAMPLE / f"{name}.csv", dtype=str, keep_default_na=False)


def table(header, *rows):
    return pd.DataFrame([row.split(",") for row in rows], columns=header.split(","))


def rows(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def facts(graph, provenance=False):
    """Every firm and known link with its properties, in a fixed order."""
    hidden = () if provenance else ("imports", "claims")
    firms = graph.query("MATCH (f:Firm) RETURN f.id, f")
    links = graph.query(
        "MATCH (a:Firm)-[r]->(b) WHERE NOT r:PREDICTED RETURN [a.id, type(r), b.id], r"
    )
    found = [
        (key, {name: value for name, value in sorted(fields.items()) if name not in hidden})
        for key, fields in rows(firms) + rows(links)
    ]
    return sorted(found, key=str)
