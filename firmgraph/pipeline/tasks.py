"""The jobs that leave something behind: a model, predictions or judgements."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np
import pandas as pd

from firmgraph.domain.models import TRAINED_MODELS, GraphLLM, ZeroShot, model_name
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.domain.requests import Predict, Request, Score, Train
from firmgraph.errors import InputError, ModelError
from firmgraph.graph import jobs, predictions, runs
from firmgraph.models import saved
from firmgraph.models.core.scorer import Judge
from firmgraph.models.core.snapshot import canonical
from firmgraph.models.graph_llm.model import GraphLanguageModel
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.zero_shot.base import LanguageJudge
from firmgraph.pipeline import inference
from firmgraph.pipeline.decision_labels import with_decisions
from firmgraph.pipeline.state import State, text_only_notice
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.runtime.progress import log


def run_request(state: State, request: Request) -> pd.DataFrame:
    match request:
        case Train():
            return train(state, request.model, request.decisions)
        case Predict():
            return predict(state, request.model, request.k)
        case Score():
            return score(state, request)
    from firmgraph.pipeline import benchmarks

    return benchmarks.run(state, request)


def train(state: State, chosen: str | GraphLLM | None, decisions: bool) -> pd.DataFrame:
    """With no model chosen, each relation's default one, where the graph has enough for it."""
    wanted, trained = _models(model_name(chosen)), []
    whole = state.snapshot()
    for name, relation in wanted:
        if decisions:
            snapshot = with_decisions(state.store, whole, relation)
        else:
            snapshot = state.snapshot_for(relation, whole)
        links = len(snapshot.links[relation])
        model = saved.class_to_train(name, relation, snapshot)
        if not model:
            if links:
                log.warning("%d %s links are too few to train %s on.", links, relation, name)
            continue
        if model is TextOnly:
            log.warning("%s", text_only_notice(relation, snapshot))
        options = [chosen] if isinstance(chosen, GraphLLM) else []
        learned = model.train(relation, snapshot, state.similarity(snapshot), *options)
        # A job that was cancelled meanwhile leaves the saved model as it was.
        state.store.transact(jobs.check_lease)
        saved.save(state.models, name, model, learned, state.encoder.name)
        summary = {"firms": len(snapshot), "links": links, "basis": model.basis}
        origin = runs.RunInfo(
            name,
            relation,
            snapshot.fingerprint,
            {"encoder": state.encoder.name, "decisions": decisions},
        )
        run = runs.record(state.store, "train", origin, summary)
        trained.append({"model": name, "relation": relation.value, **summary, "run": run})
    if not trained:
        spec = TRAINED_MODELS[name]
        kinds = spec.learns_from or " or ".join(spec.relations)
        raise ModelError(f"{name} needs at least {spec.min_links} {kinds} links.")
    return pd.DataFrame(trained)


@infrequent_gc()
def predict(state: State, chosen: str | ZeroShot | None, k: int) -> pd.DataFrame:
    snapshot = state.snapshot()
    if isinstance(chosen, ZeroShot):
        relation = Relation.COLLABORATION
        judge = state.judge(chosen, relation, snapshot)
        proposed = inference.candidate_pairs(state.proposer(relation, snapshot), k)[0]
        pairs = np.unique(canonical(proposed, relation), axis=0)
        pairs = pairs[~judge.snapshot.is_known(relation, pairs)]
        table = inference.pair_table(judge, pairs, judge.judge(pairs))
        if len(table) and (table["answer"] == "invalid").all():
            raise ModelError("No reply was valid, so the earlier predictions are kept.")
        table = table[table["answer"] == "yes"]
        return pd.DataFrame([_publish(state, judge, [table], len(table), k)])
    wanted = _models(chosen)
    available = [model for model in wanted if saved.file_of(state.models, *model).exists()]
    written = []
    # With no model at all, asking for one gives the message.
    for name, relation in available or wanted:
        scorer = state.scorer(name, relation, snapshot)
        pairs, scores = inference.candidate_pairs(scorer, k)
        tables = inference.tables_with_reasons(scorer, pairs, scores)
        written.append(_publish(state, scorer, tables, len(pairs), k))
    return pd.DataFrame(written)


def score(state: State, request: Score) -> pd.DataFrame:
    snapshot, relation = state.snapshot(), request.relation
    try:
        places = [snapshot.position[id_] for pair in request.pairs for id_ in pair]
    except KeyError as error:
        raise InputError(f"The firm {error} is no longer in the graph.") from None
    pairs = np.array(places, np.int64).reshape(-1, 2)
    judge = state.judge(request.model or relation.default_model, relation, snapshot)
    # The order of a collaboration pair is part of its answer.
    asked = np.sort(pairs, axis=1) if judge.relation is Relation.COMPETITOR else pairs
    unique, rows = np.unique(asked, axis=0, return_inverse=True)
    judged = inference.judge_pairs(judge, unique)
    table = inference.pair_table(judge, unique, judged)
    predictions.replace_judgements(state.store, _origin(judge), table)
    return inference.pair_table(judge, pairs, judged.iloc[rows])


def industries(state: State) -> pd.DataFrame:
    snapshot = state.snapshot()
    lacking = np.flatnonzero([not firm.industry for firm in snapshot.firms])
    if len(lacking) == len(snapshot):
        raise ModelError("No firm has an industry, so there are none to choose from.")
    if not len(lacking):
        return pd.DataFrame(columns=["id", "name", "industry", "probability"])
    model = cast(GraphLanguageModel, state.scorer(GraphLLM.name, Relation.SUPPLY, snapshot))
    table = model.predict_industries(lacking).round({"probability": inference.DIGITS})
    firms = [snapshot.firms[i] for i in table.pop("firm")]
    return pd.DataFrame({"id": [f.id for f in firms], "name": [f.name for f in firms], **table})


def _models(chosen: str | None) -> list[tuple[str, Relation]]:
    relations = TRAINED_MODELS[chosen].relations if chosen else PREDICTED_RELATIONS
    return [(chosen or relation.default_model, relation) for relation in relations]


def _publish(
    state: State, judge: Judge, tables: Iterable[pd.DataFrame], count: int, k: int
) -> dict[str, Any]:
    run = predictions.replace_candidates(state.store, _origin(judge, k=k), tables, count)
    summary = {"predictions": count, "basis": judge.basis, "run": run}
    return {"model": judge.name, "relation": judge.relation.value, **summary}


def _origin(judge: Judge, **settings: Any) -> runs.RunInfo:
    if isinstance(judge, LanguageJudge):
        settings |= {
            "llm": judge.model.name,
            "mode": judge.mode,
            "language": judge.options.language,
        }
    return runs.RunInfo(judge.name, judge.relation, judge.snapshot.fingerprint, settings)
