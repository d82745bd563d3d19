"""One table into the graph: note its mentions of firms, sort its links on disk, write them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from heapq import nsmallest
from itertools import chain, islice
from pathlib import Path
from typing import Any

from firmgraph.domain.firms import FirmReference
from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.domain.mentions import Mention, Use, mention_key
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.graph import facts, imported_nodes, imports, links, relinking, series, votes
from firmgraph.graph.mentions import Mentions
from firmgraph.graph.periods import Claim
from firmgraph.graph.series import Series
from firmgraph.graph.store import Row, Store
from firmgraph.graph.writer import ImportWriter
from firmgraph.ingest import layouts, profile_pairs
from firmgraph.ingest.ending import Ending
from firmgraph.ingest.firm_rows import combine_firm_rows
from firmgraph.ingest.gold_conflicts import GoldConflicts
from firmgraph.ingest.link_rows import LinkRows
from firmgraph.ingest.lone_letters import awaited_letters, is_lone_letter
from firmgraph.ingest.reconciling import Outcome, resolve
from firmgraph.ingest.records import Parser, Record
from firmgraph.ingest.rejected import origins, write_rejected
from firmgraph.ingest.report import COUNTS
from firmgraph.ingest.screening import Screen
from firmgraph.ingest.staging import Stage, Staged
from firmgraph.names.directory import Directory
from firmgraph.names.lookup import find_pair
from firmgraph.runtime.progress import log

NAMES_SHOWN = 3
READING = "Reading firms"


class TableImport:
    """The import of one table: `read` it, let the firms be reconciled, then `write` the rest."""

    def __init__(
        self, store: Store, parser: Parser, import_id: str, versions: Series, dry_run: bool
    ) -> None:
        self._store = store
        self._parser = parser
        self._table = parser.table
        self._layout = parser.layout
        self.kind = parser.layout.kind
        self.file = Path(self._table.name).name
        self.import_id = import_id
        self._series = versions
        self._version = versions.imports[import_id]
        stamp = versions.stamped if versions.chain(import_id) else None
        self._writer = ImportWriter(store, import_id, dry_run, stamp)
        # The links that it ends by replacing another import.
        self.ended: list[Row] = []
        self._stage = Stage()
        self.counts: Counter[str] = Counter()
        self._notes: list[str] = []
        # For each mention of a table of firms: its rows, and how many add to the first.
        self._firm_rows: dict[int, tuple[list[int], int]] = {}
        self._positions: dict[FirmReference, int] = {}
        self._votes: list[Record] = []
        # The links that have a lone letter for a firm. They wait until all others are read.
        self._lettered: list[Record] = []

    @property
    def is_empty(self) -> bool:
        return not self.source.kinds

    def read(self, mentions: Mentions, screen: Screen, loaded_with: list[str]) -> None:
        """Adds the table's mentions to the others, and stages its records. Nothing is written."""
        self._mentions = mentions
        self._screen = screen
        earlier = mentions.sources.get(self.import_id)
        self._earlier_load = earlier.last_load if earlier else 0
        self.source = mentions.load(self.import_id, loaded_with)
        # A table that has been loaded before has its mentions already.
        stored = self.source.mentions
        self._known = {m._replace(stated=(), columns=""): i for i, m in enumerate(stored)}
        self._first_new = len(stored)
        records: Iterable[Record] = self._parser.records(self._stage.reject, READING)
        if self._layout.kind is Kind.FIRMS:
            self._read_firm_rows(records)
        else:
            if self._layout is layouts.PROFILE_PAIRS:
                records = profile_pairs.resolve_profiles(
                    self._store, records, self._add_profiled_firm, self._stage.reject
                )
            self._reports = self._reports_by_firm()
            staged = self._plain_links() if self._parser.plain_ends() else self._staged(records)
            self._record_counts = self._stage.add(chain(staged, self._lettered_links()))
            self._note_columns()
            self._add_other_reports()
        if self._votes:
            self._record_counts[Kind.VOTES] = len(self._votes)
        self.source.kinds = tuple(self._record_counts)
        if self._version.replaces:
            self._check_replacement()
        if self.is_empty and (self.source.mentions or self._stage.rejected):
            # With every row rejected, its report is still kept and its annual reports still count.
            self.source.kinds = (self.kind,)
        del self._known, self._positions, self._screen

    def begin(self) -> None:
        """Records the import as partial, with what it replaces."""
        imports.begin(self._store, self.source, self.file)
        if self._version.replaces:
            series.save(self._store, self._version)

    def write(
        self, outcome: Outcome | None, directory: Callable[[], Directory], folder: Path
    ) -> Row:
        """Writes the records, and the rejected rows into `folder`. Returns the report's row."""
        rejected_file = None
        with closing(self._stage) as stage:
            rejected_before = stage.rejected
            if outcome:
                self._count_firms(outcome)
                self._write_links(outcome)
                if not self._writer.dry_run:
                    self._notes += self._parser.numbers.notes_on_graph(self._store)
                # The first table of a load reports what has come of matching them all.
                self._notes += outcome.notes
                outcome.notes = []
            self._write_nodes(directory)
            loaded = sum(self._record_counts.values()) - (stage.rejected - rejected_before)
            if stage.rejected:
                # A dry run must not replace the file of an import that is stored.
                ending = "-dry-run.csv" if self._writer.dry_run else ".csv"
                slug = re.sub(r"\W+", "-", self.file)[:50].strip("-")
                file = folder / f"{slug}-{self.import_id}{ending}"
                read_as = self._parser.read_as()
                write_rejected(self._table, self.import_id, stage.rejections(), read_as, file)
                rejected_file = file
        counts = self.counts
        counts["rejected"] = stage.rejected
        counts["unchanged"] = loaded - counts["added"] - counts["updated"]
        if overridden := counts[links.OVERRIDDEN]:
            note = f"Firms and links with a value that a correction overrides: {overridden:,}."
            self._notes.append(note)
        notes = [*self._parser.notes, *self._notes]
        for note in notes:
            log.info("%s: %s", self._table.name, note)
        is_stored = not (self.is_empty or self._writer.dry_run)
        report = {
            "file": self._table.name,
            "kind": ", ".join(self._record_counts) or self._layout.kind.value,
            **{name: counts[name] for name in COUNTS},
            "encoding": self._table.encoding,
            "import": self.import_id if is_stored else None,
            "layout": self._layout.name,
            "rejected_file": str(rejected_file) if rejected_file else None,
            "names": self._sample_names(outcome),
            "notes": " ".join(notes),
            "ended": len(self.ended) if self._version.replaces else None,
            "replaces": self._version.replaces or None,
        }
        if is_stored:
            kept = report | {"owner": self._parser.options.list_owner or None}
            kept["redated"] = counts["redated"]
            imports.finish(self._store, self.import_id, loaded, stage.rejected, kept)
        return report

    def _check_replacement(self) -> None:
        """InputError if the table has no valid link of the kinds that it is to replace."""
        earlier = self._series.imports[self._version.replaces]
        if earlier.link_kinds.isdisjoint(self._record_counts) and self._parser.options.replaces:
            causes = [f" Row {row}: {why}." for row, why in islice(self._stage.rejections(), 1)]
            raise InputError(
                f"{self.file} has no valid row of {' or '.join(sorted(earlier.link_kinds))}, so "
                f"it cannot replace {earlier.title}.{''.join(causes)}"
            )

    def _mention(self, mention: Mention, fields: Row) -> int:
        """The position of the mention among the import's."""
        if mention not in self._known:
            self._known[mention] = self._mentions.append(self.source, mention, fields)
        elif fields and self._known[mention] >= self._first_new:
            # A firm may be a supplier in one row and a customer in another.
            self._mentions.add_fields(self.source, self._known[mention], fields)
        return self._known[mention]

    def _read_firm_rows(self, records: Iterable[Record]) -> None:
        by_year = "year" in self._layout.columns
        records = list(records)
        self._parser.numbers.convert([record.fields for record in records])
        combined = combine_firm_rows(records, by_year, self._stage.reject)
        self._firm_rows = {self._mention(f.mention, f.fields): (f.rows, f.adding) for f in combined}
        total = sum(len(rows.rows) for rows in combined)
        self._record_counts = {Kind.FIRMS: total} if total else {}
        self._screen.add_table(self.source)
        if overruled := sorted({name for rows in combined for name in rows.overruled}):
            self._notes.append(
                f"Where a firm has several securities, its first row gives {', '.join(overruled)}."
            )

    def _add_profiled_firm(self, id_: str, name: str, fields: Row) -> None:
        aliases = tuple(fields.pop("aliases", ()))
        self._mention(Mention(Use.ROW, "", id_, name, aliases=aliases), fields)

    def _staged(self, records: Iterable[Record]) -> Iterator[Staged]:
        for record in records:
            try:
                if staged := self._staged_record(record):
                    yield staged
            except ValueError as error:
                self._stage.reject(record.row, str(error))

    def _plain_links(self) -> Iterator[Staged]:
        """Like `_staged`, but firms are looked up by their cells, as most rows repeat both."""
        parser, kind = self._parser, self.kind
        (cells_a, cells_b), unordered = parser.plain_ends(), links.is_unordered(kind, "")
        known_a: dict[Any, int] = {}
        known_b: dict[Any, int] = {}
        for number, row in parser.rows(self._stage.reject, READING):
            a, b = known_a.get(cells_a(row)), known_b.get(cells_b(row))
            try:
                if a is not None and b is not None and a != b:
                    yield kind, a, b, "", unordered, number, parser.fields(row)
                elif staged := self._staged_record(parser.record(number, row)):
                    known_a[cells_a(row)], known_b[cells_b(row)] = staged[1:3]
                    yield staged
            except ValueError as error:
                self._stage.reject(number, str(error))

    def _staged_record(self, record: Record) -> Staged | None:
        """The record, with positions of mentions in place of a link's firms. None if it waits."""
        row, kind, ends, fields = record
        if kind is Kind.VOTES:
            self._votes.append(record)
            return None
        if kind not in EDGE_TYPES:
            return kind, 0, 0, "", False, row, imported_nodes.node_properties(kind, fields)
        a, b = map(self._positions.get, ends)
        if a is not None and b is not None:
            return _link(record, a, b)
        if any(map(is_lone_letter, ends)):
            self._lettered.append(record)
            return None
        return self._new_link(record, {})

    def _lettered_links(self) -> Iterator[Staged]:
        awaited = awaited_letters([record.ends for record in self._lettered], self._positions)
        for record in self._lettered:
            try:
                yield self._new_link(record, awaited)
            except ValueError as error:
                self._stage.reject(record.row, str(error))

    def _new_link(self, record: Record, awaited: dict[FirmReference, str]) -> Staged:
        """Like `_link`, for a row that has a firm in a form that the table has not had yet."""
        first, second = record.ends
        if first == second:
            raise ValueError(f"both sides are the firm {first.label!r}")
        # Both are checked first, so that a rejected row brings no firm.
        new = {end: self._screen.checked(end) for end in record.ends if end not in self._positions}
        for end, (text, id_, name, identifiers, stated) in new.items():
            fields: Row = dict(stated)
            awaits = awaited.get(end, "")
            if end in self._reports and not awaits:
                fields["reports"] = self._reports.pop(end)
            mention = Mention(
                Use.LINK_END, text, id_, name, identifiers, end.country, awaits=awaits
            )
            self._positions[end] = self._mention(mention, fields)
        return _link(record, self._positions[first], self._positions[second])

    def _note_columns(self) -> None:
        """Notes where the new mentions stand, which is known only once every row is read."""
        mentions = self.source.mentions
        for end, position in self._positions.items():
            if position >= self._first_new and (columns := self._parser.open_columns(end)):
                mentions[position] = mentions[position]._replace(columns=columns)

    def _reports_by_firm(self) -> dict[FirmReference, list[str]]:
        reports: dict[FirmReference, list[str]] = {}
        for reference, report in dict.fromkeys(self._parser.reports()):
            reports.setdefault(reference, []).append(report)
        return reports

    def _add_other_reports(self) -> None:
        """A report that names no one still shows that the earlier links have gone from it."""
        for (text, id_, name, identifiers, _), reports in self._reports.items():
            self._mention(Mention(Use.POINTER, text, id_, name, identifiers), {"reports": reports})

    def _count_firms(self, outcome: Outcome) -> None:
        """Counts what the table has done to firms. Each new firm counts for its first table."""
        firms = outcome.placement.assignment.firms[self.import_id]
        self.counts[links.OVERRIDDEN] = outcome.overridden[self.import_id]
        if not self._firm_rows:
            new = outcome.uncounted.intersection(firms)
            outcome.uncounted -= new
            self.counts["new_firms"] = len(new)
        for position, (rows, adding) in self._firm_rows.items():
            firm, stated = firms[position], self.source.mentions[position].stated
            if not firm:
                cause = outcome.placement.removal_cause(mention_key(self.import_id, position))
                for row in rows:
                    self._stage.reject(row, cause)
            elif firm in outcome.uncounted:
                outcome.uncounted.remove(firm)
                self.counts["added"] += 1
                self.counts["updated"] += adding
            elif outcome.has_changed(firm, stated):
                self.counts["updated"] += 1 + adding

    def _write_links(self, outcome: Outcome) -> None:
        repeats = self._layout.repeats_links
        corrected = {} if repeats else origins(self._table)
        rows = LinkRows(self.import_id, self._stage, outcome.placement, repeats, corrected)
        kinds = [kind for kind in self._record_counts if kind in EDGE_TYPES]
        conflicts = GoldConflicts(self._store, outcome.placement)
        spared = self._compare_with_earlier(outcome)
        for kind in kinds:
            edges = rows.edges(kind) if kind.relation else rows.labels(conflicts, self.file)
            self.counts.update(links.write(self._writer, kind, edges, self._record_counts[kind]))
        if rows.added_up:
            self._notes.append(
                f"Rows whose amounts or shares were added to those of the same pair and period: "
                f"{rows.added_up:,}. Of shares that would pass 100%, the largest is kept."
            )
        if rows.mixed:
            row, currencies = min(rows.mixed)
            self._notes.append(
                f"Amounts not stored, since the rows of one pair and period are in different "
                f"currencies: {len(rows.mixed):,}, such as the pair in row {row} ({currencies}). "
                "Convert them to one, and load the table again."
            )
        if kinds and not self._writer.dry_run:
            relinking.replace_shelved(self._store, self.import_id, rows.shelved)
            # Links end last, so that a kill leaves none ended that the table has.
            if members := self._series.members(self.import_id):
                self.counts["redated"] = series.restamp(self._store, self._series, members, spared)
            if Kind.ANNOTATIONS in kinds:
                self._notes += conflicts.settle()
            if Kind.of(Relation.OWNERSHIP) in kinds:
                self._note_overowned()
        if not self._writer.dry_run:
            links.refresh_stale(self._store)

    def _compare_with_earlier(self, outcome: Outcome) -> dict[str, list[Claim]]:
        """Reports what the table ends. Returns the claims of the links that it is to spare."""
        if later := self._series.successor(self.import_id):
            self._notes.append(f"It stays replaced by {later.title}, as of {later.as_of}.")
        if not self._version.replaces:
            if self._parser.options.replaces and self._earlier_load and self.kind.relation:
                self._notes.append("It has been loaded before, and replaces nothing.")
            return {}
        ending = Ending(self._series, self.import_id, outcome.placement)
        ending.compare(self._store, self._parser, self._stage)
        self.ended = [row | {"file": self._table.name} for row in ending.ended]
        self._notes += ending.notes
        return ending.spared

    def _note_overowned(self) -> None:
        if firms := facts.read_overowned(self._store, self.import_id):
            self._notes.append(
                f"Firms whose current owners together hold more than 100%: {len(firms):,}, such "
                f"as {firms[0]['name']} ({firms[0]['total']:.0%}). Check their shares, and "
                "whether an earlier owner's link lacks an end."
            )

    def _write_nodes(self, directory: Callable[[], Directory]) -> None:
        if self._votes:
            rows = list(self._vote_rows(directory))
            if self._earlier_load:
                changed = votes.count_superseded(self._store, self.import_id, self._earlier_load)
                self.counts["updated"] += changed
            self.counts.update(votes.write(self._writer, rows))
            # Matching every mention is too slow to do for each vote in the explorer.
            if not self._writer.dry_run and votes.may_bear_on_files(self._store):
                placement = resolve(self._store, Mentions(self._store))
                self._notes += GoldConflicts(self._store, placement).settle()
        for kind in self._record_counts.keys() & imported_nodes.LABELS.keys():
            rows = [(row, fields) for row, _, _, fields in self._stage.rows(kind)]
            self.counts.update(imported_nodes.write(self._writer, kind, rows))

    def _vote_rows(self, directory: Callable[[], Directory]) -> Iterator[tuple[int, Row]]:
        """The votes with their firms' ids. These must exist, and are named or given by a pair."""
        mined = {pair["id"]: pair for pair in votes.mined_pairs(self._store)}
        for row, _, ends, fields in self._votes:
            try:
                if ends:
                    a, b = find_pair(directory(), ends)
                elif (pair_id := fields.pop("pair", "")) in mined:
                    a, b = mined[pair_id]["firm_a"], mined[pair_id]["firm_b"]
                else:
                    raise ValueError(f"no mined pair has the id {pair_id!r}")
                yield row, fields | {"firm_a": a, "firm_b": b}
            except ValueError as error:
                self._stage.reject(row, str(error))

    def _sample_names(self, outcome: Outcome | None) -> str:
        """Some of the table's names. A cell that may be an id gives the name of its firm."""
        if not outcome:
            return ""
        known = outcome.placement.resolution.directory.firms
        firms = outcome.placement.assignment.firms[self.import_id]
        found = (
            mention.name or (known[firm].name if mention.text and firm else "")
            for mention, firm in zip(self.source.mentions, firms, strict=True)
            if mention.use.makes_firm
        )
        # A firm that has no name goes by its number.
        names = dict.fromkeys(name for name in found if not name.isdigit() and name)
        # Names that are not ASCII come first, since they show a wrong encoding.
        return ", ".join(nsmallest(NAMES_SHOWN, names, key=str.isascii))


def _link(record: Record, a: int, b: int) -> Staged:
    """A link between the mentions at these positions."""
    row, kind, ends, fields = record
    if a == b:
        raise ValueError(f"both sides are the firm {ends[0].label!r}")
    if kind in links.SYMMETRIC_KINDS:
        a, b, qualifier = links.oriented(kind, a, b, fields)
        return kind, a, b, qualifier, links.is_unordered(kind, qualifier), row, fields
    return kind, a, b, "", False, row, fields
