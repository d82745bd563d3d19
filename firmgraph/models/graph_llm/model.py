"""InterCorpRel-LLM, as a reranker of the ranker's short list.

Its parts need torch, so each is imported where it is used.
"""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from firmgraph.domain import GraphLLM, Relation, Role
from firmgraph.models.graph_llm.recipe import Recipe
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Indices, Pairs
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.scorer import SHORTLIST_PER_RESULT, Shortlister, Trained
from firmgraph.models.shortlist import Shortlist
from firmgraph.models.snapshot import Snapshot

if TYPE_CHECKING:
    from firmgraph.models.graph_llm.prompts import Prompt
    from firmgraph.models.graph_llm.view import View


class GraphLanguage(Shortlister):
    name = GraphLLM.name
    basis = "graph and language"
    spreads_itself = True

    def __init__(self, trained: Trained, snapshot: Snapshot, likeness: Likeness) -> None:
        super().__init__(trained, snapshot, likeness)
        self.recipe = Recipe(**trained.notes["recipe"])
        if self.relation is not Relation.SUPPLY:
            self.basis = "zero-shot, uncalibrated"

    @classmethod
    def train(
        cls,
        relation: Relation,
        snapshot: Snapshot,
        likeness: Likeness,
        options: GraphLLM | None = None,
    ) -> Trained:
        from firmgraph.models.graph_llm.industries import fitted_weight
        from firmgraph.models.graph_llm.training import Training

        recipe = Recipe.for_this_computer(options or GraphLLM())
        trained = Training(recipe, snapshot, likeness).finished(relation)
        if relation is not Relation.SUPPLY:
            return trained
        weight = fitted_weight(cls(trained, snapshot, likeness))
        return replace(trained, notes={**trained.notes, "industry_weight": weight})

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        def read(at: Indices, candidates: Indices, _: Floats) -> Floats:
            return self.answers_to(self.view.asking(np.column_stack([firms[at], candidates]), role))

        size = SHORTLIST_PER_RESULT * k
        return self._proposer.shortlist(firms, role, size).narrowed(size).rescored(read)

    def scores(self, pairs: Pairs) -> Floats:
        """The firm with fewer links is shown first, as a new firm is in training."""
        links = self.snapshot.trade_links
        pairs = np.sort(pairs, axis=1) if self.relation.symmetric else pairs
        turned, role = links[pairs[:, 1]] < links[pairs[:, 0]], self.relation.forward
        prompts = self.view.asking(pairs[~turned], role)
        prompts += self.view.asking(pairs[turned, ::-1], role.opposite)
        scores = np.zeros(len(pairs), np.float32)
        scores[np.argsort(turned, kind="stable")] = self.answers_to(prompts)
        return scores

    def answers_to(self, prompts: "list[Prompt]") -> Floats:
        from firmgraph.models.graph_llm.answers import answers

        projector, cache = self.trained.part("projector").arrays, self.likeness.encoder.cache_folder
        return answers(self.recipe.backbone, projector, prompts, cache)

    @cached_property
    def view(self) -> "View":
        from firmgraph.models.graph_llm.view import View

        network, ranker = self.trained.part("network").arrays, self.trained.part("ranker")
        return View(self.recipe, network, ranker, self.snapshot, self.likeness)

    @cached_property
    def _proposer(self) -> Shortlister:
        model = TextOnly if self.trained.notes["proposer"] == TextOnly.basis else Ranker
        return model(self.trained.part("proposer"), self.snapshot, self.likeness)
