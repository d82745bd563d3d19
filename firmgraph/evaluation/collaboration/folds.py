"""The gold that collaboration models are measured on, dealt into folds."""

import numpy as np
import pandas as pd

from firmgraph.domain.labels import ATTRIBUTES, Stratum
from firmgraph.domain.models import MIN_COLLABORATIONS
from firmgraph.domain.relations import Relation
from firmgraph.domain.requests import FOLDS
from firmgraph.errors import ModelError
from firmgraph.models.core.labelled import LabelledSnapshot, flip_directions, pairs_of
from firmgraph.models.typed.model import has_annotated_answers

TRIES = 10


def gold_of(snapshot: LabelledSnapshot) -> tuple[pd.DataFrame, str]:
    """The annotated pairs or, failing those, the known collaborations; and which it is."""
    labels, rng = snapshot.labels, np.random.default_rng(0)
    if len(snapshot.links[Relation.COLLABORATION]) < 2 * MIN_COLLABORATIONS:
        raise ModelError(
            f"A collaboration benchmark needs {2 * MIN_COLLABORATIONS} known collaborations "
            'or pairs annotated "yes".'
        )
    if has_annotated_answers(labels):
        gold = labels[labels["annotated"]]
        return gold.assign(fold=_folds(gold, len(snapshot), rng)).reset_index(
            drop=True
        ), "annotated pairs"
    links = labels[labels["answer"] == "yes"].sample(frac=1, random_state=0)
    links = links[~pd.DataFrame(np.sort(pairs_of(links), axis=1)).duplicated().to_numpy()]
    links = links.assign(fold=_folds(links, len(snapshot), rng))
    strata = np.resize([Stratum.RANDOM.value, Stratum.SAME_INDUSTRY.value], len(links))
    links = links.assign(stratum=strata)
    gold = pd.concat([links, _non_links(snapshot, links, rng)], ignore_index=True)
    # Stored links all start at the provider, which would give the direction away.
    return swapped_where(gold, rng.random(len(gold)) < 0.5), "known collaborations"


def swapped_where(gold: pd.DataFrame, swapped: np.ndarray) -> pd.DataFrame:
    ends = np.where(swapped[:, None], pairs_of(gold)[:, ::-1], pairs_of(gold))
    return flip_directions(gold, swapped).assign(a=ends[:, 0], b=ends[:, 1])


def _folds(gold: pd.DataFrame, firms: int, rng: np.random.Generator) -> np.ndarray:
    """A pair goes with its better-connected firm, so that a hub is held out in few folds."""
    pairs = pairs_of(gold)
    degrees = np.bincount(pairs.ravel(), minlength=firms) + rng.random(firms)
    anchors = pairs[np.arange(len(pairs)), degrees[pairs].argmax(axis=1)]
    ranks = np.unique(anchors, return_inverse=True)[1]
    return rng.permutation(ranks.max() + 1)[ranks] % FOLDS


def _non_links(
    snapshot: LabelledSnapshot, links: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Each link with one end replaced: by any firm, or by one of that end's industry."""
    industries = np.unique([firm.industry for firm in snapshot.firms], return_inverse=True)[1]
    pairs = pairs_of(links).copy()
    for pair, stratum in zip(pairs, links["stratum"], strict=True):
        end = rng.integers(2)
        pool = np.flatnonzero((industries == industries[pair[end]]) | (stratum == Stratum.RANDOM))
        drawn = np.tile(pair, (TRIES, 1))
        drawn[:, end] = rng.choice(pool, TRIES)
        unknown = ~snapshot.is_known(Relation.COLLABORATION, drawn) & (drawn[:, 0] != drawn[:, 1])
        pair[:] = drawn[unknown][0] if unknown.any() else -1
    blank = dict.fromkeys([*ATTRIBUTES, "annotation_id"], "")
    return links.assign(a=pairs[:, 0], b=pairs[:, 1], answer="no", **blank)[pairs[:, 0] >= 0]
