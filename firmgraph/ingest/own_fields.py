"""Keeping the properties that users set in Cypher, when firms are merged, removed or parted.

Those of a firm that loses its node are shelved until it has one again. Meanwhile they fill the
gaps of the firm that has absorbed it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any

from firmgraph.domain.firms import FIELD_SOURCES, field_source, field_sources
from firmgraph.domain.mentions import Member, Source, Use
from firmgraph.graph.shelved_fields import ShelvedFields
from firmgraph.graph.store import Row
from firmgraph.ingest.clusters import Cluster, other_id
from firmgraph.ingest.placement import Assignment
from firmgraph.names import identifiers

# A user's own items in these stand beside those of the imports.
LISTS = ("aliases", "identifiers")
_MANAGED = ("id", "imports", "reports", FIELD_SOURCES, *LISTS)


def own_items(node: Row, members: Iterable[Member]) -> dict[str, list[Any]]:
    """The node's aliases and identifiers that none of its mentions gives."""
    derived = {str(node.get("name")), *_spellings(members)}
    lists = {name: node[name] for name in LISTS if isinstance(node.get(name), list)}
    return {
        name: [v for v in items if v not in derived and not str(v).startswith(other_id(""))]
        for name, items in lists.items()
    }


class OwnFields:
    """The shelf, from the assignment of mentions `before` a change to the one `after` it."""

    def __init__(
        self,
        shelf: Iterable[ShelvedFields],
        before: Assignment,
        after: Assignment,
        loaded: Collection[Source],
    ) -> None:
        self._after = after
        self._loaded = loaded
        self._was_in: defaultdict[str, list[ShelvedFields]] = defaultdict(list)
        self._is_in: defaultdict[str, list[ShelvedFields]] = defaultdict(list)
        self._changed: list[ShelvedFields] = []
        for item in shelf:
            self._was_in[_firm_of(item, before)].append(item)
            self._is_in[_firm_of(item, after)].append(item)

    def concerns(self, firm: str) -> bool:
        return firm in self._was_in or firm in self._is_in

    def without_loans(self, node: Row) -> Row:
        """The node less what it has from the shelf. A value that was changed since is its own."""
        node = dict(node)
        for item in self._was_in.get(node["id"], ()):
            for name in item.lent:
                if name in LISTS and isinstance(node.get(name), list):
                    node[name] = [v for v in node[name] if v not in item.fields[name]] or None
                elif node.get(name) == item.fields[name]:
                    node[name] = None
            item.lent = []
            self._changed.append(item)
        return node

    @staticmethod
    def of(node: Row, members: list[Member], fields_of: Callable[[Member], Row]) -> Row:
        """The node's properties that none of its mentions gives."""
        stated = [fields_of(member) for member in members if not member.mention.fetched_from]
        # A value that was there before a fetch gave the same is still the user's.
        fetched = {name for name, _ in field_sources(node)}
        for member in (member for member in members if member.mention.fetched_from):
            stated.append({k: v for k, v in fields_of(member).items() if k in fetched})
        stated += [{"name": name} for name in (node["id"], *_spellings(members))]
        edited = [item for fields in stated for item in fields.get("identifiers") or ()]
        lists = {
            k: [v for v in vs if v not in edited] for k, vs in own_items(node, members).items()
        }
        return {
            name: value
            for name, value in node.items()
            if name not in _MANAGED and value is not None
            # A mention keeps a date as text, so cannot give it back.
            if not (_is_plain(value) and any(fields.get(name) == value for fields in stated))
        } | {name: items for name, items in lists.items() if items}

    def shelve(self, own: Row, members: Iterable[Member]) -> None:
        if own:
            item = ShelvedFields(own, [m.key for m in members if m.mention.use.makes_firm])
            self._is_in[_firm_of(item, self._after)].append(item)
            self._changed.append(item)

    def added_to(self, fields: Row, cluster: Cluster, own: Row | None) -> Row:
        """The firm's fields with users' own. `own` are its node's, or None if the node is new."""
        items = list(self._is_in.get(cluster.id, ()))
        self._changed += items
        if own is None:
            own, keys = {}, {member.key for member in cluster.members}
            if back := next((item for item in items if keys.intersection(item.mentions)), None):
                own, back.fields = back.fields, {}
        members = cluster.all_members()
        restated = _stated(m for m in members if m.source in self._loaded)
        fields = dict(fields)
        if "identifiers" in own:
            _drop_conflicting(fields, own["identifiers"], members)
        for name in own.keys() - restated:
            _put(fields, name, own[name])
        edits = (member for member in members if member.mention.use is Use.EDIT)
        taken = {"name", *restated, *_stated([*cluster.members, *edits]), *own.keys() - {*LISTS}}
        for item in items:
            item.lent = sorted(item.fields.keys() - taken)
            taken.update({*item.lent} - {*LISTS})
            for name in item.lent:
                _put(fields, name, item.fields[name])
        return fields

    def take_changed(self) -> list[ShelvedFields]:
        """What has to be stored of the shelf since this was last asked."""
        changed, self._changed = self._changed, []
        return list(dict.fromkeys(changed))


def _firm_of(item: ShelvedFields, assignment: Assignment) -> str:
    return next(filter(None, map(assignment.firm, item.mentions)), "")


def _spellings(members: Iterable[Member]) -> set[str]:
    mentions = (member.mention.as_found for member in members)
    return {text for m in mentions for text in (m.text, m.id, m.name, *m.aliases, *m.identifiers)}


def _stated(members: Iterable[Member]) -> set[str]:
    """The fields that win over one set in Cypher, as none from a fetch does."""
    return {name for _, _, m in members if not m.fetched_from for name in m.stated}


def _drop_conflicting(fields: Row, own: list[Any], members: list[Member]) -> None:
    """Takes away the fetched identifiers that go against those set in Cypher."""
    wrong: set[str] = set()
    for mention in (m.mention.as_found for m in members if m.mention.fetched_from):
        given = mention.identifiers
        wrong |= {*given} - {*identifiers.compatible(given, list(map(str, own)))}
    if wrong:
        wrong -= _spellings(member for member in members if not member.mention.fetched_from)
        fields["identifiers"] = [i for i in fields.get("identifiers") or () if i not in wrong]


def _is_plain(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(type(item) in (str, int, float, bool) for item in items)


def _put(fields: Row, name: str, value: Any) -> None:
    fields[name] = (
        list(dict.fromkeys([*(fields.get(name) or ()), *value])) if name in LISTS else value
    )
    if name not in LISTS and (sources := field_sources(fields)):
        fields[FIELD_SOURCES] = [field_source(*pair) for pair in sources if pair[0] != name] or None
