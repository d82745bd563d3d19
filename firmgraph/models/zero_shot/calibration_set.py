"""Pairs with known answers, on which a language model's answers are calibrated."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.domain.relations import Relation
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.labelled import LabelledSnapshot, flip_directions, label_pairs
from firmgraph.models.core.snapshot import Snapshot, canonical
from firmgraph.runtime.arrays import Floats, Mask, Pairs

# Few pairs will do, since Platt scaling fits two numbers, and each pair costs the user a prompt.
MAX_PAIRS = 100
MIN_PER_CLASS = 10


@dataclass(frozen=True, eq=False)
class CalibrationSet:
    pairs: Pairs
    labels: Mask
    # The log of how much rarer a "yes" is in use than among these pairs.
    log_prior_ratio: float = 0.0

    def fit(self, scores: Floats, rows: Mask) -> Calibration:
        """Platt scaling on these rows, with the intercept corrected to the real prior."""
        if len(set(self.labels[rows])) < 2:
            return Calibration(intercept=-self.log_prior_ratio)
        fitted = Calibration.fit_to_gold(scores[rows], self.labels[rows])
        return Calibration(fitted.slope, fitted.intercept - self.log_prior_ratio, fitted.threshold)


def calibration_set(relation: Relation, snapshot: Snapshot) -> CalibrationSet | None:
    """The pairs to calibrate on, or None if either class has too few.

    They are annotated pairs for collaboration, and otherwise known links and random non-links.
    """
    if isinstance(snapshot, LabelledSnapshot):
        pairs, labels = _annotated_pairs(snapshot)
        log_prior_ratio = 0.0
    else:
        pairs, labels = _links_and_negatives(relation, snapshot)
        log_prior_ratio = _log_odds_against_link(relation, snapshot)
    if min(labels.sum(), (~labels).sum()) < MIN_PER_CLASS:
        return None
    return CalibrationSet(canonical(pairs, relation), labels, log_prior_ratio)


def attribute_labels(snapshot: LabelledSnapshot) -> pd.DataFrame:
    """Some labels that give a strength, type or direction, each with its lower firm first.

    Annotated pairs come first, because those are already asked about to calibrate the "yes".
    """
    labels = snapshot.labels[(snapshot.labels[list(ATTRIBUTES)] != "").any(axis=1)]
    labels = labels.iloc[stable_order(snapshot, label_pairs(labels))]
    labels = labels.sort_values("annotated", ascending=False, kind="stable")[: MAX_PAIRS // 2]
    pairs = label_pairs(labels)
    flipped = flip_directions(labels, pairs[:, 0] > pairs[:, 1])
    return flipped.assign(a=pairs.min(axis=1), b=pairs.max(axis=1))


def stable_order(snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
    """The indices of the pairs, ordered by a hash of their firms' ids.

    This shuffle does not change as the graph grows, so the first pairs' replies stay cached.
    """
    id_pairs = (sorted(snapshot.firms[i].id for i in pair) for pair in pairs.tolist())
    hashes = [hashlib.sha256(repr(ids).encode()).hexdigest() for ids in id_pairs]
    return np.argsort(hashes, kind="stable")


def _annotated_pairs(snapshot: LabelledSnapshot) -> tuple[Pairs, Mask]:
    gold = snapshot.labels[snapshot.labels["annotated"]]
    gold = gold.iloc[stable_order(snapshot, label_pairs(gold))[:MAX_PAIRS]]
    return label_pairs(gold), (gold["answer"] == "yes").to_numpy()


def _links_and_negatives(relation: Relation, snapshot: Snapshot) -> tuple[Pairs, Mask]:
    """Some known links, then the non-links made by replacing one end of each at random."""
    all_links = snapshot.links[relation]
    links = all_links[stable_order(snapshot, all_links)[: MAX_PAIRS // 2]]
    negatives = links.copy()
    rows = np.arange(len(links))
    negatives[rows, rows % 2] = np.random.default_rng(0).integers(len(snapshot), size=len(links))
    is_non_link = (negatives[:, 0] != negatives[:, 1]) & ~snapshot.has_link(relation, negatives)
    pairs = np.concatenate([links, negatives[is_non_link]])
    return pairs, np.arange(len(pairs)) < len(links)


def _log_odds_against_link(relation: Relation, snapshot: Snapshot) -> float:
    """The log of the graph's ratio of non-links to links."""
    firm_count = len(snapshot)
    link_count = len(snapshot.links[relation])
    pair_count = firm_count * (firm_count - 1) / (2 if relation.symmetric else 1)
    return float(np.log(max(pair_count - link_count, 1) / max(link_count, 1)))
