"""Pairs worth labelling, in FirmCORe's four strata, from the obvious to the hard."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.stats import rankdata

from firmgraph.domain.labels import Stratum
from firmgraph.gold.screening import unfit_because
from firmgraph.models.core.scorer import Scorer
from firmgraph.models.text.jaccard import JaccardMeasures
from firmgraph.runtime.arrays import Floats, Indices, Pairs
from firmgraph.runtime.progress import log

STRONG_FROM = 90
BORDERLINE = (60, 75)
HARD_SIMILARITY_FROM = 0.03
HARD_COMPLEMENTARITY_UP_TO = 0.12
DRAWS_PER_PAIR = 20

Ends = tuple[int, int]


def mine(
    ranker: Scorer,
    candidates: Pairs,
    scores: Floats,
    taken: Iterable[tuple[str, str]],
    per_stratum: int,
    seed: int,
) -> list[dict[str, Any]]:
    """`candidates` are the ranker's top supply pairs: the graph whose percentiles are cut."""
    snapshot, rng = ranker.snapshot, np.random.default_rng(seed)
    causes = [unfit_because(firm) for firm in snapshot.firms]
    for cause, count in Counter(filter(None, causes)).items():
        log.info("Firms left out for %s: %s", cause, f"{count:,}")
    fit = np.flatnonzero([cause is None for cause in causes])
    closed = _unordered(np.concatenate(list(snapshot.links.values())))
    closed |= _unordered(np.array([[snapshot.position.get(id_, -1) for id_ in p] for p in taken]))
    # A profile that names the other firm gives the answer away.
    closed |= _unordered(np.column_stack(ranker.similarity.mentions.nonzero()))

    best: dict[Ends, float] = {}
    for i in np.argsort(scores):
        best[min(candidates[i]), max(candidates[i])] = float(scores[i])
    percentile = dict(
        zip(best, 100 * rankdata(list(best.values())) / max(len(best), 1), strict=True)
    )
    draws = DRAWS_PER_PAIR * per_stratum
    pools = {
        Stratum.STRONG: {pair for pair, p in percentile.items() if p >= STRONG_FROM},
        Stratum.BORDERLINE: {
            k for k, p in percentile.items() if BORDERLINE[0] <= p < BORDERLINE[1]
        },
        Stratum.SAME_INDUSTRY: set(_hard_pairs(ranker, fit, draws, rng)),
        Stratum.RANDOM: _unordered(rng.choice(fit, (draws if len(fit) else 0, 2))) - best.keys(),
    }

    strata = defaultdict(list)
    for stratum, pool in pools.items():
        for a, b in pool - closed:
            if a != b and not (causes[a] or causes[b]):
                strata[a, b].append(stratum)
    mined, counts, pairs = [], Counter[Stratum](), sorted(strata)
    for pair in (pairs[i] for i in rng.permutation(len(pairs))):
        stratum = strata[pair][rng.integers(len(strata[pair]))]
        if counts[stratum] < per_stratum:
            counts[stratum] += 1
            ids = [snapshot.firms[i].id for i in pair]
            shown = ids[:: rng.choice([1, -1])]
            # The letter keeps a spreadsheet from reading the id as a number.
            id_ = "p" + hashlib.sha256(repr(ids).encode()).hexdigest()[:12]
            found = {"stratum": stratum.value, "percentile": percentile.get(pair)}
            mined.append({"id": id_, "firm_a": shown[0], "firm_b": shown[1], **found})
    return mined


def _hard_pairs(
    ranker: Scorer, fit: Indices, draws: int, rng: np.random.Generator
) -> Iterator[Ends]:
    """Related, but with nothing that one offers and the other needs."""
    firms, members = ranker.snapshot.firms, defaultdict(list)
    for i in fit:
        members[firms[i].industry].append(i)
    placed = [i for i in fit if firms[i].industry]
    if not placed:
        return
    firsts = rng.choice(placed, draws)
    peers = (members[firms[i].industry] for i in firsts)
    pairs = np.column_stack([firsts, [group[rng.integers(len(group))] for group in peers]])
    jaccard = JaccardMeasures(ranker.similarity)
    if not jaccard.has_labels:
        log.info("No firm has supply or demand labels, so hard pairs are told by shared words.")
    hard = jaccard.similarity(pairs) >= HARD_SIMILARITY_FROM
    yield from _unordered(
        pairs[hard & (jaccard.complementarity(pairs) <= HARD_COMPLEMENTARITY_UP_TO)]
    )


def _unordered(pairs: Pairs) -> set[Ends]:
    return {(a, b) for a, b in np.sort(pairs.reshape(-1, 2), axis=1).tolist()}
