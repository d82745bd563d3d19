"""Ablations of the graph-language model, which show what each of its parts is worth."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from firmgraph.domain.relations import Relation
from firmgraph.evaluation.transfer import unlabelled_calibration
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.graph_llm.model import GraphLanguageModel
from firmgraph.models.graph_llm.projector import Projector
from firmgraph.models.graph_llm.training import Training

# A variant's threshold is set on as many random pairs as Stage II has steps, within this range.
RANDOM_PAIRS_RANGE = (10, 1_000)


def ablations(full: GraphLanguageModel) -> Iterator[tuple[str, GraphLanguageModel]]:
    """Yield each ablated model with its name. None is blended with the ranker.

    Tokens are shuffled or left out only at inference. Only the plain form is trained anew.
    """
    trained = full.fitted.part("projector").arrays
    yield f"{full.name} alone", _variant(full, trained)
    yield f"{full.name} shuffled", _variant(full, trained, graph_tokens="shuffled")
    name = f"{full.name} no pair token"
    yield name, _variant(full, trained, pair_token=False)
    yield f"{name} shuffled", _variant(full, trained, pair_token=False, graph_tokens="shuffled")
    yield f"{name} or affinities", _variant(full, trained, pair_token=False, affinities=False)

    plain = Training(replace(full.config, plain=True), full.snapshot, full.similarity)
    yield "backbone alone", _variant(full, trained, plain=True, graph_tokens="none")
    yield f"{full.name} stage I", _variant(full, plain.stage_one, plain=True)
    if full.relation is Relation.SUPPLY:
        name = f"{full.name} plain"
        yield name, _variant(full, plain.stage_two, plain=True)
        yield (
            f"{name} shuffled",
            _variant(full, plain.stage_two, plain=True, graph_tokens="shuffled"),
        )


def _variant(
    full: GraphLanguageModel, projector: Projector, **config_changes: Any
) -> GraphLanguageModel:
    """The language model by itself, with its bias measured on unlabelled pairs."""
    metadata = full.fitted.metadata
    parts = {name: full.fitted.part(name) for name in metadata["parts"]}
    parts["projector"] = FittedModel(full.relation, arrays=projector)
    changes = {"recipe": metadata["recipe"] | config_changes, "blend": {"weight": 1.0}}
    fitted = FittedModel.combine(full.relation, parts, {**metadata, **changes})
    model = GraphLanguageModel(fitted, full.snapshot, full.similarity)
    low, high = RANDOM_PAIRS_RANGE
    calibration = unlabelled_calibration(model, min(max(full.config.steps, low), high))
    return GraphLanguageModel(
        replace(fitted, calibration=calibration), full.snapshot, full.similarity
    )
