"""The import on whose behalf facts are being written."""

from collections.abc import Callable
from typing import NamedTuple

from firmgraph.graph.periods import Claim
from firmgraph.graph.store import Store


class ImportWriter(NamedTuple):
    store: Store
    import_id: str
    # A dry run counts what would change, and writes nothing.
    dry_run: bool = False
    # Gives an edge's claims their windows, if the import is one of a table's versions.
    stamp: Callable[[list[Claim]], list[Claim]] | None = None
