"""What the versions of a table amount to for one link. No database."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firmgraph.domain.kinds import Kind
from firmgraph.graph import claims, products
from firmgraph.graph.series import Series, Version
from firmgraph.graph.timeline import unbroken_periods, value_on
from firmgraph.graph.versions import shifted

SUPPLY = Kind("supply")
DAYS = ["", "2024-06-30", "2024-09-30", "2024-12-31"]
SERIES = Series(
    Version(f"q{n}", f"q{n}.csv", replaces=f"q{n - 1}" if n else "", as_of=day)
    for n, day in enumerate(DAYS)
)


def link(*versions, others=()):
    """The properties of a link that each version has in a row, in several rows or, None, not."""
    found = [row | {"import": "other"} for row in others]
    for number, rows in enumerate(versions):
        rows = [] if rows is None else rows if isinstance(rows, list) else [rows]
        found += [row | {"import": f"q{number}"} for row in rows]
    series = SERIES.without([f"q{n}" for n in range(len(versions), len(DAYS))])
    return claims.edge_properties(series.stamped(found), SUPPLY)


def share_on(properties, day):
    """False if the link does not hold."""
    holds = any(period.includes(day) for period in unbroken_periods(properties))
    return holds and value_on(properties, "cost_share", day)[0]


def reloaded(properties):
    rows = [row | {"import": "export"} for row in claims.as_rows(properties, SUPPLY)]
    return claims.edge_properties(rows, SUPPLY)


ROW = st.sampled_from([None, {}, {"cost_share": 0.1}, {"cost_share": 0.2}])
OTHER = st.sampled_from([None, {}, {"start": "2020-01-01"}, {"start": "2024-08-01"}])


@settings(max_examples=300)
@given(st.lists(ROW, min_size=4, max_size=4), st.sampled_from([{}, {"start": "2019-01-01"}]), OTHER)
def test_each_day_has_the_links_and_shares_of_its_version(rows, own_dates, other):
    # A link that never changes is as one undated row, which takes another file's start.
    if rows == [rows[0]] * 4 and (rows[0] is None or other):
        return
    dated = [row if row is None or rows[0] is None else row | own_dates for row in rows]
    properties = link(*dated, others=[] if other is None else [other])
    for number, row in enumerate(rows):
        last = shifted(DAYS[number + 1], -1) if number < 3 else "2030-01-01"
        for day in (DAYS[number] or "2019-06-01", last):
            by_other = other is not None and other.get("start", "") <= day
            expected = (None if by_other else False) if row is None else row.get("cost_share")
            assert share_on(properties, day) == expected, day
            assert share_on(reloaded(properties), day) == expected, day


@pytest.mark.parametrize(
    ("versions", "periods"),
    [
        ([{}, {}, {}], [("", "~")]),
        ([{}, None, {}], [("", "2024-06-29"), ("2024-09-30", "~")]),
        ([None, {"start": "2024-05-02"}], [("2024-05-02", "~")]),
        ([None, {"end": "2025-01-31"}], [("2024-06-30", "2025-01-31")]),
        ([{"end": "2023-01-31"}, None], [("", "2023-01-31")]),
        ([{}, {"end": "2024-05-01"}], [("", "2024-05-01")]),
        ([{"start": "2020-01-01"}, {"end": "2024-05-01"}], [("2020-01-01", "2024-05-01")]),
        ([{"start": "2025-01-01"}, None], []),
        ([{"end": "9999-12-31"}, {"end": "9999-12-31"}], [("", "9999-12-31")]),
        (
            [{"start": "2020-01-01", "end": "2023-12-31"}, {"start": "2020-01-01"}],
            [("2020-01-01", "~")],
        ),
        (
            [
                {"start": "2020-01-01"},
                [{"start": "2020-01-01", "end": "2024-04-30"}, {"start": "2024-06-01"}],
            ],
            [("2020-01-01", "2024-04-30"), ("2024-06-01", "~")],
        ),
        (
            [{"seen": "2023-12-31", "reported_by": "supplier"}, None],
            [("2023-01-01", "2024-06-29")],
        ),
    ],
)
def test_a_files_own_dates_win(versions, periods):
    properties = link(*versions)
    assert unbroken_periods(properties) == periods
    if periods:
        assert unbroken_periods(reloaded(properties)) == periods


def test_a_link_that_never_changes_gets_no_dates():
    properties = link(*[{"cost_share": 0.1}] * 4)
    assert properties.keys() == {"cost_share", "imports", "claims"}


def test_each_version_has_its_own_products():
    def item(product, amount):
        return {"products": [product], "amount": amount}

    both, moved = [item("glass", 1), item("seats", 3)], [item("glass", 3), item("seats", 1)]
    properties = link(both, both, moved, item("doors", 4))
    for stored in (properties, reloaded(properties)):
        amounts = [
            {key: part["amount"] for key, part in products.on_day(stored, day).items()}
            for day in ("2024-01-01", *DAYS[1:])
        ]
        assert amounts == [*[{"glass": 1, "seats": 3}] * 2, {"glass": 3, "seats": 1}, {"doors": 4}]


def test_a_correction_stays_with_its_period():
    same, changed = [{"cost_share": 0.1}] * 2, {"cost_share": 0.2}
    corrected = link(*same, changed, others=[{"correction": {"cost_share": 0.15}}])
    assert [share_on(corrected, day) for day in ("2024-01-01", *DAYS[1:3])] == [0.15, 0.15, 0.2]
    ended = link(*same, changed, others=[{"correction": {"end": "2024-02-29"}}])
    assert unbroken_periods(ended) == [("", "2024-02-29")]
    assert unbroken_periods(reloaded(ended)) == [("", "2024-02-29")]


def test_a_new_years_share_counts_from_its_own_start():
    old, new = ({"start": f"{y}-01-01", "cost_share": s} for y, s in ((2022, 0.1), (2023, 0.2)))
    properties = link(old, new)
    days = ("2022-12-31", "2023-01-01", "2025-01-01")
    assert [share_on(properties, day) for day in days] == [0.1, 0.2, 0.2]
    assert properties["cost_share"] == 0.2
