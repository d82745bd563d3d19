"""Which amounts may be added up or compared. Nothing is converted.

A currency is an ISO code, or a sign that several share. One that is not stated fits any other.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

AMOUNT = "amount"
CURRENCY = "currency"
# Between the currencies of amounts that have no sum, as in EUR+USD.
_AND = "+"
_SHARED_SIGNS = {
    "$": {"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP"},
    "¥": {"JPY", "CNY"},
    "元": {"CNY", "TWD", "HKD"},
}


def common_currency(currencies: Iterable[str | None]) -> str:
    """The one currency that these may all be, or else all of them. Empty if none is stated."""
    stated = sorted({part for text in currencies if text for part in text.split(_AND)})
    meanings = {text: _SHARED_SIGNS.get(text, {text}) for text in stated}
    if stated and set.intersection(*meanings.values()):
        return min(stated, key=lambda text: len(meanings[text]))
    return _AND.join(stated)


def is_mixed(currency: str | None) -> bool:
    """Whether it stands for several currencies."""
    return _AND in (currency or "")


def with_currency(quantities: Sequence[str]) -> tuple[str, ...]:
    """A link's quantities, and the currency if there is an amount among them."""
    return (*quantities, CURRENCY) if AMOUNT in quantities else tuple(quantities)


def overlaid(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """The earlier fields with the later ones over them. An amount and its currency go together."""
    replaced = (AMOUNT, CURRENCY) if AMOUNT in later or CURRENCY in later else ()
    return {name: value for name, value in earlier.items() if name not in replaced} | dict(later)
