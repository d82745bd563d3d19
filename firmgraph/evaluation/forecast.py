"""A split in time: the graph as it was known on a day, and the links that began soon after."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np

from firmgraph.domain.relations import Relation
from firmgraph.domain.wording import counted
from firmgraph.errors import ModelError
from firmgraph.evaluation.splits import Split
from firmgraph.models.core.periods import NO_START, Window, day_number, day_of
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.matrices import entries
from firmgraph.runtime.arrays import Indices, Mask, Pairs


@dataclass(frozen=True, eq=False, kw_only=True)
class ForecastSplit(Split):
    """`full` is the graph of that day plus the added links. The test firms gained one of them."""

    before: Snapshot
    added: Pairs
    # How many more added links involve a firm that had neither a profile nor a link on that day.
    unknown_links: int

    @classmethod
    def between(
        cls, relation: Relation, snapshot: Snapshot, until: date, through: date
    ) -> "ForecastSplit":
        """The split for the links that began after `until`, up to and including `through`."""
        periods = snapshot.periods.get(relation)
        if periods is None or (periods.starts == NO_START).all():
            raise ModelError(f"A forecast needs dated links, and no {relation} link has a start.")
        starts = periods.starts[periods.starts != NO_START]
        span = f"The graph's {relation} links begin from {day_of(starts.min())}"
        span += f" to {day_of(starts.max())}."

        before = snapshot.until(day_number(until))
        added = periods.begun_in(Window(day_number(until) + 1, day_number(through)))
        added = added[~before.has_link(relation, added)]
        window = f"after {until} and by {through}"
        if not len(added):
            raise ModelError(f"No {relation} link was added {window}; choose other days. {span}")

        # That any other firm is in the graph at all says that it will gain a link.
        is_known = ~before.blank
        is_measured = is_known[added].all(axis=1)
        if not is_measured.any():
            raise ModelError(
                f"Every {relation} link added {window} involves a firm that had neither a profile "
                f"nor a link before. {span}"
            )
        positions = np.cumsum(is_known) - 1
        before = Snapshot(
            [firm for firm, known in zip(before.firms, is_known, strict=True) if known],
            {other: positions[pairs] for other, pairs in before.links.items()},
            periods={
                other: dated._replace(pairs=positions[dated.pairs])
                for other, dated in before.periods.items()
                if len(dated.pairs)
            },
        )
        added = positions[added[is_measured]]
        links = np.concatenate([before.links[relation], added])
        return cls(
            relation,
            replace(before, links={**before.links, relation: links}),
            np.isin(np.arange(len(before)), added),
            before=before,
            added=added,
            unknown_links=int((~is_measured).sum()),
        )

    @cached_property
    def seen(self) -> Snapshot:
        return self.before

    def firms_to_rank(self, limit: int) -> Indices:
        """A random sample of all firms, as large as it takes to have `limit` test firms.

        A list of the test firms alone would give away who gains a link.
        """
        shuffled = np.random.default_rng(0).permutation(len(self.full))
        return np.sort(shuffled[np.cumsum(self.is_test[shuffled]) <= limit])

    def subsets(self, links: Pairs) -> dict[str, Mask]:
        resumed = entries(self.before.ever_known[self.relation.forward], links) > 0
        return {"never_seen": ~resumed, "resumed": resumed}

    def note(self) -> str:
        counts = {name: mask.sum() for name, mask in self.subsets(self.added).items()}
        added = counted(len(self.added), "link was", "links were")
        unknown = counted(self.unknown_links, "more involves", "more involve")
        return (
            f"{added} added among {self.is_test.sum():,} of the "
            f"{len(self.full):,} firms known on that day: {counts['never_seen']:,} never seen "
            f"before and {counts['resumed']:,} resumed. {unknown} a firm "
            "of which nothing was known. Such links are left out."
        )
