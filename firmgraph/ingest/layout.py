"""What a layout is: a declaration of which columns hold what."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from firmgraph.domain.kinds import Kind
from firmgraph.domain.spellings import word_key
from firmgraph.names.language import to_simplified


class Case(NamedTuple):
    """What a row states. Where `turned`, firm b comes first."""

    kind: Kind
    turned: bool = False
    fields: Mapping[str, Any] = {}


@dataclass(frozen=True, eq=False)
class Layout:
    name: str
    kind: Kind
    # For each field, its column's names, best first. The firms are `a` and `b`: alone for a cell
    # that holds an id or a name, or as in `a.id`, `a.name` and `a.ticker`.
    columns: Mapping[str, str]
    # Fields that must have a column. Any column of a firm will do for `a` or `b`.
    needs: str
    # Needed only where the user has not said the kind: a field, or a word in the file's name.
    told_by: str = ""
    # A row is passed over unless the field matches, with this cause.
    only: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    # By the field `case`, where rows differ in what they state.
    cases: Mapping[str, Case] = field(default_factory=dict)
    turned: bool = False
    # The side whose report each row is from, where `seen` dates it.
    reporter: str = ""
    # Its shares have no percent sign, but are percentages.
    percentages: bool = False
    ticker_digits: int = 0
    # Rows of labels that may stand under the header.
    label_rows: int = 0
    # Several rows of one link are parts of its amount.
    adds_up: bool = False

    def places(self, header: list[str]) -> dict[str, int]:
        """Where each field is."""
        # "Revenue %" is a share, and "Revenue" is not.
        spellings = (enumerate(header), enumerate(c.replace("%", "percent") for c in header))
        at = {column_key(column): i for i, column in reversed([*chain(*spellings)])}
        places: dict[str, int] = {}
        for name, names in self._keys.items():
            free = (at[key] for key in names if key in at and at[key] not in places.values())
            if (place := next(free, None)) is not None:
                places[name] = place
        return places

    def fits(self, header: list[str]) -> bool:
        present = {part for name in self.places(header) for part in (name, name.split(".")[0])}
        return present >= set(self.needs.split())

    def is_told(self, header: list[str], file: str) -> bool:
        told = [*self.places(header), file]
        return not self.told_by or any(re.search(self.told_by, t, re.IGNORECASE) for t in told)

    @cached_property
    def _keys(self) -> dict[str, list[str]]:
        return {name: list(map(column_key, names.split())) for name, names in self.columns.items()}


def column_key(column: str) -> str:
    """Equal for Supplier Name, supplier_name and SupplierName. A unit in brackets is left out."""
    bare = re.sub(r"(?<=\w)\s*[(（\[](%|[$€£¥]|[A-Z]{3}|[万萬]?元)[)）\]]$", "", column[:200])
    return to_simplified(word_key(bare)).replace("_", "")
