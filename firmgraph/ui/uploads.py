"""Uploaded files on disk, for as long as they are being read."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from streamlit.runtime.uploaded_file_manager import UploadedFile

from firmgraph.errors import InputError


@contextmanager
def temporary_files(uploads: Sequence[UploadedFile]) -> Iterator[list[Path]]:
    """Write the uploads to a temporary folder, and yield their paths.

    Each keeps its name, which tells its format. The name comes from the browser, so it is sanitised
    and never used as a path.
    """
    with tempfile.TemporaryDirectory() as folder:
        files: list[Path] = []
        for index, upload in enumerate(uploads):
            name = re.sub(r"[/\\\0]", "_", upload.name).lstrip(".")[-80:] or "upload"
            if any(file.name == name for file in files):
                # Settings and reports go by a file's name.
                stem, dot, endings = name.partition(".")
                name = f"{stem} ({index + 1}){dot}{endings}"
            file = Path(folder, str(index), name)
            file.parent.mkdir()
            file.write_bytes(upload.getvalue())
            files.append(file)
        try:
            yield files
        except InputError as error:
            # Name the file as the user knows it, without the temporary folder.
            raise InputError(re.sub(rf"{re.escape(folder)}.\d+.", "", str(error))) from error
