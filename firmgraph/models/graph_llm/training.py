"""Runs the training stages in order: ranker, graph module, Stage I, Stage II, blending.

All but the last see a graph without some links, on which the last then measures them.
"""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property

import numpy as np

from firmgraph.domain.relations import Relation
from firmgraph.models.core.blending import MIN_LISTS, Blend
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.masking import MaskingRound
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.core.snapshot import Snapshot, canonical
from firmgraph.models.gnn.networks import WIDTH
from firmgraph.models.graph_llm import hidden_links, node_vectors, projector, training_examples
from firmgraph.models.graph_llm.backbone_check import check_backbone
from firmgraph.models.graph_llm.checkpoints import Checkpoints
from firmgraph.models.graph_llm.config import Config
from firmgraph.models.graph_llm.context import GraphContext
from firmgraph.models.graph_llm.projector import Projector
from firmgraph.models.graph_llm.prompts import AFFINITY_COLUMNS, ROLE_CODES
from firmgraph.models.graph_llm.score_cache import cached_scores
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Pairs
from firmgraph.runtime.progress import log

# Part of the checkpoints' key. Raise it whenever the same inputs would train a different model.
METHOD_VERSION = 3
# How many pairs the weight is fitted on, and then the calibration, for each step of Stage II.
HIDDEN_PAIRS_PER_STEP = 4
HIDDEN_PAIRS_RANGE = (40, 4_000)


class Training:
    def __init__(self, config: Config, snapshot: Snapshot, similarity: SimilarityIndex) -> None:
        # First, so that a backbone that cannot be used fails at once.
        check_backbone(config.backbone)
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
        proposer = self._load_or_train(
            f"proposer {relation}", Ranker.train, relation, self._snapshot
        )
        blend, calibration, link_count = self._fit_blend(relation, proposer)
        parts = {
            "ranker": self._ranker,
            "proposer": proposer,
            "network": self._network,
            "projector": FittedModel(relation, arrays=self.stage_two),
        }
        metadata = {
            "recipe": asdict(self.config),
            "blend": asdict(blend),
            "validation": {"hidden_links": link_count, "weight": blend.weight},
        }
        return replace(FittedModel.combine(relation, parts, metadata), calibration=calibration)

    @cached_property
    def held_out(self) -> MaskingRound:
        """The supply links that the pair token's ranker, graph module and projector never see."""
        return hidden_links.hold_out(Relation.SUPPLY, self._snapshot)

    @cached_property
    def stage_one(self) -> Projector:
        """The projector after Stage I, which matches graph tokens to firm names."""
        widths = {
            "node": WIDTH + ROLE_CODES + AFFINITY_COLUMNS,
            # The ranker's score follows its features.
            "pair": len(self._ranker.metadata["features"]) + 1,
        }
        return projector.train(
            self.config.backbone,
            projector.initial_weights(self.config.backbone, widths),
            lambda: training_examples.matching_steps(
                self.config, self._context(self.held_out.seen)
            ),
            self._checkpoints,
            f"matching {replace(self.config, plain=False)}",
            "Stage I: matching names",
        )

    @cached_property
    def stage_two(self) -> Projector:
        """The projector after Stage II, which is trained on supply links and industries."""
        return projector.train(
            self.config.backbone,
            self.stage_one,
            lambda: training_examples.supply_and_industry_steps(
                self.config, self.held_out.seen, self._context, self.held_out.is_new
            ),
            self._checkpoints,
            f"supply {self.config}",
            "Stage II: supply and industry",
        )

    def _fit_blend(
        self, relation: Relation, proposer: FittedModel
    ) -> tuple[Blend, Calibration, int]:
        """The blend with the proposer, its calibration, and how many links the blend rests on."""
        if not len(self._snapshot.links[relation]):
            return Blend(), proposer.calibration, 0
        masking = hidden_links.hold_out(relation, self._snapshot)
        # The proposer has seen every link, so one that has not stands in. A rule learns nothing.
        is_rule = "fallback" in proposer.metadata
        stand_in = proposer if is_rule else self._ranker_without(masking)
        ranker = Ranker(stand_in, masking.seen, self._similarity)
        context = self._context(masking.seen)
        cache_folder = self._similarity.encoder.cache_folder

        def both_scores(pairs: Pairs) -> tuple[Floats, Floats]:
            prompts = context.link_prompts(pairs, relation)
            second = cached_scores(self.config.backbone, self.stage_two, prompts, cache_folder)
            return ranker.scores(pairs), second

        size = int(np.clip(HIDDEN_PAIRS_PER_STEP * self.config.steps, *HIDDEN_PAIRS_RANGE))
        pairs, labels, lists = hidden_links.shortlist_sample(masking, ranker, size)
        link_count = len(np.unique(canonical(pairs[labels], relation), axis=0))
        if (list_count := len(np.unique(lists))) < MIN_LISTS:
            log.warning(
                "The weight for %s links stays 0: it needs %d lists with a hidden link, and this "
                "many links and steps give %d.",
                relation,
                MIN_LISTS,
                list_count,
            )
        blend = Blend.fit(*both_scores(pairs), labels, lists) if link_count else Blend()
        if not blend.weight:
            return blend, proposer.calibration, link_count
        pairs, examples = hidden_links.calibration_sample(masking, ranker, size)
        scores = blend.scores(*both_scores(pairs))
        calibration = Calibration.fit_to_few(scores, examples)
        return blend, replace(calibration, ceiling=proposer.calibration.ceiling), link_count

    @cached_property
    def _ranker(self) -> FittedModel:
        return self._ranker_without(self.held_out)

    def _ranker_without(self, masking: MaskingRound) -> FittedModel:
        name = f"ranker {masking.relation}"
        return self._load_or_train(name, Ranker.fit, masking.relation, masking.seen)

    def _load_or_train(
        self,
        name: str,
        train: Callable[[Relation, Snapshot, SimilarityIndex], FittedModel],
        relation: Relation,
        snapshot: Snapshot,
    ) -> FittedModel:
        arrays, header = self._checkpoints.load_or_compute(
            name, lambda: train(relation, snapshot, self._similarity).to_arrays()
        )
        return FittedModel.from_arrays(arrays, header)

    @cached_property
    def _network(self) -> FittedModel:
        arrays, _ = self._checkpoints.load_or_compute(
            "network", lambda: (node_vectors.pretrain(self.held_out.seen, self._similarity), {})
        )
        return FittedModel(Relation.SUPPLY, arrays=arrays)

    def _context(self, snapshot: Snapshot) -> GraphContext:
        return GraphContext(
            self.config, self._network.arrays, self._ranker, snapshot, self._similarity
        )
