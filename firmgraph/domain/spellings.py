"""How the four-field label is spelled in files and in models' replies.

Each parser takes non-empty text, and raises ValueError with the cause.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from firmgraph.domain.labels import CollaborationType, Direction, Stratum, Strength

T = TypeVar("T")
_NEGATIVE = re.compile(r"[-−–－]\d")


def word_key(text: str) -> str:
    """A key that is equal for words that differ only in case, width, spacing or punctuation."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def _choice_parser(spellings: Mapping[T, str]) -> Callable[[str], T | None]:
    """A parser for values whose spellings are separated by `|`, the canonical one first.

    Words such as "none" and "unknown" parse as None.
    """
    values: dict[str, T | None] = {
        "none": None,
        "null": None,
        "unknown": None,
        "n_a": None,
        "无": None,
    }
    for value, words in spellings.items():
        values |= dict.fromkeys(map(word_key, words.split("|")), value)
    canonical = ", ".join(words.partition("|")[0] for words in spellings.values())

    def parse(text: str) -> T | None:
        # The key has no sign, so -1, which often stands for "no", would read as 1.
        if word_key(text) not in values or _NEGATIVE.match(text):
            raise ValueError(f"is not one of {canonical}")
        return values[word_key(text)]

    return parse


parse_opportunity = _choice_parser({True: "yes|y|true|1|1.0|是", False: "no|n|false|0|0.0|否"})
parse_strength = _choice_parser(
    {Strength.WEAK: "weak|1|1.0|弱", Strength.STRONG: "strong|2|2.0|强"}
)
parse_direction = _choice_parser(
    {
        Direction.A2B: "A2B|A_to_B|forward",
        Direction.B2A: "B2A|B_to_A",
        Direction.BIDIRECTIONAL: "Bidirectional|mutual|双向",
    }
)
parse_reporter = _choice_parser({"supplier": "supplier", "customer": "customer"})
parse_confidence = _choice_parser({"low": "low|1|1.0|低", "high": "high|2|2.0|高"})
_parse_bare_type = _choice_parser(
    {
        CollaborationType.SUPPLY: "supply|supply and production|供应与生产合作",
        CollaborationType.DISTRIBUTION: "distribution|marketing and distribution|营销与分销合作",
        CollaborationType.TECHNOLOGY: "technology|licensing and technology transfer"
        "|technology transfer"
        "|许可与技术转移合作",
        CollaborationType.RND: "rnd|R&D|R&D and co-development|R&D and joint development"
        "|研发与共同开发合作",
        CollaborationType.CAPITAL: "capital|capital and equity|资本与股权合作",
    }
)


def parse_type(text: str) -> CollaborationType | None:
    return _parse_bare_type(re.sub(r"(?i) (collaboration|cooperation)$", "", text))


def parse_stratum(source_id: str) -> Stratum | None:
    """The stratum that a FirmCORe source id, such as HSAI_00165, starts with."""
    prefixes = dict(zip(("HSAI", "MLAI", "HNEG", "RNEG"), Stratum, strict=True))
    return prefixes.get(source_id.partition("_")[0])


FIELD_SYNONYMS = {
    "has_opportunity": "opportunity",
    "opportunity_score": "strength",
    "cooperation_type": "type",
    "role_direction": "direction",
}
INVALID = "invalid"
# A type that is allowed in an answer, and is never right.
OTHER = "other"


class Answer(NamedTuple):
    """A model's answer as it came: a field is "" if absent, and "invalid" if it is no label."""

    answer: str = INVALID
    strength: str = ""
    type: str = ""
    direction: str = ""
    confidence: str = ""

    @classmethod
    def parse(cls, reply: Mapping[str, Any]) -> "Answer":
        """The answer in a model's JSON reply, whose keys and values may have other spellings."""
        fields = {
            FIELD_SYNONYMS.get(word_key(key), word_key(key)): value for key, value in reply.items()
        }
        fields.setdefault("opportunity", fields.get("answer"))

        def field(name: str, parse: Callable[[str], Any]) -> str:
            text = str(fields.get(name)).strip()
            try:
                value = parse(text) if text else None
            except ValueError:
                is_other_type = name == "type" and word_key(text) in (OTHER, "其他")
                return OTHER if is_other_type else INVALID
            return "" if value is None else str(value)

        opportunity = field("opportunity", parse_opportunity)
        return cls(
            {"True": "yes", "False": "no"}.get(opportunity, INVALID),
            field("strength", parse_strength),
            field("type", parse_type),
            field("direction", parse_direction),
            field("confidence", parse_confidence),
        )
