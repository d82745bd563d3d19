"""Times and peak memory of calls and commands."""

import statistics
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

SAMPLE_SECONDS = 0.02
# Listing a process's children is slower.
FAMILY_SAMPLE_SECONDS = 0.25


class Timing(NamedTuple):
    median: float
    # The 95th percentile, where there are enough runs to have one.
    slow: float | None
    megabytes: float

    @classmethod
    def of(cls, seconds, peak):
        slow = statistics.quantiles(seconds, n=20)[-1] if len(seconds) >= 20 else None
        return cls(statistics.median(seconds), slow, peak / 1e6)

    def __str__(self):
        slow = f"p95 {self.slow:.3f}" if self.slow else ""
        return f"{self.median:9.3f} s {slow:10}{self.megabytes:6.0f} MB"


@contextmanager
def watched(process, with_children=False):
    """Gives a list that fills with samples of the process's resident memory."""
    samples, done = [0], threading.Event()

    def resident():
        total = 0
        for each in (process, *(process.children(recursive=True) if with_children else ())):
            with suppress(psutil.NoSuchProcess):
                total += each.memory_info().rss
        return total

    def sample():
        samples.append(resident())
        while not done.wait(FAMILY_SAMPLE_SECONDS if with_children else SAMPLE_SECONDS):
            samples.append(resident())

    watcher = threading.Thread(target=sample)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


@contextmanager
def busy_process():
    """Keeps one core busy, as another program on a laptop would."""
    process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        yield
    finally:
        process.kill()


def seconds_of(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def calls(work, arguments=None, warm=False):
    """Once, or once for each argument. With `warm`, the first half only warms the server."""
    with watched(psutil.Process()) as memory:
        seconds = [seconds_of(work, a) for a in arguments] if arguments else [seconds_of(work)]
    return Timing.of(seconds[len(seconds) // 2 :] if warm else seconds, max(memory))


def launch(*arguments, messages=subprocess.DEVNULL):
    command = [sys.executable, "-m", "firmgraph", *map(str, arguments)]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=messages, text=True)


def commands(*lines):
    """Each line is the arguments of one run of `firmgraph`."""
    seconds, peak = [], 0
    for arguments in lines:
        start, process = time.perf_counter(), launch(*arguments, messages=subprocess.PIPE)
        with watched(process) as memory:
            # psutil's own wait polls, which would add to the time.
            said = process.communicate()[1]
            seconds.append(time.perf_counter() - start)
        assert process.returncode == 0, f"{arguments} failed: {said[-1000:]}"
        peak = max(peak, *memory)
    return Timing.of(seconds, peak)
