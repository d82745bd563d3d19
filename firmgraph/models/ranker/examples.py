"""The ranker's training set: every round's examples, with their features."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from firmgraph.domain.relations import Role
from firmgraph.models.core.masking import Examples, MaskingRound
from firmgraph.models.linalg.matrices import blocks
from firmgraph.models.linalg.products import PairBlock, RowBlock
from firmgraph.models.ranker.features import Features
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.progress import progress


class TrainingSet(NamedTuple):
    names: Sequence[str]
    # A row for each example, and a column for each name.
    inputs: Floats
    examples: Examples

    @classmethod
    def collect(
        cls,
        rounds: Sequence[Callable[[], MaskingRound]],
        similarity: SimilarityIndex,
        names: Sequence[str],
        first_pass: Mapping[str, float],
    ) -> "TrainingSet":
        """Samples each round's examples. `first_pass` has the weights that find hard non-links."""
        rng = np.random.default_rng(0)
        parts = []
        # The features are the largest array in training, and a bytearray grows without a copy.
        inputs = bytearray()
        for make_round in progress("Preparing examples", rounds, unit="round"):
            masking = make_round()
            features = Features(masking.relation, masking.seen, similarity)
            for firms in blocks(masking.query_firms, len(masking.seen)):
                rows = RowBlock(firms)
                for role in masking.relation.roles:
                    scores = features.first_pass_scores(rows, role, first_pass)
                    part = masking.sample_examples(firms, role, scores, rng)
                    block = PairBlock(rows, np.searchsorted(firms, part.firms), part.candidates)
                    for candidate_first in orders(role):
                        parts.append(part)
                        inputs += features.matrix(block, candidate_first, names).tobytes()
        matrix = np.frombuffer(inputs, np.float32).reshape(-1, len(names))
        return cls(names, matrix, Examples.join(parts) if parts else Examples.none())

    def columns(self, names: Sequence[str]) -> Floats:
        return self.inputs[:, [self.names.index(name) for name in names]]


def orders(role: Role) -> tuple[bool, ...]:
    """Whether the candidate comes first in a pair. A symmetric pair is scored both ways."""
    return (False, True) if role.relation.symmetric else (role.candidate_first,)
