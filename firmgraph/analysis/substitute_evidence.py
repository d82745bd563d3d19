"""What the graph says for and against each firm that might replace a supplier."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.graph import neighbours, products, similar_profiles
from firmgraph.graph.neighbours import Link, LinkFilter
from firmgraph.graph.products import Product
from firmgraph.graph.store import Row, Store

SIMILAR_PROFILES = 100
SAME_INDUSTRY = 100
# How many of the firm's customers, and of its competitors, are followed to their other links.
MAX_FOLLOWED = 200
# With fewer known competitors, it says nothing that two firms have none in common.
MIN_COMPETITORS = 2


@dataclass(frozen=True)
class Candidate:
    id: str
    # Its name, industry and country.
    summary: Row
    # "known" or "predicted" for a competitor, and otherwise "similar".
    status: str
    probability: float
    read_from: str | None
    same_industry: bool
    # Of the profiles: 0 if it is not among the nearest, and None if either firm has none.
    similarity: float | None
    # The same, as a fraction of the nearest firm's.
    relative_similarity: float
    shared_customers: int
    customer_overlap: float
    shared_competitors: int
    competitor_overlap: float
    has_products: bool
    shared_products: list[str]
    # Whether both firms' products, or both firms' competitors, are known, and none is the same.
    in_other_market: bool


class Evidence(NamedTuple):
    candidates: list[Candidate]
    # The rest is about the firm itself.
    has_links: bool
    customers: int
    links_without_product: int
    sells_product: bool


def gather_evidence(
    store: Store,
    firm: Firm,
    scope: LinkFilter,
    product: Product | None,
    eligible: frozenset[str] | None = None,
) -> Evidence:
    """The firms that share anything with this one. Given a `product`, no other counts as shared."""
    known_only = LinkFilter(scope.day)

    def follow(ids: Collection[str], role: Role) -> dict[str, list[Link]]:
        return neighbours.read_neighbours(store, sorted(ids)[:MAX_FOLLOWED], role, known_only)

    competitor_links = neighbours.read_neighbours(store, [firm.id], Role.COMPETITOR, scope)[firm.id]
    competitors = {link.other: link for link in competitor_links}
    known = [link.other for link in competitor_links if link.probability is None]
    shared_competitors, competitor_overlap = _count_shared(follow(known, Role.COMPETITOR))
    customer_links = follow([firm.id], Role.CUSTOMER)[firm.id]
    suppliers = follow([link.other for link in customer_links], Role.SUPPLIER)
    shared_customers, _ = _count_shared(suppliers)
    sources = _sources_of_shared_customers(customer_links, suppliers)
    similarities = similar_profiles.similarities(store, firm, SIMILAR_PROFILES, eligible)
    nearest = max(similarities.values(), default=1)

    sales = products.traded_with(store, [firm.id], Role.CUSTOMER, scope.day)[firm.id]
    own_keys = {key for traded in sales.values() for key in traded}
    if product:
        wanted = [product]
    else:
        catalogue = products.catalogue(store) if own_keys else {}
        wanted = [catalogue[key] for key in sorted(own_keys & catalogue.keys())]

    ids = {*competitors, *shared_competitors, *shared_customers, *similarities}
    ids.update(products.sellers(store, wanted, scope.day) if wanted else ())
    ids.update(neighbours.of_industry(store, firm.id, SAME_INDUSTRY, not firm.profiles, eligible))
    if eligible is not None:
        ids &= eligible
    summaries = neighbours.firm_summaries(store, list(ids - {firm.id}))
    sold = products.sold_by(store, summaries, scope.day) if wanted else {}
    peers = {id_ for id_, s in summaries.items() if str(s["industry"]) == firm.industry}
    rivals = follow(peers, Role.COMPETITOR) if len(known) >= MIN_COMPETITORS else {}

    def candidate(id_: str, summary: Row) -> Candidate:
        link = competitors.get(id_)
        status = "similar" if link is None else "predicted" if link.probability else "known"
        shared_products = [p.name for p in wanted if p.key in sold.get(id_, ())]
        has_other_rivals = len(rivals.get(id_, ())) >= MIN_COMPETITORS
        are_described = bool(firm.profiles and summary["profiled"])
        return Candidate(
            id_,
            summary,
            status,
            probability=(link and link.probability) or 0,
            read_from=link.read_from if link and status == "known" else sources.get(id_),
            same_industry=id_ in peers,
            similarity=similarities.get(id_, 0) if are_described else None,
            relative_similarity=similarities.get(id_, 0) / nearest,
            shared_customers=shared_customers[id_],
            # Smoothed, since one shared customer of one says little: a buyer buys many things.
            customer_overlap=shared_customers[id_] / (len(suppliers) + 2),
            shared_competitors=shared_competitors[id_],
            competitor_overlap=competitor_overlap[id_],
            has_products=id_ in sold,
            shared_products=shared_products,
            in_other_market=(id_ in sold and not shared_products)
            or (has_other_rivals and not shared_competitors[id_]),
        )

    return Evidence(
        [candidate(id_, summary) for id_, summary in summaries.items()],
        has_links=bool(customer_links or known),
        customers=len(customer_links),
        links_without_product=sum(link.other not in sales for link in customer_links),
        sells_product=any(p.key in own_keys for p in wanted),
    )


def _count_shared(links_by_firm: dict[str, list[Link]]) -> tuple[Counter[str], dict[str, float]]:
    """How many of these firms link to each other firm, and the same with hubs counting less."""
    counts = Counter[str]()
    weights: defaultdict[str, float] = defaultdict(float)
    for links in links_by_firm.values():
        for link in links:
            counts[link.other] += 1
            weights[link.other] += len(links) ** -0.5
    return counts, weights


def _sources_of_shared_customers(
    customer_links: list[Link], suppliers_by_customer: dict[str, list[Link]]
) -> dict[str, str | None]:
    """For each supplier of the customers, a source. None if the user's own links share one."""
    to_customer = {link.other: link.read_from for link in customer_links}
    sources: dict[str, str | None] = {}
    for customer, links in suppliers_by_customer.items():
        for link in links:
            if sources.get(link.other, "") is not None:
                sources[link.other] = link.read_from or to_customer[customer]
    return sources
