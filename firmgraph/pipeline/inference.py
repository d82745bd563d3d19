"""A model's answers as tables, with ids, names and reasons."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from firmgraph.domain.relations import Role
from firmgraph.models.core.scorer import Judge, Scorer
from firmgraph.models.core.shortlist import Ranking
from firmgraph.models.core.snapshot import Snapshot, as_pairs, canonical
from firmgraph.models.linalg.matrices import blocks
from firmgraph.runtime.arrays import Floats, Indices, Pairs
from firmgraph.runtime.cluster import parallel_map
from firmgraph.runtime.progress import progress
from firmgraph.runtime.threads import thread_map

DIGITS = 6
PAIRS_PER_PART = 20_000


def rank(scorer: Scorer, firms: Indices, role: Role, k: int) -> Ranking:
    best = partial(scorer.top_k, role=role, k=k)
    parts = _in_parts(scorer, best, list(blocks(firms, len(scorer.snapshot))), f"Ranking {role}s")
    return Ranking(*map(np.concatenate, zip(*parts, strict=True)))


def judge_pairs(judge: Judge, pairs: Pairs) -> pd.DataFrame:
    parts = np.array_split(pairs, len(pairs) // PAIRS_PER_PART + 1)
    tables: list[pd.DataFrame] = _in_parts(judge, judge.judge, parts, "Scoring")
    return pd.concat(tables, ignore_index=True)


def _in_parts(judge: Judge, work: Callable[[Any], Any], parts: list[Any], label: str) -> list[Any]:
    results = (
        map(work, parts) if judge.parallelises_itself else parallel_map(work, parts, thread_map)
    )
    return list(progress(label, results, total=len(parts), unit="part"))


def candidate_pairs(scorer: Scorer, k: int) -> tuple[Pairs, Floats]:
    """Each firm's top k in each role. A pair that is on two lists is there once."""
    everyone = np.arange(len(scorer.snapshot))
    rankings = {role: rank(scorer, everyone, role, k) for role in scorer.relation.roles}
    pairs = np.concatenate([as_pairs(r.firms, r.candidates, role) for role, r in rankings.items()])
    scores = np.concatenate([ranking.scores for ranking in rankings.values()])
    pairs = canonical(pairs, scorer.relation)
    first = np.unique(pairs[:, 0] * len(everyone) + pairs[:, 1], return_index=True)[1]
    return pairs[first], scores[first]


def with_reasons(scorer: Scorer, pairs: Pairs, scores: Floats) -> pd.DataFrame:
    return scorer.predictions(pairs, scores).assign(reason=list(scorer.reasons(pairs)))


def tables_with_reasons(scorer: Scorer, pairs: Pairs, scores: Floats) -> Iterator[pd.DataFrame]:
    """A part at a time, because the reasons of a whole graph would fill the memory."""
    reasons = scorer.reasons(pairs)
    for start in range(0, len(pairs), PAIRS_PER_PART):
        part = slice(start, start + PAIRS_PER_PART)
        predictions = scorer.predictions(pairs[part], scores[part])
        predictions["reason"] = list(islice(reasons, len(predictions)))
        yield pair_table(scorer, pairs[part], predictions)


def partner_table(
    judge: Judge, firms: Indices, candidates: Indices, role: Role, predictions: pd.DataFrame
) -> pd.DataFrame:
    """The rows of each firm are together, best first."""
    asked, found = ([judge.snapshot.firms[i] for i in side] for side in (firms, candidates))
    first = {
        "firm": [firm.id for firm in asked],
        "candidate": [firm.id for firm in found],
        "rank": pd.Series(firms).groupby(firms).cumcount() + 1,
    }
    return _table(
        judge, first, predictions, {"name": [firm.name for firm in found], "role": role.value}
    )


def pair_table(judge: Judge, pairs: Pairs, predictions: pd.DataFrame) -> pd.DataFrame:
    snapshot = judge.snapshot
    known = {"known": snapshot.is_known(judge.relation, pairs)}
    return _table(
        judge,
        _ends(snapshot, pairs, "firm", "id"),
        predictions,
        known | _ends(snapshot, pairs, "name", "name"),
    )


def _table(
    judge: Judge, first: dict[str, Any], predictions: pd.DataFrame, facts: dict[str, Any]
) -> pd.DataFrame:
    """Long text comes last. A field that has no value is null."""
    said = predictions.reset_index(drop=True).round({"probability": DIGITS}).replace("", None)
    last = {name: said.pop(name) for name in ("strict_json", "raw", "reason") if name in said}
    return pd.DataFrame(
        {
            **first,
            **{str(name): column for name, column in said.items()},
            **facts,
            "basis": judge.basis,
            **last,
        }
    )


def _ends(snapshot: Snapshot, pairs: Pairs, column: str, field: str) -> dict[str, Any]:
    return {
        f"{column}_{end}": [getattr(snapshot.firms[i], field) for i in firms]
        for end, firms in zip("ab", pairs.T.tolist(), strict=True)
    }
