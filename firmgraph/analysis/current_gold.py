"""A benchmark's stored answers, with the gold of today in place of the gold of its day."""

from collections import defaultdict

import pandas as pd

from firmgraph.domain.labels import FIELDS, flip_direction
from firmgraph.domain.relations import Relation
from firmgraph.domain.tally import Choice
from firmgraph.graph import facts
from firmgraph.graph.store import Store

GOLD = [f"gold_{field}" for field in FIELDS]
_NO = ("no", "", "", "")
_YES = ("yes", "", "", "")
_NONE = ("", "", "", "")

Pair = tuple[str, str]


def with_current_gold(
    store: Store, relation: Relation, answers: pd.DataFrame, is_annotated: bool
) -> pd.DataFrame:
    """The answers with today's gold, which is empty where a pair has lost it, and `gold_changed`.

    Unless the run's gold `is_annotated`, its "no" was a sampled pair with no link, so still holds.
    """
    pairs = list(zip(answers["firm_a"], answers["firm_b"], strict=True))
    stored = (
        answers.reindex(columns=GOLD, fill_value="").fillna("").itertuples(index=False, name=None)
    )
    if relation.spec.typed:
        today = _labels(store, with_links=not is_annotated)
    else:
        holding = facts.read_holding(store, relation, list(set(pairs)))
        today = {pair: [_YES if holds else _NO] for pair, holds in holding.items()}
    rows = []
    for pair, old in zip(pairs, stored, strict=True):
        choices = today.get(pair) or [_NO if old == _NO and not is_annotated else _NONE]
        rows.append((*old, False) if old in choices else (*choices[0], True))
    columns = pd.DataFrame(rows, answers.index, [*GOLD, "gold_changed"])
    return answers.assign(**{name: columns[name] for name in [*GOLD, "gold_changed"]})


def _labels(store: Store, with_links: bool) -> dict[Pair, list[Choice]]:
    """Each pair's labels in both orders, annotations first. It may have several collaborations."""
    labels: defaultdict[Pair, list[Choice]] = defaultdict(list)
    for label in facts.read_labels(store):
        if label["annotated"] or with_links:
            *others, direction = (label[field] or "" for field in FIELDS)
            labels[label["a"], label["b"]].append((*others, direction))
            labels[label["b"], label["a"]].append((*others, flip_direction(direction)))
    return labels
