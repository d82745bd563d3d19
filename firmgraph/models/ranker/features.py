"""The ranker's feature matrix, and its linear first pass over all pairs."""

from collections.abc import Mapping, Sequence

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.products import PairBlock, RowBlock, with_gain
from firmgraph.models.ranker.recency import Recency
from firmgraph.models.ranker.signals import pair_signals
from firmgraph.models.ranker.traits import firm_traits
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats


class Features:
    """The features of pairs in one snapshot: the pair's signals, and each firm's traits.

    A trait is a feature twice, as in "a: size" and "b: size".
    """

    def __init__(self, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex) -> None:
        recency = Recency(relation, snapshot)
        self.signals = dict(pair_signals(relation, snapshot, similarity, recency))
        self.traits = {
            f"{end}: {name}": np.asarray(values, np.float32)
            for name, values in firm_traits(relation, snapshot, similarity, recency)
            for end in "ab"
        }
        self._size = len(snapshot)

    @property
    def informative(self) -> list[str]:
        """The names of the features that are not the same for every pair of this graph."""
        signals = [name for name, signal in self.signals.items() if not signal.is_empty]
        return signals + [name for name, values in self.traits.items() if np.ptp(values)]

    def first_pass_scores(self, rows: RowBlock, role: Role, weights: Mapping[str, float]) -> Floats:
        """A weighted sum of traits and sparse signals, for the block's firms and all others."""
        # The query firm's traits are left out: they add the same to all its candidates.
        candidate = "a: " if role.candidate_first else "b: "
        traits = np.zeros(self._size, np.float32)
        for name, weight in weights.items():
            if name.startswith(candidate):
                traits += weight * self.traits[name]
        scores = np.tile(traits, (len(rows.firms), 1))
        for name, weight in weights.items():
            if signal := self.signals.get(name):
                rows.add(scores, signal.oriented(role.candidate_first), weight, signal.gain)
        return scores

    def matrix(self, block: PairBlock, candidate_first: bool, names: Sequence[str]) -> Floats:
        """The named features, with a row for each pair of the block."""
        a, b = block.firms, block.candidates
        ends = {"a": b, "b": a} if candidate_first else {"a": a, "b": b}
        features = np.empty((len(names), len(block.firms)), np.float32)
        for column, name in zip(features, names, strict=True):
            if signal := self.signals.get(name):
                values = block.entries(signal.oriented(candidate_first))
                column[:] = with_gain(values, signal.gain) if signal.gain else values
            else:
                self.traits[name].take(ends[name[0]], out=column, mode="clip")
        return features.T
