"""Benchmarks, stored as runs."""

from collections.abc import Sequence
from pathlib import Path

from firmgraph.domain import Relation, ZeroShot
from firmgraph.errors import InputError
from firmgraph.evaluation import benchmark as of_links
from firmgraph.evaluation.collaboration import benchmark as of_collaboration
from firmgraph.evaluation.splits import FOLDS
from firmgraph.graph import runs
from firmgraph.worker.state import State


def run(
    state: State,
    relation: Relation,
    splits: int | None,
    keep_names: bool,
    zero_shot: Sequence[ZeroShot],
    limit: int | None,
    save: Path | None,
) -> str:
    typed = relation is Relation.COLLABORATION
    splits = (FOLDS if typed else 1) if splits is None else splits
    if not 1 <= splits <= FOLDS:
        raise InputError(f"The number of splits is from 1 to {FOLDS}, not {splits}.")
    if limit is not None and limit < 1:
        raise InputError(f"The limit is at least 1, not {limit}.")
    if not typed and (zero_shot or limit or save):
        raise InputError("--model, --limit and --save are for `benchmark collaboration`.")
    whole = state.snapshot()
    snapshot = state.seen_for(relation, whole)
    settings = {
        "splits": splits,
        "keep_names": keep_names,
        "encoder": state.encoder.name,
        "firms": len(snapshot),
        "links": len(snapshot.links[relation]),
    }
    if typed:
        contest = of_collaboration.Contest(state.labelled(whole), splits, keep_names, limit, save)
        results = []
        # First, so that a fault in the language model's settings shows at once.
        if zero_shot:
            settings["llm"] = state.language_model().name
            results += contest.of_language_model(state.language_model(), zero_shot)
        results = contest.of_trained_models(state.encoder) + results
        settings |= {"pairs": len(contest.measured), "gold": contest.source}
    else:
        results = of_links.run(relation, snapshot, state.encoder, splits, keep_names)
    origin = runs.Origin(None, relation, snapshot.fingerprint, settings)
    return runs.record(state.store, "benchmark", origin, results)
