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

from firmgraph.domain import ATTRIBUTES, FIELDS, Relation, Role, flipped
from firmgraph.models.calibration import Calibration
from firmgraph.models.confidence import chosen_fields
from firmgraph.models.labelled import LabelledSnapshot, pairs_of
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Indices, Pairs, column_scales
from firmgraph.models.ranker.model import Ranker, ranker_for
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.scorer import Shortlister, Trained
from firmgraph.models.shortlist import Shortlist
from firmgraph.models.snapshot import Snapshot, groups_of
from firmgraph.models.typed.features import PairFeatures
from firmgraph.progress import progress

FEWEST_PARTNERSHIPS = 20
# Of each answer, among annotated pairs. With fewer, the ranker alone says how likely a pair is.
FEWEST_ANNOTATED = 10
MAX_LABELS = 10_000
SHORTLIST = 30
MEASURE_SCALE = 0.3
REGULARISATION = 0.3
THRESHOLD_FOLDS = 5
PAIRS_AT_ONCE = 4096
RANKER = "ranker."


class Typed(Shortlister):
    name = "typed"

    @classmethod
    def train(cls, relation: Relation, snapshot: Snapshot, likeness: Likeness) -> Trained:
        snapshot = cast(LabelledSnapshot, snapshot)
        model = ranker_for(relation, snapshot)
        ranker = model.train(relation, snapshot, likeness)
        arrays = {RANKER + name: array for name, array in ranker.arrays.items()}
        classes: dict[str, list[str]] = {}
        notes = {
            "ranker": ranker.notes,
            "calibration": asdict(ranker.calibration),
            "classes": classes,
        }
        headless = Trained(relation, ranker.calibration, arrays, notes)
        labels, measures, meanings = cls._examples(headless, snapshot, likeness)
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
                calibration = _calibration(inputs[rows], targets, groups_of(pairs_of(labels[rows])))
            else:
                # The ranker's score, in the first column, is for the answer alone.
                inputs[:, 0] = 0
            if len(targets):
                classes[field] = sorted(set(targets))
                arrays[field] = _fit(inputs[rows], targets)
        return Trained(relation, calibration, arrays, notes)

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        def opportunity(at: Indices, candidates: Indices, rough: Floats) -> Floats:
            return self._opportunity(np.column_stack([firms[at], candidates]), rough)

        listed = self._ranker.shortlist(firms, role, k)
        if "answer" not in self._classes:
            return listed
        return listed.narrowed(max(SHORTLIST, k)).rescored(opportunity)

    def scores(self, pairs: Pairs) -> Floats:
        # In one order whichever is asked, so that not even rounding can tell the two apart.
        pairs = np.sort(pairs, axis=1)
        rough = self._ranker.scores(pairs)
        return self._opportunity(pairs, rough) if "answer" in self._classes else rough

    def attributes(self, pairs: Pairs, scores: Floats) -> dict[str, Any]:
        fields = [field for field in ATTRIBUTES if field in self._classes]
        logits = self._logits(fields, np.sort(pairs, axis=1), np.zeros(len(pairs), np.float32))
        chances = {
            f: pd.DataFrame(softmax(logits[f], axis=1), columns=self._classes[f]) for f in fields
        }
        reversed_ = pairs[:, 0] > pairs[:, 1]
        return chosen_fields(self.probabilities(scores), self.answers(scores), chances, reversed_)

    @classmethod
    def _examples(
        cls, trained: Trained, snapshot: LabelledSnapshot, likeness: Likeness
    ) -> tuple[pd.DataFrame, Floats, Floats]:
        """Each label both ways round, seen with itself hidden and with its firms newly arrived."""
        labels = snapshot.labels.sample(min(len(snapshot.labels), MAX_LABELS), random_state=0)
        tables, measures, meanings = [], [], []
        ranked = has_annotated_answers(snapshot.labels)
        grouped = list(labels.groupby(groups_of(pairs_of(labels))))
        for group, table in progress("Describing labelled pairs", grouped, unit="group"):
            pairs = pairs_of(table)
            for seen in (
                snapshot.without_group(trained.relation, group),
                snapshot.without_links_of(pairs.ravel()),
            ):
                blind = cls(trained, seen, likeness)
                rough = blind._ranker.scores(pairs) if ranked else np.zeros(len(pairs))
                tables += [table, table.assign(direction=table["direction"].map(flipped))]
                for way in (pairs, pairs[:, ::-1]):
                    measures.append(np.column_stack([rough, blind._features.measures(way)]))
                    meanings.append(blind._features.meanings(way))
        return (
            pd.concat(tables),
            np.concatenate(measures, dtype=np.float32),
            np.concatenate(meanings),
        )

    @property
    def _classes(self) -> dict[str, list[str]]:
        return dict(self.trained.notes["classes"])

    @cached_property
    def _ranker(self) -> Shortlister:
        notes, arrays = self.trained.notes, self.trained.arrays
        own = {
            name.removeprefix(RANKER): arrays[name] for name in arrays if name.startswith(RANKER)
        }
        trained = Trained(self.relation, Calibration(**notes["calibration"]), own, notes["ranker"])
        return (Ranker if own else TextOnly)(trained, self.snapshot, self.likeness)

    @cached_property
    def _features(self) -> PairFeatures:
        return PairFeatures(cast(LabelledSnapshot, self.snapshot), self.likeness)

    def _opportunity(self, pairs: Pairs, rough: Floats) -> Floats:
        return _log_odds(self._logits(["answer"], pairs, rough)["answer"])

    def _logits(self, fields: list[str], pairs: Pairs, rough: Floats) -> dict[str, Floats]:
        arrays = self.trained.arrays
        logits = {f: np.zeros((len(pairs), len(self._classes[f])), np.float32) for f in fields}
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            rows = slice(start, start + PAIRS_AT_ONCE)
            for turn, way in ((str, pairs[rows]), (flipped, pairs[rows, ::-1])):
                measures = np.column_stack([rough[rows], self._features.measures(way)])
                standard = (measures - arrays["centre"]) * arrays["scale"]
                inputs = np.hstack([standard, self._features.meanings(way)])
                for field in fields:
                    classes = self._classes[field]
                    order = [classes.index(turn(class_)) for class_ in classes]
                    logits[field][rows] += _apply(arrays[field], inputs)[:, order] / 2
        return logits


def has_annotated_answers(labels: pd.DataFrame) -> bool:
    answers = labels["answer"][labels["annotated"]]
    return all((answers == answer).sum() >= FEWEST_ANNOTATED for answer in ("yes", "no"))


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
