"""Why a job waits: it has no worker, or is behind another job."""

from collections.abc import Collection, Sequence

from firmgraph.graph import jobs, workers
from firmgraph.graph.store import Row, Store

NO_WORKER = "no worker is running; start one with `firmgraph worker`"


def reasons(store: Store) -> dict[str, str]:
    """By the id of each job that has not ended and is not being worked on, why that is."""
    open_jobs = jobs.open_jobs(store)
    return explain(open_jobs, workers.alive(store)) if open_jobs else {}


def explain(open_jobs: Sequence[Row], alive: Collection[str]) -> dict[str, str]:
    """The reasons, for the rows of `jobs.open_jobs` and the ids of the living workers."""
    by_id = {job["job"]: job for job in open_jobs}
    in_hand = [job for job in open_jobs if job["state"] == "running" and job["worker"] in alive]
    free_workers = len(alive) - len(in_hand)
    ahead = in_hand[-1] if in_hand else None
    found = {}
    for job in open_jobs:
        if job in in_hand:
            continue
        if not alive:
            reason = NO_WORKER
        elif job["training"]:
            reason = f"behind {_name(by_id[job['training']])}, whose model it may need"
        elif free_workers > 0 or not ahead:
            reason, ahead = "a worker is about to take it", job
            free_workers -= 1
        else:
            reason, ahead = f"behind {_name(ahead)}", job
        has_lost_worker = job["state"] == "running"
        found[job["job"]] = f"its worker has stopped; {reason}" if has_lost_worker else reason
    return found


def _name(job: Row) -> str:
    return f"job {job['job']} ({' '.join(filter(None, [job['kind'], job['model']]))})"
