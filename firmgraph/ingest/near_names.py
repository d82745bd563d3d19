"""Firms whose names differ by a typo, found by sorted-neighbourhood blocking."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from firmgraph.names.directory import Directory
from firmgraph.names.keys import name_key
from firmgraph.runtime.progress import progress

# A typo leaves either the start or the end of a name alone, so sorting from both ends finds it.
WINDOW = 10
MAX_NEAR_CORES = 3
MIN_CORE_LENGTH = 5
LETTERS_PER_TYPO = 14


def near_name_pairs(directory: Directory, ids: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each of these firms, paired with the other firms whose name has the same or a near core."""
    if not ids:
        return
    firms_by_core = directory.index_by_core()
    cores = sorted(firms_by_core)
    reversed_cores = sorted(core[::-1] for core in firms_by_core)
    for id_ in progress("Looking for near names", ids, unit="firm"):
        core = name_key(directory.firms[id_].name).core
        for near_core in [core, *_cores_within_typos(core, cores, reversed_cores)]:
            for other_id, _ in firms_by_core.get(near_core, ())[:WINDOW]:
                if other_id != id_:
                    yield id_, other_id


def _cores_within_typos(core: str, cores: list[str], reversed_cores: list[str]) -> list[str]:
    """The nearest other cores by edit distance, in which a transposition is one edit."""
    if len(core) < MIN_CORE_LENGTH:
        return []
    same_start = _sorted_neighbours(cores, core)
    same_end = [other[::-1] for other in _sorted_neighbours(reversed_cores, core[::-1])]
    max_typos = 1 + len(core) // LETTERS_PER_TYPO
    matches = process.extract(
        core, sorted({*same_start, *same_end}), scorer=OSA.distance, score_cutoff=max_typos
    )
    # "Fund 1" is no typo for "Fund 2".
    near = [other for other, _, _ in matches if other != core and _digits(other) == _digits(core)]
    return near[:MAX_NEAR_CORES]


def _sorted_neighbours(ordered: list[str], text: str) -> list[str]:
    index = bisect_left(ordered, text)
    return ordered[max(index - WINDOW, 0) : index + WINDOW]


def _digits(text: str) -> list[str]:
    return re.findall(r"\d+", text)
