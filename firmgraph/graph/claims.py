"""What imports claim about one edge, and the dates, shares and label that follow. No I/O.

An edge keeps its claims, so undoing an import is deriving its properties again from the rest.
Most edges have one claim. They store no list, because their properties are the claim.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from firmgraph.domain.currencies import AMOUNT, CURRENCY, is_mixed, with_currency
from firmgraph.domain.evidence import EVIDENCE, READ_FROM, SOURCE
from firmgraph.domain.kinds import Kind
from firmgraph.domain.link_details import DESCRIPTION, PRODUCTS, description, is_described
from firmgraph.domain.mentions import NO_IMPORT
from firmgraph.graph import line_items, link_descriptions, periods, product_lines
from firmgraph.graph.periods import COMPLETES, CORRECTION, REPEATS, Claim
from firmgraph.graph.versions import VERSION, never_holds

DATES = ("start", "end", "last_seen")
LABEL = ("opportunity", "strength", "type", "direction", "note", "stratum", "annotation_id")
# What the edges of gold that comes from votes list as their import.
VOTES = "votes"
# An observed link is one that firms disclose in their annual reports. This property marks one whose
# periods have yet to be derived from the dates of those reports.
STALE = "unsettled"
# In a claim, the keys of the mentions that are its ends. One is left out if it is the import's
# first mention of that firm, as nearly all are.
ENDS = "ends"
# In the claim of an accepted review, the id that the review had then.
REVIEW = "review"
# The properties that are copied from a claim, whatever its period.
DETAILS = frozenset(EVIDENCE)


@cache
def claimed_fields(kind: Kind) -> tuple[str, ...]:
    """The properties of an edge that come from claims."""
    return ("start", "end", *with_currency(kind.relation.quantities)) if kind.relation else LABEL


def derived_fields(kind: Kind) -> tuple[str, ...]:
    """Every property that `edge_properties` may give, except `imports` and the `DETAILS`."""
    quantities = (*with_currency(kind.relation.quantities), READ_FROM) if kind.relation else ()
    by_period = [periods.by_period_property(name) for name in quantities]
    by_period += link_descriptions.PROPERTIES if kind.relation else ()
    return ("claims", "periods", "last_seen", STALE, READ_FROM, *claimed_fields(kind), *by_period)


def blank_details(claims: Sequence[Claim]) -> dict[str, None]:
    """None for each detail that these claims may have put on their edge.

    Only those are cleared, because a user may have given other edges a `source` of their own.
    """
    described = dict.fromkeys(DESCRIPTION if line_items.are_described(claims) else ())
    return {name: None for claim in claims for name in claim if name in DETAILS} | described


def claims_on_edge(edge: Mapping[str, Any], kind: Kind) -> list[Claim]:
    """The claims behind an edge's stored properties. Each of its imports has at least one."""
    if "claims" in edge:
        return [json.loads(claim) for claim in edge["claims"]]
    fields = _claimed(edge, kind)
    if kind.relation and is_described(edge):
        fields |= description(edge)
    return [{"import": id_, **fields} for id_ in edge.get("imports") or [NO_IMPORT]]


def _claimed(edge: Mapping[str, Any], kind: Kind) -> Claim:
    return {
        name: str(edge[name]) if name in DATES else edge[name]
        for name in claimed_fields(kind)
        if name in edge
    }


def edge_properties(claims: Sequence[Claim], kind: Kind) -> dict[str, Any]:
    """All that is stored on an edge that has these claims."""
    imports = list(dict.fromkeys(claim["import"] for claim in claims))
    properties = derive_properties(claims, kind) | {"imports": imports}
    observed = any("seen" in claim for claim in claims)
    is_only_claim = len(claims) == 1 and not (
        observed or claims[0].keys() & {ENDS, CORRECTION, COMPLETES, REPEATS, SOURCE, VERSION}
    )
    all_bare = len(claims) == len(imports) and all(len(claim) == 1 for claim in claims)
    if not (is_only_claim or all_bare):
        # In one order and spelling, however the edge came to have them.
        texts = [json.dumps(claim, ensure_ascii=False, sort_keys=True) for claim in claims]
        places = [imports.index(claim["import"]) for claim in claims]
        properties["claims"] = [text for _, text in sorted(zip(places, texts, strict=True))]
    if observed:
        properties[STALE] = True
    return properties


def derive_properties(
    claims: Sequence[Claim], kind: Kind, reports: Sequence[str] = ()
) -> dict[str, Any]:
    """The label, or the dates and quantities, that the claims amount to.

    `reports` are those of the two firms, each as `supplier:2023-12-31` or `customer:2023-12-31`.
    """
    if not claims:
        return {}
    if not kind.relation:
        return resolve(claims, kind)[0]
    quantities = kind.relation.quantities
    if not (described := line_items.link_description(claims)):
        return periods.link_properties(claims, quantities, reports)
    summed = product_lines.summed(claims, quantities)
    properties = periods.link_properties(summed, quantities, reports)
    properties |= described
    if len(claims) == 1:
        return properties
    properties |= link_descriptions.details_by_period(claims)
    if PRODUCTS in described and not _are_alike(claims):
        items = _items(summed, quantities, properties.get("end"))
        properties |= link_descriptions.products_by_period(items, described[PRODUCTS], quantities)
    return properties


def as_rows(edge: Mapping[str, Any], kind: Kind) -> list[Claim]:
    """The rows that an export has for an edge. Gold from votes has none, as the votes have rows."""
    if kind.relation and not (
        "claims" in edge or is_described(edge) or is_mixed(edge.get(CURRENCY))
    ):
        # As with most links, its properties are its one row, and there is nothing to settle.
        row = _claimed(edge, kind)
        return [] if "end" in row and never_holds(row) else [row]
    found = [claim for claim in claims_on_edge(edge, kind) if claim["import"] != VOTES]
    if not kind.relation:
        return resolve(found, kind)
    summed = product_lines.summed(found, kind.relation.quantities)
    items = _items(summed, kind.relation.quantities, str(edge["end"]) if "end" in edge else None)
    if summed is found and not any(VERSION in claim and is_described(claim) for claim in found):
        return items
    return link_descriptions.with_details(items, found)


def _items(claims: Sequence[Claim], quantities: Sequence[str], end: str | None) -> list[Claim]:
    return line_items.itemised(periods.as_rows(claims, quantities, end), claims, quantities)


def _are_alike(claims: Sequence[Claim]) -> bool:
    """Whether all name the same products, and all or none have an amount."""
    return len({(line_items.product_keys(claim), AMOUNT in claim) for claim in claims}) == 1


def resolve(claims: Sequence[Claim], kind: Kind) -> list[Claim]:
    """What the claims state, with one item for each period or report and product, and no import.

    Of a label's claims only the latest is left, and votes count as later than any file.
    """
    if kind.relation:
        quantities = kind.relation.quantities
        if not any(map(is_described, claims)):
            return periods.stated(claims, quantities)
        uncorrected = [claim for claim in periods.in_force(claims) if CORRECTION not in claim]
        summed = product_lines.summed(uncorrected, quantities)
        items = line_items.itemised(periods.stated(summed, quantities), summed, quantities)
        return (
            items if summed is uncorrected else link_descriptions.with_details(items, uncorrected)
        )
    latest = sorted(claims, key=lambda claim: claim["import"] == VOTES)[-1:]
    return [{name: claim[name] for name in LABEL if name in claim} for claim in latest]
