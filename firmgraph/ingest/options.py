"""The user's options for reading files, where detection is not enough."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date
from typing import Any

from firmgraph.domain.arguments import parse_choice
from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.tables.conventions import CONVENTION_CHOICES


@dataclass(frozen=True)
class Options:
    kind: Kind | None = None
    encoding: str | None = None
    # From our name for a column to the file's.
    columns: Mapping[str, str] = field(default_factory=dict)
    suppliers_of: str | None = None
    customers_of: str | None = None
    dates: str | None = None
    shares: str | None = None
    decimal: str | None = None
    # The id or file name of the import that the table is the next version of, and from which day.
    replaces: str | os.PathLike[str] | None = None
    as_of: str | date | None = None
    # From a table's name, such as "spend.csv" or "book.xlsx [Vendors]", to the options above that
    # differ for it, or to {"skip": True}. The name of a workbook or zip file covers all in it.
    tables: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, allowed in CONVENTION_CHOICES.items():
            if (given := getattr(self, name)) not in (None, *allowed):
                raise InputError(f"--{name} is {' or '.join(allowed)}, not {given!r}.")
        if self.suppliers_of and self.customers_of:
            raise InputError("Give either --suppliers-of or --customers-of.")
        if self.list_owner and self.kind not in (None, Kind.of(Relation.SUPPLY)):
            raise InputError(f"A list of suppliers or customers cannot be loaded as {self.kind}.")
        known = {option.name for option in fields(self)} - {"tables"} | {"skip"}
        for table, overrides in self.tables.items():
            if unknown := sorted(overrides.keys() - known):
                choices = ", ".join(sorted(known))
                raise InputError(f"{table} cannot have the option {unknown[0]!r}, only {choices}.")

    def for_table(self, *names: str) -> "Options":
        """The options in force for a table. `names` are those of what holds it, then its own."""
        options = replace(self, tables={})
        for name in names:
            overrides = {
                option: value
                for option, value in self.tables.get(name, {}).items()
                if option != "skip" and value is not None
            }
            if "kind" in overrides:
                overrides["kind"] = parse_choice("kind", list(Kind), overrides["kind"])
            # These three all say what a table holds, so any one replaces the others.
            holds = dict.fromkeys(("kind", "suppliers_of", "customers_of"))
            if overrides.keys() & holds.keys():
                overrides = holds | overrides
            options = replace(options, **overrides)
        return options

    def skips(self, *names: str) -> bool:
        return any(self.tables.get(name, {}).get("skip") for name in names)

    @property
    def list_owner(self) -> str:
        """The firm whose suppliers or customers the files list. Empty for other files."""
        return (self.suppliers_of or self.customers_of or "").strip()
