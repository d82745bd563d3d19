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
    """Its collaboration links are the pairs labelled "yes": annotated, or known to collaborate."""

    # A row for each label of the pair shown as a, b. An unknown field is empty.
    labels: pd.DataFrame

    @classmethod
    def of(cls, snapshot: Snapshot, labels: pd.DataFrame) -> "LabelledSnapshot":
        linked = np.unique(np.sort(pairs_of(labels[labels["answer"] == "yes"]), axis=1), axis=0)
        return cls(snapshot.firms, {**snapshot.links, Relation.COLLABORATION: linked}, labels)

    @classmethod
    def from_rows(cls, snapshot: Snapshot, rows: Iterable[Mapping[str, Any]]) -> "LabelledSnapshot":
        at = snapshot.position
        present = [
            (at[row["a"]], at[row["b"]], *(row[name] or "" for name in COLUMNS[2:]))
            for row in rows
            if row["a"] in at and row["b"] in at
        ]
        labels = pd.DataFrame(present, columns=COLUMNS).astype({"annotated": bool})
        return cls.of(snapshot, labels.sort_values(COLUMNS, ignore_index=True))

    @cached_property
    def fingerprint(self) -> str:
        described = super().fingerprint + self.labels.to_csv()
        return hashlib.sha256(described.encode()).hexdigest()[:16]

    def is_known(self, relation: Relation, pairs: Pairs) -> Mask:
        return entries(self._labelled, pairs) > 0

    def top_candidates(self, firms: Indices, role: Role, scores: Floats, size: int) -> Shortlist:
        """A firm is no news as a partner if the two already trade, or have a label, a "no" too."""
        if role is Role.PARTNER:
            for known in (self._labelled, self.known[Role.SUPPLIER], self.known[Role.CUSTOMER]):
                scores[known[firms].nonzero()] = -np.inf
        return super().top_candidates(firms, role, scores, size)

    def without_fold(self, relation: Relation, group: int) -> Self:
        kept = self.labels[pair_folds(pairs_of(self.labels)) != group]
        return replace(super().without_fold(relation, group), labels=kept)

    def without_links_of(self, firms: Indices) -> Self:
        kept = labels_without_firms(self.labels, firms)
        return replace(super().without_links_of(firms), labels=kept)

    @cached_property
    def _labelled(self) -> sparse.csr_array:
        return adjacency_matrix(both_orders(pairs_of(self.labels)), len(self))


def pairs_of(labels: pd.DataFrame) -> Pairs:
    return labels[["a", "b"]].to_numpy(np.int64)


def labels_without_firms(labels: pd.DataFrame, firms: Indices) -> pd.DataFrame:
    """The labels in which none of these firms takes part."""
    kept: Mask = np.asarray(~np.isin(pairs_of(labels), firms).any(axis=1))
    return labels.loc[kept]


def flip_directions(table: pd.DataFrame, swapped: Mask) -> pd.DataFrame:
    """Labels or answers as they read with those pairs shown the other way round."""
    return table.assign(
        direction=table["direction"].mask(swapped, table["direction"].map(flip_direction))
    )
