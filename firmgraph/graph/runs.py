"""Run nodes. A run's results are invisible until it is published, in one transaction."""

import json
import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError, StoreError
from firmgraph.graph import jobs
from firmgraph.graph.cypher import LAST_CHANGE, is_stale
from firmgraph.graph.packing import pack_table, unpack_table
from firmgraph.graph.publication import publishing
from firmgraph.graph.store import Row, Store, Transaction, fetch_rows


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
    run = _new_id()
    store.transact(lambda transaction: _create(transaction, run, kind, run_info, {}))
    return run


def publish(transaction: Transaction, run: str, metrics: Any) -> None:
    """Make a run visible. It is a step of a `Publication`."""
    published = fetch_rows(
        transaction,
        "MATCH (r:Run {id: $id, state: 'running'}) "
        "SET r.state = 'published', r.finished = datetime.realtime(), r.metrics = $metrics, "
        "r.job = $job RETURN 1",
        id=run,
        job=jobs.check_lease(transaction),
        metrics=json.dumps(metrics),
    )
    if not published:
        # Its lock ended with a connection, and the next writer took it for a killed one.
        raise StoreError("The connection to Neo4j broke while results were written; try again.")


def record(
    store: Store, kind: str, run_info: RunInfo, metrics: Any, **details: pd.DataFrame
) -> str:
    """Publish a run that has only metrics and tables of details, and return its id."""
    run = _new_id()
    tables = {name: pack_table(table) for name, table in details.items()}
    with publishing(store) as publication:
        publication.add(lambda transaction: _create(transaction, run, kind, run_info, tables))
        publication.add(lambda transaction: publish(transaction, run, metrics))
    return run


def is_published(store: Store, run: str) -> bool:
    return bool(store.read("MATCH (:Run {id: $id, state: 'published'}) RETURN 1", id=run))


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


def _new_id() -> str:
    return uuid.uuid4().hex[:12]


def _create(transaction: Transaction, run: str, kind: str, run_info: RunInfo, tables: Row) -> None:
    transaction.run(
        "CREATE (r:Run {id: $id, kind: $kind, model: $model, relation: $relation, "
        "state: 'running', fingerprint: $fingerprint, settings: $settings, started: datetime(), "
        "graph_read: datetime($graph_read)}) SET r += $tables",
        id=run,
        kind=kind,
        model=run_info.model,
        relation=run_info.relation.value,
        fingerprint=run_info.fingerprint,
        settings=json.dumps(run_info.settings),
        graph_read=run_info.graph_read,
        tables=tables,
    )
