"""The graph-language model with parts taken away, to show what each is worth."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from firmgraph.domain import Relation
from firmgraph.models.graph_llm.model import GraphLanguage
from firmgraph.models.graph_llm.training import Training
from firmgraph.models.scorer import Trained


def ablations(full: GraphLanguage) -> Iterator[tuple[str, GraphLanguage]]:
    """Graph tokens are shuffled or left out only when asking. Training always has them."""

    def model(trained: Trained, **changes: Any) -> GraphLanguage:
        notes = {**trained.notes, "recipe": trained.notes["recipe"] | changes}
        return GraphLanguage(replace(trained, notes=notes), full.snapshot, full.likeness)

    plain = Training(replace(full.recipe, plain=True), full.snapshot, full.likeness)
    stage_one = plain.with_projector(full.relation, plain.stage_one)
    yield f"{full.name} shuffled", model(full.trained, graph_tokens="shuffled")
    yield f"{full.name} stage I", model(stage_one)
    yield "backbone alone", model(stage_one, graph_tokens="none")
    # The question about competitors has no pair token or threshold in either form.
    if full.relation is Relation.SUPPLY:
        trained = plain.finished(full.relation)
        yield f"{full.name} plain", model(trained)
        yield f"{full.name} plain shuffled", model(trained, graph_tokens="shuffled")
