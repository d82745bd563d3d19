"""New partners for a few firms. A language model judges a short list that a fast model proposes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from firmgraph.domain.firms import Firm
from firmgraph.domain.models import Model, ZeroShot
from firmgraph.domain.relations import Role
from firmgraph.domain.wording import full_stop
from firmgraph.errors import InputError
from firmgraph.graph import facts
from firmgraph.models.core.scorer import Judge, Scorer
from firmgraph.models.core.snapshot import Snapshot, as_pairs
from firmgraph.models.reranker.model import Reranker
from firmgraph.pipeline import inference, reranking
from firmgraph.pipeline.state import State
from firmgraph.runtime.arrays import Indices
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.runtime.progress import log
from firmgraph.tables.sheet import listed

# Stands for a firm that is not in the graph, of which the user gave only a description.
DESCRIBED = Firm("(described)", "the described firm")


def find_firms(state: State, queries: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The ids that these ids or names mean, and for each that means no one firm, the cause."""
    snapshot = state.snapshot()
    ids, unmatched = [], {}
    for query in dict.fromkeys(queries):
        try:
            if query in snapshot.position:
                ids.append(query)
            else:
                ids.append(facts.resolve(state.directory(snapshot), query))
        except InputError as error:
            unmatched[query] = str(error)
    return list(dict.fromkeys(ids)), unmatched


def report_unmatched(unmatched: Mapping[str, str], found: int, may_skip: bool) -> None:
    """Warn of each name that is skipped, or else raise an InputError that has them all."""
    if found and may_skip:
        for cause in unmatched.values():
            log.warning("%s It is skipped.", cause)
    elif unmatched:
        first, *others = unmatched
        also = f" Not matched either: {full_stop(listed(others))}" * bool(others)
        advice = " To go on with the other firms, give --skip-unknown." * bool(found)
        raise InputError(unmatched[first] + also + advice)


@infrequent_gc()
def find(
    state: State,
    model: Model,
    firm_ids: list[str],
    description: str | None,
    role: Role,
    k: int,
    eligible: frozenset[str] | None = None,
) -> pd.DataFrame:
    """The top k new partners among the `eligible`, of the described firm or else of each firm."""
    snapshot = state.snapshot()
    if model is None or isinstance(model, ZeroShot):
        scorer = state.retriever(role.relation, snapshot)
    else:
        scorer = state.scorer(model, role.relation, snapshot)
    scorer = state.limited_to(scorer, eligible)
    if description:
        firms = np.array([len(snapshot)])
        scorer = _with_described_firm(scorer, description)
    else:
        firms = _positions(snapshot, firm_ids)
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
    state: State,
    model: str | ZeroShot,
    partners: pd.DataFrame,
    description: str,
    role: Role,
    eligible: frozenset[str] | None = None,
) -> pd.DataFrame:
    """The table from `find`, with a second model's answer and probability. Nothing is written."""
    snapshot = state.snapshot()
    judge = state.judge(model, role.relation, snapshot)
    if isinstance(judge, Reranker):
        # It judges a list of its own, which has to hold the leads.
        judge = state.limited_to(judge, eligible)
    if description and isinstance(judge, Scorer):
        judge = _with_described_firm(judge, description)
    elif description and isinstance(model, ZeroShot):
        all_firms = [*snapshot.firms, replace(DESCRIBED, profiles=(description,))]
        judge = state.language_judge(model, role.relation, replace(judge.snapshot, firms=all_firms))
    firms = _positions(judge.snapshot, partners["firm"].tolist())
    candidates = _positions(judge.snapshot, partners["candidate"].tolist())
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


def _positions(snapshot: Snapshot, ids: list[str]) -> Indices:
    if unknown := {*ids} - snapshot.position.keys():
        raise InputError(f"The firm {min(unknown)!r} is not in the graph.")
    return np.array([snapshot.position[id_] for id_ in ids], np.int64)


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
