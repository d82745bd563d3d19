"""Publishing a job whole: all that it has prepared becomes visible in one transaction."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar

from firmgraph.errors import StoreError, UnreachableError
from firmgraph.graph.store import Store, Transaction
from firmgraph.runtime.progress import uncancellable

Step = Callable[[Transaction], object]


class Publication:
    def __init__(self, store: Store, locks: ExitStack) -> None:
        self.store = store
        self._locks = locks
        self._steps: list[Step] = []
        self._cleanups: dict[str, Callable[[Store], None]] = {}

    def add(self, step: Step) -> None:
        """Have `step` run in the transaction that publishes."""
        self._steps.append(step)

    def lock(self, name: str, clean_up: Callable[[Store], None] = lambda _: None) -> None:
        """Hold a lock until the publication ends, however it does.

        `clean_up` runs now, for a holder that was killed, and again before the lock is released.
        """
        if name not in self._cleanups:
            self._locks.enter_context(self.store.lock(name))
            clean_up(self.store)
            self._cleanups[name] = clean_up

    def commit(self, transaction: Transaction) -> None:
        for step in self._steps:
            step(transaction)

    def clean_up(self) -> None:
        with uncancellable():
            for clean_up in self._cleanups.values():
                clean_up(self.store)


_current: ContextVar[Publication | None] = ContextVar("publication", default=None)


@contextmanager
def publishing(store: Store) -> Iterator[Publication]:
    """Publish what the block has added once it ends, or nothing if it raises.

    A block inside another adds to the outer one's publication, as a nested transaction does.
    """
    if (outer := _current.get()) and outer.store is store:
        yield outer
        return
    with ExitStack() as locks:
        publication = Publication(store, locks)
        token = _current.set(publication)
        try:
            yield publication
            store.transact(publication.commit)
        except UnreachableError:
            # Cleaning up would wait for the server again. The next holder of the lock does it.
            raise
        except BaseException:
            with suppress(StoreError):
                publication.clean_up()
            raise
        finally:
            _current.reset(token)
        publication.clean_up()
