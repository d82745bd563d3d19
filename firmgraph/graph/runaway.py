"""Holding a query to its time limit, also where Neo4j does not.

Neo4j checks for a timeout between rows, so one costly expression can run for hours.
"""

import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import TypeVar

import neo4j

from firmgraph.errors import QueryError, StoreError, UnreachableError
from firmgraph.graph.store import Store
from firmgraph.runtime.progress import log

# How long a query gets to notice that it is stopped.
GRACE_SECONDS = 5.0
POLL_SECONDS = 0.1
_TAGGED = (
    "SHOW TRANSACTIONS YIELD transactionId, metaData WHERE metaData.firmgraph = $tag "
    "RETURN transactionId AS id"
)
T = TypeVar("T")


def read_within(store: Store, seconds: float, work: Callable[[neo4j.Transaction], T]) -> T:
    """The result of `work` in a read transaction, or a QueryError once the time is up."""
    tag = uuid.uuid4().hex
    result: Future[T] = Future()

    def run() -> None:
        try:
            with (
                store.session(neo4j.READ_ACCESS) as session,
                session.begin_transaction({"firmgraph": tag}, seconds) as transaction,
            ):
                value = work(transaction)
            result.set_result(value)
        except BaseException as error:
            result.set_exception(error)

    # Starting the server is no part of the query's time.
    store.connect()
    threading.Thread(target=run, daemon=True).start()
    try:
        return result.result(seconds)
    except TimeoutError:
        raise too_slow(seconds) from None
    except UnreachableError as error:
        if not (store.server and store.server.ran_out_of_memory()):
            raise
        _in_background(store, _restart)
        raise QueryError("Neo4j ran out of memory during the query; narrow it.") from error
    finally:
        if not result.done():
            _in_background(store, lambda own: _stop_query(own, tag))


def too_slow(seconds: float) -> QueryError:
    return QueryError(f"The query took more than {seconds:g} s; narrow it or raise --timeout.")


def _in_background(store: Store, work: Callable[[Store], None]) -> None:
    """On a connection of its own, since the caller may close theirs. The program waits for it."""

    def run() -> None:
        with suppress(StoreError), closing(store.another()) as own:
            work(own)

    threading.Thread(target=run, name="freeing Neo4j", daemon=False).start()


def _stop_query(store: Store, tag: str) -> None:
    if not store.server:
        if running := _terminate(store, tag):
            log.warning(
                "Neo4j is still working on the query, as %s, and cannot be stopped.", *running
            )
        return
    stuck = store.server.process()
    try:
        if not _terminate(store, tag):
            return
        log.info("Neo4j cannot interrupt the query, and restarts once nothing is being written")
        # No load or prediction is cut off in mid-write. The locks end with the server.
        with store.lock("imports"), store.lock("predictions"):
            if not store.read(_TAGGED, tag=tag):
                return
            store.server.stop(seconds=0)
    except StoreError as error:
        # A server that is running out of memory stops answering well before it ends.
        if isinstance(error, UnreachableError) and store.server.process() == stuck:
            store.server.stop(seconds=0)
    _restart(store)


def _terminate(store: Store, tag: str) -> list[str]:
    """Asks Neo4j to stop the query. Returns its transaction's id if it goes on all the same."""
    deadline = time.monotonic() + GRACE_SECONDS
    while running := [row["id"] for row in store.read(_TAGGED, tag=tag)]:
        if time.monotonic() > deadline:
            break
        store.read("TERMINATE TRANSACTIONS $ids", ids=running)
        time.sleep(POLL_SECONDS)
    return running


def _restart(store: Store) -> None:
    """A worker does not start a stopped server, and its job would wait for good."""
    store.connect()
