"""Reading what is traded: the products of supply links, and who sells them on a day."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rapidfuzz import fuzz, process

from firmgraph.domain.kinds import Kind
from firmgraph.domain.link_details import (
    PRODUCT,
    PRODUCTS,
    description,
    distinct_products,
    product_key,
)
from firmgraph.domain.relations import Relation, Role
from firmgraph.errors import InputError
from firmgraph.graph import claims, line_items, periods
from firmgraph.graph.cypher import arrow, holds_on, text_list
from firmgraph.graph.periods import Claim
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.batching import batches

BATCH = 2_000
NEAREST = 5
_PRODUCTS = text_list(f"r.{PRODUCTS}")
_HOLDS = f"r.{PRODUCTS} IS NOT NULL AND {holds_on('r', '$day')}"
# A link's rows are needed only where it has several, which may differ by period.
_PRODUCTS_OR_ROWS = f"CASE WHEN r.claims IS NULL THEN {{products: {_PRODUCTS}}} ELSE r {{.*}} END"


class Product(NamedTuple):
    """A product, with the spellings that links give it and the number of those links."""

    name: str
    spellings: list[str]
    links: int

    @property
    def key(self) -> str:
        return product_key(self.name)


def catalogue(store: Store) -> dict[str, Product]:
    """The products of all supply links, ended ones too, by their keys in order."""
    rows = store.read(
        f"MATCH ()-[r:SUPPLIES]->() WHERE r.{PRODUCTS} IS NOT NULL "
        f"UNWIND {_PRODUCTS} AS product RETURN product, count(*) AS links"
    )
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        counts[product_key(row["product"])][row["product"]] = row["links"]
    return {
        key: Product(distinct_products(spellings)[0], list(spellings), spellings.total())
        for key, spellings in sorted(counts.items())
    }


def find_product(store: Store, text: str) -> Product:
    """The product of that name. InputError, with the nearest names, if no link has it."""
    known, key = catalogue(store), product_key(str(text))
    if key in known:
        return known[key]
    if not known:
        raise InputError("No supply link has a product; load a table with a column of products.")
    nearest = process.extract(key, list(known), scorer=fuzz.WRatio, limit=NEAREST)
    names = ", ".join(repr(known[match].name) for match, _, _ in nearest)
    raise InputError(f"No supply link has the product {text!r}; the nearest are {names}.")


def traded_with(
    store: Store, ids: Sequence[str], role: Role, day: str
) -> dict[str, dict[str, dict[str, Claim]]]:
    """For each firm, and each of its suppliers or customers, `on_day` of the link between them.

    A link with no product on that day is left out.
    """
    query = (
        f"UNWIND $ids AS id MATCH (f:Firm {{id: id}}) RETURN id, [(f){arrow(role, 'r')}(o:Firm) "
        f"WHERE {_HOLDS} | [o.id, properties(r)]] AS links"
    )
    return {
        row["id"]: {other: found for other, link in row["links"] if (found := on_day(link, day))}
        for batch in batches(ids, BATCH, "Reading products", "firm")
        for row in store.read(query, ids=batch, day=day)
    }


def sold_by(store: Store, ids: Collection[str], day: str) -> dict[str, set[str]]:
    """The keys of the products that each firm sells on a day. A firm with none is left out."""
    match = "UNWIND $ids AS id MATCH (f:Firm {id: id})-[r:SUPPLIES]->() WHERE"
    return _sales(store, match, day, ids=list(ids))


def sellers(store: Store, wanted: Collection[Product], day: str) -> set[str]:
    """The firms that sell any of these products on a day."""
    match = f"MATCH (f:Firm)-[r:SUPPLIES]->() WHERE any(p IN {_PRODUCTS} WHERE p IN $names) AND"
    names = [spelling for product in wanted for spelling in product.spellings]
    keys = {product.key for product in wanted}
    return {id_ for id_, sold in _sales(store, match, day, names=names).items() if sold & keys}


def on_day(link: Row, day: str) -> dict[str, Claim]:
    """For the key of each product that a stored supply link has on a day, its part of the link."""
    items = claims.as_rows(link, Kind.of(Relation.SUPPLY))
    return line_items.by_product(items, Relation.SUPPLY.quantities, day)


def as_links(link: Row, relation: Relation) -> dict[str, Row]:
    """Each product of a stored link by its key, with the properties of a link that has only it."""
    if PRODUCTS not in link:
        return {}
    names = {product_key(name): name for name in description(link).get(PRODUCTS, ())}
    quantities = relation.quantities
    spans = line_items.product_spans(claims.as_rows(link, Kind.of(relation)), quantities)
    return {
        key: periods.link_properties([span | {"import": ""} for span in own], quantities, ())
        | {PRODUCT: names.get(key, key)}
        for key, own in spans.items()
    }


def _sales(store: Store, match: str, day: str, **parameters: list[str]) -> dict[str, set[str]]:
    query = f"{match} {_HOLDS} RETURN f.id AS id, collect(DISTINCT {_PRODUCTS_OR_ROWS}) AS links"
    sales = {
        row["id"]: {key for link in row["links"] for key in on_day(link, day)}
        for row in store.read(query, day=day, **parameters)
    }
    return {id_: keys for id_, keys in sales.items() if keys}
