"""Which stored import each table of a load replaces, and from which day. Nothing is written."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from firmgraph.domain.kinds import Kind
from firmgraph.errors import InputError, QueryError
from firmgraph.graph import facts, runs
from firmgraph.graph.named_queries import parse_as_of
from firmgraph.graph.series import Series, Version
from firmgraph.graph.store import Store
from firmgraph.ingest.records import Parser
from firmgraph.runtime.progress import log
from firmgraph.tables.sheet import listed


def choose_versions(store: Store, parsers: Sequence[Parser]) -> tuple[Series, dict[Parser, str]]:
    """The series as the load will leave them, and the id of each table's import."""
    series = Series.read(store)
    by_earlier: defaultdict[str, list[Parser]] = defaultdict(list)
    for parser in parsers:
        if parser.options.replaces:
            by_earlier[str(parser.options.replaces)].append(parser)
        elif parser.options.as_of:
            raise InputError(
                "--as-of goes with --replaces, as the day on which the new file holds."
            )
    ids = {}
    now = runs.now(store) if by_earlier else ""
    for text, tables in by_earlier.items():
        for parser, earlier in _pairs(series, text, tables):
            _check_owner(store, parser, earlier)
            version = _next_version(series, parser, earlier, now)
            series = series.with_version(version)
            ids[parser] = version.id
    for parser in parsers:
        if parser not in ids:
            version = _as_it_is(series, parser)
            series = series if version.id in series.imports else series.with_version(version)
            ids[parser] = version.id
    return series, ids


def _as_it_is(series: Series, parser: Parser) -> Version:
    """The last version that has the table's cells, best under its name, or else a new import."""
    same = [v for v in series.imports.values() if v.content == parser.content_id]
    named = [version for version in same if version.file == _file(parser)]
    return (named or same or [_new_import(parser, parser.content_id)])[-1]


def _new_import(parser: Parser, id_: str) -> Version:
    kinds = sorted(_possible_kinds(parser))
    return Version(id_, _file(parser), kinds, content=parser.content_id)


def _pairs(series: Series, text: str, tables: list[Parser]) -> list[tuple[Parser, Version]]:
    """Each import that the text names, with the table that replaces it."""
    found = series.called(text)
    # A new file with the old one's name may have been loaded already, without replacing it.
    contents = {table.content_id for table in tables}
    others = [v for v in found if v.id not in contents or series.chain(v.id)]
    found = [v for v in found if v in others or all(v.file != other.file for other in others)]
    named = series.latest_of_each(text, found)
    if not (with_links := [version for version in named if version.link_kinds]):
        raise InputError(
            f"{named[0].title} is no table of links, so it cannot be replaced; undo it instead."
        )
    pairs = {}
    for earlier in with_links:
        fitting = [table for table in tables if earlier.link_kinds <= _possible_kinds(table)]
        if len(fitting) > 1 or len(with_links) > 1:
            alike = [table for table in fitting if _sheet(_file(table)) == _sheet(earlier.file)]
            fitting = alike or fitting
        if not fitting:
            kinds = listed(sorted({table.layout.kind.value for table in tables}))
            raise InputError(
                f"{earlier.title} holds {listed(sorted(earlier.link_kinds))}, so it cannot be "
                f"replaced by a table of {kinds}."
            )
        if len(fitting) > 1 or fitting[0] in pairs:
            raise InputError(
                f"It cannot be told which of {listed([_file(table) for table in fitting])} "
                f"replaces {earlier.title}; load one table at a time, and name one import."
            )
        pairs[fitting[0]] = earlier
    for table in tables:
        if table not in pairs and table.layout.kind.relation:
            log.warning("%s replaces nothing, and is loaded beside the others.", _file(table))
    return list(pairs.items())


def _next_version(series: Series, parser: Parser, earlier: Version, now: str) -> Version:
    """The import that the table is: a new one, or a stored one that is being loaded again."""
    day, content = _given_day(parser), parser.content_id
    successor = series.successor(earlier.id)
    if successor and successor.content != content:
        raise InputError(
            f"{earlier.title} was replaced by {successor.title} already; replace "
            f"{series.chain(earlier.id)[-1].title}, the latest, or undo that."
        )
    is_itself = (earlier.content, earlier.file) == (content, _file(parser))
    # With a later day, the same cells are a version in which nothing has changed.
    if not successor and is_itself and (not day or day <= earlier.as_of):
        successor = earlier
    if successor:
        version = successor._replace(as_of=day or successor.as_of)
    elif not earlier.is_done:
        raise InputError(f"{earlier.title} is not finished; load it again or undo it first.")
    else:
        id_ = _free_id(series, content, earlier)
        stored = series.imports.get(id_, _new_import(parser, id_))
        version = stored._replace(replaces=earlier.id, as_of=day or parse_as_of("today"))
        version = version._replace(content=content, refreshed=now)
    before, after = series.imports.get(version.replaces), series.successor(version.id)
    if before and before.replaces and version.as_of < before.as_of:
        raise InputError(
            f"{before.title} holds from {before.as_of}, so it cannot be replaced as of "
            f"{version.as_of}. To correct its date, load it again with the right one."
        )
    if after and after.as_of < version.as_of:
        raise InputError(
            f"{version.file} cannot hold from {version.as_of}, since {after.title} replaces it "
            f"as of {after.as_of}."
        )
    return version


def _free_id(series: Series, content: str, earlier: Version) -> str:
    """The id of the table's cells, unless an earlier version has them too."""
    taken = {version.id for version in series.imports.values() if version.replaces}
    taken |= {earlier.id, *series.members(earlier.id)}
    id_ = content
    while id_ in taken:
        id_ = hashlib.sha256(f"{id_} {earlier.id}".encode()).hexdigest()[: len(content)]
    return id_


def _given_day(parser: Parser) -> str:
    if not (given := parser.options.as_of):
        return ""
    try:
        return parse_as_of(str(given))
    except QueryError:
        raise InputError(f"--as-of is a date such as 2024-03-31, not {given!r}.") from None


def _check_owner(store: Store, parser: Parser, earlier: Version) -> None:
    owners = (parser.options.list_owner, earlier.owner)
    if all(owners) and owners[0] != owners[1]:
        new, old = (facts.firm_id(store, owner) for owner in owners)
        if new != old:
            raise InputError(
                f"{earlier.title} is the list of {owners[1]}, so that of {owners[0]} cannot "
                "replace it."
            )


def _possible_kinds(parser: Parser) -> set[Kind]:
    """The kinds of link that a table of its layout can hold."""
    return {parser.layout.kind, *(case.kind for case in parser.layout.cases.values())}


def _file(parser: Parser) -> str:
    return Path(parser.table.name).name


def _sheet(file: str) -> str:
    return file.rpartition(" [")[2]
