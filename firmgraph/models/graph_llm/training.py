"""The whole training, in order: ranker, graph module, Stage I, Stage II, calibration."""

from dataclasses import asdict, replace
from functools import cached_property

from firmgraph.domain import Relation
from firmgraph.llm.causal import load_tokenizer
from firmgraph.models.calibration import Calibration
from firmgraph.models.gnn_training import WIDTH
from firmgraph.models.graph_llm import lessons, node_vectors, projector
from firmgraph.models.graph_llm.answers import answers
from firmgraph.models.graph_llm.checkpoints import Checkpoints
from firmgraph.models.graph_llm.projector import Projector
from firmgraph.models.graph_llm.recipe import Recipe
from firmgraph.models.graph_llm.view import View
from firmgraph.models.likeness import Likeness
from firmgraph.models.ranker.model import Ranker, ranker_for
from firmgraph.models.scorer import Trained
from firmgraph.models.snapshot import Snapshot

# Raised whenever the same inputs would now train another model.
METHOD = 1


class Training:
    def __init__(self, recipe: Recipe, snapshot: Snapshot, likeness: Likeness) -> None:
        # First, so that a wrong name shows at once.
        load_tokenizer(recipe.backbone)
        self.recipe = recipe
        self._snapshot = snapshot
        self._likeness = likeness
        encoder = likeness.encoder
        inputs = f"{METHOD} {encoder.name} {snapshot.fingerprint}"
        self._checkpoints = Checkpoints(encoder.cache_folder, inputs)

    def finished(self, relation: Relation) -> Trained:
        """Competitors are judged by what was learned on supply links alone."""
        stage_two = projector.teach(
            self.recipe.backbone,
            self.stage_one,
            lambda: lessons.supply_and_industry(self.recipe, self._snapshot, self._view),
            self._checkpoints,
            f"supply {self.recipe}",
            "Stage II: supply and industry",
        )
        trained = self.with_projector(relation, stage_two)
        if self.recipe.plain or relation is not Relation.SUPPLY:
            return trained
        prompts, examples = lessons.calibration(self.recipe, self._snapshot, self._view)
        cache = self._likeness.encoder.cache_folder
        scores = answers(self.recipe.backbone, stage_two, prompts, cache)
        return replace(trained, calibration=Calibration.fit_to_few(scores, examples))

    def with_projector(self, relation: Relation, weights: Projector) -> Trained:
        proposer = ranker_for(relation, self._snapshot)
        parts = {
            "ranker": self._ranker,
            "proposer": self._ranker
            if relation is Relation.SUPPLY
            else proposer.train(relation, self._snapshot, self._likeness),
            "network": self._network,
            "projector": Trained(relation, arrays=weights),
        }
        notes = {"recipe": asdict(self.recipe), "proposer": proposer.basis}
        return Trained.joined(relation, parts, notes)

    @cached_property
    def stage_one(self) -> Projector:
        widths = {"node": WIDTH + 3, "pair": len(self._ranker.notes["features"]) + 1}
        return projector.teach(
            self.recipe.backbone,
            projector.untrained(self.recipe.backbone, widths),
            lambda: lessons.matching(self.recipe, self._view(self._snapshot)),
            self._checkpoints,
            f"matching {replace(self.recipe, plain=False)}",
            "Stage I: matching names",
        )

    @cached_property
    def _ranker(self) -> Trained:
        def train() -> Trained:
            return Ranker.train(Relation.SUPPLY, self._snapshot, self._likeness)

        return Trained.unpacked(*self._checkpoints.once("ranker", lambda: train().packed()))

    @cached_property
    def _network(self) -> Trained:
        arrays, _ = self._checkpoints.once(
            "network", lambda: (node_vectors.pretrain(self._snapshot, self._likeness), {})
        )
        return Trained(Relation.SUPPLY, arrays=arrays)

    def _view(self, seen: Snapshot) -> View:
        return View(self.recipe, self._network.arrays, self._ranker, seen, self._likeness)
