"""A scorer's answers as tables, with ids, names and reasons."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from firmgraph.domain import Firm, Role
from firmgraph.models.encoder import Encoder
from firmgraph.models.matrices import Floats, Indices, Pairs, blocks
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.reasons import Reasons
from firmgraph.models.scorer import Ranking, Scorer
from firmgraph.models.snapshot import Snapshot, as_pairs
from firmgraph.progress import progress

DESCRIBED = Firm("(described)", "the described firm")
HIDDEN_GROUPS = 10
DIGITS = 6


def rank(scorer: Scorer, firms: Indices, role: Role, k: int) -> Ranking:
    parts = []
    with progress(f"Ranking {role}s", total=len(firms), unit="firm") as bar:
        for block in blocks(firms, len(scorer.snapshot)):
            parts.append(scorer.best(block, role, k))
            bar.update(len(block))
    return Ranking(*map(np.concatenate, zip(*parts, strict=True)))


def partners(scorer: Scorer, firms: Indices, role: Role, k: int) -> pd.DataFrame:
    ranking = rank(scorer, firms, role, k)
    candidates = [scorer.snapshot.firms[i] for i in ranking.candidates]
    found = evidence(scorer, as_pairs(ranking.firms, ranking.candidates, role), ranking.scores)
    return pd.DataFrame(
        {
            "firm": [scorer.snapshot.firms[i].id for i in ranking.firms],
            "candidate": [candidate.id for candidate in candidates],
            "rank": ranking.ranks,
            "probability": found.pop("probability"),
            "name": [candidate.name for candidate in candidates],
            "role": role.value,
            **found,
        }
    )


def with_described(scorer: Scorer, description: str, encoder: Encoder) -> Scorer:
    """The same model on a graph with one more firm, at the end."""
    likeness = scorer.likeness.with_firm(replace(DESCRIBED, profiles=(description,)), encoder)
    return type(scorer)(scorer.trained, replace(scorer.snapshot, firms=likeness.firms), likeness)


def judgements(scorer: Scorer, pairs: Pairs) -> pd.DataFrame:
    """A known link is judged with itself hidden, or its own evidence would be the answer."""
    snapshot, relation = scorer.snapshot, scorer.relation
    known = snapshot.has_link(relation, pairs)
    groups = np.where(known, pairs.sum(axis=1) % HIDDEN_GROUPS, -1)
    scores = np.zeros(len(pairs), np.float32)
    for group in progress("Scoring pairs", np.unique(groups), unit="group"):
        hidden = snapshot.links[relation].sum(axis=1) % HIDDEN_GROUPS == group
        blind = type(scorer)(scorer.trained, snapshot.without(relation, hidden), scorer.likeness)
        scores[groups == group] = (blind if group >= 0 else scorer).scores(pairs[groups == group])
    found = evidence(scorer, pairs, scores)
    columns = ends(snapshot, pairs)
    return pd.DataFrame(
        {
            "firm_a": columns.pop("firm_a"),
            "firm_b": columns.pop("firm_b"),
            "probability": found.pop("probability"),
            "answer": np.where(scorer.answers(scores), "yes", "no"),
            "known": known,
            **columns,
            **found,
        }
    )


def ends(snapshot: Snapshot, pairs: Pairs) -> dict[str, Any]:
    return {
        f"{column}_{end}": [getattr(snapshot.firms[i], field) for i in firms]
        for column, field in (("firm", "id"), ("name", "name"))
        for end, firms in zip("ab", pairs.T.tolist(), strict=True)
    }


def evidence(scorer: Scorer, pairs: Pairs, scores: Floats) -> dict[str, Any]:
    reasons = Reasons(scorer.snapshot, scorer.likeness, use_links=not isinstance(scorer, TextOnly))
    listed = progress("Finding reasons", pairs.tolist(), unit="pair")
    return {
        "probability": scorer.probabilities(scores).round(DIGITS),
        "basis": scorer.basis,
        "reason": [reasons.of(scorer.relation, a, b) for a, b in listed],
    }
