"""Checks of this computer: its device, its build of torch, its memory and its disks."""

import os
import shutil
import warnings
from pathlib import Path

import psutil

from firmgraph import settings
from firmgraph.checks.diagnosis import Diagnosis, gigabytes
from firmgraph.graph.server import MIN_FREE_BYTES
from firmgraph.runtime.hardware import GB, Hardware

# Neo4j, the encoder and a training run together.
ADVISED_MEMORY = 4 * GB
ADVISED_FREE_MEMORY = 2 * GB
ADVISED_FREE_DISK = 2 * GB


def hardware() -> Hardware:
    from firmgraph.runtime.devices import local_hardware

    return local_hardware()


def device(found: Hardware) -> Diagnosis:
    if found.gpu_failure:
        return Diagnosis(
            "warning",
            f"The GPU fails ({found.gpu_failure}), so models run on the CPU.",
            "If it is busy, end what uses it. If it has no kernel image, install a build of torch "
            "for it: CUDA 12.6 has the V100, P100 and GTX 10xx. FIRMGRAPH_DEVICE=cpu skips it.",
        )
    precision = {"native": "bfloat16", "emulated": "emulated bfloat16", "none": "float32"}
    memory = f" with {gigabytes(found.memory)}" if found.is_gpu else ""
    chosen = ", as FIRMGRAPH_DEVICE says" if settings.device() else ""
    return Diagnosis("ok", f"{found.name}{memory}, in {precision[found.bfloat16]}{chosen}.")


def torch_build() -> Diagnosis:
    import torch

    # With an old driver torch also warns, which the row says more briefly.
    with warnings.catch_warnings(action="ignore"):
        sees_gpu = torch.cuda.is_available()
    build = f"torch {torch.__version__}"
    if torch.version.cuda:
        build += f", for CUDA {torch.version.cuda}"
    if sees_gpu:
        build += f", with kernels for {' '.join(torch.cuda.get_arch_list())}"
    if sees_gpu or not shutil.which("nvidia-smi") or settings.device() == "cpu":
        return Diagnosis("ok", f"{build}.")
    advice = "Install a CUDA build of torch."
    if torch.version.cuda:
        advice = (
            f"Check that nvidia-smi lists a GPU and CUDA {torch.version.cuda.partition('.')[0]} or "
            "later, and that CUDA_VISIBLE_DEVICES does not hide it."
        )
    return Diagnosis("warning", f"{build}. It sees no GPU, but nvidia-smi is installed.", advice)


def memory() -> Diagnosis:
    ram = psutil.virtual_memory()
    found = f"{gigabytes(ram.available)} free of {gigabytes(ram.total)}."
    if ram.total < ADVISED_MEMORY:
        advice = f"Keep to small graphs, or use a computer with {gigabytes(ADVISED_MEMORY)}."
        return Diagnosis("warning", found, advice)
    if ram.available < ADVISED_FREE_MEMORY:
        return Diagnosis("warning", found, "Close other programs before you train.")
    return Diagnosis("ok", found)


def disk(folder: Path, variable: str) -> Diagnosis:
    """Whether the folder can be written or made, and has room. `variable` moves it."""
    existing = nearest_existing(folder)
    elsewhere = f"set {variable} to another folder"
    if not existing.is_dir():
        return Diagnosis("problem", f"{existing} is not a folder.", f"Move it, or {elsewhere}.")
    if not os.access(existing, os.W_OK | os.X_OK):
        advice = f"Make it writable, or {elsewhere}."
        return Diagnosis("problem", f"{existing} cannot be written.", advice)
    free = shutil.disk_usage(existing).free
    found = f"{gigabytes(free)} free at {folder}."
    if free >= ADVISED_FREE_DISK:
        return Diagnosis("ok", found)
    advice = f"Free some space there, or {elsewhere}."
    return Diagnosis("problem" if free < MIN_FREE_BYTES else "warning", found, advice)


def nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if os.path.lexists(path))
