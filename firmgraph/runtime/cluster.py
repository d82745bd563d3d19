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
    """Inside the block, `parallel_map` uses the Ray cluster at this address, if there is one."""
    token = _address.set(address)
    try:
        yield
    finally:
        _address.reset(token)


def parallel_map(
    work: Callable[[Part], Result],
    parts: Sequence[Part],
    local_map: Callable[[Callable[[Part], Result], Sequence[Part]], Iterator[Result]] = map,
) -> Iterator[Result]:
    """The result of `work` for each part, in order: on Ray if in use, else from `local_map`.

    The parts are the same wherever they run.
    """
    address = _address.get()
    if address and parts:
        return _map_on_ray(address, work, parts)
    return local_map(work, parts)


class _Actor(Generic[Part, Result]):
    """A Ray actor that applies `work` to parts.

    It lives for the whole computation, so a model that `work` loads is loaded once.
    """

    def __init__(self, work: Any) -> None:
        import ray

        self._work: Callable[[Part], Result] = pickle.loads(ray.get(work))

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        outcomes = [
            pickle.dumps(self._result_or_error(pickle.loads(part))) for part in batch["part"]
        ]
        return {"position": batch["position"], "outcome": outcomes}

    def _result_or_error(self, part: Part) -> Result | FirmgraphError:
        try:
            return self._work(part)
        except FirmgraphError as error:
            return error


def _map_on_ray(
    address: str, work: Callable[[Part], Result], parts: Sequence[Part]
) -> Iterator[Result]:
    """Yield the results in the order of the parts, whatever order they arrive in."""
    import ray
    import ray.data
    from ray.exceptions import RayError

    arrived: dict[int, Any] = {}
    next_position = 0
    try:
        # Ray itself would go on trying a wrong address for many minutes.
        if match := re.fullmatch(r"(?:ray://)?\[?(.+?)\]?:(\d{1,5})", address):
            host, port = match.groups()
            socket.create_connection((host, int(port)), timeout=10).close()
        if not ray.is_initialized():
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        for row in _result_dataset(work, parts).iter_rows():
            arrived[row["position"]] = pickle.loads(row["outcome"])
            while next_position in arrived:
                outcome = arrived.pop(next_position)
                if isinstance(outcome, FirmgraphError):
                    raise outcome
                yield outcome
                next_position += 1
    except (OSError, ValueError, RayError) as error:
        cause = str(error).strip().splitlines()[-1].rstrip(".")
        raise ModelError(f"The Ray cluster at {address} could not be used: {cause}.") from error


def _result_dataset(work: Callable[[Part], Result], parts: Sequence[Part]) -> Any:
    """A lazy Ray dataset of pickled outcomes, with one actor for each GPU or group of cores."""
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    resources = ray.cluster_resources()
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    gpus = int(resources.get("GPU", 0))
    cores = min(
        CORES_PER_ACTOR, *(node["Resources"].get("CPU") or CORES_PER_ACTOR for node in nodes)
    )
    actors = min(gpus or int(resources.get("CPU", 0) // cores), len(parts))
    if not actors:
        raise ModelError("The Ray cluster has no CPU or GPU to run on.")
    rows = [
        {"position": position, "part": pickle.dumps(part)} for position, part in enumerate(parts)
    ]
    return ray.data.from_items(rows, override_num_blocks=len(rows)).map_batches(
        _Actor,
        fn_constructor_args=[ray.put(pickle.dumps(work))],
        # From one up, so that work starts even while others hold part of the cluster.
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=actors, initial_size=actors),
        batch_size=1,
        num_gpus=1 if gpus else 0,
        num_cpus=0 if gpus else cores,
    )
