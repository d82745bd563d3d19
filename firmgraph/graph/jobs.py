"""The queue: Run nodes that are also labelled Job.

A worker holds a job for as long as it renews its lease. Whatever a job publishes checks that lease
in the same transaction, so a worker that was cancelled or replaced cannot publish.
"""

import uuid
from collections.abc import Sequence
from contextvars import ContextVar
from typing import NamedTuple

import pandas as pd

from firmgraph.domain.models import RERANKER, ZeroShot
from firmgraph.domain.relations import DEFAULT_MODELS
from firmgraph.domain.requests import OPEN_STATES, SecondOpinion
from firmgraph.errors import InputError
from firmgraph.graph.cypher import cypher_list
from firmgraph.graph.packing import pack_table, unpack_table
from firmgraph.graph.store import Row, Store, Transaction, fetch_rows

LEASE_SECONDS = 30
# So that a job which itself kills its worker does not block the queue for ever.
MAX_ATTEMPTS = 20
JOB_COLUMNS = [
    "job",
    "kind",
    "model",
    "relation",
    "state",
    "step",
    "done",
    "total",
    "queued",
    "error",
]

_JOB_FIELDS = (
    "j.id AS job, j.kind AS kind, j.model AS model, j.relation AS relation, j.state AS state, "
    "j.step AS step, j.done AS done, j.total AS total, toString(j.queued) AS queued, "
    "j.error AS error"
)
# A write first, which takes the node's lock: what is read after it cannot change meanwhile.
_LOCK_JOB = "SET j.locked = true REMOVE j.locked WITH j"
_MATCH_LEASED_JOB = (
    f"MATCH (j:Run {{id: $job}}) {_LOCK_JOB} WHERE j.state = 'running' AND j.worker = $worker"
)
_END = "SET j += $fields, j.finished = datetime() REMOVE j.step, j.done, j.total, j.loading"
_IS_CLAIMABLE = """
(j.state = 'queued' OR (j.state = 'running'
  AND (j.worker IN $dead OR j.heartbeat < datetime() - duration({seconds: $lease}))))
"""
# A job waits for an earlier training of a model that it may use.
_EARLIER_TRAININGS = f"""
MATCH (t:Run:Job {{kind: 'train'}}) WHERE t.state IN $open AND t.number < j.number
AND coalesce(t.model = j.model
  OR j.model IN {cypher_list([ZeroShot.name, RERANKER])}
    AND t.model IN {cypher_list(DEFAULT_MODELS)}, true)
"""
# Someone is watching for a second opinion, so those go first.
_IN_TURN = f"ORDER BY j.kind <> '{SecondOpinion.kind}', j.number"
_NEXT_JOB = f"""
MATCH (j:Run:Job) WHERE {_IS_CLAIMABLE} AND NOT EXISTS {{ {_EARLIER_TRAININGS} }}
RETURN j.id AS job {_IN_TURN} LIMIT 1
"""
_OPEN_JOBS = f"""
MATCH (j:Run:Job) WHERE j.state IN $open
RETURN j.id AS job, j.kind AS kind, j.model AS model, j.state AS state, j.worker AS worker,
  head(COLLECT {{ {_EARLIER_TRAININGS} RETURN t.id ORDER BY t.number DESC }}) AS training
{_IN_TURN}
"""
_CLAIM = f"""
MATCH (j:Run {{id: $job}}) {_LOCK_JOB} WHERE {_IS_CLAIMABLE}
SET j.state = 'running', j.worker = $worker, j.heartbeat = datetime(), j.attempts = j.attempts + 1,
  j.started = coalesce(j.started, datetime())
RETURN j.request AS request, j.attempts AS attempts
"""


class Lease(NamedTuple):
    job: str
    worker: str


class LeaseLost(BaseException):
    """The job was cancelled, or given to another worker.

    Like KeyboardInterrupt, it is not caught by `except Exception`.
    """


current_lease: ContextVar[Lease | None] = ContextVar("current_lease", default=None)


def submit(store: Store, kind: str, model: str | None, relation: str | None, request: str) -> str:
    """Queue a job and return its id. `request` is the request as JSON."""
    job = uuid.uuid4().hex[:12]
    store.write(
        "MERGE (l:FirmgraphLock {name: 'jobs'}) SET l.count = coalesce(l.count, 0) + 1 "
        "MERGE (j:Run {id: $id}) ON CREATE SET j:Job, j += $fields, j.number = l.count, "
        "j.state = 'queued', j.attempts = 0, j.queued = datetime()",
        id=job,
        fields={"kind": kind, "model": model, "relation": relation, "request": request},
    )
    return job


def list_jobs(store: Store) -> list[Row]:
    return store.read(f"MATCH (j:Run:Job) RETURN {_JOB_FIELDS} ORDER BY j.number DESC")


def find(store: Store, job: str) -> Row:
    rows = store.read(f"MATCH (j:Run:Job {{id: $id}}) RETURN {_JOB_FIELDS}", id=job)
    if not rows:
        raise InputError(f"There is no job {job!r}; `firmgraph jobs` lists them.")
    return rows[0]


def describe_progress(job: Row) -> str:
    amount = f", {job['done']:,} of {job['total']:,}" if job["total"] else ""
    return f"{job['step'] or 'starting'}{amount}"


def open_jobs(store: Store) -> list[Row]:
    """The queued and running jobs in their turn, each with the last `training` it waits for."""
    return store.read(_OPEN_JOBS, open=OPEN_STATES)


def has_open_jobs(store: Store) -> bool:
    """Whether any job is queued or running."""
    return bool(
        store.read("MATCH (j:Run:Job) WHERE j.state IN $open RETURN 1 LIMIT 1", open=OPEN_STATES)
    )


def busy_workers(store: Store) -> list[str]:
    """The ids of the workers that hold a running job."""
    rows = store.read("MATCH (j:Run:Job {state: 'running'}) RETURN DISTINCT j.worker AS worker")
    return [row["worker"] for row in rows]


def claim(store: Store, worker: str, dead: Sequence[str]) -> tuple[Lease, Row] | None:
    """Lease the next claimable job, and return the lease with its `request` and `attempts`.

    A running job can be claimed if its lease has expired, or its worker is among `dead`.
    """
    parameters = {"dead": list(dead), "lease": LEASE_SECONDS}
    while candidates := store.read(_NEXT_JOB, open=OPEN_STATES, **parameters):
        job = candidates[0]["job"]
        # Empty if another worker claimed it first.
        claimed = store.write(_CLAIM, job=job, worker=worker, **parameters)
        if claimed:
            return Lease(job, worker), claimed[0]
    return None


def renew(store: Store, lease: Lease, fields: Row) -> bool:
    """Extend the lease and store `fields` on the job. False if the lease has been lost."""
    query = f"{_MATCH_LEASED_JOB} SET j.heartbeat = datetime(), j += $fields RETURN 1"
    return bool(store.write(query, fields=fields, **lease._asdict()))


def check_lease(transaction: Transaction) -> str | None:
    """The id of the job that this thread is running, if any. LeaseLost if its lease is gone.

    The job stays locked, so the lease stays valid, until the transaction ends.
    """
    lease = current_lease.get()
    if not lease:
        return None
    if not fetch_rows(transaction, f"{_MATCH_LEASED_JOB} RETURN 1", **lease._asdict()):
        raise LeaseLost
    return lease.job


def refuse_cancelling(transaction: Transaction) -> None:
    """Like `check_lease`, for a job whose next writes are seen at once, so have to be completed."""
    query = "MATCH (j:Run {id: $id}) SET j.loading = true"
    transaction.run(query, id=check_lease(transaction))


def release(store: Store, lease: Lease) -> None:
    """Put the job back in the queue, without counting this attempt."""
    query = f"{_MATCH_LEASED_JOB} SET j.state = 'queued', j.attempts = j.attempts - 1"
    store.write(query, **lease._asdict())


def finish(transaction: Transaction, table: pd.DataFrame) -> None:
    """Finish this thread's job, in the transaction that publishes its results."""
    fields = {"state": "finished", "result": pack_table(table)}
    query = f"MATCH (j:Run {{id: $id}}) {_END}"
    transaction.run(query, id=check_lease(transaction), fields=fields)


def fail(store: Store, lease: Lease, error: str) -> None:
    fields = {"state": "failed", "error": error}
    store.write(f"{_MATCH_LEASED_JOB} {_END}", fields=fields, **lease._asdict())


def result(store: Store, job: str) -> pd.DataFrame:
    (row,) = store.read("MATCH (j:Run {id: $id}) RETURN j.result AS result", id=job)
    return unpack_table(row["result"])


def cancel(store: Store, job: str) -> None:
    query = (
        f"MATCH (j:Run:Job {{id: $id}}) {_LOCK_JOB} WHERE j.state IN $open AND j.loading IS NULL "
        f"{_END} RETURN 1"
    )
    if store.write(query, id=job, open=OPEN_STATES, fields={"state": "cancelled"}):
        return
    if (state := find(store, job)["state"]) in OPEN_STATES:
        raise InputError(f"Job {job} has begun to load; undo its import once it has finished.")
    raise InputError(f"Job {job} has ended: it is {state}.")
