"""Reading and escaping users' text, and wording our own values, for display on a page."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from firmgraph.domain.days import local_day
from firmgraph.domain.relations import MATCH, Relation
from firmgraph.domain.wording import counted, relation_verb

# Streamlit finds links, emoji and arrows even in escaped text. A word joiner here breaks them up.
_AUTO_FORMAT_BREAKS = re.compile(
    r"(?i)(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[-<>~])(?=(?:->|[->=])(?:\s|$))"
)
SHARE_TITLES = {
    "revenue_share": "Of the supplier's revenue",
    "cost_share": "Of the customer's purchases",
    "share": "Share owned",
}


def split_items(text: str, separator: str | None = None) -> list[str]:
    """The items of a typed list, by default one on each line, trimmed and without empty ones."""
    items = text.split(separator) if separator else text.splitlines()
    return list(filter(None, map(str.strip, items)))


def escape_markdown(text: str) -> str:
    """Markdown that shows `text` as it is, on one line.

    Streamlit reads most labels as Markdown, which can load remote images.
    """
    with_joiners = _AUTO_FORMAT_BREAKS.sub("\u2060", " ".join(text.split()))
    return re.sub(r"[!-/:-@\[-`{-~]", lambda punctuation: f"\\{punctuation[0]}", with_joiners)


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
        + (f"as of {row['as_of']}" if row["as_of"] else f"loaded {local_day(row['loaded'])}")
        + f" · {row['import']}"
        for row in reversed(imports)
        if not row["kind"].startswith("correction")
    }


def describe_question(review: Mapping[Any, Any]) -> str:
    """What a review or a decision is about, as a statement."""
    verbs = {MATCH: "is the same firm as"} | {r: relation_verb(r) for r in Relation}
    return f"{review['name_a']} {verbs.get(review['kind'], 'and')} {review['name_b']}"
