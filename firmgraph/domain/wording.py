"""Our own values in words, for the explorer and for the files that show a picture."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from firmgraph.domain.evidence import SOURCES
from firmgraph.domain.relations import Relation

# A graph counts as sparse where a random pair's probability is below this.
SPARSE_BASE_RATE = 0.01
DISPLAY_NAMES = {
    "rnd": "R&D",
    "A2B": "A to B",
    "B2A": "B to A",
    "Bidirectional": "Both",
    "en": "English",
    "zh": "Chinese",
    "dmy": "Day first",
    "mdy": "Month first",
    "firm_a": "Firm A",
    "firm_b": "Firm B",
}


def format_probability(probability: float) -> str:
    """A probability as a percentage, but never 0% or 100%, since no prediction is certain."""
    if probability < 0.01:
        return "<1%"
    if probability > 0.99:
        return ">99%"
    return f"{probability:.0%}"


def format_amount(amount: float, currency: str | None) -> str:
    """Such as "1,500 USD"."""
    return f"{f'{amount:,.2f}'.removesuffix('.00')} {currency or ''}".strip()


def describe_chance(lead: Mapping[Any, Any]) -> str:
    """A lead's probability and, where a sparse graph makes every probability small, its lift."""
    probability, lift = lead["probability"], lead["lift"]
    text = format_probability(probability)
    if not lift or probability / lift >= SPARSE_BASE_RATE:
        return text
    return f"{text}, {lift:,.{0 if lift >= 10 else 1}f}× a random pair"


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """The number with the words that agree with it: "1 row", "1,200 rows", "1 link is"."""
    return f"{count:,} {singular if count == 1 else plural or f'{singular}s'}"


def full_stop(text: str) -> str:
    """The end of a sentence. A name such as "Jabil Inc." has its full stop already."""
    return text if text.endswith(".") else f"{text}."


def distinguishers(firms: Iterable[tuple[str, str, str | None]]) -> dict[str, str]:
    """What tells a firm from others of its name, by id: its country or else its id.

    A firm is given as its id, name and country. One whose name is unique is left out.
    """
    by_id = {id_: (name.casefold(), country) for id_, name, country in firms}
    names = Counter(name for name, _ in by_id.values())
    pairs = Counter(by_id.values())
    return {
        id_: country if country and pairs[name, country] == 1 else id_
        for id_, (name, country) in by_id.items()
        if names[name] > 1
    }


def describe_link(link: Mapping[Any, Any]) -> str:
    """Such as "Predicted supplier of Apple, 40%", for a link of a neighbourhood."""
    state = (link["decision"] or link["status"]).title()
    chance = f", {describe_chance(link)}" if link["probability"] != "" else ""
    weak = " (weak)" if link["weak"] else ""
    lead = "as " if link["decision"] else ""
    return f"{state} {lead}{link['role']} of {link['firm_name']}{chance}{weak}"


def describe_source(link: Mapping[Any, Any]) -> str:
    """Where a link was read from, if none of the user's own files states it. Otherwise empty."""
    return f"Read from {SOURCES[link['read_from']]}" if link["read_from"] in SOURCES else ""


def describe_partnership(link: Mapping[Any, Any], firm_name: str) -> str:
    """A partnership's type and direction, from a row of a named query. Empty for other links."""
    providers = {"firm": firm_name, "other": link["name"]}
    direction = describe_direction(providers.get(link["provider"]), link["provider"] == "both")
    return ", ".join(filter(None, [display_name(link["type"]), direction]))


def describe_direction(provider: str | None, mutual: bool) -> str:
    """A partnership's direction in words. Empty where it is unknown."""
    if mutual:
        return "both provide"
    return f"{provider} provides" if provider else ""


def relation_verb(relation: Relation) -> str:
    """What the first firm of a link does to the second, in the explorer's words."""
    return "works with" if relation is Relation.COLLABORATION else relation.spec.verbs[0]


def display_name(name: str) -> str:
    """One of our own names, such as `f1_inductive`, as words."""
    if name in DISPLAY_NAMES:
        return DISPLAY_NAMES[name]
    words = re.sub("[_.]", " ", name).capitalize()
    return re.sub(r"(?i)\b(f1|auc|mrr|mcc)\b", lambda acronym: acronym[0].upper(), words)
