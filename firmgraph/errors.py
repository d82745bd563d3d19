"""Every failure that a user can act on. Each message is one sentence fit to show as it is."""

from typing import Any


class FirmgraphError(Exception):
    """Base class of the errors that firmgraph raises on purpose."""


class InputError(FirmgraphError):
    """A file, a firm or an argument cannot be used as given."""


class SourceError(FirmgraphError):
    """A public source cannot be reached, refuses us, or answers with something unusable."""


class StoreError(FirmgraphError):
    """Neo4j cannot be installed, started, reached or used."""


class UnreachableError(StoreError):
    """Neo4j is not answering now. It may be later."""


class JobError(FirmgraphError):
    """A queued job failed, was cancelled, or is not finished in time."""


class QueryError(FirmgraphError):
    """A query is invalid, not read-only, or over a limit."""


class RowLimitError(QueryError):
    """A query has more rows than its limit. `rows` are those within it."""

    def __init__(self, message: str, columns: list[str], rows: list[list[Any]]) -> None:
        super().__init__(message)
        self.columns = columns
        self.rows = rows

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.columns, self.rows)


class ModelError(FirmgraphError):
    """A model is unknown, untrained, damaged or short of data."""
