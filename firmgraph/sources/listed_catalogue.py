"""The listed firms, kept as a Parquet file so that only the first fetch has to derive them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from firmgraph.errors import SourceError
from firmgraph.runtime.progress import log, progress
from firmgraph.sources.listed_download import Manifest, verified_files
from firmgraph.sources.listed_table import ListedFirm

# Raise it with any change to how firms or their keys are derived.
TABLE_VERSION = 2


class Catalogue(NamedTuple):
    firms: list[ListedFirm]
    # From each blocking key to the positions of the firms that have it.
    blocks: dict[str, list[int]]

    def block(self, keys: Iterable[str]) -> set[int]:
        return {number for key in keys for number in self.blocks.get(key, ())}


def load_catalogue(manifest: Manifest) -> Catalogue:
    """Downloads and derives whatever is not in the cache yet."""
    try:
        manifest.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(manifest.folder / "download.lock"):
            files = verified_files(manifest)
            # A table of some files is never taken for that of all.
            made_of = [TABLE_VERSION, *(manifest.blobs[file.stem] for file in files)]
            digest = hashlib.sha256(repr(made_of).encode()).hexdigest()[:16]
            table = _cached_table(manifest.folder / f"firms-{digest}.parquet", files)
    except OSError as error:
        raise SourceError(
            f"The listed firms cannot be kept in {manifest.folder} ({error.strerror or error})."
        ) from error
    columns = [table[name].to_pylist() for name in ListedFirm._fields]
    blocks = defaultdict(list)
    for number, keys in enumerate(table["keys"].to_pylist()):
        for key in keys:
            blocks[key].append(number)
    return Catalogue(list(map(ListedFirm._make, zip(*columns, strict=True))), blocks)


def _cached_table(file: Path, sources: Sequence[Path]) -> pa.Table:
    """A table that is missing, cut off or damaged is derived again."""
    try:
        return pq.ParquetFile(file, page_checksum_verification=True).read()
    except (OSError, pa.ArrowException):
        log.debug("Deriving %s", file)
    # These import scipy, which a fetch from the cache does not need.
    from firmgraph.sources.listed_firms import firms_from
    from firmgraph.sources.listed_repairs import read_listings

    firms = firms_from(read_listings(progress("Reading listings", sources, unit="file")))
    columns = {name: [getattr(firm, name) for firm in firms] for name in ListedFirm._fields}
    keys = [sorted(firm.blocking_keys()) for firm in progress("Indexing", firms, unit="firm")]
    table = pa.table(columns | {"keys": keys})
    for outdated in file.parent.glob("firms-*.parquet"):
        outdated.unlink()
    pq.write_table(table, file, write_page_checksum=True)
    return table
