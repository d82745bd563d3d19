"""The pairs whose answer a model was shown in training, as hashes of their firms' ids."""

import hashlib

import numpy as np

from firmgraph.domain.relations import Relation
from firmgraph.models.core.labelled import LabelledSnapshot, label_pairs
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.runtime.arrays import Mask, Pairs

# Any large odd number keeps the hashes of (a, b) and (b, a) apart.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def of_snapshot(snapshot: Snapshot, relation: Relation) -> np.ndarray:
    """The hashes of the relation's known links or, where the snapshot has labels, of those."""
    if isinstance(snapshot, LabelledSnapshot) and relation.spec.typed:
        pairs = label_pairs(snapshot.labels)
    else:
        pairs = snapshot.links[relation]
    return np.unique(_hashes(snapshot, relation, pairs))


def contains(hashes: np.ndarray, snapshot: Snapshot, relation: Relation, pairs: Pairs) -> Mask:
    """Whether each pair of this snapshot is among those that `of_snapshot` hashed, of any other."""
    return np.isin(_hashes(snapshot, relation, pairs), hashes)


def _hashes(snapshot: Snapshot, relation: Relation, pairs: Pairs) -> np.ndarray:
    digests = (hashlib.blake2b(firm.id.encode(), digest_size=8).digest() for firm in snapshot.firms)
    ends = np.frombuffer(b"".join(digests), "<u8")[pairs]
    if relation.symmetric:
        ends = np.sort(ends, axis=1)
    return np.asarray(ends[:, 0] * _MULTIPLIER + ends[:, 1])
