"""Which firms a link's claim is between, before and after mentions are clustered anew. No I/O."""

from collections.abc import Iterable
from functools import cached_property

from firmgraph.domain.mentions import Source, mention_key
from firmgraph.graph.claims import ENDS
from firmgraph.graph.links import edge_key, keys_that_cover
from firmgraph.graph.periods import CORRECTION, Claim
from firmgraph.graph.relinking import LooseClaim
from firmgraph.ingest.matching import Resolution

# Holds the firms that were made in Cypher, until an import says something about one.
UNADOPTED = "cypher"


class Assignment:
    """The firm of each mention, by import and position."""

    def __init__(self, firms: dict[str, list[str | None]]) -> None:
        self.firms = firms
        self._first: dict[str, dict[str | None, int]] = {}

    @classmethod
    def stored(cls, sources: Iterable[Source]) -> "Assignment":
        return cls({source.import_id: list(source.firms) for source in sources})

    @classmethod
    def resolved(cls, sources: Iterable[Source], resolution: Resolution) -> "Assignment":
        firms = {s.import_id: [None if f is None else "" for f in s.firms] for s in sources}
        for id_, cluster in resolution.clusters.items():
            for source, position, _ in cluster.all_members():
                firms[source.import_id][position] = id_
        return cls(firms)

    def ids(self) -> set[str]:
        return {firm for of_import in self.firms.values() for firm in of_import if firm}

    def firm(self, key: str) -> str:
        """The firm of the mention with this key, or "" if it has none."""
        import_id, _, position = key.rpartition(":")
        if not position:
            return import_id
        of_import = self.firms.get(import_id, ())
        return (of_import[int(position)] or "") if int(position) < len(of_import) else ""

    def first_positions(self, import_id: str) -> dict[str | None, int]:
        """For each firm, the position of the import's first mention of it."""
        if import_id not in self._first:
            numbered = list(enumerate(self.firms.get(import_id, ())))
            self._first[import_id] = {firm: position for position, firm in reversed(numbered)}
        return self._first[import_id]

    def first_key(self, import_id: str, firm: str) -> str | None:
        position = self.first_positions(import_id).get(firm)
        return None if position is None else mention_key(import_id, position)

    def end_key(self, claim: Claim, firm: str) -> str | None:
        """The key of the mention by which a claim means this firm. None if it has no mention."""
        named = (key for key in claim.get(ENDS, ()) if self.firm(key) == firm)
        return next(named, None) or self.first_key(claim["import"], firm)

    def with_ends(self, claim: Claim, keys: Iterable[str]) -> Claim:
        """The claim, naming those of its ends that are not its import's first mention of a firm."""
        stored = (key for key in keys if not key.endswith(":"))
        named = sorted(k for k in stored if k != self.first_key(claim["import"], self.firm(k)))
        others = {name: value for name, value in claim.items() if name != ENDS}
        return others | {ENDS: named} if named else others


class Placement:
    """Where claims belong, now that the mentions are resolved."""

    def __init__(self, sources: dict[str, Source], resolution: Resolution) -> None:
        self.sources = sources
        self.resolution = resolution
        self.assignment = Assignment.resolved(sources.values(), resolution)
        self.load_order = {id_: source.last_load for id_, source in sources.items()}

    def on_edge(self, shelved: LooseClaim, now: Assignment) -> LooseClaim | None:
        """A claim between two mentions as one between two firms. None if it can have no edge."""
        a, b = now.firm(shelved.a), now.firm(shelved.b)
        if self.obstacle(shelved) or a == b or not (a and b):
            return None
        return shelved._replace(a=a, b=b, claim=now.with_ends(shelved.claim, shelved[1:3]))

    def between_mentions(self, item: LooseClaim, assignment: Assignment) -> LooseClaim:
        """A claim that was on an edge, with its mentions' keys in place of its firms' ids."""

        def key_of(firm: str) -> str:
            key = assignment.end_key(item.claim, firm)
            if key and key.rpartition(":")[0] in self._live:
                return key
            # An edge from Cypher has no mention of its own, and goes with the firm's oldest.
            keys = (assignment.first_key(id_, firm) for id_ in self._live)
            # For a firm with no stored mention, its id stands in.
            return next(filter(None, keys), f"{firm}:")

        return item._replace(a=key_of(item.a), b=key_of(item.b))

    def unmerged_firm(self, key: str) -> str:
        """The firm that the mention with this key would be without the analysts' merges."""
        return self._absorbed_firms.get(key) or self.assignment.firm(key)

    def obstacle(self, shelved: LooseClaim) -> str:
        """Why a claim between two mentions can have no edge, or "" if it can."""
        a, b = self.assignment.firm(shelved.a), self.assignment.firm(shelved.b)
        if not (a and b):
            # A firm that awaits a letter is missing only because the letter is.
            missing = [key for key, firm in ((shelved.a, a), (shelved.b, b)) if not firm]
            return self.removal_cause(max(missing, key=self._removal_causes.__contains__))
        if a == b:
            return f"both sides are the firm {a!r}"
        removed = self.resolution.removed_links
        keys = keys_that_cover(shelved.kind, a, b, shelved.qualifier) if removed else ()
        removals = [removed[shelved.kind, key] for key in keys if (shelved.kind, key) in removed]
        if not removals:
            return ""
        removal = max(removals, key=lambda source: source.last_load)
        # An analyst may put back a link that they have removed, and a file may not.
        loaded = self.load_order.get(shelved.claim["import"], 0)
        if CORRECTION in shelved.claim and loaded > removal.last_load:
            return ""
        # Files that are new since it was put back count. Those that the removal overruled do not.
        key = edge_key(shelved.kind, a, b, shelved.qualifier)
        source = self.sources.get(shelved.claim["import"])
        for added in self.resolution.added_links.get((shelved.kind, key), ()):
            if source and removal.first_load < added.first_load < source.first_load:
                return ""
        return f"the link was removed by the correction {removal.import_id}"

    def removal_cause(self, key: str) -> str:
        """Why the mention with this key has no firm."""
        return self._removal_causes.get(key, "its firm is no longer in the graph")

    @cached_property
    def _live(self) -> list[str]:
        return [id_ for id_, s in self.sources.items() if not s.undone and id_ != UNADOPTED]

    @cached_property
    def _absorbed_firms(self) -> dict[str, str]:
        return {
            member.key: part.id
            for cluster in self.resolution.clusters.values()
            if cluster.absorbed
            for part in cluster.parts()
            for member in part.members
        }

    @cached_property
    def _removal_causes(self) -> dict[str, str]:
        letters = [m for m in self.resolution.waiting if m.mention.text == m.mention.awaits]
        return {m.key: f"{m.mention.text!r} stands for no firm" for m in letters} | {
            member.key: f"{cluster.id!r} was removed by the correction {removal.import_id}"
            for cluster, removal in self.resolution.removed_firms.items()
            for member in cluster.all_members()
        }
