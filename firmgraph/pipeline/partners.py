"""New partners for a few firms. A language model judges a short list that a fast model proposes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from firmgraph.domain.firms import Firm
from firmgraph.domain.models import Model, ZeroShot
from firmgraph.domain.relations import Role
from firmgraph.errors import InputError
from firmgraph.graph import facts
from firmgraph.models.core.scorer import Judge, Scorer
from firmgraph.models.core.snapshot import Snapshot, as_pairs
from firmgraph.models.reranker.model import Reranker
from firmgraph.pipeline import inference, reranking
from firmgraph.pipeline.state import State
from firmgraph.runtime.arrays import Indices
from firmgraph.runtime.progress import log

# Stands for a firm that is not in the graph, of which the user gave only a description.
DESCRIBED = Firm("(described)", "the described firm")


def find(
    state: State,
    model: Model,
    firm_queries: list[str],
    description: str | None,
    role: Role,
    k: int,
) -> pd.DataFrame:
    """The top k new partners of the described firm, or else of each firm given by id or name."""
    snapshot = state.snapshot()
    if model is None or isinstance(model, ZeroShot):
        scorer = state.retriever(role.relation, snapshot)
    else:
        scorer = state.scorer(model, role.relation, snapshot)
    if description:
        firms = np.array([len(snapshot)])
        scorer = _with_described_firm(scorer, description)
    else:
        firms = _resolve_firms(state, snapshot, firm_queries)
        _warn_of_blank_firms(scorer.snapshot, firms)

    if isinstance(model, ZeroShot):
        seen = replace(state.snapshot_for(role.relation, snapshot), firms=scorer.snapshot.firms)
        judge = state.language_judge(model, role.relation, seen)
        return _judged_leads(scorer, judge, firms, role, k)
    if isinstance(scorer, Reranker) and scorer.weighting.weight:
        reranking.announce_firms(scorer, firms)
    top = inference.rank(scorer, firms, role, k)
    pairs = as_pairs(top.firms, top.candidates, role)
    predictions = inference.leads(scorer, pairs, top.scores, scorer.reasons(pairs))
    # A collaboration keeps its answer, because that is what its `confidence` is about.
    if not role.relation.spec.typed:
        predictions = predictions.drop(columns="answer")
    return inference.partner_table(scorer, top.firms, top.candidates, role, predictions)


def with_second_opinion(
    state: State, model: str | ZeroShot, partners: pd.DataFrame, description: str, role: Role
) -> pd.DataFrame:
    """The table from `find`, with a second model's answer and probability. Nothing is written."""
    snapshot = state.snapshot()
    judge = state.judge(model, role.relation, snapshot)
    if description and isinstance(judge, Scorer):
        judge = _with_described_firm(judge, description)
    elif description and isinstance(model, ZeroShot):
        all_firms = [*snapshot.firms, replace(DESCRIBED, profiles=(description,))]
        judge = state.language_judge(model, role.relation, replace(judge.snapshot, firms=all_firms))
    position = judge.snapshot.position
    if unknown := {*partners["firm"], *partners["candidate"]} - position.keys():
        raise InputError(f"The firm {min(unknown)!r} is not in the graph.")
    firms = partners["firm"].map(position).to_numpy().astype(np.int64)
    candidates = partners["candidate"].map(position).to_numpy().astype(np.int64)
    if isinstance(judge, Reranker):
        reranking.announce_firms(judge, np.unique(firms))
        opinions = judge.opinions(firms, candidates, role).round({"probability": inference.DIGITS})
        return partners.assign(**opinions.add_prefix("second_").set_index(partners.index))
    judged = inference.judge_pairs(judge, as_pairs(firms, candidates, role))
    predictions = inference.link_probabilities(judged)
    return partners.assign(
        second_answer=predictions["answer"],
        second_probability=predictions["probability"].round(inference.DIGITS),
        second_basis=judge.basis,
    )


def _resolve_firms(state: State, snapshot: Snapshot, queries: list[str]) -> Indices:
    """The positions of the firms that the queries name, in order and without repeats."""
    ids = []
    for query in queries:
        if query in snapshot.position:
            ids.append(query)
        else:
            ids.append(facts.resolve(state.store, state.directory(snapshot), query))
    return np.array([snapshot.position[id_] for id_ in dict.fromkeys(ids)])


def _warn_of_blank_firms(snapshot: Snapshot, firms: Indices) -> None:
    if names := [snapshot.firms[i].name for i in firms[snapshot.blank[firms]]]:
        others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        cause = "no profile and no supply or competitor link"
        log.warning("%s%s: %s is known, so every lead is weak.", names[0], others, cause)


def _judged_leads(
    retriever: Scorer, judge: Judge, firms: Indices, role: Role, k: int
) -> pd.DataFrame:
    """The retriever's top k for each firm, of which a lead is weak unless the judge says "yes".

    They keep their order, because no hidden links have shown that the judge's is better.
    """
    top = inference.rank(retriever, firms, role, k)
    predictions = judge.judge(as_pairs(top.firms, top.candidates, role))
    predictions["weak"] = predictions["answer"] != "yes"
    return inference.partner_table(judge, top.firms, top.candidates, role, predictions)


def _with_described_firm(scorer: Scorer, description: str) -> Scorer:
    """The same model on a graph that has the described firm as its last one."""
    similarity = scorer.similarity.with_firm(replace(DESCRIBED, profiles=(description,)))
    return scorer.applied_to(replace(scorer.snapshot, firms=similarity.firms), similarity)
