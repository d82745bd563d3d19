"""Uploaded files on disk, for as long as they are being read."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from streamlit.runtime.uploaded_file_manager import UploadedFile

from firmgraph.errors import InputError


@contextmanager
def saved(uploads: Sequence[UploadedFile]) -> Iterator[list[Path]]:
    """Each keeps its name, which tells its format. The browser chose it, so it is no path."""
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for place, upload in enumerate(uploads):
            name = re.sub(r"[/\\\0]", "_", upload.name).lstrip(".")[-80:] or "upload"
            files.append(file := Path(folder, str(place), name))
            file.parent.mkdir()
            file.write_bytes(upload.getvalue())
        try:
            yield files
        except InputError as error:
            raise InputError(re.sub(rf"{re.escape(folder)}.\d+.", "", str(error))) from error
