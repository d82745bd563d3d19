"""A table as one property of a node."""

import json
import zlib

import pandas as pd


def packed(table: pd.DataFrame) -> bytes:
    cells = table.astype(object).where(table.notna(), None).to_dict("list")
    return zlib.compress(json.dumps(cells).encode(), 1)


def unpacked(data: bytes | None) -> pd.DataFrame:
    return pd.DataFrame(json.loads(zlib.decompress(data)) if data else {})
