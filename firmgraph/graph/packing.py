"""A table as compressed JSON, so that it fits in one property of a node."""

import json
import zlib

import pandas as pd

from firmgraph.tables.frames import missing_as_none


def pack_table(table: pd.DataFrame) -> bytes:
    cells = missing_as_none(table).to_dict("list")
    return zlib.compress(json.dumps(cells).encode(), 1)


def unpack_table(data: bytes | None) -> pd.DataFrame:
    return pd.DataFrame(json.loads(zlib.decompress(data)) if data else {})
