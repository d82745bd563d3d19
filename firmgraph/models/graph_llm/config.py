"""The settings of one graph-language model. They are saved with the model."""

import math
from dataclasses import dataclass

from firmgraph.domain.models import GraphLLM
from firmgraph.llm.defaults import SMALL_BACKBONE, default_backbone

# Stage I gets one step for this many of Stage II.
STEPS_PER_MATCHING_STEP = 6


@dataclass(frozen=True)
class Config:
    backbone: str
    # The number of Stage II steps, and of firms, each with its candidates, in one step.
    steps: int
    firms_per_step: int
    # Limits on what a prompt shows of each firm.
    name_tokens: int
    profile_tokens: int
    neighbours: int
    # The paper's plain form has none of: a pair token, hard negatives, a chosen threshold.
    plain: bool = False
    # For ablations, "shuffled" gives each firm another's graph tokens, and "none" leaves them out.
    graph_tokens: str = "own"

    @classmethod
    def for_this_computer(cls, options: GraphLLM) -> "Config":
        """The defaults for this computer's GPU or CPU, with the user's options applied."""
        from firmgraph.runtime.devices import fastest_dtype, local_hardware

        # Training stays in this process, even with Ray.
        backbone = default_backbone(local_hardware())
        if backbone != SMALL_BACKBONE:
            return cls(
                backbone=options.backbone or backbone.name,
                steps=options.steps or 1_500,
                firms_per_step=4,
                name_tokens=24,
                profile_tokens=200,
                neighbours=20,
            )
        # A CPU without bfloat16 takes over twice as long for a step.
        steps = 200 if fastest_dtype("cpu").itemsize == 2 else 120
        return cls(
            backbone=options.backbone or backbone.name,
            steps=options.steps or steps,
            firms_per_step=2,
            name_tokens=10,
            profile_tokens=20,
            neighbours=6,
        )

    @property
    def matching_steps(self) -> int:
        """The number of Stage I steps."""
        return math.ceil(self.steps / STEPS_PER_MATCHING_STEP)
