"""Firms whose names differ by a slip, found without comparing every pair."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from firmgraph.names.directory import Directory
from firmgraph.names.keys import name_key
from firmgraph.runtime.progress import progress

# A slip leaves either the start or the end of a name alone, so sorting from both ends finds it.
WINDOW = 10
MAX_NEAR = 3
SHORTEST_CORE = 5
LETTERS_PER_SLIP = 14


def near_firms(directory: Directory, ids: Sequence[str]) -> Iterator[tuple[str, str]]:
    if not ids:
        return
    bearers = directory.cores()
    forwards, backwards = sorted(bearers), sorted(core[::-1] for core in bearers)
    for id_ in progress("Looking for near names", ids, unit="firm"):
        core = name_key(directory.firms[id_].name).core
        near = [core]
        if len(core) >= SHORTEST_CORE:
            around = {*_around(forwards, core), *(c[::-1] for c in _around(backwards, core[::-1]))}
            slips = 1 + len(core) // LETTERS_PER_SLIP
            found = process.extract(core, sorted(around), scorer=OSA.distance, score_cutoff=slips)
            # Fund 1 and Fund 2 are no slip.
            near += [c for c, _, _ in found if c != core and _digits(c) == _digits(core)][:MAX_NEAR]
        for other in near:
            yield from (
                (id_, bearer) for bearer, _ in bearers.get(other, ())[:WINDOW] if bearer != id_
            )


def _around(ordered: list[str], text: str) -> list[str]:
    place = bisect_left(ordered, text)
    return ordered[max(place - WINDOW, 0) : place + WINDOW]


def _digits(text: str) -> list[str]:
    return re.findall(r"\d+", text)
