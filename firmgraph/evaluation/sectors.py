"""Splits that hold out a whole sector, to show what links of other sectors do for its firms."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.cluster.hierarchy import cut_tree, ward

from firmgraph.domain.firms import Firm
from firmgraph.domain.wording import counted
from firmgraph.errors import ModelError
from firmgraph.evaluation.splits import Split
from firmgraph.models.linalg.matrices import l2_normalise_rows, one_hot
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.similarity import category_codes
from firmgraph.runtime.arrays import Indices, Mask, Pairs

INDUSTRIES_NAMED = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class SectorSplit(Split):
    """A split whose test firms are all those of one sector."""

    number: int

    def subsets(self, links: Pairs) -> dict[str, Mask]:
        within = np.asarray(self.is_test[links].all(axis=1))
        return {"within_sector": within, f"within_sector_{self.number}": within}

    def note(self) -> str:
        industries = Counter(firm.industry for firm in compress(self.full.firms, self.is_test))
        largest = "; ".join(name for name, _ in industries.most_common(INDUSTRIES_NAMED))
        within = self.is_test[self.full.links[self.relation]].all(axis=1).sum()
        return (
            f"Sector {self.number} has {counted(self.is_test.sum(), 'firm')}, with "
            f"{counted(within, 'link')} among them, "
            f"and leaves {len(self.seen.links[self.relation]):,} to train on. "
            f"The largest of its {counted(len(industries), 'industry', 'industries')}: {largest}."
        )


def assign_sectors(firms: Sequence[Firm], encoder: Encoder, count: int) -> Indices:
    """Each firm's sector, from 1, or 0 if it has no industry.

    Industries are grouped by Ward's clustering of their firms' mean embedding. Links play no part.
    """
    codes = category_codes([firm.industry for firm in firms])
    if codes.max() < count:
        industries = counted(codes.max(), "industry", "industries")
        raise ModelError(f"The firms have {industries}, too few for {count} sectors.")
    vectors = encoder.firm_vectors(firms)
    has_profile = np.asarray(vectors.any(axis=1))
    if not has_profile[codes > 0].any():
        raise ModelError("Sectors are found from profiles, and no firm with an industry has one.")
    centred = (vectors - vectors[has_profile].mean(axis=0)) * has_profile[:, None]
    means = l2_normalise_rows((one_hot(codes).T @ centred)[1:])
    sectors: Indices = np.append(0, cut_tree(ward(means), count).ravel() + 1)[codes]
    return sectors
