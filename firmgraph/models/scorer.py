"""The one interface of every model: trained on a graph, then pairs in and probabilities out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import expit

from firmgraph.domain import Relation, Role
from firmgraph.models.calibration import Calibration
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Indices, Pairs, blocks, largest
from firmgraph.models.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Trained:
    """What training leaves. It refers to no firm, so it also scores firms that arrive later."""

    relation: Relation
    calibration: Calibration = field(default_factory=Calibration)
    arrays: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)


class Ranking(NamedTuple):
    """Candidates of several firms, each firm's together and best first."""

    firms: Indices
    candidates: Indices
    ranks: Indices
    scores: Floats


class Scorer(ABC):
    """A trained model applied to one state of the graph. Firms are positions in the snapshot."""

    name: ClassVar[str]
    basis: ClassVar[str] = "links and text"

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
        for firms, selected, rows in by_first_firm(pairs, len(self.snapshot)):
            everyone = self.against_all(firms, self.relation.forward)
            scores[selected] = everyone[rows, pairs[selected, 1]]
        return scores

    def probabilities(self, scores: Floats) -> np.ndarray:
        return np.asarray(expit(self.trained.calibration.log_odds(scores)))

    def answers(self, scores: Floats) -> np.ndarray:
        return scores >= self.trained.calibration.threshold

    def best(self, firms: Indices, role: Role, k: int) -> Ranking:
        """The top k of a block of firms, leaving out the firm itself and its known links."""
        return self.top(firms, role, k, self.against_all(firms, role))

    def top(self, firms: Indices, role: Role, k: int, scores: Floats) -> Ranking:
        scores[self.snapshot.settled(firms, role)] = -np.inf
        columns = np.sort(largest(scores, k), axis=1)
        top = np.take_along_axis(scores, columns, axis=1)
        order = np.argsort(-top, axis=1, kind="stable")
        columns, top = np.take_along_axis(columns, order, 1), np.take_along_axis(top, order, 1)
        rows, places = np.nonzero(np.isfinite(top))
        return Ranking(firms[rows], columns[rows, places], places + 1, top[rows, places])


def by_first_firm(pairs: Pairs, size: int) -> Iterator[tuple[Indices, Indices, Indices]]:
    """A block of firms, which pairs start with one of them, and with which."""
    order = np.argsort(pairs[:, 0], kind="stable")
    firsts = pairs[order, 0]
    for firms in blocks(np.unique(firsts), size):
        start, end = np.searchsorted(firsts, [firms[0], firms[-1] + 1])
        yield firms, order[start:end], np.searchsorted(firms, firsts[start:end])
