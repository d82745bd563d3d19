"""Each watch list as a table that `watch add` reads back, with its decisions."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from firmgraph.domain.watch import DECISIONS_COLUMN, MARKING
from firmgraph.graph import watch_lists
from firmgraph.graph.dump import Dump
from firmgraph.graph.store import Row, Store

COLUMNS = [
    "name", "aliases", "identifiers", "countries", "details", "marked_firms", DECISIONS_COLUMN
]  # fmt: skip


def watch_tables(store: Store) -> Iterator[Dump]:
    for number, (name, properties) in enumerate(watch_lists.read_lists(store).items(), 1):
        # The number keeps apart two names that differ only in what a file's name cannot have.
        stem = f"watch-list-{number}-" + re.sub(r"\W+", "-", name).strip("-")[:40]
        yield Dump(stem, COLUMNS, _rows(store, name, properties["version"]))


def _rows(store: Store, name: str, version: str) -> Iterator[Row]:
    marked: defaultdict[str, list[str]] = defaultdict(list)
    decided = defaultdict(list)
    for match in watch_lists.read_matches(store, name):
        marked[match.entry] += [match.firm] * (match.status in MARKING)
    for decision in watch_lists.read_decisions(store, name):
        decided[decision.entry].append(decision._asdict())
    for entry in sorted(watch_lists.read_entries(store, version), key=lambda e: (e.name, e.id)):
        lists = [entry.aliases, entry.identifiers, entry.countries, entry.details]
        cells = map(_as_cell, [*lists, marked[entry.id], decided[entry.id]])
        yield dict(zip(COLUMNS, [entry.name, *cells], strict=True))


def _as_cell(items: Sequence[object]) -> str | None:
    return json.dumps(items, ensure_ascii=False) if items else None
