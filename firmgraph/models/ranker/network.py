"""An ensemble of small MLPs. torch trains it; numpy runs it, so that ranking needs no torch."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from firmgraph.models.linalg.matrices import column_scales
from firmgraph.runtime.arrays import Floats, Indices
from firmgraph.runtime.progress import progress

MEMBERS = 4
HIDDEN_WIDTHS = (48, 24)
EPOCHS = 5
# The least and the most optimiser steps, whatever EPOCHS comes to.
STEPS = (400, 3000)
BATCH_SIZE = 1024
LEARNING_RATE = 1e-2
WEIGHT_DECAY = 0.2
LAYERS = range(len(HIDDEN_WIDTHS) + 1)
ROWS_AT_ONCE = 8192

Weights = Mapping[str, Floats]


def member_scores(weights: Weights, features: Floats) -> Floats:
    """Each member's logit for each row of features, with shape (members, rows)."""
    scores = np.empty((MEMBERS, len(features)), np.float32)
    # A column for each row of features, and all members' first layers as one matrix.
    matrices = [weights[f"weight{layer}"].transpose(0, 2, 1) for layer in LAYERS]
    biases = [weights[f"bias{layer}"].transpose(0, 2, 1) for layer in LAYERS]
    first = np.concatenate(matrices[0])
    for start in range(0, len(features), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        values = first @ standardise(weights, features[rows]).T
        values = values.reshape(MEMBERS, HIDDEN_WIDTHS[0], -1)
        values += biases[0]
        for layer in LAYERS[1:]:
            values = matrices[layer] @ values.clip(0, np.inf, out=values)
            values += biases[layer]
        scores[:, rows] = values[:, 0]
    return scores


def fit(
    features: Floats, labels: np.ndarray, sample_weights: Floats, held_out_from: Indices
) -> Weights:
    """Trains all members at once with weighted binary cross-entropy.

    Member m ignores the rows where `held_out_from` is m, so that it can be calibrated on them.
    """
    import torch

    weights = feature_ranges(features)
    targets = torch.from_numpy(labels.astype(np.float32))
    trains_on_row = held_out_from != np.arange(MEMBERS)[:, None]
    loss_weights = torch.from_numpy(sample_weights / sample_weights.mean() * trains_on_row)

    generator = torch.Generator().manual_seed(0)
    matrices, biases = [], []
    for fan_in, fan_out in pairwise([features.shape[1], *HIDDEN_WIDTHS, 1]):
        matrices.append(
            (torch.rand(MEMBERS, fan_in, fan_out, generator=generator) * 2 - 1) / fan_in**0.5
        )
        biases.append(torch.zeros(MEMBERS, 1, fan_out))
    # The output starts at the log of the base rate.
    biases[-1] += float(np.log(sample_weights[labels].sum() / sample_weights.sum()))
    for parameter in (*matrices, *biases):
        parameter.requires_grad_()
    steps = int(np.clip(EPOCHS * len(features) // BATCH_SIZE, *STEPS))
    optimizer = torch.optim.AdamW(
        [{"params": matrices, "weight_decay": WEIGHT_DECAY}, {"params": biases, "weight_decay": 0}],
        fused=True,
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=steps)
    for _ in progress("Training the ranker", range(steps), unit="step"):
        batch = torch.randint(len(features), (BATCH_SIZE,), generator=generator)
        values = torch.from_numpy(standardise(weights, features[batch.numpy()]))
        for layer in LAYERS:
            if layer > 0:
                values = values.relu()
            values = values @ matrices[layer] + biases[layer]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            values[..., 0], targets[batch].expand(MEMBERS, -1), loss_weights[:, batch]
        )
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        schedule.step()
    for layer in LAYERS:
        weights[f"weight{layer}"] = matrices[layer].detach().numpy()
        weights[f"bias{layer}"] = biases[layer].detach().numpy()
    return weights


def scaled(weights: Weights, factor: float) -> Weights:
    """The weights of networks whose logits are `factor` times these."""
    last = (f"weight{LAYERS[-1]}", f"bias{LAYERS[-1]}")
    return {name: values * factor if name in last else values for name, values in weights.items()}


def feature_ranges(features: Floats) -> dict[str, Floats]:
    """What `standardise` needs."""
    # A few columns at a time, since the features are too large to copy.
    parts = (part.astype(np.float64) for part in np.array_split(features, 32, axis=1))
    return {
        "low": features.min(axis=0),
        "high": features.max(axis=0),
        "centre": features.mean(axis=0, dtype=np.float64).astype(np.float32),
        "scale": np.concatenate([column_scales(part) for part in parts]),
    }


def standardise(weights: Weights, features: Floats) -> Floats:
    """Clips features to the training range, then centres and scales them.

    The networks extrapolate badly beyond that range.
    """
    values = features.clip(weights["low"], weights["high"])
    values -= weights["centre"]
    values *= weights["scale"]
    return values
