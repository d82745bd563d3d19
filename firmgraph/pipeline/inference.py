"""Runs a model in parts, and lays out its predictions as tables with ids, names and reasons."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from firmgraph.domain.labels import LINK_PROBABILITY
from firmgraph.domain.relations import Role
from firmgraph.graph.predictions import RANKS
from firmgraph.models.core.reasons import NO_EVIDENCE
from firmgraph.models.core.scorer import Judge, Scorer
from firmgraph.models.core.shortlist import Ranking
from firmgraph.models.core.snapshot import Snapshot, as_pairs, canonical
from firmgraph.models.linalg.matrices import blocks
from firmgraph.runtime.arrays import Floats, Indices, Pairs
from firmgraph.runtime.cluster import parallel_map
from firmgraph.runtime.progress import progress
from firmgraph.runtime.threads import thread_map

DIGITS = 6
# Below this, a lead is less likely than a random pair.
MIN_LIFT = 1
_ROUNDING = {"probability": DIGITS, LINK_PROBABILITY: DIGITS, "lift": 2}
PAIRS_PER_PART = 20_000


class Candidates(NamedTuple):
    """Distinct pairs, as parallel arrays."""

    pairs: Pairs
    scores: Floats
    # Each pair's rank in the lists of its two firms, or 0 in a list that lacks it.
    ranks: Pairs


def rank(scorer: Scorer, firms: Indices, role: Role, k: int) -> Ranking:
    """The top k candidates of each firm in this role."""
    if not len(firms):
        return Ranking(firms, firms, np.zeros(0, np.float32))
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


def candidate_pairs(scorer: Scorer, k: int) -> Candidates:
    """Every firm's top k in each role. A blank firm gets none, as its leads would all be weak."""
    firms = np.flatnonzero(~scorer.snapshot.blank)
    rankings = {role: rank(scorer, firms, role, k) for role in scorer.relation.roles}
    pairs = np.concatenate([as_pairs(r.firms, r.candidates, role) for role, r in rankings.items()])
    pairs = canonical(pairs, scorer.relation)
    listed_for, _, scores = map(np.concatenate, zip(*rankings.values(), strict=True))
    pair_keys = scorer.snapshot.pair_keys(pairs)
    _, first_rows, unique_rows = np.unique(pair_keys, return_index=True, return_inverse=True)
    ranks = np.zeros((len(first_rows), 2), np.int64)
    ends = (pairs[:, 1] == listed_for).astype(np.int64)
    ranks[unique_rows, ends] = np.concatenate([_ranks(r.firms) for r in rankings.values()])
    # A reranker may score a pair differently on two lists, and neither list is to lose its lead.
    best = scores[first_rows]
    np.maximum.at(best, unique_rows, scores)
    return Candidates(pairs[first_rows], best, ranks)


def link_probabilities(predictions: pd.DataFrame) -> pd.DataFrame:
    """The predictions with the chance of a link as their `probability`, as every lead has it."""
    if LINK_PROBABILITY not in predictions:
        return predictions
    as_links = predictions.assign(probability=predictions[LINK_PROBABILITY])
    return as_links.drop(columns=LINK_PROBABILITY)


def leads(scorer: Scorer, pairs: Pairs, scores: Floats, reasons: Iterable[str]) -> pd.DataFrame:
    """The pairs' predictions and reasons. A lead is `weak` if it has no evidence or no lift."""
    texts = list(reasons)
    weak = np.array([text.startswith(NO_EVIDENCE) for text in texts], bool)
    table = link_probabilities(scorer.predictions(pairs, scores))
    return table.assign(weak=weak | (table["lift"] < MIN_LIFT), reason=texts)


def lead_tables(scorer: Scorer, candidates: Candidates) -> Iterator[pd.DataFrame]:
    """Yield the pair table in parts, because a whole graph's reasons would fill the memory."""
    reasons = scorer.reasons(candidates.pairs)
    for start in range(0, len(candidates.pairs), PAIRS_PER_PART):
        part = slice(start, start + PAIRS_PER_PART)
        pairs = candidates.pairs[part]
        predictions = leads(scorer, pairs, candidates.scores[part], islice(reasons, len(pairs)))
        predictions[list(RANKS)] = candidates.ranks[part]
        yield pair_table(scorer, pairs, predictions)


def partner_table(
    judge: Judge, firms: Indices, candidates: Indices, role: Role, predictions: pd.DataFrame
) -> pd.DataFrame:
    """A row for each firm and candidate. Each firm's rows must come together, best first."""
    all_firms = judge.snapshot.firms
    key_columns = {
        "firm": [all_firms[i].id for i in firms],
        "candidate": [all_firms[i].id for i in candidates],
        "rank": _ranks(firms),
    }
    # A model without a base rate has the column too.
    columns = list(dict.fromkeys(["probability", "lift", *predictions]))
    fields = predictions.reindex(columns=columns)
    fact_columns = {
        "name": [all_firms[i].name for i in candidates],
        "role": role.value,
        "weak": fields.pop("weak").to_numpy() | judge.snapshot.blank[firms],
    }
    return _result_table(judge, key_columns, fields, fact_columns)


def _ranks(firms: Indices) -> Indices:
    """Each row's place among the rows of its firm, from 1."""
    return np.asarray(pd.Series(firms).groupby(firms).cumcount() + 1)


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
    fields = predictions.reset_index(drop=True).round(_ROUNDING).replace("", None)
    basis = fields.pop("basis") if "basis" in fields else judge.basis
    last_columns = {}
    for name in ("strict_json", "raw", "reason"):
        if name in fields:
            last_columns[name] = fields.pop(name)
    return pd.DataFrame(
        {
            **key_columns,
            **{str(name): column for name, column in fields.items()},
            **fact_columns,
            "basis": basis,
            **last_columns,
        }
    )


def _firm_columns(snapshot: Snapshot, pairs: Pairs, prefix: str, field: str) -> dict[str, Any]:
    """The columns `<prefix>_a` and `<prefix>_b`, with this field of each pair's two firms."""
    return {
        f"{prefix}_{end}": [getattr(snapshot.firms[i], field) for i in firms]
        for end, firms in zip("ab", pairs.T.tolist(), strict=True)
    }
