"""The import on whose behalf facts are being written."""

from typing import NamedTuple

from firmgraph.graph.store import Store


class ImportWriter(NamedTuple):
    store: Store
    import_id: str
    # A dry run counts what would change, and writes nothing.
    dry_run: bool = False
