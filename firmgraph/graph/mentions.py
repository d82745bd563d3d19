"""The stored mentions of every import, in compressed batches."""

import json
import sys
import zlib
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any

from firmgraph.domain.firms import FIELD_SOURCES, Firm
from firmgraph.domain.mentions import NO_IMPORT, Member, Mention, Source, Use
from firmgraph.graph.store import Row, Store, Transaction
from firmgraph.runtime.batching import read_ahead

BATCH = 2_000
# A batch may hold megabytes.
_DELETED_AT_ONCE = 10
_TAKEN: Row = {}
_USES = {use.value: use for use in Use}

_READ_IMPORTS = """
MATCH (i:Import) WHERE i.last_load IS NOT NULL
RETURN i.id AS id, i.last_load AS last_load, coalesce(i.loaded_with, []) AS loaded_with,
  split(i.kind, ', ') AS kinds, coalesce(i.undone, false) AS undone
ORDER BY i.loaded, i.last_load
"""
_READ_BATCHES = (
    "MATCH (b:MentionBatch) RETURN b.import AS id, b.mentions AS mentions, b.firms AS firms "
    "ORDER BY b.number"
)
_SAVE = """
UNWIND $batches AS batch
MERGE (b:MentionBatch {import: batch.import, number: batch.number}) SET b += batch
"""


class Mentions:
    """All sources, oldest first. Other fields of a mention are read when they are asked for."""

    def __init__(self, store: Store, with_batches: bool = True) -> None:
        self._store = store
        self.sources = {NO_IMPORT: Source(NO_IMPORT)}
        for place, row in enumerate(store.read(_READ_IMPORTS), 1):
            self.sources[row["id"]] = Source(
                row["id"],
                place,
                row["last_load"],
                tuple(row["loaded_with"]),
                tuple(row["kinds"]),
                row["undone"],
            )
        for row in store.read(_READ_BATCHES) if with_batches else ():
            if source := self.sources.get(row["id"]):
                source.mentions += map(_parse_mention, _unpack(row["mentions"]))
                source.firms += (firm and sys.intern(firm) for firm in _unpack(row["firms"]))
        self._fields: dict[tuple[str, int], list[Row]] = {}
        self._unsaved: set[tuple[str, int]] = set()

    def load(self, import_id: str, loaded_with: Sequence[str] = ()) -> Source:
        """The source of an import that is being loaded, now the latest. It may be there already."""
        source = self.sources.setdefault(import_id, Source(import_id, len(self.sources)))
        source.last_load = 1 + max(other.last_load for other in self.sources.values())
        source.loaded_with = tuple(loaded_with) or source.loaded_with
        source.undone = False
        source.firms = [firm or "" for firm in source.firms]
        return source

    def append(self, source: Source, mention: Mention, fields: Row, firm: str = "") -> int:
        """Add a mention with its other fields, and return its position."""
        position = len(source.mentions)
        batch = (source.import_id, position // BATCH)
        if position % BATCH == 0:
            self._fields[batch] = []
        self._batch_fields(batch).append(fields)
        self._unsaved.add(batch)
        source.mentions.append(mention._replace(stated=_shared(*fields)) if fields else mention)
        source.firms.append(firm)
        return position

    def add_fields(self, source: Source, position: int, fields: Row) -> None:
        """Give a mention that is not yet saved the fields that it lacks, and more reports."""
        number, offset = divmod(position, BATCH)
        batch = self._fields[source.import_id, number]
        own = batch[offset]
        batch[offset] = own | {name: value for name, value in fields.items() if name not in own}
        if "reports" in own and "reports" in fields:
            batch[offset]["reports"] = list(dict.fromkeys([*own["reports"], *fields["reports"]]))
        stated = _shared(*batch[offset])
        source.mentions[position] = source.mentions[position]._replace(stated=stated)

    def silence(self, firms: Collection[str | None]) -> None:
        """Set aside the mentions of firms deleted in Cypher, until they are loaded again."""
        for source in self.sources.values() if firms else ():
            for position, firm in enumerate(source.firms):
                if firm in firms:
                    source.firms[position] = None
                    self._batch_fields((source.import_id, position // BATCH))
                    self._unsaved.add((source.import_id, position // BATCH))

    def fields(self, member: Member) -> Row:
        """The mention's other fields, unless they have been taken."""
        if not member.mention.stated:
            return {}
        number, offset = divmod(member.position, BATCH)
        return self._batch_fields((member.source.import_id, number))[offset]

    def take_fields(self, member: Member) -> Row:
        """Like `fields`, for the last time, since they are large. Call it only after `save`."""
        if fields := self.fields(member):
            number, offset = divmod(member.position, BATCH)
            self._fields[member.source.import_id, number][offset] = _TAKEN
        return fields

    def save(self) -> None:
        """Store the mentions that have been appended or silenced."""
        # Written on this thread, since an upgrade saves them while it holds the connection's lock.
        for _, batch in read_ahead(sorted(self._unsaved), self._packed):
            self._store.write(_SAVE, batches=[batch])
        self._unsaved.clear()

    def _packed(self, batch: tuple[str, int]) -> Row:
        source, number = self.sources[batch[0]], batch[1]
        return _firms_of_batch(source, number) | {
            "mentions": _pack(source.mentions[number * BATCH : (number + 1) * BATCH]),
            "fields": _pack(self._fields[batch]),
        }

    def _batch_fields(self, batch: tuple[str, int]) -> list[Row]:
        if batch not in self._fields:
            query = "MATCH (b:MentionBatch {import: $id, number: $number}) RETURN b.fields AS all"
            (row,) = self._store.read(query, id=batch[0], number=batch[1])
            self._fields[batch] = _unpack(row["all"])
        return self._fields[batch]


def fixed_mention(properties: Row, use: Use = Use.ROW) -> tuple[Mention, Row]:
    """The mention, and its other fields, that stands for a firm node as it is."""
    firm = Firm.from_fields(properties)
    mention = Mention(
        use, "", firm.id, firm.name, firm.identifiers, firm.country, True, firm.aliases
    )
    held = ("id", "name", "aliases", "identifiers", "imports", FIELD_SOURCES)
    return mention, {k: v for k, v in properties.items() if k not in held and v is not None}


def save_firms(transaction: Transaction, changed: Iterable[Member]) -> None:
    """Store which firm each of these mentions now is."""
    batches = {(member.source, member.position // BATCH) for member in changed}
    if batches:
        transaction.run(_SAVE, batches=[_firms_of_batch(*batch) for batch in batches]).consume()


def delete(store: Store, import_id: str) -> None:
    query = (
        "MATCH (b:MentionBatch {import: $id}) WITH b LIMIT $limit DELETE b RETURN count(*) AS count"
    )
    store.write_until_done(query, id=import_id, limit=_DELETED_AT_ONCE)


def _firms_of_batch(source: Source, number: int) -> Row:
    firms = source.firms[number * BATCH : (number + 1) * BATCH]
    return {"import": source.import_id, "number": number, "firms": _pack(firms)}


def _parse_mention(values: list[Any]) -> Mention:
    use, text, id_, name, identifiers, country, fixed, aliases, stated, *others = values
    identity = (text, id_, name, tuple(identifiers), sys.intern(country), fixed)
    others = [tuple(value) if isinstance(value, list) else value for value in others]
    return Mention(_USES[use], *identity, tuple(aliases), _shared(*stated), *others)


@lru_cache(maxsize=1_000)
def _shared(*names: str) -> tuple[str, ...]:
    """One copy of each list of fields, which most rows of a table have in common."""
    return names


def _pack(value: Any) -> bytes:
    return zlib.compress(json.dumps(value, ensure_ascii=False, default=str).encode(), 1)


def _unpack(data: bytes) -> Any:
    return json.loads(zlib.decompress(data))
