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
MIN_LIKENESS = 0.25
MAX_CUSTOMERS = 200
COLUMNS = ["firm", "candidate", "rank", "name", "status", "shared_customers", "country", "industry"]


def alternatives(store: Store, id_: str, k: int, scope: LinkFilter) -> pd.DataFrame:
    """Known competitors first, then firms of its industry or of a like profile."""
    firm = Firm.from_fields(facts.firm_properties(store, id_))
    known_only = LinkFilter(scope.day)
    rivals = {
        link.other: link.probability
        for link in neighbours.links_of(store, [id_], Role.COMPETITOR, scope)[id_]
    }
    customers = [
        link.other for link in neighbours.links_of(store, [id_], Role.CUSTOMER, known_only)[id_]
    ]
    theirs = neighbours.links_of(
        store, sorted(customers)[:MAX_CUSTOMERS], Role.SUPPLIER, known_only
    )
    shared = Counter(link.other for links in theirs.values() for link in links)
    matches = search.similar(store, " ".join(firm.profiles), SIMILAR_PROFILES)
    # The best match is the firm itself.
    alike = {row["id"]: row["score"] / matches[0]["score"] for row in matches}
    rows: list[Row] = []
    for other, about in neighbours.firm_summaries(
        store, list({*rivals, *shared, *alike} - {id_})
    ).items():
        same_industry = bool(firm.industry) and about["industry"] == firm.industry
        similarity = alike.get(other, 0) if alike.get(other, 0) >= MIN_LIKENESS else 0
        # To serve the same customer is not enough: a car maker also buys both tyres and glass.
        if (
            other not in rivals
            and not same_industry
            and not (similarity and (shared[other] or not firm.industry))
        ):
            continue
        chance = rivals.get(other)
        status = "similar" if other not in rivals else "predicted" if chance else "known"
        reasons = {
            "a known competitor": status == "known",
            f"a predicted competitor ({chance or 0:.0%})": status == "predicted",
            f"already supplies {shared[other]} of its customers": shared[other],
            "same industry": same_industry,
            "a similar profile": similarity,
        }
        served = shared[other] / max(len(theirs), 1)
        rows.append(
            about
            | {"firm": id_, "candidate": other, "status": status, "shared_customers": shared[other]}
            | {"reason": "; ".join(reason for reason, holds in reasons.items() if holds)}
            | {
                "order": (
                    status != "known",
                    -((chance or 0) + served + similarity + same_industry),
                    other,
                )
            }
        )
    best = [
        row | {"rank": i} for i, row in enumerate(sorted(rows, key=lambda r: r["order"])[:k], 1)
    ]
    nothing: Row = {
        "firm": id_,
        "name": "unknown",
        "status": "unknown",
        "reason": "too little is known",
    }
    has_links = bool(customers) or None in rivals.values()
    coverage = Portfolio({id_: 1}, []).coverage(int(bool(firm.profiles)), int(has_links))
    return pd.DataFrame(best or [nothing], columns=[*COLUMNS, "reason"]).assign(**coverage)
