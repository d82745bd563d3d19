"""The notices that stored predictions are older than the facts, or limited by conditions."""

import pandas as pd

from firmgraph.domain.conditions import describe_conditions
from firmgraph.domain.relations import DEFAULT_MODELS


def describe_predictions(runs: pd.DataFrame, model: str = "default") -> str:
    """Like `describe_staleness`, with the conditions that `predict` was given."""
    limits = (settings.get("where") for settings in _predict_runs(runs, model)["settings"])
    sentences = [
        f"The stored predictions were made only for candidates with {conditions}."
        for conditions in dict.fromkeys(map(describe_conditions, filter(None, limits)))
    ]
    return " ".join([*sentences, describe_staleness(runs, model)]).strip()


def describe_staleness(runs: pd.DataFrame, model: str = "default") -> str:
    """A sentence if what `predict` stored for this model is stale, from `Graph.runs`. Else empty.

    `model` is as in the named queries.
    """
    if not _predict_runs(runs, model)["stale"].any():
        return ""
    option = "" if model in ("default", *DEFAULT_MODELS) else f" --model {model}"
    return (
        "The stored predictions predate the latest import, correction or undo; "
        f"run `firmgraph predict{option}` to renew them."
    )


def _predict_runs(runs: pd.DataFrame, model: str) -> pd.DataFrame:
    models = DEFAULT_MODELS if model == "default" else (model,)
    return runs[(runs["kind"] == "predict") & runs["model"].isin(models)]
