"""One table into the graph: match its firms, sort its records on disk, then write in batches."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from heapq import nsmallest
from pathlib import Path

from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.domain.relations import MATCH
from firmgraph.graph import claims, firms, imported_nodes, imports, links, merging, reviews, votes
from firmgraph.graph.reviews import Review
from firmgraph.graph.store import Row, Store
from firmgraph.graph.writer import ImportWriter
from firmgraph.ingest import layouts, profile_pairs
from firmgraph.ingest.matching import Matcher
from firmgraph.ingest.options import Options
from firmgraph.ingest.records import FirmReference, Parser, Record
from firmgraph.ingest.rejected import write_rejected
from firmgraph.ingest.report import COUNTS
from firmgraph.ingest.staging import Group, Stage
from firmgraph.runtime.progress import log

NAMES_SHOWN = 3

Staged = tuple[Kind, str, str, str, int, Row]


class TableImport:
    def __init__(
        self, store: Store, matcher: Matcher, parser: Parser, options: Options, dry_run: bool
    ) -> None:
        self._store, self._matcher, self._parser, self._dry_run = store, matcher, parser, dry_run
        self._table, self._layout = parser.table, parser.layout
        said = [value for name, value in vars(options).items() if name not in ("kind", "encoding")]
        described = f"{self._layout.kind} {self._table.digest} {said}"
        self._import = hashlib.sha256(described.encode()).hexdigest()[:12]
        self._stage = Stage()
        # Each firm that an accepted row names, with what rows of links say about it.
        self._named: defaultdict[str, Row] = defaultdict(dict)
        self._ids: dict[FirmReference, str] = {}
        self._counts: Counter[str] = Counter()

    @property
    def needs_earlier_tables_stored(self) -> bool:
        return self._layout in (layouts.BALLOT, layouts.PROFILE_PAIRS)

    def prepare(self) -> None:
        """All that uses the matcher, which then moves on to the next table."""
        matcher = self._matcher
        matcher.next_table()
        self._sizes = self._stage.add(self._staged())
        self._note_reports()
        known = matcher.directory.firms
        self._new = {id_: known[id_].name for id_ in self._named if id_ in matcher.unstored}
        self._doubts, self._renamed = list(matcher.questions(self._new)), matcher.renamed
        for id_ in self._new:
            del matcher.unstored[id_]
        read = [p.name or p.label for p in self._ids] or [known[id_].name for id_ in self._named]
        # Those that are not ASCII come first, since they show a wrong encoding.
        self._names = ", ".join(nsmallest(NAMES_SHOWN, read, key=str.isascii))

    def finish(self, rejected_folder: Path) -> Row:
        """Write it, and give its row of the report."""
        sizes, file = self._sizes, None
        with closing(self._stage) as stage:
            if sizes:
                self._write(sizes)
            if stage.rejected:
                file = write_rejected(
                    self._table, stage.rejections(), rejected_folder, self._import
                )
        if unused := self._parser.unused_columns:
            log.info("%s: columns not used: %s", self._table.name, ", ".join(unused))
        self._counts["rejected"] = stage.rejected
        return {
            "file": self._table.name,
            "kind": ", ".join(sizes) or self._layout.kind.value,
            **{name: self._counts[name] for name in COUNTS},
            "encoding": self._table.encoding,
            "import": self._import if sizes and not self._dry_run else None,
            "layout": self._layout.name,
            "rejected_file": file and str(file),
            "names": self._names,
        }

    def _staged(self) -> Iterator[Staged]:
        records: Iterable[Record] = self._parser.records(self._stage.reject, "Matching firms")
        if self._layout is layouts.PROFILE_PAIRS:
            records = profile_pairs.with_firms(
                self._store, self._matcher, records, self._named, self._stage.reject
            )
        ballot = self._layout is layouts.BALLOT
        mined = {pair["id"]: pair for pair in votes.mined_pairs(self._store)} if ballot else {}
        for record in records:
            try:
                if record.kind in EDGE_TYPES:
                    yield self._link(record)
                elif record.kind is Kind.FIRMS:
                    id_, stated = self._matcher.of_firm(record.ends[0], record.fields)
                    self._named[id_] = {}
                    yield Kind.FIRMS, id_, "", "", record.row, stated
                elif record.kind is Kind.VOTES:
                    yield Kind.VOTES, "", "", "", record.row, self._vote(record, mined)
                else:
                    yield (
                        record.kind,
                        "",
                        "",
                        "",
                        record.row,
                        imported_nodes.node_properties(record.kind, record.fields),
                    )
            except ValueError as error:
                self._stage.reject(record.row, str(error))

    def _link(self, record: Record) -> Staged:
        first, second = record.ends
        a, b = self._ids.get(first), self._ids.get(second)
        if not (a and b):
            found = [self._matcher.of_link(party) for party in record.ends]
            (a, _), (b, _) = found
            for party, (id_, stated) in zip(record.ends, found, strict=True) if a != b else ():
                self._ids[party] = id_
                firms.merge_fields(self._named[id_], stated)
        if a == b:
            raise ValueError(f"both sides are the firm {a!r}")
        a, b, rest = links.edge_key(record.kind, a, b, record.fields)
        return record.kind, a, b, rest, record.row, record.fields

    def _vote(self, record: Record, mined: dict[str, Row]) -> Row:
        """A vote is on firms that exist: given by a ballot's pair id, or by id or name."""
        if record.ends:
            a, b = self._matcher.directory.pair([end.label for end in record.ends])
        elif pair := mined.get(given := record.fields.pop("pair", "")):
            a, b = pair["firm_a"], pair["firm_b"]
        else:
            raise ValueError(f"no mined pair has the id {given!r}")
        return record.fields | {"firm_a": a, "firm_b": b}

    def _write(self, sizes: dict[Kind, int]) -> None:
        """In an order that lets a second run finish what a killed one began."""
        store, names, counts = self._store, self._new, self._counts
        writer, file = ImportWriter(store, self._import, self._dry_run), Path(self._table.name).name
        asked = [Review(MATCH, *doubt, file) for doubt in self._doubts]
        counts["to_review"] = len(asked)
        if not self._dry_run:
            imports.begin(writer, list(sizes), file)
            reviews.add_reviews(store, asked)
            merging.rename(store, self._renamed)
        if Kind.FIRMS in sizes:
            counts.update(firms.write(writer, self._firms(), sizes[Kind.FIRMS], names))
        else:
            counts["new_firms"] = len(names)
            stated = {i: fields for i, fields in self._named.items() if fields or i in names}
            firms.write(writer, stated.items(), len(stated), names)
            if not self._dry_run:
                links.mark_stale(store, [i for i, fields in stated.items() if "reports" in fields])
        for kind in sizes.keys() - {Kind.FIRMS}:
            if kind in EDGE_TYPES:
                counts.update(links.write(writer, kind, self._links(kind), sizes[kind]))
            else:
                rows = [row for _, group in self._stage.groups(kind) for row in group]
                counts.update(
                    (votes.write if kind is Kind.VOTES else imported_nodes.write)(
                        writer, kind, rows
                    )
                )
        loaded = sum(sizes.values()) - counts.pop("contradictions", 0)
        counts["unchanged"] = loaded - counts["added"] - counts["updated"]
        if not self._dry_run:
            imports.finish(writer, loaded, self._stage.rejected)

    def _note_reports(self) -> None:
        """A report that names no one still shows that the earlier links have gone from it."""
        for party, report in dict.fromkeys(self._parser.reports()):
            found = self._matcher.directory.identified(party.identifiers)
            for id_ in [self._ids[party]] if party in self._ids else found[:1]:
                if id_ in self._named or id_ not in self._matcher.unstored:
                    firms.merge_fields(self._named[id_], {"reports": [report]})

    def _firms(self) -> Iterator[tuple[str, Row]]:
        for (id_, _, _), rows in self._stage.groups(Kind.FIRMS):
            # So that a row with only an id asserts its firm too.
            stated: Row = {"imports": []}
            # A list by year says what was so in each, and the last year counts.
            yearly = "year" in self._layout.columns
            for row, fields in sorted(rows, key=lambda r: r[1].get("year", "")) if yearly else rows:
                differs = [
                    n
                    for n, v in fields.items()
                    if stated.get(n, v) != v and n not in firms.LIST_FIELDS
                ]
                if differs and not yearly:
                    self._contradiction(row, f"{id_} of row {rows[0][0]} with another {differs[0]}")
                else:
                    firms.merge_fields(stated, fields)
            yield id_, stated

    def _links(self, kind: Kind) -> Iterator[links.EdgeClaims]:
        for key, rows in self._stage.groups(kind):
            yield key, [rows[0][1]] if len(rows) == 1 else self._claims(kind, (key, rows))

    def _claims(self, kind: Kind, group: Group) -> list[Row]:
        (a, b, _), rows = group
        if kind is not Kind.ANNOTATIONS:
            stated = [fields for _, fields in rows]
            return claims.sum_amounts(stated) if self._layout.adds_up else stated
        for row, fields in rows:
            if fields != rows[0][1]:
                self._contradiction(row, f"{a}, {b} of row {rows[0][0]} differently")
        return [rows[0][1]]

    def _contradiction(self, row: int, what: str) -> None:
        self._stage.reject(row, f"it repeats {what}")
        self._counts["contradictions"] += 1
