"""The import on whose behalf facts are being written."""

from typing import NamedTuple

from firmgraph.graph.store import Store


class ImportWriter(NamedTuple):
    store: Store
    import_id: str
    # Then everything is counted, and nothing is changed.
    dry_run: bool = False
