"""Runs a model in parts, and lays out its predictions as tables with ids, names and reasons."""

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
    """The top k candidates of each firm in this role."""
    top_k = partial(scorer.top_k, role=role, k=k)
    parts = _map_parts(scorer, top_k, list(blocks(firms, len(scorer.snapshot))), f"Ranking {role}s")
    return Ranking(*map(np.concatenate, zip(*parts, strict=True)))


def judge_pairs(judge: Judge, pairs: Pairs) -> pd.DataFrame:
    parts = np.array_split(pairs, len(pairs) // PAIRS_PER_PART + 1)
    tables: list[pd.DataFrame] = _map_parts(judge, judge.judge, parts, "Scoring")
    return pd.concat(tables, ignore_index=True)


def _map_parts(judge: Judge, work: Callable[[Any], Any], parts: list[Any], label: str) -> list[Any]:
    """The result of `work` on each part, in parallel unless the judge sees to that itself."""
    results: Iterator[Any]
    if judge.parallelises_itself:
        results = map(work, parts)
    else:
        results = parallel_map(work, parts, thread_map)
    return list(progress(label, results, total=len(parts), unit="part"))


def candidate_pairs(scorer: Scorer, k: int) -> tuple[Pairs, Floats]:
    """The pairs and scores of every firm's top k in each role, without duplicate pairs."""
    all_firms = np.arange(len(scorer.snapshot))
    rankings = {role: rank(scorer, all_firms, role, k) for role in scorer.relation.roles}
    pairs = np.concatenate([as_pairs(r.firms, r.candidates, role) for role, r in rankings.items()])
    scores = np.concatenate([ranking.scores for ranking in rankings.values()])
    pairs = canonical(pairs, scorer.relation)
    pair_keys = pairs[:, 0] * len(all_firms) + pairs[:, 1]
    first_rows = np.unique(pair_keys, return_index=True)[1]
    return pairs[first_rows], scores[first_rows]


def predictions_with_reasons(scorer: Scorer, pairs: Pairs, scores: Floats) -> pd.DataFrame:
    return scorer.predictions(pairs, scores).assign(reason=list(scorer.reasons(pairs)))


def tables_with_reasons(scorer: Scorer, pairs: Pairs, scores: Floats) -> Iterator[pd.DataFrame]:
    """Yield the pair table in parts, because a whole graph's reasons would fill the memory."""
    reasons = scorer.reasons(pairs)
    for start in range(0, len(pairs), PAIRS_PER_PART):
        part = slice(start, start + PAIRS_PER_PART)
        predictions = scorer.predictions(pairs[part], scores[part])
        predictions["reason"] = list(islice(reasons, len(predictions)))
        yield pair_table(scorer, pairs[part], predictions)


def partner_table(
    judge: Judge, firms: Indices, candidates: Indices, role: Role, predictions: pd.DataFrame
) -> pd.DataFrame:
    """A row for each firm and candidate. Each firm's rows must come together, best first."""
    all_firms = judge.snapshot.firms
    key_columns = {
        "firm": [all_firms[i].id for i in firms],
        "candidate": [all_firms[i].id for i in candidates],
        "rank": pd.Series(firms).groupby(firms).cumcount() + 1,
    }
    fact_columns = {"name": [all_firms[i].name for i in candidates], "role": role.value}
    return _result_table(judge, key_columns, predictions, fact_columns)


def pair_table(judge: Judge, pairs: Pairs, predictions: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair: its ids, its prediction, whether it is known, and its names."""
    snapshot = judge.snapshot
    key_columns = _firm_columns(snapshot, pairs, prefix="firm", field="id")
    fact_columns = {
        "known": snapshot.is_known(judge.relation, pairs),
        **_firm_columns(snapshot, pairs, prefix="name", field="name"),
    }
    return _result_table(judge, key_columns, predictions, fact_columns)


def _result_table(
    judge: Judge,
    key_columns: dict[str, Any],
    predictions: pd.DataFrame,
    fact_columns: dict[str, Any],
) -> pd.DataFrame:
    """The columns in display order, with long text last. Empty predicted fields become null."""
    fields = predictions.reset_index(drop=True).round({"probability": DIGITS}).replace("", None)
    last_columns = {}
    for name in ("strict_json", "raw", "reason"):
        if name in fields:
            last_columns[name] = fields.pop(name)
    return pd.DataFrame(
        {
            **key_columns,
            **{str(name): column for name, column in fields.items()},
            **fact_columns,
            "basis": judge.basis,
            **last_columns,
        }
    )


def _firm_columns(snapshot: Snapshot, pairs: Pairs, prefix: str, field: str) -> dict[str, Any]:
    """The columns `<prefix>_a` and `<prefix>_b`, with this field of each pair's two firms."""
    return {
        f"{prefix}_{end}": [getattr(snapshot.firms[i], field) for i in firms]
        for end, firms in zip("ab", pairs.T.tolist(), strict=True)
    }
