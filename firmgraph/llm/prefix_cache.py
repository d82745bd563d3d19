"""Prefix caching: the instructions that start every prompt go through the model only once."""

import copy
from functools import lru_cache
from typing import Any

import torch

from firmgraph.llm.causal import load_model
from firmgraph.runtime.loaded_models import unloadable


def prefix_cache(name: str, tokens: tuple[int, ...]) -> Any:
    """The model's key-value cache after these tokens, as a copy that the caller may extend."""
    return copy.deepcopy(_shared_cache(name, tokens))


def repeat_for_batch(cache: Any, rows: int, device: torch.device) -> None:
    """Turn the cache of one sequence into that of a batch whose rows all start with it."""
    if rows > 1:
        cache.reorder_cache(torch.zeros(rows, dtype=torch.long, device=device))


@unloadable
@lru_cache(maxsize=4)
def _shared_cache(name: str, tokens: tuple[int, ...]) -> Any:
    model = load_model(name)
    with torch.no_grad():
        ids = torch.tensor([tokens], device=model.device)
        return model.base_model(input_ids=ids, use_cache=True).cache
