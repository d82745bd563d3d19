"""Making the graph's firms what the mentions amount to, after any import, correction or undo.

Firms that exchange mentions change in one transaction, with their links and with the record of
which firm each mention is. So a killed run leaves a sound graph, and the next run finishes it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from firmgraph.domain.firms import FIELD_SOURCES
from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.domain.mentions import NO_IMPORT, Member, Source
from firmgraph.graph import (
    firms,
    links,
    mentions,
    own_edges,
    references,
    relinking,
    shelved_fields,
    votes,
)
from firmgraph.graph.mentions import Mentions, fixed_mention
from firmgraph.graph.shelved_fields import ShelvedFields
from firmgraph.graph.store import Row, Store, Transaction
from firmgraph.ingest import shelving
from firmgraph.ingest.clusters import Cluster, firm_fields, overridden_imports
from firmgraph.ingest.gold_conflicts import GoldConflicts
from firmgraph.ingest.matching import Resolution
from firmgraph.ingest.own_fields import LISTS, OwnFields, own_items
from firmgraph.ingest.placement import UNADOPTED, Assignment, Placement
from firmgraph.runtime.batching import background_writer, read_ahead
from firmgraph.runtime.progress import progress

FIRMS_AT_ONCE = 2_000
# A batch also ends once its merged, split or removed firms have this many edges to move.
EDGES_AT_ONCE = 20_000
_NAMING_FIELDS = ("name", "aliases", "identifiers")


@dataclass
class Outcome:
    placement: Placement
    # The firms that are new or have a new id, and the new ones that no table has reported yet.
    new_ids: set[str] = field(default_factory=set)
    uncounted: set[str] = field(default_factory=set)
    # The fields that have changed, for each other firm that has any.
    changed: dict[str, set[str]] = field(default_factory=dict)
    # For each import, how many firms have a corrected field that it gives another value.
    overridden: Counter[str] = field(default_factory=Counter)
    # How many stored firms were merged or split.
    regrouped: int = 0
    # Sentences on what else has come of it.
    notes: list[str] = field(default_factory=list)

    @property
    def newly_named(self) -> set[str]:
        """The firms with a new id, name, alias or identifier, which may now look like others."""
        return self.new_ids | {id_ for id_ in self.changed if self.has_changed(id_)}

    def has_changed(self, firm: str, stated: Iterable[str] = ()) -> bool:
        """Whether the firm has a new id, name, alias or identifier, or one of these fields does."""
        changed = self.changed.get(firm)
        return firm in self.new_ids or bool(changed and changed & {*_NAMING_FIELDS, *stated})

    @property
    def unmentioned(self) -> set[str]:
        """The stored firms that no import mentions."""
        return set(filter(None, self.placement.sources[UNADOPTED].firms))


def resolve(store: Store, stored: Mentions) -> Placement:
    """Clusters the stored mentions, with one for each firm that was made in Cypher."""
    existing = firms.all_ids(store)
    assigned = {firm for source in stored.sources.values() for firm in source.firms}
    stored.silence(assigned - existing - {"", None})
    unadopted = Source(UNADOPTED)
    for id_, properties in firms.read(store, sorted(existing - assigned)).items():
        mention, fields = fixed_mention(properties)
        unadopted.mentions.append(mention._replace(stated=tuple(fields)))
        unadopted.firms.append(id_)
    sources = stored.sources | {UNADOPTED: unadopted}
    return Placement(sources, Resolution(sources.values()))


def reconcile(
    store: Store, stored: Mentions, loaded: Collection[Source] = (), dry_run: bool = False
) -> Outcome:
    """Brings the firms and their links up to date. `loaded` are the sources that are now latest."""
    changes = _Changes(store, stored, resolve(store, stored), loaded)
    if changes.adopt_firms():
        changes = _Changes(store, stored, resolve(store, stored), loaded)
    if not dry_run:
        stored.save()
    return changes.apply(dry_run)


class _Changes:
    """The difference between the firms that mentions are stored as, and those they resolve to."""

    def __init__(
        self, store: Store, stored: Mentions, placement: Placement, loaded: Collection[Source]
    ) -> None:
        self._store = store
        self._stored = stored
        self._placement = placement
        self._clusters = placement.resolution.clusters
        self._before = Assignment.stored(placement.sources.values())
        self._loaded = set(loaded)
        self._outcome = Outcome(placement)
        shelf = shelved_fields.read(store)
        self._own_fields = OwnFields(shelf, self._before, placement.assignment, self._loaded)
        # For each id that exchanges mentions: those that it had, and where those go.
        self._had: defaultdict[str, list[Member]] = defaultdict(list)
        self._goes_to: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._comes_from: defaultdict[str, set[str]] = defaultdict(set)
        # The mentions that only need their firm noted, since they say nothing new of it.
        self._to_note: list[Member] = []
        # The firms that a stored import, whose claims mean its first mention, now names once more.
        self._gaining: set[str] = set()
        self._concerned, moving = self._find_concerned()
        # The stored firms that a fetch tells of, or did. It must yield to what was set in Cypher.
        self._fetched = self._find_fetched()
        # The other stored firms keep their nodes and their links.
        self._staying = self._before.ids() - moving
        for source, position, old, new in self._moves() if moving else ():
            if old in moving and old in self._concerned:
                self._had[old].append(Member(source, position, source.mentions[position]))
                if not source.undone:
                    self._goes_to[old][new] += 1
                    self._comes_from[new].add(old)

    def adopt_firms(self) -> bool:
        """Stores a mention for each concerned firm from Cypher, so that undo can restore it."""
        ids = [id_ for id_ in self._before.firms[UNADOPTED] if id_ and id_ in self._concerned]
        for id_, properties in firms.read(self._store, ids).items():
            self._stored.append(self._stored.sources[NO_IMPORT], *fixed_mention(properties), id_)
        return bool(ids)

    def apply(self, dry_run: bool) -> Outcome:
        total = len(self._concerned)
        with (
            background_writer() as send,
            progress("Loading firms", total=total, unit="firm") as bar,
        ):
            for ids, nodes in read_ahead(self._batches(), self._read_nodes):
                write = self._plan(ids, nodes)
                if not dry_run:
                    send(write)
                bar.update(len(ids))
        if not dry_run:
            if self._to_note:
                self._note_firms(self._to_note)
                self._store.transact(partial(mentions.save_firms, changed=self._to_note))
            if self._concerned and votes.any_stored(self._store):
                votes.derive_gold(self._store)
            self._settle_links()
        return self._outcome

    def _moves(self) -> Iterator[tuple[Source, int, str, str]]:
        """Each mention's source and position, its stored firm and its resolved one."""
        for id_, source in self._placement.sources.items():
            pairs = zip(self._before.firms[id_], self._placement.assignment.firms[id_], strict=True)
            for position, (old, new) in enumerate(pairs):
                yield source, position, old or "", new or ""

    def _find_concerned(self) -> tuple[dict[str, None], set[str]]:
        """The ids whose node may change, in order, and those that exchange stored mentions."""
        stored_ids = self._before.ids()
        moving: set[str] = set()
        concerned: dict[str, None] = {}
        for source, position, old, new in self._moves():
            if old == new and source not in self._loaded:
                continue
            if old and old != new:
                moving.update((old, new))
            mention = source.mentions[position]
            if mention.awaits and not old and new in self._before.first_positions(source.import_id):
                self._gaining.add(new)
            stays = old in ("", new) and new in stored_ids
            is_spare = not new and source.undone and old in self._clusters
            if mention.is_bare and (stays or is_spare):
                self._to_note += [Member(source, position, mention)] if old != new else []
            else:
                concerned[old] = concerned[new] = None
        concerned.pop("", None)
        return concerned, moving

    def _find_fetched(self) -> set[str]:
        sources = self._placement.sources.values()
        fetches = [s.import_id for s in sources if s.mentions and s.mentions[0].fetched_from]
        before, after = self._before, self._placement.assignment
        ids = {firm for id_ in fetches for firm in (*before.firms[id_], *after.firms[id_]) if firm}
        # A firm may get a new id as it is joined by a fetched one.
        joined = (self._clusters[id_].members for id_ in ids if id_ in self._clusters)
        return ids | {before.firm(member.key) for members in joined for member in members}

    def _batches(self) -> Iterator[list[str]]:
        """The concerned ids. Those that exchange mentions are always in one batch."""
        edges = firms.edge_counts(self._store, list(filter(self._is_regrouped, self._concerned)))
        seen, moved = {""}, 0
        batch: list[str] = []
        for start in self._concerned:
            stack = [start]
            while stack:
                if (id_ := stack.pop()) not in seen:
                    seen.add(id_)
                    batch.append(id_)
                    moved += edges.get(id_, 0)
                    stack += [*self._goes_to.get(id_, ()), *self._comes_from.get(id_, ())]
            if len(batch) >= FIRMS_AT_ONCE or moved >= EDGES_AT_ONCE:
                yield batch
                batch, moved = [], 0
        if batch:
            yield batch

    def _read_nodes(self, ids: list[str]) -> dict[str, Row]:
        return firms.read(self._store, [i for i in ids if i in self._had or i in self._staying])

    def _plan(self, ids: list[str], stored: dict[str, Row]) -> partial[None]:
        """Works out one batch, and returns the function that writes it."""
        old_ids = list(stored)
        new_ids = [id_ for id_ in ids if id_ in self._clusters]
        nodes = self._choose_nodes(new_ids)
        regrouped = [id_ for id_ in old_ids if self._is_regrouped(id_)]
        spare = sorted({*old_ids} - {*nodes.values()})
        batch = _Batch(regrouped, spare, {old: new for new, old in nodes.items() if old != new})
        bare, own = self._find_own_fields(stored, batch)
        for id_ in new_ids:
            cluster = self._clusters[id_]
            fields = self._fields(cluster)
            if id_ not in nodes:
                if self._own_fields.concerns(id_):
                    fields = self._own_fields.added_to(fields, cluster, None)
                batch.created.append(
                    {k: v for k, v in fields.items() if v is not None} | {"id": id_}
                )
                self._outcome.uncounted.add(id_)
            else:
                kept = nodes[id_]
                changed = self._changed_fields(id_, fields, bare.get(kept, stored[kept]))
                if kept in own:
                    # Where a loan is taken back, the imports' value shows again.
                    whole = {k: fields.get(k) if v is None else v for k, v in bare[kept].items()}
                    whole = self._own_fields.added_to(whole | changed, cluster, own[kept])
                    changed = {k: v for k, v in whole.items() if v != stored[kept].get(k)}
                if changed:
                    batch.updated.append(changed | {"id": id_})
                    self._outcome.changed[id_] = _with_new_values(changed, stored[kept])
            for member in cluster.all_members():
                if (old := member.source.firms[member.position]) != id_:
                    # Links come later, so their new mentions can wait. Noting them here is slow.
                    can_wait = not old and member.mention.is_bare and member != cluster.members[0]
                    (self._to_note if can_wait else batch.members).append(member)
        batch.members += [member for id_ in old_ids for member in self._had.get(id_, ())]
        self._outcome.new_ids.update(id_ for id_ in new_ids if nodes.get(id_) != id_)
        self._outcome.regrouped += len(regrouped)
        batch.shelved_fields = self._own_fields.take_changed()
        return partial(self._write, batch)

    def _find_own_fields(
        self, stored: dict[str, Row], batch: "_Batch"
    ) -> tuple[dict[str, Row], dict[str, Row]]:
        """For each node where they are at stake: it without loans, and what users have set."""
        bare, own = {}, {}
        regrouped, spare = {*batch.regrouped}, {*batch.spare}
        for old, node in stored.items():
            if old in regrouped or self._own_fields.concerns(old) or old in self._fetched:
                had = self._members_before(old)
                bare[old] = self._own_fields.without_loans(node)
                own[old] = OwnFields.of(bare[old], had, self._stored.fields)
                if old in regrouped and old in spare:
                    self._own_fields.shelve(own[old], had)
        return bare, own

    def _members_before(self, old: str) -> list[Member]:
        if old not in self._staying:
            return self._had[old]
        return [m for m in self._clusters[old].all_members() if self._before.firm(m.key)]

    def _fields(self, cluster: Cluster) -> Row:
        if not (cluster.pointers or cluster.absorbed):
            return firm_fields(cluster, self._stored.take_fields)
        stated = {member: self._stored.take_fields(member) for member in cluster.all_members()}
        fields = firm_fields(cluster, stated.__getitem__)
        self._outcome.overridden.update(overridden_imports(stated, fields))
        return fields

    def _choose_nodes(self, new_ids: list[str]) -> dict[str, str]:
        """For each firm that can keep a stored node, with its predictions, that node's old id."""
        nodes = {i: i for i in new_ids if i in self._staying or i in self._comes_from.get(i, ())}
        taken = set(nodes)
        for id_ in new_ids:
            if id_ not in nodes and (free := self._comes_from.get(id_, set()) - taken):
                best = self._before.firm(self._clusters[id_].members[0].key)
                nodes[id_] = best if best in free else min(free)
                taken.add(nodes[id_])
        return nodes

    def _is_regrouped(self, old: str) -> bool:
        """Whether the firm is split, merged or removed, so that its links have to move."""
        if old in self._gaining:
            return True
        targets = list(self._goes_to.get(old, ()))
        return len(targets) > 1 or any(not new or len(self._comes_from[new]) > 1 for new in targets)

    def _changed_fields(self, id_: str, fields: Row, node: Row) -> Row:
        """The node's fields that have to change. What was set in Cypher stays, unless restated."""
        is_staying = node["id"] in self._staying
        if is_staying and list(map(node.get, fields)) == list(fields.values()):
            return {}
        has = {member.key: member for member in self._clusters[id_].all_members()}
        had = {member.key: member for member in self._members_before(node["id"])}
        different = [
            member.mention
            for key, member in (had | has).items()
            if key not in had or key not in has or member.source in self._loaded
        ]
        names = {name for mention in different for name in mention.stated}
        own = own_items(node, had.values())
        for name in {*LISTS} - names:
            fields[name] = list(dict.fromkeys([*(fields[name] or ()), *own.get(name, ())])) or None
        names |= {"name", "aliases", "identifiers", "imports"}
        names |= {FIELD_SOURCES} if node["id"] in self._fetched else set()
        return {name: fields.get(name) for name in names if fields.get(name) != node.get(name)}

    def _write(self, batch: "_Batch") -> None:
        # A firm that nothing mentions stays for the sake of edges that were made in Cypher.
        moved = [id_ for id_ in batch.spare if id_ in self._goes_to or id_ in self._clusters]
        unmentioned = sorted({*batch.spare} - {*moved})
        homeless = [i for i in moved if i not in self._clusters and not any(self._goes_to[i])]
        held = own_edges.types_by_firm(self._store, homeless)
        doomed = [id_ for id_ in moved if id_ not in held]
        doomed += firms.without_own_edges(self._store, unmentioned)
        left = [self._emptied(id_) for id_ in set(unmentioned) - set(doomed)]
        firms.delete_predictions(self._store, doomed)
        # The other end of a link may have changed in an earlier batch, or may in a later one.
        sources = self._placement.sources.values()
        before = Assignment.stored(sources if batch.regrouped else ())
        self._note_firms(batch.members)
        after = Assignment.stored(sources if batch.regrouped else ())

        def work(transaction: Transaction) -> None:
            loose = relinking.take_edges(transaction, batch.regrouped, EDGE_TYPES)
            own = own_edges.take(transaction, {*batch.regrouped, *moved} - {*homeless})
            firms.delete(transaction, doomed)
            firms.rename(transaction, batch.renamed)
            firms.create(transaction, batch.created)
            firms.update(transaction, batch.updated + left)
            shelved_fields.write(transaction, batch.shelved_fields)
            own_edges.put(transaction, own, self._new_id)
            loose = [self._placement.between_mentions(item, before) for item in loose]
            shelving.put(transaction, self._placement, loose, after)
            # A link with no direction is stored from the lower id, which may now be the other end.
            renamed = list(batch.renamed.values())
            turned = relinking.take_edges(
                transaction, renamed, links.SYMMETRIC_KINDS, "a.id > b.id"
            )
            relinking.put_edges(transaction, turned, self._placement.load_order)
            if changed := [*batch.regrouped, *batch.renamed]:
                references.follow(transaction, changed, set(moved), self._new_id)
            links.mark_stale(transaction, [f["id"] for f in batch.updated if "reports" in f])
            noted = [m for m in batch.members if m.source.import_id != UNADOPTED]
            mentions.save_firms(transaction, noted)

        self._store.transact(work)

    def _emptied(self, id_: str) -> Row:
        stated = [name for member in self._had[id_] for name in member.mention.stated]
        return dict.fromkeys([*stated, *LISTS, FIELD_SOURCES]) | {"id": id_, "imports": []}

    def _note_firms(self, members: list[Member]) -> None:
        resolved = self._placement.assignment.firms
        for source, position, _ in members:
            source.firms[position] = resolved[source.import_id][position]

    def _new_id(self, current: str, original: str) -> str:
        """The id to refer to a firm by, from the id that it had and the one first given."""
        targets = [new for new, _ in self._goes_to.get(current, Counter()).most_common() if new]
        if len(targets) > 1 and (
            found := self._placement.resolution.directory.find_by_id(original)
        ):
            targets = [found] if found in targets else targets
        return targets[0] if targets else current

    def _settle_links(self) -> None:
        """Shelves the links and labels that can have no edge, and restores those that can."""
        for (kind, (a, b, _)), source in self._placement.resolution.removed_links.items():
            if source in self._loaded or a in self._concerned or b in self._concerned:
                shelving.shelve_removed(self._store, self._placement, kind, [a, b])
        shelving.restore_links(self._store, self._placement)
        has_gold = any(Kind.ANNOTATIONS in s.kinds for s in self._placement.sources.values())
        if has_gold or self._outcome.regrouped:
            self._outcome.notes = GoldConflicts(self._store, self._placement).settle()


def _with_new_values(changed: Row, node: Row) -> set[str]:
    """The fields whose change is worth reporting. A list's order is not."""
    lists = (name for name in LISTS if isinstance(node.get(name), list))
    reordered = {name for name in lists if {*node[name]} == {*(changed.get(name) or ())}}
    return changed.keys() - {"imports", FIELD_SOURCES, *reordered}


@dataclass
class _Batch:
    """What one transaction does."""

    # Old ids: of the firms whose links are sorted anew, and of the nodes that no firm keeps.
    regrouped: list[str]
    spare: list[str]
    renamed: dict[str, str]
    created: list[Row] = field(default_factory=list)
    updated: list[Row] = field(default_factory=list)
    members: list[Member] = field(default_factory=list)
    shelved_fields: list[ShelvedFields] = field(default_factory=list)
