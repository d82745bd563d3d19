"""Which firms the profiles name, and in what role."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from firmgraph.domain.firms import Firm
from firmgraph.errors import ModelError
from firmgraph.models.text.roles import ROLES, Passage, role_probabilities
from firmgraph.names.context import SENTENCE_END
from firmgraph.names.mentions import NameFinder, written_forms
from firmgraph.runtime.progress import log

NAMED_ROLES = tuple(role.value for role in ROLES if role)
# The matrix that has a 1 for every mention, whatever its role.
ANY_ROLE = "any role"


def mention_matrices(
    firms: Sequence[Firm], authors: Iterable[int], finder: NameFinder, cache_folder: Path
) -> dict[str, sparse.csr_array]:
    """For each role, entry (i, j) is the probability that firm i's profile names firm j in it."""
    passages, cells = [], []
    for author in authors:
        for passage, named in _passages(firms[author], author, finder):
            passages.append(passage)
            cells += [(author, list(namesakes)) for namesakes in named]
    table = pd.DataFrame(_probabilities(passages, cache_folder)[:, 1:], columns=list(NAMED_ROLES))
    table[ANY_ROLE] = np.float32(1)
    table = table.join(pd.DataFrame(cells, columns=["author", "named"])).explode("named")
    table = table.groupby(["author", "named"]).max()
    coordinates = tuple(table.index.get_level_values(level).to_numpy(np.int32) for level in (0, 1))
    shape = len(firms), len(firms)
    return {
        role: sparse.csr_array((table[role].to_numpy(np.float32), coordinates), shape)
        for role in (*NAMED_ROLES, ANY_ROLE)
    }


def _passages(
    firm: Firm, index: int, finder: NameFinder
) -> Iterator[tuple[Passage, list[set[int]]]]:
    """Each sentence that names other firms, with the indices of those that have each name."""
    for profile in firm.profiles:
        if not (found := list(finder.find(profile, index))):
            continue
        forms = sorted({form for name in firm.names for form in written_forms(name)}, key=len)
        own_name = re.compile(rf"(?<![A-Za-z])(?:{'|'.join(map(re.escape, forms[::-1]))})(?![a-z])")
        in_names = {i for _, start, end in found for i in range(start, end)}
        ends = [m.end() for m in SENTENCE_END.finditer(profile) if m.start() not in in_names]
        for first, last in pairwise([0, *ends, len(profile)]):
            if names := [name for name in found if first <= name[1] < last]:
                own = [m.span() for m in own_name.finditer(profile, first, last)] if forms else []
                passage = Passage(
                    profile[first:last].rstrip(),
                    [(start - first, end - first) for _, start, end in names],
                    [(a - first, b - first) for a, b in own if in_names.isdisjoint(range(a, b))],
                )
                yield passage, [namesakes for namesakes, _, _ in names]


def _probabilities(passages: list[Passage], cache_folder: Path) -> np.ndarray:
    """A row for each name of each passage."""
    none = np.zeros((sum(len(passage.names) for passage in passages), len(ROLES)), np.float32)
    try:
        return np.concatenate(role_probabilities(passages, cache_folder)) if passages else none
    except ModelError as error:
        # Someone who has an encoder in a folder may have no way to download the default one.
        log.warning("The roles in which profiles name firms are not read. %s", error)
        return none
