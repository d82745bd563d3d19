"""Which column of a watch list holds what. OFAC's files have no header, and are given theirs."""

import csv
import re
from itertools import chain, islice

from firmgraph.domain.kinds import Kind
from firmgraph.domain.watch import DECISIONS_COLUMN
from firmgraph.ingest import layouts
from firmgraph.ingest.layout import Layout, column_key
from firmgraph.tables.sheet import Sheet

OFAC_ID = "ent_num"
OFAC_NO_VALUE = "-0-"
# By their widths: SDN.CSV, ALT.CSV and ADD.CSV, and the same three of the consolidated list.
_OFAC_HEADERS = {
    len(header): header
    for columns in (
        "name type Program Title Call_sign Vessel_type Tonnage GRT Vessel_flag Owner Remarks",
        "number alias_type alias Remarks",
        "number Address City country Remarks",
    )
    for header in [[OFAC_ID, *columns.split()]]
}
_LAYOUT = Layout(
    "watch list",
    Kind.FIRMS,
    layouts.combined(
        {
            # Rows with one id are one entry, since the EU and the UK give each name a row.
            "a.id": f"{OFAC_ID} entity_logical_id unique_id group_id",
            "a.name": "name_alias_whole_name name_6 sdn_name primary_name whole_name",
            "type": "entity_subject_type_classification_code entity_subject_type designation_type "
            "individual_entity_ship group_type sdn_type schema subject_type entity_type type",
            "name_type": "name_type alias_type",
            "details": "details",
            "decisions": DECISIONS_COLUMN,
        },
        {field: names for field, names in layouts.FIRM_FIELDS.items() if field.startswith("a.")},
        {
            "a.name": "entity organisation organization organisation_name full_name party "
            "name_of_entity listed_name issuer issuer_name supplier supplier_name vendor "
            "vendor_name 实体名称"
        },
    ),
    needs="a",
)
# Several columns may hold each of these. The patterns are for a whole `column_key`.
_REPEATED = {
    "aliases": r"(alias(es)?|akas?|alsoknownas|(alt|alternate|alternative|other|former|previous"
    r"|short|english|chinese|local|native|original|legal|trade)names?|别名|曾用名|简称|英文名称?"
    r"|中文名称?)\d*|name(en|zh|cn|ru|ja|ko|ar|nonlatinscript)",
    "countries": "|".join(
        [
            "countries|jurisdiction|address(country(description)?|countryiso2code)",
            *map(column_key, layouts.FIRM_FACTS["country"].split()),
        ]
    ),
    "addresses": "addresses",
    # Free text, in which an LEI or an ISIN is known by its check digits.
    "identifiers": "identifiers?|ids|remarks|identificationnumber|businessregistrationnumbers?",
    "name_parts": "name[1-5]",
    # What says nothing of why an entry is listed.
    "ignored": "number|.*logicalid|filegenerationdate|namealias.*|birthdate.*|nonlatinscript.*"
    "|aliasstrength|aliasquality|markedfirms",
}


class ListColumns:
    """The index of each field's column, and the indices of the fields that may have several."""

    def __init__(self, header: list[str], name_column: str | None = None) -> None:
        keys = list(map(column_key, header))
        self.single = _LAYOUT.column_indices(header)
        if name_column:
            index = keys.index(column_key(name_column))
            self.single = {f: i for f, i in self.single.items() if i != index} | {"a.name": index}
        free = [index for index in range(len(header)) if index not in self.single.values()]
        self.repeated = {
            field: [index for index in free if re.fullmatch(pattern, keys[index])]
            for field, pattern in _REPEATED.items()
        }
        self.repeated["name_parts"].sort(key=keys.__getitem__)
        # These say more than is read from them, except in an export, which has its own details.
        shown = () if "decisions" in self.single else ("addresses", "identifiers")
        used = {i for field, found in self.repeated.items() if field not in shown for i in found}
        self.details = [index for index in free if index not in used]


def is_header(cells: list[str], name_column: str | None = None) -> bool:
    if name_column:
        return column_key(name_column) in map(column_key, cells)
    fields = _LAYOUT.column_indices(cells).keys()
    # Beside an id alone, the names may be in a column that is not recognised.
    is_named = any(field.startswith("a.") and field != "a.id" for field in fields)
    return is_named or cells[:1] == [OFAC_ID] or (len(cells) == 1 and "a.id" in fields)


def is_ofac(lines: list[str]) -> bool:
    """Whether these are the first lines of one of OFAC's comma-separated files."""
    return _ofac_header(list(csv.reader(line[:10_000] for line in lines[:5]))) is not None


def with_header(sheet: Sheet) -> Sheet:
    """The sheet, below the right header if it is one of OFAC's."""
    top = list(islice(sheet.rows, 5))
    header = _ofac_header([cells for _, cells in top])
    return sheet._replace(rows=chain([(0, header)] if header else [], top, sheet.rows))


def _ofac_header(rows: list[list[str]]) -> list[str] | None:
    if not (rows and rows[0] and rows[0][0].strip().isdigit()):
        return None
    has_gaps = any(cell.strip() == OFAC_NO_VALUE for cells in rows for cell in cells)
    return _OFAC_HEADERS.get(len(rows[0])) if has_gaps else None
