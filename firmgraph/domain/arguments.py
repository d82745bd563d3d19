"""Checks of the arguments that several commands take."""

from collections.abc import Collection
from typing import TypeVar

from firmgraph.errors import InputError

MAX_DESCRIPTION_CHARACTERS = 100_000
DEFAULT_K = 10
MAX_K = 1_000
MAX_TIERS = 6

Choice = TypeVar("Choice", bound=str)


def checked_description(text: str | None) -> str:
    description = (text or "").strip()
    if len(description) > MAX_DESCRIPTION_CHARACTERS:
        raise InputError(f"A description is at most {MAX_DESCRIPTION_CHARACTERS:,} characters.")
    return description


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
