"""Training checkpoints on disk, so that an interrupted run resumes where it stopped."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from firmgraph.errors import ModelError
from firmgraph.models.linalg import array_files

MAX_FILES = 200

# Arrays and metadata.
Checkpoint = tuple[Mapping[str, Any], Mapping[str, Any]]


class Checkpoints:
    def __init__(self, cache_folder: Path, inputs: str) -> None:
        """Opens the checkpoint folder, and deletes all but the newest files.

        A checkpoint is used only by a training run with the same `inputs`.
        """
        self._folder = cache_folder / "checkpoints"
        self._inputs = inputs
        self._folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            files = sorted(self._folder.iterdir(), key=lambda file: file.stat().st_mtime)
            for file in files[:-MAX_FILES]:
                file.unlink()

    def load(self, name: str) -> Checkpoint | None:
        """The checkpoint, or None if it is missing or damaged."""
        try:
            return array_files.load(self._file(name))
        except ModelError:
            return None

    def save(self, name: str, checkpoint: Checkpoint) -> None:
        array_files.save(self._file(name), *checkpoint)

    def load_or_compute(self, name: str, compute: Callable[[], Checkpoint]) -> Checkpoint:
        checkpoint = self.load(name)
        if checkpoint is None:
            checkpoint = compute()
            self.save(name, checkpoint)
        return checkpoint

    def _file(self, name: str) -> Path:
        key = hashlib.sha256(f"{self._inputs} {name}".encode()).hexdigest()[:24]
        return self._folder / f"{key}.safetensors"
