"""The default model: a linear first pass makes a short list, and an MLP ensemble rescores it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import expit

from firmgraph.domain.models import MIN_LINKS
from firmgraph.domain.relations import Relation, Role
from firmgraph.errors import ModelError
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.masking import FOLDS, Examples, MaskingRound
from firmgraph.models.core.scorer import FittedModel, TwoStageScorer, shortlist_size
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.matrices import blocks
from firmgraph.models.linalg.products import PairBlock, RowBlock, map_pair_blocks
from firmgraph.models.ranker import network
from firmgraph.models.ranker.features import Features
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices, Pairs
from firmgraph.runtime.progress import progress

# Non-links are down-weighted in training, because links are so rare. Calibration undoes this.
NON_LINK_DISCOUNT = 0.1


class Ranker(TwoStageScorer):
    name = "ranker"

    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        rng = np.random.default_rng(0)
        example_parts, input_parts = [], []
        for fold in progress("Preparing examples", range(FOLDS), unit="fold"):
            masking = MaskingRound.sample(relation, snapshot, fold, rng)
            features = Features(relation, masking.seen, similarity)
            for part, part_inputs in _sample_with_features(masking, features, rng):
                example_parts.append(part)
                input_parts.append(part_inputs)
        examples = Examples.join(example_parts)
        inputs = np.concatenate(input_parts)
        class_weights = np.where(examples.labels, 1, NON_LINK_DISCOUNT).astype(np.float32)
        sample_weights = class_weights * examples.weights

        # Each firm is held out from one member, which gives its examples out-of-fold scores.
        held_out_from = rng.integers(network.MEMBERS, size=len(snapshot))[examples.firms]
        weights = network.fit(inputs, examples.labels, sample_weights, held_out_from)
        out_of_fold = network.member_scores(weights, inputs)[held_out_from, np.arange(len(inputs))]
        first_pass_weights = _distil_first_pass(
            inputs[:, features.first_pass_columns], out_of_fold, sample_weights
        )
        return FittedModel(
            relation,
            Calibration.fit(out_of_fold, examples),
            arrays={**weights, "quick": first_pass_weights},
            metadata={"features": features.saved_names},
        )

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        rows = RowBlock(firms)

        def rescore(row_indices: Indices, candidates: Indices, _: Floats) -> Floats:
            return self._score_block(PairBlock(rows, row_indices, candidates), role)

        first_pass = self.first_pass_scores(rows, role)
        shortlist = self.snapshot.top_candidates(firms, role, first_pass, shortlist_size(k))
        return shortlist.rescored(rescore)

    def scores(self, pairs: Pairs) -> Floats:
        return map_pair_blocks(pairs, lambda block: self._score_block(block, self.relation.forward))

    def first_pass_scores(self, rows: RowBlock, role: Role) -> Floats:
        """The linear first pass's score of every candidate, for each firm of the block."""
        return self._features.first_pass_scores(rows, role, self.fitted.arrays["quick"])

    def pair_features(self, pairs: Pairs, role: Role) -> Floats:
        """For each (firm, candidate): the standardised features, then score minus threshold."""
        features = map_pair_blocks(
            pairs, lambda block: self._features.matrix(block, role.candidate_first)
        )
        margin = self._ensemble_scores(features) - np.float32(self.fitted.calibration.threshold)
        return np.column_stack([network.standardise(self.fitted.arrays, features), margin])

    @cached_property
    def _features(self) -> Features:
        features = Features(self.relation, self.snapshot, self.similarity)
        if features.saved_names != self.fitted.metadata["features"]:
            raise ModelError("The saved ranker uses other features; run `firmgraph train` again.")
        return features

    def _score_block(self, block: PairBlock, role: Role) -> Floats:
        scores = [
            self._ensemble_scores(self._features.matrix(block, candidate_first))
            for candidate_first in _candidate_first_options(role)
        ]
        return np.asarray(np.mean(scores, axis=0))

    def _ensemble_scores(self, features: Floats) -> Floats:
        return np.asarray(network.member_scores(self.fitted.arrays, features).mean(axis=0))


def _sample_with_features(
    masking: MaskingRound, features: Features, rng: np.random.Generator
) -> Iterator[tuple[Examples, Floats]]:
    """Yields a masking round's examples and their feature matrix, a block of firms at a time."""
    for firms in blocks(masking.query_firms, len(masking.full)):
        rows = RowBlock(firms)
        for role in masking.relation.roles:
            first_pass = features.first_pass_scores(rows, role, features.untrained_weights(role))
            examples = masking.sample_examples(firms, role, first_pass, rng)
            block = PairBlock(rows, np.searchsorted(firms, examples.firms), examples.candidates)
            for candidate_first in _candidate_first_options(role):
                yield examples, features.matrix(block, candidate_first)


def _distil_first_pass(features: Floats, scores: Floats, sample_weights: Floats) -> Floats:
    """Linear weights fitted to the ensemble's scores by ridge regression, favouring high scores."""
    from sklearn.linear_model import Ridge

    weights = sample_weights * expit(scores)
    ridge = Ridge(alpha=1e-3).fit(features, scores, sample_weight=weights / weights.sum())
    return np.asarray(ridge.coef_, np.float32)


def ranker_for(relation: Relation, snapshot: Snapshot) -> type[TwoStageScorer]:
    """The trained ranker, or the text-only fallback if the relation has too few links."""
    return Ranker if len(snapshot.links[relation]) >= MIN_LINKS else TextOnly


def _candidate_first_options(role: Role) -> tuple[bool, ...]:
    """The orders in which a pair is scored: both if it is symmetric, so order has no effect."""
    return (False, True) if role.relation.symmetric else (role.candidate_first,)
