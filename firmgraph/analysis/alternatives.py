"""Who could take a supplier's place."""

import pandas as pd

from firmgraph.analysis.portfolio import Portfolio
from firmgraph.analysis.substitute_evidence import Candidate, Evidence, gather_evidence
from firmgraph.domain.conditions import Where
from firmgraph.domain.evidence import SOURCES
from firmgraph.domain.firms import Firm
from firmgraph.domain.wording import full_stop
from firmgraph.graph import facts
from firmgraph.graph.neighbours import LinkFilter
from firmgraph.graph.products import Product
from firmgraph.graph.selection import select_firms
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.progress import log
from firmgraph.tables.sheet import listed

# From this similarity up, a profile is enough by itself. It and the first three weights were chosen
# on the first half of the pairs of `benchmarks/alternatives.py`.
STRONG_SIMILARITY = 0.15
INDUSTRY_WEIGHT = 0.4
COMPETITOR_WEIGHT = 1.0
CUSTOMER_WEIGHT = 0.5
PRODUCT_WEIGHT = 1.0
COLUMNS = [
    "firm", "candidate", "rank", "name", "status", "shared_customers", "country", "industry",
    "read_from", "reason",
]  # fmt: skip


def alternatives(
    store: Store,
    id_: str,
    k: int,
    scope: LinkFilter,
    product: Product | None = None,
    where: Where = None,
) -> pd.DataFrame:
    """The `k` firms that could best replace this one, each with its reasons.

    Known competitors come first. With a `product`, only firms that sell it are listed.
    """
    firm = Firm.from_fields(facts.firm_properties(store, id_))
    selection = select_firms(store, where)
    selection.log_notes()
    evidence = gather_evidence(store, firm, scope, product, selection.ids)
    candidates = [candidate for candidate in evidence.candidates if _is_substitute(candidate)]
    warnings = _product_warnings(firm, product, evidence, candidates) if product else []
    if product:
        candidates = [candidate for candidate in candidates if candidate.shared_products]
    candidates.sort(key=lambda c: (c.status != "known", -_score(c), c.id))
    best = [_row(id_, candidate, rank) for rank, candidate in enumerate(candidates[:k], 1)]
    unknown_row: Row = {
        "firm": id_,
        "name": "unknown",
        "status": "unknown",
        "reason": f"no other firm is known to sell {product.name}"
        if product
        else "too little is known",
    }
    if selection.ids is not None:
        unknown_row["reason"] = "no likely substitute meets the conditions"
    coverage = Portfolio({id_: 1}, []).coverage(int(bool(firm.profiles)), int(evidence.has_links))
    table = pd.DataFrame(best or [unknown_row], columns=COLUMNS).assign(**coverage)
    table.attrs.update(
        product=product and product.name, warnings=warnings, notes=list(selection.notes)
    )
    table.attrs["predicted_links"] = sum(c.status == "predicted" for c in evidence.candidates)
    for warning in warnings:
        log.warning("%s", warning)
    return table


def _is_substitute(candidate: Candidate) -> bool:
    """Whether there is a sign that it sells what the firm sells.

    An industry or a customer in common is not one: a car maker buys both brakes and tyres, and
    both are auto parts.
    """
    if candidate.status != "similar" or candidate.shared_products:
        return True
    if (candidate.similarity or 0) >= STRONG_SIMILARITY:
        return True
    if candidate.shared_competitors:
        return candidate.same_industry or bool(candidate.similarity)
    # Without a profile to compare, the industry is all there is.
    return candidate.same_industry and candidate.similarity != 0 and not candidate.in_other_market


def _score(candidate: Candidate) -> float:
    return (
        candidate.probability
        + candidate.relative_similarity
        + INDUSTRY_WEIGHT * candidate.same_industry
        + COMPETITOR_WEIGHT * candidate.competitor_overlap
        + CUSTOMER_WEIGHT * candidate.customer_overlap
        + PRODUCT_WEIGHT * bool(candidate.shared_products)
    )


def _product_warnings(
    firm: Firm, product: Product, evidence: Evidence, substitutes: list[Candidate]
) -> list[str]:
    warnings = []
    if not evidence.sells_product:
        warnings.append(f"No link says that {firm.name} itself sells {product.name}.")
    if evidence.links_without_product:
        warnings.append(
            f"Supply links from {firm.name} that have no product: "
            f"{evidence.links_without_product:,} of {evidence.customers:,}."
        )
    unknown = [c for c in substitutes if c.status != "similar" and not c.has_products]
    if names := sorted(str(candidate.summary["name"] or candidate.id) for candidate in unknown):
        warnings.append(
            f"Competitors left out, as no link says what they sell: {full_stop(listed(names))}"
        )
    return warnings


def _row(id_: str, candidate: Candidate, rank: int) -> Row:
    return candidate.summary | {
        "firm": id_,
        "candidate": candidate.id,
        "rank": rank,
        "status": candidate.status,
        "shared_customers": candidate.shared_customers,
        "read_from": candidate.read_from,
        "reason": _reason(candidate),
    }


def _reason(candidate: Candidate) -> str:
    reasons = []
    source, is_known = candidate.read_from, candidate.status == "known"
    by_source = f", according to {SOURCES.get(source, source)}" if source else ""
    if is_known:
        reasons.append(f"a known competitor{by_source}")
    if candidate.status == "predicted":
        reasons.append(f"a predicted competitor ({candidate.probability:.0%})")
    if candidate.shared_products:
        reasons.append(f"sells {listed(candidate.shared_products, 3)}")
    if candidate.shared_customers:
        supplies = f"already supplies {candidate.shared_customers} of its customers"
        reasons.append(supplies if is_known else supplies + by_source)
    if candidate.shared_competitors and not is_known:
        reasons.append(f"competes with {candidate.shared_competitors} of its competitors")
    if candidate.same_industry:
        reasons.append("same industry")
    if (candidate.similarity or 0) >= STRONG_SIMILARITY:
        reasons.append("a similar profile")
    return "; ".join(reasons)
