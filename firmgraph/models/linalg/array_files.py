"""Arrays and JSON metadata in one safetensors file. Loading one never runs code."""

import json
import uuid
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from scipy import sparse

from firmgraph.errors import ModelError

SPARSE_PARTS = ("data", "indices", "indptr")


def save(file: Path, arrays: Mapping[str, Any], metadata: Mapping[str, Any]) -> None:
    """Writes dense and sparse arrays atomically: readers see the old file or the new one."""
    flat: dict[str, Any] = {}
    shapes = {}
    for name, array in arrays.items():
        if sparse.issparse(array):
            shapes[name] = array.shape
            flat |= {f"{name}/{part}": getattr(array, part) for part in SPARSE_PARTS}
        else:
            flat[name] = np.ascontiguousarray(array)
    header = json.dumps({"notes": metadata, "sparse": shapes})
    temporary = file.with_name(f".{uuid.uuid4().hex}")
    try:
        save_file(flat, temporary, {"header": header, "crc32": _checksum(flat, header)})
        temporary.replace(file)
    except (OSError, SafetensorError) as error:
        raise ModelError(f"{file} could not be written: {error}.") from error
    finally:
        temporary.unlink(missing_ok=True)


def load(file: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arrays and metadata that `save` wrote. Raises ModelError if missing or damaged."""
    try:
        with safe_open(file, "numpy") as opened:
            stored = opened.metadata()
            arrays = {name: opened.get_tensor(name) for name in list(opened.keys())}
        if _checksum(arrays, stored["header"]) != stored["crc32"]:
            raise SafetensorError("wrong checksum")
    except (OSError, SafetensorError, KeyError, TypeError) as error:
        raise ModelError(f"{file} is damaged; run `firmgraph train` again.") from error
    header = json.loads(stored["header"])
    for name, shape in header["sparse"].items():
        parts = tuple(arrays.pop(f"{name}/{part}") for part in SPARSE_PARTS)
        arrays[name] = sparse.csr_array(parts, shape=tuple(shape))
    return arrays, header["notes"]


def _checksum(arrays: Mapping[str, Any], header: str) -> str:
    checksum = zlib.crc32(header.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name], checksum)
    return str(checksum)
