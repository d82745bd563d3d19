"""The explorer's own worker: a child process that lives as long as the explorer does."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

import firmgraph
from firmgraph.runtime.console import run_program, until_stopped

STOP_SECONDS = 10
# Windows has classes in place of numbers.
LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)


@contextmanager
def worker_process(workspace: str | None) -> Iterator[None]:
    """Run a worker for the workspace while the block lasts."""
    command = [sys.executable, "-m", __name__]
    if workspace:
        command.append(workspace)
    # Its progress is on the explorer's Jobs page, and would bury the explorer's address here.
    process = psutil.Popen(command, stdin=subprocess.PIPE, env=os.environ | {"TQDM_DISABLE": "1"})
    try:
        yield
    finally:
        process.terminate()
        with suppress(psutil.TimeoutExpired):
            process.wait(STOP_SECONDS)


def _run_worker() -> None:
    workspace = sys.argv[1] if len(sys.argv) > 1 else None
    # A lower priority keeps the explorer responsive while a model trains.
    with suppress(psutil.AccessDenied):
        psutil.Process().nice(LOW_PRIORITY)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with until_stopped(), firmgraph.connect(workspace) as graph:
        graph.queue.work()


def _end_with_parent() -> None:
    """Wait on standard input, a pipe that closes however the parent ends, and then stop."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    run_program(_run_worker)
