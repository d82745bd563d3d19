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
_JOURNAL = """
MATCH (i:Import {id: $id})
WITH i, COLLECT { MATCH (:Import)-[:KEEPS]->(b:ImportBatch) RETURN max(b.sequence) }[0] AS latest
CREATE (i)-[:KEEPS]->(:ImportBatch {sequence: coalesce(latest, 0) + 1, entries: $entries})
"""
_BATCHES = """
MATCH (i:Import)-[:KEEPS]->(b:ImportBatch)
RETURN i.id AS import, elementId(b) AS node, b.entries AS entries ORDER BY b.sequence
"""


def merge_fields(stated: Row, more: Row) -> None:
    for name, value in more.items():
        stated[name] = _joined(stated.get(name), value) if name in LIST_FIELDS else value


def write(
    writer: ImportWriter, stated: Iterable[tuple[str, Row]], total: int, new: Mapping[str, str]
) -> Counter[str]:
    """`new` has the name of each firm that the store lacks. One with no fields is only created."""
    counts, waiting = Counter[str](), iter(stated)
    with progress("Loading firms", total=total, unit="firm") as bar:
        while batch := dict(islice(waiting, BATCH)):
            counts += writer.store.transact(partial(write_batch, writer, batch, new))
            bar.update(len(batch))
    return counts


def write_batch(
    writer: ImportWriter,
    stated: Mapping[str, Row],
    new: Mapping[str, str],
    transaction: Transaction,
) -> Counter[str]:
    stored = read(transaction, [id_ for id_ in stated if id_ not in new])
    counts, entries, created, changed = Counter[str](), {}, [], []
    for id_, fields in stated.items():
        firm = stored.get(id_) or {"id": id_, "name": new.get(id_, id_), "imports": []}
        entry = _apply(firm, fields | {"imports": [writer.import_id]} if fields else {})
        if entry["before"]:
            entries[id_] = entry
        if id_ not in stored:
            created.append(firm)
            counts["added" if id_ in new else "updated"] += 1
        elif entry["before"]:
            changed.append({"id": id_} | {name: firm[name] for name in entry["before"]})
            counts["updated"] += bool(entry["before"].keys() - {"imports"})
    if not writer.dry_run:
        for statement, firms in ((_CREATE, created), (_SET, changed)):
            if firms:
                transaction.run(statement, firms=firms)
        if entries:
            transaction.run(_JOURNAL, id=writer.import_id, entries=_json(entries))
    return counts


def read(transaction: Transaction, ids: Sequence[str]) -> dict[str, Row]:
    found = fetch_rows(transaction, _READ, ids=list(ids))[0]["firms"] if ids else []
    return {firm["id"]: firm for firm in found}


def undo_import(store: Store, import_id: str) -> None:
    """Leave each firm as the other imports alone would have left it."""
    if not store.read("MATCH (:Import {id: $id})-->(:ImportBatch) RETURN 1 LIMIT 1", id=import_id):
        return
    journal = _parsed(store.read(_BATCHES))
    history: defaultdict[str, list[Row]] = defaultdict(list)
    for batch in journal:
        for id_ in batch["entries"]:
            history[id_].append(batch)
    for own in progress("Taking back firms", [b for b in journal if b["import"] == import_id]):
        ids = list(own["entries"])
        current = store.transact(partial(read, ids=ids))
        firms = [_replay(firm, history[id_], import_id) for id_, firm in current.items()]
        touched = {batch["node"]: batch for id_ in ids for batch in history[id_]}
        for batch in (batch for batch in touched.values() if batch["import"] == import_id):
            batch["entries"] = {i: e for i, e in batch["entries"].items() if i not in current}
        store.transact(partial(_rewrite, firms=firms, batches=list(touched.values())))


def rekey_journal(transaction: Transaction, ids: Mapping[str, str | None]) -> None:
    """These firms have other ids now. The history of one that is gone goes with it."""
    touched = [
        b for b in _parsed(fetch_rows(transaction, _BATCHES)) if b["entries"].keys() & ids.keys()
    ]
    for batch in touched:
        moved = {ids.get(id_, id_): entry for id_, entry in batch["entries"].items()}
        batch["entries"] = {id_: entry for id_, entry in moved.items() if id_}
    _rewrite(transaction, [], touched)


def _rewrite(transaction: Transaction, firms: list[Row], batches: list[Row]) -> None:
    transaction.run(_SET, firms=firms)
    transaction.run(
        "UNWIND $batches AS row MATCH (b:ImportBatch) WHERE elementId(b) = row[0] "
        "SET b.entries = row[1]",
        batches=[[batch["node"], _json(batch["entries"])] for batch in batches],
    )


def _apply(firm: Row, stated: Row) -> Row:
    """Change `firm`, and return the journal entry. Stated text is on the firm, so is not copied."""
    before = {}
    for name, value in stated.items():
        old = firm.get(name)
        firm[name] = _joined(old, value) if name in LIST_FIELDS else value
        if firm[name] != old:
            before[name] = old
    lists = {name: value for name, value in stated.items() if name in LIST_FIELDS}
    return {
        "fields": [name for name in stated if name not in LIST_FIELDS],
        "lists": lists,
        "before": before,
    }


def _replay(firm: Row, history: list[Row], without: str) -> Row:
    """Unwind the whole history, then apply it again less one import, correcting its entries."""
    statements = []
    for batch in reversed(history):
        entry = batch["entries"][firm["id"]]
        if batch["import"] != without:
            stated = {name: firm.get(name) for name in entry["fields"]} | entry["lists"]
            statements.append((entry, stated))
        firm.update(entry["before"])
    for entry, stated in reversed(statements):
        entry.update(_apply(firm, stated))
    return firm


def _joined(old: Any, more: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*([old] if isinstance(old, str) else old or ()), *more]))


def _parsed(journal: list[Row]) -> list[Row]:
    return [batch | {"entries": json.loads(batch["entries"])} for batch in journal]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
