"""The kinds of table, each declared by its columns."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from firmgraph import spellings
from firmgraph.domain import Kind
from firmgraph.errors import InputError
from firmgraph.ingest import cells
from firmgraph.ingest.reader import Table

SYNONYMS = {
    "supplier_id": "supplier",
    "customer_id": "customer",
    "firm_id": "id",
    "start_date": "start",
    "end_date": "end",
    **spellings.FIELD_SYNONYMS,
}
PAIR = ("firm_a", "firm_b")
PERIOD = {"start": cells.first_day, "end": cells.last_day}
TYPED = {"type": spellings.collaboration_type, "direction": spellings.direction}
LABEL = {"opportunity": spellings.opportunity, "strength": spellings.strength, **TYPED}


@dataclass(frozen=True)
class Layout:
    kind: Kind
    # The columns that name the firm, or the two firms.
    ends: tuple[str, ...]
    fields: Mapping[str, Callable[[str], Any]] = field(default_factory=dict)
    # Several kinds have the same ends. Each is told by one of these columns, or by the file's name.
    telling_columns: tuple[str, ...] = ()
    telling_name: str = "(?!)"


SUPPLY = Layout(Kind.SUPPLY, ("supplier", "customer"), PERIOD | {"revenue_share": cells.share})
COMPETITORS = Layout(Kind.COMPETITORS, PAIR, PERIOD, telling_name="compet|rival|竞争|競爭")
FIRMS = Layout(Kind.FIRMS, ("id",))
BALLOT = Layout(Kind.VOTES, ("pair", "voter"), LABEL)
# FirmCORe's gold, where each row holds both firms' profiles in place of their ids.
PROFILE_PAIRS = Layout(
    Kind.ANNOTATIONS,
    ("object_a_profile", "object_b_profile"),
    LABEL | {"annotation_id": str, "source_annotation_id": spellings.stratum_of},
)
LAYOUTS = (
    SUPPLY,
    BALLOT,
    PROFILE_PAIRS,
    Layout(Kind.VOTES, PAIR, LABEL | {"voter": str}, ("voter",)),
    Layout(Kind.ANNOTATIONS, PAIR, LABEL | {"note": str, "stratum": str}, ("opportunity",)),
    COMPETITORS,
    Layout(Kind.COLLABORATIONS, PAIR, PERIOD | TYPED, ("direction",), "collab|partner|合作"),
    FIRMS,
)
EXPECTED = "id and name, or supplier and customer, or firm_a and firm_b"


def standard(columns: list[str]) -> list[str]:
    return [SYNONYMS.get(column, column) for column in columns]


def is_header(columns: list[str]) -> bool:
    present = set(standard(columns))
    return any(present >= set(layout.ends) for layout in LAYOUTS)


def columns_of(table: Table) -> list[str]:
    columns = standard(table.columns)
    for column, count in Counter(columns).items():
        if column and count > 1:
            raise InputError(f"{table.name} has more than one {column} column.")
    return columns


def layout_of(table: Table, kind: Kind | None) -> Layout:
    columns = set(columns_of(table))
    allowed = [layout for layout in LAYOUTS if kind in (None, layout.kind)]
    fitting = [layout for layout in allowed if columns >= set(layout.ends)]
    if kind:
        if not fitting:
            needed = " and ".join(allowed[-1].ends)
            raise InputError(f"{table.name} needs the columns {needed} to be loaded as {kind}.")
        return fitting[0]
    # A table of links may well have an id column too.
    for layout in [layout for layout in fitting if len(layout.ends) == 2] or fitting:
        if (
            layout.ends != PAIR
            or columns.intersection(layout.telling_columns)
            or re.search(layout.telling_name, PurePath(table.name).name, re.IGNORECASE)
        ):
            return layout
    raise InputError(
        f"{table.name} lists pairs, but neither its name nor its columns say of what; "
        "give --kind competitors or --kind collaborations."
    )
