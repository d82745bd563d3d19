"""Reading known links with their whole history, also as they were before some imports."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

from firmgraph.domain.kinds import Kind
from firmgraph.domain.link_details import PRODUCTS
from firmgraph.domain.relations import Relation
from firmgraph.graph import claims
from firmgraph.graph.mentions import Mentions
from firmgraph.graph.periods import ADDS, CORRECTION
from firmgraph.graph.series import Series
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.batching import batches
from firmgraph.runtime.progress import progress

BATCH = 5_000
_RETURN = "RETURN elementId(r) AS edge, a.id AS a, b.id AS b, properties(r) AS props"


def links_that_vary(store: Store, relation: Relation, imports: Collection[str]) -> Iterator[Row]:
    """The links that have a date, or that one of these imports asserts: `a`, `b` and `props`."""
    query = (
        f"MATCH (a:Firm)-[r:{relation.spec.edge_type}]->(b:Firm) "
        "WHERE coalesce(r.start, r.end, r.periods) IS NOT NULL "
        f"OR any(id IN r.imports WHERE id IN $imports) {_RETURN}"
    )
    with progress(f"Comparing {relation} links", unit="link") as bar:
        for batch in store.stream(query, BATCH, imports=list(imports)):
            yield from batch
            bar.update(len(batch))


def links_of(store: Store, relation: Relation, ids: Sequence[str], ends: str) -> Iterator[Row]:
    """The links of these firms. `ends` is the pattern from the firm: `-[]-`, `<-[]-` or `-[]->`."""
    pattern = ends.replace("[]", f"[r:{relation.spec.edge_type}]")
    query = (
        f"UNWIND $ids AS id MATCH (:Firm {{id: id}}){pattern}(:Firm) "
        f"WITH r, startNode(r) AS a, endNode(r) AS b {_RETURN}"
    )
    for batch in batches(ids, BATCH, f"Comparing {relation} links", "firm"):
        yield from store.read(query, ids=batch)


class Without:
    """Links as they would be without some imports."""

    def __init__(self, store: Store, series: Series, hidden: Collection[str]) -> None:
        self._store = store
        self._hidden = set(hidden)
        self._series = series.without(self._hidden)
        # The imports whose links may differ: those, and the versions that they have replaced.
        self.involved = self._hidden.union(*map(series.members, hidden))

    def link(self, relation: Relation, row: Row) -> dict[str, Any] | None:
        """The link's properties. None if only hidden imports say that there is such a link."""
        stored: dict[str, Any] = row["props"]
        is_observed = "last_seen" in stored and bool(self._hidden)
        if self.involved.isdisjoint(stored.get("imports", ())) and not is_observed:
            return stored
        kind = Kind.of(relation)
        found = [c for c in claims.claims_on_edge(stored, kind) if c["import"] not in self._hidden]
        if all(CORRECTION in claim and ADDS not in claim for claim in found):
            return None
        reports = []
        if is_observed:
            reports = [*self._reports[row["a"], "supplier"], *self._reports[row["b"], "customer"]]
        found = self._series.stamped(found)
        link = claims.derive_properties(found, kind, reports)
        # Each product's history is read from the claims.
        return link | {"claims": list(map(json.dumps, found))} if PRODUCTS in link else link

    @cached_property
    def _reports(self) -> defaultdict[tuple[str | None, str], set[str]]:
        """The annual reports that the other imports give each firm, as a supplier or customer."""
        found = defaultdict(set)
        stored = Mentions(self._store)
        for id_, source in stored.sources.items():
            for member in () if id_ in self._hidden else source.members():
                if "reports" in member.mention.stated:
                    for report in stored.fields(member)["reports"]:
                        found[source.firms[member.position], report.partition(":")[0]].add(report)
        return found
