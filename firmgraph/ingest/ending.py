"""The links that a new version of a table ends, and those that it leaves though it lacks them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from firmgraph.domain.kinds import Kind
from firmgraph.domain.wording import full_stop
from firmgraph.graph import claims, links, series, timeline
from firmgraph.graph.periods import Claim
from firmgraph.graph.series import Series
from firmgraph.graph.store import Row, Store
from firmgraph.graph.versions import SPARED_BY, VERSION, Window, shifted
from firmgraph.ingest.placement import Placement
from firmgraph.ingest.questions import match_questions
from firmgraph.ingest.records import Parser
from firmgraph.ingest.staging import Stage
from firmgraph.names.lookup import find_firm
from firmgraph.runtime.progress import progress
from firmgraph.tables.sheet import listed

EXAMPLES = 3


class Ending:
    """Compares a staged table with the links of the versions before it. Nothing is written."""

    def __init__(self, versions: Series, import_id: str, placement: Placement) -> None:
        self._series = versions
        self._version = versions.imports[import_id]
        self._earlier = versions.imports[self._version.replaces]
        later = versions.members(import_id, versions.chain(import_id).index(self._version))
        self._earlier_ids = [id_ for id_ in versions.members(import_id) if id_ not in later]
        self._placement = placement
        # A row for each link that ends.
        self.ended: list[Row] = []
        # The claims of the edges that only a rejected row names, by element id.
        self.spared: dict[str, list[Claim]] = {}
        self._spared_rows: list[int] = []
        self._unread_rows: list[int] = []
        # The links that hold on, by the other file that states them.
        self._staying: Counter[str] = Counter()

    def compare(self, store: Store, parser: Parser, stage: Stage) -> None:
        firms = self._placement.assignment.firms[self._version.id]
        rejected = self._rejected_pairs(parser, stage)
        for kind in sorted(self._earlier_kinds()):
            listed_now = {key for key, _ in stage.groups(kind, firms)}
            for key, edge in self._earlier_edges(store, kind):
                if key not in listed_now and self._holds_on(edge["props"]):
                    self._settle(kind, key, edge, rejected.get(frozenset(key[:2])))
        self.ended.sort(key=lambda row: (row["relation"], row["name_a"], row["name_b"]))

    @property
    def notes(self) -> list[str]:
        day, count = self._version.as_of, len(self.ended)
        examples = "; ".join(row["link"] for row in self.ended[:EXAMPLES])
        examples += "; …" * (count > EXAMPLES)
        notes = [
            f"It replaces {self._earlier.title} as of {day}.",
            f"Links that it lacks, and that end on {shifted(day, -1)}: {count:,}"
            + (f" ({examples})." if count else "."),
        ]
        if self._staying:
            notes.append(
                f"Links that it lacks, and that stay because another import states them: "
                f"{self._staying.total():,}, from {listed(list(self._staying), EXAMPLES)}."
            )
        if self.spared:
            notes.append(
                f"Links that stay as they were, because it has them only in a rejected row: "
                f"{len(self.spared):,} (row {listed(sorted(set(self._spared_rows)))})."
            )
        if self._unread_rows and count:
            notes.append(
                f"A link that ends may be meant by a rejected row whose firms are not known: "
                f"row {listed(self._unread_rows)}."
            )
        return notes + self._spelling_notes()

    def _settle(self, kind: Kind, key: links.EdgeKey, edge: Row, row: int | None) -> None:
        """Decides on a link that the table lacks. `row` is a rejected one with its firms."""
        found = self._series.stamped(claims.claims_on_edge(edge["props"], kind))
        ending = [claim for claim in found if self._is_replaced(claim)]
        if not ending:
            return
        if row is not None:
            self._spared_rows.append(row)
            self.spared[edge["edge"]] = [
                claim | {SPARED_BY: sorted({*claim.get(SPARED_BY, ()), self._version.id})}
                if claim in ending
                else claim
                for claim in found
            ]
        elif self._holds_on(claims.derive_properties(found, kind)):
            others = [c["import"] for c in found if c["import"] not in self._earlier_ids]
            other = self._series.imports.get(others[-1]) if others else None
            self._staying[other.file if other else "Cypher"] += 1
        elif relation := kind.relation:
            a, b = map(self._name, key[:2])
            self.ended.append(
                {"relation": relation.value, "firm_a": key[0], "firm_b": key[1]}
                | {"name_a": a, "name_b": b, "end": shifted(self._version.as_of, -1)}
                | {"link": f"{a} {relation.spec.verbs[0]} {b}"}
            )

    def _is_replaced(self, claim: Claim) -> bool:
        """Whether the claim was current until this version came."""
        if VERSION not in claim or claim["import"] not in self._earlier_ids:
            return False
        return Window(*claim[VERSION]).until >= shifted(self._version.as_of, -1)

    def _holds_on(self, link: Row) -> bool:
        """Whether the link holds on the version's first day, or later."""
        return any(p.end >= self._version.as_of for p in timeline.unbroken_periods(link))

    def _earlier_kinds(self) -> set[Kind]:
        return {k for id_ in self._earlier_ids for k in self._series.imports[id_].link_kinds}

    def _earlier_edges(self, store: Store, kind: Kind) -> Iterator[tuple[links.EdgeKey, Row]]:
        # In a dry run, the firms that this load joins or renames are stored as they were.
        resolved = self._placement.assignment.firms
        new_ids = {
            old: new
            for id_ in self._earlier_ids
            for old, new in zip(self._placement.sources[id_].firms, resolved[id_], strict=True)
            if new and old != new
        }
        with progress(f"Comparing {kind}", unit="link") as bar:
            for batch in series.edges_of(store, kind, self._earlier_ids):
                for edge in batch:
                    a, b, qualifier = edge["key"]
                    yield (
                        links.edge_key(kind, new_ids.get(a, a), new_ids.get(b, b), qualifier),
                        edge,
                    )
                bar.update(len(batch))

    def _rejected_pairs(self, parser: Parser, stage: Stage) -> dict[frozenset[str], int]:
        """The two firms of each rejected row, where they can be told, with the row's number."""
        directory = self._placement.resolution.directory
        pairs = {}
        for row, ends in parser.firms_of_rows({row for row, _ in stage.rejections()}):
            firms = []
            with suppress(ValueError):
                firms = [firm for end in ends if (firm := find_firm(directory, end))]
            if len(firms) == 2:
                pairs[frozenset(firms)] = row
            else:
                self._unread_rows.append(row)
        return pairs

    def _spelling_notes(self) -> list[str]:
        """A note if some firms have left the table and others have come, as if renamed."""
        firms = self._placement.assignment.firms
        named = {firm for firm in firms[self._version.id] if firm}
        gone = {row[end] for row in self.ended for end in ("firm_a", "firm_b")} - named
        come = named.difference(*(firms[id_] for id_ in self._earlier_ids))
        if not (gone and come):
            return []
        alike = [
            " and ".join(map(self._name, sorted(pair, key=come.__contains__)))
            for question in match_questions(self._placement.resolution, gone)
            if (pair := {question.firm_a, question.firm_b}) & gone and pair & come
        ]
        return [
            f"It no longer names {self._some(gone)}, and newly names {self._some(come)}; if two of "
            "them are one firm, merge them, and their links go on unbroken."
            + (f" These names are alike: {full_stop(listed(alike, EXAMPLES))}" if alike else "")
        ]

    def _some(self, firms: set[str]) -> str:
        return listed(sorted(map(self._name, firms)), EXAMPLES)

    def _name(self, firm: str) -> str:
        known = self._placement.resolution.directory.firms.get(firm)
        return known.name if known and known.name else firm
