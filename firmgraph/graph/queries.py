"""Running a user's query: the name of a shipped one, or their own Cypher."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from firmgraph.domain.days import today
from firmgraph.errors import QueryError
from firmgraph.graph import facts
from firmgraph.graph.guard import run_guarded
from firmgraph.graph.named_queries import find_named_query
from firmgraph.graph.store import Store


def run(
    store: Store, query: str, parameters: Mapping[str, Any], seconds: float, max_rows: int
) -> tuple[list[str], list[list[Any]]]:
    """The column names and rows of a query, within the limits on time and rows."""
    if seconds <= 0 or max_rows <= 0:
        raise QueryError("The limits on time and rows must be above zero.")
    # No Cypher statement is a single word.
    is_named = bool(re.fullmatch(r"[\w-]*", query.strip()))
    if is_named:
        named = find_named_query(query)
        # The file has the server's date, so that other clients need not give one. Ours may differ.
        query = named.text.replace("date()", "date($today)")
        parameters = named.bind(parameters, partial(facts.firm_id, store)) | {"today": str(today())}
    return run_guarded(store, query, parameters, seconds, max_rows, trusted=is_named)
