"""What one graph-language model is made of. It is saved with the model."""

from dataclasses import dataclass

from firmgraph.domain.models import GraphLLM

SMALL_BACKBONE = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Stage I gets one step for this many of Stage II.
STEPS_PER_MATCHING_STEP = 6


@dataclass(frozen=True)
class Config:
    backbone: str
    # Of Stage II. Each step learns from this many firms, with their candidates.
    steps: int
    firms_per_step: int
    # What a prompt holds of each firm.
    name_tokens: int
    profile_tokens: int
    neighbours: int
    # The paper's plain form has none of: a pair token, hard negatives, a chosen threshold.
    plain: bool = False
    # For ablations, "shuffled" gives each firm another's graph tokens, and "none" leaves them out.
    graph_tokens: str = "own"

    @classmethod
    def for_this_computer(cls, options: GraphLLM) -> "Config":
        from firmgraph.llm.causal import gpu_model
        from firmgraph.runtime.devices import fastest_dtype

        if large := gpu_model():
            return cls(options.backbone or large, options.steps or 1_500, 4, 24, 200, 20)
        # A CPU without bfloat16 takes over twice as long for a step.
        steps = 200 if fastest_dtype("cpu").itemsize == 2 else 120
        return cls(options.backbone or SMALL_BACKBONE, options.steps or steps, 2, 10, 20, 6)

    @property
    def matching_steps(self) -> int:
        return -(-self.steps // STEPS_PER_MATCHING_STEP)
