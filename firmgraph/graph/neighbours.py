"""The links of a few firms, for questions that go tier by tier."""

from collections.abc import Sequence
from typing import NamedTuple

from firmgraph.domain.relations import Role
from firmgraph.graph.cypher import KNOWN_TYPES, arrow, holds_on, is_published, relation_of
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.batching import batches

BATCH = 2_000


class Link(NamedTuple):
    other: str
    cost_share: float | None
    amount: float | None
    # None for a known link.
    probability: float | None


class LinkFilter(NamedTuple):
    day: str
    # Predicted links of the ranker count from this probability up. None leaves them all out.
    predicted_from: float | None = None


def links_of(
    store: Store, ids: Sequence[str], role: Role, scope: LinkFilter
) -> dict[str, list[Link]]:
    """A prediction is left out where the link is known, or an analyst has rejected it."""
    query = f"""
    UNWIND $ids AS id MATCH (f:Firm {{id: id}})
    RETURN id, [(f){arrow(role, "r")}(o:Firm) WHERE o <> f AND {holds_on("r", "$day")}
      | [o.id, r.cost_share, r.amount, null]] AS known,
      CASE WHEN $least IS NULL THEN [] ELSE COLLECT {{
        MATCH (f){arrow(role, "r", "PREDICTED")}(o:Firm)
        WHERE r.model = $model AND r.relation = $relation AND r.probability >= $least
          AND {is_published("r")}
        WITH o, r, startNode(r).id AS a, endNode(r).id AS b
        WHERE NOT EXISTS {{
          (:Decision {{firm_a: a, firm_b: b, kind: $relation, accepted: false}})
        }}
        RETURN [o.id, null, null, r.probability]
      }} END AS predicted
    """
    given = {
        "day": scope.day,
        "least": scope.predicted_from,
        "relation": role.relation.value,
        "model": role.relation.spec.default_model,
    }
    found = {}
    for batch in batches(ids, BATCH, f"Following {role}s", "firm"):
        for row in store.read(query, ids=batch, **given):
            links = {link[0]: Link(*link) for link in row["predicted"] + row["known"]}
            found[row["id"]] = list(links.values())
    return found


def firm_summaries(store: Store, ids: Sequence[str]) -> dict[str, Row]:
    (found,) = store.read(
        "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN collect(f {.id, .name, .industry, "
        ".country, profiled: any(key IN keys(f) WHERE key STARTS WITH 'description')}) AS firms",
        ids=list(ids),
    )
    return {firm["id"]: firm for firm in found["firms"]}


def links_among(store: Store, ids: Sequence[str], day: str) -> list[Row]:
    return store.read(
        f"UNWIND $ids AS id MATCH (a:Firm {{id: id}})-[r:{KNOWN_TYPES}]->(b) "
        f"WHERE b.id IN $ids AND {holds_on('r', '$day')} "
        f"RETURN a.id AS firm_a, b.id AS firm_b, {relation_of('r')} AS relation",
        ids=list(ids),
        day=day,
    )
