"""Run nodes. A run's results are invisible until it is published, in one transaction."""

import json
import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.graph import jobs
from firmgraph.graph.cypher import LAST_CHANGE, is_stale
from firmgraph.graph.packing import pack_table, unpack_table
from firmgraph.graph.store import Row, Store, Transaction


class RunInfo(NamedTuple):
    """The model, data and settings of a run. `model` is None for a benchmark, which has several."""

    model: str | None
    relation: Relation
    fingerprint: str
    settings: Mapping[str, Any]
    # When it read the graph, from `now`. An import may finish between then and its first write.
    graph_read: str | None = None


def now(store: Store) -> str:
    """The time by the database's clock, which also dates the imports."""
    return str(store.read("RETURN toString(datetime()) AS now")[0]["now"])


def begin(store: Store, kind: str, run_info: RunInfo) -> str:
    """Create an unpublished run, and return its id."""
    run = uuid.uuid4().hex[:12]
    store.write(
        "CREATE (:Run {id: $id, kind: $kind, model: $model, relation: $relation, state: 'running', "
        "fingerprint: $fingerprint, settings: $settings, started: datetime(), "
        "graph_read: datetime($graph_read)})",
        id=run,
        kind=kind,
        model=run_info.model,
        relation=run_info.relation.value,
        fingerprint=run_info.fingerprint,
        settings=json.dumps(run_info.settings),
        graph_read=run_info.graph_read,
    )
    return run


def publish(transaction: Transaction, run: str, metrics: Any) -> None:
    """Make a run visible. It replaces what an interrupted attempt at the same job published."""
    transaction.run(
        "MATCH (r:Run {id: $id}) "
        "SET r.state = 'published', r.finished = datetime(), r.metrics = $metrics, r.job = $job "
        "WITH r MATCH (earlier:Run {job: $job, relation: r.relation}) WHERE earlier <> r "
        "SET earlier.state = 'replaced'",
        id=run,
        job=jobs.check_lease(transaction),
        metrics=json.dumps(metrics),
    )


def record(
    store: Store, kind: str, run_info: RunInfo, metrics: Any, **details: pd.DataFrame
) -> str:
    """Store and publish a run that has only metrics and tables of details, and return its id."""
    run = begin(store, kind, run_info)
    tables = {name: pack_table(table) for name, table in details.items()}
    store.write("MATCH (r:Run {id: $id}) SET r += $tables", id=run, tables=tables)
    store.transact(lambda transaction: publish(transaction, run, metrics))
    return run


def list_published(store: Store) -> list[Row]:
    """The published runs, newest first. Those that store predictions say if they are `stale`."""
    rows = store.read(
        f"WITH {LAST_CHANGE} AS last_change "
        "MATCH (r:Run {state: 'published'}) WHERE r.fingerprint IS NOT NULL "
        "RETURN r.id AS run, r.kind AS kind, r.model AS model, r.relation AS relation, "
        "toString(r.finished) AS finished, r.fingerprint AS fingerprint, r.settings AS settings, "
        f"r.kind IN ['predict', 'score'] AND {is_stale('r.id', 'last_change')} AS stale "
        "ORDER BY r.finished DESC"
    )
    return [row | {"settings": json.loads(row["settings"])} for row in rows]


def latest_trainings(store: Store) -> list[Row]:
    """The last training of each model for each relation, with its metrics."""
    rows = store.read(
        "MATCH (r:Run {kind: 'train', state: 'published'}) WHERE r.fingerprint IS NOT NULL "
        "WITH r ORDER BY r.finished DESC "
        "WITH r.model AS model, r.relation AS relation, head(collect(r)) AS r "
        "RETURN model, relation, r.id AS run, toString(r.finished) AS finished, "
        "r.metrics AS metrics ORDER BY model, relation"
    )
    return [json.loads(row.pop("metrics")) | row for row in rows]


def read_table(store: Store, run: str, name: str) -> pd.DataFrame:
    """A table of details that `record` stored with a run. It is empty if there is none."""
    rows = store.read("MATCH (r:Run {id: $id}) RETURN r[$name] AS table", id=run, name=name)
    return unpack_table(rows[0]["table"] if rows else None)


def benchmark_metrics(store: Store, run: str) -> list[Row]:
    rows = store.read(
        "MATCH (r:Run {id: $id, kind: 'benchmark', state: 'published'}) "
        "RETURN r.metrics AS metrics",
        id=run,
    )
    if not rows:
        raise InputError(f"There is no benchmark run {run!r}.")
    return list(json.loads(rows[0]["metrics"]))
