"""Loading tables: all are read and validated first, so an unreadable one changes nothing."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from firmgraph.directory import Directory
from firmgraph.domain import Firm, Kind
from firmgraph.errors import InputError
from firmgraph.graph import facts, firms, imports, links, votes
from firmgraph.graph.store import Store
from firmgraph.ingest import layouts, profile_pairs
from firmgraph.ingest.reader import SUFFIXES, read_table
from firmgraph.ingest.records import Record, Rejection, Sheet, parse
from firmgraph.names import may_be_one_firm
from firmgraph.progress import log

Source = str | os.PathLike[str] | pd.DataFrame
COUNTS = ("added", "updated", "unchanged", "rejected", "new_firms")
NAMES_SHOWN = 10


@dataclass(frozen=True)
class Report:
    """`files` has a row of counts for each table; `rejected` has `file, row, cause`."""

    files: pd.DataFrame
    rejected: pd.DataFrame


def load(
    store: Store, sources: Sequence[Source], kind: Kind | None, encoding: str | None
) -> Report:
    sheets = []
    for source in _tables_in(sources):
        table = read_table(source, layouts.is_header, layouts.EXPECTED, encoding)
        sheets.append(parse(table, layouts.layout_of(table, kind)))
    sheets.sort(key=lambda sheet: list(Kind).index(sheet.layout.kind))
    with store.turn("imports"):
        summaries = []
        directory = cache(partial(facts.read_directory, store))
        for sheet in sheets:
            parts = [sheet]
            if sheet.layout is layouts.PROFILE_PAIRS:
                parts.insert(0, profile_pairs.take_out_firms(store, sheet))
            for part in parts:
                summaries.append(_load_sheet(store, part, directory()))
                # A table of links adds its new firms to the directory itself.
                if part.layout.kind is Kind.FIRMS:
                    directory.cache_clear()
    rejected = [rejection for sheet in sheets for rejection in sheet.rejections]
    return Report(pd.DataFrame(summaries), pd.DataFrame(rejected, columns=list(Rejection._fields)))


def load_rows(store: Store, kind: Kind, file: str, rows: list[dict[str, str]]) -> str:
    """Facts that come from something other than a table. Gives their import."""
    table = pd.DataFrame(rows)
    table.attrs["name"] = file
    report = load(store, [table], kind, None)
    for cause in report.rejected["cause"]:
        raise InputError(f"Nothing of {file} was loaded: {cause}.")
    return str(report.files["import"].iloc[0])


def files_in(path: Path, suffixes: Sequence[str]) -> list[Path]:
    """The file itself, or a folder's files of these formats."""
    if not path.is_dir():
        return [path]
    files = sorted(f for f in path.iterdir() if f.is_file() and f.name[0] not in ".~")
    if not (readable := [file for file in files if file.suffix.lower() in suffixes]):
        raise InputError(f"{path} holds no {' or '.join(suffixes)} file.")
    if skipped := [file.name for file in files if file not in readable]:
        log.info("%s: of another format, so not loaded: %s", path, _some(skipped))
    return readable


def _tables_in(sources: Sequence[Source]) -> Iterator[Path | pd.DataFrame]:
    for source in sources:
        yield from (
            [source] if isinstance(source, pd.DataFrame) else files_in(Path(source), SUFFIXES)
        )


def _load_sheet(store: Store, sheet: Sheet, directory: Directory) -> dict[str, Any]:
    kind, table = sheet.layout.kind, sheet.table
    import_id = hashlib.sha256(f"{kind} {table.digest}".encode()).hexdigest()[:12]
    counts: Counter[str] = Counter()
    if kind is Kind.FIRMS:
        _reject_unrelated_names(sheet, directory)
    elif kind is Kind.VOTES:
        _resolve_votes(store, sheet, directory)
    else:
        new_ids = _resolve_ends(sheet, directory)
        counts["new_firms"] = len(new_ids)
    if kind in (Kind.FIRMS, Kind.ANNOTATIONS):
        _reject_contradictions(sheet)
    counts["rejected"] = len(sheet.rejections)
    if sheet.records:
        imports.begin(store, import_id, kind, Path(table.name).name)
        if kind is Kind.FIRMS:
            stated = {record.ends[0]: record.fields for record in sheet.records}
            counts.update(firms.write(store, import_id, stated))
        elif kind is Kind.VOTES:
            counts.update(votes.write(store, import_id, sheet.records))
        else:
            firms.add_unprofiled(store, new_ids)
            counts.update(links.write(store, import_id, kind, [r[1:] for r in sheet.records]))
        counts["unchanged"] = len(sheet.records) - counts["added"] - counts["updated"]
        imports.finish(store, import_id, len(sheet.records), counts["rejected"])
        if counts["added"] or counts["updated"]:
            imports.mark_changed(store)
    sheet.rejections.sort()
    for rejection in sheet.rejections:
        log.warning("%s", rejection)
    if sheet.unused_columns:
        log.warning("%s: columns not used: %s", table.name, _some(sheet.unused_columns))
    return {
        "file": table.name,
        "kind": kind.value,
        **{name: counts[name] for name in COUNTS},
        "encoding": table.encoding,
        "import": import_id if sheet.records else None,
    }


def _reject_unrelated_names(sheet: Sheet, directory: Directory) -> None:
    def checked(record: Record) -> Record:
        stored, name = directory.firms.get(record.ends[0]), record.fields.get("name")
        if (
            name
            and stored
            and stored.name not in (stored.id, name)
            and not may_be_one_firm(stored.names, [name, *record.fields.get("aliases", ())])
        ):
            raise ValueError(
                f"the id {stored.id!r} belongs to {stored.name!r}, not {name!r}; "
                "use another id or, if the firm was renamed, give its old name under aliases"
            )
        return record

    sheet.accept(sheet.records, checked)


def _reject_contradictions(sheet: Sheet) -> None:
    seen: dict[tuple[str, ...], Record] = {}

    def checked(record: Record) -> Record:
        first = seen.setdefault(record.ends, record)
        if first.fields != record.fields:
            raise ValueError(f"it repeats {', '.join(record.ends)} of row {first.row} differently")
        return record

    sheet.accept(sheet.records, checked)


def _resolve_ends(sheet: Sheet, directory: Directory) -> list[str]:
    """Turn names into ids, and return the ids of the firms that the graph lacks."""
    new_rows: dict[str, int] = {}

    def resolved(record: Record) -> Record:
        found = [directory.find(end) for end in record.ends]
        ids = tuple(id_ or end for id_, end in zip(found, record.ends, strict=True))
        if ids[0] == ids[1]:
            raise ValueError(f"both sides are the firm {ids[0]!r}")
        for id_ in ids:
            if id_ not in directory.firms:
                directory.add(Firm(id_, id_))
                new_rows[id_] = record.row
        return Record(record.row, ids, record.fields)

    sheet.accept(sheet.records, resolved)
    if new_rows:
        listed = _some([f"{id_!r} (row {row})" for id_, row in new_rows.items()])
        log.warning("%s: unknown firms, added without a profile: %s", sheet.table.name, listed)
    return list(new_rows)


def _resolve_votes(store: Store, sheet: Sheet, directory: Directory) -> None:
    """A vote is on firms that exist: given by a ballot's pair id, or by id or name."""
    mined = {pair["id"]: (pair["firm_a"], pair["firm_b"]) for pair in votes.mined_pairs(store)}

    def resolved(record: Record) -> Record:
        if sheet.layout is layouts.BALLOT:
            pair, voter = record.ends
            if pair not in mined:
                raise ValueError(f"no mined pair has the id {pair!r}")
            return Record(record.row, mined[pair], record.fields | {"voter": voter})
        if "voter" not in record.fields:
            raise ValueError("voter is empty")
        return Record(record.row, directory.pair(record.ends), record.fields)

    sheet.accept(sheet.records, resolved)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
