"""The user's options for reading files, where detection is not enough."""

from collections.abc import Mapping
from dataclasses import dataclass, field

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

    def __post_init__(self) -> None:
        for name, allowed in CONVENTION_CHOICES.items():
            if (given := getattr(self, name)) not in (None, *allowed):
                raise InputError(f"--{name} is {' or '.join(allowed)}, not {given!r}.")
        if self.suppliers_of and self.customers_of:
            raise InputError("Give either --suppliers-of or --customers-of.")
        if self.list_owner and self.kind not in (None, Kind.of(Relation.SUPPLY)):
            raise InputError(f"A list of suppliers or customers cannot be loaded as {self.kind}.")

    @property
    def list_owner(self) -> str:
        """The firm whose suppliers or customers the files list. Empty for other files."""
        return (self.suppliers_of or self.customers_of or "").strip()
