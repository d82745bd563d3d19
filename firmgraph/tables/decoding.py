"""A file's bytes as text, within the limits on size."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import chardet

from firmgraph.errors import InputError

UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# cp932 and cp949 are Shift-JIS and EUC-KR as Windows writes them.
ENCODINGS = (*UNICODE_ENCODINGS, "cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949")
MAX_FILE_BYTES = 2_000_000_000
MAX_LINE_BYTES = 16_000_000
BLOCK_BYTES = 1_000_000
# Half of what chardet reads. The other half is left for later lines that are not ASCII.
HEAD_BYTES = 100_000
_LINE_END = re.compile(b"[\r\n]")


def check_size(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is over the limit of {limit // 10**6:,} MB; split it.")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def check_unpacked_size(name: object, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name} unpacks to over the limit of {MAX_FILE_BYTES // 10**6:,} MB.")


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    """Opens a text file, gzipped or not, and detects its encoding if none is given.

    Line ends of every kind read as a newline.
    """
    check_size(path)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            sample = _encoding_sample(path, file)  # type: ignore[arg-type]
            # The end-of-file mark of DOS, which OFAC still writes, makes a short file look binary.
            sample = sample.removesuffix(b"\n\x1a")
            guess = chardet.detect(sample, include_encodings=ENCODINGS, no_match_encoding="utf-8")
            encoding = encoding or guess["encoding"]
            if not encoding:
                raise InputError(f"{path} is not a text file, or its name has the wrong ending.")
            file.seek(0)
            yield io.TextIOWrapper(file, encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} cannot be read as {encoding}; name its encoding with --encoding."
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {cause}.") from error


def read_text(path: Path, encoding: str | None) -> str:
    """The whole text of a file, without its byte order mark."""
    check_size(path, MAX_FILE_BYTES // 4)
    with open_text(path, encoding) as text:
        return text.read().removeprefix("\ufeff")


def clean_lines(text: Iterable[str]) -> Iterator[str]:
    # Web pages leave no-break spaces in text, and fixed-width exports leave NULs.
    return (line.lstrip("\ufeff").replace("\xa0", " ").replace("\0", "") for line in text)


def _encoding_sample(path: Path, file: IO[bytes]) -> bytes:
    """The bytes to detect the encoding from: the start, and the later lines that are not ASCII.

    The first accent may come at the very end. Since all is read, the size limits are checked too.
    """
    sample = b""
    size = 0
    line_length = 0
    while block := file.read(BLOCK_BYTES):
        block += file.readline(BLOCK_BYTES)
        size += len(block)
        check_unpacked_size(path, size)
        # A line that is this long spans blocks.
        first_end = _LINE_END.search(block)
        line_length += first_end.start() if first_end else len(block)
        if line_length > MAX_LINE_BYTES:
            raise InputError(f"{path} has a line over the limit of {MAX_LINE_BYTES // 10**6} MB.")
        if first_end:
            line_length = len(block) - 1 - max(block.rfind(b"\n"), block.rfind(b"\r"))
        if not sample:
            line_end = block.find(b"\n", HEAD_BYTES)
            sample = block if line_end == -1 else block[: line_end + 1]
            block = block[len(sample) :]
        if len(sample) < 2 * HEAD_BYTES and not block.isascii():
            lines = block.splitlines(keepends=True)
            sample += b"".join(line for line in lines if not line.isascii())
    return sample
