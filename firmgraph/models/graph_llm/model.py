"""InterCorpRel-LLM, as a reranker of the ranker's short list.

Its parts need torch, so each is imported where it is used.
"""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from firmgraph.domain import DEFAULT_K, GraphLLM, Relation, Role
from firmgraph.models.graph_llm.recipe import Recipe
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Indices, Pairs
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.scorer import SHORTLIST_PER_RESULT, Ranking, Scorer, Trained
from firmgraph.models.snapshot import Snapshot

if TYPE_CHECKING:
    from firmgraph.models.graph_llm.prompts import Prompt
    from firmgraph.models.graph_llm.view import View


class GraphLanguage(Scorer):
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

    def against_all(self, firms: Indices, role: Role, k: int = DEFAULT_K) -> Floats:
        short = self._proposer.best(firms, role, SHORTLIST_PER_RESULT * k)
        asked = np.column_stack([short.firms, short.candidates])
        scores = np.full((len(firms), len(self.snapshot)), -np.inf, np.float32)
        place = {firm: i for i, firm in enumerate(firms.tolist())}
        rows = [place[firm] for firm in short.firms.tolist()]
        scores[rows, short.candidates] = self.answers_to(self.view.asking(asked, role))
        return scores

    def best(self, firms: Indices, role: Role, k: int) -> Ranking:
        return self.top(firms, role, k, self.against_all(firms, role, k))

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
    def _proposer(self) -> Scorer:
        model = TextOnly if self.trained.notes["proposer"] == TextOnly.basis else Ranker
        return model(self.trained.part("proposer"), self.snapshot, self.likeness)
