"""The files in a folder or a zip file."""

import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from firmgraph.errors import InputError
from firmgraph.tables.decoding import check_size, check_unpacked_size
from firmgraph.tables.sheet import library_errors

SUFFIXES = (
    *(".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".parquet"),
    *(".json", ".jsonl", ".ndjson", ".gz"),
)
ZIP = ".zip"
# An export keeps in `extras` what is not to be loaded, and a Mac adds the other to its zip files.
IGNORED_FOLDERS = ("extras", "__MACOSX")
MAX_MEMBERS = 5_000


class Contents(NamedTuple):
    # The files to read.
    files: list[Path]
    # From the name of each other entry to why it is not read.
    others: dict[str, str]


def folder_contents(folder: Path) -> Contents:
    contents = Contents([], {})
    for entry in sorted(folder.iterdir()):
        if _is_hidden(entry.name):
            continue
        if entry.is_dir():
            contents.others[str(entry)] = "is a folder inside a folder, and has to be given itself"
        elif entry.is_file() and entry.suffix.lower() in (*SUFFIXES, ZIP):
            contents.files.append(entry)
        elif entry.is_file() and entry.stat().st_size:
            contents.others[str(entry)] = "is not of a format that is read from a folder"
    return _checked(folder, contents)


@contextmanager
def unzipped(path: Path) -> Iterator[Contents]:
    """A zip file's tables in a temporary folder. Errors name them as if `path` were the folder."""
    check_size(path)
    with tempfile.TemporaryDirectory() as folder:
        with library_errors(path, "a zip file"), zipfile.ZipFile(path) as archive:
            contents = _extract(archive, path, Path(folder))
        try:
            yield _checked(path, contents)
        except InputError as error:
            raise InputError(str(error).replace(folder, str(path))) from error


def _extract(archive: zipfile.ZipFile, path: Path, folder: Path) -> Contents:
    members = [
        (PurePosixPath(member.filename.replace("\\", "/")), member)
        for member in archive.infolist()
        if member.file_size
    ]
    members = [pair for pair in members if not any(map(_is_hidden, pair[0].parts))]
    if len(members) > MAX_MEMBERS:
        raise InputError(f"{path} holds more than {MAX_MEMBERS:,} files.")
    # No member unpacks to more than the size that it states.
    check_unpacked_size(path, sum(member.file_size for _, member in members))
    counts = Counter(inner.name.casefold() for inner, _ in members)
    contents = Contents([], {})
    for inner, member in sorted(members, key=lambda pair: pair[0]):
        # The member's folders are never made, so nothing can be written outside this one.
        name = inner.name if counts[inner.name.casefold()] == 1 else " - ".join(inner.parts)
        name = name.replace("/", "_").replace(":", "_")
        # Vendors' feeds are zipped .txt files.
        if inner.suffix.lower() not in (*SUFFIXES, ".txt"):
            contents.others[str(path / name)] = "is not of a format that is read from a zip file"
            continue
        if member.flag_bits & 1:
            raise InputError(f"{path} has a password; unpack it first.")
        with archive.open(member) as packed, (folder / name).open("xb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        contents.files.append(folder / name)
    return contents


def _is_hidden(name: str) -> bool:
    return name in IGNORED_FOLDERS or (name != ".." and name.startswith((".", "~")))


def _checked(path: Path, contents: Contents) -> Contents:
    if not contents.files:
        raise InputError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}.")
    return contents
