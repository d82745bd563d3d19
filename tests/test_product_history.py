"""A link's products across several files, versions and corrections."""

from hypothesis import given, settings
from hypothesis import strategies as st
from support import rows

from firmgraph.analysis.link_changes import between_days, between_states
from firmgraph.api import readable_changes
from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation
from firmgraph.graph import claims, line_items, products
from firmgraph.graph.periods import horizon_of
from firmgraph.graph.series import Series, Version
from firmgraph.graph.timeline import value_on

SUPPLY = Kind("supply")
JANUARY, APRIL, JULY = DAYS = "2025-01-01", "2025-04-01", "2025-07-01"
SERIES = Series(
    [
        Version("q0", "q0"),
        Version("q1", "q1", replaces="q0", as_of=APRIL),
        Version("q2", "q2", replaces="q1", as_of=JULY),
    ]
)


def row(product, amount=None, **fields):
    return {"products": [product], **fields} | ({} if amount is None else {"amount": amount})


def link(*versions, others=()):
    found = [r | {"import": f"q{n}"} for n, own in enumerate(versions) for r in own]
    found += [{"import": "other"} | r for r in others]
    series = SERIES.without([f"q{n}" for n in range(len(versions), 3)])
    return claims.edge_properties(series.stamped(found), SUPPLY)


def reloaded(stored):
    return link(claims.as_rows(stored, SUPPLY))


def amounts(stored, day):
    return {key: part.get("amount") for key, part in products.on_day(stored, day).items()}


def brief(changes):
    names = ("change", "date", "product", "amount_before", "amount_after")
    return sorted((tuple(map(change.get, names)) for change in changes), key=str)


TABLE = st.dictionaries(st.sampled_from(["steel", "wire"]), st.sampled_from([1, 2]))


@settings(max_examples=100, derandomize=True)
@given(st.lists(TABLE, min_size=1, max_size=3), st.sampled_from([{}, {"start": "2020-01-01"}]))
def test_each_day_has_the_products_of_its_version_and_of_another_file(tables, dates):
    dates = dates if tables[0] else {}
    versions = [[row(*item, **dates) for item in table.items()] for table in tables]
    stored = link(*versions, others=[row("glass", 10)])
    for number, day in enumerate(DAYS):
        expected = tables[min(number, len(tables) - 1)] | {"glass": 10}
        for each in (stored, reloaded(stored)):
            assert amounts(each, day) == expected
            assert value_on(each, "amount", day)[0] == sum(expected.values())


def test_a_later_file_wins_only_the_same_product():
    stored = link([row("steel", 300), row("glass", 100)], others=[row("steel", 50)])
    assert (stored["amount"], amounts(stored, JULY)) == (150, {"steel": 50, "glass": 100})


def test_a_later_dated_row_wins_for_the_product_as_for_the_link():
    stored = link([row("steel", 1)], others=[row("steel", 4, start="2020-01-01")])
    for each in (stored, reloaded(stored)):
        assert (each["amount"], amounts(each, JULY)) == (4, {"steel": 4})


def test_a_refresh_does_not_change_which_file_won_before_it():
    stated = [row("steel", 4, **{"import": "q0"}), row("steel", 1, **{"import": "other"})]
    stated.append(row("steel", 9, **{"import": "q1"}))
    stored = claims.edge_properties(SERIES.without(["q2"]).stamped(stated), SUPPLY)
    for each in (stored, reloaded(stored)):
        assert [amounts(each, day)["steel"] for day in DAYS] == [1, 9, 9]
        assert [value_on(each, "amount", day)[0] for day in DAYS] == [1, 9, 9]


def test_a_corrected_rejected_row_takes_over_from_its_spared_product():
    second = Version("a" * 12, "q1", replaces="q0", as_of=APRIL)
    series = Series([Version("q0", "q0"), second, Version("fixed", f"q1-csv-{second.id}.csv")])
    stated = [
        row("steel", 300) | {"import": "q0"},
        row("glass", 100) | {"import": "q0", "spared_by": [second.id]},
        row("steel", 300) | {"import": second.id},
        row("glass", 150) | {"import": "fixed", "completes": f"{second.id}:3"},
    ]
    stored = claims.edge_properties(series.stamped(stated), SUPPLY)
    assert [value_on(stored, "amount", day)[0] for day in DAYS] == [400, 450, 450]
    assert amounts(stored, APRIL) == {"steel": 300, "glass": 150}


def test_a_later_total_is_divided_among_the_products_of_all_files():
    stored = link([row("steel", 3)], others=[row("glass", 1), {"import": "total", "amount": 8}])
    assert amounts(stored, JULY) == {"steel": 6, "glass": 2}


def test_products_keep_their_own_currencies():
    steel, glass = row("steel", 900, currency="USD"), row("glass", 100, currency="EUR")
    for stored in (link([steel, glass]), link([steel], others=[glass])):
        assert "amount" not in stored
        for each in (stored, reloaded(stored)):
            assert amounts(each, JULY) == {"steel": 900, "glass": 100}
            assert products.on_day(each, JULY)["glass"]["currency"] == "EUR"


def test_each_versions_note_has_its_own_days():
    for fields in ({}, row("steel", 300)):
        stored = link(*([fields | {"details": [f"note: {text}"]}] for text in "aab"))
        for each in (stored, reloaded(stored)):
            assert each["details_by_period"] == ["../2025-06-30 note: a", "2025-07-01/.. note: b"]


def test_a_correction_leaves_what_a_later_version_adds():
    first = [row("Glas", 100, details=["note: typo"])]
    fields = {"product": ["Glass"], "detail_note": None}
    before = link(first)
    edit = {"correction": fields} | horizon_of(before) | line_items.replaced_by(fields, before)
    for spelling in ("Glas", "Glass"):
        second = [row(spelling, 100), row("Wire", 900, details=["note: new"])]
        stored = link(first, second, others=[edit])
        assert amounts(stored, JANUARY) == {"glass": 100}
        assert amounts(stored, APRIL) == {"glass": 100, "wire": 900}
        assert (stored["products"], stored["details"]) == (["Glass", "Wire"], ["note: new"])


def test_a_corrected_total_outlasts_a_new_note():
    versions = [[row("steel", 3, details=[f"note: {text}"]), row("glass", 1)] for text in "ab"]
    stored = link(*versions, others=[{"correction": {"amount": 8}}])
    for day in DAYS:
        assert amounts(stored, day) == amounts(reloaded(stored), day) == {"steel": 6, "glass": 2}


def test_changes_within_a_link_are_the_same_by_date_and_by_version():
    first = [row("Steel", 300), row("Glass", 100)]
    stored = link(first, [row("Steel", 350), row("Wire", 50)], [row("Steel", 350), row("Wire", 60)])
    expected = [
        ("began", APRIL, "Wire", None, 50),
        ("ended", "2025-03-31", "Glass", 100, None),
        ("moved", APRIL, "Steel", 300, 350),
        ("moved", JULY, "Wire", 50, 60),
        ("moved", JULY, None, 400, 410),
    ]
    assert brief(between_days(stored, Relation.SUPPLY, JANUARY, JULY)) == expected
    assert brief(between_states(link(first), stored, Relation.SUPPLY, JANUARY, JULY)) == expected


def test_a_link_begins_with_its_first_amount_and_then_moves():
    stored = link([], [row("Glass", 2000)], [row("Glass", 1000)])
    expected = [("began", APRIL, None, None, 2000), ("moved", JULY, None, 2000, 1000)]
    assert brief(between_days(stored, Relation.SUPPLY, JANUARY, JULY)) == expected
    assert brief(between_states(None, stored, Relation.SUPPLY, JANUARY, JULY)) == expected


def test_a_refresh_dates_products_and_spares_one_in_a_rejected_row(graph, tmp_path):
    def load(name, *lines, **options):
        (tmp_path / name).write_text("\n".join(["supplier,customer,product,amount,note", *lines]))
        return graph.ingest(tmp_path / name, **options)

    same = ["Alder,Birch,Steel,300,", "Cedar,Birch,Steel,100,"]
    load("a.csv", *same, "Alder,Birch,Glass,100,", "Alder,Birch,Wire,,old")
    report = load("b.csv", *same, "Alder,Birch,Glass,tbc,", replaces="a.csv", as_of=APRIL)
    assert "still has: 1 (Wire between Alder and Birch)" in report.files["notes"][0]
    changes = readable_changes(graph.changes())
    assert rows(changes[["change", "product"]]) == [["ended", "Wire"]]
    for day, names, notes, basis in [
        (JANUARY, ["Glass", "Steel", "Wire"], ["note: old"], "assumed"),
        (APRIL, ["Glass", "Steel"], None, "derived"),
    ]:
        (near,) = graph.query("neighbourhood", firm="Alder", as_of=day).to_dict("records")
        edge = graph.to_networkx(as_of=day)["Alder"]["Birch"][0]
        assert (near["products"], near["details"]) == (names, notes)
        assert (edge["products"], edge.get("details")) == (names, notes)
        shares = graph.exposure("Birch", 1, as_of=day)
        assert rows(shares[["share", "basis"]])[0] == [0.8, basis]
