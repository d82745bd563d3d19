"""The queue in the public API: jobs that wait in the store until a worker takes them."""

import time
from collections.abc import Callable

import pandas as pd

from firmgraph.api.job_methods import JobMethods
from firmgraph.api.leaderboard import with_current_names
from firmgraph.domain import requests
from firmgraph.domain.models import model_name
from firmgraph.domain.requests import OPEN_STATES, Request
from firmgraph.errors import JobError
from firmgraph.graph import jobs, waiting
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.progress import log

POLL_SECONDS = 0.2
REPORT_EVERY_SECONDS = 5


class Queue(JobMethods[str]):
    """The job queue.

    `fetch`, `train`, `predict`, `score`, `second_opinion` and `benchmark` queue a checked job,
    and return its id.

    >>> job = graph.queue.predict("graph-llm")
    >>> graph.queue.wait(job)
    """

    def __init__(self, store: Store, run_request: Callable[[Request], pd.DataFrame]) -> None:
        self._store = store
        self._run_request = run_request

    def jobs(self) -> pd.DataFrame:
        """Every job with its state and progress, newest first. `waiting` says why one waits."""
        table = pd.DataFrame(jobs.list_jobs(self._store), columns=jobs.JOB_COLUMNS)
        table["waiting"] = table["job"].map(waiting.reasons(self._store).get)
        return table.astype({"done": "Int64", "total": "Int64"})

    def wait(self, job: str, timeout: float | None = None) -> pd.DataFrame:
        """Wait for a job, and return what the same call would have returned if run at once."""
        started = last_report = time.monotonic()
        while (status := jobs.find(self._store, job))["state"] in OPEN_STATES:
            if timeout is not None and time.monotonic() - started > timeout:
                state, why = status["state"], self._describe(status)
                raise JobError(f"Job {job} is still {state} after {timeout:g} s: {why}.")
            if time.monotonic() - last_report > REPORT_EVERY_SECONDS:
                last_report = time.monotonic()
                log.info("Job %s: %s", job, self._describe(status))
            time.sleep(POLL_SECONDS)
        if status["state"] != "finished":
            cause = f"failed: {status['error']}" if status["error"] else "was cancelled."
            raise JobError(f"Job {job} {cause}")
        return with_current_names(jobs.result(self._store, job))

    def cancel(self, job: str) -> None:
        """Cancel a job, so that it publishes nothing. A running job stops at its next step."""
        jobs.cancel(self._store, job)

    def work(self, drain: bool = False) -> None:
        """Run queued jobs until interrupted or, with `drain`, until no job is left."""
        from firmgraph.worker.loop import Worker

        Worker(self._store, self._run_request).work(drain)

    def _describe(self, job: Row) -> str:
        """Why a job waits, or else how far it has come."""
        return waiting.reasons(self._store).get(job["job"]) or jobs.describe_progress(job)

    def _run(self, request: Request) -> str:
        relation = getattr(request, "relation", None)
        relation_name = relation.value if relation else None
        model = model_name(request.model)
        request_json = requests.to_json(request)
        return jobs.submit(self._store, request.kind, model, relation_name, request_json)
