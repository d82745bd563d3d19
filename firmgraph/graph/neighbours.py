"""The links of a few firms, for questions that go tier by tier."""

from collections.abc import Sequence
from typing import NamedTuple

from firmgraph.domain.relations import Role
from firmgraph.graph.cypher import (
    KNOWN_TYPES,
    arrow,
    holds_on,
    is_published,
    quantity_on,
    read_from,
    relation_name,
    texts_on,
)
from firmgraph.graph.link_descriptions import UNPRICED
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.batching import batches

BATCH = 2_000
_IS_PROFILED = "any(key IN keys(f) WHERE key STARTS WITH 'description')"


class Link(NamedTuple):
    """A known or predicted link, seen from one of its firms."""

    other: str
    cost_share: float | None
    amount: float | None
    # None for a known link.
    probability: float | None
    currency: str | None = None
    # The source of a known link that none of the user's own files states.
    read_from: str | None = None
    # Whether the amount leaves out a product that has none.
    is_partial: bool = False


class LinkFilter(NamedTuple):
    """Which links count: the known ones that hold on `day`, and optionally predicted ones."""

    day: str
    # Predicted links of the ranker count from this probability up. None leaves them all out.
    predicted_from: float | None = None


def read_neighbours(
    store: Store, ids: Sequence[str], role: Role, scope: LinkFilter
) -> dict[str, list[Link]]:
    """For each firm, its links to the firms that have this role for it.

    A prediction is left out where the link is known, or an analyst has rejected it.
    """
    cost_share, amount = (quantity_on("r", name, "$day") for name in ("cost_share", "amount"))
    currency = quantity_on("r", "currency", "$day", cast="toString")
    query = f"""
    UNWIND $ids AS id MATCH (f:Firm {{id: id}})
    RETURN id, [(f){arrow(role, "r")}(o:Firm) WHERE o <> f AND {holds_on("r", "$day")}
      | [o.id, {cost_share}, {amount}, null, {currency}, {read_from("r", "$day")},
        {texts_on("r", UNPRICED, "$day")} IS NOT NULL]] AS known,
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
    parameters = {
        "day": scope.day,
        "least": scope.predicted_from,
        "relation": role.relation.value,
        "model": role.relation.spec.default_model,
    }
    links_by_firm = {}
    for batch in batches(ids, BATCH, f"Following {role.plural}", "firm"):
        for row in store.read(query, ids=batch, **parameters):
            # Known links come last, so that they replace predictions of the same firm.
            links = [Link(*values) for values in row["predicted"] + row["known"]]
            by_other_firm = {link.other: link for link in links}
            links_by_firm[row["id"]] = list(by_other_firm.values())
    return links_by_firm


def firm_summaries(store: Store, ids: Sequence[str]) -> dict[str, Row]:
    """Each firm's name, industry, country and whether it has a profile. Unknown ids are absent."""
    (row,) = store.read(
        "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN collect(f {.id, .name, .industry, "
        f".country, profiled: {_IS_PROFILED}}}) AS firms",
        ids=list(ids),
    )
    return {firm["id"]: firm for firm in row["firms"]}


def of_industry(
    store: Store, id_: str, limit: int, with_profiles: bool, eligible: frozenset[str] | None = None
) -> list[str]:
    """The best-connected firms of a firm's industry: all, or only those with no profile."""
    rows = store.read(
        "MATCH (own:Firm {id: $id}) WHERE own.industry IS NOT NULL MATCH (f:Firm) "
        f"WHERE f.industry = own.industry AND ($with_profiles OR NOT {_IS_PROFILED}) "
        "AND ($eligible IS NULL OR f.id IN $eligible) "
        "RETURN f.id AS id ORDER BY COUNT { (f)-[:SUPPLIES]->() } DESC, id LIMIT $limit",
        id=id_,
        limit=limit,
        with_profiles=with_profiles,
        eligible=None if eligible is None else list(eligible),
    )
    return [row["id"] for row in rows]


def links_among(store: Store, ids: Sequence[str], day: str) -> list[Row]:
    """The known links that hold on `day` and have both ends among these firms."""
    return store.read(
        f"UNWIND $ids AS id MATCH (a:Firm {{id: id}})-[r:{KNOWN_TYPES}]->(b) "
        f"WHERE b.id IN $ids AND {holds_on('r', '$day')} "
        f"RETURN a.id AS firm_a, b.id AS firm_b, {relation_name('r')} AS relation, "
        f"{read_from('r', '$day')} AS read_from",
        ids=list(ids),
        day=day,
    )
