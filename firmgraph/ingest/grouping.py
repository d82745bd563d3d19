"""Mentions in groups that need no matching, and the order in which the groups are matched."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from firmgraph.domain.mentions import Member, Use
from firmgraph.ingest.clusters import (
    Cluster,
    other_id,
)
from firmgraph.names.identifiers import tickers_among
from firmgraph.names.keys import any_names_similar, name_key

_OTHER_ID = other_id("")


def by_evidence(
    members: Iterable[Member],
) -> tuple[dict[str, list[Member]], list[list[Member]], list[Member]]:
    """The mentions that have an id, by id; the others that are alike; and the bare texts."""
    with_id: defaultdict[str, list[Member]] = defaultdict(list)
    without_id: defaultdict[object, list[Member]] = defaultdict(list)
    texts = []
    identified_texts = []
    for member in members:
        mention = member.mention
        if mention.id:
            with_id[mention.id].append(member)
        elif not mention.text:
            without_id[mention.identity, mention.aliases].append(member)
        elif mention.identifiers:
            identified_texts.append(member)
        else:
            texts.append(member)
    for member in identified_texts:
        # Beside identifiers, a cell is an id if it looks like one, and otherwise a name.
        text = member.mention.text
        if text.isdigit() or (text in with_id and not _is_others_name(member, with_id)):
            with_id[text].append(member._replace(mention=member.mention._replace(text="", id=text)))
        else:
            mention = member.mention._replace(text="", name=text)
            without_id[mention.identity, ()].append(member._replace(mention=mention))
    return with_id, list(without_id.values()), texts


def _is_others_name(member: Member, with_id: dict[str, list[Member]]) -> bool:
    """Whether a cell that is an id names the firm that its row's ticker is, as HP beside HPQ."""
    mention = member.mention
    tickers = tickers_among(mention.identifiers)
    if not mention.columns or mention.text in tickers:
        return False
    core = name_key(mention.text).core
    return any(name_key(m.mention.name).core == core for t in tickers for m in with_id.get(t, ()))


def by_related_names(id_: str, members: list[Member]) -> list[Cluster]:
    """The mentions of one id, in groups whose names are related. The oldest group comes first."""
    groups: list[Cluster] = []
    for member in sorted((m for m in members if m.mention.name), key=best_named_first):
        related = [group for group in groups if any(_related(member, m) for m in group.members)]
        groups = [group for group in groups if group not in related]
        groups.append(Cluster(id_, [m for group in related for m in group.members] + [member]))
    groups.sort(key=lambda group: group.first_load)
    for member in (m for m in members if not m.mention.name):
        loaded_with = {*member.source.loaded_with}
        near = (g for g in groups if any(m.source.import_id in loaded_with for m in g.members))
        next(near, groups[0]).members.append(member)
    return groups


def _related(first: Member, second: Member) -> bool:
    """Whether two mentions with one id are one firm, by their names."""
    a, b = first.mention, second.mention
    if a.name == b.name or a.name == a.id or b.name == b.id or (a.fixed and b.fixed):
        return True
    return any_names_similar([a.name, *a.aliases], [b.name, *b.aliases])


def best_named_first(member: Member) -> tuple[Any, ...]:
    mention = member.mention
    return not mention.name, mention.use is not Use.ROW, mention.name, mention.identity


def listed_order(group: Cluster) -> tuple[Any, ...]:
    """A firm that lists other ids or names goes before the firms that those may be."""
    has_other_ids = has_aliases = False
    for _, _, mention in group.members:
        has_aliases |= bool(mention.aliases)
        for identifier in mention.identifiers:
            has_other_ids |= identifier.startswith(_OTHER_ID)
    return not has_other_ids, not has_aliases, group.id


def vagueness(group: Cluster) -> tuple[Any, ...]:
    first = group.members[0].mention
    return (
        not first.name,
        first.use is not Use.ROW,
        not first.aliases,
        -len(first.identifiers),
        *name_vagueness(first.name),
        first.identity,
        first.aliases,
    )


def name_vagueness(name: str) -> tuple[Any, ...]:
    """Least for a full name. Names that are as full are in alphabetical order."""
    key = name_key(name)
    return not key.legal_forms, not key.group_words, name
