"""The tables in a JSON or JSON Lines file."""

import json
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from firmgraph.errors import InputError
from firmgraph.tables.decoding import clean_lines, open_text, read_text
from firmgraph.tables.sheet import MAX_COLUMNS, Rows, Sheet, cell_text, listed

HEADER_KEYS = ("fields", "columns", "header", "headers")
ROW_KEYS = ("data", "rows", "values")

Objects = Iterable[tuple[int, dict[str, Any]]]

# Numbers keep their digits, since they may be ids.
_parse = partial(json.loads, parse_int=str, parse_float=Decimal)


def read_json_lines(path: Path, encoding: str | None) -> Sheet:
    with open_text(path, encoding) as text:
        encoding = text.encoding

    def objects() -> Objects:
        with open_text(path, encoding) as text:
            for number, line in enumerate(clean_lines(text), 1):
                try:
                    # Unpacking raises TypeError for JSON that is not an object.
                    yield number, {**_parse(line.strip() or "{}")}
                except (ValueError, TypeError, RecursionError):
                    raise InputError(f"{path}, row {number}: not a JSON object.") from None

    return Sheet(str(path), _object_rows(objects), encoding)


def read_json(path: Path, encoding: str | None) -> list[Sheet]:
    """Each table in the document. If there are several, each is named by its keys, as a sheet."""
    with open_text(path, encoding) as text:
        encoding = text.encoding
        lines = list(islice(filter(str.strip, clean_lines(text)), 2))
    if len(lines) != 1 and all(map(_is_object, lines[:1])):
        return [read_json_lines(path, encoding)]
    outside: list[str] = []
    try:
        document = _parse(read_text(path, encoding))
        tables = dict(_find_tables(document, "", outside))
    except ValueError as error:
        raise InputError(f"{path} cannot be read as JSON: {error}.") from error
    except RecursionError:
        raise InputError(f"{path} cannot be read as JSON: it is nested too deeply.") from None
    if not tables:
        # A single row.
        tables, outside = {"": _list_rows([document] if document else [])}, []
    notes = (f"Keys outside the table, not used: {listed(outside)}.",) if outside else ()
    return [
        Sheet(f"{path} [{keys}]" if len(tables) > 1 else str(path), rows, encoding, notes=notes)
        for keys, rows in tables.items()
    ]


def _is_object(line: str) -> bool:
    try:
        return isinstance(_parse(line), dict)
    except (ValueError, RecursionError):
        return False


def _find_tables(value: Any, keys: str, outside: list[str]) -> Iterator[tuple[str, Rows]]:
    """Each table in a value, with the keys that lead to it. Other keys are added to `outside`."""

    def below(key: str) -> str:
        # A slash would read as a folder in the table's name.
        return cell_text(f"{keys}.{key}" if keys else key).replace("/", " ")

    if isinstance(value, list) and value and (not keys or isinstance(value[0], dict | list)):
        yield keys, _list_rows(value)
    elif not isinstance(value, dict) or not value:
        outside.append(keys)
    elif parts := _header_and_row_keys(value):
        header, rows = (value[key] for key in parts)
        names = [item.get("name") if isinstance(item, dict) else item for item in header]
        outside += [below(key) for key in value if key not in parts]
        yield keys, _list_rows([names, *rows], first_number=0)
    elif (objects := _as_objects(value)) is not None:
        yield keys, _list_rows(objects)
    else:
        for key, item in value.items():
            yield from _find_tables(item, below(key), outside)


def _header_and_row_keys(value: dict[str, Any]) -> tuple[str, str] | None:
    """The two keys of a table that has its header apart, as SEC's list of tickers does."""
    lists = {key.lower(): key for key, item in value.items() if isinstance(item, list)}
    header = next((lists[key] for key in HEADER_KEYS if key in lists), None)
    rows = next((lists[key] for key in ROW_KEYS if key in lists), None)
    if header and rows and all(isinstance(row, list) for row in value[rows]):
        return header, rows
    return None


def _as_objects(value: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The rows of an object that has a key for each row, or for each column. Otherwise None."""
    items = list(value.values())
    if all(isinstance(item, list) and not _is_nested(item) for item in items):
        if len(set(map(len, items))) > 1 or not items[0]:
            return None
        return [dict(zip(value, row, strict=True)) for row in zip(*items, strict=True)]
    if not all(isinstance(item, dict) for item in items):
        return None
    # Rows have keys in common, and the parts of a wrapper do not.
    if not set(items[0]).intersection(*items) or (len(items) == 1 and _wraps(items[0])):
        return None
    if all(_are_positions(item) for item in items):
        if any(isinstance(cell, dict) for cell in items[0].values()):
            return None
        # pandas writes each column as an object, by row number.
        numbers = dict.fromkeys(chain.from_iterable(items))
        return [{key: item.get(number) for key, item in value.items()} for number in numbers]
    if _are_positions(value) or all(key in item.values() for key, item in value.items()):
        return items
    column = "key" if any(key.lower() == "id" for item in items for key in item) else "id"
    return [{column: key} | item for key, item in value.items()]


def _is_nested(items: Iterable[Any]) -> bool:
    return any(isinstance(item, dict | list) for item in items)


def _wraps(value: dict[str, Any]) -> bool:
    """Whether an object has a table inside, and so is no row."""
    return any(
        isinstance(item, dict) or (isinstance(item, list) and _is_nested(item))
        for item in value.values()
    )


def _are_positions(keys: Iterable[str]) -> bool:
    """Whether the keys number rows from 0. Other numbers are ids."""
    return "0" in keys and all(map(str.isdecimal, keys))


def _list_rows(items: list[Any], first_number: int = 1) -> Rows:
    """The rows of a list of objects, of lists, or of single values."""
    if any(isinstance(item, dict) for item in items):
        objects = [item if isinstance(item, dict) else {"": item} for item in items]
        return _object_rows(lambda: enumerate(objects, 1))
    return (
        (number, list(map(cell_text, item if isinstance(item, list) else [item])))
        for number, item in enumerate(items, first_number)
    )


def _object_rows(objects: Callable[[], Objects]) -> Rows:
    """A header of all the objects' keys, then a row for each object. They are read twice."""
    # Any object may bring a new key.
    keys: dict[str, Any] = {}
    for _, record in objects():
        keys |= dict.fromkeys(record)
        if len(keys) > MAX_COLUMNS:
            break
    yield 0, list(map(cell_text, keys))
    for number, record in objects():
        yield number, [cell_text(record.get(key)) for key in keys]
