"""Users' text on a page. Streamlit reads most labels as Markdown, which can load remote images."""

import re
from collections.abc import Mapping
from typing import Any

from firmgraph.domain.relations import Relation

# Streamlit finds links, emoji and arrows even in escaped text. A word joiner here breaks them up.
_STILL_READ = re.compile(r"(?i)(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[-<>~])(?=(?:->|[->=])(?:\s|$))")
WORDS = {
    **{"rnd": "R&D", "A2B": "A to B", "B2A": "B to A", "Bidirectional": "Both"},
    **{"en": "English", "zh": "Chinese", "dmy": "Day first", "mdy": "Month first"},
    **{"firm_a": "Firm A", "firm_b": "Firm B"},
}


def literal(text: str) -> str:
    """Markdown that shows `text` as it is, on one line."""
    broken = _STILL_READ.sub("\u2060", " ".join(text.split()))
    return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"\\{mark[0]}", broken)


def percent(probability: float) -> str:
    """Never 0% or 100%, which no prediction is."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def kind_of(link: Mapping[Any, Any], firm: str) -> str:
    """A partnership of `firm` in words, from a row of a named query. Empty for any other link."""
    providers = {"firm": firm, "other": link["name"]}
    who = who_provides(providers.get(link["provider"]), link["provider"] == "both")
    return ", ".join(filter(None, [spelled(link["type"]), who]))


def who_provides(provider: str | None, mutual: bool) -> str:
    """A partnership's direction in words. Empty where it is unknown."""
    if mutual:
        return "both provide"
    return f"{provider} provides" if provider else ""


def verb(relation: Relation) -> str:
    """What the first firm of a link does to the second, in the explorer's words."""
    return "works with" if relation is Relation.COLLABORATION else relation.spec.verbs[0]


def spelled(name: str) -> str:
    """One of our own names, such as `f1_inductive`, as words."""
    if name in WORDS:
        return WORDS[name]
    words = re.sub("[_.]", " ", name).capitalize()
    return re.sub(r"(?i)\b(f1|auc|mrr|mcc)\b", lambda short: short[0].upper(), words)
