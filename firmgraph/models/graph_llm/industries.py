"""A firm's industry, among those that the graph already uses."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from firmgraph.models.graph_llm.model import GraphLanguage
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Indices, blocks, largest, one_hot

SHORTLIST = 4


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
    """`firm, industry, probability`. A firm that resembles no labelled one has no row.

    The probability is the vote times the language model's chance of writing that industry.
    """
    names, shares = shortlists(model.likeness, firms)
    rows, places = np.nonzero(shares > 0)
    asked = zip(firms[rows].tolist(), names[rows, places].tolist(), strict=True)
    evidence = np.full(shares.shape, -np.inf)
    evidence[rows, places] = np.log(shares[rows, places]) + model.answers_to(
        [model.view.prompts.industry(firm, industry) for firm, industry in asked]
    )
    rows = np.unique(rows)
    chances = softmax(evidence[rows], axis=1)
    best = {"industry": names[rows, chances.argmax(axis=1)], "probability": chances.max(axis=1)}
    return pd.DataFrame({"firm": firms[rows], **best})
