"""The similarity index on disk. A few changes to a large graph update it, and more rebuild it."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from firmgraph.domain.firms import Firm
from firmgraph.errors import ModelError
from firmgraph.models.linalg import array_files
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.mention_roles import ANY_ROLE, NAMED_ROLES
from firmgraph.models.text.nearest import NEIGHBOUR_CONFIGS, Nearest
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.models.text.tfidf import Vocabulary
from firmgraph.runtime.arrays import Indices

# Raise it when anything that the index is built from changes, such as the role classifier.
CACHE_FORMAT = 5
# Under any other name, the file that an earlier release wrote would be left behind.
CACHE_FILE = "likeness.safetensors"
# An update keeps the vocabulary and the mean embedding, which a few firms among many hardly move.
MIN_FIRMS_TO_UPDATE = 5_000
MAX_CHANGED_SHARE = 0.02
_CACHED_FIELDS = ("centre", "embeddings", "tfidf", "activities")


class _Stored(NamedTuple):
    # It has no firms, only a key for each.
    similarity: SimilarityIndex
    keys: Indices


def cached_index(firms: Sequence[Firm], encoder: Encoder, exact: bool = False) -> SimilarityIndex:
    """The index of these firms. If `exact`, it is the one that building it anew would give."""
    keys = np.frombuffer(b"".join(map(_key, firms)), np.int64)
    index = None
    if stored := _load(encoder):
        is_same = np.array_equal(keys, stored.keys)
        if is_same and not (exact and stored.similarity.changes):
            return replace(stored.similarity, firms=firms)
        if not exact and len(firms) >= MIN_FIRMS_TO_UPDATE:
            position = {key: i for i, key in enumerate(stored.keys.tolist())}
            earlier = np.array([position.get(key, -1) for key in keys.tolist()])
            if stored.similarity.changes_with(earlier) <= MAX_CHANGED_SHARE * len(firms):
                index = stored.similarity.updated(firms, earlier)
    index = index or SimilarityIndex.build(firms, encoder)
    _save(index, keys)
    return index


def _key(firm: Firm) -> bytes:
    """A hash of the fields that the stored arrays depend on."""
    text = "\0".join([firm.id, firm.industry, *firm.names, "", *firm.profiles])
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:8]


def _settings(encoder: Encoder) -> str:
    return f"{CACHE_FORMAT} {NEIGHBOUR_CONFIGS} {encoder.identity}"


def _load(encoder: Encoder) -> _Stored | None:
    try:
        arrays, metadata = array_files.load(encoder.cache_folder / CACHE_FILE)
    except ModelError:
        return None
    if metadata.get("settings") != _settings(encoder):
        return None
    index = SimilarityIndex(
        (),
        encoder,
        vocabulary=Vocabulary(metadata["terms"], arrays["idf"]),
        mention_roles={role: arrays[f"named as {role}"] for role in (*NAMED_ROLES, ANY_ROLE)},
        nearest={
            name: Nearest(arrays[f"{name} firms"], arrays[f"{name} similarities"])
            for name in NEIGHBOUR_CONFIGS
        },
        changes=metadata["changes"],
        **{name: arrays[name] for name in _CACHED_FIELDS},
    )
    return _Stored(index, arrays["keys"])


def _save(index: SimilarityIndex, keys: Indices) -> None:
    arrays: dict[str, Any] = {name: getattr(index, name) for name in _CACHED_FIELDS}
    arrays |= {"keys": keys, "idf": index.vocabulary.idf}
    arrays |= {f"named as {role}": matrix for role, matrix in index.mention_roles.items()}
    for name, nearest in index.nearest.items():
        arrays |= {f"{name} firms": nearest.firms, f"{name} similarities": nearest.similarities}
    metadata = {
        "settings": _settings(index.encoder),
        "terms": index.vocabulary.terms,
        "changes": index.changes,
    }
    array_files.save(index.encoder.cache_folder / CACHE_FILE, arrays, metadata)
