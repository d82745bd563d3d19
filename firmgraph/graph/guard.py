"""Running a user's own Cypher: read-only, and bounded in time and rows.

A read session alone is not enough, because Neo4j counts LOAD CSV and TERMINATE TRANSACTIONS as
reads. Keyword filters are not either, because it decodes escapes first. So the plan is checked.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import neo4j
from neo4j import exceptions
from neo4j.graph import Node, Path, Relationship
from neo4j.vector import Vector

from firmgraph.domain.query_values import NodeValue, PathValue, RelationshipValue
from firmgraph.domain.wording import counted
from firmgraph.errors import QueryError, RowLimitError
from firmgraph.graph.runaway import read_within, too_slow
from firmgraph.graph.store import Store, first_line

ALLOWED_PROCEDURES = {
    "db.labels",
    "db.propertyKeys",
    "db.relationshipTypes",
    "db.schema.nodeTypeProperties",
    "db.schema.relTypeProperties",
    "db.index.fulltext.queryNodes",
}
ALLOWED_LISTINGS = {"ShowIndexes", "ShowConstraints"}
REFUSED_OPERATORS = ("LoadCSV", "Terminate", "Show", "TransactionApply", "TransactionForeach")


def run_guarded(
    store: Store,
    query: str,
    parameters: Mapping[str, Any],
    seconds: float,
    max_rows: int,
    trusted: bool,
) -> tuple[list[str], list[list[Any]]]:
    """Run a query, and return its column names and its rows as plain Python values.

    A `trusted` query has the same limits on time and rows, but its plan is not checked.
    """
    plugin_functions = [] if trusted else _plugin_functions(store)

    def fetch(transaction: neo4j.Transaction) -> tuple[list[str], list[neo4j.Record]]:
        try:
            if not trusted:
                _check_plan(transaction, query, dict(parameters), plugin_functions)
            result = transaction.run(query, dict(parameters))
            return list(result.keys()), result.fetch(max_rows + 1)
        except exceptions.Neo4jError as error:
            if "TimedOut" in (error.code or ""):
                raise too_slow(seconds) from error
            raise QueryError(f"Neo4j refused the query: {first_line(error)}") from error

    columns, records = read_within(store, seconds, fetch)
    rows = [list(map(_to_python, record)) for record in records[:max_rows]]
    if len(records) > max_rows:
        limit = counted(max_rows, "row")
        message = f"The query returns more than {limit}; add a LIMIT or raise --max-rows."
        raise RowLimitError(message, columns, rows)
    return columns, rows


def _check_plan(
    transaction: neo4j.Transaction,
    query: str,
    parameters: dict[str, Any],
    plugin_functions: list[str],
) -> None:
    """Raise QueryError unless the query's plan does nothing but read the graph."""
    summary = transaction.run(f"EXPLAIN {query}", parameters).consume()
    if summary.query_type != "r" or not summary.plan:
        raise QueryError("Only read-only queries are run, and this one writes or administers.")
    operators = list(_plan_operators(summary.plan))
    for name, details in operators:
        procedure = details.partition("(")[0]
        if name == "ProcedureCall" and procedure not in ALLOWED_PROCEDURES:
            raise QueryError(f"The procedure {procedure} is not among those that a query may call.")
        if name.startswith(REFUSED_OPERATORS) and name not in ALLOWED_LISTINGS:
            raise QueryError(f"Only queries that read the graph are run, and this one uses {name}.")
    # A plugin's function may run Cypher of its own, or open a connection.
    plan_text = re.sub(r"[`\s]", "", " ".join(details for _, details in operators)).lower()
    for function in plugin_functions:
        if f"{function.lower()}(" in plan_text:
            raise QueryError(f"The function {function} comes from a plugin, so may not be called.")


def _plugin_functions(store: Store) -> list[str]:
    return [row["name"] for row in store.read("SHOW USER DEFINED FUNCTIONS YIELD name")]


def _plan_operators(plan: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The name and details of every operator in a plan, depth first."""
    yield plan["operatorType"].partition("@")[0], plan["args"].get("Details", "")
    for child in plan.get("children", ()):
        yield from _plan_operators(child)


def _to_python(value: Any) -> Any:
    match value:
        case dict():
            return {key: _to_python(item) for key, item in value.items()}
        case Node():
            return NodeValue(_to_python(dict(value)))
        case Relationship():
            link = RelationshipValue(_to_python(dict(value)))
            link.type = value.type
            return link
        case Path():
            path = PathValue(map(_to_python, value.nodes))
            path.arrows = tuple(
                f"-[:{step.type}]->" if step.start_node == node else f"<-[:{step.type}]-"
                for node, step in zip(value.nodes, value.relationships, strict=False)
            )
            return path
        case Vector():
            return value.to_native()
        case list():
            return [_to_python(item) for item in value]
    return value.iso_format() if hasattr(value, "iso_format") else value
