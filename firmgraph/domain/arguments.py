"""Checks of the arguments that several commands take."""

from collections.abc import Collection
from typing import TypeVar

from firmgraph.errors import InputError

DEFAULT_K = 10
MAX_K = 1_000

Choice = TypeVar("Choice", bound=str)


def checked_k(k: int) -> int:
    if not 1 <= k <= MAX_K:
        raise InputError(f"k is from 1 to {MAX_K:,}, not {k}.")
    return k


def parse_choice(name: str, options: Collection[Choice], given: str) -> Choice:
    """The option that equals `given`. `name` is what the error calls the argument."""
    for option in options:
        if option == given:
            return option
    raise InputError(f"The {name} is one of {', '.join(options)}, not {given!r}.")
