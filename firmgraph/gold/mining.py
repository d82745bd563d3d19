"""Pairs worth labelling, in FirmCORe's four strata, from the obvious to the hard."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.stats import rankdata

from firmgraph.domain.labels import Stratum
from firmgraph.gold.screening import exclusion_cause
from firmgraph.models.core.scorer import Scorer
from firmgraph.models.text.jaccard import JaccardMeasures
from firmgraph.runtime.arrays import Floats, Indices, Pairs
from firmgraph.runtime.progress import log

STRONG_MIN_PERCENTILE = 90
BORDERLINE_MIN_PERCENTILE = 60
BORDERLINE_MAX_PERCENTILE = 75
HARD_MIN_SIMILARITY = 0.03
HARD_MAX_COMPLEMENTARITY = 0.12
DRAWS_PER_PAIR = 20

# Two firms' indices in the snapshot, the smaller first.
UnorderedPair = tuple[int, int]


def mine(
    ranker: Scorer,
    candidates: Pairs,
    scores: Floats,
    taken: Iterable[tuple[str, str]],
    per_stratum: int,
    seed: int,
) -> list[dict[str, Any]]:
    """Samples up to `per_stratum` pairs for each stratum, leaving out the `taken` pairs of ids.

    `candidates` are the ranker's top supply pairs. Percentiles are taken over their `scores`.
    """
    firms = ranker.snapshot.firms
    rng = np.random.default_rng(seed)
    unfit_causes = [exclusion_cause(firm) for firm in firms]
    for cause, count in Counter(filter(None, unfit_causes)).items():
        log.info("Firms left out for %s: %s", cause, f"{count:,}")
    eligible = np.flatnonzero([cause is None for cause in unfit_causes])
    excluded = _excluded_pairs(ranker, taken)
    percentiles = _score_percentiles(candidates, scores)
    pools = _stratum_pools(ranker, percentiles, eligible, DRAWS_PER_PAIR * per_stratum, rng)

    strata_by_pair = defaultdict(list)
    for stratum, pool in pools.items():
        for a, b in pool - excluded:
            if a != b and not (unfit_causes[a] or unfit_causes[b]):
                strata_by_pair[a, b].append(stratum)

    mined = []
    counts = Counter[Stratum]()
    pairs = sorted(strata_by_pair)
    for index in rng.permutation(len(pairs)):
        pair = pairs[index]
        strata = strata_by_pair[pair]
        stratum = strata[rng.integers(len(strata))]
        if counts[stratum] >= per_stratum:
            continue
        counts[stratum] += 1
        ids = [firms[i].id for i in pair]
        swap = rng.choice([1, -1]) == -1
        firm_a, firm_b = reversed(ids) if swap else ids
        mined.append(
            {
                # The letter keeps a spreadsheet from reading the id as a number.
                "id": "p" + hashlib.sha256(repr(ids).encode()).hexdigest()[:12],
                "firm_a": firm_a,
                "firm_b": firm_b,
                "stratum": stratum.value,
                "percentile": percentiles.get(pair),
            }
        )
    return mined


def _excluded_pairs(ranker: Scorer, taken: Iterable[tuple[str, str]]) -> set[UnorderedPair]:
    """The pairs that are linked, already taken, or in which one profile names the other firm."""
    snapshot = ranker.snapshot
    excluded = _unordered(np.concatenate(list(snapshot.links.values())))
    taken_indices = [[snapshot.position.get(id_, -1) for id_ in pair] for pair in taken]
    excluded |= _unordered(np.array(taken_indices))
    # A profile that names the other firm gives the answer away.
    excluded |= _unordered(np.column_stack(ranker.similarity.mentions.nonzero()))
    return excluded


def _score_percentiles(candidates: Pairs, scores: Floats) -> dict[UnorderedPair, float]:
    """Each candidate pair's percentile, by the score of its better direction."""
    best_scores: dict[UnorderedPair, float] = {}
    for i in np.argsort(scores):
        best_scores[min(candidates[i]), max(candidates[i])] = float(scores[i])
    percentiles = 100 * rankdata(list(best_scores.values())) / max(len(best_scores), 1)
    return dict(zip(best_scores, percentiles, strict=True))


def _stratum_pools(
    ranker: Scorer,
    percentiles: dict[UnorderedPair, float],
    eligible: Indices,
    draws: int,
    rng: np.random.Generator,
) -> dict[Stratum, set[UnorderedPair]]:
    """The pairs that qualify for each stratum. A pair may qualify for several."""
    hard_pairs = set(_hard_pairs(ranker, eligible, draws, rng))
    random_pairs = _unordered(rng.choice(eligible, (draws if len(eligible) else 0, 2)))
    return {
        Stratum.STRONG: {
            pair for pair, percentile in percentiles.items() if percentile >= STRONG_MIN_PERCENTILE
        },
        Stratum.BORDERLINE: {
            pair
            for pair, percentile in percentiles.items()
            if BORDERLINE_MIN_PERCENTILE <= percentile < BORDERLINE_MAX_PERCENTILE
        },
        Stratum.SAME_INDUSTRY: hard_pairs,
        Stratum.RANDOM: random_pairs - percentiles.keys(),
    }


def _hard_pairs(
    ranker: Scorer, eligible: Indices, draws: int, rng: np.random.Generator
) -> Iterator[UnorderedPair]:
    """Hard negatives: similar firms of one industry, where neither offers what the other needs."""
    firms = ranker.snapshot.firms
    members_by_industry = defaultdict(list)
    for i in eligible:
        members_by_industry[firms[i].industry].append(i)
    with_industry = [i for i in eligible if firms[i].industry]
    if not with_industry:
        return
    firsts = rng.choice(with_industry, draws)
    peer_groups = (members_by_industry[firms[i].industry] for i in firsts)
    seconds = [peers[rng.integers(len(peers))] for peers in peer_groups]
    pairs = np.column_stack([firsts, seconds])

    jaccard = JaccardMeasures(ranker.similarity)
    if not jaccard.has_labels:
        log.info("No firm has supply or demand labels, so hard pairs are told by shared words.")
    similar = jaccard.similarity(pairs) >= HARD_MIN_SIMILARITY
    not_complementary = jaccard.complementarity(pairs) <= HARD_MAX_COMPLEMENTARITY
    yield from _unordered(pairs[similar & not_complementary])


def _unordered(pairs: Pairs) -> set[UnorderedPair]:
    return {(a, b) for a, b in np.sort(pairs.reshape(-1, 2), axis=1).tolist()}
