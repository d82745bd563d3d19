"""The links and products that began, ended or moved between two dates or imports."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from firmgraph.analysis.link_changes import between_days, between_states, holds
from firmgraph.analysis.moments import Interval
from firmgraph.analysis.portfolio import Portfolio
from firmgraph.domain.changes import BEGAN, ENDED, MOVED
from firmgraph.domain.currencies import with_currency
from firmgraph.domain.link_details import PRODUCT
from firmgraph.domain.relations import MATCH, Relation
from firmgraph.domain.wording import counted
from firmgraph.graph import link_history, neighbours, reviews
from firmgraph.graph.link_history import Without
from firmgraph.graph.series import Series
from firmgraph.graph.store import Row, Store

_FIELDS = [name for relation in Relation for name in with_currency(relation.quantities)]
VALUE_COLUMNS = [f"{name}_{when}" for name in _FIELDS for when in ("before", "after")]
COLUMNS = ["change", "date", "relation", "type", "tier", "firm_a", "firm_b", "name_a", "name_b"]
COLUMNS += [PRODUCT, *VALUE_COLUMNS, "note"]
ORDER = ["tier", "change", "relation", "name_a", "name_b", PRODUCT, "date"]
_ENDS = ("firm_a", "firm_b")


class Comparison:
    """Compares links at the two ends of an interval."""

    def __init__(self, store: Store, series: Series, interval: Interval) -> None:
        self._store = store
        self._interval = interval
        self._before = Without(store, series, interval.before.hidden)
        self._after = Without(store, series, interval.after.hidden)
        # The relation of each link that the interval covers, by its edge.
        self.covered: dict[str, Relation] = {}

    def of_graph(self, relations: Sequence[Relation]) -> Iterator[Row]:
        involved = self._before.involved | self._after.involved
        for relation in relations:
            for row in link_history.links_that_vary(self._store, relation, involved):
                yield from self._compare(relation, row)[0]

    def of_firms(
        self, firms: Sequence[str], relations: Sequence[Relation], tiers: int, downstream: bool
    ) -> Iterator[Row]:
        """The firms' own links, and then those of their suppliers or customers, tier by tier.

        A firm is in a tier if the link that leads to it holds at either end, or changes between.
        Its ownership links are in that tier too.
        """
        edges, reached, frontier = set(), set(firms), list(firms)
        onward, far_end = ("-[]->", "b") if downstream else ("<-[]-", "a")

        def links(relation: Relation, ids: list[str], ends: str = "-[]-") -> Iterable[Row]:
            return link_history.links_of(self._store, relation, ids, ends)

        def unlisted(relation: Relation, row: Row, changes: list[Row], tier: int) -> list[Row]:
            if relation not in relations or row["edge"] in edges:
                return []
            edges.add(row["edge"])
            return [change | {"tier": tier} for change in changes]

        def all_links(relation: Relation, ids: list[str], tier: int) -> Iterator[Row]:
            for row in links(relation, ids) if relation in relations else ():
                yield from unlisted(relation, row, self._compare(relation, row)[0], tier)

        for relation in relations:
            if relation is not Relation.SUPPLY:
                yield from all_links(relation, frontier, 1)
        for tier in range(1, tiers + 1):
            found = set()
            for row in links(Relation.SUPPLY, frontier, onward if tier > 1 else "-[]-"):
                changes, still_holds = self._compare(Relation.SUPPLY, row)
                if changes or still_holds:
                    found.add(row[far_end])
                yield from unlisted(Relation.SUPPLY, row, changes, tier)
            frontier = sorted(found - reached)
            reached |= found
            yield from all_links(Relation.OWNERSHIP, frontier, tier)

    def _compare(self, relation: Relation, row: Row) -> tuple[list[Row], bool]:
        """The link's changes, and whether it holds at the end."""
        interval, stored = self._interval, row["props"]
        first, last = interval.before.day, interval.after.day
        after = self._after.link(relation, row)
        if interval.only and interval.only.isdisjoint(stored.get("imports", ())):
            return [], holds(after, last)
        self.covered[row["edge"]] = relation
        if interval.is_of_dates:
            found = between_days(stored, relation, first, last)
        else:
            found = between_states(self._before.link(relation, row), after, relation, first, last)
        link = {"relation": relation.value, "firm_a": row["a"], "firm_b": row["b"]}
        link["type"] = stored.get("type") if relation.spec.typed else None
        return [link | change for change in found], holds(after, last)


def changes(
    store: Store,
    series: Series,
    interval: Interval,
    relations: Sequence[Relation],
    portfolio: Portfolio | None,
    tiers: int,
    downstream: bool,
) -> pd.DataFrame:
    """The changes in the whole graph, or around a portfolio. `attrs` say what was compared."""
    comparison = Comparison(store, series, interval)
    if portfolio:
        rows = list(comparison.of_firms(list(portfolio.weights), relations, tiers, downstream))
    else:
        rows = list(comparison.of_graph(relations))
    firms = neighbours.firm_summaries(store, list({row[e] for row in rows for e in _ENDS}))
    names = {id_: str(firm["name"] or id_) for id_, firm in firms.items()}
    began_or_ended = [row for row in rows if row["change"] != MOVED and PRODUCT not in row]
    notes = _duplicate_notes(store, {row[end] for row in began_or_ended for end in _ENDS})
    for row in rows:
        row |= {"name_a": names.get(row["firm_a"]), "name_b": names.get(row["firm_b"])}
    for row in began_or_ended:
        row["note"] = " ".join(notes[row[end]] for end in _ENDS if row[end] in notes) or None
    numbers = [name for name in VALUE_COLUMNS if not name.startswith("currency")]
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(numbers, float))
    table = table.astype({"tier": "Int64"}).sort_values(
        ORDER, na_position="first", ignore_index=True
    )
    table.attrs.update(portfolio.attrs().items() if portfolio else ())
    table.attrs.update(since=interval.before.day, until=interval.after.day)
    table.attrs["links_compared"] = sum(r in relations for r in comparison.covered.values())
    table.attrs["summary"] = _summary(interval, rows)
    return table


def _duplicate_notes(store: Store, firms: set[str]) -> dict[str, str]:
    """A sentence for each of these firms that may be another of them, as after a new spelling."""
    return {
        review[end]: f"{review['name_a']} may be {review['name_b']}, which waits for review."
        for review in (reviews.open_reviews(store) if firms else ())
        if review["kind"] == MATCH and firms.issuperset(review[end] for end in _ENDS)
        for end in _ENDS
    }


def _summary(interval: Interval, rows: list[Row]) -> str:
    before, after = interval.before, interval.after
    between = f"From {before.title} to {after.title}"
    if before.hidden and not before.imports:
        between = f"With {after.title}"
    of_links = Counter(row["change"] for row in rows if PRODUCT not in row)
    of_products = Counter(row["change"] for row in rows if PRODUCT in row)
    summary = f"{between}, {_in_words(of_links, 'link')}."
    return f"{summary} Within links, {_in_words(of_products, PRODUCT)}." if of_products else summary


def _in_words(counts: Counter[str], noun: str) -> str:
    if not counts:
        return f"no {noun} began, ended or moved"
    began = counted(counts[BEGAN], noun)
    return f"{began} began, {counts[ENDED]:,} ended and {counts[MOVED]:,} moved"
