"""A snapshot with collaboration labels. The supply and competitor models never get one."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from firmgraph.domain.labels import FIELDS, flip_direction
from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.core.snapshot import Snapshot, both_orders, pair_folds
from firmgraph.models.linalg.matrices import adjacency_matrix, entries
from firmgraph.runtime.arrays import Floats, Indices, Mask, Pairs

COLUMNS = ["a", "b", *FIELDS, "annotated", "stratum", "annotation_id"]


@dataclass(frozen=True, eq=False)
class LabelledSnapshot(Snapshot):
    """A snapshot whose collaboration links are the pairs labelled "yes".

    A label comes from an annotation or from a known collaboration.
    """

    # One row per label, with the direction relative to the order (a, b). Unknown fields are empty.
    labels: pd.DataFrame

    @classmethod
    def from_labels(cls, snapshot: Snapshot, labels: pd.DataFrame) -> "LabelledSnapshot":
        """Adds labels, whose `a` and `b` are firm positions, to a snapshot."""
        linked = np.unique(np.sort(label_pairs(labels[labels["answer"] == "yes"]), axis=1), axis=0)
        links = {**snapshot.links, Relation.COLLABORATION: linked}
        periods, filed = snapshot.periods, snapshot.filing_periods
        return cls(snapshot.firms, links, labels, periods=periods, filing_periods=filed)

    @classmethod
    def from_rows(cls, snapshot: Snapshot, rows: Iterable[Mapping[str, Any]]) -> "LabelledSnapshot":
        """Adds labels that name firms by id, skipping those whose firms the snapshot lacks."""
        position = snapshot.position
        present = [
            (position[row["a"]], position[row["b"]], *(row[name] or "" for name in COLUMNS[2:]))
            for row in rows
            if row["a"] in position and row["b"] in position
        ]
        labels = pd.DataFrame(present, columns=COLUMNS).astype({"annotated": bool})
        return cls.from_labels(snapshot, labels.sort_values(COLUMNS, ignore_index=True))

    @cached_property
    def fingerprint(self) -> str:
        content = super().fingerprint + self.labels.to_csv()
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def is_known(self, relation: Relation, pairs: Pairs) -> Mask:
        return entries(self._labelled, pairs) > 0

    def top_candidates(self, firms: Indices, role: Role, scores: Floats, size: int) -> Shortlist:
        """Also leaves out, as partners, firms that already trade or have any label, even "no"."""
        if role is Role.PARTNER:
            for known in (self._labelled, self.known[Role.SUPPLIER], self.known[Role.CUSTOMER]):
                scores[known[firms].nonzero()] = -np.inf
        return super().top_candidates(firms, role, scores, size)

    def without_fold(self, relation: Relation, fold: int) -> Self:
        remaining = self.labels[pair_folds(label_pairs(self.labels)) != fold]
        return replace(super().without_fold(relation, fold), labels=remaining)

    def without_links_of(self, firms: Indices) -> Self:
        remaining = labels_without_firms(self.labels, firms)
        return replace(super().without_links_of(firms), labels=remaining)

    @cached_property
    def _labelled(self) -> sparse.csr_array:
        return adjacency_matrix(both_orders(label_pairs(self.labels)), len(self))


def label_pairs(labels: pd.DataFrame) -> Pairs:
    return labels[["a", "b"]].to_numpy(np.int64)


def labels_without_firms(labels: pd.DataFrame, firms: Indices) -> pd.DataFrame:
    """The labels in which none of these firms takes part."""
    keep: Mask = np.asarray(~np.isin(label_pairs(labels), firms).any(axis=1))
    return labels.loc[keep]


def flip_directions(table: pd.DataFrame, swapped: Mask) -> pd.DataFrame:
    """A copy of a table of labels or answers, with the direction flipped in the `swapped` rows."""
    return table.assign(
        direction=table["direction"].mask(swapped, table["direction"].map(flip_direction))
    )
