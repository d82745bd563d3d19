"""The gold that collaboration models are measured on, divided into folds."""

import numpy as np
import pandas as pd

from firmgraph.domain.labels import ANNOTATED_GOLD, ATTRIBUTES, Stratum
from firmgraph.domain.models import MIN_COLLABORATIONS
from firmgraph.domain.relations import Relation
from firmgraph.domain.requests import FOLDS
from firmgraph.errors import ModelError
from firmgraph.models.core.labelled import LabelledSnapshot, flip_directions, label_pairs
from firmgraph.models.typed.model import has_annotated_answers

# Draws of a replacement firm, after which a link goes without a negative.
NEGATIVE_DRAWS = 10


def gold_with_folds(snapshot: LabelledSnapshot) -> tuple[pd.DataFrame, str]:
    """The gold with a `fold` column, and the name of its source.

    It is the annotated pairs or, failing those, the known collaborations and sampled negatives.
    """
    labels = snapshot.labels
    rng = np.random.default_rng(0)
    if len(snapshot.links[Relation.COLLABORATION]) < 2 * MIN_COLLABORATIONS:
        raise ModelError(
            f"A collaboration benchmark needs {2 * MIN_COLLABORATIONS} known collaborations "
            'or pairs annotated "yes".'
        )
    if has_annotated_answers(labels):
        gold = labels[labels["annotated"]]
        gold = gold.assign(fold=_assign_folds(gold, len(snapshot), rng))
        return gold.reset_index(drop=True), ANNOTATED_GOLD

    links = labels[labels["answer"] == "yes"].sample(frac=1, random_state=0)
    is_duplicate = pd.DataFrame(np.sort(label_pairs(links), axis=1)).duplicated().to_numpy()
    links = links[~is_duplicate]
    links = links.assign(fold=_assign_folds(links, len(snapshot), rng))
    strata = np.resize([Stratum.RANDOM.value, Stratum.SAME_INDUSTRY.value], len(links))
    links = links.assign(stratum=strata)
    gold = pd.concat([links, _sample_negatives(snapshot, links, rng)], ignore_index=True)
    # Stored links all start at the provider, which would give the direction away.
    return swap_pairs(gold, rng.random(len(gold)) < 0.5), "known collaborations"


def swap_pairs(gold: pd.DataFrame, swapped: np.ndarray) -> pd.DataFrame:
    """The gold with these rows reversed: their firms exchanged and their direction flipped."""
    ends = np.where(swapped[:, None], label_pairs(gold)[:, ::-1], label_pairs(gold))
    return flip_directions(gold, swapped).assign(a=ends[:, 0], b=ends[:, 1])


def _assign_folds(gold: pd.DataFrame, firm_count: int, rng: np.random.Generator) -> np.ndarray:
    """Each pair's fold: that of its higher-degree firm, so that a hub is held out in few folds."""
    pairs = label_pairs(gold)
    # The random fraction breaks ties between firms of equal degree.
    degrees = np.bincount(pairs.ravel(), minlength=firm_count) + rng.random(firm_count)
    anchors = pairs[np.arange(len(pairs)), degrees[pairs].argmax(axis=1)]
    anchor_codes = np.unique(anchors, return_inverse=True)[1]
    return rng.permutation(anchor_codes.max() + 1)[anchor_codes] % FOLDS


def _sample_negatives(
    snapshot: LabelledSnapshot, links: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """A negative for each link, in its fold, made by replacing one of its ends.

    By the link's stratum, the replacement is any firm or one of that end's industry.
    """
    industries = np.unique([firm.industry for firm in snapshot.firms], return_inverse=True)[1]
    pairs = label_pairs(links).copy()
    for pair, stratum in zip(pairs, links["stratum"], strict=True):
        end = rng.integers(2)
        pool = np.flatnonzero((industries == industries[pair[end]]) | (stratum == Stratum.RANDOM))
        candidates = np.tile(pair, (NEGATIVE_DRAWS, 1))
        candidates[:, end] = rng.choice(pool, NEGATIVE_DRAWS)
        usable = ~snapshot.is_known(Relation.COLLABORATION, candidates) & (
            candidates[:, 0] != candidates[:, 1]
        )
        # -1 marks a link for which no negative was found.
        pair[:] = candidates[usable][0] if usable.any() else -1
    empty_fields = dict.fromkeys([*ATTRIBUTES, "annotation_id"], "")
    negatives = links.assign(a=pairs[:, 0], b=pairs[:, 1], answer="no", **empty_fields)
    return negatives[pairs[:, 0] >= 0]
