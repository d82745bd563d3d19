"""Parting two firms that matching has made one. No I/O.

A split names a mention of the firm that stays, and those of the firm that leaves. Any other, also
one that is loaded later, goes with the side that it has more in common with, or else stays.
"""

from collections.abc import Sequence

from firmgraph.domain.mentions import Member, Mention
from firmgraph.ingest.clusters import Cluster, id_without_table, tables_of
from firmgraph.names.keys import name_key


def split_off(cluster: Cluster, staying: Mention, leaving: Sequence[Mention]) -> Cluster | None:
    """Takes the firm that leaves out of the cluster. None unless the cluster has both firms."""
    stays, leaves = [staying], list(leaving)

    def lean(member: Member) -> int:
        to_stay, to_leave = _affinity(member.stored, stays), _affinity(member.stored, leaves)
        return (to_leave > to_stay) - (to_leave < to_stay)

    pointers = tuple(pointer for pointer in cluster.pointers if lean(pointer) > 0)
    # A name or an alias that an edit has given is its firm's too.
    edits = [(pointer in pointers, pointer.mention) for pointer in cluster.pointers]
    for has_left, edit in edits:
        (leaves if has_left else stays).append(edit)
    leans = {member: lean(member) for member in cluster.members}
    if not {-1, 1} <= {*leans.values()}:
        return None
    members = [member for member in cluster.members if leans[member] > 0]
    cluster.members = [member for member in cluster.members if leans[member] <= 0]
    cluster.pointers = tuple(pointer for pointer in cluster.pointers if pointer not in pointers)
    cluster.tables = tables_of(cluster.members)
    id_ = members[0].mention.id or id_without_table(members)
    return Cluster(id_, members, tables_of(members), pointers=pointers)


def mentions_called(members: Sequence[Member], text: str) -> list[Member]:
    """The mentions that have this name, id or identifier, in this case if any has."""
    exact = [member for member in members if text in _words(member.stored)]
    folded = text.casefold()
    return exact or [m for m in members if folded in map(str.casefold, _words(m.stored))]


def _affinity(mention: Mention, side: Sequence[Mention]) -> tuple[int, ...]:
    """What it shares with a side, from the whole mention down to the cores of names."""
    words = {*_words(mention), *mention.aliases}
    others = {word for other in side for word in (*_words(other), *other.aliases)}
    keys, other_keys = set(map(name_key, words)), set(map(name_key, others))
    return (
        any(other.identity == mention.identity for other in side),
        len(words & others),
        len(keys & other_keys),
        len({key.core for key in keys} & {key.core for key in other_keys}),
    )


def _words(mention: Mention) -> set[str]:
    values = (identifier.partition(":")[2] for identifier in mention.identifiers)
    return {mention.text, mention.id, mention.name, *mention.identifiers, *values} - {""}
