"""Ablations of the graph-language model, which show what each of its parts is worth."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from firmgraph.domain.relations import Relation
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.graph_llm.model import GraphLanguageModel
from firmgraph.models.graph_llm.training import Training


def ablations(full: GraphLanguageModel) -> Iterator[tuple[str, GraphLanguageModel]]:
    """Yield each ablated model with its name.

    Graph tokens are shuffled or left out only at inference. Training always has them.
    """

    def variant(fitted: FittedModel, **config_changes: Any) -> GraphLanguageModel:
        metadata = {**fitted.metadata, "recipe": fitted.metadata["recipe"] | config_changes}
        return GraphLanguageModel(
            replace(fitted, metadata=metadata), full.snapshot, full.similarity
        )

    plain = Training(replace(full.config, plain=True), full.snapshot, full.similarity)
    stage_one = plain.with_projector(full.relation, plain.stage_one)
    yield f"{full.name} shuffled", variant(full.fitted, graph_tokens="shuffled")
    yield f"{full.name} stage I", variant(stage_one)
    yield "backbone alone", variant(stage_one, graph_tokens="none")
    # The question about competitors has no pair token or threshold in either form.
    if full.relation is Relation.SUPPLY:
        fitted = plain.fit(full.relation)
        yield f"{full.name} plain", variant(fitted)
        yield f"{full.name} plain shuffled", variant(fitted, graph_tokens="shuffled")
