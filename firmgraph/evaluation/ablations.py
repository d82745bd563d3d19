"""The graph-language model with parts taken away, to show what each is worth."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from firmgraph.domain.relations import Relation
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.graph_llm.model import GraphLanguageModel
from firmgraph.models.graph_llm.training import Training


def ablations(full: GraphLanguageModel) -> Iterator[tuple[str, GraphLanguageModel]]:
    """Graph tokens are shuffled or left out only when asking. Training always has them."""

    def model(fitted: FittedModel, **changes: Any) -> GraphLanguageModel:
        metadata = {**fitted.metadata, "recipe": fitted.metadata["recipe"] | changes}
        return GraphLanguageModel(
            replace(fitted, metadata=metadata), full.snapshot, full.similarity
        )

    plain = Training(replace(full.config, plain=True), full.snapshot, full.similarity)
    stage_one = plain.with_projector(full.relation, plain.stage_one)
    yield f"{full.name} shuffled", model(full.fitted, graph_tokens="shuffled")
    yield f"{full.name} stage I", model(stage_one)
    yield "backbone alone", model(stage_one, graph_tokens="none")
    # The question about competitors has no pair token or threshold in either form.
    if full.relation is Relation.SUPPLY:
        fitted = plain.finished(full.relation)
        yield f"{full.name} plain", model(fitted)
        yield f"{full.name} plain shuffled", model(fitted, graph_tokens="shuffled")
