"""The candidates that a block of firms is left with, as each stage of a model narrows them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from firmgraph.models.linalg.kernels import top_k_columns
from firmgraph.runtime.arrays import Floats, Indices


class Ranking(NamedTuple):
    """Candidates of several firms, each firm's together and best first."""

    firms: Indices
    candidates: Indices
    scores: Floats


class Shortlist(NamedTuple):
    """A row for each firm, its candidates in id order. A score of -inf marks an empty place."""

    firms: Indices
    candidates: Indices
    scores: Floats

    @classmethod
    def of(cls, firms: Indices, score_all: Floats, size: int) -> "Shortlist":
        columns = top_k_columns(score_all, size)
        return cls(firms, columns, np.take_along_axis(score_all, columns, axis=1))

    def narrowed(self, size: int) -> "Shortlist":
        kept = self.of(self.firms, self.scores, size)
        return kept._replace(candidates=np.take_along_axis(self.candidates, kept.candidates, 1))

    def rescored(self, score: Callable[[Indices, Indices, Floats], Floats]) -> "Shortlist":
        """`score` gets the row, the candidate and the present score of every pair."""
        filled = np.isfinite(self.scores)
        scores = self.scores.copy()
        scores[filled] = score(np.nonzero(filled)[0], self.candidates[filled], scores[filled])
        return self._replace(scores=scores)

    def ranking(self) -> Ranking:
        order = np.argsort(-self.scores, axis=1, kind="stable")
        candidates, scores = (np.take_along_axis(part, order, 1) for part in self[1:])
        filled = np.isfinite(scores)
        return Ranking(self.firms[np.nonzero(filled)[0]], candidates[filled], scores[filled])
