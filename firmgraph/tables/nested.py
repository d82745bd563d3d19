"""A query's values that are no plain cell: maps, lists, points and bytes."""

import json
from typing import Any


def as_json_value(value: Any) -> Any:
    """The value in JSON's own types. A point becomes a map, and bytes become hexadecimal."""
    match value:
        case dict():
            return {name: as_json_value(item) for name, item in value.items()}
        case tuple() if hasattr(value, "srid"):
            return {**dict(zip("xyz", value, strict=False)), "srid": value.srid}
        case list() | tuple():
            return list(map(as_json_value, value))
        case bytes() | bytearray():
            return value.hex()
    return value


def as_cell(value: Any) -> Any:
    """The value as one cell of a table: itself, or JSON if it has parts."""
    plain = as_json_value(value)
    if isinstance(plain, list | dict):
        return json.dumps(plain, ensure_ascii=False, default=str)
    return plain
