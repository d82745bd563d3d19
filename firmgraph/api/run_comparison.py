"""One benchmark run against another: their figures, and all that differs in how they were made."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from firmgraph.errors import InputError

# What a setting was in runs from before it was stored.
_FORMER_DEFAULTS = {"hold_out": "firms"}
_TITLES = {
    "splits": "Splits",
    "keep_names": "Firm names kept",
    "encoder": "Encoder",
    "firms": "Firms",
    "links": "Links",
    "limit": "Limit",
    "llm": "Language model",
    "pairs": "Measured pairs",
    "gold": "Gold",
    "until": "Trained as of",
    "through": "Forecast through",
    "training_links": "Links to train on",
    "hold_out": "Held out",
}
_KEYS = ["model", "industry", "metric"]

Run = Mapping[Any, Any]


def compare(
    run: Run, results: pd.DataFrame, other: Run, other_results: pd.DataFrame
) -> pd.DataFrame:
    """The figures that both runs have. `attrs["differences"]` has a sentence on each difference."""
    if run["relation"] != other["relation"]:
        raise InputError(
            f"A benchmark of {run['relation']} cannot be compared with one of {other['relation']}."
        )
    both = results.merge(other_results, on=_KEYS, suffixes=("", "_other"))
    table = both[_KEYS].assign(
        this_run=both["value"],
        other_run=both["value_other"],
        change=(both["value"] - both["value_other"]).round(6),
        intervals_apart=(both["low"] > both["high_other"]) | (both["high"] < both["low_other"]),
    )
    table.attrs["differences"] = [
        *_differences(run, other),
        *_measured_only(results, other_results, "this run"),
        *_measured_only(other_results, results, "the other"),
    ]
    return table


def _differences(run: Run, other: Run) -> list[str]:
    these, those = _flat_settings(run), _flat_settings(other)
    found = [
        f"{_TITLES.get(name, name)}: {_as_text(these.get(name))} in this run, "
        f"{_as_text(those.get(name))} in the other."
        for name in these | those
        if these.get(name) != those.get(name)
    ]
    if run["fingerprint"] != other["fingerprint"]:
        found.insert(0, "The graph's firms, links or gold changed between the two runs.")
    return found


def _flat_settings(run: Run) -> dict[str, Any]:
    settings = _FORMER_DEFAULTS | run["settings"]
    settings.pop("notes", None)
    options = settings.pop("graph_llm", {})
    return {**settings, **{f"graph-llm's {name}": value for name, value in options.items()}}


def _measured_only(results: pd.DataFrame, others: pd.DataFrame, name: str) -> list[str]:
    """A sentence on the models and industry variants that only `results` has, if any."""
    models, variants = (
        results.loc[~results[key].isin(others[key]), key].unique() for key in ("model", "industry")
    )
    parts = [*models, *(f"every model {variant} industry labels" for variant in variants)]
    return [f"Measured only in {name}, so not compared: {', '.join(parts)}."] if parts else []


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return "none" if value is None else str(value)
