"""The whole training, in order: ranker, graph module, Stage I, Stage II, calibration."""

from dataclasses import asdict, replace
from functools import cached_property

from firmgraph.domain.relations import Relation
from firmgraph.llm.causal import load_tokenizer
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.gnn.networks import WIDTH
from firmgraph.models.graph_llm import node_vectors, projector, training_examples
from firmgraph.models.graph_llm.checkpoints import Checkpoints
from firmgraph.models.graph_llm.config import Config
from firmgraph.models.graph_llm.context import GraphContext
from firmgraph.models.graph_llm.projector import Projector
from firmgraph.models.graph_llm.score_cache import cached_scores
from firmgraph.models.ranker.model import Ranker, ranker_for
from firmgraph.models.text.similarity import SimilarityIndex

# Raised whenever the same inputs would now train another model.
METHOD = 1


class Training:
    def __init__(self, config: Config, snapshot: Snapshot, similarity: SimilarityIndex) -> None:
        # First, so that a wrong name shows at once.
        load_tokenizer(config.backbone)
        self.config = config
        self._snapshot = snapshot
        self._similarity = similarity
        encoder = similarity.encoder
        inputs = f"{METHOD} {encoder.name} {snapshot.fingerprint}"
        self._checkpoints = Checkpoints(encoder.cache_folder, inputs)

    def finished(self, relation: Relation) -> FittedModel:
        """Competitors are judged by what was learned on supply links alone."""
        stage_two = projector.train(
            self.config.backbone,
            self.stage_one,
            lambda: training_examples.supply_and_industry(
                self.config, self._snapshot, self._context
            ),
            self._checkpoints,
            f"supply {self.config}",
            "Stage II: supply and industry",
        )
        fitted = self.with_projector(relation, stage_two)
        if self.config.plain or relation is not Relation.SUPPLY:
            return fitted
        prompts, examples = training_examples.calibration(
            self.config, self._snapshot, self._context
        )
        cache = self._similarity.encoder.cache_folder
        scores = cached_scores(self.config.backbone, stage_two, prompts, cache)
        return replace(fitted, calibration=Calibration.fit_to_few(scores, examples))

    def with_projector(self, relation: Relation, weights: Projector) -> FittedModel:
        proposer = ranker_for(relation, self._snapshot)
        parts = {
            "ranker": self._ranker,
            "proposer": self._ranker
            if relation is Relation.SUPPLY
            else proposer.train(relation, self._snapshot, self._similarity),
            "network": self._network,
            "projector": FittedModel(relation, arrays=weights),
        }
        metadata = {"recipe": asdict(self.config), "proposer": proposer.basis}
        return FittedModel.combine(relation, parts, metadata)

    @cached_property
    def stage_one(self) -> Projector:
        widths = {"node": WIDTH + 3, "pair": len(self._ranker.metadata["features"]) + 1}
        return projector.train(
            self.config.backbone,
            projector.initial_weights(self.config.backbone, widths),
            lambda: training_examples.matching(self.config, self._context(self._snapshot)),
            self._checkpoints,
            f"matching {replace(self.config, plain=False)}",
            "Stage I: matching names",
        )

    @cached_property
    def _ranker(self) -> FittedModel:
        def train() -> FittedModel:
            return Ranker.train(Relation.SUPPLY, self._snapshot, self._similarity)

        return FittedModel.from_arrays(
            *self._checkpoints.once("ranker", lambda: train().to_arrays())
        )

    @cached_property
    def _network(self) -> FittedModel:
        arrays, _ = self._checkpoints.once(
            "network", lambda: (node_vectors.pretrain(self._snapshot, self._similarity), {})
        )
        return FittedModel(Relation.SUPPLY, arrays=arrays)

    def _context(self, seen: Snapshot) -> GraphContext:
        return GraphContext(self.config, self._network.arrays, self._ranker, seen, self._similarity)
