"""New partners for a few firms. A language model judges a short list that a fast model proposes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from firmgraph.domain.firms import Firm
from firmgraph.domain.models import ZeroShot
from firmgraph.domain.relations import Relation, Role
from firmgraph.graph import facts
from firmgraph.models.core.scorer import SHORTLIST_PER_RESULT, Scorer
from firmgraph.models.core.snapshot import as_pairs
from firmgraph.pipeline import inference
from firmgraph.pipeline.state import State

DESCRIBED = Firm("(described)", "the described firm")


def find(
    state: State,
    model: str | ZeroShot,
    asked: list[str],
    description: str | None,
    role: Role,
    k: int,
) -> pd.DataFrame:
    snapshot = state.snapshot()
    if isinstance(model, ZeroShot):
        scorer = state.proposer(role.relation, snapshot)
    else:
        scorer = state.scorer(model, role.relation, snapshot)
    if description:
        firms, scorer = np.array([len(snapshot)]), _with_described(scorer, description)
    else:
        ids = dict.fromkeys(
            text
            if text in snapshot.position
            else facts.resolve(state.store, state.directory(snapshot), text)
            for text in asked
        )
        firms = np.array([snapshot.position[id_] for id_ in ids])
    if not isinstance(model, ZeroShot):
        top = inference.rank(scorer, firms, role, k)
        predictions = inference.with_reasons(
            scorer, as_pairs(top.firms, top.candidates, role), top.scores
        )
        return inference.partner_table(
            scorer, top.firms, top.candidates, role, predictions.drop(columns="answer")
        )

    seen = replace(state.snapshot_for(role.relation, snapshot), firms=scorer.snapshot.firms)
    judge = state.language_judge(model, role.relation, seen)
    roles = [role] if scorer.relation is role.relation else Relation.SUPPLY.roles
    lists = [
        inference.rank(scorer, firms, side, SHORTLIST_PER_RESULT * k // len(roles))
        for side in roles
    ]
    short = np.unique(np.hstack([[top.firms, top.candidates] for top in lists]).T, axis=0)
    short = short[~seen.is_known(role.relation, as_pairs(short[:, 0], short[:, 1], role))]
    predictions = judge.judge(as_pairs(short[:, 0], short[:, 1], role))
    order = pd.DataFrame(
        {"firm": pd.Index(firms).get_indexer(short[:, 0]), "lack": -predictions["probability"]}
    )
    best = order.sort_values(["firm", "lack"]).groupby("firm").head(k).index.to_numpy()
    return inference.partner_table(
        judge, short[best, 0], short[best, 1], role, predictions.iloc[best]
    )


def with_opinion(
    state: State, model: str | ZeroShot, found: pd.DataFrame, description: str, role: Role
) -> pd.DataFrame:
    """The same candidates, also judged by another model. Nothing is written."""
    snapshot = state.snapshot()
    judge = state.judge(model, role.relation, snapshot)
    if description and isinstance(judge, Scorer):
        judge = _with_described(judge, description)
    elif description and isinstance(model, ZeroShot):
        firms = [*snapshot.firms, replace(DESCRIBED, profiles=(description,))]
        judge = state.language_judge(model, role.relation, replace(judge.snapshot, firms=firms))
    firms_asked, candidates = (
        found[end].map(judge.snapshot.position).to_numpy().astype(np.int64)
        for end in ("firm", "candidate")
    )
    said = inference.judge_pairs(judge, as_pairs(firms_asked, candidates, role))
    return found.assign(
        second_answer=said["answer"], second_probability=said["probability"].round(inference.DIGITS)
    )


def _with_described(scorer: Scorer, description: str) -> Scorer:
    """The same model on a graph with one more firm, at the end."""
    similarity = scorer.similarity.with_firm(replace(DESCRIBED, profiles=(description,)))
    return type(scorer)(scorer.fitted, replace(scorer.snapshot, firms=similarity.firms), similarity)
