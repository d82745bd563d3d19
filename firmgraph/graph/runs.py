"""Run nodes. A run's results are invisible until it is published, in one transaction."""

import json
import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.graph import jobs
from firmgraph.graph.packing import pack_table, unpack_table
from firmgraph.graph.store import Row, Store, Transaction


class RunInfo(NamedTuple):
    """What a run was made with. A benchmark has no one model."""

    model: str | None
    relation: Relation
    fingerprint: str
    settings: Mapping[str, Any]


def begin(store: Store, kind: str, origin: RunInfo) -> str:
    run = uuid.uuid4().hex[:12]
    store.write(
        "CREATE (:Run {id: $id, kind: $kind, model: $model, relation: $relation, state: 'running', "
        "fingerprint: $fingerprint, settings: $settings, started: datetime()})",
        id=run,
        kind=kind,
        model=origin.model,
        relation=origin.relation.value,
        fingerprint=origin.fingerprint,
        settings=json.dumps(origin.settings),
    )
    return run


def publish(transaction: Transaction, run: str, metrics: Any) -> None:
    """It takes the place of what an interrupted attempt at the same job had published."""
    transaction.run(
        "MATCH (r:Run {id: $id}) "
        "SET r.state = 'published', r.finished = datetime(), r.metrics = $metrics, r.job = $job "
        "WITH r MATCH (earlier:Run {job: $job, relation: r.relation}) WHERE earlier <> r "
        "SET earlier.state = 'replaced'",
        id=run,
        job=jobs.check_lease(transaction),
        metrics=json.dumps(metrics),
    )


def record(store: Store, kind: str, origin: RunInfo, metrics: Any, **details: pd.DataFrame) -> str:
    """A finished run that has no results but its metrics, and tables that lie behind them."""
    run = begin(store, kind, origin)
    tables = {name: pack_table(table) for name, table in details.items()}
    store.write("MATCH (r:Run {id: $id}) SET r += $tables", id=run, tables=tables)
    store.transact(lambda transaction: publish(transaction, run, metrics))
    return run


def published(store: Store) -> list[Row]:
    """Newest first."""
    found = store.read(
        "MATCH (r:Run {state: 'published'}) WHERE r.fingerprint IS NOT NULL "
        "RETURN r.id AS run, r.kind AS kind, r.model AS model, r.relation AS relation, "
        "toString(r.finished) AS finished, r.fingerprint AS fingerprint, r.settings AS settings "
        "ORDER BY r.finished DESC"
    )
    return [row | {"settings": json.loads(row["settings"])} for row in found]


def read_table(store: Store, run: str, name: str) -> pd.DataFrame:
    found = store.read("MATCH (r:Run {id: $id}) RETURN r[$name] AS table", id=run, name=name)
    return unpack_table(found[0]["table"] if found else None)


def benchmark_metrics(store: Store, run: str) -> list[Row]:
    found = store.read(
        "MATCH (r:Run {id: $id, kind: 'benchmark', state: 'published'}) "
        "RETURN r.metrics AS metrics",
        id=run,
    )
    if not found:
        raise InputError(f"There is no benchmark run {run!r}.")
    return list(json.loads(found[0]["metrics"]))
