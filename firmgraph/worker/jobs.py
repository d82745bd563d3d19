"""The jobs that leave something behind: a model, predictions, judgements or measurements."""

import numpy as np
import pandas as pd

from firmgraph.domain import Relation
from firmgraph.errors import ModelError
from firmgraph.evaluation import benchmark as benchmarking
from firmgraph.graph import predictions, runs
from firmgraph.graph.store import Row
from firmgraph.models import catalogue
from firmgraph.models.matrices import Pairs
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.scorer import Scorer
from firmgraph.models.snapshot import as_pairs, canonical
from firmgraph.progress import log
from firmgraph.worker import answers
from firmgraph.worker.state import State, text_only_notice


def train(state: State, name: str) -> pd.DataFrame:
    catalogue.named(name)
    snapshot, trained = state.snapshot(), []
    for relation in Relation:
        links = len(snapshot.links[relation])
        model = catalogue.suited(name, relation, snapshot)
        if not model:
            log.warning("%d %s links are too few to train %s on.", links, relation, name)
            continue
        if model is TextOnly:
            log.warning("%s", text_only_notice(relation, snapshot))
        learned = model.train(relation, snapshot, state.likeness(snapshot))
        catalogue.save(state.models, model, learned, state.encoder.name)
        summary = {"firms": len(snapshot), "links": links, "basis": model.basis}
        settings = {"encoder": state.encoder.name}
        run = runs.record(
            state.store, "train", name, relation, snapshot.fingerprint, settings, summary
        )
        trained.append({"model": name, "relation": relation.value, **summary, "run": run})
    if not trained:
        raise ModelError(f"{name} needs at least {catalogue.FEWEST_LINKS} links of one kind.")
    return pd.DataFrame(trained)


def predict(state: State, name: str, k: int) -> pd.DataFrame:
    trained = [r for r in Relation if catalogue.file_of(state.models, name, r).exists()]
    written = []
    # With no model at all, asking for one gives the message.
    for relation in trained or Relation:
        scorer = state.scorer(name, relation)
        rows = _candidate_rows(scorer, k)
        fingerprint = scorer.snapshot.fingerprint
        run = predictions.replace_candidates(state.store, name, relation, fingerprint, k, rows)
        summary = {"predictions": len(rows), "basis": scorer.basis, "run": run}
        written.append({"model": name, "relation": relation.value, **summary})
    return pd.DataFrame(written)


def score(state: State, scorer: Scorer, pairs: Pairs) -> pd.DataFrame:
    relation = scorer.relation
    unique, places = np.unique(canonical(pairs, relation), axis=0, return_inverse=True)
    judged = answers.judgements(scorer, unique)
    rows = judged.to_dict("records")
    predictions.replace_judgements(
        state.store, scorer.name, relation, scorer.snapshot.fingerprint, rows
    )
    as_given = answers.ends(scorer.snapshot, pairs)
    return judged.iloc[places].reset_index(drop=True).assign(**as_given)


def benchmark(state: State, relation: Relation, splits: int, keep_names: bool) -> str:
    snapshot = state.snapshot()
    results = benchmarking.run(relation, snapshot, state.encoder, splits, keep_names)
    settings = {
        "splits": splits,
        "keep_names": keep_names,
        "encoder": state.encoder.name,
        "firms": len(snapshot),
        "links": len(snapshot.links[relation]),
    }
    return runs.record(
        state.store, "benchmark", None, relation, snapshot.fingerprint, settings, results
    )


def _candidate_rows(scorer: Scorer, k: int) -> list[Row]:
    """Each firm's top k in each role. A pair that is on two lists is one row."""
    everyone = np.arange(len(scorer.snapshot))
    rankings = {role: answers.rank(scorer, everyone, role, k) for role in scorer.relation.roles}
    pairs = np.concatenate([as_pairs(r.firms, r.candidates, role) for role, r in rankings.items()])
    scores = np.concatenate([ranking.scores for ranking in rankings.values()])
    unique, first = np.unique(canonical(pairs, scorer.relation), axis=0, return_index=True)
    table = pd.DataFrame(
        answers.ends(scorer.snapshot, unique) | answers.evidence(scorer, unique, scores[first])
    )
    return list(table.to_dict("records"))
