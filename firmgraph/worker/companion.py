"""A worker that lives as long as the process that started it."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

STOP_SECONDS = 10


@contextmanager
def companion(workspace: str | None) -> Iterator[None]:
    command = [sys.executable, "-m", __name__, *filter(None, [workspace])]
    # Its progress is on the explorer's Jobs page, and would bury the explorer's address here.
    process = psutil.Popen(command, stdin=subprocess.PIPE, env=os.environ | {"TQDM_DISABLE": "1"})
    try:
        yield
    finally:
        process.terminate()
        with suppress(psutil.TimeoutExpired):
            process.wait(STOP_SECONDS)


def _end_with_parent() -> None:
    """The pipe closes however the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    from firmgraph.cli.main import main

    # The explorer stays quick while a model trains.
    os.nice(10)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    sys.argv[1:] = ["worker", *(f"--workspace={name}" for name in sys.argv[1:])]
    main()
