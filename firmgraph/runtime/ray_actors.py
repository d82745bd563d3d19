"""The actors that a Ray cluster has room for, and the hardware that they get."""

from collections.abc import Mapping, Sequence
from functools import cache
from time import monotonic
from typing import Any, NamedTuple

from firmgraph import settings
from firmgraph.errors import ModelError
from firmgraph.runtime.hardware import Hardware
from firmgraph.runtime.progress import log, progress

CORES_PER_ACTOR = 4
# How long an autoscaler is given to start a node.
SCALE_UP_MINUTES = 15
POLL_SECONDS = 1
_GPU_TYPE = "accelerator_type:"


class ActorPlan(NamedTuple):
    # What each actor reserves.
    gpus: int
    cores: int
    # How many the running nodes have room for.
    capacity: int
    gpu_types: tuple[str, ...] = ()


def plan_actors(nodes: Sequence[Mapping[str, float]], device: str | None) -> ActorPlan:
    """An actor for each GPU, or else for each group of cores, given each node's resources.

    A chosen device decides which, even if no running node has it.
    """
    gpus = sum(int(node.get("GPU", 0)) for node in nodes)
    if device == "gpu" or (gpus and not device):
        types = {
            key.removeprefix(_GPU_TYPE)
            for node in nodes
            for key in node
            if key.startswith(_GPU_TYPE) and node.get("GPU")
        }
        return ActorPlan(1, 0, gpus, tuple(sorted(types)))
    node_cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    # With no node to go by, one core is a request that any kind of node can meet.
    cores = min(CORES_PER_ACTOR, *node_cores) if node_cores else 1
    return ActorPlan(0, cores, sum(count // cores for count in node_cores))


def actor_plan() -> ActorPlan:
    """The plan for the connected cluster. If that has scaled to zero, it is asked for a node."""
    import ray

    plan = _current_plan()
    if plan.capacity:
        return plan
    resource = "GPU" if plan.gpus else "CPU"
    log.info("The Ray cluster has no %s now, so its autoscaler is asked for one.", resource)
    # An autoscaler starts a node when it sees a task that has none to run on.
    task = ray.remote(lambda: None).options(num_gpus=plan.gpus, num_cpus=plan.cores).remote()
    if not _wait(task, f"Waiting for a Ray node with a {resource}", SCALE_UP_MINUTES * 60):
        raise ModelError(
            f"The Ray cluster has no {resource}, and started no node with one "
            f"in {SCALE_UP_MINUTES} minutes."
        )
    return _current_plan()


@cache
def actor_hardware(gpus: int, cores: int, gpu_types: tuple[str, ...]) -> Hardware:
    """What such an actor finds. Of several types of GPU, it is the one with the least room."""
    import ray

    found: list[Hardware] = []
    for gpu_type in gpu_types or (None,):
        # The task's process ends with it, so that it keeps none of the GPU's memory.
        probe = ray.remote(max_calls=1)(_node_hardware)
        task = probe.options(num_gpus=gpus, num_cpus=cores, accelerator_type=gpu_type).remote()
        _wait(task, "Asking the Ray cluster for its hardware")
        found.append(ray.get(task))
    for failure in {each.gpu_failure for each in found} - {""}:
        log.warning("A GPU of the Ray cluster fails (%s), so its actor runs on the CPU.", failure)
    return min(found, key=lambda each: (each.is_gpu, each.memory / each.bytes_per_weight))


def _node_hardware() -> Hardware:
    from firmgraph.runtime.devices import local_hardware

    return local_hardware()


def _current_plan() -> ActorPlan:
    import ray

    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    running = [node["Resources"] for node in nodes if node["Alive"]]
    return plan_actors(running, settings.ray_device())


def _wait(task: Any, label: str, seconds: float = float("inf")) -> bool:
    """Whether the task ended in time. The job can be cancelled meanwhile."""
    import ray

    deadline = monotonic() + seconds
    try:
        with progress(label) as bar:
            while not ray.wait([task], timeout=POLL_SECONDS)[0]:
                if monotonic() > deadline:
                    return False
                bar.update(0)
        return True
    finally:
        # A task that is left waiting would go on asking the autoscaler for a node.
        ray.cancel(task)
