"""Where the parts of a large computation run: in this process, or on a Ray cluster."""

import importlib.util
import logging
import pickle
import re
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from firmgraph.errors import FirmgraphError, InputError, ModelError

Part = TypeVar("Part")
Result = TypeVar("Result")
CORES_PER_ACTOR = 4

_address: ContextVar[str | None] = ContextVar("ray address", default=None)


def checked_address(address: str | None) -> str | None:
    if address and not importlib.util.find_spec("ray"):
        raise InputError("Ray is not installed; install firmgraph[ray].")
    # To Ray, this word means starting a cluster, which then calls outside addresses.
    if address == "local":
        raise InputError("Give the address of a running Ray cluster, or auto.")
    return address


@contextmanager
def using_ray(address: str | None) -> Iterator[None]:
    """Inside, `spread` uses the cluster at this address."""
    token = _address.set(address)
    try:
        yield
    finally:
        _address.reset(token)


def parallel_map(
    work: Callable[[Part], Result],
    parts: Sequence[Part],
    here: Callable[[Callable[[Part], Result], Sequence[Part]], Iterator[Result]] = map,
) -> Iterator[Result]:
    """The result of each part, in order. The parts are the same wherever they run."""
    address = _address.get()
    return _on_actors(address, work, parts) if address and parts else here(work, parts)


class _Actor(Generic[Part, Result]):
    """Lives for the whole computation, so a model that `work` loads is loaded once."""

    def __init__(self, work: Any) -> None:
        import ray

        self._work: Callable[[Part], Result] = pickle.loads(ray.get(work))

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        outcomes = [pickle.dumps(self._outcome(pickle.loads(part))) for part in batch["part"]]
        return {"place": batch["place"], "outcome": outcomes}

    def _outcome(self, part: Part) -> Result | FirmgraphError:
        try:
            return self._work(part)
        except FirmgraphError as error:
            return error


def _on_actors(
    address: str, work: Callable[[Part], Result], parts: Sequence[Part]
) -> Iterator[Result]:
    import ray
    import ray.data
    from ray.exceptions import RayError

    arrived: dict[int, Any] = {}
    due = 0
    try:
        # Ray itself would go on trying a wrong address for many minutes.
        if place := re.fullmatch(r"(?:ray://)?\[?(.+?)\]?:(\d{1,5})", address):
            socket.create_connection((place[1], int(place[2])), timeout=10).close()
        if not ray.is_initialized():
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        for row in _dataset(work, parts).iter_rows():
            arrived[row["place"]] = pickle.loads(row["outcome"])
            while due in arrived:
                if isinstance(outcome := arrived.pop(due), FirmgraphError):
                    raise outcome
                yield outcome
                due += 1
    except (OSError, ValueError, RayError) as error:
        cause = str(error).strip().splitlines()[-1].rstrip(".")
        raise ModelError(f"The Ray cluster at {address} could not be used: {cause}.") from error


def _dataset(work: Callable[[Part], Result], parts: Sequence[Part]) -> Any:
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    resources, nodes = ray.cluster_resources(), ray.nodes()  # type: ignore[no-untyped-call]
    gpus = int(resources.get("GPU", 0))
    cores = min(CORES_PER_ACTOR, *(n["Resources"].get("CPU") or CORES_PER_ACTOR for n in nodes))
    actors = min(gpus or int(resources.get("CPU", 0) // cores), len(parts))
    if not actors:
        raise ModelError("The Ray cluster has no CPU or GPU to run on.")
    rows = [{"place": place, "part": pickle.dumps(part)} for place, part in enumerate(parts)]
    return ray.data.from_items(rows, override_num_blocks=len(rows)).map_batches(
        _Actor,
        fn_constructor_args=[ray.put(pickle.dumps(work))],
        # From one up, so that work starts even while others hold part of the cluster.
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=actors, initial_size=actors),
        batch_size=1,
        num_gpus=1 if gpus else 0,
        num_cpus=0 if gpus else cores,
    )
