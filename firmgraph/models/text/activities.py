"""A prior on who sells to whom, by business activity. It needs no links.

`activities.csv` is model-written, from general knowledge and from no data set's links. A row has an
activity's name, a description, Chinese keywords (mainland and Taiwanese words, all in Simplified
script), and the ids of the activities that buy from it.
"""

import csv
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
from scipy import sparse
from scipy.special import softmax

from firmgraph.domain.firms import Firm
from firmgraph.models.linalg.kernels import top_k_columns
from firmgraph.models.linalg.matrices import blocks, l1_normalise_rows, l2_normalise_rows
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.keywords import KeywordIndex
from firmgraph.runtime.arrays import Floats, Indices, Mask
from firmgraph.runtime.progress import progress

BUYER_WEIGHTS = {"main_buyers": 9, "regular_buyers": 3, "minor_buyers": 1}
# An activity whose buyers weigh less than this sells the rest to households and governments.
FULL_SALES = 40
SMOOTHING = 0.15

ACTIVITIES_PER_FIRM = 4
# The weight of the embedding's cosine beside the keywords', and of the industry beside the profile.
EMBEDDING_WEIGHT = 0.7
INDUSTRY_WEIGHT = 0.35
TEMPERATURE = 0.1
# A firm's shares sum to 0 if its best match is at most the first, and to 1 from the second.
CHANCE_MATCH, SURE_MATCH = 0.2, 0.33


def activity_names() -> list[str]:
    """Plural noun phrases, such as "wafer foundries"."""
    return [row["name"] for row in _table()]


@cache
def flows() -> Floats:
    """Row i: how the sales of activity i spread over the buying activities. Sums to at most 1."""
    weights = _buyer_weights()
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), FULL_SALES)


@cache
def usual_buyers() -> Mask:
    """Row i: the main and regular buyers of activity i."""
    return _buyer_weights() >= BUYER_WEIGHTS["regular_buyers"]


@cache
def smoothed_flows() -> Floats:
    """`flows`, with a little spread to activities that are described in like words.

    It still gives a direction where a firm's activity was narrowly missed, so it suits scores.
    A reason must rest on `usual_buyers`, which holds only what the table says.
    """
    alike = _keywords().cosines([(_english_text(row), row["chinese"]) for row in _table()])
    np.fill_diagonal(alike, 0)
    spread = SMOOTHING * l1_normalise_rows(alike**2)
    np.fill_diagonal(spread, 1 - SMOOTHING)
    return spread @ flows() @ spread.T


def activity_shares(
    firms: Sequence[Firm], encoder: Encoder, embeddings: Floats | None = None
) -> sparse.csr_array:
    """Row i: the shares of firm i's likeliest activities, from its profiles and its industry.

    A row depends on no other firm. It sums to 1, or to less if the firm fits no activity well.
    `embeddings` is `encoder.firm_vectors(firms)`, for a caller that already has it.
    """
    shape = (len(firms), len(_table()))
    described = np.flatnonzero([bool(firm.profiles or firm.industry) for firm in firms])
    if not len(described):
        return sparse.csr_array(shape, dtype=np.float32)
    if embeddings is None:
        embeddings = encoder.firm_vectors(firms)
    activities = encoder.encode([_english_text(row) for row in _table()])
    labels, label_of = np.unique([firm.industry for firm in firms], return_inverse=True)
    label_vectors = encoder.encode(labels.tolist()) * (labels != "")[:, None]
    by_label = _matches([[label] for label in labels], label_vectors, activities)

    columns, values = [], []
    firm_blocks = list(blocks(described, len(activities)))
    for block in progress("Finding firms' activities", firm_blocks, len(firm_blocks)):
        by_profile = _matches([firms[i].profiles for i in block], embeddings[block], activities)
        top, weights = _likeliest(by_profile, by_label[label_of[block]])
        columns.append(top)
        values.append(weights)
    cells = np.array([described.repeat(ACTIVITIES_PER_FIRM), np.vstack(columns).ravel()], np.int32)
    shares = sparse.csr_array((np.vstack(values).ravel(), cells), shape, np.float32)
    shares.eliminate_zeros()
    return shares


def _buyer_weights() -> Floats:
    position = {row["id"]: i for i, row in enumerate(_table())}
    weights = np.zeros((len(position), len(position)), np.float32)
    for seller, row in enumerate(_table()):
        for column, weight in BUYER_WEIGHTS.items():
            weights[seller, [position[buyer] for buyer in row[column].split()]] = weight
    return weights


def _matches(texts: Sequence[Sequence[str]], vectors: Floats, activities: Floats) -> Floats:
    """How well each group of texts, with its embedding, matches each activity. Zero if empty."""
    # Without their centre, the cosines of different encoders are on much the same scale.
    centre = activities.mean(axis=0)
    cosines = l2_normalise_rows(vectors - centre) @ l2_normalise_rows(activities - centre).T
    cosines *= vectors.any(axis=1, keepdims=True)
    return _keywords().cosines(texts) + EMBEDDING_WEIGHT * cosines


def _likeliest(by_profile: Floats, by_industry: Floats) -> tuple[Indices, Floats]:
    """Each firm's best-matching activities, and their shares."""
    matches = by_profile + INDUSTRY_WEIGHT * by_industry
    top = top_k_columns(matches, ACTIVITIES_PER_FIRM)
    shares = softmax(np.take_along_axis(matches, top, axis=1) / TEMPERATURE, axis=1)
    best = np.maximum(by_profile, by_industry).max(axis=1, keepdims=True)
    return top, shares * np.interp(best, (CHANCE_MATCH, SURE_MATCH), (0, 1))


@cache
def _table() -> list[dict[str, str]]:
    text = files(__package__).joinpath("activities.csv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


@cache
def _keywords() -> KeywordIndex:
    return KeywordIndex([(_english_text(row), row["chinese"]) for row in _table()])


def _english_text(row: dict[str, str]) -> str:
    return f"{row['name']}: {row['description']}"
