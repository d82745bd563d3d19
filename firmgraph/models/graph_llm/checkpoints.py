"""The steps of one training, on disk, so that an interrupted run goes on where it stopped."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from firmgraph.errors import ModelError
from firmgraph.models.linalg import array_files

KEPT_FILES = 200

Saved = tuple[Mapping[str, Any], Mapping[str, Any]]


class Checkpoints:
    def __init__(self, cache_folder: Path, inputs: str) -> None:
        """A checkpoint is used only by a training whose `inputs` are the same."""
        self._folder = cache_folder / "checkpoints"
        self._inputs = inputs
        self._folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            files = sorted(self._folder.iterdir(), key=lambda file: file.stat().st_mtime)
            for file in files[:-KEPT_FILES]:
                file.unlink()

    def load(self, name: str) -> Saved | None:
        """A damaged one is as good as none."""
        try:
            return array_files.load(self._file(name))
        except ModelError:
            return None

    def save(self, name: str, saved: Saved) -> None:
        array_files.save(self._file(name), *saved)

    def once(self, name: str, compute: Callable[[], Saved]) -> Saved:
        if not (saved := self.load(name)):
            self.save(name, saved := compute())
        return saved

    def _file(self, name: str) -> Path:
        key = hashlib.sha256(f"{self._inputs} {name}".encode()).hexdigest()[:24]
        return self._folder / f"{key}.safetensors"
