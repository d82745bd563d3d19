"""A firm as a cluster of mentions: its id, and the fields that follow from them. No I/O."""

import hashlib
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, count
from typing import Any

from firmgraph.domain.firms import PROFILE_FIELD, Firm
from firmgraph.domain.mentions import NO_IMPORT, Member, Mention, Use
from firmgraph.ingest.gap_filling import Gaps, is_nameless
from firmgraph.names import identifiers
from firmgraph.names.keys import name_key

Fields = dict[str, Any]
_STATING = (Use.ROW, Use.MERGE, Use.FILL)


@dataclass(eq=False, slots=True)
class Cluster:
    """The mentions that mean one firm. The first is the one that identifies it best."""

    id: str
    members: list[Member]
    # The tables of firms that give it an id. Such a table is taken to list each firm once.
    tables: frozenset[str] = frozenset()
    # The clusters that an analyst has merged into it, and the mentions that only point to it.
    absorbed: tuple["Cluster", ...] = ()
    pointers: tuple[Member, ...] = ()
    # The other firms that it may be, each with the reason.
    doubts: dict["Cluster", str] = field(default_factory=dict)
    # The cluster that it has become a part of.
    parent: "Cluster | None" = None

    @property
    def root(self) -> "Cluster":
        return self.parent.root if self.parent else self

    @property
    def first_load(self) -> int:
        return min(member.source.first_load for member in self.members)

    @property
    def age(self) -> tuple[int, int]:
        """Lower for the firm that was loaded first, or comes first in its table."""
        return min(map(_age, self.members))

    @property
    def is_fixed(self) -> bool:
        return any(member.mention.fixed for member in self.members)

    @property
    def has_table_id(self) -> bool:
        return any(is_table_id(member.mention) for member in self.members)

    @property
    def is_fetched(self) -> bool:
        """Whether only fetches have it. The user's own mentions come before theirs."""
        return bool(self.members[0].mention.fetched_from)

    def parts(self) -> Iterator["Cluster"]:
        """What it has absorbed and then itself, so that its own fields win."""
        for other in self.absorbed:
            yield from other.parts()
        yield self

    def all_members(self) -> list[Member]:
        if not (self.absorbed or self.pointers):
            return self.members
        return [member for part in self.parts() for member in (*part.members, *part.pointers)]

    def as_firm(self) -> Firm:
        """Its names, identifiers and country, for matching."""
        if len(self.members) == 1 and not (only := self.members[0].mention).aliases:
            name = only.name or only.text or self.id
            return Firm(self.id, name, "", only.country, identifiers=only.identifiers)
        mentions = [member.mention for member in self.members]
        names = _distinct(name for m in mentions for name in (m.name, *m.aliases))
        name = next((m.name for m in mentions if m.name), mentions[0].text or self.id)
        return Firm(
            self.id,
            name,
            country=next((m.country for m in mentions if m.country), ""),
            aliases=tuple(other for other in names if other != name),
            identifiers=tuple(_distinct(i for m in mentions for i in m.identifiers)),
        )


def is_table_id(mention: Mention) -> bool:
    """Whether a table of firms has chosen the id. A name or identifier only stands in for one."""
    if not mention.id or not (mention.use is Use.ROW or mention.fixed):
        return False
    stands_in = mention.id == mention.name or mention.id in mention.identifiers
    return not stands_in or any(map(PROFILE_FIELD.fullmatch, mention.stated))


def tables_of(members: list[Member]) -> frozenset[str]:
    """The tables of firms in which these mentions are rows with an id."""
    rows = [m.source.import_id for m in members if m.mention.id and m.mention.use is Use.ROW]
    return _shared_set(*rows)


@lru_cache(maxsize=1_000)
def _shared_set(*items: str) -> frozenset[str]:
    return frozenset(items)


def id_without_table(members: list[Member]) -> str:
    """The id of a firm that no row gives one. It is from its oldest mention, so that it stays."""
    if members[-1].mention.fetched_from and any(m.mention.use is Use.ROW for m in _own(members)):
        members = _own(members)
    oldest = min(members, key=_age).mention
    return oldest.text or next(iter(oldest.identifiers), oldest.name)


def disambiguated_id(id_: str, name: str) -> str:
    """An id for a second firm that comes with a taken one: the id, and a hash of the name."""
    return f"{id_} #{hashlib.sha256(name_key(name).core.encode()).hexdigest()[:6]}"


def unused_id(id_: str, name: str, taken: Container[str]) -> str:
    if id_ not in taken:
        return id_
    names = chain([name], (f"{name} {number}" for number in count(2)))
    return next(new for other in names if (new := disambiguated_id(id_, other)) not in taken)


def other_id(id_: str) -> str:
    return identifiers.identifier(identifiers.OTHER_ID, id_)


def firm_fields(cluster: Cluster, fields_of: Callable[[Member], Fields]) -> Fields:
    """Every property of the firm. A later import wins a field, and a correction wins over all.

    A fetch only fills the gaps that these leave.
    """
    name = _name(cluster)
    fields: Fields = {}
    aliases: list[str] = []
    known: list[str] = []
    reports: list[str] = []
    edits = []
    stating = []
    fetched: list[list[Member]] = []
    for part in cluster.parts():
        of_part = []
        telling = [m for m in (*part.members, *part.pointers) if not m.mention.is_bare]
        for member in sorted(telling, key=_loading_order) if len(telling) > 1 else telling:
            mention = member.mention
            if mention.use is Use.EDIT:
                edits.append(member)
            elif mention.fetched_from:
                of_part.append(member)
            elif mention.stated:
                stated = fields_of(member)
                fields |= stated
                reports += stated.get("reports", ())
            if mention.use.makes_firm and not mention.fetched_from:
                aliases += [*mention.aliases, _other_name(mention, part, name)]
                known += mention.identifiers
                if mention.id and mention.id != cluster.id and mention.use is Use.ROW:
                    known += [] if mention.id in mention.identifiers else [other_id(mention.id)]
            if mention.stated or mention.identifiers or mention.use in _STATING:
                stating.append(member.source)
        if of_part:
            fetched.insert(0, of_part)
        if part is not cluster:
            known.append(other_id(part.id))
            if (absorbed_name := _name(part)) not in known:
                aliases.append(absorbed_name)

    fields |= {"name": name, "aliases": aliases, "identifiers": known, "reports": reports}
    for member in sorted(edits, key=_loading_order):
        edit = fields_of(member)
        if "name" in edit:
            # Files go on using the old name.
            fields["aliases"] = [*(fields["aliases"] or ()), fields["name"]]
        fields |= edit
    if fetched:
        has_name = not _lacks_name(cluster, name, fetched)
        Gaps(fields, edits, has_name).fill(fetched, fields_of)
    fields["aliases"] = [alias for alias in fields["aliases"] or () if alias != fields["name"]]
    for list_field in ("aliases", "identifiers", "reports"):
        fields[list_field] = (fields[list_field] and _distinct(fields[list_field])) or None
    stating.sort(key=lambda source: source.first_load)
    fields["imports"] = _distinct(s.import_id for s in stating if s.import_id != NO_IMPORT)
    return fields


def overridden_imports(stated: dict[Member, Fields], fields: Fields) -> set[str]:
    """The imports that give one of a firm's edited fields another value than it has."""
    edited = {name for m in stated if m.mention.use is Use.EDIT for name in m.mention.stated}
    return {
        member.source.import_id
        for member, given in stated.items()
        if member.mention.use.makes_firm
        for name, value in (given | {"name": member.mention.name}).items()
        if name in edited and value and value != fields[name]
    }


def _name(cluster: Cluster) -> str:
    """The latest name in a row that has the firm's id, or else the oldest in any row or link."""
    members = cluster.members
    if members[-1].mention.fetched_from:
        members = _naming(members) or members
    named = [member for member in members if member.mention.name]
    if len(named) == 1 and named[0].mention.use is Use.ROW:
        return named[0].mention.name
    rows = [member for member in named if member.mention.use is Use.ROW]
    if own_rows := [member for member in rows if _has_id(member.mention, cluster)]:
        return max(own_rows, key=_loading_order).mention.name
    if not named:
        return cluster.id if members[0].mention.id else id_without_table(members)
    name = min(rows or named, key=_age).mention.name
    # A cell that came first keeps its spelling, unless it was an identifier or an alias.
    text = "" if rows else min(members, key=_age).mention.text
    return text if text and name_key(text).core == name_key(name).core else name


def _lacks_name(cluster: Cluster, name: str, fetched: list[list[Member]]) -> bool:
    found = [i for part in fetched for m in part for i in m.mention.as_found.identifiers]
    return is_nameless(name, [member.mention for member in _naming(cluster.members)], found)


def _naming(members: list[Member]) -> list[Member]:
    """The user's mentions, less the cells of links that found a fetched firm already there."""
    fetched = min((_age(m) for m in members if m.mention.fetched_from), default=None)
    return [m for m in _own(members) if not (m.mention.text and fetched and _age(m) > fetched)]


def _own(members: list[Member]) -> list[Member]:
    return [member for member in members if not member.mention.fetched_from]


def _other_name(mention: Mention, cluster: Cluster, name: str) -> str:
    """The mention's name if it is worth keeping as an alias, and otherwise ""."""
    if not mention.name or mention.name == name or mention.fixed:
        return ""
    if mention.use is Use.ROW and _has_id(mention, cluster):
        return ""
    return mention.name if name_key(mention.name).core != name_key(name).core else ""


def _has_id(mention: Mention, cluster: Cluster) -> bool:
    return bool(mention.id) and mention.id in (cluster.id, cluster.id.rpartition(" #")[0])


def _age(member: Member) -> tuple[int, int]:
    return member.source.first_load, member.position


def _loading_order(member: Member) -> tuple[int, int]:
    return member.source.last_load, member.position


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))
