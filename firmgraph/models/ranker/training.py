"""Fits the ranker: a linear model from the starting weights, networks beside it, a first pass."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from firmgraph.domain.models import LINKS_AND_TEXT, LINKS_ONLY, PRIOR_AND_LINKS, PRIOR_AND_TEXT
from firmgraph.domain.relations import Relation
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.masking import Examples, MaskingRound
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.ranker import ensemble, linear, network
from firmgraph.models.ranker.examples import TrainingSet
from firmgraph.models.ranker.features import Features
from firmgraph.models.ranker.starting_weights import starting_weights
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats

# Non-links are down-weighted in training, because links are so rare. Calibration undoes this.
NON_LINK_DISCOUNT = 0.1
# With no link to calibrate on, a firm is taken to have this many partners in each role,
ASSUMED_PARTNERS = 1
# no lead is likelier than not,
ASSUMED_CEILING = 0.5
# and "yes" goes to this share of all pairs.
YES_SHARE = 0.12

# The signals that are cheap enough for the first pass over all pairs, which uses the traits too.
# Their weights here are good enough to find hard non-links before training.
FIRST_PASS = {
    "combined: firms like a link to b": 1.0,
    "combined: a links to firms like b": 1.0,
    "combined: firms like a link to firms like b": 1.0,
    "industry: firms like a link to b": 0.3,
    "industry: a links to firms like b": 0.3,
    "industry: firms like a link to firms like b": 0.3,
    "b is among a's nearest": 1.0,
    "a is among b's nearest": 1.0,
    "a names b": 1.0,
    "b names a": 1.0,
    "a's competitors link to b": 1.0,
    "a links to b's competitors": 1.0,
    "prior: listed buyers": 0.5,
    "customers in common": 0.5,
    "suppliers in common": 0.5,
    "periods": 1.0,
    "ended lately": 1.0,
    "paths: two steps": 0.5,
    "paths: firms near a link to b": 1.0,
    "paths: a links to firms near b": 1.0,
}


def fit(
    relation: Relation,
    snapshot: Snapshot,
    similarity: SimilarityIndex,
    rounds: Sequence[Callable[[], MaskingRound]],
) -> FittedModel:
    start = starting_weights(relation)
    features = Features(relation, snapshot, similarity)
    # Features with a starting weight are kept even if this graph lacks them, for firms added later.
    names = list(dict.fromkeys([*ensemble.COVERAGE, *features.informative, *start]))
    untrained = {name: weight for name, weight in FIRST_PASS.items() if name in names}
    first_pass = [*untrained, *(name for name in names if name in features.traits)]
    first, second = relation.roles[0], relation.roles[-1]
    untrained |= {f"a: {second}s": 0.5, f"b: {first}s": 0.5, "a: size": 0.5, "b: size": 0.5}
    data = TrainingSet.collect(rounds, similarity, names, untrained)
    examples = data.examples
    members = ensemble.holding_out(examples.firms, examples.candidates)
    weights = np.where(examples.labels, 1, NON_LINK_DISCOUNT).astype(np.float32) * examples.weights
    link_count = snapshot.link_count(relation)

    starting = np.array([start.get(name, 0) for name in names], np.float32)
    can_learn = _has_both_labels(examples, members)
    if can_learn:
        arrays = ensemble.fit(data, weights, starting, link_count)
        # The graph-language model reads standardised features, with or without networks.
        if "centre" not in arrays:
            arrays |= network.feature_ranges(data.inputs)
    else:
        arrays = {"linear": ensemble.starting_members(starting)}
    scores = ensemble.out_of_fold(ensemble.member_scores(arrays, data.inputs), members)
    if can_learn:
        calibration = Calibration.fit(scores, examples).with_ceiling(scores, examples.labels)
    else:
        calibration = _assumed_calibration(scores, examples, len(snapshot))
    if len(scores):
        odds = expit(calibration.log_odds(scores) - np.log(NON_LINK_DISCOUNT))
        arrays["quick"] = _distil(data.columns(first_pass), scores, weights * odds)
    else:
        arrays["quick"] = np.array([untrained.get(name, 0) for name in first_pass], np.float32)

    if snapshot.has_profile.any():
        basis = LINKS_AND_TEXT if can_learn else PRIOR_AND_TEXT
    else:
        basis = LINKS_ONLY if can_learn else PRIOR_AND_LINKS
    learned_links = link_count if can_learn else 0
    metadata = {"features": names, "first_pass": first_pass, "basis": basis, "links": learned_links}
    return FittedModel(relation, calibration, arrays, metadata)


def _has_both_labels(examples: Examples, members: np.ndarray) -> bool:
    """Whether every member is left with a link and a non-link to learn from."""
    return all(len(set(members[examples.labels == label])) > 1 for label in (True, False))


def _assumed_calibration(scores: Floats, examples: Examples, firm_count: int) -> Calibration:
    """A guess for a graph with no links: the intercept at which firms have ASSUMED_PARTNERS."""
    if not len(scores):
        return Calibration()
    # In a graph of a few firms, most of their partners are missing.
    base_rate = ASSUMED_PARTNERS / max(firm_count, 100)
    intercept = linear.intercept_for(scores, examples.weights, base_rate)
    threshold = np.quantile(scores, 1 - YES_SHARE, weights=examples.weights, method="inverted_cdf")
    # Strictly above it, or in a graph where all pairs score the same, all would be a "yes".
    return Calibration(1.0, intercept, float(threshold) + 1e-3, base_rate, ASSUMED_CEILING)


def _distil(features: Floats, scores: Floats, sample_weights: Floats) -> Floats:
    """Linear weights fitted to the ensemble's scores by ridge regression."""
    from sklearn.linear_model import Ridge

    ridge = Ridge(alpha=1e-3).fit(features, scores, sample_weights / sample_weights.sum())
    return np.asarray(ridge.coef_, np.float32)
