"""Running a user's own Cypher: read-only, and bounded in time and rows.

A read session alone is not enough, because Neo4j counts LOAD CSV and TERMINATE TRANSACTIONS as
reads. Keyword filters are not either, because it decodes escapes first. So the plan is judged.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import neo4j
from neo4j import exceptions
from neo4j.graph import Node, Path, Relationship

from firmgraph.errors import QueryError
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
    ours: bool,
) -> tuple[list[str], list[list[Any]]]:
    """The column names and the rows, as plain Python values. One of `ours` is only bounded."""
    with store.session(neo4j.READ_ACCESS) as session:
        try:
            with session.begin_transaction(timeout=seconds) as transaction:
                if not ours:
                    _judge(transaction, query, dict(parameters), _plugin_functions(store))
                result = transaction.run(query, dict(parameters))
                columns, records = list(result.keys()), result.fetch(max_rows + 1)
                if len(records) > max_rows:
                    raise QueryError(
                        f"The query returns more than {max_rows:,} rows; "
                        "add a LIMIT or raise --max-rows."
                    )
        except exceptions.Neo4jError as error:
            if "TimedOut" in (error.code or ""):
                raise QueryError(
                    f"The query took more than {seconds:g} s; narrow it or raise --timeout."
                ) from error
            raise QueryError(f"Neo4j refused the query: {first_line(error)}") from error
    return columns, [[_plain(value) for value in record] for record in records]


def _judge(
    transaction: neo4j.Transaction, query: str, parameters: dict[str, Any], plugins: list[str]
) -> None:
    summary = transaction.run(f"EXPLAIN {query}", parameters).consume()
    if summary.query_type != "r" or not summary.plan:
        raise QueryError("Only read-only queries are run, and this one writes or administers.")
    operators = list(_operators(summary.plan))
    for name, details in operators:
        procedure = details.partition("(")[0]
        if name == "ProcedureCall" and procedure not in ALLOWED_PROCEDURES:
            raise QueryError(f"The procedure {procedure} is not among those that a query may call.")
        if name.startswith(REFUSED_OPERATORS) and name not in ALLOWED_LISTINGS:
            raise QueryError(f"Only queries that read the graph are run, and this one uses {name}.")
    # A plugin's function may run Cypher of its own, or open a connection.
    planned = re.sub(r"[`\s]", "", " ".join(details for _, details in operators)).lower()
    for function in plugins:
        if f"{function.lower()}(" in planned:
            raise QueryError(f"The function {function} comes from a plugin, so may not be called.")


def _plugin_functions(store: Store) -> list[str]:
    return [row["name"] for row in store.read("SHOW USER DEFINED FUNCTIONS YIELD name")]


def _operators(plan: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield plan["operatorType"].partition("@")[0], plan["args"].get("Details", "")
    for child in plan.get("children", ()):
        yield from _operators(child)


def _plain(value: Any) -> Any:
    match value:
        case Node() | Relationship() | dict():
            return {key: _plain(item) for key, item in value.items()}
        case Path():
            return [_plain(node) for node in value.nodes]
        case list():
            return [_plain(item) for item in value]
    return value.iso_format() if hasattr(value, "iso_format") else value
