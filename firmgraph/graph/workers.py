"""Which workers are alive. An idle one shows that by a node, and a busy one by its job's lease."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from firmgraph.graph import jobs
from firmgraph.graph.store import Store

_HAS_HEARTBEAT = "n.heartbeat >= datetime() - duration({seconds: $lease})"


def lock_file(store: Store, worker: str) -> Path:
    """The file that a worker keeps locked for as long as it lives."""
    return store.workspace.subfolder("workers") / worker


def check_in(store: Store, worker: str) -> None:
    """Record that a worker is alive, and forget those that have been silent for a whole lease."""
    store.write(
        "MERGE (own:FirmgraphWorker {id: $id}) SET own.heartbeat = datetime() "
        f"WITH own MATCH (n:FirmgraphWorker) WHERE NOT {_HAS_HEARTBEAT} DELETE n",
        id=worker,
        lease=jobs.LEASE_SECONDS,
    )


def check_out(store: Store, worker: str) -> None:
    store.write("MATCH (n:FirmgraphWorker {id: $id}) DELETE n", id=worker)


def alive(store: Store) -> set[str]:
    """The ids of the workers that are running, busy or not."""
    rows = store.read(
        f"MATCH (n:FirmgraphWorker) WHERE {_HAS_HEARTBEAT} RETURN n.id AS worker UNION "
        f"MATCH (n:Run:Job {{state: 'running'}}) WHERE {_HAS_HEARTBEAT} RETURN n.worker AS worker",
        lease=jobs.LEASE_SECONDS,
    )
    heard = {row["worker"] for row in rows}
    return heard - {*dead(store, heard)}


def dead(store: Store, workers: Iterable[str]) -> list[str]:
    """Those of the workers that no longer hold their lock file in this workspace's folder.

    The death of a worker that uses another folder shows only when its lease expires.
    """
    found = []
    for worker in workers:
        file = lock_file(store, worker)
        if file.exists():
            with suppress(Timeout), FileLock(file, blocking=False):
                found.append(worker)
    return found
