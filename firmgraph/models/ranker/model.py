"""The default model: a linear first pass makes a short list, and an ensemble rescores it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.baselines.link_rules import RULES, Rule, applicable_rules
from firmgraph.models.core.held_out import calibrate_on_hidden_links
from firmgraph.models.core.masking import MaskingRound, training_rounds
from firmgraph.models.core.scorer import FittedModel, Scorer, TwoStageScorer, shortlist_size
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.products import PairBlock, RowBlock, map_pair_blocks
from firmgraph.models.ranker import ensemble, network, training
from firmgraph.models.ranker.examples import orders
from firmgraph.models.ranker.features import Features
from firmgraph.models.ranker.validation import validate
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices, Pairs


class Ranker(TwoStageScorer):
    name = "ranker"

    def __init__(
        self, fitted: FittedModel, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> None:
        super().__init__(fitted, snapshot, similarity)
        self.basis = fitted.metadata["basis"]

    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        """Fits the ranker and measures it. If a simple rule does better, the rule is used."""
        fitted = cls.fit(relation, snapshot, similarity)
        return _with_validation(fitted, snapshot, similarity, training_rounds(relation, snapshot))

    @staticmethod
    def fit(relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex) -> FittedModel:
        """Like `train`, without measuring: for the models that build on the ranker's features."""
        return training.fit(relation, snapshot, similarity, training_rounds(relation, snapshot))

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        if self._rule:
            scores = self._rule.score_all(firms, role)
            return self.snapshot.top_candidates(firms, role, scores, shortlist_size(k))
        rows = RowBlock(firms)

        def rescore(row_indices: Indices, candidates: Indices, _: Floats) -> Floats:
            return self._score_block(PairBlock(rows, row_indices, candidates), role)

        first_pass = self.first_pass_scores(rows, role)
        shortlist = self.snapshot.top_candidates(firms, role, first_pass, shortlist_size(k))
        return shortlist.rescored(rescore)

    def scores(self, pairs: Pairs) -> Floats:
        if self._rule:
            return self._rule.scores(pairs)
        return map_pair_blocks(pairs, lambda block: self._score_block(block, self.relation.forward))

    def first_pass_scores(self, rows: RowBlock, role: Role) -> Floats:
        """The linear first pass's score of every candidate, for each firm of the block."""
        weights = zip(self.fitted.metadata["first_pass"], self.fitted.arrays["quick"], strict=True)
        return self._features.first_pass_scores(rows, role, dict(weights))

    def pair_features(self, pairs: Pairs, role: Role) -> Floats:
        """For each (firm, candidate): the standardised features, then score minus threshold."""
        features = map_pair_blocks(pairs, lambda block: self._matrix(block, role.candidate_first))
        scores = ensemble.member_scores(self.fitted.arrays, features).mean(axis=0)
        margin = scores - np.float32(self.fitted.calibration.threshold)
        return np.column_stack([network.standardise(self.fitted.arrays, features), margin])

    @cached_property
    def _features(self) -> Features:
        return Features(self.relation, self.snapshot, self.similarity)

    @cached_property
    def _rule(self) -> Rule | None:
        name = self.fitted.metadata.get("fallback")
        return RULES[name](self.fitted, self.snapshot, self.similarity) if name else None

    def _matrix(self, block: PairBlock, candidate_first: bool) -> Floats:
        return self._features.matrix(block, candidate_first, self.fitted.metadata["features"])

    def _score_block(self, block: PairBlock, role: Role) -> Floats:
        scores = [
            ensemble.member_scores(self.fitted.arrays, self._matrix(block, candidate_first))
            for candidate_first in orders(role)
        ]
        return self._combine(np.mean(scores, axis=0), block)

    def _combine(self, member_scores: Floats, block: PairBlock) -> Floats:
        return np.asarray(member_scores.mean(axis=0))


class _OutOfFold(Ranker):
    """Scores each pair by the one member that was not trained on it."""

    def _combine(self, member_scores: Floats, block: PairBlock) -> Floats:
        members = ensemble.holding_out(block.firms, block.candidates)
        return ensemble.out_of_fold(member_scores, members)


def _with_validation(
    fitted: FittedModel,
    snapshot: Snapshot,
    similarity: SimilarityIndex,
    rounds: Sequence[Callable[[], MaskingRound]],
) -> FittedModel:
    rules = applicable_rules(fitted.relation, snapshot)
    if not rules or not snapshot.link_count(fitted.relation):
        return fitted
    classes: list[type[Scorer]] = [_OutOfFold, *rules]
    models = {model.name: partial(model, fitted, similarity=similarity) for model in classes}
    if not (validation := validate(models, rounds)):
        return fitted
    recalls = validation.recalls
    best = max(rules, key=lambda rule: recalls[rule.name])
    report = {
        "recall@10": round(max(recalls.values()), 3),
        "rule": best.name,
        "rule_recall@10": round(recalls[best.name], 3),
        "hidden_links": validation.hidden_links,
    }
    metadata = {**fitted.metadata, "validation": report}
    if recalls[best.name] > recalls[Ranker.name]:
        metadata |= {"fallback": best.name, "basis": f"rule: {best.name}"}
        maskings = [make_round() for make_round in rounds[:5]]
        fitted = calibrate_on_hidden_links(best, fitted, maskings, similarity)
    return replace(fitted, metadata=metadata)
