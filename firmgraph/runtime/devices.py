"""What this computer runs models on. Importing it imports torch."""

import torch


def best_device() -> str:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator.type if accelerator else "cpu"


def fastest_dtype(device: str) -> torch.dtype:
    """bfloat16 where the device supports it natively, else float32.

    Emulated bfloat16 is several times slower than float32.
    """
    cpu = torch.cpu.get_capabilities()
    native = {
        "cpu": cpu.get("avx512_bf16") or cpu.get("amx_bf16"),
        "cuda": torch.cuda.is_available() and torch.cuda.is_bf16_supported(False),
        "mps": True,
    }
    return torch.bfloat16 if native.get(device) else torch.float32
