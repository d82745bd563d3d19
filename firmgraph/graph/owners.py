"""Who owns some firms, and who owns those owners."""

from collections.abc import Iterable
from typing import NamedTuple

from firmgraph.domain.relations import Role
from firmgraph.graph.cypher import arrow, holds_on, quantity_on
from firmgraph.graph.neighbours import BATCH
from firmgraph.graph.store import Store
from firmgraph.runtime.batching import batches


class Stake(NamedTuple):
    owner: str
    # None where the link states none.
    share: float | None


def stakes_above(store: Store, ids: Iterable[str], day: str) -> dict[str, list[Stake]]:
    """The stakes held on `day` in each of these firms, and in each firm above them."""
    query = f"""
    UNWIND $ids AS id MATCH (f:Firm {{id: id}})
    RETURN id, [(f){arrow(Role.OWNER, "r")}(o:Firm) WHERE o <> f AND {holds_on("r", "$day")}
      | [o.id, {quantity_on("r", "share", "$day")}]] AS stakes
    """
    stakes: dict[str, list[Stake]] = {}
    unread = set(ids)
    while unread:
        found = {
            row["id"]: [Stake(*values) for values in row["stakes"]]
            for batch in batches(sorted(unread), BATCH, "Following owners", "firm")
            for row in store.read(query, ids=batch, day=day)
        }
        stakes |= found
        unread = {stake.owner for held in found.values() for stake in held} - stakes.keys()
    return stakes
