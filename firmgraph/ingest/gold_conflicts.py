"""Gold labels that contradict each other. A pair that has such labels has none from files.

A later file replaces a label for the same two firms in the same order. Labels for the pair the
other way round, or for firms that have since been merged, stand beside it and have to agree.
Gold from votes counts as later than any file, and is never set aside.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import combinations

from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import ATTRIBUTES, flip_direction
from firmgraph.graph import imports, relinking
from firmgraph.graph.claims import VOTES
from firmgraph.graph.relinking import LooseClaim
from firmgraph.graph.store import Row, Store, Transaction
from firmgraph.ingest import shelving
from firmgraph.ingest.placement import Placement

PAIRS_SHOWN = 5
Pair = frozenset[str]
# Only a pair with several labels, on its edges or on the shelf, can have a contradiction.
_MAY_CONFLICT = (
    "r.claims IS NOT NULL OR EXISTS { (b)-[:ANNOTATED]->(a) } OR (a.id IN $ids AND b.id IN $ids)"
)


def contradicts(label: Row, other: Row, is_reversed: bool) -> bool:
    """Whether two labels of one pair disagree in a field that both have."""
    if is_reversed and "direction" in other:
        other = other | {"direction": flip_direction(other["direction"])}
    shared = {"opportunity", *ATTRIBUTES} & label.keys() & other.keys()
    return any(label[name] != other[name] for name in shared)


class GoldConflicts:
    """Finds the pairs whose labels disagree. Labels are claims between mentions."""

    def __init__(self, store: Store, placement: Placement) -> None:
        self._store = store
        self._placement = placement

    def with_table(self, import_id: str, file: str, labels: list[LooseClaim]) -> dict[Pair, str]:
        """The contradictions, in words, once this import has these labels."""
        labels = [item for item in labels if not self._placement.obstacle(item)]
        stored = [*self._shelved().values(), *self._on_edges(labels)]
        others = [item for item in stored if item.claim["import"] != import_id]
        return self._find([*others, *labels], {import_id: file})

    def settle(self) -> list[str]:
        """Shelves the labels that disagree, and restores those that agree again. Returns notes."""
        shelved = self._shelved()
        on_edges = self._on_edges(shelved.values())
        conflicts = self._find([*shelved.values(), *on_edges], {})
        new = conflicts.keys() & {self._pair(i) for i in on_edges if i.claim["import"] != VOTES}
        if new:
            self._store.transact(lambda transaction: self._shelve(transaction, new))
        agreeing = {n: item for n, item in shelved.items() if self._pair(item) not in conflicts}
        shelving.restore(self._store, self._placement, agreeing)
        shown = "; ".join(sorted(conflicts[pair] for pair in new)[:PAIRS_SHOWN])
        note = f"Pairs whose gold from files is set aside until it agrees: {len(new):,} ({shown})."
        return [note] if new else []

    def _find(self, labels: list[LooseClaim], files: dict[str, str]) -> dict[Pair, str]:
        by_pair = defaultdict(list)
        for item in labels:
            by_pair[self._pair(item)].append(item)
        firm = self._placement.assignment.firm
        sources = {
            pair: {first.claim["import"], second.claim["import"]}
            for pair, items in by_pair.items()
            if len(items) > 1
            for first, second in combinations(self._standing(items), 2)
            if contradicts(first.claim, second.claim, firm(first.a) != firm(second.a))
        }
        if sources:
            files = (
                {row["import"]: row["file"] for row in imports.list_imports(self._store)}
                | files
                | {VOTES: "the votes"}
            )
        return {
            pair: f"the labels of {' and '.join(sorted(pair))} in "
            f"{' and '.join(sorted(files.get(id_, 'Cypher') for id_ in ids))} contradict each other"
            for pair, ids in sources.items()
        }

    def _standing(self, labels: list[LooseClaim]) -> list[LooseClaim]:
        """Those of one pair's labels that no later file, and no vote, has replaced."""
        firm = self._placement.assignment.firm
        voted = [item for item in labels if item.claim["import"] == VOTES]
        labels = [item for item in labels if all(firm(item.a) != firm(v.a) for v in voted)]
        unmerged, order = self._placement.unmerged_firm, self._placement.load_order
        by_ends = defaultdict(list)
        for item in labels:
            place = order.get(item.claim["import"], 0)
            by_ends[unmerged(item.a), unmerged(item.b)].append((place, item))
        return voted + [
            item
            for placed in by_ends.values()
            for place, item in placed
            if place == max(other for other, _ in placed)
        ]

    def _shelve(self, transaction: Transaction, pairs: Collection[Pair]) -> None:
        firms = sorted(frozenset().union(*pairs))
        agreeing, shelved = [], []
        for item in relinking.take_edges(
            transaction, firms, [Kind.ANNOTATIONS], relinking.AMONG_THEM
        ):
            if item.claim["import"] != VOTES and frozenset((item.a, item.b)) in pairs:
                shelved.append(self._placement.between_mentions(item, self._placement.assignment))
            else:
                agreeing.append(item)
        relinking.put_edges(transaction, agreeing, self._placement.load_order)
        relinking.shelve(transaction, shelved)

    def _shelved(self) -> dict[str, LooseClaim]:
        """The shelved labels that nothing but a contradiction keeps off their edges."""
        shelf = relinking.read_shelf(self._store, Kind.ANNOTATIONS)
        return {node: item for node, item in shelf.items() if not self._placement.obstacle(item)}

    def _on_edges(self, others: Iterable[LooseClaim]) -> list[LooseClaim]:
        """The labels that may contradict each other, or these others."""
        firms = frozenset().union(*map(self._pair, others))
        stored = relinking.read_edges(self._store, Kind.ANNOTATIONS, _MAY_CONFLICT, list(firms))
        now = self._placement.assignment
        return [self._placement.between_mentions(item, now) for item in stored if item.a != item.b]

    def _pair(self, item: LooseClaim) -> Pair:
        return frozenset(map(self._placement.assignment.firm, (item.a, item.b)))
