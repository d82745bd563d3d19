"""InterCorpRel-LLM, as a reranker of the ranker's short list.

Its parts need torch, so each is imported where it is used.
"""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from firmgraph.domain.models import GraphLLM
from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.scorer import SHORTLIST_PER_RESULT, FittedModel, TwoStageScorer
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.core.snapshot import Snapshot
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
        if self.relation is not Relation.SUPPLY:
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
        fitted = Training(config, snapshot, similarity).fit(relation)
        if relation is not Relation.SUPPLY:
            return fitted
        model = cls(fitted, snapshot, similarity)
        weight = industries.fit_weight(similarity, model._industry_logprobs, config.steps)
        return replace(fitted, metadata={**fitted.metadata, "industry_weight": weight})

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        def rescore(row_indices: Indices, candidates: Indices, _: Floats) -> Floats:
            pairs = np.column_stack([firms[row_indices], candidates])
            return self.score_prompts(self.context.pair_prompts(pairs, role))

        size = SHORTLIST_PER_RESULT * k
        return self._proposer.shortlist(firms, role, size).narrowed(size).rescored(rescore)

    def scores(self, pairs: Pairs) -> Floats:
        """The log-odds of Yes for each pair.

        The prompt shows the firm with fewer links first, as training does with a new firm.
        """
        degrees = self.snapshot.supply_degrees
        role = self.relation.forward
        pairs = np.sort(pairs, axis=1) if self.relation.symmetric else pairs
        swapped = degrees[pairs[:, 1]] < degrees[pairs[:, 0]]
        prompts = self.context.pair_prompts(pairs[~swapped], role)
        prompts += self.context.pair_prompts(pairs[swapped, ::-1], role.opposite)
        scores = np.zeros(len(pairs), np.float32)
        # The swapped pairs' prompts come last, so the scores are put back in the pairs' order.
        scores[np.argsort(swapped, kind="stable")] = self.score_prompts(prompts)
        return scores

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
