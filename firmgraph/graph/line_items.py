"""A link's line items: what its claims state of each product in each period. No I/O.

`periods.py` settles a link's dates and totals, and knows nothing of products. Here those totals are
divided again, so the items of a period always add up to what the link has.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from math import isclose
from typing import Any

from firmgraph.domain.currencies import AMOUNT, CURRENCY, is_mixed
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
from firmgraph.graph.periods import CORRECTION, Claim
from firmgraph.graph.versions import OPEN_END

DIVIDED_EVENLY = "divided_evenly"
# In the claim of a correction, the products and details that it replaces. Any others came later.
REPLACED = "replaced"
# What tells apart the rows that `periods.add_up` keeps apart.
_ROW_KEY = ("start", "end", "seen", "reported_by", SOURCE, "filing", "filed")


def are_described(claims: Sequence[Claim]) -> bool:
    """Whether a claim gives a product or a detail, or corrects one. Most links have none."""
    return any(
        is_described(claim) or (CORRECTION in claim and any(map(is_ours, claim[CORRECTION])))
        for claim in claims
    )


def add_up(rows: Sequence[Claim], quantities: Sequence[str], repeats: bool) -> list[Claim]:
    """Like `periods.add_up`, with a claim for each product whose numbers count apart."""
    if not any(map(is_described, rows)):
        return periods.add_up(rows, quantities, repeats)
    groups = defaultdict(list)
    for row in rows:
        is_apart = _is_divisible(row, quantities) and not repeats
        groups[row_key(row), product_keys(row) if is_apart else ()].append(row)
    return [
        periods.add_up(group, quantities, repeats)[0] | description(*group)
        for group in groups.values()
    ]


def link_description(claims: Sequence[Claim]) -> dict[str, list[str]]:
    """The products and details of the whole link, in all its periods, after corrections."""
    return description(*corrected(claims)) if are_described(claims) else {}


def itemised(rows: list[Claim], claims: Sequence[Claim], quantities: Sequence[str]) -> list[Claim]:
    """The rows of a link's periods, each divided among the products that its claims name."""
    if not (rows and are_described(claims)):
        return rows
    positions = {row_key(row): position for position, row in enumerate(rows)}
    by_row = defaultdict(list)
    for claim in map(versions.within_window, corrected(claims)):
        if versions.never_holds(claim):
            continue
        position = positions.get(row_key(claim))
        by_row[nearest_row(rows, claim) if position is None else position].append(claim)
    return [
        item
        for position, row in enumerate(rows)
        for item in divided(
            {name: row[name] for name in row if not is_ours(name)},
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


def product_spans(items: Sequence[Claim], quantities: Sequence[str]) -> dict[str, list[Claim]]:
    """For the key of each product of a link, the times in which it has it, by their starts.

    An item of several products gives each an equal part, and those are marked `DIVIDED_EVENLY`.
    """
    reports = [f"{item['reported_by']}:{item['seen']}" for item in items if "seen" in item]
    rows = defaultdict(list)
    for item in items:
        keys = product_keys(item)
        for key in keys:
            parts = {name: item[name] / len(keys) for name in quantities if name in item}
            parts |= {DIVIDED_EVENLY: 1} if parts and len(keys) > 1 else {}
            rows[key].append(item | parts | {"import": ""})
    names = (*quantities, DIVIDED_EVENLY)
    return {
        key: sorted(periods.spans(claims, names, reports), key=lambda span: span.get("start", ""))
        for key, claims in rows.items()
    }


def by_product(items: Sequence[Claim], quantities: Sequence[str], day: str) -> dict[str, Claim]:
    """For the key of each product that a link has on a day, the quantities that it has then."""
    return {
        key: span
        for key, spans in product_spans(items, quantities).items()
        for span in spans
        if span.get("start", "") <= day <= span.get("end", OPEN_END)
    }


def replaced_by(correction: Mapping[str, Any], edge: Mapping[str, Any]) -> Claim:
    """What the claim of a correction records of a stored link's products and details."""
    if not any(map(is_ours, correction)):
        return {}
    columns = tuple(_column_start(name) for name in correction if name.startswith(DETAIL_PREFIX))
    found = description(edge)
    details = [text for text in found.get(DETAILS, ()) if text.startswith(columns)]
    return {REPLACED: description(found | {DETAILS: details})}


def as_correction(edge: Mapping[str, Any]) -> dict[str, Any]:
    """A link's products and details, under the names and in the form that a correction has."""
    found = description(edge)
    columns = details_by_column(found.get(DETAILS, ()))
    cells = {DETAIL_PREFIX + name: t[0] if len(t) == 1 else t for name, t in columns.items()}
    return {PRODUCT: found.get(PRODUCTS), **cells}


def corrected(claims: Sequence[Claim]) -> list[Claim]:
    """The claims that count, with the products and details that corrections have set."""
    counted = periods.in_force(claims)
    stated = [claim for claim in counted if CORRECTION not in claim]
    corrections = [claim for claim in counted if any(map(is_ours, claim.get(CORRECTION, ())))]
    if not corrections:
        return stated
    # What no file has stated goes with the latest period.
    stated.append({"import": "", "start": OPEN_END})
    for correction in corrections:
        replaced = correction.get(REPLACED, description(*stated))
        for name, value in correction[CORRECTION].items():
            if name == PRODUCT:
                stated = _with_products(stated, value or [], {*product_keys(replaced)})
            elif is_ours(name):
                stated = _with_detail(stated, name, value, replaced.get(DETAILS, ()))
    return stated


def _with_products(claims: list[Claim], products: list[str], replaced: set[str]) -> list[Claim]:
    """The claims with these products in place of the replaced. The last claim is the corrections'.

    A product that stays keeps its numbers. New ones go to the claims that are left with none, or
    else to the last.
    """
    wanted = {product_key(product): product for product in products}
    new = [product for key, product in wanted.items() if key not in replaced]

    def kept(claim: Claim) -> list[str]:
        own = {product_key(product): product for product in claim.get(PRODUCTS, ())}
        return [wanted.get(k, own[k]) for k in own if k in wanted or k not in replaced]

    *stated, added = claims
    changed = [claim | {PRODUCTS: kept(claim) or new} for claim in stated]
    placed = {key for claim in changed for key in product_keys(claim)}
    left = [product for product in (*kept(added), *new) if product_key(product) not in placed]
    return [*changed, added | {PRODUCTS: left}]


def _with_detail(
    claims: list[Claim], name: str, text: str | None, replaced: Sequence[str]
) -> list[Claim]:
    """The claims without a column's replaced values, and the last with the new one."""
    old = {entry for entry in replaced if entry.startswith(_column_start(name))}
    changed = [c | {DETAILS: [d for d in c.get(DETAILS, ()) if d not in old]} for c in claims]
    changed[-1][DETAILS] += [_column_start(name) + text] if text else []
    return changed


def _column_start(name: str) -> str:
    """What the details begin with that a correction's field stands for."""
    return detail(name.removeprefix(DETAIL_PREFIX), "")


def nearest_row(rows: Sequence[Claim], claim: Claim) -> int:
    """The row for a claim whose period has been closed, corrected or joined to another."""
    first, last = _first_day(claim), claim.get("seen") or claim.get("end", OPEN_END)

    def fitness(position: int) -> tuple[bool, bool, bool, str]:
        row = rows[position]
        overlaps = _first_day(row) <= last and first <= row.get("end", OPEN_END)
        same_kind = (SOURCE in row) == (SOURCE in claim)
        return same_kind, overlaps, _first_day(row) == first, _first_day(row)

    return max(range(len(rows)), key=fitness)


def divided(row: Claim, claims: list[Claim], quantities: Sequence[str]) -> list[Claim]:
    groups = defaultdict(list)
    for claim in claims:
        groups[product_keys(claim)].append(claim)
    if len(groups) < 2 or not _is_divisible(row, quantities):
        return [row | description(*claims)]
    dates = {name: value for name, value in row.items() if name not in quantities}
    items = {keys: dates | description(*groups[keys]) for keys in groups}
    if is_mixed(row.get(CURRENCY)):
        # The link has no amount, but each product may.
        for keys, group in groups.items():
            own = [claim for claim in group if AMOUNT in claim or CURRENCY in claim]
            table = [c for c in own if c["import"] == own[-1]["import"]]
            total = next(iter(periods.add_up(table, [AMOUNT])), {})
            del items[keys][CURRENCY]
            items[keys] |= {name: total[name] for name in (AMOUNT, CURRENCY) if name in total}
    of_all_products = dates | {PRODUCTS: description(*claims)[PRODUCTS]}
    for name in row.keys() & {*quantities}:
        for keys, part in _parts(row[name], name, claims).items():
            items.setdefault(keys, of_all_products)[name] = part
    return [items[keys] for keys in sorted(items) if keys or items[keys] != dates]


def _parts(total: float, name: str, claims: list[Claim]) -> dict[tuple[str, ...], float]:
    """A quantity, divided as in the latest table that gives it by product, or else for them all."""
    stating = [claim for claim in claims if name in claim]
    tables = [c["import"] for c in stating if c.get(PRODUCTS)]
    weights: defaultdict[tuple[str, ...], float] = defaultdict(float)
    for claim in stating:
        if claim["import"] in tables[-1:]:
            weights[product_keys(claim)] += claim[name]
    whole = sum(weights.values())
    if any(weights) and isclose(whole, total, abs_tol=1e-12):
        return dict(weights)
    if not (any(weights) and whole):
        return {product_keys(description(*claims)): total}
    return {keys: round(total * weight / whole, 12) for keys, weight in weights.items()}


def _is_divisible(row: Claim, quantities: Sequence[str]) -> bool:
    """Whether rows of this kind add up. Those of other relations, or of a filing, repeat a link."""
    return AMOUNT in quantities and SOURCE not in row


def is_ours(name: str) -> bool:
    """Whether a correction's field is a product or a detail."""
    return name == PRODUCT or name.startswith(DETAIL_PREFIX)


def product_keys(claim: Claim) -> tuple[str, ...]:
    return tuple(sorted(map(product_key, claim.get(PRODUCTS, ()))))


def row_key(claim: Claim) -> tuple[Any, ...]:
    return tuple(map(claim.get, _ROW_KEY))


def _first_day(claim: Claim) -> str:
    return str(claim.get("seen") or claim.get("start", ""))
