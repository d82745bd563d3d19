"""On which days a link has each of its products and details. No I/O."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from firmgraph.domain.currencies import AMOUNT
from firmgraph.domain.evidence import SOURCE
from firmgraph.domain.link_details import DETAILS, PRODUCTS, description, product_key
from firmgraph.graph import line_items, versions
from firmgraph.graph.line_items import product_keys
from firmgraph.graph.periods import Claim, as_text, by_period_property
from firmgraph.graph.versions import OPEN_END, VERSION

# The products that have no amount while the link has one, so that it is too small.
UNPRICED = "unpriced"
PROPERTIES = tuple(map(by_period_property, (PRODUCTS, DETAILS, UNPRICED)))


def with_details(items: list[Claim], claims: Sequence[Claim]) -> list[Claim]:
    """The items, each with the details of its product and time. A new version's are a new row."""
    notes = [claim for claim in _current(claims) if claim.get(DETAILS)]
    if not (items and notes):
        return items
    days = versions.turning_days(note for note in notes if VERSION in note and "seen" not in note)
    by_period = defaultdict(list)
    for item in items:
        by_period[line_items.row_key(item)].append(item)
    firsts = [own[0] for own in by_period.values()]
    if any(_overlap(a, b) for a, b in combinations(firsts, 2)):
        # Pieces of different rows could get the same dates, and a table's would be added up.
        days = []
    pieces = [
        [(piece, [_undated(item) for item in own]) for piece in _cut(own[0], days)]
        for own in by_period.values()
    ]
    cells = [(piece, item) for period in pieces for piece, own in period for item in own]
    rows = [item | piece for piece, item in cells]
    for note in notes:
        for position in _rows_meant(rows, note):
            item = cells[position][1]
            item |= description(item, {DETAILS: note[DETAILS]})
    joined = (piece for period in pieces for piece in versions.joined_pieces(period))
    return [piece | item for piece, own in joined for item in own]


def details_by_period(claims: Sequence[Claim]) -> dict[str, list[str]]:
    """The property that dates a link's details, if some hold for only a part of its time."""
    if not any(DETAILS in claim for claim in claims):
        return {}
    current = _current(claims)
    stated = [claim for claim in current if claim.get("start") != OPEN_END]
    first = min((claim.get("start", "") for claim in stated), default="")
    last = max((claim.get("end", OPEN_END) for claim in stated), default=OPEN_END)
    times = defaultdict(list)
    for claim in current:
        # The link's own first and last days are left open, because a correction may move them.
        dates = {"start": claim["start"]} if first < claim.get("start", "") < OPEN_END else {}
        dates |= {"end": claim["end"]} if claim.get("end", OPEN_END) < last else {}
        for text in claim.get(DETAILS, ()):
            times[text].append(dates)
    entries = [f"{as_text(time)} {text}" for text in sorted(times) for time in _united(times[text])]
    return _if_dated(DETAILS, entries, description(*line_items.corrected(claims)).get(DETAILS, []))


def products_by_period(
    items: Sequence[Claim], products: Sequence[str], quantities: Sequence[str]
) -> dict[str, list[str]]:
    """The properties that say when a link has each product, and when one lacks an amount."""
    spans = line_items.product_spans(items, quantities)
    named = [(product, spans.get(product_key(product), [])) for product in products]
    entries = [f"{as_text(time)} {product}" for product, own in named for time in _united(own)]
    found = _if_dated(PRODUCTS, entries, products)
    if any(AMOUNT in item for item in items):
        gaps = [(product, [s for s in own if AMOUNT not in s]) for product, own in named]
        if texts := [
            f"{as_text(time)} {product}" for product, own in gaps for time in _united(own)
        ]:
            found[by_period_property(UNPRICED)] = texts
    return found


def _if_dated(name: str, entries: list[str], texts: Sequence[str]) -> dict[str, list[str]]:
    always = [f"{as_text({})} {text}" for text in texts]
    return {} if entries == always else {by_period_property(name): entries}


def _current(claims: Sequence[Claim]) -> list[Claim]:
    """The corrected claims, each dated by its version."""
    dated = map(versions.within_window, line_items.corrected(claims))
    return [claim for claim in dated if not versions.never_holds(claim)]


def _united(spans: Sequence[Claim]) -> list[Claim]:
    """The dates of the spans, with those that touch or overlap as one."""
    pieces = versions.cut_at({}, versions.turning_days(spans))
    held = [piece for piece in pieces if any(_overlap(span, piece) for span in spans)]
    return [piece for piece, _ in versions.joined_pieces([(piece, []) for piece in held])]


def _cut(item: Claim, days: Sequence[str]) -> list[Claim]:
    dates: Claim = {name: item[name] for name in ("start", "end") if name in item}
    return [dates] if "seen" in item or SOURCE in item else versions.cut_at(dates, days)


def _undated(item: Claim) -> Claim:
    return {name: value for name, value in item.items() if name not in ("start", "end", DETAILS)}


def _rows_meant(rows: list[Claim], note: Claim) -> list[int]:
    """The positions of the rows of a note's time and product, or else of the nearest."""
    keys = product_keys(note)
    alike = [i for i, row in enumerate(rows) if (SOURCE in row) == (SOURCE in note)]
    then = [i for i in alike if rows[i].get("seen") == note.get("seen") and _overlap(rows[i], note)]
    return (
        [i for i in then if product_keys(rows[i]) == keys]
        or [i for i in then if not keys or {*keys} & {*product_keys(rows[i])}]
        or [line_items.nearest_row(rows, note)]
    )


def _overlap(a: Claim, b: Claim) -> bool:
    start = max(a.get("start", ""), b.get("start", ""))
    return bool(start <= min(a.get("end", OPEN_END), b.get("end", OPEN_END)))
