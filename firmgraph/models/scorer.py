"""The one interface of every model: trained on a graph, then pairs in and probabilities out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit

from firmgraph.domain import ATTRIBUTES, DEFAULT_K, Relation, Role
from firmgraph.models.calibration import Calibration
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Indices, Pairs, blocks
from firmgraph.models.reasons import Reasons
from firmgraph.models.shortlist import Ranking, Shortlist
from firmgraph.models.snapshot import Snapshot, groups_of
from firmgraph.progress import progress

TEXT_ONLY = "text only"
# A language model judges this many of a fast model's candidates for each one that is wanted.
SHORTLIST_PER_RESULT = 2


@dataclass(frozen=True, eq=False)
class Trained:
    """What training leaves. It refers to no firm, so it also scores firms that arrive later."""

    relation: Relation
    calibration: Calibration = field(default_factory=Calibration)
    arrays: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)

    def packed(self) -> tuple[Mapping[str, Any], dict[str, Any]]:
        """Its arrays, and the rest as JSON."""
        rest = {"relation": self.relation, "calibration": asdict(self.calibration)}
        return self.arrays, rest | {"model": self.notes}

    @classmethod
    def unpacked(cls, arrays: Mapping[str, Any], rest: Mapping[str, Any]) -> "Trained":
        calibration = Calibration(**rest["calibration"])
        return cls(Relation(rest["relation"]), calibration, arrays, rest["model"])

    @classmethod
    def joined(
        cls, relation: Relation, parts: Mapping[str, "Trained"], notes: Mapping[str, Any]
    ) -> "Trained":
        """A model made of others."""
        arrays = {f"{p}:{name}": a for p in parts for name, a in parts[p].arrays.items()}
        rests = {name: part.packed()[1] for name, part in parts.items()}
        return cls(relation, arrays=arrays, notes={**notes, "parts": rests})

    def part(self, name: str) -> "Trained":
        mark = f"{name}:"
        arrays = {k.removeprefix(mark): a for k, a in self.arrays.items() if k.startswith(mark)}
        return self.unpacked(arrays, self.notes["parts"][name])


class Judge(ABC):
    """Answers for given pairs. Firms are positions in the snapshot."""

    name: ClassVar[str]
    basis: str
    relation: Relation
    snapshot: Snapshot
    # Whether it hands its own heavy part to a cluster, rather than being sent there whole.
    spreads_itself = False

    @abstractmethod
    def judge(self, pairs: Pairs) -> pd.DataFrame:
        """A row a pair: `probability`, `answer`, any other fields as text, and `reason`."""


class Scorer(Judge):
    """A trained model applied to one state of the graph, fast enough to rank every firm."""

    basis = "links and text"

    def __init__(self, trained: Trained, snapshot: Snapshot, likeness: Likeness) -> None:
        self.trained = trained
        self.relation = trained.relation
        self.snapshot = snapshot
        self.likeness = likeness

    @classmethod
    @abstractmethod
    def train(cls, relation: Relation, snapshot: Snapshot, likeness: Likeness) -> Trained: ...

    @abstractmethod
    def against_all(self, firms: Indices, role: Role) -> Floats:
        """Row i: the score of every firm as a candidate for firms[i]; -inf if not considered."""

    def scores(self, pairs: Pairs) -> Floats:
        scores = np.zeros(len(pairs), np.float32)
        for firms, selected, rows in _by_first_firm(pairs, len(self.snapshot)):
            everyone = self.against_all(firms, self.relation.forward)
            scores[selected] = everyone[rows, pairs[selected, 1]]
        return scores

    def probabilities(self, scores: Floats) -> np.ndarray:
        return np.asarray(expit(self.trained.calibration.log_odds(scores)))

    def answers(self, scores: Floats) -> np.ndarray:
        return scores >= self.trained.calibration.threshold

    def attributes(self, pairs: Pairs, scores: Floats) -> dict[str, Any]:
        """Further fields, as they would be if each pair were a "yes"."""
        return {}

    def verdicts(self, pairs: Pairs, scores: Floats) -> pd.DataFrame:
        answers = np.where(self.answers(scores), "yes", "no")
        found = {"probability": self.probabilities(scores), "answer": answers}
        return pd.DataFrame(found | self.attributes(pairs, scores))

    def reasons(self, pairs: Pairs) -> Iterator[str]:
        reasons = Reasons(self.snapshot, self.likeness, use_links=self.basis != TEXT_ONLY)
        return reasons.of(self.relation, pairs)

    def judge(self, pairs: Pairs) -> pd.DataFrame:
        """A known pair is judged with itself hidden, or its own evidence would be the answer."""
        groups = np.where(self.snapshot.is_known(self.relation, pairs), groups_of(pairs), -1)
        parts = []
        for group in progress("Scoring pairs", np.union1d(groups, [-1]), unit="group"):
            blind = self
            if group >= 0:
                seen = self.snapshot.without_group(self.relation, group)
                blind = type(self)(self.trained, seen, self.likeness)
            rows = np.flatnonzero(groups == group)
            parts.append(blind.verdicts(pairs[rows], blind.scores(pairs[rows])).set_index(rows))
        judged = pd.concat(parts).sort_index()
        judged.loc[judged["answer"] == "no", judged.columns.intersection(list(ATTRIBUTES))] = ""
        return judged.assign(reason=list(self.reasons(pairs)))

    def best(self, firms: Indices, role: Role, k: int) -> Ranking:
        """The top k of a block of firms, leaving out the firm itself and its known links."""
        return self.snapshot.unsettled(firms, role, self.against_all(firms, role), k).ranking()


class Shortlister(Scorer):
    """A model that is too slow for every pair, so scores the few that a quick pass keeps."""

    @abstractmethod
    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        """Enough scored candidates to choose k from."""

    @abstractmethod
    def scores(self, pairs: Pairs) -> Floats: ...

    def against_all(self, firms: Indices, role: Role) -> Floats:
        listed = self.shortlist(firms, role, DEFAULT_K)
        scores = np.full((len(firms), len(self.snapshot)), -np.inf, np.float32)
        np.put_along_axis(scores, listed.candidates, listed.scores, axis=1)
        return scores

    def best(self, firms: Indices, role: Role, k: int) -> Ranking:
        return self.shortlist(firms, role, k).narrowed(k).ranking()


def shortlist_size(k: int) -> int:
    """How many candidates a quick pass keeps where k are wanted."""
    return 10 * max(k, DEFAULT_K)


def _by_first_firm(pairs: Pairs, size: int) -> Iterator[tuple[Indices, Indices, Indices]]:
    """A block of firms, which pairs start with one of them, and with which."""
    order = np.argsort(pairs[:, 0], kind="stable")
    firsts = pairs[order, 0]
    for firms in blocks(np.unique(firsts), size):
        start, end = np.searchsorted(firsts, [firms[0], firms[-1] + 1])
        yield firms, order[start:end], np.searchsorted(firms, firsts[start:end])
