"""A table's rows of links as the claims of edges, once their firms are known."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import flip_direction
from firmgraph.domain.mentions import mention_key
from firmgraph.graph import periods
from firmgraph.graph.claims import ENDS
from firmgraph.graph.links import EdgeClaims, EdgeKey
from firmgraph.graph.relinking import LooseClaim
from firmgraph.graph.store import Row
from firmgraph.ingest.placement import Placement
from firmgraph.ingest.staging import LinkRow, Stage

_LABEL_FIELDS = ("opportunity", "strength", "type", "direction")


class LinkRows:
    """Groups the staged links by edge. It rejects the rows that can have none."""

    def __init__(self, import_id: str, stage: Stage, placement: Placement, repeats: bool) -> None:
        self._import_id = import_id
        self._stage = stage
        self._placement = placement
        self._repeats = repeats
        self._firms = placement.assignment.firms[import_id]
        first = placement.assignment.first_positions(import_id)
        # The mentions that are a second way of naming a firm, which a claim has to record.
        self._further = {i for i, firm in enumerate(self._firms) if first[firm] != i}
        self._removed = {end for _, *ends in placement.resolution.removed_links for end in ends}
        # The claims that would have an edge if a correction or another import were undone.
        self.shelved: list[LooseClaim] = []
        # How many rows had their amounts or shares added to those of another.
        self.added_up = 0

    def edges(self, kind: Kind, stored_labels: dict[tuple[str, str], Row]) -> Iterator[EdgeClaims]:
        """`stored_labels` is the gold of other imports, which a reversed pair must agree with."""
        labels: dict[tuple[str, str], tuple[int, Row]] = {}
        is_gold = not kind.relation
        for key, rows in self._stage.groups(kind, self._firms):
            a, b, _ = key
            if (a == b or not (a and b) or a in self._removed) and self._shelve(kind, key, rows):
                continue
            if is_gold:
                rows = self._consistent_labels(a, b, rows, labels, stored_labels)
            if (
                len(rows) == 1
                and rows[0][1] not in self._further
                and rows[0][2] not in self._further
            ):
                yield key, [rows[0][3]], 0
            elif rows:
                yield key, self._claims(kind, rows), self._count_further(kind, rows)

    def _claims(self, kind: Kind, rows: list[LinkRow]) -> list[Row]:
        """One claim for each period and each way of naming the two firms."""
        found = []
        for ends, fields in self._by_mentions(kind, rows):
            named = sorted(mention_key(self._import_id, i) for i in ends if i in self._further)
            found.append(fields | {ENDS: named} if named else fields)
        return found

    def _by_mentions(
        self, kind: Kind, rows: list[LinkRow]
    ) -> Iterator[tuple[tuple[int, int], Row]]:
        by_ends: defaultdict[tuple[int, int], list[Row]] = defaultdict(list)
        for _, a, b, fields in rows:
            by_ends[a, b].append(fields)
        for ends, stated in by_ends.items():
            if kind.relation:
                stated = periods.add_up(stated, kind.relation.quantities, self._repeats)
            yield from ((ends, fields) for fields in (stated if kind.relation else stated[:1]))

    def _count_further(self, kind: Kind, rows: list[LinkRow]) -> int:
        """How many rows beyond the first have changed what the edge holds."""
        if not kind.relation:
            return 0
        quantities = {*kind.relation.quantities}
        stated = [fields for *_, fields in rows]
        if self._repeats:
            return len({tuple(fields.items()) for fields in stated}) - 1
        with_values = [fields for fields in stated if quantities & fields.keys()]
        added_up = len(with_values) - len(periods.add_up(with_values, ()))
        self.added_up += added_up
        return added_up + len(periods.add_up(stated, ())) - 1

    def _shelve(self, kind: Kind, key: EdgeKey, rows: list[LinkRow]) -> bool:
        """Rejects and shelves the rows if they can have no edge, and says whether it has."""

        def loose(a: int, b: int, fields: Row) -> LooseClaim:
            keys = mention_key(self._import_id, a), mention_key(self._import_id, b)
            return LooseClaim(kind, *keys, key[2], {"import": self._import_id, **fields}, {})

        causes = {row: self._placement.obstacle(loose(a, b, {})) for row, a, b, _ in rows}
        if not any(causes.values()):
            return False
        for row, cause in causes.items():
            self._stage.reject(row, cause)
        self.shelved += [loose(*ends, fields) for ends, fields in self._by_mentions(kind, rows)]
        return True

    def _consistent_labels(
        self,
        a: str,
        b: str,
        rows: list[LinkRow],
        in_table: dict[tuple[str, str], tuple[int, Row]],
        stored: dict[tuple[str, str], Row],
    ) -> list[LinkRow]:
        """The rows that agree with the pair's first label, whichever way round that is given."""
        first_row, *_, first = rows[0]
        cause = ""
        if (b, a) in in_table and _contradicts(first, in_table[b, a][1]):
            cause = f"it contradicts the label of {b}, {a} in row {in_table[b, a][0]}"
        elif (b, a) in stored and _contradicts(first, stored[b, a]):
            cause = f"it contradicts the stored label of {b}, {a}"
        else:
            in_table[a, b] = first_row, first
        for row, *_, label in rows:
            if cause or label != first:
                repeats = f"it repeats {a}, {b} of row {first_row} differently"
                self._stage.reject(row, cause if label == first else repeats)
        return [] if cause else [row for row in rows if row[3] == first]


def _contradicts(label: Row, reverse: Row) -> bool:
    """Whether a label disagrees with one for the same pair the other way round."""
    other: dict[str, Any] = reverse | {"direction": flip_direction(reverse.get("direction") or "")}
    stated = [name for name in _LABEL_FIELDS if name in label and other.get(name) not in (None, "")]
    return any(label[name] != other[name] for name in stated)
