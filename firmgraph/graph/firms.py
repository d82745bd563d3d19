"""Firm nodes. What an import states and overwrites is journalled with it, batch by batch."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from firmgraph.batching import batches
from firmgraph.graph.store import Row, Store, Transaction, rows

BATCH = 5_000
# Imports add to these fields, and overwrite the others.
LISTS = ("aliases", "identifiers", "imports")

_READ = "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN properties(f) AS fields"
_SET = "UNWIND $firms AS fields MERGE (f:Firm {id: fields.id}) SET f += fields"
_JOURNAL = """
MATCH (i:Import {id: $id})
WITH i, COLLECT { MATCH (:Import)-[:KEEPS]->(b:ImportBatch) RETURN max(b.sequence) }[0] AS latest
CREATE (i)-[:KEEPS]->(:ImportBatch {sequence: coalesce(latest, 0) + 1, entries: $entries})
"""


def write(store: Store, import_id: str, stated: Mapping[str, Row]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for ids in batches(sorted(stated), BATCH, "Loading firms", "firm"):
        batch = {id_: stated[id_] | {"imports": [import_id]} for id_ in ids}
        counts += store.transact(partial(_write_batch, import_id=import_id, stated=batch))
    return counts


def add_unprofiled(store: Store, ids: Sequence[str]) -> None:
    for batch in batches(ids, BATCH, "Adding firms", "firm"):
        store.write(_SET, firms=[_bare(id_) for id_ in batch])


def take_back(transaction: Transaction, import_id: str) -> None:
    """Leave each firm as the other imports alone would have left it."""
    journal = rows(
        transaction,
        "MATCH (i:Import)-[:KEEPS]->(b:ImportBatch) "
        "RETURN i.id AS import, elementId(b) AS node, b.entries AS entries ORDER BY b.sequence",
    )
    history: defaultdict[str, list[tuple[str, Row]]] = defaultdict(list)
    for batch in journal:
        batch["entries"] = json.loads(batch["entries"])
        for id_, entry in batch["entries"].items():
            history[id_].append((batch["import"], entry))
    ids = [id_ for batch in journal if batch["import"] == import_id for id_ in batch["entries"]]
    current = _read(transaction, ids)
    transaction.run(_SET, firms=[_replay(f, history[id_], import_id) for id_, f in current.items()])
    transaction.run(
        "UNWIND $batches AS row MATCH (b:ImportBatch) WHERE elementId(b) = row[0] "
        "SET b.entries = row[1]",
        batches=[[batch["node"], _json(batch["entries"])] for batch in journal],
    )
    transaction.run(
        "MATCH (:Import {id: $id})-[:KEEPS]->(b:ImportBatch) DETACH DELETE b", id=import_id
    )


def _bare(id_: str) -> Row:
    return {"id": id_, "name": id_, "imports": []}


def _read(transaction: Transaction, ids: Sequence[str]) -> dict[str, Row]:
    return {row["fields"]["id"]: row["fields"] for row in rows(transaction, _READ, ids=list(ids))}


def _write_batch(transaction: Transaction, import_id: str, stated: dict[str, Row]) -> Counter[str]:
    stored = _read(transaction, list(stated))
    counts: Counter[str] = Counter()
    entries, written = {}, []
    for id_, fields in stated.items():
        firm = stored.get(id_) or _bare(id_)
        entry = _apply(firm, fields)
        if entry["before"]:
            entries[id_] = entry
            written.append(
                {"id": id_} | {name: firm[name] for name in entry["before"]}
                if id_ in stored
                else firm
            )
        if id_ not in stored:
            counts["added"] += 1
        elif entry["before"].keys() - {"imports"}:
            counts["updated"] += 1
    if written:
        transaction.run(_SET, firms=written)
        transaction.run(_JOURNAL, id=import_id, entries=_json(entries))
    return counts


def _apply(firm: Row, stated: Row) -> Row:
    """Change `firm`, and return the journal entry. Stated text is on the firm, so is not copied."""
    before = {}
    for name, value in stated.items():
        old = firm.get(name)
        firm[name] = list(dict.fromkeys([*(old or ()), *value])) if name in LISTS else value
        if firm[name] != old:
            before[name] = old
    lists = {name: value for name, value in stated.items() if name in LISTS}
    return {
        "fields": [name for name in stated if name not in LISTS],
        "lists": lists,
        "before": before,
    }


def _replay(firm: Row, history: list[tuple[str, Row]], without: str) -> Row:
    """Unwind the whole history, then apply it again less one import, correcting its entries."""
    statements = []
    for import_id, entry in reversed(history):
        if import_id != without:
            stated = {name: firm.get(name) for name in entry["fields"]} | entry["lists"]
            statements.append((entry, stated))
        firm.update(entry["before"])
    for entry, stated in reversed(statements):
        entry.update(_apply(firm, stated))
    return firm


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
