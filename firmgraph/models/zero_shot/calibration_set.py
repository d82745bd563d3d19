"""Pairs with known answers, on which a language model's "yes" is calibrated."""

import hashlib
from dataclasses import dataclass

import numpy as np

from firmgraph.domain.relations import Relation
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.labelled import LabelledSnapshot, pairs_of
from firmgraph.models.core.snapshot import Snapshot, canonical
from firmgraph.runtime.arrays import Floats, Mask, Pairs

# Two numbers are fitted, and every pair costs the user a question.
SIZE = 100
MIN_OF_EACH = 10


@dataclass(frozen=True, eq=False)
class CalibrationSet:
    pairs: Pairs
    labels: Mask
    # The log of how much rarer a "yes" is in use than among these pairs.
    log_prior_ratio: float = 0.0

    def calibration(self, scores: Floats, rows: Mask) -> Calibration:
        if len(set(self.labels[rows])) < 2:
            return Calibration(intercept=-self.log_prior_ratio)
        fitted = Calibration.fit_to_gold(scores[rows], self.labels[rows])
        return Calibration(fitted.slope, fitted.intercept - self.log_prior_ratio, fitted.threshold)


def calibration_set(relation: Relation, snapshot: Snapshot) -> CalibrationSet | None:
    """Annotated pairs for collaboration. Otherwise known links, each beside a random non-link."""
    log_prior_ratio = 0.0
    if isinstance(snapshot, LabelledSnapshot):
        gold = snapshot.labels[snapshot.labels["annotated"]]
        gold = gold.iloc[stable_order(snapshot, pairs_of(gold))[:SIZE]]
        pairs, labels = pairs_of(gold), (gold["answer"] == "yes").to_numpy()
    else:
        every, size = snapshot.links[relation], len(snapshot)
        links = every[stable_order(snapshot, every)[: SIZE // 2]]
        others, rows = links.copy(), np.arange(len(links))
        others[rows, rows % 2] = np.random.default_rng(0).integers(size, size=len(links))
        others = others[(others[:, 0] != others[:, 1]) & ~snapshot.has_link(relation, others)]
        pairs, labels = (
            np.concatenate([links, others]),
            np.arange(len(links) + len(others)) < len(links),
        )
        possible = size * (size - 1) / (2 if relation.symmetric else 1)
        log_prior_ratio = float(np.log(max(possible - len(every), 1) / max(len(every), 1)))
    if min(labels.sum(), (~labels).sum()) < MIN_OF_EACH:
        return None
    return CalibrationSet(canonical(pairs, relation), labels, log_prior_ratio)


def stable_order(snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
    """A random order that holds as the graph grows, so that the first pairs stay cached."""
    ids = (sorted(snapshot.firms[i].id for i in pair) for pair in pairs.tolist())
    return np.argsort(
        [hashlib.sha256(repr(pair).encode()).hexdigest() for pair in ids], kind="stable"
    )
