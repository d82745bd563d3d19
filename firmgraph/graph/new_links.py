"""Creating many edges at once, in the form that costs the server least."""

from collections.abc import Callable, Sequence
from itertools import groupby, repeat
from typing import Any

from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.graph import claims
from firmgraph.graph.store import Row, Store, Transaction

# The ids of its two firms, and its properties but for `imports`.
NewLink = tuple[str, str, Row]


class NewLinks:
    """Finds firms by Neo4j's own node id, which it keeps from one batch to the next."""

    def __init__(self, store: Store, kind: Kind, import_id: str) -> None:
        self._store = store
        self._edge_type = EDGE_TYPES[kind]
        self._import_id = import_id
        self._node_ids: dict[str, int] = {}

    def creation(self, links: Sequence[NewLink]) -> Callable[[Transaction], object]:
        """The work that creates these edges. Each property is sent as one list."""
        if not links:
            return lambda _: None
        firsts, seconds, fields = zip(*links, strict=True)
        self._look_up({*firsts, *seconds})
        columns: dict[str, Any] = {}
        days: dict[str | None, int] = {}
        properties = ""
        for name in sorted(set().union(*fields) - {"imports"}):
            values, value = list(map(dict.get, fields, repeat(name))), f"$columns.{name}[i]"
            if name in claims.DATES:
                # The server parses each distinct day once.
                values, value = (
                    [days.setdefault(day, len(days)) for day in values],
                    f"days[{value}]",
                )
            columns[name] = values
            properties += f", {name}: {value}"
        statement = (
            "WITH [day IN $days | date(day)] AS days "
            "UNWIND $runs AS run MATCH (a) WHERE id(a) = run[0] "
            "UNWIND range(run[1], run[2]) AS i MATCH (b) WHERE id(b) = $seconds[i] "
            f"CREATE (a)-[:{self._edge_type} {{imports: $imports{properties}}}]->(b)"
        )
        parameters: dict[str, Any] = {
            "runs": self._runs(firsts),
            "seconds": list(map(self._node_ids.__getitem__, seconds)),
            "columns": columns,
            "days": list(days),
            "imports": [self._import_id],
        }
        return lambda transaction: transaction.run(statement, parameters).consume()

    def _look_up(self, ids: set[str]) -> None:
        if unknown := ids.difference(self._node_ids):
            query = "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN collect([id, id(f)]) AS all"
            self._node_ids.update(self._store.read(query, ids=list(unknown))[0]["all"])

    def _runs(self, firms: Sequence[str]) -> list[list[int]]:
        """For each run of one firm: its node, and the run's first and last position."""
        runs, start = [], 0
        for firm, same in groupby(firms):
            end = start + len(list(same))
            runs.append([self._node_ids[firm], start, end - 1])
            start = end
        return runs
