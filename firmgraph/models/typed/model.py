"""Predicts a collaboration's four fields, from annotated pairs and known collaborations.

The ranker finds and orders likely partners, so the scores are its own. Each field then has a
logistic-regression head, trained only on the labels that give that field. A head sees a pair in
both orders, so that swapping the firms flips the direction and changes nothing else.

The "answer" head does not rerank: it learns from chosen pairs, and finds fewer hidden links.
"""

from dataclasses import asdict
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from firmgraph.domain.labels import ATTRIBUTES, LINK_PROBABILITY, flip_direction
from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.confidence import decode_fields
from firmgraph.models.core.labelled import LabelledSnapshot, label_pairs
from firmgraph.models.core.scorer import FittedModel, TwoStageScorer
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.core.snapshot import Snapshot, pair_folds
from firmgraph.models.linalg.matrices import column_scales
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.models.typed.features import PairFeatures
from firmgraph.runtime.arrays import Floats, Indices, Pairs
from firmgraph.runtime.progress import progress

# The "answer" head needs this many annotated pairs of each answer. Otherwise the ranker answers.
MIN_ANNOTATED = 10
MAX_LABELS = 10_000
NUMERIC_FEATURE_STD = 0.3
INVERSE_REGULARISATION = 0.3
THRESHOLD_FOLDS = 5
PAIRS_AT_ONCE = 4096
RANKER_PREFIX = "ranker."


class Typed(TwoStageScorer):
    name = "typed"

    def __init__(
        self, fitted: FittedModel, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> None:
        super().__init__(fitted, snapshot, similarity)
        self.basis = fitted.metadata["ranker"]["basis"]

    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        snapshot = cast(LabelledSnapshot, snapshot)
        ranker = Ranker.train(relation, snapshot, similarity)
        arrays = {RANKER_PREFIX + name: array for name, array in ranker.arrays.items()}
        classes: dict[str, list[str]] = {}
        metadata = {
            "ranker": ranker.metadata,
            "calibration": asdict(ranker.calibration),
            "classes": classes,
            "validation": ranker.metadata.get("validation", {}),
        }
        headless = FittedModel(relation, ranker.calibration, arrays, metadata)
        labels, numeric, embeddings = cls._training_examples(headless, snapshot, similarity)
        arrays["centre"] = numeric.mean(axis=0)
        arrays["scale"] = column_scales(numeric, NUMERIC_FEATURE_STD)
        inputs = np.hstack([(numeric - arrays["centre"]) * arrays["scale"], embeddings])
        calibration = ranker.calibration

        if has_annotated_answers(snapshot.labels):
            rows = labels["annotated"].to_numpy()
            answers = labels["answer"].to_numpy(str)[rows]
            folds = pair_folds(label_pairs(labels[rows]))
            calibration = _cross_validated_calibration(inputs[rows], answers, folds)
            if len(answers):
                classes["answer"] = sorted(set(answers))
                arrays["answer"] = _fit_head(inputs[rows], answers)

        # The ranker's score, in the first column, is for the answer alone: it gets no weight here.
        inputs[:, 0] = 0
        for field in ATTRIBUTES:
            rows = (labels[field] != "").to_numpy()
            targets = labels[field].to_numpy(str)[rows]
            if len(targets):
                classes[field] = sorted(set(targets))
                arrays[field] = _fit_head(inputs[rows], targets)
        return FittedModel(relation, calibration, arrays, metadata)

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        return self._ranker.shortlist(firms, role, k)

    def scores(self, pairs: Pairs) -> Floats:
        # Sorted, so that both orders of a pair get exactly the same score, rounding included.
        return self._ranker.scores(np.sort(pairs, axis=1))

    @property
    def link_calibration(self) -> Calibration:
        return self._ranker.link_calibration

    def probabilities(self, scores: Floats) -> np.ndarray:
        return self._ranker.probabilities(scores)

    def is_positive(self, scores: Floats) -> np.ndarray:
        return self._ranker.is_positive(scores)

    def predictions(self, pairs: Pairs, scores: Floats) -> pd.DataFrame:
        """The label, whose `probability` is that of a "yes", and the ranker's chance of a link."""
        swapped = pairs[:, 0] > pairs[:, 1]
        logits = self._logits(np.sort(pairs, axis=1), scores)
        answer_scores = _log_odds(logits.pop("answer")) if "answer" in logits else scores
        calibration = self.fitted.calibration
        probability = expit(calibration.log_odds(answer_scores))
        yes = answer_scores >= calibration.threshold
        class_probabilities = {
            field: pd.DataFrame(softmax(values, axis=1), columns=self._classes[field])
            for field, values in logits.items()
        }
        link = self._ranker.predictions(pairs, scores)
        return pd.DataFrame(
            {
                "probability": probability,
                "answer": np.where(yes, "yes", "no"),
                **decode_fields(probability, yes, class_probabilities, swapped),
                LINK_PROBABILITY: link["probability"],
                "lift": link["lift"],
            }
        )

    @classmethod
    def _training_examples(
        cls, fitted: FittedModel, snapshot: LabelledSnapshot, similarity: SimilarityIndex
    ) -> tuple[pd.DataFrame, Floats, Floats]:
        """The labels of the training rows, their numeric features and their embedding features.

        Each label gives four rows: in both orders, on a graph without its fold of labels and on
        one without any link of that fold's firms, as if they were new.
        """
        labels = snapshot.labels.sample(min(len(snapshot.labels), MAX_LABELS), random_state=0)
        tables, numeric, embeddings = [], [], []
        needs_ranker = has_annotated_answers(snapshot.labels)
        by_fold = list(labels.groupby(pair_folds(label_pairs(labels))))
        for fold, table in progress("Describing labelled pairs", by_fold, unit="group"):
            pairs = label_pairs(table)
            for masked in (
                snapshot.without_fold(fitted.relation, fold),
                snapshot.without_links_of(pairs.ravel()),
            ):
                model = cls(fitted, masked, similarity)
                scores = model._ranker.scores(pairs) if needs_ranker else np.zeros(len(pairs))
                tables += [table, table.assign(direction=table["direction"].map(flip_direction))]
                both = model._features.numeric_features(pairs)
                for ordered, features in zip((pairs, pairs[:, ::-1]), both, strict=True):
                    numeric.append(np.column_stack([scores, features]))
                    embeddings.append(model._features.embedding_features(ordered))
        return (
            pd.concat(tables),
            np.concatenate(numeric, dtype=np.float32),
            np.concatenate(embeddings),
        )

    @property
    def _classes(self) -> dict[str, list[str]]:
        """The class names of each field that has a head."""
        return dict(self.fitted.metadata["classes"])

    @cached_property
    def _ranker(self) -> TwoStageScorer:
        metadata = self.fitted.metadata
        arrays = {
            name.removeprefix(RANKER_PREFIX): array
            for name, array in self.fitted.arrays.items()
            if name.startswith(RANKER_PREFIX)
        }
        calibration = Calibration(**metadata["calibration"])
        fitted = FittedModel(self.relation, calibration, arrays, metadata["ranker"])
        return Ranker(fitted, self.snapshot, self.similarity)

    @cached_property
    def _features(self) -> PairFeatures:
        return PairFeatures(cast(LabelledSnapshot, self.snapshot), self.similarity)

    def _logits(self, pairs: Pairs, ranker_scores: Floats) -> dict[str, Floats]:
        """Each head's class logits, averaged over both orders of each pair."""
        arrays, fields = self.fitted.arrays, list(self._classes)
        logits = {f: np.zeros((len(pairs), len(self._classes[f])), np.float32) for f in fields}
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            rows = slice(start, start + PAIRS_AT_ONCE)
            both = self._features.numeric_features(pairs[rows])
            for swapped, features in zip((False, True), both, strict=True):
                ordered = pairs[rows, ::-1] if swapped else pairs[rows]
                numeric = np.column_stack([ranker_scores[rows], features])
                standardised = (numeric - arrays["centre"]) * arrays["scale"]
                inputs = np.hstack([standardised, self._features.embedding_features(ordered)])
                for field in fields:
                    classes = self._classes[field]
                    # A2B of the swapped pair is B2A of the pair itself.
                    names = map(flip_direction, classes) if swapped else classes
                    columns = [classes.index(name) for name in names]
                    logits[field][rows] += _head_logits(arrays[field], inputs)[:, columns] / 2
        return logits


def has_annotated_answers(labels: pd.DataFrame) -> bool:
    """Whether enough pairs are annotated "yes", and enough "no", to train the "answer" head."""
    answers = labels["answer"][labels["annotated"]]
    return all((answers == answer).sum() >= MIN_ANNOTATED for answer in ("yes", "no"))


def _fit_head(inputs: Floats, targets: np.ndarray) -> Floats:
    """Logistic-regression weights: a column per class in sorted order, and intercepts last."""
    from sklearn.linear_model import LogisticRegression

    weights = np.zeros((inputs.shape[1] + 1, len(set(targets))), np.float32)
    if weights.shape[1] > 1:
        fitted = LogisticRegression(C=INVERSE_REGULARISATION, max_iter=1000, tol=1e-3).fit(
            inputs, targets
        )
        # Of two classes, only the second has weights.
        weights[:, -len(fitted.coef_) :] = np.vstack([fitted.coef_.T, fitted.intercept_])
    return weights


def _head_logits(weights: Floats, inputs: Floats) -> Floats:
    return inputs @ weights[:-1] + weights[-1]


def _log_odds(no_and_yes: Floats) -> Floats:
    return no_and_yes[:, -1] - no_and_yes[:, 0]


def _cross_validated_calibration(
    inputs: Floats, answers: np.ndarray, groups: Indices
) -> Calibration:
    """Calibrates the "answer" head on out-of-fold scores. A group's rows stay in one fold."""
    out_of_fold = np.zeros(len(inputs), np.float32)
    folds = groups % THRESHOLD_FOLDS
    for fold in np.unique(folds):
        held_out = folds == fold
        weights = _fit_head(inputs[~held_out], answers[~held_out])
        out_of_fold[held_out] = _log_odds(_head_logits(weights, inputs[held_out]))
    return Calibration.fit_to_gold(out_of_fold, answers == "yes")
