"""A query's result, from which the Cypher page draws its table, its downloads and its graph."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from firmgraph.api import Graph
from firmgraph.domain.query_values import NodeValue, PathValue, RelationshipValue
from firmgraph.errors import RowLimitError
from firmgraph.tables.nested import as_cell

TIMEOUT_SECONDS = 15
MAX_ROWS = 10_000
ID_NAME = re.compile(
    r"(.*[._])?id|firm(_[ab])?|next_firm|supplier|customer|neighbour|candidate|via", re.IGNORECASE
)
# What undo needs to know of a link. It would bury the rest.
BOOKKEEPING = ("imports", "claims")


@dataclass(frozen=True)
class QueryResult:
    table: pd.DataFrame
    # A sentence on the rows that a limit has left out, if there are any.
    cut: str = ""

    @cached_property
    def shown(self) -> pd.DataFrame:
        return self._cells(brief=True)

    @cached_property
    def downloaded(self) -> pd.DataFrame:
        return self._cells(brief=False)

    def firm_ids(self) -> Iterator[str]:
        """What may be firm ids: the text under any name such as `id`, at any depth."""
        for row in self.table.to_dict("records"):
            yield from _ids_in(row, is_id=False)

    def _cells(self, brief: bool) -> pd.DataFrame:
        cells = self.table.copy()
        for name in cells.columns[cells.dtypes == "object"]:
            values = [as_cell(_readable(value, brief)) for value in cells[name]]
            cells[name] = pd.Series(values, dtype=object)
        return cells


def run_query(graph: Graph, query: str, parameters: Mapping[str, Any]) -> QueryResult:
    def rows(**changes: Any) -> pd.DataFrame:
        given = {**parameters, **changes}
        return graph.query(query, given, timeout=TIMEOUT_SECONDS, max_rows=MAX_ROWS)

    try:
        table = rows()
        limit = parameters.get("limit")
        if limit is not None and limit <= len(table) < len(rows(limit=limit + 1)):
            return QueryResult(table, f"The limit of {limit:,} leaves out rows. Raise it for more.")
    except RowLimitError as error:
        cut = f"The query has more than {MAX_ROWS:,} rows. Only the first {MAX_ROWS:,} are here."
        return QueryResult(pd.DataFrame(error.rows, columns=error.columns), cut)
    return QueryResult(table)


def _readable(value: Any, brief: bool) -> Any:
    """A path as a line of names, and a link under its type. If `brief`, a node as its name."""
    match value:
        case PathValue():
            names = [f"({as_cell(_readable(node, brief=True))})" for node in value]
            return "".join(map("".join, zip(names, [*value.arrows, ""], strict=True)))
        case NodeValue() if brief and "name" in value:
            return str(value["name"])
        case RelationshipValue():
            hidden = BOOKKEEPING if brief else ()
            return {value.type: {name: item for name, item in value.items() if name not in hidden}}
        case dict():
            return {name: _readable(item, brief) for name, item in value.items()}
        case list():
            return [_readable(item, brief) for item in value]
    return value


def _ids_in(value: Any, is_id: bool) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _ids_in(item, is_id)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _ids_in(item, bool(ID_NAME.fullmatch(name)))
    elif is_id and isinstance(value, str):
        yield value
