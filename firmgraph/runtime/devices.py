"""What this computer runs models on. Importing it imports torch."""

from dataclasses import replace
from functools import cache

import psutil
import torch

from firmgraph import settings
from firmgraph.errors import ModelError
from firmgraph.runtime.hardware import Bfloat16, Hardware
from firmgraph.runtime.progress import log

# Apple's GPU shares the computer's memory with everything else.
APPLE_MEMORY_SHARE = 2 / 3
# Only CUDA and XPU raise torch.OutOfMemoryError. Apple's GPU and the CPU raise a RuntimeError.
OUT_OF_MEMORY_MESSAGES = ("out of memory", "Invalid buffer size", "can't allocate memory")


def local_hardware() -> Hardware:
    """The device that FIRMGRAPH_DEVICE names, else a GPU that works, else the CPU."""
    return _hardware_for(settings.device())


def best_device() -> str:
    return local_hardware().device


def fastest_dtype(device: str) -> torch.dtype:
    """bfloat16 where the device supports it natively, else float32.

    Emulated bfloat16 is several times slower than float32.
    """
    hardware = _cpu() if device == "cpu" else _hardware_for(device)
    return torch.bfloat16 if hardware.bfloat16 == "native" else torch.float32


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and any(m in str(error) for m in OUT_OF_MEMORY_MESSAGES)
    )


@cache
def _hardware_for(chosen: str | None) -> Hardware:
    if chosen == "cpu":
        return _cpu()
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if chosen and (not accelerator or accelerator.type != chosen):
        raise ModelError(f"FIRMGRAPH_DEVICE is {chosen}, but torch finds no such device.")
    if not accelerator:
        return _cpu()
    # torch calls a GPU available even if this build has no kernels for it.
    if not (failure := _trial_failure(accelerator.type, torch.float32)):
        return _gpu(accelerator.type)
    if chosen:
        raise ModelError(f"FIRMGRAPH_DEVICE is {chosen}, but that device fails ({failure}).")
    log.warning(
        "The GPU fails (%s), so models run on the CPU; `firmgraph doctor` says what to do.", failure
    )
    return replace(_cpu(), gpu_failure=failure)


def _trial_failure(device: str, dtype: torch.dtype) -> str:
    """The error of a small computation on the device. Empty if there is none."""
    try:
        ones = torch.ones(8, 8, device=device, dtype=dtype)
        # Reading the result waits for the device, whose errors are asynchronous.
        (ones @ ones).softmax(dim=1).sum().item()
    except Exception as error:  # Each backend has errors of its own.
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return ""


def _cpu() -> Hardware:
    features = torch.cpu.get_capabilities()
    is_native = features.get("avx512_bf16") or features.get("amx_bf16")
    return Hardware("cpu", psutil.virtual_memory().total, "native" if is_native else "none")


def _gpu(device: str) -> Hardware:
    bfloat16: Bfloat16 = "native"
    if _trial_failure(device, torch.bfloat16):
        bfloat16 = "none"
    elif device == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False):
        bfloat16 = "emulated"
    if device == "mps":
        memory = int(psutil.virtual_memory().total * APPLE_MEMORY_SHARE)
        return Hardware(device, memory, bfloat16, "Apple GPU")
    properties = torch.get_device_module(device).get_device_properties()
    return Hardware(device, properties.total_memory, bfloat16, properties.name)
