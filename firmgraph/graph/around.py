"""The links of a few firms, for questions that go tier by tier."""

from collections.abc import Sequence
from typing import NamedTuple

from firmgraph.batching import batches
from firmgraph.domain import Role
from firmgraph.graph.store import Row, Store

BATCH = 2_000
_IN_FORCE = """
coalesce(r.start <= date($day), true) AND coalesce(r.end >= date($day), true)
AND coalesce(any(p IN r.periods
  WHERE left(p, 10) <= $day AND (p ENDS WITH '.' OR right(p, 10) >= $day)), true)
"""
_ARROWS = {Role.SUPPLIER: "<-[r:{}]-", Role.CUSTOMER: "-[r:{}]->", Role.COMPETITOR: "-[r:{}]-"}


class Link(NamedTuple):
    other: str
    cost_share: float | None
    amount: float | None
    # None for a known link.
    probability: float | None


class Scope(NamedTuple):
    day: str
    # Predicted links of the ranker count from this probability up. None leaves them all out.
    predicted_from: float | None = None


def links_of(store: Store, ids: Sequence[str], role: Role, scope: Scope) -> dict[str, list[Link]]:
    """A prediction is left out where the link is known, or an analyst has rejected it."""
    known = _ARROWS[role].format("COMPETES_WITH" if role is Role.COMPETITOR else "SUPPLIES")
    query = f"""
    UNWIND $ids AS id MATCH (f:Firm {{id: id}})
    RETURN id, [(f){known}(o:Firm) WHERE o <> f AND {_IN_FORCE}
      | [o.id, r.cost_share, r.amount, null]] AS known,
      CASE WHEN $least IS NULL THEN [] ELSE COLLECT {{
        MATCH (f){_ARROWS[role].format("PREDICTED")}(o:Firm)
        WHERE r.model = 'ranker' AND r.relation = $relation AND r.probability >= $least
          AND EXISTS {{ (:Run {{id: r.run, state: 'published'}}) }}
        WITH o, r, startNode(r).id AS a, endNode(r).id AS b
        WHERE NOT EXISTS {{
          (:Decision {{firm_a: a, firm_b: b, kind: $relation, accepted: false}})
        }}
        RETURN [o.id, null, null, r.probability]
      }} END AS predicted
    """
    given = {"day": scope.day, "least": scope.predicted_from, "relation": role.relation.value}
    found = {}
    for batch in batches(ids, BATCH, f"Following {role}s", "firm"):
        for row in store.read(query, ids=batch, **given):
            links = {link[0]: Link(*link) for link in row["predicted"] + row["known"]}
            found[row["id"]] = list(links.values())
    return found


def described(store: Store, ids: Sequence[str]) -> dict[str, Row]:
    (found,) = store.read(
        "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN collect(f {.id, .name, .industry, "
        ".country, profiled: any(key IN keys(f) WHERE key STARTS WITH 'description')}) AS firms",
        ids=list(ids),
    )
    return {firm["id"]: firm for firm in found["firms"]}


def links_among(store: Store, ids: Sequence[str], day: str) -> list[Row]:
    return store.read(
        "UNWIND $ids AS id "
        "MATCH (a:Firm {id: id})-[r:SUPPLIES|COMPETES_WITH|COLLABORATES_WITH]->(b) "
        f"WHERE b.id IN $ids AND {_IN_FORCE} RETURN a.id AS firm_a, b.id AS firm_b, "
        "{SUPPLIES: 'supply', COMPETES_WITH: 'competitor', COLLABORATES_WITH: 'collaboration'}"
        "[type(r)] AS relation",
        ids=list(ids),
        day=day,
    )
