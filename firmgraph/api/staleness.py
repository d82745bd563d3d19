"""The notice that stored predictions are older than the facts."""

import pandas as pd

from firmgraph.domain.relations import DEFAULT_MODELS


def describe_staleness(runs: pd.DataFrame, model: str = "default") -> str:
    """A sentence if what `predict` stored for this model is stale, from `Graph.runs`. Else empty.

    `model` is as in the named queries.
    """
    models = DEFAULT_MODELS if model == "default" else (model,)
    if not (runs["stale"] & (runs["kind"] == "predict") & runs["model"].isin(models)).any():
        return ""
    option = "" if model in ("default", *DEFAULT_MODELS) else f" --model {model}"
    return (
        "The stored predictions predate the latest import, correction or undo; "
        f"run `firmgraph predict{option}` to renew them."
    )
