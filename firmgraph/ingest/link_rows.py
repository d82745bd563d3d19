"""A table's rows of links as the claims of edges, once their firms are known."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from firmgraph.domain.currencies import CURRENCY, is_mixed
from firmgraph.domain.kinds import Kind
from firmgraph.domain.link_details import DESCRIPTION, is_described
from firmgraph.domain.mentions import mention_key
from firmgraph.graph import line_items, periods
from firmgraph.graph.claims import ENDS
from firmgraph.graph.links import EdgeClaims, EdgeKey
from firmgraph.graph.periods import COMPLETES
from firmgraph.graph.relinking import LooseClaim
from firmgraph.graph.store import Row
from firmgraph.ingest.gold_conflicts import GoldConflicts, contradicts
from firmgraph.ingest.placement import Placement
from firmgraph.ingest.staging import Group, LinkRow, Stage


class LinkRows:
    """Groups the staged links by edge. It rejects the rows that can have none."""

    def __init__(
        self,
        import_id: str,
        stage: Stage,
        placement: Placement,
        repeats: bool,
        origins: Mapping[int, str] | None = None,
    ) -> None:
        """`origins` has, for each row that was once rejected, the row that it stands for."""
        self._origins = origins
        self._import_id = import_id
        self._stage = stage
        self._placement = placement
        self._repeats = repeats
        self._firms = placement.assignment.firms[import_id]
        first = placement.assignment.first_positions(import_id)
        # The mentions that are a second way of naming a firm, which a claim has to record.
        self._further = {i for i, firm in enumerate(self._firms) if first[firm] != i}
        self._removed = {end for _, key in placement.resolution.removed_links for end in key[:2]}
        # The claims that would have an edge if a correction or another import were undone.
        self.shelved: list[LooseClaim] = []
        # How many rows had their amounts or shares added to those of another.
        self.added_up = 0
        # For each link and period whose amounts have no sum, its first row and its currencies.
        self.mixed: list[tuple[int, str]] = []

    def edges(self, kind: Kind) -> Iterator[EdgeClaims]:
        return self._edges(kind, self._stage.groups(kind, self._firms))

    def labels(self, conflicts: GoldConflicts, file: str) -> Iterator[EdgeClaims]:
        """Like `edges`, for gold. The rows that are in a contradiction are shelved."""
        kind = Kind.ANNOTATIONS
        repeats = self._reject_repeats()
        groups = [
            (key, kept)
            for key, rows in self._stage.groups(kind, self._firms)
            if (kept := [row for row in rows if row[0] not in repeats])
        ]
        loose = [self._loose(kind, key, *row[1:]) for key, rows in groups for row in rows]
        found = conflicts.with_table(self._import_id, file, loose)
        for key, rows in groups:
            if conflict := found.get(frozenset(key[:2])):
                self._shelve(kind, key, rows, f"{conflict}, so this one is set aside")
            else:
                yield from self._edges(kind, [(key, rows)])

    def _edges(self, kind: Kind, groups: Iterable[Group]) -> Iterator[EdgeClaims]:
        for key, rows in groups:
            a, b, _ = key
            if self._origins and kind.relation:
                rows = [(row, x, y, fields | self._origin(row)) for row, x, y, fields in rows]
            if (a == b or not (a and b) or a in self._removed) and self._shelve(kind, key, rows):
                continue
            if (
                len(rows) == 1
                and rows[0][1] not in self._further
                and rows[0][2] not in self._further
            ):
                yield key, [rows[0][3]], 0
            else:
                yield key, self._claims(kind, rows), self._count_further(kind, rows)

    def _origin(self, row: int) -> Row:
        return {COMPLETES: self._origins[row]} if self._origins and row in self._origins else {}

    def _claims(self, kind: Kind, rows: list[LinkRow]) -> list[Row]:
        """One claim for each period, product and way of naming the two firms."""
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
            # Corrected rows stay apart, because each may be corrected again.
            if kind.relation and not self._origins:
                stated = line_items.add_up(stated, kind.relation.quantities, self._repeats)
            yield from ((ends, fields) for fields in (stated if kind.relation else stated[:1]))

    def _count_further(self, kind: Kind, rows: list[LinkRow]) -> int:
        """How many rows beyond the first have changed what the edge holds."""
        if not kind.relation:
            return 0
        quantities = {*kind.relation.quantities}
        stated = [fields for *_, fields in rows]
        by_period = periods.add_up(stated, ())
        mixed = [period for period in by_period if is_mixed(period.get(CURRENCY))]
        if mixed:
            # Products in different currencies keep their own amounts.
            items = line_items.add_up(stated, kind.relation.quantities, self._repeats)
            self.mixed += [(rows[0][0], i[CURRENCY]) for i in items if is_mixed(i.get(CURRENCY))]
        if self._repeats:
            return len({*map(repr, stated)}) - 1
        with_values = [fields for fields in stated if quantities & fields.keys()]
        added_up = len(with_values) - len(periods.add_up(with_values, ()))
        if mixed:
            # A row of one of those periods adds no period to them, and was not added up.
            with_values = [
                f for f in with_values if len(periods.add_up([f, *mixed], ())) > len(mixed)
            ]
        self.added_up += len(with_values) - len(periods.add_up(with_values, ()))
        described = {repr([*map(f.get, DESCRIPTION)]) for f in stated if is_described(f)}
        return max(added_up + len(by_period), len(described)) - 1

    def _shelve(self, kind: Kind, key: EdgeKey, rows: list[LinkRow], cause: str = "") -> bool:
        """Rejects and shelves the rows if they can have no edge, and says whether it has."""
        causes = {
            row: cause or self._placement.obstacle(self._loose(kind, key, a, b, {}))
            for row, a, b, _ in rows
        }
        if not any(causes.values()):
            return False
        for row, why in causes.items():
            self._stage.reject(row, why)
        stated = self._by_mentions(kind, rows)
        self.shelved += [self._loose(kind, key, *ends, fields) for ends, fields in stated]
        return True

    def _loose(self, kind: Kind, key: EdgeKey, a: int, b: int, fields: Row) -> LooseClaim:
        keys = mention_key(self._import_id, a), mention_key(self._import_id, b)
        return LooseClaim(kind, *keys, key[2], {"import": self._import_id, **fields}, {})

    def _reject_repeats(self) -> set[int]:
        """Rejects the labels that go against an earlier row's for a pair in the same words."""
        mentions = self._placement.sources[self._import_id].mentions
        first: dict[tuple[int, int], tuple[int, Row]] = {}
        rejected = set()
        for row, a, b, label in self._stage.rows(Kind.ANNOTATIONS):
            x, y = mentions[a].label, mentions[b].label
            if (a, b) in first and label != first[a, b][1]:
                cause = f"it repeats {x}, {y} of row {first[a, b][0]} differently"
            elif (b, a) in first and contradicts(label, first[b, a][1], is_reversed=True):
                cause = f"it contradicts the label of {y}, {x} in row {first[b, a][0]}"
            else:
                first.setdefault((a, b), (row, label))
                continue
            self._stage.reject(row, cause)
            rejected.add(row)
        return rejected
