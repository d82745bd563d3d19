"""InterCorpRel-LLM, as a reranker of the ranker's short list.

Its parts need torch, so each is imported where it is used.
"""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from firmgraph.domain.models import RANKER_ALONE, GraphLLM
from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.blending import Blend
from firmgraph.models.core.scorer import SHORTLIST_PER_RESULT, FittedModel, TwoStageScorer
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.core.snapshot import Snapshot, as_pairs
from firmgraph.models.graph_llm import industries
from firmgraph.models.graph_llm.config import Config
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices, Pairs

if TYPE_CHECKING:
    from firmgraph.models.graph_llm.context import GraphContext
    from firmgraph.models.graph_llm.prompts import Prompt


class GraphLanguageModel(TwoStageScorer):
    name = GraphLLM.name
    basis = "graph and language"
    parallelises_itself = True

    def __init__(
        self, fitted: FittedModel, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> None:
        super().__init__(fitted, snapshot, similarity)
        self.config = Config(**fitted.metadata["recipe"])
        self.blend = Blend(**fitted.metadata["blend"])
        if not self.blend.weight:
            self.basis = f"{RANKER_ALONE}: {self._proposer.basis}"
        elif self.relation is not Relation.SUPPLY and fitted.calibration.base_rate is None:
            self.basis = "zero-shot, uncalibrated"

    @classmethod
    def train(
        cls,
        relation: Relation,
        snapshot: Snapshot,
        similarity: SimilarityIndex,
        options: GraphLLM | None = None,
    ) -> FittedModel:
        from firmgraph.models.graph_llm.training import Training

        config = Config.for_this_computer(options or GraphLLM())
        training = Training(config, snapshot, similarity)
        fitted = training.fit(relation)
        if relation is not Relation.SUPPLY:
            return fitted
        model = cls(fitted, snapshot, similarity)
        firms = np.flatnonzero(training.held_out.is_new)
        weight = industries.fit_weight(similarity, model._industry_logprobs, firms, config.steps)
        return replace(fitted, metadata={**fitted.metadata, "industry_weight": weight})

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        def rescore(row_indices: Indices, candidates: Indices, first: Floats) -> Floats:
            pairs = as_pairs(firms[row_indices], candidates, role)
            return self.blend.scores(first, self.own_scores(pairs))

        size = SHORTLIST_PER_RESULT * k
        proposed = self._proposer.shortlist(firms, role, size)
        return proposed.narrowed(size).rescored(rescore) if self.blend.weight else proposed

    def scores(self, pairs: Pairs) -> Floats:
        first = self._proposer.scores(pairs)
        return self.blend.scores(first, self.own_scores(pairs)) if self.blend.weight else first

    def own_scores(self, pairs: Pairs) -> Floats:
        """The language model's log-odds of Yes for each pair, before they are blended."""
        return self.score_prompts(self.context.link_prompts(pairs, self.relation))

    def predict_industries(self, firms: Indices) -> pd.DataFrame:
        """A table of `firm, industry, probability`, among the industries that the graph uses."""
        weight = self.fitted.metadata["industry_weight"]
        return industries.predict(self.similarity, self._industry_logprobs, weight, firms)

    def _industry_logprobs(self, queries: list[tuple[int, str]]) -> Floats:
        return self.score_prompts(
            [self.context.prompts.industry(firm, name) for firm, name in queries]
        )

    def score_prompts(self, prompts: "list[Prompt]") -> Floats:
        from firmgraph.models.graph_llm.score_cache import cached_scores

        projector = self.fitted.part("projector").arrays
        cache_folder = self.similarity.encoder.cache_folder
        return cached_scores(self.config.backbone, projector, prompts, cache_folder)

    @cached_property
    def context(self) -> "GraphContext":
        from firmgraph.models.graph_llm.context import GraphContext

        network = self.fitted.part("network").arrays
        ranker = self.fitted.part("ranker")
        return GraphContext(self.config, network, ranker, self.snapshot, self.similarity)

    @cached_property
    def _proposer(self) -> TwoStageScorer:
        """The fast model whose short list is reranked."""
        return Ranker(self.fitted.part("proposer"), self.snapshot, self.similarity)
