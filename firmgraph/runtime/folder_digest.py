"""A hash of a folder's files, which is cheap to ask for again."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from firmgraph.errors import ModelError
from firmgraph.runtime.disk_cache import disk_cached


def folder_digest(folder: Path, cache_folder: Path) -> str:
    """A hash of the names and contents of all files but hidden ones, such as git's.

    A file is read again only when its size or times change. A copy has the same hash.
    """
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    names = [name for name in names if not any(part.startswith(".") for part in name.parts)]

    def read(stamps: list[str]) -> Iterator[dict[str, bytes]]:
        for stamp in stamps:
            with files[stamp].open("rb") as file:
                yield {stamp: hashlib.file_digest(file, "sha256").digest()}

    try:
        files = {_stamp(folder / name): folder / name for name in names}
        digests = disk_cached(cache_folder / "digests.sqlite", "sha256", list(files), read)
    except OSError as error:
        raise ModelError(f"The folder {folder} cannot be read: {error}") from error
    listing = [(name.as_posix(), digest) for name, digest in zip(names, digests, strict=True)]
    return hashlib.sha256(repr(listing).encode()).hexdigest()[:16]


def _stamp(file: Path) -> str:
    status = file.stat()
    # A copy can keep the time of modification, but not that of the change of status.
    return repr((str(file.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
