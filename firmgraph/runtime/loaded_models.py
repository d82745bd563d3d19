"""The caches that keep large models in memory, and emptying them. It does not import torch."""

import gc
import sys
from collections.abc import Callable
from typing import Any, TypeVar

Cached = TypeVar("Cached", bound=Callable[..., Any])

_caches: list[Any] = []


def unloadable(cached: Cached) -> Cached:
    """Have `unload_models` empty this `lru_cache`."""
    _caches.append(cached)
    return cached


def unload_models() -> bool:
    """Give the models' memory back to the system. False if none was loaded."""
    if not any(cached.cache_info().currsize for cached in _caches):
        return False
    for cached in _caches:
        cached.cache_clear()
    gc.collect()
    # torch keeps a GPU's freed memory for itself, where no other process can use it.
    torch = sys.modules["torch"]
    if accelerator := torch.accelerator.current_accelerator(check_available=True):
        torch.get_device_module(accelerator).empty_cache()
    return True
