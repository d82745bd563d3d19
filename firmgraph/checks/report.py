"""Runs every check, each whatever has become of the others."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from firmgraph import settings
from firmgraph.checks import computer, model_files, services
from firmgraph.checks.diagnosis import Diagnosis
from firmgraph.errors import FirmgraphError
from firmgraph.graph.store import first_line
from firmgraph.runtime.hardware import Hardware
from firmgraph.runtime.progress import progress
from firmgraph.settings import Workspace

_DEVICE_ADVICE = "Correct or unset FIRMGRAPH_DEVICE, and see the row for torch."
_FILES_ADVICE = "Check the model's name, and delete its files if they are damaged."
_FOLDER_ADVICE = "Set {} to a folder that you can write."


def report(workspace: str | None) -> pd.DataFrame:
    """A row of `check, status, found, advice` for each check."""
    # Each check, with the advice to give if it raises an error.
    checks: dict[str, tuple[Callable[[], Diagnosis], str]] = {
        "device": (lambda: computer.device(computer.hardware()), _DEVICE_ADVICE),
        "torch": (computer.torch_build, "Install torch again."),
        "memory": (computer.memory, "Check that the system's memory figures can be read."),
        "encoder": (model_files.encoder, _FILES_ADVICE),
        "name tagger": (model_files.name_tagger, _FILES_ADVICE),
        "role classifier": (model_files.role_classifier, _FILES_ADVICE),
        "language model": (_language_model, _FILES_ADVICE),
        "graph-llm backbone": (lambda: _on_the_device(model_files.backbone), _FILES_ADVICE),
        "endpoint": (
            services.endpoint,
            "Check that it runs, and check FIRMGRAPH_LLM_URL, FIRMGRAPH_LLM and FIRMGRAPH_LLM_KEY.",
        ),
        "home folder": _disk(settings.home, "FIRMGRAPH_HOME"),
        "cache folder": _disk(settings.download_cache, "FIRMGRAPH_CACHE"),
        "model folder": _disk(model_files.hub_cache, "HF_HOME"),
        "temp folder": _disk(lambda: Path(tempfile.gettempdir()), "TMPDIR"),
        "neo4j": (
            lambda: services.neo4j(Workspace.choose(workspace)),
            "For your own server, check that it runs, and check the NEO4J_ settings. For a "
            "private one, check the workspace's name and the files in its folder neo4j.",
        ),
    }
    rows = [(name, *_outcome(*checks[name])) for name in progress("Checking", checks, unit="check")]
    return pd.DataFrame(rows, columns=["check", *Diagnosis._fields])


def _outcome(check: Callable[[], Diagnosis], advice: str) -> Diagnosis:
    try:
        return check()
    except Exception as error:  # Whatever is broken, the other rows are still wanted.
        # Advice to resume is for a job.
        cause = re.sub(r"; the answers so far are kept.*", ".", first_line(error))
        if not isinstance(error, FirmgraphError):
            cause = f"{type(error).__name__}: {cause}"
        # A library or a server may quote what it was given.
        for secret in settings.secrets():
            cause = cause.replace(secret, "…")
        return Diagnosis("problem", cause, advice)


def _disk(folder: Callable[[], Path], variable: str) -> tuple[Callable[[], Diagnosis], str]:
    return lambda: computer.disk(folder(), variable), _FOLDER_ADVICE.format(variable)


def _language_model() -> Diagnosis:
    if settings.has_llm_endpoint():
        return Diagnosis("ok", f"{settings.llm_name() or 'A model'} at FIRMGRAPH_LLM_URL.")
    return _on_the_device(model_files.language_model)


def _on_the_device(check: Callable[[Hardware], Diagnosis]) -> Diagnosis:
    try:
        hardware = computer.hardware()
    except Exception:  # The row for the device has it.
        return Diagnosis("warning", "It depends on the device.", "Mend the device first.")
    return check(hardware)
