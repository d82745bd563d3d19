"""Who could take a supplier's place."""

from collections import Counter

import pandas as pd

from firmgraph.analysis.portfolio import Portfolio
from firmgraph.domain.evidence import SOURCES
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.graph import facts, neighbours, search
from firmgraph.graph.neighbours import Link, LinkFilter
from firmgraph.graph.store import Row, Store

SIMILAR_PROFILES = 30
MIN_SIMILARITY = 0.25
MAX_CUSTOMERS = 200
COLUMNS = ["firm", "candidate", "rank", "name", "status", "shared_customers", "country", "industry"]


def alternatives(store: Store, id_: str, k: int, scope: LinkFilter) -> pd.DataFrame:
    """The `k` firms that could best replace this one, each with its reasons.

    Known competitors come first, then predicted ones and firms of the same industry or with a
    similar profile.
    """
    firm = Firm.from_fields(facts.firm_properties(store, id_))
    known_only = LinkFilter(scope.day)
    competitor_links = neighbours.read_neighbours(store, [id_], Role.COMPETITOR, scope)[id_]
    # A known competitor has the probability None.
    competitors = {link.other: link.probability for link in competitor_links}
    customer_links = neighbours.read_neighbours(store, [id_], Role.CUSTOMER, known_only)[id_]
    customers = sorted(link.other for link in customer_links)[:MAX_CUSTOMERS]
    suppliers_by_customer = neighbours.read_neighbours(store, customers, Role.SUPPLIER, known_only)
    shared_customers = Counter(
        link.other for links in suppliers_by_customer.values() for link in links
    )
    competitor_sources = {link.other: link.read_from for link in competitor_links}
    customer_sources = _sources_of_shared_customers(customer_links, suppliers_by_customer)
    similarities = _profile_similarities(store, firm)
    candidates = list({*competitors, *shared_customers, *similarities} - {id_})

    rows: list[Row] = []
    for other, summary in neighbours.firm_summaries(store, candidates).items():
        shared = shared_customers[other]
        same_industry = bool(firm.industry) and summary["industry"] == firm.industry
        similarity = similarities.get(other, 0)
        if similarity < MIN_SIMILARITY:
            similarity = 0
        # To serve the same customer is not enough: a car maker also buys both tyres and glass.
        matches_by_profile = similarity > 0 and (shared > 0 or not firm.industry)
        if not (other in competitors or same_industry or matches_by_profile):
            continue
        probability = competitors.get(other) or 0
        if other not in competitors:
            status = "similar"
        elif probability:
            status = "predicted"
        else:
            status = "known"
        source = competitor_sources[other] if status == "known" else customer_sources.get(other)
        # Smoothed, since one shared customer of one says little: a buyer buys many things.
        customer_overlap = shared / (len(suppliers_by_customer) + 2)
        score = probability + customer_overlap + similarity + int(same_industry)
        rows.append(
            {
                **summary,
                "firm": id_,
                "candidate": other,
                "status": status,
                "shared_customers": shared,
                "read_from": source,
                "reason": _reason(status, probability, shared, same_industry, similarity, source),
                "score": score,
            }
        )

    rows.sort(key=lambda row: (row["status"] != "known", -row["score"], row["candidate"]))
    best = [row | {"rank": rank} for rank, row in enumerate(rows[:k], 1)]
    unknown_row: Row = {
        "firm": id_,
        "name": "unknown",
        "status": "unknown",
        "reason": "too little is known",
    }
    has_known_links = bool(customers) or None in competitors.values()
    coverage = Portfolio({id_: 1}, []).coverage(int(bool(firm.profiles)), int(has_known_links))
    return pd.DataFrame(best or [unknown_row], columns=[*COLUMNS, "read_from", "reason"]).assign(
        **coverage
    )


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


def _profile_similarities(store: Store, firm: Firm) -> dict[str, float]:
    """The full-text scores of the most similar profiles, as fractions of the best score."""
    matches = search.similar(store, " ".join(firm.profiles), SIMILAR_PROFILES)
    # The best match is the firm itself.
    return {row["id"]: row["score"] / matches[0]["score"] for row in matches}


def _reason(
    status: str,
    probability: float,
    shared_customers: int,
    same_industry: bool,
    similarity: float,
    source: str | None,
) -> str:
    reasons = []
    by_source = f", according to {SOURCES.get(source, source)}" if source else ""
    if status == "known":
        reasons.append(f"a known competitor{by_source}")
    if status == "predicted":
        reasons.append(f"a predicted competitor ({probability:.0%})")
    if shared_customers:
        supplies = f"already supplies {shared_customers} of its customers"
        reasons.append(supplies if status == "known" else supplies + by_source)
    if same_industry:
        reasons.append("same industry")
    if similarity:
        reasons.append("a similar profile")
    return "; ".join(reasons)
