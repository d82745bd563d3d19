"""A firm's industry, among those that the graph already uses."""

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from firmgraph.models.graph_llm.model import GraphLanguage
from firmgraph.models.likeness import Likeness
from firmgraph.models.loops import largest
from firmgraph.models.matrices import Floats, Indices, blocks, one_hot

SHORTLIST = 4
WEIGHTS = (0.0, 0.05, 0.1, 0.2, 0.5, 1.0)
MOST_TO_FIT_ON = 100


def shortlists(likeness: Likeness, firms: Indices) -> tuple[np.ndarray, Floats]:
    """The commonest industries of firms with a similar profile, and their shares of the vote."""
    names, codes = np.unique(["", *(f.industry for f in likeness.firms)], return_inverse=True)
    # The third view is left out, because it is told a firm's industry.
    similar = likeness.neighbours["meaning"] + likeness.neighbours["wording"]
    columns, shares = [], []
    for block in blocks(firms, len(names)):
        votes = (similar[block] @ one_hot(codes[1:])).toarray()
        columns.append(largest(votes, SHORTLIST))
        shares.append(np.take_along_axis(votes, columns[-1], axis=1))
    return names[np.concatenate(columns)], np.concatenate(shares)


def predicted(model: GraphLanguage, firms: Indices) -> pd.DataFrame:
    """`firm, industry, probability`. A firm that resembles no labelled one has no row."""
    firms, names, votes, said = _evidence(model, firms)
    chances = softmax(votes + model.trained.notes["industry_weight"] * said, axis=1)
    best = names[range(len(firms)), chances.argmax(axis=1)]
    return pd.DataFrame({"firm": firms, "industry": best, "probability": chances.max(axis=1)})


def fitted_weight(model: GraphLanguage) -> float:
    """How far the language model is to be trusted beside the vote. A small one is hardly at all."""
    true = np.array([firm.industry for firm in model.snapshot.firms])
    labelled = np.random.default_rng(1).permutation(np.flatnonzero(true != ""))
    if not len(labelled):
        return 0.0
    firms, names, votes, said = _evidence(
        model, labelled[: min(model.recipe.steps, MOST_TO_FIT_ON)]
    )
    right = (names == true[firms, None]) & np.isfinite(votes)
    return max(WEIGHTS, key=lambda weight: log_softmax(votes + weight * said, axis=1)[right].sum())


def _evidence(model: GraphLanguage, firms: Indices) -> tuple[Indices, np.ndarray, Floats, Floats]:
    """For the firms with any vote: each industry, the log of its votes, and of being written."""
    names, shares = shortlists(model.likeness, firms)
    voted = shares.any(axis=1)
    firms, names, shares = firms[voted], names[voted], shares[voted]
    rows, places = np.nonzero(shares)
    asked = zip(firms[rows].tolist(), names[rows, places].tolist(), strict=True)
    votes, said = np.full_like(shares, -np.inf), np.zeros_like(shares)
    votes[rows, places] = np.log(shares[rows, places])
    said[rows, places] = model.answers_to([model.view.prompts.industry(*one) for one in asked])
    return firms, names, votes, said
