"""The four fields, learned from annotated pairs and known collaborations.

The ranker finds likely partners. One linear head a field then reads the pair, and learns only from
the labels that know that field. Each head sees a pair both ways round, so that swapping the firms
flips the direction and changes nothing else.
"""

from dataclasses import asdict
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import softmax

from firmgraph.domain.labels import ATTRIBUTES, FIELDS, flip_direction
from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.confidence import decode_fields
from firmgraph.models.core.labelled import LabelledSnapshot, pairs_of
from firmgraph.models.core.scorer import FittedModel, TwoStageScorer
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.core.snapshot import Snapshot, pair_folds
from firmgraph.models.linalg.matrices import column_scales
from firmgraph.models.ranker.model import Ranker, ranker_for
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.models.typed.features import PairFeatures
from firmgraph.runtime.arrays import Floats, Indices, Pairs
from firmgraph.runtime.progress import progress

# Of each answer, among annotated pairs. With fewer, the ranker alone says how likely a pair is.
MIN_ANNOTATED = 10
MAX_LABELS = 10_000
SHORTLIST = 30
MEASURE_SCALE = 0.3
REGULARISATION = 0.3
THRESHOLD_FOLDS = 5
PAIRS_AT_ONCE = 4096
RANKER = "ranker."


class Typed(TwoStageScorer):
    name = "typed"

    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        snapshot = cast(LabelledSnapshot, snapshot)
        model = ranker_for(relation, snapshot)
        ranker = model.train(relation, snapshot, similarity)
        arrays = {RANKER + name: array for name, array in ranker.arrays.items()}
        classes: dict[str, list[str]] = {}
        metadata = {
            "ranker": ranker.metadata,
            "calibration": asdict(ranker.calibration),
            "classes": classes,
        }
        headless = FittedModel(relation, ranker.calibration, arrays, metadata)
        labels, measures, meanings = cls._examples(headless, snapshot, similarity)
        arrays["centre"] = measures.mean(axis=0)
        arrays["scale"] = column_scales(measures, MEASURE_SCALE)
        inputs = np.hstack([(measures - arrays["centre"]) * arrays["scale"], meanings])
        calibration = ranker.calibration
        for field in FIELDS:
            rows = (labels["annotated"] if field == "answer" else labels[field] != "").to_numpy()
            targets = labels[field].to_numpy(str)[rows]
            if field == "answer":
                if not has_annotated_answers(snapshot.labels):
                    continue
                calibration = _calibration(
                    inputs[rows], targets, pair_folds(pairs_of(labels[rows]))
                )
            else:
                # The ranker's score, in the first column, is for the answer alone.
                inputs[:, 0] = 0
            if len(targets):
                classes[field] = sorted(set(targets))
                arrays[field] = _fit(inputs[rows], targets)
        return FittedModel(relation, calibration, arrays, metadata)

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        def opportunity(at: Indices, candidates: Indices, first_pass: Floats) -> Floats:
            return self._opportunity(np.column_stack([firms[at], candidates]), first_pass)

        listed = self._ranker.shortlist(firms, role, k)
        if "answer" not in self._classes:
            return listed
        return listed.narrowed(max(SHORTLIST, k)).rescored(opportunity)

    def scores(self, pairs: Pairs) -> Floats:
        # In one order whichever is asked, so that not even rounding can tell the two apart.
        pairs = np.sort(pairs, axis=1)
        first_pass = self._ranker.scores(pairs)
        return self._opportunity(pairs, first_pass) if "answer" in self._classes else first_pass

    def attributes(self, pairs: Pairs, scores: Floats) -> dict[str, Any]:
        fields = [field for field in ATTRIBUTES if field in self._classes]
        logits = self._logits(fields, np.sort(pairs, axis=1), np.zeros(len(pairs), np.float32))
        chances = {
            f: pd.DataFrame(softmax(logits[f], axis=1), columns=self._classes[f]) for f in fields
        }
        reversed_ = pairs[:, 0] > pairs[:, 1]
        return decode_fields(
            self.probabilities(scores), self.is_positive(scores), chances, reversed_
        )

    @classmethod
    def _examples(
        cls, fitted: FittedModel, snapshot: LabelledSnapshot, similarity: SimilarityIndex
    ) -> tuple[pd.DataFrame, Floats, Floats]:
        """Each label both ways round, seen with itself hidden and with its firms newly arrived."""
        labels = snapshot.labels.sample(min(len(snapshot.labels), MAX_LABELS), random_state=0)
        tables, measures, meanings = [], [], []
        ranked = has_annotated_answers(snapshot.labels)
        grouped = list(labels.groupby(pair_folds(pairs_of(labels))))
        for group, table in progress("Describing labelled pairs", grouped, unit="group"):
            pairs = pairs_of(table)
            for seen in (
                snapshot.without_fold(fitted.relation, group),
                snapshot.without_links_of(pairs.ravel()),
            ):
                blind = cls(fitted, seen, similarity)
                first_pass = blind._ranker.scores(pairs) if ranked else np.zeros(len(pairs))
                tables += [table, table.assign(direction=table["direction"].map(flip_direction))]
                for way in (pairs, pairs[:, ::-1]):
                    measures.append(np.column_stack([first_pass, blind._features.measures(way)]))
                    meanings.append(blind._features.meanings(way))
        return (
            pd.concat(tables),
            np.concatenate(measures, dtype=np.float32),
            np.concatenate(meanings),
        )

    @property
    def _classes(self) -> dict[str, list[str]]:
        return dict(self.fitted.metadata["classes"])

    @cached_property
    def _ranker(self) -> TwoStageScorer:
        metadata, arrays = self.fitted.metadata, self.fitted.arrays
        own = {
            name.removeprefix(RANKER): arrays[name] for name in arrays if name.startswith(RANKER)
        }
        fitted = FittedModel(
            self.relation, Calibration(**metadata["calibration"]), own, metadata["ranker"]
        )
        return (Ranker if own else TextOnly)(fitted, self.snapshot, self.similarity)

    @cached_property
    def _features(self) -> PairFeatures:
        return PairFeatures(cast(LabelledSnapshot, self.snapshot), self.similarity)

    def _opportunity(self, pairs: Pairs, first_pass: Floats) -> Floats:
        return _log_odds(self._logits(["answer"], pairs, first_pass)["answer"])

    def _logits(self, fields: list[str], pairs: Pairs, first_pass: Floats) -> dict[str, Floats]:
        arrays = self.fitted.arrays
        logits = {f: np.zeros((len(pairs), len(self._classes[f])), np.float32) for f in fields}
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            rows = slice(start, start + PAIRS_AT_ONCE)
            for turn, way in ((str, pairs[rows]), (flip_direction, pairs[rows, ::-1])):
                measures = np.column_stack([first_pass[rows], self._features.measures(way)])
                standard = (measures - arrays["centre"]) * arrays["scale"]
                inputs = np.hstack([standard, self._features.meanings(way)])
                for field in fields:
                    classes = self._classes[field]
                    order = [classes.index(turn(class_)) for class_ in classes]
                    logits[field][rows] += _apply(arrays[field], inputs)[:, order] / 2
        return logits


def has_annotated_answers(labels: pd.DataFrame) -> bool:
    answers = labels["answer"][labels["annotated"]]
    return all((answers == answer).sum() >= MIN_ANNOTATED for answer in ("yes", "no"))


def _fit(inputs: Floats, targets: np.ndarray) -> Floats:
    """A column of weights for each class in alphabetical order, with the intercepts last."""
    from sklearn.linear_model import LogisticRegression

    weights = np.zeros((inputs.shape[1] + 1, len(set(targets))), np.float32)
    if weights.shape[1] > 1:
        fitted = LogisticRegression(C=REGULARISATION, max_iter=1000, tol=1e-3).fit(inputs, targets)
        # Of two classes, only the second has weights.
        weights[:, -len(fitted.coef_) :] = np.vstack([fitted.coef_.T, fitted.intercept_])
    return weights


def _apply(weights: Floats, inputs: Floats) -> Floats:
    return inputs @ weights[:-1] + weights[-1]


def _log_odds(no_and_yes: Floats) -> Floats:
    return no_and_yes[:, -1] - no_and_yes[:, 0]


def _calibration(inputs: Floats, answers: np.ndarray, groups: Indices) -> Calibration:
    unseen, folds = np.zeros(len(inputs), np.float32), groups % THRESHOLD_FOLDS
    for held in (folds == fold for fold in np.unique(folds)):
        unseen[held] = _log_odds(_apply(_fit(inputs[~held], answers[~held]), inputs[held]))
    return Calibration.fit_to_gold(unseen, answers == "yes")
