"""An entity's chain of parents. In GLEIF's terms, a parent consolidates its child's accounts."""

from dataclasses import dataclass, field
from typing import NamedTuple

from firmgraph.sources.gleif_client import Client
from firmgraph.sources.gleif_matching import valid_record
from firmgraph.sources.gleif_records import DIRECT, NO_PARENT, ULTIMATE, Entity


class Parent(NamedTuple):
    entity: Entity
    # The day since which it owns the entity below it, if that is stated.
    start: str = ""


@dataclass
class Chain:
    """From an entity's direct parent up to its ultimate one."""

    parents: list[Parent] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def chain_of(client: Client, entity: Entity) -> Chain:
    chain = Chain()
    if entity.has_ceased:
        return chain
    members = {entity.lei: entity}
    top = entity
    while parent := _parent(client, top, DIRECT, chain.notes):
        if parent.entity.lei in members:
            return Chain(notes=["Its parents are said to own each other, so none is linked."])
        chain.parents.append(parent)
        top = members[parent.entity.lei] = parent.entity

    reason = client.exception(top)
    # A top that has no owner knows best: a subsidiary's record may predate a sale.
    is_head = reason in NO_PARENT
    for reporter in dict.fromkeys([top] if is_head else [top, entity]):
        ultimate = _parent(client, reporter, ULTIMATE, chain.notes)
        if ultimate and ultimate.entity.lei not in members:
            # A subsidiary's date is not the day on which the top was bought.
            chain.parents.append(ultimate if reporter is top else Parent(ultimate.entity))
            chain.notes.append(
                f"{ultimate.entity.legal_name} may own {top.legal_name} through firms that GLEIF "
                "does not name."
            )
            return chain
    if is_head and top is entity:
        chain.notes.append(f"It reports no parent, as {NO_PARENT[reason]}.")
    elif reason and not is_head:
        hidden = "has no LEI" if reason == "NO_LEI" else "is not disclosed"
        chain.notes.append(f"The parent of {top.legal_name} {hidden}.")
    return chain


def _parent(client: Client, entity: Entity, level: str, notes: list[str]) -> Parent | None:
    """The parent that an entity reports, if it still exists. A branch's is its head office."""
    if entity.category == "BRANCH" and level == DIRECT:
        offices = [e for e in client.head_office(entity) if not (e.is_void or e.has_ceased)]
        return Parent(offices[0]) if len(offices) == 1 else None
    relationship = client.parent(entity, level)
    if not relationship or not (parent := valid_record(client, relationship.parent)):
        return None
    if parent.has_ceased:
        notes.append(f"The reported parent {parent.legal_name} has ceased, and is not linked.")
        return None
    return Parent(parent, relationship.start)
