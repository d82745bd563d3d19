"""A query's values that are no plain cell: maps, lists, points and bytes."""

import json
import math
from typing import Any


def as_cell(value: Any) -> Any:
    """The value as one cell of a table: itself, or JSON if it has parts."""
    if isinstance(value, dict | list | tuple):
        return as_json(value)
    return _json_value(value) if isinstance(value, bytes | bytearray) else value


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(_json_value(value), ensure_ascii=False, indent=indent, default=str)


def _json_value(value: Any) -> Any:
    """The value in JSON's own types. A point becomes a map, and bytes become hexadecimal."""
    match value:
        case dict():
            return {name: _json_value(item) for name, item in value.items()}
        case tuple() if hasattr(value, "srid"):
            return _json_value({**dict(zip("xyz", value, strict=False)), "srid": value.srid})
        case list() | tuple():
            return list(map(_json_value, value))
        case bytes() | bytearray():
            return value.hex()
        # JSON has no infinity or NaN, so they become null, as in JavaScript.
        case float() if not math.isfinite(value):
            return None
    return value
