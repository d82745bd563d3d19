"""One table into the graph: match its firms, sort its records on disk, then write in batches."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from heapq import nsmallest
from pathlib import Path

from firmgraph.domain.firms import FirmReference
from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.domain.relations import MATCH
from firmgraph.graph import claims, firms, imported_nodes, imports, links, merging, reviews, votes
from firmgraph.graph.reviews import Review
from firmgraph.graph.store import Row, Store
from firmgraph.graph.writer import ImportWriter
from firmgraph.ingest import layouts, profile_pairs
from firmgraph.ingest.matching import Matcher
from firmgraph.ingest.options import Options
from firmgraph.ingest.records import Parser, Record
from firmgraph.ingest.rejected import write_rejected
from firmgraph.ingest.report import COUNTS
from firmgraph.ingest.staging import Group, Stage
from firmgraph.runtime.progress import log

NAMES_SHOWN = 3

# A record's kind, the three parts of its key in `Stage`, its row number and its fields.
Staged = tuple[Kind, str, str, str, int, Row]


class TableImport:
    """The import of one table, in two steps: `prepare`, then `finish`."""

    def __init__(
        self, store: Store, matcher: Matcher, parser: Parser, options: Options, dry_run: bool
    ) -> None:
        self._store = store
        self._matcher = matcher
        self._parser = parser
        self._dry_run = dry_run
        self._table = parser.table
        self._layout = parser.layout
        # The same cells, read in the same way, are the same import.
        settings = [
            value for name, value in vars(options).items() if name not in ("kind", "encoding")
        ]
        fingerprint = f"{self._layout.kind} {self._table.digest} {settings}"
        self._import_id = hashlib.sha256(fingerprint.encode()).hexdigest()[:12]
        self._stage = Stage()
        # Each firm that an accepted row names, with what rows of links say about it.
        self._firm_fields: defaultdict[str, Row] = defaultdict(dict)
        self._matched_ids: dict[FirmReference, str] = {}
        self._counts: Counter[str] = Counter()

    @property
    def needs_earlier_tables_stored(self) -> bool:
        """Whether `prepare` reads from the store, and so cannot overlap with an earlier write."""
        return self._layout in (layouts.BALLOT, layouts.PROFILE_PAIRS)

    def prepare(self) -> None:
        """Matches the firms and stages the records, without writing to the graph.

        Nothing later uses the matcher, so it is then free for the next table.
        """
        matcher = self._matcher
        matcher.next_table()
        self._record_counts = self._stage.add(self._staged_records())
        self._collect_reports()
        known = matcher.directory.firms
        self._new_firm_names = {
            id_: known[id_].name for id_ in self._firm_fields if id_ in matcher.unstored
        }
        self._questions = list(matcher.questions(self._new_firm_names))
        self._renamed = matcher.renamed
        for id_ in self._new_firm_names:
            del matcher.unstored[id_]

        names = [reference.name or reference.label for reference in self._matched_ids]
        if not names:
            names = [known[id_].name for id_ in self._firm_fields]
        # Names that are not ASCII come first, since they show a wrong encoding.
        self._sample_names = ", ".join(nsmallest(NAMES_SHOWN, names, key=str.isascii))

    def finish(self, rejected_folder: Path) -> Row:
        """Writes the records and the file of rejected rows. Returns the table's report row."""
        rejected_file = None
        with closing(self._stage) as stage:
            if self._record_counts:
                self._write()
            if stage.rejected:
                rejected_file = write_rejected(
                    self._table, stage.rejections(), rejected_folder, self._import_id
                )
        if unused := self._parser.unused_columns:
            log.info("%s: columns not used: %s", self._table.name, ", ".join(unused))
        self._counts["rejected"] = stage.rejected
        return {
            "file": self._table.name,
            "kind": ", ".join(self._record_counts) or self._layout.kind.value,
            **{name: self._counts[name] for name in COUNTS},
            "encoding": self._table.encoding,
            "import": self._import_id if self._record_counts and not self._dry_run else None,
            "layout": self._layout.name,
            "rejected_file": str(rejected_file) if rejected_file else None,
            "names": self._sample_names,
        }

    def _staged_records(self) -> Iterator[Staged]:
        """The table's records with their firms matched. A row that cannot be is rejected."""
        records: Iterable[Record] = self._parser.records(self._stage.reject, "Matching firms")
        if self._layout is layouts.PROFILE_PAIRS:
            records = profile_pairs.resolve_profiles(
                self._store, self._matcher, records, self._firm_fields, self._stage.reject
            )
        mined_pairs = {}
        if self._layout is layouts.BALLOT:
            mined_pairs = {pair["id"]: pair for pair in votes.mined_pairs(self._store)}
        for record in records:
            try:
                if record.kind in EDGE_TYPES:
                    yield self._match_link(record)
                elif record.kind is Kind.FIRMS:
                    id_, fields = self._matcher.match_firm_row(record.ends[0], record.fields)
                    self._firm_fields[id_] = {}
                    yield Kind.FIRMS, id_, "", "", record.row, fields
                elif record.kind is Kind.VOTES:
                    yield Kind.VOTES, "", "", "", record.row, self._vote_fields(record, mined_pairs)
                else:
                    properties = imported_nodes.node_properties(record.kind, record.fields)
                    yield record.kind, "", "", "", record.row, properties
            except ValueError as error:
                self._stage.reject(record.row, str(error))

    def _match_link(self, record: Record) -> Staged:
        first, second = record.ends
        a, b = self._matched_ids.get(first), self._matched_ids.get(second)
        if not (a and b):
            a, a_fields = self._matcher.match_link_end(first)
            b, b_fields = self._matcher.match_link_end(second)
            if a != b:
                self._matched_ids[first] = a
                self._matched_ids[second] = b
                firms.merge_fields(self._firm_fields[a], a_fields)
                firms.merge_fields(self._firm_fields[b], b_fields)
        if a == b:
            raise ValueError(f"both sides are the firm {a!r}")
        a, b, rest = links.edge_key(record.kind, a, b, record.fields)
        return record.kind, a, b, rest, record.row, record.fields

    def _vote_fields(self, record: Record, mined_pairs: dict[str, Row]) -> Row:
        """A vote with its firms' ids. They must exist, and are named or given by a pair's id."""
        if record.ends:
            a, b = self._matcher.directory.resolve_pair([end.label for end in record.ends])
        else:
            pair_id = record.fields.pop("pair", "")
            pair = mined_pairs.get(pair_id)
            if not pair:
                raise ValueError(f"no mined pair has the id {pair_id!r}")
            a, b = pair["firm_a"], pair["firm_b"]
        return record.fields | {"firm_a": a, "firm_b": b}

    def _collect_reports(self) -> None:
        """Adds each report in the table to the fields of the firm that made it.

        A report that names no one still shows that the earlier links have gone from it.
        """
        for reference, report in dict.fromkeys(self._parser.reports()):
            if reference in self._matched_ids:
                id_ = self._matched_ids[reference]
            elif with_identifiers := self._matcher.directory.with_identifiers(
                reference.identifiers
            ):
                id_ = with_identifiers[0]
            else:
                continue
            if id_ in self._firm_fields or id_ not in self._matcher.unstored:
                firms.merge_fields(self._firm_fields[id_], {"reports": [report]})

    def _write(self) -> None:
        """Writes to the graph, in an order that lets a second run finish a killed one."""
        counts = self._counts
        writer = ImportWriter(self._store, self._import_id, self._dry_run)
        file = Path(self._table.name).name
        match_reviews = [Review(MATCH, *question, file) for question in self._questions]
        counts["to_review"] = len(match_reviews)
        if not self._dry_run:
            imports.begin(writer, list(self._record_counts), file)
            reviews.add_reviews(self._store, match_reviews)
            merging.rename(self._store, self._renamed)
        self._write_firms(writer)
        for kind in self._record_counts.keys() - {Kind.FIRMS}:
            if kind in EDGE_TYPES:
                total = self._record_counts[kind]
                counts.update(links.write(writer, kind, self._edge_claims(kind), total))
            else:
                rows = [row for _, group in self._stage.groups(kind) for row in group]
                write_nodes = votes.write if kind is Kind.VOTES else imported_nodes.write
                counts.update(write_nodes(writer, kind, rows))
        loaded = sum(self._record_counts.values()) - counts.pop("contradictions", 0)
        counts["unchanged"] = loaded - counts["added"] - counts["updated"]
        if not self._dry_run:
            imports.finish(writer, loaded, self._stage.rejected)

    def _write_firms(self, writer: ImportWriter) -> None:
        """Writes the rows of a table of firms, or the firms that another table adds or adds to."""
        new_names = self._new_firm_names
        if Kind.FIRMS in self._record_counts:
            total = self._record_counts[Kind.FIRMS]
            self._counts.update(firms.write(writer, self._merged_firm_rows(), total, new_names))
            return
        self._counts["new_firms"] = len(new_names)
        changed = {
            id_: fields for id_, fields in self._firm_fields.items() if fields or id_ in new_names
        }
        firms.write(writer, changed.items(), len(changed), new_names)
        if not self._dry_run:
            reporters = [id_ for id_, fields in changed.items() if "reports" in fields]
            links.mark_stale(self._store, reporters)

    def _merged_firm_rows(self) -> Iterator[tuple[str, Row]]:
        """Each firm's id, and its rows merged. A row that contradicts earlier ones is rejected."""
        # A list by year says what was so in each, and the last year counts.
        by_year = "year" in self._layout.columns
        for (id_, _, _), rows in self._stage.groups(Kind.FIRMS):
            first_row, _ = rows[0]
            if by_year:
                rows = sorted(rows, key=lambda row: row[1].get("year", ""))
            # Never empty, so that a row with only an id asserts its firm too.
            merged: Row = {"imports": []}
            for row, fields in rows:
                conflicts = [
                    name
                    for name, value in fields.items()
                    if merged.get(name, value) != value and name not in firms.LIST_FIELDS
                ]
                if conflicts and not by_year:
                    self._reject_contradiction(
                        row, f"{id_} of row {first_row} with another {conflicts[0]}"
                    )
                else:
                    firms.merge_fields(merged, fields)
            yield id_, merged

    def _edge_claims(self, kind: Kind) -> Iterator[links.EdgeClaims]:
        for key, rows in self._stage.groups(kind):
            if len(rows) == 1:
                _, fields = rows[0]
                yield key, [fields]
            else:
                yield key, self._combine_claims(kind, (key, rows))

    def _combine_claims(self, kind: Kind, group: Group) -> list[Row]:
        """The claims of several rows about one edge. A label unlike the first is rejected."""
        (a, b, _), rows = group
        if kind is not Kind.ANNOTATIONS:
            row_claims = [fields for _, fields in rows]
            return row_claims if self._layout.repeats_links else claims.sum_amounts(row_claims)
        first_row, first_label = rows[0]
        for row, label in rows:
            if label != first_label:
                self._reject_contradiction(row, f"{a}, {b} of row {first_row} differently")
        return [first_label]

    def _reject_contradiction(self, row: int, what: str) -> None:
        self._stage.reject(row, f"it repeats {what}")
        self._counts["contradictions"] += 1
