"""A relation's links over time, as matrices: which ever held, how lately and for how long."""

from functools import cached_property

import numpy as np
from scipy import sparse

from firmgraph.domain.relations import Relation
from firmgraph.models.core.periods import NO_END, NO_START, Periods
from firmgraph.models.core.snapshot import Snapshot

YEAR = 365
_NO_PERIODS = Periods(np.zeros((0, 2), np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64))


class Recency:
    """Ages are counted back from the day that the data reach. Undated links are in `ever` alone."""

    def __init__(self, relation: Relation, snapshot: Snapshot) -> None:
        self._symmetric = relation.symmetric
        self._size = len(snapshot)
        self._periods = periods = snapshot.periods.get(relation, _NO_PERIODS)
        now = periods.latest_day()
        self._has_ended = periods.ends < NO_END
        self._years_since_end = np.maximum(now - periods.ends, 0) / YEAR
        self._years_since_start = np.maximum(now - periods.starts, 0) / YEAR
        self.ever = snapshot.ever_known[relation.forward]

    def ended(self, half_life: float = np.inf) -> sparse.csr_array:
        """The periods that are over, each counting half as much for every `half_life` years."""
        return self._matrix(self._has_ended * 0.5 ** (self._years_since_end / half_life))

    def begun(self, half_life: float) -> sparse.csr_array:
        """The periods, each counting half as much for every `half_life` years since it began."""
        return self._matrix(0.5 ** np.minimum(self._years_since_start / half_life, 100))

    @cached_property
    def years_held(self) -> sparse.csr_array:
        has_start = self._periods.starts > NO_START
        return self._matrix(has_start * (self._years_since_start - self._years_since_end))

    def _matrix(self, values: np.ndarray) -> sparse.csr_array:
        cells = self._periods.pairs.T.astype(np.int32)
        matrix = sparse.csr_array((values.astype(np.float32), cells), (self._size, self._size))
        matrix.eliminate_zeros()
        return matrix + matrix.T if self._symmetric else matrix
