"""A file's bytes as text."""

from pathlib import Path

import chardet

from firmgraph.errors import InputError

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
ENCODINGS = (*UNICODE, "cp1252", "gb18030", "big5")
MAX_FILE_BYTES = 500_000_000


def checked_size(path: Path, limit: int) -> None:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is over the limit of {limit // 10**6} MB; split it.")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def decode(path: Path, encoding: str | None) -> tuple[str, str]:
    checked_size(path, MAX_FILE_BYTES)
    data = path.read_bytes()
    encoding = (
        encoding
        or chardet.detect(
            data, include_encodings=ENCODINGS, max_bytes=MAX_FILE_BYTES, no_match_encoding="utf-8"
        )["encoding"]
    )
    if not encoding:
        raise InputError(f"{path} is not a text file; save it as CSV.")
    try:
        return data.decode(encoding).removeprefix("\ufeff"), encoding
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} cannot be read as {encoding}; name its encoding with --encoding."
        ) from error
