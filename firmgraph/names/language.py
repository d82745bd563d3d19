"""Telling Chinese text from English, and converting between the two Chinese scripts."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

HAN = "\u3400-\u9fff"
HAN_CHARACTER = re.compile(f"[{HAN}]")
# Low, because Chinese prose is full of Latin terms.
MIN_HAN_SHARE = 0.15


def language_of(text: str) -> str:
    """Either "zh" or "en", the two languages that prompts are written in."""
    han_share = len(HAN_CHARACTER.findall(text)) / max(len(text), 1)
    return "zh" if han_share > MIN_HAN_SHARE else "en"


def pick_language(texts: Iterable[str], language: str) -> str:
    """The first of the texts that is in that language, or else the first of all."""
    return max(texts, key=lambda text: language_of(text) == language, default="")


def to_simplified(text: str) -> str:
    return _convert(text, "t2s")


def script_variants(text: str) -> list[str]:
    """The distinct spellings of the text: as given, in Simplified and in Traditional Chinese."""
    return list(dict.fromkeys([text, to_simplified(text), _convert(text, "s2tw")]))


def _convert(text: str, conversion: str) -> str:
    return str(_converter(conversion).convert(text)) if HAN_CHARACTER.search(text) else text


@cache
def _converter(conversion: str) -> Any:
    from opencc import OpenCC

    return OpenCC(conversion)
