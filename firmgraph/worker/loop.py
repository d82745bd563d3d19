"""The worker: takes one job after another, with its models still loaded from the last."""

import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import pandas as pd
from filelock import FileLock

from firmgraph.domain import requests
from firmgraph.domain.models import model_name
from firmgraph.errors import FirmgraphError, JobError, StoreError, UnreachableError
from firmgraph.graph import jobs, predictions, staged_models, workers
from firmgraph.graph.jobs import Lease, LeaseLost
from firmgraph.graph.publication import publishing
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.loaded_models import unload_models
from firmgraph.runtime.progress import log, progress_callback

POLL_SECONDS = 0.3
HEARTBEAT_SECONDS = 0.5
RETRY_SECONDS = 5
# How often an idle worker says that it is alive. It has to be well within a lease.
CHECK_IN_SECONDS = 10
# Long enough for a run of second opinions to load their model only once.
IDLE_SECONDS = 120


class Worker:
    def __init__(
        self, store: Store, run_request: Callable[[requests.Request], pd.DataFrame]
    ) -> None:
        self._store = store
        self._run_request = run_request
        self._id = uuid.uuid4().hex
        self._checked_in_at = self._cleaned_up_at = -math.inf

    def work(self, drain: bool) -> None:
        """Run queued jobs until interrupted, or with `drain` until none is queued or running."""
        # A store that cannot be used at all is an error. One that goes away later is waited for.
        jobs.has_open_jobs(self._store)
        log.info("Waiting for jobs")
        idle_since = time.monotonic()
        with self._presence():
            while True:
                if time.monotonic() - idle_since > IDLE_SECONDS and unload_models():
                    log.info("No job for %d s, so the language model is unloaded", IDLE_SECONDS)
                try:
                    if self._run_next_job(drain):
                        idle_since = time.monotonic()
                    elif drain and not jobs.has_open_jobs(self._store):
                        return
                    else:
                        time.sleep(POLL_SECONDS)
                except UnreachableError as error:
                    log.warning("%s Trying again in %d s.", error, RETRY_SECONDS)
                    time.sleep(RETRY_SECONDS)

    def _run_next_job(self, drain: bool) -> bool:
        """Claim a job, run it and record its outcome. False if no job was claimed."""
        # Asking for a job would start again a private server that someone has stopped.
        if not drain and self._store.is_stopped():
            return False
        if time.monotonic() - self._checked_in_at > CHECK_IN_SECONDS:
            workers.check_in(self._store, self._id)
            self._checked_in_at = time.monotonic()
        dead = workers.dead(self._store, jobs.busy_workers(self._store))
        # A job that this worker still holds was cut off by a lost connection, so is claimed again.
        claimed = jobs.claim(self._store, self._id, [self._id, *dead])
        if not claimed:
            self._clean_up_if_due()
            return False
        lease, job = claimed
        try:
            with self._heartbeat(lease), publishing(self._store) as publication:
                table = self._run_job(lease, job)
                publication.add(partial(jobs.finish, table=table))
            log.info("Job %s is finished", lease.job)
        except LeaseLost:
            log.info("Job %s was cancelled, or has gone to another worker", lease.job)
        except KeyboardInterrupt:
            jobs.release(self._store, lease)
            raise
        except UnreachableError:
            raise
        except Exception as error:
            expected = isinstance(error, FirmgraphError | OSError)
            cause = str(error) if expected else f"{type(error).__name__}: {error}"
            log.error("Job %s failed: %s", lease.job, cause, exc_info=not expected)
            jobs.fail(self._store, lease, cause)
        return True

    def _run_job(self, lease: Lease, job: Row) -> pd.DataFrame:
        if job["attempts"] > jobs.MAX_ATTEMPTS:
            raise JobError(f"Its worker died {jobs.MAX_ATTEMPTS} times, perhaps short of memory.")
        request = requests.from_json(job["request"])
        log.info("Job %s: %s %s", lease.job, request.kind, model_name(request.model) or "")
        return self._run_request(request)

    @contextmanager
    def _heartbeat(self, lease: Lease) -> Iterator[None]:
        """Renew the lease and report progress from a background thread, while the block runs.

        If the lease is lost, the job's next progress update raises LeaseLost.
        """
        ended = threading.Event()
        lost = threading.Event()
        latest_progress: Row = {}

        def renew_until_ended() -> None:
            while not ended.wait(HEARTBEAT_SECONDS):
                with suppress(StoreError):
                    if not jobs.renew(self._store, lease, latest_progress):
                        lost.set()

        def on_progress(step: str, done: int, total: int | None) -> None:
            nonlocal latest_progress
            latest_progress = {"step": step, "done": done, "total": total}
            if lost.is_set():
                raise LeaseLost

        threading.Thread(target=renew_until_ended, daemon=True).start()
        callback_token = progress_callback.set(on_progress)
        lease_token = jobs.current_lease.set(lease)
        try:
            yield
        finally:
            ended.set()
            progress_callback.reset(callback_token)
            jobs.current_lease.reset(lease_token)

    @contextmanager
    def _presence(self) -> Iterator[None]:
        """Hold this worker's lock file, and check it out once the block ends."""
        with FileLock(workers.lock_file(self._store, self._id)):
            try:
                yield
            finally:
                if self._checked_in_at > -math.inf and not self._store.is_stopped():
                    with suppress(StoreError):
                        workers.check_out(self._store, self._id)

    def _clean_up_if_due(self) -> None:
        """Delete what killed jobs have left, which would else stay until the next of their kind."""
        if time.monotonic() - self._cleaned_up_at > IDLE_SECONDS:
            predictions.discard_unpublished(self._store)
            staged_models.published_folder(self._store)
            self._cleaned_up_at = time.monotonic()
