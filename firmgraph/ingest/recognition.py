"""Choosing the layout that reads a table."""

import re
import shlex
from dataclasses import replace
from functools import cache
from pathlib import PurePath

from firmgraph.domain.firms import PROFILE_FIELD
from firmgraph.domain.kinds import Kind
from firmgraph.domain.spellings import word_key
from firmgraph.ingest import layouts, link_types
from firmgraph.ingest.layout import Layout, column_key
from firmgraph.ingest.options import Options
from firmgraph.ingest.ownership_layouts import OWNERSHIP_LAYOUTS, SHARE, WITH_ROLES
from firmgraph.tables.reader import Table
from firmgraph.tables.sheet import UnknownTableError, listed

_TYPED_COLUMN = re.compile(r"(\w+):(string|int|long|float|double|boolean|date|datetime)(\[\])?")
_ID_COLUMN = re.compile(r"\w*:(ID|START_ID|END_ID)(\(.*\))?")
_ID_COLUMN_NAMES = {"ID": "id", "START_ID": "source_id", "END_ID": "target_id"}
# A column that names some other party, so that the table is not one of firms.
_PARTY_WORDS = f"{layouts.SUPPLIER_WORDS} {layouts.CUSTOMER_WORDS} {layouts.COMPETITOR_WORDS}"
_PARTY_COLUMN = re.compile(
    f"({'|'.join(_PARTY_WORDS.split())}|target|related|parent|child)(id|ticker|symbol)?|.+name"
)
_CODE_COLUMN = re.compile("(?i)code|symbol|ticker|代[码碼号號]|コード|코드")
_list_layouts = cache(layouts.list_layouts)


def expected_columns(options: Options) -> str:
    """Ends the message for a table that no layout fits."""
    if options.list_owner:
        return "name, and perhaps spend. Name others with --map"
    return (
        "id and name, supplier and customer, owner and subsidiary, firm_a and firm_b, or source, "
        "target and type. Name others with --map, or load a list of names with --suppliers-of or "
        "--customers-of"
    )


def explained(error: UnknownTableError, name: str, options: Options) -> UnknownTableError:
    """The refusal of a table. If that may well list firms, it says how to load it as such."""
    header = apply_column_map(error.header, options)
    if options.kind or options.list_owner or not layouts.SECURITIES.fits(header):
        return error
    code = next((column for column in error.header if _CODE_COLUMN.search(column)), None)
    tickers = f", and --map ticker={shlex.quote(code)} if those are tickers" if code else ""
    return UnknownTableError(
        name,
        f"has the columns {listed(filter(None, error.header))}, which do not show that its names "
        f"are of firms. If they are, give --kind firms{tickers}. Load one firm's suppliers or "
        "customers with --suppliers-of or --customers-of",
    )


def apply_column_map(header: list[str], options: Options) -> list[str]:
    """The header with the columns that `--map` names renamed.

    A column that already has one of the new names gets the prefix "original", so as not to clash.
    """
    new_names = {column_key(column): name for name, column in options.columns.items()}
    keys = list(map(column_key, header))
    taken = {column_key(name) for key, name in new_names.items() if key in keys}
    renamed = []
    for key, column in zip(keys, map(_plain_name, header), strict=True):
        if key in new_names:
            renamed.append(new_names[key])
        elif column_key(column) in taken:
            renamed.append(f"original {column}")
        else:
            renamed.append(column)
    return renamed


def is_header(cells: list[str], options: Options) -> bool:
    """Whether a row is the header of a table that some layout can read."""
    header = apply_column_map(cells, options)
    # Pairs count even if their kind is unclear, since `choose_layout` has a message for that.
    return any(
        options.kind
        or "b" in layout.columns
        or layout.matches_kind_hint(header, file_name="")
        or _has_mapped_firm(layout, cells, options)
        for layout in _fitting_layouts(header, options)
    )


def choose_layout(table: Table, options: Options) -> Layout:
    """The first layout that fits the table, and whose kind the user or its hint confirms."""
    header = apply_column_map(table.header, options)
    file_name = PurePath(table.name).name
    fitting = _fitting_layouts(header, options)
    of_ownership = [layout for layout in fitting if layout in OWNERSHIP_LAYOUTS]
    if others := [layout for layout in fitting if layout not in of_ownership]:
        try:
            layout = _choose_among(others, table, header, options)
        except UnknownTableError:
            hinted = (layout.matches_kind_hint(header, file_name) for layout in of_ownership)
            if not (any(hinted) or (of_ownership and may_state_ownership(header))):
                raise
        else:
            # With `--kind ownership`, an edge list's types count only if some are of ownership.
            if not (options.kind and of_ownership) or _has_ownership_rows(table, layout, header):
                return _with_share(table, layout, header)
    for layout in of_ownership:
        if options.kind or layout.matches_kind_hint(header, file_name):
            return layout
    raise UnknownTableError(
        table.name,
        f"has the columns {listed(filter(None, table.header))}; give --kind ownership if each row "
        "says who owns a firm, or --kind firms if each row is a firm",
    )


def may_state_ownership(header: list[str]) -> bool:
    """Whether a table that is read as firms could be read as links to their owners too."""
    return any(layout.fits(header) for layout in WITH_ROLES)


def _choose_among(
    fitting: list[Layout], table: Table, header: list[str], options: Options
) -> Layout:
    file_name = PurePath(table.name).name
    if layouts.FIRMS in fitting and PurePath(file_name).stem == Kind.FIRMS:
        # A table of firms may have any other columns, and an exported one always has this name.
        return next(layout for layout in fitting if layout.kind is Kind.FIRMS)
    if layouts.SUPPLY in fitting and (typed := _mapped_edge_list(table, header)):
        return typed
    # A table of links may well have an id column too, so firms come last.
    candidates = [layout for layout in fitting if layout.kind is not Kind.FIRMS] or fitting
    columns = f"has the columns {listed(filter(None, table.header))}"
    for layout in candidates:
        if options.kind:
            # Where no row has a known type, the column is about something else.
            if layout.cases and layout is not candidates[-1] and not _types(table, layout, header):
                continue
            return layout
        if layout.matches_kind_hint(header, file_name):
            if layout.kind is Kind.FIRMS and not _is_about_firms(layout, header, file_name):
                raise UnknownTableError(
                    table.name,
                    f"{columns}, and none is known as a firm's name. Name it with --map, or give "
                    "--kind firms if each row is a firm",
                )
            return layout
    if _has_mapped_firm(candidates[-1], table.header, options):
        return candidates[-1]
    choices = "--kind competitors or --kind collaborations"
    if layouts.UNTYPED_EDGES in candidates:
        choices = (
            "--kind supply if the first firm supplies the second, --kind ownership if it owns it, "
            f"or else {choices}"
        )
    raise UnknownTableError(
        table.name, f"{columns}, which list pairs but do not say of what; give {choices}"
    )


def _plain_name(column: str) -> str:
    """The column's name without the marks of Neo4j's bulk import, as in `companyId:ID`."""
    if match := _ID_COLUMN.fullmatch(column):
        return _ID_COLUMN_NAMES[match[1]]
    return match[1] if (match := _TYPED_COLUMN.fullmatch(column)) else column


def _fitting_layouts(header: list[str], options: Options) -> list[Layout]:
    """The layouts that the options allow and that fit the header, best first."""
    if options.list_owner:
        allowed = _list_layouts(bool(options.suppliers_of))
        # A column of names says more than one of row numbers.
        named = [
            layout for layout in allowed if {"a", "a.name"} & layout.column_indices(header).keys()
        ]
        return named or [layout for layout in allowed if layout.fits(header)]
    return [
        layout
        for layout in (*layouts.LAYOUTS, *OWNERSHIP_LAYOUTS)
        if options.kind in (None, layout.kind, *(case.kind for case in layout.cases.values()))
        and layout.fits(header)
    ]


def _has_mapped_firm(layout: Layout, cells: list[str], options: Options) -> bool:
    """Whether `--map` has named the column of names, which shows that the rows are firms."""
    if layout.kind is not Kind.FIRMS or "name" not in options.columns:
        return False
    return column_key(options.columns["name"]) in map(column_key, cells)


def _is_about_firms(layout: Layout, header: list[str], file_name: str) -> bool:
    """Whether a table shows that its rows are firms. Any table may have a column `id`."""
    indices = layout.column_indices(header)
    if "a.name" in indices:
        return True
    others = [word_key(column) for i, column in enumerate(header) if i not in indices.values()]
    if any(_PARTY_COLUMN.fullmatch(column_key(column)) for column in others):
        return False
    return (
        indices.keys() != {"a.id"}
        or column_key(header[indices["a.id"]]) in ("firmid", "companyid")
        or not any(others)
        or any(
            PROFILE_FIELD.fullmatch(column) or re.fullmatch("supplies|demands|name_.*", column)
            for column in others
        )
        or bool(re.search("(?i)firm|compan", file_name))
    )


def _types(table: Table, layout: Layout, header: list[str]) -> set[str]:
    """The codes that show a column to be of types. "Subsidiary" may be a kind of supplier."""
    return _codes(table, layout, header) - link_types.OWNERSHIP_TYPES


def _has_ownership_rows(table: Table, layout: Layout, header: list[str]) -> bool:
    return bool(layout.cases and _codes(table, layout, header) & link_types.OWNERSHIP_TYPES)


def _with_share(table: Table, layout: Layout, header: list[str]) -> Layout:
    """The layout, with a column for the share owned if some rows of its table need one."""
    if not layout.cases or SHARE.keys() <= layout.columns.keys():
        return layout
    wider = replace(layout, columns={**layout.columns, **SHARE})
    has_column = SHARE.keys() <= wider.column_indices(header).keys()
    return wider if has_column and _has_ownership_rows(table, layout, header) else layout


def _codes(table: Table, layout: Layout, header: list[str]) -> set[str]:
    """The layout's codes that occur in the table's column of types."""
    index = layout.column_indices(header)["case"]
    codes = (link_types.type_code(row[index]) for _, row in table.rows() if index < len(row))
    return layout.cases.keys() & codes


def _mapped_edge_list(table: Table, header: list[str]) -> Layout | None:
    """The layout for an edge list whose ends `--map` has named supplier and customer.

    Its types still count, so that no competitor is stored as a supplier.
    """
    original = list(map(_plain_name, table.header))
    if not layouts.EDGES.fits(original) or layouts.SUPPLY.fits(original):
        return None
    sides = {index: name[0] for name, index in layouts.EDGES.column_indices(original).items()}
    roles = {
        name[0]: sides.get(index)
        for name, index in layouts.SUPPLY.column_indices(header).items()
        if name.split(".")[0] in ("a", "b")
    }
    types = _types(table, layouts.EDGES, original)
    if set(roles.values()) != {"a", "b"} or not types:
        return None
    cases = link_types.ROLE_UNCLEAR
    # The map settles a role that stands alone, unless the table has both.
    alone = types - link_types.PLAIN_TYPES.keys()
    if len({link_types.ROLE_OF_A[code].swap_firms for code in alone}) == 1:
        mapped = link_types.A_SUPPLIES_B if roles["a"] == "a" else link_types.B_SUPPLIES_A
        cases = link_types.with_roles(mapped, mapped)
    source, target = layouts.SUPPLIER_WORDS, layouts.CUSTOMER_WORDS
    if roles["a"] == "b":
        source, target = target, source
    ends = layouts.firm_columns("a", source) | layouts.firm_columns("b", target)
    columns = layouts.combined(ends, layouts.EDGES.columns)
    typed = replace(layouts.EDGES, columns=columns, cases=cases)
    return typed if typed.fits(header) else None
