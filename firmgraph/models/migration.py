"""Brings a saved model of format 1 up to format 2.

Format 2 gives the ranker a linear part, and lists the features of its first pass. Format 1 also had
a text-only ranker, which had learned nothing that could be kept. Its graph-llm had no blend with
the ranker, no affinities in its graph tokens, and no pair token for competitors.
"""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from firmgraph.domain.models import LINKS_AND_TEXT, GraphLLM
from firmgraph.domain.relations import Relation
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.ranker.network import MEMBERS
from firmgraph.runtime.progress import log

_AFFINITY_COLUMNS = 3
_RENAMED = {"meaning": "embedding", "wording": "tfidf", "overall": "combined"}
_VOTES = ("firms like a link to b", "a links to firms like b", "firms like a link to firms like b")
_FIRST_PASS_SIGNALS = [
    *(f"{group}: {vote}" for group in ("combined", "industry") for vote in _VOTES),
    "b is among a's nearest",
    "a is among b's nearest",
    "a names b",
    "b names a",
    "a's competitors link to b",
    "a links to b's competitors",
]


def from_format_1(
    name: str, fitted: FittedModel, retrain: Callable[[str], FittedModel]
) -> FittedModel:
    """The same model in format 2. `retrain` trains the named model on the graph as it is now."""
    if name == "ranker":
        return _ranker(fitted) if fitted.arrays else retrain(name)
    if name == "typed":
        if not fitted.metadata["ranker"]:
            return retrain(name)
        ranker = _ranker(replace(fitted, metadata=fitted.metadata["ranker"]))
        arrays = {**fitted.arrays, "ranker.linear": ranker.arrays["linear"]}
        return replace(
            fitted, arrays=arrays, metadata={**fitted.metadata, "ranker": ranker.metadata}
        )
    if name == GraphLLM.name:
        return _graph_llm(fitted, retrain)
    return fitted


def _graph_llm(fitted: FittedModel, retrain: Callable[[str], FittedModel]) -> FittedModel:
    log.warning(
        "This %s model for %s links overrules the ranker, as earlier versions did; "
        "run `firmgraph train --model graph-llm` to have it count only where it helps.",
        GraphLLM.name,
        fitted.relation,
    )
    parts = {part: fitted.part(part) for part in fitted.metadata["parts"]}
    for part in ("ranker", "proposer"):
        parts[part] = from_format_1("ranker", parts[part], retrain)
    projector = dict(parts["projector"].arrays)
    projector["node weight"] = np.pad(projector["node weight"], ((0, _AFFINITY_COLUMNS), (0, 0)))
    parts["projector"] = replace(parts["projector"], arrays=projector)
    as_trained = {
        "affinities": False,
        "text_first": False,
        "pair_token": fitted.relation is Relation.SUPPLY,
    }
    metadata = {
        **fitted.metadata,
        "recipe": fitted.metadata["recipe"] | as_trained,
        "blend": {"weight": 1.0},
    }
    combined = FittedModel.combine(fitted.relation, parts, metadata)
    return replace(combined, calibration=fitted.calibration)


def _ranker(fitted: FittedModel) -> FittedModel:
    names = [
        re.sub(r"\w+", lambda word: _RENAMED.get(word[0], word[0]), name)
        for name in fitted.metadata["features"]
    ]
    traits = [name for name in names if name.startswith(("a: ", "b: "))]
    return replace(
        fitted,
        arrays={**fitted.arrays, "linear": np.zeros((MEMBERS, len(names) + 1), np.float32)},
        metadata={
            "features": names,
            "first_pass": [*_FIRST_PASS_SIGNALS, *traits],
            "basis": LINKS_AND_TEXT,
        },
    )
