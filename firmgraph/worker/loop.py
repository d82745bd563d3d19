"""The worker: takes one job after another, with its models still loaded from the last."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import pandas as pd
from filelock import FileLock, Timeout

from firmgraph.domain import requests
from firmgraph.domain.models import model_name
from firmgraph.errors import FirmgraphError, JobError, StoreError, UnreachableError
from firmgraph.graph import jobs
from firmgraph.graph.jobs import Lease, LeaseLost
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.progress import log, progress_callback

POLL_SECONDS = 0.3
HEARTBEAT_SECONDS = 0.5
RETRY_SECONDS = 5


class Worker:
    def __init__(self, store: Store, perform: Callable[[requests.Request], pd.DataFrame]) -> None:
        self._store = store
        self._perform = perform
        self._id = uuid.uuid4().hex
        self._locks = store.workspace.subfolder("workers")

    def work(self, drain: bool) -> None:
        # A store that cannot be used at all is an error. One that goes away later is waited for.
        jobs.any_open(self._store)
        log.info("Waiting for jobs")
        with FileLock(self._locks / self._id):
            while True:
                try:
                    if not self._take_one(drain):
                        if drain and not jobs.any_open(self._store):
                            return
                        time.sleep(POLL_SECONDS)
                except UnreachableError as error:
                    log.warning("%s Trying again in %d s.", error, RETRY_SECONDS)
                    time.sleep(RETRY_SECONDS)

    def _take_one(self, drain: bool) -> bool:
        # Asking for a job would start again a private server that someone has stopped.
        if not drain and self._store.is_stopped():
            return False
        dead = self._dead_workers()
        # Whatever this worker still holds, it lost the connection over.
        if not (claimed := jobs.claim(self._store, self._id, [self._id, *dead])):
            return False
        held, job = claimed
        try:
            with self._holding(held):
                jobs.finish(self._store, held, self._attempt(held, job))
            log.info("Job %s is finished", held.job)
        except LeaseLost:
            log.info("Job %s was cancelled, or has gone to another worker", held.job)
        except KeyboardInterrupt:
            jobs.release(self._store, held)
            raise
        except UnreachableError:
            raise
        except Exception as error:
            expected = isinstance(error, FirmgraphError | OSError)
            cause = str(error) if expected else f"{type(error).__name__}: {error}"
            log.error("Job %s failed: %s", held.job, cause, exc_info=not expected)
            jobs.fail(self._store, held, cause)
        return True

    def _attempt(self, held: Lease, job: Row) -> pd.DataFrame:
        if job["attempts"] > jobs.MAX_ATTEMPTS:
            raise JobError(f"Its worker died {jobs.MAX_ATTEMPTS} times, perhaps short of memory.")
        request = requests.from_json(job["request"])
        log.info("Job %s: %s %s", held.job, request.kind, model_name(request.model) or "")
        return self._perform(request)

    @contextmanager
    def _holding(self, held: Lease) -> Iterator[None]:
        """Keep the claim fresh and report progress. Work stops at its next step if it is lost."""
        ended, lost = threading.Event(), threading.Event()
        latest: list[Row] = [{}]

        def beat() -> None:
            while not ended.wait(HEARTBEAT_SECONDS):
                with suppress(StoreError):
                    if not jobs.renew(self._store, held, latest[0]):
                        lost.set()

        def watch(step: str, done: int, total: int | None) -> None:
            latest[0] = {"step": step, "done": done, "total": total}
            if lost.is_set():
                raise LeaseLost

        threading.Thread(target=beat, daemon=True).start()
        watching, claiming = progress_callback.set(watch), jobs.current_lease.set(held)
        try:
            yield
        finally:
            ended.set()
            progress_callback.reset(watching)
            jobs.current_lease.reset(claiming)

    def _dead_workers(self) -> list[str]:
        """Those of this folder whose lock is free. Another's death shows when its claim lapses."""
        dead = []
        for other in jobs.workers(self._store):
            if (file := self._locks / other).exists():
                with suppress(Timeout), FileLock(file, blocking=False):
                    dead.append(other)
        return dead
