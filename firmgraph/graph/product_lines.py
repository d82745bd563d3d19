"""A supply link of several products, as the sum of what is claimed of each. No I/O.

Files and versions overrule each other only where they speak of the same product. So each product
is settled by itself, and the link's time is cut wherever one of them changes. The pieces are the
claims of one table, which `periods.py` adds up and corrects like any other.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cmp_to_key
from typing import NamedTuple

from firmgraph.domain.currencies import AMOUNT, overlaid, with_currency
from firmgraph.domain.evidence import SOURCE
from firmgraph.domain.link_details import DETAILS, PRODUCTS
from firmgraph.graph import line_items, periods, versions
from firmgraph.graph.line_items import product_keys
from firmgraph.graph.periods import CORRECTION, Claim
from firmgraph.graph.versions import OPEN_END, VERSION, Window

# The import of the pieces.
_SUM = "products"
# In a claim, its place among the link's claims.
_POSITION = "position"


class _Line(NamedTuple):
    """The claims about one product, or about the whole link, and the spans that they amount to."""

    claims: list[Claim]
    spans: list[Claim]
    # The spans of each table by itself, where the versions of one meet another.
    by_table: dict[str, list[Claim]]

    @classmethod
    def of(cls, claims: list[Claim], quantities: Sequence[str]) -> "_Line":
        tables = {_table(claim) for claim in claims} if _versions_meet_others(claims) else set()
        by_table = {t: _spans([c for c in claims if _table(c) == t], quantities) for t in tables}
        return cls(claims, _spans(claims, quantities), by_table)

    def during(self, piece: Claim, quantities: Sequence[str]) -> tuple[Claim, list[Claim]] | None:
        """Its numbers in a piece of the link's time, and the claims that are current then."""
        if not (spans := [span for span in self.spans if _covers(span, piece)]):
            return None
        current = [c for c in self.claims if _covers(versions.within_window(c), piece)]
        # The dates that a refresh gives a table must not change which table wins.
        for claim in sorted(current, key=cmp_to_key(_precedence)) if self.by_table else ():
            spans += [span for span in self.by_table[_table(claim)] if _covers(span, piece)]
        values: Claim = {}
        for span in spans:
            values = overlaid(values, {n: span[n] for n in with_currency(quantities) if n in span})
        return values, versions.of_latest_versions(current or self.claims)


def grouped(claims: Sequence[Claim]) -> list[list[Claim]]:
    """The claims by product. Products that a row names together are one, and so is no product."""
    together: dict[str, frozenset[str]] = {}
    for keys in dict.fromkeys(map(product_keys, claims)):
        joined = frozenset(keys).union(*(together.get(key, ()) for key in keys))
        together |= dict.fromkeys(joined, joined)
    groups = defaultdict(list)
    for claim in claims:
        groups[next((together[key] for key in product_keys(claim)), None)].append(claim)
    return list(groups.values())


def summed(claims: Sequence[Claim], quantities: Sequence[str]) -> Sequence[Claim]:
    """The claims, with a link's products in common periods. Most links' are returned as they are.

    The pieces have no details, which `link_descriptions.with_details` gives back.
    """
    if len(claims) < 2 or AMOUNT not in quantities or not any(PRODUCTS in c for c in claims):
        return claims
    if len({(c["import"], line_items.row_key(c), *c.get(VERSION, ())) for c in claims}) == 1:
        return claims
    stated = [c | {_POSITION: i} for i, c in enumerate(line_items.corrected(claims))]
    added = [c[PRODUCTS] for c in stated if c.get("start") == OPEN_END and c.get(PRODUCTS)]
    own = [c for c in stated if SOURCE not in c and c.get("start") != OPEN_END]
    # A table that names no product of the link speaks of all of it.
    by_product = {claim["import"] for claim in periods.in_force(claims) if PRODUCTS in claim}
    totals = [claim for claim in own if claim["import"] not in by_product]
    if len({(product_keys(claim), _table(claim)) for claim in own}) < 2:
        return claims
    groups = grouped([claim for claim in own if claim["import"] in by_product])
    lines = [_Line.of(_from_first_mention(group, own), quantities) for group in groups]
    total = _Line.of(totals, quantities)
    # Such a table also says when the link as a whole begins and ends.
    whole = _Line.of(own, quantities).spans if totals else []
    spans = whole + [span for line in (*lines, total) for span in line.spans]
    holding = whole or spans
    pieces = [
        (piece, _items(piece, lines, total, quantities))
        for piece in _pieces(spans)
        if any(_covers(span, piece) for span in holding)
    ]
    if not (pieces := versions.joined_pieces(pieces)):
        return claims
    pieces[-1][1].extend({PRODUCTS: products} for products in added)
    found = [piece | item | {"import": _SUM} for piece, items in pieces for item in items]
    corrections = [_of_numbers(c) for c in periods.in_force(claims) if CORRECTION in c]
    if any(VERSION in claim for claim in own):
        dates = [piece for piece, _ in pieces]
        corrections = [periods.across_versions(claim, dates) for claim in corrections]
    return [*found, *(claim for claim in stated if SOURCE in claim), *corrections]


def _table(claim: Claim) -> str:
    """The claim's import, or the first of its versions."""
    return str(claim[VERSION][0] if VERSION in claim else claim["import"])


def _versions_meet_others(claims: list[Claim]) -> bool:
    return any(VERSION in claim for claim in claims) and len({*map(_table, claims)}) > 1


def _spans(claims: list[Claim], quantities: Sequence[str]) -> list[Claim]:
    """The periods by their starts, and then the reports, whose periods depend on other links."""
    dated = periods.spans([claim for claim in claims if "seen" not in claim], quantities, ())
    reports = periods.stated([claim for claim in claims if "seen" in claim], quantities)
    return sorted(dated, key=lambda span: span.get("start", "")) + reports


def _from_first_mention(group: list[Claim], claims: list[Claim]) -> list[Claim]:
    """A product that a version adds under a start that the link had already begins with it."""

    def first_versions(some: list[Claim]) -> dict[tuple[str, str], int]:
        dated = sorted((c for c in some if VERSION in c and "start" in c), key=lambda c: c[VERSION])
        return {(c[VERSION][0], c["start"]): Window(*c[VERSION]).number for c in reversed(dated)}

    of_link = first_versions(claims)
    late = {key for key, number in first_versions(group).items() if number > of_link[key]}
    return [
        c | {"start": versions.within_window(c)["start"]}
        if VERSION in c and (c[VERSION][0], c.get("start")) in late
        else c
        for c in group
    ]


def _pieces(spans: list[Claim]) -> Iterator[Claim]:
    """The dates of each report, and of each time in which no span begins or ends."""
    ends: dict[tuple[str, str], str] = {}
    for span in spans:
        if "seen" in span:
            report = span["seen"], span["reported_by"]
            ends[report] = max(ends.get(report, ""), span.get("end", OPEN_END))
    for (seen, reported_by), end in sorted(ends.items()):
        yield {"seen": seen, "reported_by": reported_by} | ({} if end == OPEN_END else {"end": end})
    yield from versions.cut_at({}, versions.turning_days(s for s in spans if "seen" not in s))


def _items(
    piece: Claim, lines: list[_Line], total: _Line, quantities: Sequence[str]
) -> list[Claim]:
    """Each product's numbers in a piece. A later total is divided in their proportions."""
    current = [found for line in lines if (found := line.during(piece, quantities))]
    items = [
        i for values, claims in current for i in line_items.divided(values, claims, quantities)
    ]
    if found := total.during(piece, quantities):
        values, totals = found
        parts = [claim for _, claims in current for claim in claims]
        later = {
            name: values[name] for name in quantities if _is_later(totals, parts, name, values)
        }
        if AMOUNT in later:
            later |= {n: v for n, v in values.items() if n not in quantities}
        if later:
            (row,) = periods.add_up([{}, *items], quantities)
            claims = [item | {"import": _SUM} for item in items]
            items = line_items.divided(overlaid(row, later), claims, quantities)
    bare = [{name: value for name, value in item.items() if name != DETAILS} for item in items]
    return sorted(bare, key=product_keys) or [{}]


def _is_later(totals: list[Claim], parts: list[Claim], name: str, values: Claim) -> bool:
    """Whether the total of a quantity overrules its parts."""
    return name in values and any(
        all(_precedence(total, part) > 0 for part in parts if name in part)
        for total in totals
        if name in total
    )


def _precedence(a: Claim, b: Claim) -> int:
    """Positive if the first overrules the second: by a later start, or else by a later file."""
    if "start" in a and "start" in b and a["start"] != b["start"]:
        return 1 if a["start"] > b["start"] else -1
    return int(a[_POSITION] - b[_POSITION])


def _of_numbers(claim: Claim) -> Claim:
    """A correction without its products and details, which the pieces have had."""
    fields = {n: v for n, v in claim[CORRECTION].items() if not line_items.is_ours(n)}
    return claim | {CORRECTION: fields}


def _covers(span: Claim, piece: Claim) -> bool:
    if "seen" in span or "seen" in piece:
        return all(span.get(name) == piece.get(name) for name in ("seen", "reported_by"))
    return bool(span.get("start", "") <= piece.get("start", "") <= span.get("end", OPEN_END))
