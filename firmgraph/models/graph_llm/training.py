"""Runs the training stages in order: ranker, graph module, Stage I, Stage II, calibration."""

from dataclasses import asdict, replace
from functools import cached_property

from firmgraph.domain.relations import Relation
from firmgraph.llm.causal import load_tokenizer
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.gnn.networks import WIDTH
from firmgraph.models.graph_llm import node_vectors, projector, training_examples
from firmgraph.models.graph_llm.checkpoints import Checkpoint, Checkpoints
from firmgraph.models.graph_llm.config import Config
from firmgraph.models.graph_llm.context import GraphContext
from firmgraph.models.graph_llm.projector import Projector
from firmgraph.models.graph_llm.score_cache import cached_scores
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.text.similarity import SimilarityIndex

# Part of the checkpoints' key. Raise it whenever the same inputs would train a different model.
METHOD_VERSION = 2


class Training:
    def __init__(self, config: Config, snapshot: Snapshot, similarity: SimilarityIndex) -> None:
        # First, so that a wrong backbone name fails at once.
        load_tokenizer(config.backbone)
        self.config = config
        self._snapshot = snapshot
        self._similarity = similarity
        encoder = similarity.encoder
        inputs = f"{METHOD_VERSION} {encoder.identity} {snapshot.fingerprint}"
        self._checkpoints = Checkpoints(encoder.cache_folder, inputs)

    def fit(self, relation: Relation) -> FittedModel:
        """Runs any stages that have no checkpoint, and returns the fitted model.

        The projector is trained on supply links alone, and judges competitors zero-shot.
        """
        stage_two = projector.train(
            self.config.backbone,
            self.stage_one,
            lambda: training_examples.supply_and_industry_steps(
                self.config, self._snapshot, self._context
            ),
            self._checkpoints,
            f"supply {self.config}",
            "Stage II: supply and industry",
        )
        fitted = self.with_projector(relation, stage_two)
        if self.config.plain or relation is not Relation.SUPPLY:
            return fitted
        prompts, examples = training_examples.calibration_sample(
            self.config, self._snapshot, self._context
        )
        cache_folder = self._similarity.encoder.cache_folder
        scores = cached_scores(self.config.backbone, stage_two, prompts, cache_folder)
        return replace(fitted, calibration=Calibration.fit_to_few(scores, examples))

    def with_projector(self, relation: Relation, weights: Projector) -> FittedModel:
        """Packs these projector weights with the other parts into an uncalibrated model."""
        ranker = self._ranker
        if relation is Relation.SUPPLY:
            proposer = ranker
        else:
            proposer = Ranker.fit(relation, self._snapshot, self._similarity)
        parts = {
            "ranker": ranker,
            "proposer": proposer,
            "network": self._network,
            "projector": FittedModel(relation, arrays=weights),
        }
        metadata = {"recipe": asdict(self.config)}
        return FittedModel.combine(relation, parts, metadata)

    @cached_property
    def stage_one(self) -> Projector:
        """The projector after Stage I, which matches graph tokens to firm names."""
        # A node's vector ends in a one-hot role, and a pair's in the ranker's score.
        widths = {"node": WIDTH + 3, "pair": len(self._ranker.metadata["features"]) + 1}
        return projector.train(
            self.config.backbone,
            projector.initial_weights(self.config.backbone, widths),
            lambda: training_examples.matching_steps(self.config, self._context(self._snapshot)),
            self._checkpoints,
            f"matching {replace(self.config, plain=False)}",
            "Stage I: matching names",
        )

    @cached_property
    def _ranker(self) -> FittedModel:
        def train() -> Checkpoint:
            return Ranker.fit(Relation.SUPPLY, self._snapshot, self._similarity).to_arrays()

        arrays, header = self._checkpoints.load_or_compute("ranker", train)
        return FittedModel.from_arrays(arrays, header)

    @cached_property
    def _network(self) -> FittedModel:
        arrays, _ = self._checkpoints.load_or_compute(
            "network", lambda: (node_vectors.pretrain(self._snapshot, self._similarity), {})
        )
        return FittedModel(Relation.SUPPLY, arrays=arrays)

    def _context(self, snapshot: Snapshot) -> GraphContext:
        return GraphContext(
            self.config, self._network.arrays, self._ranker, snapshot, self._similarity
        )
