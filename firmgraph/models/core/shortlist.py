"""Each firm's best candidates, which the stages of a model narrow down and rescore."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from firmgraph.models.linalg.kernels import top_k_columns
from firmgraph.runtime.arrays import Floats, Indices


class Ranking(NamedTuple):
    """Scored (firm, candidate) pairs as parallel arrays, grouped by firm and best first."""

    firms: Indices
    candidates: Indices
    scores: Floats


class Shortlist(NamedTuple):
    """A row for each firm, with its candidates in id order. A score of -inf marks an empty slot."""

    firms: Indices
    candidates: Indices
    scores: Floats

    @classmethod
    def from_scores(cls, firms: Indices, all_scores: Floats, size: int) -> "Shortlist":
        """The `size` highest-scoring columns of each row."""
        columns = top_k_columns(all_scores, size)
        return cls(firms, columns, np.take_along_axis(all_scores, columns, axis=1))

    def narrowed(self, size: int) -> "Shortlist":
        """Keeps each firm's `size` best candidates."""
        best = self.from_scores(self.firms, self.scores, size)
        return best._replace(candidates=np.take_along_axis(self.candidates, best.candidates, 1))

    def rescored(self, score: Callable[[Indices, Indices, Floats], Floats]) -> "Shortlist":
        """Replaces the filled slots' scores with `score(rows, candidates, current_scores)`."""
        filled = np.isfinite(self.scores)
        scores = self.scores.copy()
        scores[filled] = score(np.nonzero(filled)[0], self.candidates[filled], scores[filled])
        return self._replace(scores=scores)

    def dense(self, firm_count: int) -> Floats:
        """The scores with a column for every firm. Those that are not listed get -inf."""
        scores = np.full((len(self.firms), firm_count), -np.inf, np.float32)
        np.put_along_axis(scores, self.candidates, self.scores, axis=1)
        return scores

    def ranking(self) -> Ranking:
        """The filled slots, with each firm's sorted by descending score."""
        order = np.argsort(-self.scores, axis=1, kind="stable")
        candidates = np.take_along_axis(self.candidates, order, axis=1)
        scores = np.take_along_axis(self.scores, order, axis=1)
        filled = np.isfinite(scores)
        return Ranking(self.firms[np.nonzero(filled)[0]], candidates[filled], scores[filled])
