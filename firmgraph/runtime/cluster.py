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
from firmgraph.runtime.hardware import Hardware
from firmgraph.runtime.ray_actors import actor_hardware, actor_plan

Part = TypeVar("Part")
Result = TypeVar("Result")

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


def ray_address() -> str | None:
    return _address.get()


def parallel_hardware() -> Hardware:
    """The hardware that the work of `parallel_map` gets: a Ray actor's, or this computer's."""
    if address := _address.get():
        with _connected(address):
            plan = actor_plan()
            return actor_hardware(plan.gpus, plan.cores, plan.gpu_types)
    from firmgraph.runtime.devices import local_hardware

    return local_hardware()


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


@contextmanager
def _connected(address: str) -> Iterator[None]:
    """Connect to the cluster, and turn Ray's errors in the block into a ModelError."""
    import ray
    from ray.exceptions import RayError

    try:
        # Ray itself would go on trying a wrong address for many minutes.
        if match := re.fullmatch(r"(?:ray://)?\[?(.+?)\]?:(\d{1,5})", address):
            host, port = match.groups()
            socket.create_connection((host, int(port)), timeout=10).close()
        if not ray.is_initialized():
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        yield
    except (OSError, ValueError, RayError) as error:
        cause = str(error).strip().splitlines()[-1].rstrip(".")
        raise ModelError(f"The Ray cluster at {address} could not be used: {cause}.") from error


def _map_on_ray(
    address: str, work: Callable[[Part], Result], parts: Sequence[Part]
) -> Iterator[Result]:
    """Yield the results in the order of the parts, whatever order they arrive in."""
    arrived: dict[int, Any] = {}
    next_position = 0
    with _connected(address):
        for row in _result_dataset(work, parts).iter_rows():
            arrived[row["position"]] = pickle.loads(row["outcome"])
            while next_position in arrived:
                outcome = arrived.pop(next_position)
                if isinstance(outcome, FirmgraphError):
                    raise outcome
                yield outcome
                next_position += 1


def _result_dataset(work: Callable[[Part], Result], parts: Sequence[Part]) -> Any:
    """A lazy Ray dataset of pickled outcomes, with one actor for each GPU or group of cores."""
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    plan = actor_plan()
    rows = [
        {"position": position, "part": pickle.dumps(part)} for position, part in enumerate(parts)
    ]
    return ray.data.from_items(rows, override_num_blocks=len(rows)).map_batches(
        _Actor,
        fn_constructor_args=[ray.put(pickle.dumps(work))],
        # From one up, so that work starts even while others hold part of the cluster. Beyond
        # the running nodes, so that an autoscaler can add more.
        compute=ray.data.ActorPoolStrategy(
            min_size=1, max_size=len(parts), initial_size=min(plan.capacity, len(parts))
        ),
        batch_size=1,
        num_gpus=plan.gpus,
        num_cpus=plan.cores,
    )
