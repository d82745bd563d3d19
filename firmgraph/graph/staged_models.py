"""A trained model's file, which replaces the saved one exactly if its run is published.

No transaction covers both files and Neo4j. So the file is first staged in a folder named after its
run, and whoever next needs the models moves it into place or deletes it.
"""

import shutil
from pathlib import Path

from firmgraph.graph import runs
from firmgraph.graph.publication import Publication
from firmgraph.graph.store import Store

_LOCK = "trainings"
_STAGED = ".staged-"


def staging_folder(publication: Publication, run: str) -> Path:
    """A new folder for the file of a run that is being published."""
    publication.lock(_LOCK, _resolve_staged)
    folder = _folder(publication.store) / f"{_STAGED}{run}"
    folder.mkdir()
    return folder


def published_folder(store: Store) -> Path:
    """The folder of the saved models, with those of every published training in place."""
    if _staged_folders(store):
        with store.lock(_LOCK):
            _resolve_staged(store)
    return _folder(store)


def _resolve_staged(store: Store) -> None:
    for staged in _staged_folders(store):
        if runs.is_published(store, staged.name.removeprefix(_STAGED)):
            for file in list(staged.iterdir()):
                file.replace(staged.parent / file.name)
        shutil.rmtree(staged)


def _staged_folders(store: Store) -> list[Path]:
    return list(_folder(store).glob(f"{_STAGED}*"))


def _folder(store: Store) -> Path:
    return store.workspace.subfolder("models")
