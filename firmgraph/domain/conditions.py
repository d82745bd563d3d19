"""Conditions on a firm's fields, such as `country!=China` and `revenue>1000`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from firmgraph.errors import InputError

# One text or several, all of which a firm has to meet.
Where = str | Iterable[str] | None

ORDERINGS = (">", ">=", "<", "<=")
CONTAINS = ("~", "!~")
OPERATORS = ("=", "!=", *ORDERINGS, *CONTAINS)
OR_MISSING = " or missing"

_SYNONYMS = {"==": "=", "<>": "!=", "≠": "!=", "≥": ">=", "≤": "<="}
_OPERATOR = "|".join(sorted([*OPERATORS, *_SYNONYMS], key=len, reverse=True))
_VALUE = r"""\s*(?:"[^"]+"|'[^']+'|[^|<>=~"\s][^|<>=~]*)\s*"""
_CONDITION = re.compile(rf"(?P<field>[^!<>=~≠≥≤]+?)\s*(?P<operator>{_OPERATOR})(?P<values>.*)")


class Condition(NamedTuple):
    field: str
    operator: str
    # `=` and `~` need any of them, and `!=` and `!~` none.
    values: tuple[str, ...]
    # Whether a firm that lacks the field meets it.
    or_missing: bool = False

    @classmethod
    def parse(cls, text: str) -> "Condition":
        rest = " ".join(text.split())
        if or_missing := rest.casefold().endswith(OR_MISSING):
            rest = rest[: -len(OR_MISSING)]
        if not (match := _CONDITION.fullmatch(rest)):
            raise InputError(
                f"{text!r} is no condition. Write a column, one of {' '.join(OPERATORS)}, and a "
                "value, as in 'revenue>1000'. A shell needs those quotes."
            )
        operator = _SYNONYMS.get(match["operator"], match["operator"])
        values = _split_values(match["values"])
        if not values or (operator in ORDERINGS and len(values) > 1):
            raise InputError(
                f"{text!r} needs one value after {operator}. Give each condition apart, and put "
                "a value that has | < > = or ~ in double quotes."
            )
        return cls(match["field"], operator, values, or_missing)

    @property
    def is_negated(self) -> bool:
        return self.operator.startswith("!")

    def __str__(self) -> str:
        values = "|".join(map(_quoted, self.values))
        return f"{self.field}{self.operator}{values}{OR_MISSING * self.or_missing}"


def parse_conditions(where: Where) -> tuple[Condition, ...]:
    texts = [where] if isinstance(where, str) else () if where is None else where
    return tuple(dict.fromkeys(Condition.parse(str(text)) for text in texts))


def checked_where(where: Where) -> tuple[str, ...]:
    """The conditions in their usual spelling, as a job or a run keeps them."""
    return tuple(map(str, parse_conditions(where)))


def describe_conditions(where: Iterable[object]) -> str:
    return " and ".join(map(str, where))


def _split_values(text: str) -> tuple[str, ...]:
    """The values between `|`, without their quotes. Empty if the text is not such a list."""
    values = re.findall(rf"({_VALUE})(?:\||$)", text)
    if "|".join(values) != text:
        return ()
    return tuple(v[1:-1] if _has_quotes(v) else v for v in map(str.strip, values))


def _has_quotes(value: str) -> bool:
    return len(value) > 2 and value[0] == value[-1] and value[0] in "\"'"


def _quoted(value: str) -> str:
    is_plain = not re.search(r"""[|<>=~]|^["'\s]|\s$""", value)
    if is_plain and not value.casefold().endswith(OR_MISSING):
        return value
    return f"'{value}'" if '"' in value else f'"{value}"'
