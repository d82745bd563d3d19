"""Which imports replace which, and bringing the windows in their links' claims into line.

The Import nodes are the record. So after a kill, `restamp` only has to run again.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from firmgraph.domain.days import local_day
from firmgraph.domain.evidence import SOURCE
from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.graph import claims, imports, links
from firmgraph.graph.periods import Claim
from firmgraph.graph.store import Row, Store
from firmgraph.graph.versions import OPEN_END, SPARED_BY, VERSION, Window, shifted
from firmgraph.runtime.progress import progress

IMPORTS_SHOWN = 5
_READ = """
MATCH (i:Import) WHERE i.last_load IS NOT NULL
RETURN i.id AS id, coalesce(i.file, '') AS file, split(i.kind, ', ') AS kinds,
  toString(i.loaded) AS loaded, i.state = 'done' AS is_done, coalesce(i.replaces, '') AS replaces,
  coalesce(i.as_of, '') AS as_of, coalesce(i.content, i.id) AS content,
  coalesce(i.refreshed, '') AS refreshed, coalesce(i.owner, '') AS owner,
  coalesce(i.undone, false) AS undone
ORDER BY i.loaded
"""
# The name of a file of rejected rows has the id of their import.
_IMPORT_ID = re.compile(r"(?<=-)[0-9a-f]{12}\b")


class Version(NamedTuple):
    """An import, and the one that it replaces, if any."""

    id: str
    file: str
    kinds: Sequence[str] = ()
    loaded: str = ""
    is_done: bool = False
    replaces: str = ""
    # The day from which it does.
    as_of: str = ""
    # The id that its cells give it. It has another if an earlier version had the same cells.
    content: str = ""
    # When it came to replace the other. The tables of one load share it.
    refreshed: str = ""
    owner: str = ""
    undone: bool = False

    @property
    def link_kinds(self) -> set[Kind]:
        if imports.CORRECTION in self.kinds:
            return set()
        return {kind for kind in map(Kind.of, Relation) if kind in self.kinds}

    @property
    def title(self) -> str:
        return f"{self.file} ({self.id})"


class Series:
    """All imports, oldest first, and the chains in which each replaces the one before."""

    def __init__(self, versions: Iterable[Version]) -> None:
        self.imports = {version.id: version for version in versions}
        self._next = {v.replaces: v for v in self.imports.values() if v.replaces in self.imports}
        # For each import of a chain, the whole chain.
        self._chains: dict[str, list[Version]] = {}
        for first in self.imports.values():
            if first.id in self._next and first.replaces not in self.imports:
                chain = [first]
                while chain[-1].id in self._next:
                    chain.append(self._next[chain[-1].id])
                self._chains |= {version.id: chain for version in chain}
        # A file of corrected rejected rows is a part of the version that they came from.
        self._part_of = {id_: id_ for id_ in self._chains}
        for version in self.imports.values():
            for whole in _IMPORT_ID.findall(version.file):
                if whole in self._part_of:
                    self._part_of.setdefault(version.id, self._part_of[whole])

    @classmethod
    def read(cls, store: Store, with_undone: bool = False) -> "Series":
        series = cls(Version(**row) for row in store.read(_READ))
        undone = [v.id for v in series.imports.values() if v.undone and not with_undone]
        return series.without(undone)

    def without(self, import_ids: Collection[str]) -> "Series":
        """The series as they would be without these imports. The chains close up."""

        def earlier(id_: str) -> str:
            while id_ in import_ids and id_ in self.imports:
                id_ = self.imports[id_].replaces
            return id_

        kept = (version for version in self.imports.values() if version.id not in import_ids)
        return Series(version._replace(replaces=earlier(version.replaces)) for version in kept)

    def with_version(self, version: Version) -> "Series":
        return Series((self.imports | {version.id: version}).values())

    def chain(self, import_id: str) -> list[Version]:
        """All versions of the import's table, oldest first. Empty if it has no other."""
        return self._chains.get(self._part_of.get(import_id, ""), [])

    def successor(self, import_id: str) -> Version | None:
        return self._next.get(import_id)

    def members(self, import_id: str, first: int = 0) -> list[str]:
        """The imports of its chain from the version numbered `first`, and those of their parts."""
        chain = {version.id for version in self.chain(import_id)[first:]}
        return [id_ for id_, whole in self._part_of.items() if whole in chain]

    def window(self, import_id: str, spared_by: Collection[str] = ()) -> Window | None:
        if not (chain := self.chain(import_id)):
            return None
        number = [version.id for version in chain].index(self._part_of[import_id])
        ending = next((v for v in chain[number + 1 :] if v.id not in spared_by), None)
        until = shifted(ending.as_of, -1) if ending else OPEN_END
        return Window(chain[0].id, number, chain[number].as_of if number else "", until)

    def stamped(self, edge_claims: Sequence[Claim]) -> list[Claim]:
        """The claims, each with the window that its import now has."""
        return [self._stamped(claim) for claim in edge_claims]

    def _stamped(self, claim: Claim) -> Claim:
        if SOURCE in claim or not (VERSION in claim or claim["import"] in self._part_of):
            return claim
        bare = {name: value for name, value in claim.items() if name not in (VERSION, SPARED_BY)}
        spared_by = [id_ for id_ in claim.get(SPARED_BY, ()) if id_ in self._chains]
        if not (window := self.window(claim["import"], spared_by)):
            return bare
        return bare | {VERSION: list(window)} | ({SPARED_BY: spared_by} if spared_by else {})

    def called(self, text: str) -> list[Version]:
        """The imports with this id or file name, or else the sheets of this workbook."""
        name = re.split(r"[/\\]", text)[-1]
        versions = self.imports.values()
        return (
            [version for version in versions if text in (version.id, version.file)]
            or [version for version in versions if version.file == name]
            or [version for version in versions if version.file.startswith(f"{name} [")]
        )

    def latest_of_each(self, text: str, found: Sequence[Version]) -> list[Version]:
        """For each file name among those `called` so, its last version.

        InputError if there is none, or if unrelated imports have one name.
        """
        if not found:
            raise InputError(
                f"No import has the id or file name {text!r}; `firmgraph imports` lists them."
            )
        by_table = {(v.file, (self.chain(v.id) or [v])[0].id): v for v in found}
        files = [file for file, _ in by_table]
        if alike := [v for v in by_table.values() if files.count(v.file) > 1]:
            shown = ", ".join(
                f"{v.id} (loaded {local_day(v.loaded)})" for v in alike[-IMPORTS_SHOWN:]
            )
            raise InputError(
                f"{len(alike):,} imports are called {alike[0].file!r}; give the id of one, "
                f"such as {shown}."
            )
        return list(by_table.values())


def save(store: Store, version: Version) -> None:
    """Record what a stored import replaces."""
    store.write(
        "WITH $version AS v MATCH (i:Import {id: v.id}) "
        "SET i += v {.replaces, .as_of, .content, .refreshed}",
        version=version._asdict(),
    )


def edges_of(store: Store, kind: Kind, import_ids: Sequence[str]) -> Iterator[list[Row]]:
    """Batches of the edges that any of these imports asserts: `edge`, `key` and `props`."""
    return store.stream(
        f"MATCH (a:Firm)-[r:{EDGE_TYPES[kind]}]->(b:Firm) "
        "WHERE any(id IN r.imports WHERE id IN $ids) RETURN elementId(r) AS edge, "
        f"[a.id, b.id, {links.qualifier_of(kind)}] AS key, properties(r) AS props",
        links.BATCH,
        ids=list(import_ids),
    )


def restamp(
    store: Store, series: Series, import_ids: Sequence[str], spared: dict[str, list[Claim]]
) -> int:
    """Give these imports' claims their present windows. Returns how many edges have changed.

    `spared` has the claims to use for some edges, by element id, in place of the stored ones.
    """
    count = 0
    stored = [series.imports[id_] for id_ in import_ids if id_ in series.imports]
    for kind in sorted({kind for version in stored for kind in version.link_kinds}):
        with progress(f"Dating {kind}", unit="link") as bar:
            for batch in edges_of(store, kind, import_ids):
                changes = []
                for row in batch:
                    before = claims.claims_on_edge(row["props"], kind)
                    after = series.stamped(spared.get(row["edge"], before))
                    if after != before:
                        changes.append([row["edge"], claims.edge_properties(after, kind)])
                if changes:
                    store.transact(partial(links.update, kind=kind, changes=changes))
                count += len(changes)
                bar.update(len(batch))
    _restamp_shelf(store, series, import_ids)
    return count


def _restamp_shelf(store: Store, series: Series, import_ids: Sequence[str]) -> None:
    query = (
        "MATCH (s:ShelvedClaim) WHERE s.import IN $ids AND s.kind IN $kinds "
        "RETURN elementId(s) AS node, s.claim AS claim"
    )
    kinds = [Kind.of(relation).value for relation in Relation]
    for batch in store.stream(query, links.BATCH, ids=list(import_ids), kinds=kinds):
        rows = []
        for row in batch:
            *ends, claim, extras = json.loads(row["claim"])
            rows.append([row["node"], json.dumps([*ends, *series.stamped([claim]), extras])])
        store.write(
            "UNWIND $rows AS row MATCH (s:ShelvedClaim) WHERE elementId(s) = row[0] "
            "SET s.claim = row[1]",
            rows=rows,
        )
