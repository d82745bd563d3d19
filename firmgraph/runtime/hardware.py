"""A description of what models run on. Choices that depend on hardware are functions of it."""

from dataclasses import dataclass
from typing import Literal

GB = 10**9
Bfloat16 = Literal["native", "emulated", "none"]


@dataclass(frozen=True)
class Hardware:
    # As torch names it: cpu, cuda, mps or xpu.
    device: str
    # The bytes of that device's memory which models may use.
    memory: int
    bfloat16: Bfloat16 = "none"
    name: str = "CPU"
    # Why a GPU that torch can see is not used, if one is not.
    gpu_failure: str = ""

    @property
    def is_gpu(self) -> bool:
        return self.device != "cpu"

    @property
    def bytes_per_weight(self) -> int:
        """The size of a language model's numbers: 2 for bfloat16, and 4 for float32.

        A GPU such as the T4 has no room for a useful model in float32, so it emulates bfloat16.
        float16 would be faster there, but overflows in models that were trained in bfloat16.
        """
        return 4 if self.bfloat16 == "none" else 2
