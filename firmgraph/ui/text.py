"""Escaping users' text, and wording our own values, for display on a page."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from firmgraph.domain.evidence import SOURCES
from firmgraph.domain.relations import MATCH, Relation

# Streamlit finds links, emoji and arrows even in escaped text. A word joiner here breaks them up.
_AUTO_FORMAT_BREAKS = re.compile(
    r"(?i)(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[-<>~])(?=(?:->|[->=])(?:\s|$))"
)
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
SHARE_TITLES = {
    "revenue_share": "Of the supplier's revenue",
    "cost_share": "Of the customer's purchases",
    "share": "Share owned",
}


def escape_markdown(text: str) -> str:
    """Markdown that shows `text` as it is, on one line.

    Streamlit reads most labels as Markdown, which can load remote images.
    """
    with_joiners = _AUTO_FORMAT_BREAKS.sub("\u2060", " ".join(text.split()))
    return re.sub(r"[!-/:-@\[-`{-~]", lambda punctuation: f"\\{punctuation[0]}", with_joiners)


def format_probability(probability: float) -> str:
    """A probability as a percentage, but never 0% or 100%, since no prediction is certain."""
    if probability < 0.01:
        return "<1%"
    if probability > 0.99:
        return ">99%"
    return f"{probability:.0%}"


def describe_chance(lead: Mapping[Any, Any]) -> str:
    """A lead's probability and, where a sparse graph makes every probability small, its lift."""
    probability, lift = lead["probability"], lead["lift"]
    text = format_probability(probability)
    if not lift or probability / lift >= SPARSE_BASE_RATE:
        return text
    return f"{text}, {lift:,.{0 if lift >= 10 else 1}f}× a random pair"


def describe_training(training: Mapping[Any, Any]) -> str:
    """How well a model found hidden links, from a row of `train`. Empty if it was not measured."""
    recall, rule_recall = training.get("recall@10"), training.get("rule_recall@10")
    if pd.notna(weight := training.get("weight")):
        return f"On {training['relation']} links, its weight beside the ranker is {weight:.0%}."
    if recall is None:
        return ""
    hidden = f"{training['relation']} link"
    count = training.get("hidden_links")
    links = counted(int(count), f"hidden {hidden}") if count else f"hidden {hidden}s"
    text = f"In training, {recall:.0%} of {links} were in their firm's top ten."
    if training.get("rule") and rule_recall is not None:
        text += f" The best simple rule, {training['rule']}, found {rule_recall:.0%}."
    return text


def format_time(timestamp: str) -> str:
    """A stored time, to the second."""
    return timestamp and f"{timestamp[:19].replace('T', ' ').removesuffix('Z')} UTC"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short_list(names: Sequence[str], limit: int = 3) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def name_with_id(firm: Mapping[str, Any]) -> str:
    name = firm.get("name") or firm["id"]
    return str(name) if name == firm["id"] else f"{name} ({firm['id']})"


def import_titles(imports: Sequence[Mapping[Any, Any]]) -> dict[str, str]:
    """A title for each row of `Graph.imports` that is no correction, by id, the last first."""
    return {
        row["import"]: f"{row['file']} · "
        + (f"as of {row['as_of']}" if row["as_of"] else f"loaded {row['loaded'][:10]}")
        + f" · {row['import']}"
        for row in reversed(imports)
        if not row["kind"].startswith("correction")
    }


def describe_question(review: Mapping[Any, Any]) -> str:
    """What a review or a decision is about, as a statement."""
    verbs = {MATCH: "is the same firm as"} | {r: relation_verb(r) for r in Relation}
    return f"{review['name_a']} {verbs.get(review['kind'], 'and')} {review['name_b']}"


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
