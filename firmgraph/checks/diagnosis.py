"""The outcome of one check."""

from typing import Literal, NamedTuple

from firmgraph.runtime.hardware import GB


class Diagnosis(NamedTuple):
    # A warning is about something that works, but worse than it could.
    status: Literal["ok", "warning", "problem"]
    found: str
    advice: str = ""


def gigabytes(size: float) -> str:
    return f"{size / GB:,.1f} GB" if size >= GB else f"{size / GB:.2f} GB"
