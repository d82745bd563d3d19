"""A committee of small networks. torch trains it; numpy runs it, so that ranking needs no torch."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from firmgraph.models.linalg.matrices import column_scales
from firmgraph.runtime.arrays import Floats, Indices
from firmgraph.runtime.progress import progress

MEMBERS = 4
HIDDEN = (48, 24)
EPOCHS = 5
STEPS = (400, 3000)
BATCH = 1024
LEARNING_RATE = 1e-2
WEIGHT_DECAY = 0.5
LAYERS = range(len(HIDDEN) + 1)
ROWS_AT_ONCE = 4096

Weights = Mapping[str, Floats]


def member_scores(weights: Weights, features: Floats) -> Floats:
    """Shape (members, rows)."""
    scores = np.empty((MEMBERS, len(features)), np.float32)
    for start in range(0, len(features), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        values = standardise(weights, features[rows])
        for layer in LAYERS:
            values = (np.maximum(values, 0) if layer else values) @ weights[f"weight{layer}"]
            values += weights[f"bias{layer}"]
        scores[:, rows] = values[..., 0]
    return scores


def fit(features: Floats, labels: np.ndarray, importance: Floats, left_out: Indices) -> Weights:
    """Member m does not see the rows where `left_out` is m, so can be calibrated on them."""
    import torch

    weights = {
        "low": features.min(axis=0),
        "high": features.max(axis=0),
        "centre": features.mean(axis=0),
        "scale": column_scales(features),
    }
    inputs = torch.from_numpy(np.ascontiguousarray(standardise(weights, features)))
    targets = torch.from_numpy(labels.astype(np.float32))
    counted = torch.from_numpy(
        importance / importance.mean() * (left_out != np.arange(MEMBERS)[:, None])
    )

    generator = torch.Generator().manual_seed(0)
    matrices, biases = [], []
    for before, after in pairwise([features.shape[1], *HIDDEN, 1]):
        matrices.append(
            (torch.rand(MEMBERS, before, after, generator=generator) * 2 - 1) / before**0.5
        )
        biases.append(torch.zeros(MEMBERS, 1, after))
    biases[-1] += float(np.log(importance[labels].sum() / importance.sum()))
    for parameter in (*matrices, *biases):
        parameter.requires_grad_()
    steps = int(np.clip(EPOCHS * len(features) // BATCH, *STEPS))
    optimizer = torch.optim.AdamW(
        [{"params": matrices, "weight_decay": WEIGHT_DECAY}, {"params": biases, "weight_decay": 0}],
        fused=True,
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=steps)
    for _ in progress("Training the ranker", range(steps), unit="step"):
        batch = torch.randint(len(inputs), (BATCH,), generator=generator)
        values = inputs[batch]
        for layer in LAYERS:
            values = (values.relu() if layer else values) @ matrices[layer] + biases[layer]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            values[..., 0], targets[batch].expand(MEMBERS, -1), counted[:, batch]
        )
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        schedule.step()
    for layer in LAYERS:
        weights[f"weight{layer}"] = matrices[layer].detach().numpy()
        weights[f"bias{layer}"] = biases[layer].detach().numpy()
    return weights


def standardise(weights: Weights, features: Floats) -> Floats:
    """Clipped to the range seen in training, beyond which a network's guess is wild."""
    return (features.clip(weights["low"], weights["high"]) - weights["centre"]) * weights["scale"]
