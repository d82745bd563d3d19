"""A link's line items: what its claims state of each product in each period. No I/O.

`periods.py` settles a link's dates and totals, and knows nothing of products. Here those totals are
divided again, so the items of a period always add up to what the link has.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from math import isclose
from typing import Any

from firmgraph.domain.currencies import AMOUNT
from firmgraph.domain.evidence import SOURCE
from firmgraph.domain.link_details import (
    DETAIL_PREFIX,
    DETAILS,
    PRODUCT,
    PRODUCTS,
    description,
    detail,
    details_by_column,
    is_described,
    product_key,
)
from firmgraph.graph import periods, versions
from firmgraph.graph.periods import COMPLETES, CORRECTION, Claim
from firmgraph.graph.versions import OPEN_END

DIVIDED_EVENLY = "divided_evenly"
# What tells apart the rows that `periods.add_up` keeps apart.
_ROW_KEY = ("start", "end", "seen", "reported_by", SOURCE, "filing", "filed")


def are_described(claims: Sequence[Claim]) -> bool:
    """Whether a claim gives a product or a detail, or corrects one. Most links have none."""
    return any(
        is_described(claim) or (CORRECTION in claim and any(map(_is_ours, claim[CORRECTION])))
        for claim in claims
    )


def add_up(rows: Sequence[Claim], quantities: Sequence[str], repeats: bool) -> list[Claim]:
    """Like `periods.add_up`, with a claim for each product whose numbers count apart."""
    if not any(map(is_described, rows)):
        return periods.add_up(rows, quantities, repeats)
    groups = defaultdict(list)
    for row in rows:
        is_apart = _is_divisible(row, quantities) and not repeats
        groups[_row_key(row), _product_keys(row) if is_apart else ()].append(row)
    return [
        periods.add_up(group, quantities, repeats)[0] | description(*group)
        for group in groups.values()
    ]


def link_description(claims: Sequence[Claim]) -> dict[str, list[str]]:
    """The products and details of the whole link, in all its periods, after corrections."""
    return description(*_corrected(claims)) if are_described(claims) else {}


def itemised(rows: list[Claim], claims: Sequence[Claim], quantities: Sequence[str]) -> list[Claim]:
    """The rows of a link's periods, each divided among the products that its claims name."""
    if not (rows and are_described(claims)):
        return rows
    positions = {_row_key(row): position for position, row in enumerate(rows)}
    by_row = defaultdict(list)
    for claim in map(versions.within_window, _corrected(claims)):
        if versions.never_holds(claim):
            continue
        position = positions.get(_row_key(claim))
        by_row[_nearest_row(rows, claim) if position is None else position].append(claim)
    return [
        item
        for position, row in enumerate(rows)
        for item in _divided(
            {name: row[name] for name in row if not _is_ours(name)},
            versions.of_latest_versions(by_row[position]),
            quantities,
        )
    ]


def table_rows(item: Claim, quantities: Sequence[str]) -> Iterator[Claim]:
    """An item with a cell for each detail. A column's further values get rows of their own."""
    columns = details_by_column(item.get(DETAILS, ()))
    names = [DETAIL_PREFIX + column for column in columns]
    for texts in list(zip_longest(*columns.values())) or [()]:
        yield item | dict(zip(names, texts, strict=True))
        if SOURCE not in item:
            # A table's rows add up, unless they are a filing's.
            item = {name: value for name, value in item.items() if name not in quantities}


def by_product(items: Sequence[Claim], quantities: Sequence[str], day: str) -> dict[str, Claim]:
    """For the key of each product that a link has on a day, the quantities that it has then.

    An item of several products gives each an equal part, and those are marked `DIVIDED_EVENLY`.
    """
    reports = [f"{item['reported_by']}:{item['seen']}" for item in items if "seen" in item]
    rows = defaultdict(list)
    for item in items:
        keys = _product_keys(item)
        for key in keys:
            parts = {name: item[name] / len(keys) for name in quantities if name in item}
            parts |= {DIVIDED_EVENLY: 1} if parts and len(keys) > 1 else {}
            rows[key].append(item | parts | {"import": ""})
    found = {}
    for key, claims in rows.items():
        spans = periods.spans(claims, (*quantities, DIVIDED_EVENLY), reports)
        for span in sorted(spans, key=lambda span: span.get("start", "")):
            if span.get("start", "") <= day <= span.get("end", OPEN_END):
                found[key] = span
    return found


def as_correction(edge: Mapping[str, Any]) -> dict[str, Any]:
    """A link's products and details, under the names and in the form that a correction has."""
    found = description(edge)
    columns = details_by_column(found.get(DETAILS, ()))
    cells = {DETAIL_PREFIX + name: t[0] if len(t) == 1 else t for name, t in columns.items()}
    return {PRODUCT: found.get(PRODUCTS), **cells}


def _corrected(claims: Sequence[Claim]) -> list[Claim]:
    """The claims that count, with the products and details that corrections have set."""
    counted = periods.in_force(claims)
    stated = [claim for claim in counted if CORRECTION not in claim]
    changes = {n: v for c in counted for n, v in c.get(CORRECTION, {}).items() if _is_ours(n)}
    if not changes:
        return stated
    # What no file has stated goes with the latest period.
    added: Claim = {"import": "", "start": OPEN_END, DETAILS: []}
    if PRODUCT in changes:
        stated, added[PRODUCTS] = _with_products(stated, changes.pop(PRODUCT) or [])
    for name, text in changes.items():
        column = name.removeprefix(DETAIL_PREFIX)
        old = detail(column, "")
        stated = [
            claim | {DETAILS: [d for d in claim.get(DETAILS, ()) if not d.startswith(old)]}
            for claim in stated
        ]
        added[DETAILS] += [detail(column, text)] if text else []
    return [*stated, added]


def _with_products(claims: list[Claim], products: list[str]) -> tuple[list[Claim], list[str]]:
    """The claims with only these products, and the products that no claim then has.

    A product that stays keeps its numbers. New ones go to the claims that are left with none.
    """
    wanted = {product_key(product): product for product in products}
    stated = {key for claim in claims for key in _product_keys(claim)}
    new = [product for key, product in wanted.items() if key not in stated]
    kept = [[wanted[key] for key in _product_keys(claim) if key in wanted] for claim in claims]
    changed = [claim | {PRODUCTS: own or new} for claim, own in zip(claims, kept, strict=True)]
    return changed, new if all(kept) else []


def _nearest_row(rows: Sequence[Claim], claim: Claim) -> int:
    """The row for a claim whose period has been closed, corrected or joined to another."""
    first, last = _first_day(claim), claim.get("seen") or claim.get("end", OPEN_END)

    def fitness(position: int) -> tuple[bool, bool, bool, str]:
        row = rows[position]
        overlaps = _first_day(row) <= last and first <= row.get("end", OPEN_END)
        same_kind = (SOURCE in row) == (SOURCE in claim)
        return same_kind, overlaps, _first_day(row) == first, _first_day(row)

    return max(range(len(rows)), key=fitness)


def _divided(row: Claim, claims: list[Claim], quantities: Sequence[str]) -> list[Claim]:
    groups = defaultdict(list)
    for claim in claims:
        groups[_product_keys(claim)].append(claim)
    if len(groups) < 2 or not _is_divisible(row, quantities):
        return [row | description(*claims)]
    dates = {name: value for name, value in row.items() if name not in quantities}
    items = {keys: dates | description(*groups[keys]) for keys in groups}
    of_all_products = dates | {PRODUCTS: description(*claims)[PRODUCTS]}
    for name in row.keys() & {*quantities}:
        for keys, part in _parts(row[name], name, claims).items():
            items.setdefault(keys, of_all_products)[name] = part
    return [items[keys] for keys in sorted(items) if keys or items[keys] != dates]


def _parts(total: float, name: str, claims: list[Claim]) -> dict[tuple[str, ...], float]:
    """A quantity, divided as in the latest table that gives it by product, or else for them all."""
    stating = [claim for claim in claims if name in claim]
    tables = [c["import"] for c in stating if c.get(PRODUCTS) and COMPLETES not in c]
    weights: defaultdict[tuple[str, ...], float] = defaultdict(float)
    for claim in stating:
        if COMPLETES in claim or claim["import"] in tables[-1:]:
            weights[_product_keys(claim)] += claim[name]
    whole = sum(weights.values())
    if any(weights) and isclose(whole, total, abs_tol=1e-12):
        return dict(weights)
    if not (any(weights) and whole):
        return {_product_keys(description(*claims)): total}
    return {keys: round(total * weight / whole, 12) for keys, weight in weights.items()}


def _is_divisible(row: Claim, quantities: Sequence[str]) -> bool:
    """Whether rows of this kind add up. Those of other relations, or of a filing, repeat a link."""
    return AMOUNT in quantities and SOURCE not in row


def _is_ours(name: str) -> bool:
    """Whether a correction's field is a product or a detail."""
    return name == PRODUCT or name.startswith(DETAIL_PREFIX)


def _product_keys(claim: Claim) -> tuple[str, ...]:
    return tuple(sorted(map(product_key, claim.get(PRODUCTS, ()))))


def _row_key(claim: Claim) -> tuple[Any, ...]:
    return tuple(map(claim.get, _ROW_KEY))


def _first_day(claim: Claim) -> str:
    return str(claim.get("seen") or claim.get("start", ""))
