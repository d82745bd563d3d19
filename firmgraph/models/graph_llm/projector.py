"""The projector: a linear map from node and pair vectors to the language model's input space.

It is the only part that is trained through the language model.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from firmgraph.llm.budget import budget_for
from firmgraph.llm.causal import load_model
from firmgraph.models.graph_llm.checkpoints import Checkpoints
from firmgraph.models.graph_llm.frozen_llm import FrozenLlm
from firmgraph.models.graph_llm.training_examples import TrainingExample
from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.progress import log, progress

LEARNING_RATE = 0.05
WARM_UP_SHARE = 0.05
SAVE_EVERY_SECONDS = 20

Projector = Mapping[str, Floats]


def initial_weights(backbone: str, input_widths: Mapping[str, int]) -> Projector:
    """Random weights and biases for each kind of vector, "node" and "pair"."""
    rng = np.random.default_rng(0)
    width = load_model(backbone).get_input_embeddings().embedding_dim
    shapes = {f"{kind} weight": (size, width) for kind, size in input_widths.items()}
    shapes |= {f"{kind} bias": (1, width) for kind in input_widths}
    return {name: rng.normal(0, 0.5, shape).astype(np.float32) for name, shape in shapes.items()}


def train(
    backbone: str,
    initial: Projector,
    make_steps: Callable[[], list[list[TrainingExample]]],
    checkpoints: Checkpoints,
    stage: str,
    label: str,
) -> Projector:
    """Trains the projector with Adam, resuming from the checkpoint named `stage` if there is one.

    `make_steps` gives each step's examples. It is not called if the stage is already finished.
    """
    saved, metadata = checkpoints.load(stage) or (initial, {"step": 0})
    if metadata["step"] == metadata.get("steps"):
        return {name: saved[name] for name in initial}
    llm = FrozenLlm(backbone, {name: saved[name] for name in initial})
    steps = make_steps()
    weights = {name: array.requires_grad_() for name, array in llm.projector.items()}
    optimizer = torch.optim.Adam(weights.values(), betas=(0.9, 0.98))
    if metadata["step"]:
        log.info("%s: going on from step %d of %d", label, metadata["step"], len(steps))
        _restore_optimizer(optimizer, list(weights), saved)
    last_saved = time.monotonic()
    with eager_attention_on_cpu(llm.model), progress(label, total=len(steps), unit="step") as bar:
        bar.update(metadata["step"])
        for step in range(metadata["step"], len(steps)):
            fraction_done = (step + 0.5) / len(steps)
            # Linear warm-up, then linear decay.
            schedule = min(fraction_done / WARM_UP_SHARE, 1 - fraction_done)
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * schedule
            _set_gradients(llm, steps[step])
            torch.nn.utils.clip_grad_norm_(weights.values(), 0.1)
            optimizer.step()
            if step + 1 == len(steps) or time.monotonic() - last_saved > SAVE_EVERY_SECONDS:
                saved = _checkpoint_arrays(optimizer, weights)
                last_saved = time.monotonic()
                checkpoints.save(stage, (saved, {"step": step + 1, "steps": len(steps)}))
            bar.update()
    return {name: saved[name] for name in initial}


@contextmanager
def eager_attention_on_cpu(model: Any) -> Iterator[None]:
    """Switches a CPU to eager attention, whose backward pass is three times as fast as fused."""
    original = model.config._attn_implementation
    model.set_attn_implementation("eager" if model.device.type == "cpu" else original)
    try:
        yield
    finally:
        model.set_attn_implementation(original)


def _set_gradients(llm: FrozenLlm, examples: list[TrainingExample]) -> None:
    """Sets each projector weight's `grad` to the gradient of the examples' mean loss."""
    weights = list(llm.projector.values())

    def gradients(indices: list[int], scores: Tensor) -> tuple[Tensor, ...]:
        losses = [_loss(examples[i], score) for i, score in zip(indices, scores, strict=True)]
        loss = torch.stack(losses).sum() / len(examples)
        # Returned and not accumulated, so that a batch that runs out of memory leaves no trace.
        return torch.autograd.grad(loss, weights, materialize_grads=True)

    prompts = [example.prompt for example in examples]
    budget = budget_for(llm.backbone, "training")
    batches = [batch_gradients for _, batch_gradients in llm.run(prompts, budget, gradients)]
    for weight, parts in zip(weights, zip(*batches, strict=True), strict=True):
        weight.grad = torch.stack(parts).sum(dim=0)


def _loss(example: TrainingExample, score: Tensor) -> Tensor:
    """The reply's negative log-likelihood per token, or binary cross-entropy for Yes or No."""
    if example.prompt.reply:
        return -score / example.prompt.reply
    return torch.nn.functional.softplus(-score if example.yes else score)


def _checkpoint_arrays(
    optimizer: torch.optim.Optimizer, weights: Mapping[str, Tensor]
) -> dict[str, Any]:
    """The weights and their optimiser state, as numpy arrays."""
    tensors = dict(weights)
    for name, weight in weights.items():
        tensors |= {f"{name}:{part}": value for part, value in optimizer.state[weight].items()}
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def _restore_optimizer(
    optimizer: torch.optim.Optimizer, names: list[str], saved: Mapping[str, Any]
) -> None:
    state = {
        i: {
            "step": float(saved[f"{name}:step"].item()),
            **{part: torch.tensor(saved[f"{name}:{part}"]) for part in ("exp_avg", "exp_avg_sq")},
        }
        for i, name in enumerate(names)
    }
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
