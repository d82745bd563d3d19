"""Firm nodes. What an import states and overwrites is journalled with it, batch by batch."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

from firmgraph.graph.store import Row, Store, Transaction, fetch_rows
from firmgraph.graph.writer import ImportWriter
from firmgraph.runtime.progress import progress

BATCH = 5_000
# Imports add to these fields, and overwrite the others.
LIST_FIELDS = ("aliases", "identifiers", "reports", "imports")

_READ = "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN collect(properties(f)) AS firms"
_CREATE = "UNWIND $firms AS fields CREATE (f:Firm) SET f = fields"
_SET = "UNWIND $firms AS fields MATCH (f:Firm {id: fields.id}) SET f += fields"
_APPEND_TO_JOURNAL = """
MATCH (i:Import {id: $id})
WITH i, COLLECT { MATCH (:Import)-[:KEEPS]->(b:ImportBatch) RETURN max(b.sequence) }[0] AS latest
CREATE (i)-[:KEEPS]->(:ImportBatch {sequence: coalesce(latest, 0) + 1, entries: $entries})
"""
_READ_JOURNAL = """
MATCH (i:Import)-[:KEEPS]->(b:ImportBatch)
RETURN i.id AS import, elementId(b) AS node, b.entries AS entries ORDER BY b.sequence
"""


def merge_fields(fields: Row, updates: Row) -> None:
    """Update `fields` in place: list fields are extended, and the others are overwritten."""
    for name, value in updates.items():
        fields[name] = _ordered_union(fields.get(name), value) if name in LIST_FIELDS else value


def write(
    writer: ImportWriter,
    updates: Iterable[tuple[str, Row]],
    total: int,
    new_names: Mapping[str, str],
) -> Counter[str]:
    """Write (id, fields) pairs in batches, and count the firms added and updated.

    `new_names` has the name of each firm that the store lacks. A firm with no fields is only
    created.
    """
    counts = Counter[str]()
    remaining = iter(updates)
    with progress("Loading firms", total=total, unit="firm") as bar:
        while batch := dict(islice(remaining, BATCH)):
            counts += writer.store.transact(partial(write_batch, writer, batch, new_names))
            bar.update(len(batch))
    return counts


def write_batch(
    writer: ImportWriter,
    updates: Mapping[str, Row],
    new_names: Mapping[str, str],
    transaction: Transaction,
) -> Counter[str]:
    """Write one batch of firms together with its journal entries. See `write`."""
    stored = read(transaction, [id_ for id_ in updates if id_ not in new_names])
    counts = Counter[str]()
    entries: dict[str, Row] = {}
    created: list[Row] = []
    changed: list[Row] = []
    for id_, fields in updates.items():
        firm = stored.get(id_) or {"id": id_, "name": new_names.get(id_, id_), "imports": []}
        with_import = (fields | {"imports": [writer.import_id]}) if fields else {}
        entry = _apply_fields(firm, with_import)
        if entry["before"]:
            entries[id_] = entry
        if id_ not in stored:
            created.append(firm)
            counts["added" if id_ in new_names else "updated"] += 1
        elif entry["before"]:
            changed.append({"id": id_} | {name: firm[name] for name in entry["before"]})
            changed_fields = entry["before"].keys() - {"imports"}
            counts["updated"] += 1 if changed_fields else 0
    if not writer.dry_run:
        if created:
            transaction.run(_CREATE, firms=created)
        if changed:
            transaction.run(_SET, firms=changed)
        if entries:
            transaction.run(_APPEND_TO_JOURNAL, id=writer.import_id, entries=_compact_json(entries))
    return counts


def read(transaction: Transaction, ids: Sequence[str]) -> dict[str, Row]:
    """The properties of each of these firms that exists, by id."""
    if not ids:
        return {}
    firms = fetch_rows(transaction, _READ, ids=list(ids))[0]["firms"]
    return {firm["id"]: firm for firm in firms}


def undo_import(store: Store, import_id: str) -> None:
    """Undo an import, leaving each firm as the other imports alone would have left it."""
    if not store.read("MATCH (:Import {id: $id})-->(:ImportBatch) RETURN 1 LIMIT 1", id=import_id):
        return
    journal = _parse_journal(store.read(_READ_JOURNAL))
    history: defaultdict[str, list[Row]] = defaultdict(list)
    for batch in journal:
        for id_ in batch["entries"]:
            history[id_].append(batch)
    undone_batches = [batch for batch in journal if batch["import"] == import_id]
    for undone in progress("Taking back firms", undone_batches):
        ids = list(undone["entries"])
        current = store.transact(partial(read, ids=ids))
        firms = [_replay_without(firm, history[id_], import_id) for id_, firm in current.items()]
        touched = {batch["node"]: batch for id_ in ids for batch in history[id_]}
        for batch in touched.values():
            if batch["import"] == import_id:
                batch["entries"] = {
                    id_: entry for id_, entry in batch["entries"].items() if id_ not in current
                }
        store.transact(
            partial(_save_firms_and_journal, firms=firms, batches=list(touched.values()))
        )


def rekey_journal(transaction: Transaction, ids: Mapping[str, str | None]) -> None:
    """Move firms' journal entries to their new ids. A new id of None drops the entries."""
    journal = _parse_journal(fetch_rows(transaction, _READ_JOURNAL))
    touched = [batch for batch in journal if batch["entries"].keys() & ids.keys()]
    for batch in touched:
        moved = {ids.get(id_, id_): entry for id_, entry in batch["entries"].items()}
        batch["entries"] = {id_: entry for id_, entry in moved.items() if id_}
    _save_firms_and_journal(transaction, [], touched)


def _save_firms_and_journal(transaction: Transaction, firms: list[Row], batches: list[Row]) -> None:
    transaction.run(_SET, firms=firms)
    transaction.run(
        "UNWIND $batches AS row MATCH (b:ImportBatch) WHERE elementId(b) = row[0] "
        "SET b.entries = row[1]",
        batches=[[batch["node"], _compact_json(batch["entries"])] for batch in batches],
    )


def _apply_fields(firm: Row, fields: Row) -> Row:
    """Set the fields on `firm`, and return the journal entry for that change.

    The entry has the old value of each changed field under "before". Of overwritten fields it lists
    only the names, because the new values are on the firm.
    """
    before = {}
    for name, value in fields.items():
        old = firm.get(name)
        firm[name] = _ordered_union(old, value) if name in LIST_FIELDS else value
        if firm[name] != old:
            before[name] = old
    lists = {name: value for name, value in fields.items() if name in LIST_FIELDS}
    return {
        "fields": [name for name in fields if name not in LIST_FIELDS],
        "lists": lists,
        "before": before,
    }


def _replay_without(firm: Row, history: list[Row], import_id: str) -> Row:
    """Roll `firm` back through its history, then reapply every import but this one.

    The other imports' journal entries are corrected in place.
    """
    to_reapply = []
    for batch in reversed(history):
        entry = batch["entries"][firm["id"]]
        if batch["import"] != import_id:
            fields = {name: firm.get(name) for name in entry["fields"]} | entry["lists"]
            to_reapply.append((entry, fields))
        firm.update(entry["before"])
    for entry, fields in reversed(to_reapply):
        entry.update(_apply_fields(firm, fields))
    return firm


def _ordered_union(old: Any, additions: Sequence[str]) -> list[str]:
    """The old items, then the new ones, without repeats. `old` may also be one text or None."""
    if isinstance(old, str):
        old = [old]
    return list(dict.fromkeys([*(old or ()), *additions]))


def _parse_journal(journal: list[Row]) -> list[Row]:
    return [batch | {"entries": json.loads(batch["entries"])} for batch in journal]


def _compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
