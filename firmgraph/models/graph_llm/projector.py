"""The only part that is trained through the language model: a linear map to its input."""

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
WARM_UP = 0.05
SAVE_EVERY_SECONDS = 20

Projector = Mapping[str, Floats]


def initial_weights(backbone: str, inputs: Mapping[str, int]) -> Projector:
    """`inputs` is the width of each kind of vector."""
    rng = np.random.default_rng(0)
    width = load_model(backbone).get_input_embeddings().embedding_dim
    shapes = {f"{kind} weight": (size, width) for kind, size in inputs.items()}
    shapes |= {f"{kind} bias": (1, width) for kind in inputs}
    return {name: rng.normal(0, 0.5, shape).astype(np.float32) for name, shape in shapes.items()}


def train(
    backbone: str,
    start: Projector,
    examples: Callable[[], list[list[TrainingExample]]],
    checkpoints: Checkpoints,
    stage: str,
    label: str,
) -> Projector:
    saved, metadata = checkpoints.load(stage) or (start, {"step": 0})
    if metadata["step"] == metadata.get("steps"):
        return {name: saved[name] for name in start}
    reader, steps = FrozenLlm(backbone, {name: saved[name] for name in start}), examples()
    weights = {name: array.requires_grad_() for name, array in reader.projector.items()}
    optimizer = torch.optim.Adam(weights.values(), betas=(0.9, 0.98))
    if metadata["step"]:
        log.info("%s: going on from step %d of %d", label, metadata["step"], len(steps))
        _restore(optimizer, list(weights), saved)
    last_saved = time.monotonic()
    with _quick_gradients(reader.model), progress(label, total=len(steps), unit="step") as bar:
        bar.update(metadata["step"])
        for step in range(metadata["step"], len(steps)):
            share = (step + 0.5) / len(steps)
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(share / WARM_UP, 1 - share)
            _set_gradients(reader, steps[step])
            torch.nn.utils.clip_grad_norm_(weights.values(), 0.1)
            optimizer.step()
            if step + 1 == len(steps) or time.monotonic() - last_saved > SAVE_EVERY_SECONDS:
                saved, last_saved = _arrays(optimizer, weights), time.monotonic()
                checkpoints.save(stage, (saved, {"step": step + 1, "steps": len(steps)}))
            bar.update()
    return {name: saved[name] for name in start}


@contextmanager
def _quick_gradients(model: Any) -> Iterator[None]:
    """On a CPU, fused attention takes three times as long to differentiate as the plain kind."""
    usual = model.config._attn_implementation
    model.set_attn_implementation("eager" if model.device.type == "cpu" else usual)
    try:
        yield
    finally:
        model.set_attn_implementation(usual)


def _set_gradients(reader: FrozenLlm, examples: list[TrainingExample]) -> None:
    weights = list(reader.projector.values())

    def gradients(places: list[int], scores: Tensor) -> tuple[Tensor, ...]:
        losses = [_loss(examples[i], score) for i, score in zip(places, scores, strict=True)]
        loss = torch.stack(losses).sum() / len(examples)
        # Returned and not accumulated, so that a batch that runs out of memory leaves no trace.
        return torch.autograd.grad(loss, weights, materialize_grads=True)

    prompts, budget = (
        [example.prompt for example in examples],
        budget_for(reader.backbone, "training"),
    )
    batches = [found for _, found in reader.run(prompts, budget, gradients)]
    for weight, parts in zip(weights, zip(*batches, strict=True), strict=True):
        weight.grad = torch.stack(parts).sum(dim=0)


def _loss(example: TrainingExample, score: Tensor) -> Tensor:
    if example.prompt.reply:
        return -score / example.prompt.reply
    return torch.nn.functional.softplus(-score if example.yes else score)


def _arrays(optimizer: torch.optim.Optimizer, weights: Mapping[str, Tensor]) -> dict[str, Any]:
    tensors = dict(weights)
    for name, weight in weights.items():
        tensors |= {f"{name}:{part}": value for part, value in optimizer.state[weight].items()}
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def _restore(optimizer: torch.optim.Optimizer, names: list[str], saved: Mapping[str, Any]) -> None:
    state = {
        i: {
            "step": float(saved[f"{name}:step"].item()),
            **{part: torch.tensor(saved[f"{name}:{part}"]) for part in ("exp_avg", "exp_avg_sq")},
        }
        for i, name in enumerate(names)
    }
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
