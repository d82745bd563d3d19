"""Pairs with known answers, on which a language model's "yes" is calibrated."""

import hashlib
from dataclasses import dataclass

import numpy as np

from firmgraph.domain import Relation
from firmgraph.models.calibration import Calibration
from firmgraph.models.labelled import LabelledSnapshot, pairs_of
from firmgraph.models.matrices import Floats, Mask, Pairs
from firmgraph.models.snapshot import Snapshot, canonical

# Two numbers are fitted, and every pair costs the user a question.
SIZE = 100
FEWEST_OF_EACH = 10


@dataclass(frozen=True, eq=False)
class Reference:
    pairs: Pairs
    labels: Mask
    # The log of how much rarer a "yes" is in use than among these pairs.
    rarity: float = 0.0

    def calibration(self, scores: Floats, rows: Mask) -> Calibration:
        if len(set(self.labels[rows])) < 2:
            return Calibration(intercept=-self.rarity)
        fitted = Calibration.fit_to_gold(scores[rows], self.labels[rows])
        return Calibration(fitted.slope, fitted.intercept - self.rarity, fitted.threshold)


def reference_pairs(relation: Relation, snapshot: Snapshot) -> Reference | None:
    """Annotated pairs for collaboration. Otherwise known links, each beside a random non-link."""
    rarity = 0.0
    if isinstance(snapshot, LabelledSnapshot):
        gold = snapshot.labels[snapshot.labels["annotated"]]
        gold = gold.iloc[lottery(snapshot, pairs_of(gold))[:SIZE]]
        pairs, labels = pairs_of(gold), (gold["answer"] == "yes").to_numpy()
    else:
        every, size = snapshot.links[relation], len(snapshot)
        links = every[lottery(snapshot, every)[: SIZE // 2]]
        others, rows = links.copy(), np.arange(len(links))
        others[rows, rows % 2] = np.random.default_rng(0).integers(size, size=len(links))
        others = others[(others[:, 0] != others[:, 1]) & ~snapshot.has_link(relation, others)]
        pairs, labels = (
            np.concatenate([links, others]),
            np.arange(len(links) + len(others)) < len(links),
        )
        possible = size * (size - 1) / (2 if relation.symmetric else 1)
        rarity = float(np.log(max(possible - len(every), 1) / max(len(every), 1)))
    if min(labels.sum(), (~labels).sum()) < FEWEST_OF_EACH:
        return None
    return Reference(canonical(pairs, relation), labels, rarity)


def lottery(snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
    """A random order that holds as the graph grows, so that the first pairs stay cached."""
    ids = (sorted(snapshot.firms[i].id for i in pair) for pair in pairs.tolist())
    return np.argsort(
        [hashlib.sha256(repr(pair).encode()).hexdigest() for pair in ids], kind="stable"
    )
