"""Who could take a supplier's place."""

from collections import Counter

import pandas as pd

from firmgraph.analysis.portfolio import Portfolio
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.graph import facts, neighbours, search
from firmgraph.graph.neighbours import LinkFilter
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
        customer_overlap = shared / max(len(suppliers_by_customer), 1)
        score = probability + customer_overlap + similarity + int(same_industry)
        rows.append(
            {
                **summary,
                "firm": id_,
                "candidate": other,
                "status": status,
                "shared_customers": shared,
                "reason": _reason(status, probability, shared, same_industry, similarity),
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
    return pd.DataFrame(best or [unknown_row], columns=[*COLUMNS, "reason"]).assign(**coverage)


def _profile_similarities(store: Store, firm: Firm) -> dict[str, float]:
    """The full-text scores of the most similar profiles, as fractions of the best score."""
    matches = search.similar(store, " ".join(firm.profiles), SIMILAR_PROFILES)
    # The best match is the firm itself.
    return {row["id"]: row["score"] / matches[0]["score"] for row in matches}


def _reason(
    status: str, probability: float, shared_customers: int, same_industry: bool, similarity: float
) -> str:
    reasons = []
    if status == "known":
        reasons.append("a known competitor")
    if status == "predicted":
        reasons.append(f"a predicted competitor ({probability:.0%})")
    if shared_customers:
        reasons.append(f"already supplies {shared_customers} of its customers")
    if same_industry:
        reasons.append("same industry")
    if similarity:
        reasons.append("a similar profile")
    return "; ".join(reasons)
