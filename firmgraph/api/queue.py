"""The queue in the public API: jobs that wait in the store until a worker takes them."""

import time
from collections.abc import Callable

import pandas as pd

from firmgraph.api.job_methods import JobMethods
from firmgraph.domain import requests
from firmgraph.domain.models import model_name
from firmgraph.domain.requests import OPEN_STATES, Request
from firmgraph.errors import JobError
from firmgraph.graph import jobs
from firmgraph.graph.store import Store
from firmgraph.runtime.progress import log

POLL_SECONDS = 0.2
REPORT_EVERY_SECONDS = 5


class Queue(JobMethods[str]):
    """`train`, `predict`, `score` and `benchmark` check their input, and give a job's id.

    >>> job = graph.queue.predict("graph-llm")
    >>> graph.queue.wait(job)
    """

    def __init__(self, store: Store, perform: Callable[[Request], pd.DataFrame]) -> None:
        self._store = store
        self._perform = perform

    def jobs(self) -> pd.DataFrame:
        """Every job with its state and progress, newest first."""
        table = pd.DataFrame(jobs.list_jobs(self._store), columns=jobs.JOB_COLUMNS)
        return table.astype({"done": "Int64", "total": "Int64"})

    def wait(self, job: str, timeout: float | None = None) -> pd.DataFrame:
        """What the same call would have given if run at once."""
        started = reported = time.monotonic()
        while (found := jobs.find(self._store, job))["state"] in OPEN_STATES:
            if timeout is not None and time.monotonic() - started > timeout:
                raise JobError(f"Job {job} is still {found['state']} after {timeout:g} s.")
            if time.monotonic() - reported > REPORT_EVERY_SECONDS:
                reported = time.monotonic()
                log.info("Job %s: %s", job, jobs.describe_progress(found))
            time.sleep(POLL_SECONDS)
        if found["state"] != "finished":
            cause = f"failed: {found['error']}" if found["error"] else "was cancelled."
            raise JobError(f"Job {job} {cause}")
        return jobs.result(self._store, job)

    def cancel(self, job: str) -> None:
        """From now on it publishes nothing. A running job stops at its next step."""
        jobs.cancel(self._store, job)

    def work(self, drain: bool = False) -> None:
        """Be a worker: until interrupted or, with `drain`, until no job is left."""
        from firmgraph.worker.loop import Worker

        Worker(self._store, self._perform).work(drain)

    def _run(self, request: Request) -> str:
        relation = getattr(request, "relation", None)
        model, text = model_name(request.model), requests.to_json(request)
        return jobs.submit(self._store, request.kind, model, relation and relation.value, text)
