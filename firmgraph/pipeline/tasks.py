"""Runs the train, predict and score requests, and predicts missing industries."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from firmgraph.domain.conditions import describe_conditions
from firmgraph.domain.models import RERANKER, TRAINED_MODELS, GraphLLM, ZeroShot, model_name
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.domain.requests import Benchmark, Predict, Score, SecondOpinion, Train
from firmgraph.domain.wording import counted
from firmgraph.errors import InputError, ModelError
from firmgraph.graph import predictions, runs, staged_models
from firmgraph.graph.publication import publishing
from firmgraph.graph.selection import select_firms
from firmgraph.models import saved
from firmgraph.models.core import training_pairs
from firmgraph.models.core.scorer import FittedModel, Judge, Scorer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.graph_llm.model import GraphLanguageModel
from firmgraph.models.reranker.model import Reranker
from firmgraph.models.zero_shot.base import LanguageJudge
from firmgraph.pipeline import inference, partners, reranking
from firmgraph.pipeline.decision_labels import with_decisions
from firmgraph.pipeline.state import State, warn_of_few_links
from firmgraph.runtime.arrays import Mask, Pairs
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.runtime.progress import log

VALIDATION_COLUMNS = ("recall@10", "rule", "rule_recall@10", "hidden_links")


class _Training(NamedTuple):
    model: str
    fitted: FittedModel
    snapshot: Snapshot
    # Its own columns in the result of `train`.
    summary: dict[str, Any]


def run_request(
    state: State, request: Train | Predict | Score | SecondOpinion | Benchmark
) -> pd.DataFrame:
    match request:
        case Train():
            return train(state, request.model, request.decisions)
        case Predict():
            return predict(state, request.model, request.k, request.where)
        case Score():
            return score(state, request)
        case SecondOpinion():
            leads = pd.DataFrame(request.leads, columns=["firm", "candidate"])
            eligible = select_firms(state.store, request.where).ids
            return partners.with_second_opinion(
                state, request.model, leads, request.description, request.role, eligible
            )
    from firmgraph.pipeline import benchmarks

    return benchmarks.run(state, request)


def train(state: State, chosen: str | GraphLLM | None, decisions: bool) -> pd.DataFrame:
    """Train and save the chosen model for each of its relations.

    With none chosen, each relation's default model is trained, where the graph has enough for it.
    """
    if chosen == RERANKER:
        return _train_reranker(state, decisions)
    requested = _models_and_relations(model_name(chosen))
    trainings = []
    unlabelled = state.snapshot()
    if size_fields := {field for firm in unlabelled.firms for field, _ in firm.sizes}:
        log.info("Firms' sizes are read from: %s", ", ".join(sorted(size_fields)))
    for name, relation in requested:
        snapshot = _training_graph(state, unlabelled, relation, decisions)
        links = len(snapshot.links[relation])
        model = saved.class_to_train(name, relation, snapshot)
        if not model:
            if links:
                few = counted(links, f"{relation} link is", f"{relation} links are")
                log.warning("%s too few to train %s on.", few, name)
            continue
        options = [chosen] if isinstance(chosen, GraphLLM) else []
        similarity = state.exact_similarity(snapshot)
        fitted = model.train(relation, snapshot, similarity, *options)
        basis = model(fitted, snapshot, similarity).basis
        warn_of_few_links(fitted, snapshot)
        summary = {"basis": basis} | dict.fromkeys(VALIDATION_COLUMNS)
        summary |= fitted.metadata.get("validation", {})
        trainings.append(_Training(name, fitted, snapshot, summary))
    if not trainings:
        spec = TRAINED_MODELS[name]
        kinds = spec.learns_from or " or ".join(spec.relations)
        raise ModelError(f"{name} needs at least {spec.min_links} {kinds} links; load more.")
    return _save(state, trainings, decisions).astype({"hidden_links": "Int64"})


def _train_reranker(state: State, decisions: bool) -> pd.DataFrame:
    llm, unlabelled = state.language_model(), state.snapshot()
    graphs = {r: _training_graph(state, unlabelled, r, decisions) for r in PREDICTED_RELATIONS}
    trainings = [
        _Training(RERANKER, fitted, graphs[fitted.relation], summary)
        for fitted, summary in reranking.fit(llm, graphs, state.exact_similarity(unlabelled))
    ]
    return _save(state, trainings, decisions)


def _training_graph(
    state: State, unlabelled: Snapshot, relation: Relation, decisions: bool
) -> Snapshot:
    if decisions:
        return with_decisions(state.store, unlabelled, relation)
    return state.snapshot_for(relation, unlabelled)


def _save(state: State, trainings: list[_Training], decisions: bool) -> pd.DataFrame:
    """Save the models and record their runs, all or none. Return the result of `train`."""
    settings = {"encoder": state.encoder.name, "decisions": decisions}
    rows = []
    with publishing(state.store) as publication:
        for name, fitted, snapshot, own_columns in trainings:
            relation = fitted.relation
            summary = {
                "firms": len(snapshot),
                "links": snapshot.link_count(relation),
                **own_columns,
            }
            run_info = runs.RunInfo(name, relation, snapshot.fingerprint, settings)
            run = runs.record(state.store, "train", run_info, summary)
            shown = training_pairs.of_snapshot(snapshot, relation)
            folder = staged_models.staging_folder(publication, run)
            saved.save(folder, name, replace(fitted, training_pairs=shown), state.encoder)
            rows.append({"model": name, "relation": relation.value, **summary, "run": run})
    return pd.DataFrame(rows)


@infrequent_gc()
def predict(
    state: State, chosen: str | ZeroShot | None, k: int, where: Sequence[str] = ()
) -> pd.DataFrame:
    """Store each firm's top k, less weak leads, in place of the last set. Summarise each run."""
    graph_read, snapshot = _read_graph(state)
    eligible = _eligible_firms(state, where)
    if isinstance(chosen, ZeroShot):
        judge, table = _zero_shot_leads(state, chosen, snapshot, k, eligible)
        return pd.DataFrame([_publish(state, judge, [table], len(table), k, where, graph_read)])
    requested = _models_and_relations(chosen)
    available = [model for model in requested if saved.model_path(state.models, *model).exists()]
    if chosen == RERANKER:
        # Supply leads that stand in for partners are stored only as supply links.
        available = [(name, r) for name, r in available if state.has_default_model(r)]
    # If no model is saved, loading a requested one raises the error that tells the user so.
    scorers = [state.scorer(name, relation, snapshot) for name, relation in available or requested]
    scorers = [state.limited_to(scorer, eligible) for scorer in scorers]
    reranking.announce_predict([scorer for scorer in scorers if isinstance(scorer, Reranker)])
    # All ranking comes first, because other writers wait from the first write to the publication.
    ranked = [inference.candidate_pairs(scorer, k) for scorer in scorers]
    summaries = []
    with publishing(state.store):
        for scorer, candidates in zip(scorers, ranked, strict=True):
            tables = inference.lead_tables(scorer, candidates)
            summaries.append(
                _publish(state, scorer, tables, len(candidates.pairs), k, where, graph_read)
            )
    return pd.DataFrame(summaries)


def _read_graph(state: State) -> tuple[str, Snapshot]:
    """The time, and the graph as it is then, with no import or undo half done."""
    with state.store.lock("imports"):
        return runs.now(state.store), state.snapshot()


def _eligible_firms(state: State, where: Sequence[str]) -> frozenset[str] | None:
    selection = select_firms(state.store, where)
    selection.log_notes()
    if where and not selection.ids:
        conditions = describe_conditions(where)
        raise InputError(f"No firm meets {conditions}, so the earlier predictions are kept.")
    return selection.ids


def _zero_shot_leads(
    state: State, options: ZeroShot, snapshot: Snapshot, k: int, eligible: frozenset[str] | None
) -> tuple[Judge, pd.DataFrame]:
    """The language model, and the retrieved collaboration candidates to which it says yes."""
    relation = Relation.COLLABORATION
    judge = state.judge(options, relation, snapshot)
    retriever = state.limited_to(state.retriever(relation, snapshot), eligible)
    pairs = inference.candidate_pairs(retriever, k).pairs
    table = inference.pair_table(judge, pairs, judge.judge(pairs))
    if len(table) and (table["answer"] == "invalid").all():
        raise ModelError("No reply was valid, so the earlier predictions are kept.")
    return judge, table[table["answer"] == "yes"]


def score(state: State, request: Score) -> pd.DataFrame:
    """Judge and store the given pairs. The table has a row for each, in the order given."""
    graph_read, snapshot = _read_graph(state)
    relation = request.relation
    try:
        positions = [snapshot.position[id_] for pair in request.pairs for id_ in pair]
    except KeyError as error:
        raise InputError(f"The firm {error} is no longer in the graph.") from None
    pairs = np.array(positions, np.int64).reshape(-1, 2)
    judge = state.judge(request.model or relation.default_model, relation, snapshot)
    # Only competitor pairs are sorted: the order of a collaboration pair is part of its answer.
    normalised = np.sort(pairs, axis=1) if judge.relation is Relation.COMPETITOR else pairs
    unique_pairs, inverse = np.unique(normalised, axis=0, return_inverse=True)
    unique_predictions = inference.judge_pairs(judge, unique_pairs)
    table = inference.pair_table(judge, unique_pairs, unique_predictions)
    table["trained_on"] = _trained_on(judge, unique_pairs)
    predictions.replace_judgements(state.store, _run_info(judge, graph_read), table)
    return inference.pair_table(judge, pairs, unique_predictions.iloc[inverse])


def _trained_on(judge: Judge, pairs: Pairs) -> Mask:
    """Whether the judge was shown each pair's answer in training."""
    if not isinstance(judge, Scorer):
        return np.zeros(len(pairs), bool)
    if (shown := judge.fitted.training_pairs) is None:
        # Its file does not say, so it may have been trained on any pair that is known.
        return judge.snapshot.is_known(judge.relation, pairs)
    return training_pairs.contains(shown, judge.snapshot, judge.relation, pairs)


def predict_industries(state: State) -> pd.DataFrame:
    """The graph-language model's industry for each firm that has none. Nothing is written."""
    snapshot = state.snapshot()
    without_industry = np.flatnonzero([not firm.industry for firm in snapshot.firms])
    if len(without_industry) == len(snapshot):
        raise ModelError("No firm has an industry, so there are none to choose from.")
    if not len(without_industry):
        return pd.DataFrame(columns=["id", "name", "industry", "probability"])
    model = cast(GraphLanguageModel, state.scorer(GraphLLM.name, Relation.SUPPLY, snapshot))
    table = model.predict_industries(without_industry).round({"probability": inference.DIGITS})
    firms = [snapshot.firms[i] for i in table.pop("firm")]
    return pd.DataFrame({"id": [f.id for f in firms], "name": [f.name for f in firms], **table})


def _models_and_relations(chosen: str | None) -> list[tuple[str, Relation]]:
    """The chosen model with each of its relations, or else each relation's default model."""
    relations = TRAINED_MODELS[chosen].relations if chosen else PREDICTED_RELATIONS
    return [(chosen or relation.default_model, relation) for relation in relations]


def _publish(
    state: State,
    judge: Judge,
    tables: Iterable[pd.DataFrame],
    count: int,
    k: int,
    where: Sequence[str],
    graph_read: str,
) -> dict[str, Any]:
    """Replace the judge's stored predictions with these, and return a summary of the run."""
    settings: dict[str, Any] = {"k": k}
    basis = judge.basis
    if where:
        settings["where"] = list(where)
        # On every edge, so that it is seen in Cypher too.
        limit = f"; only candidates with {describe_conditions(where)}"
        basis += limit
        tables = (table.assign(basis=table["basis"] + limit) for table in tables)
    run_info = _run_info(judge, graph_read, **settings)
    run, written = predictions.replace_candidates(state.store, run_info, tables, count)
    summary = {"predictions": written, "basis": basis}
    if isinstance(judge, Reranker):
        summary |= {"lists": len(judge.replies), "invalid_replies": judge.invalid_replies}
    return {"model": judge.name, "relation": judge.relation.value, **summary, "run": run}


def _run_info(judge: Judge, graph_read: str, **settings: Any) -> runs.RunInfo:
    if isinstance(judge, LanguageJudge):
        settings |= {
            "llm": judge.model.name,
            "mode": judge.mode,
            "language": judge.options.language,
        }
    elif isinstance(judge, Reranker):
        settings |= {"llm": judge.llm.name, "weight": judge.weighting.weight}
    fingerprint = judge.snapshot.fingerprint
    return runs.RunInfo(judge.name, judge.relation, fingerprint, settings, graph_read)
