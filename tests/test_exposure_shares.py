"""What exposure's shares rest on, how they are grouped and how they are shown, with no database."""

import random
from collections import Counter

import pytest
import test_exposure
from support import rows
from test_exposure import link, random_question

from firmgraph import InputError
from firmgraph.analysis import walks
from firmgraph.analysis.control import ultimate_parents
from firmgraph.analysis.supplier_shares import supplier_shares
from firmgraph.api import describe_basis, readable, tier_charts
from firmgraph.graph import firm_columns, owners
from firmgraph.graph.owners import Stake

ask = test_exposure.ask
BASES = ["stated_share", "derived_share", "assumed_share"]
# A buys half from B, and the rest from C and D by amount. B buys evenly from C and E, and C from E.
WORKED = {
    "A": [link("B", 0.5), link("C", amount=30), link("D", amount=20)],
    "B": [link("C"), link("E")],
    "C": [link("E", 1)],
}


@pytest.fixture
def own(monkeypatch):
    """Sets the stakes that are held in each firm."""

    def set_stakes(stakes):
        def stakes_above(_, ids, day):
            return {id_: stakes.get(id_, []) for id_ in ids} | stakes

        monkeypatch.setattr(owners, "stakes_above", stakes_above)

    return set_stakes


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ([link("B"), link("C")], "assumed assumed"),
        ([link("B", 0.3), link("C")], "stated assumed"),
        ([link("B", 0.3), link("C", amount=1), link("D", amount=2)], "stated derived derived"),
        ([link("B", amount=1), link("C", amount=2), link("D")], "assumed assumed assumed"),
        ([link("B", amount=1)], "assumed"),
        ([link("B", amount=1), link("C", probability=0.5)], "assumed assumed"),
        ([link("B", 0.9), link("C", 0.6)], "derived derived"),
        ([link(c, amount=1)._replace(currency=c) for c in ("EUR", "USD")], "assumed assumed"),
    ],
)
def test_a_links_basis(links, expected):
    assert [basis for _, basis in supplier_shares(links)] == expected.split()


def test_a_worked_example(ask):
    found = ask(WORKED, "A", 2)
    assert rows(
        found[["name", "tier", "share", "direct_share", "deeper_share", "basis", *BASES]]
    ) == [
        ["C", 1, 0.55, 0.3, 0.25, "partly assumed", 0, 0.3, 0.25],
        ["B", 1, 0.5, 0.5, 0, "stated", 0.5, 0, 0],
        ["D", 1, 0.2, 0.2, 0, "derived", 0, 0.2, 0],
        ["E", 2, 0.55, 0.55, 0, "partly assumed", 0, 0.3, 0.25],
        ["already counted", 2, None, 0.25, *[None] * 5],
        ["unknown", 2, 0.2, 0.2, *[None] * 5],
    ]
    assert describe_basis(found).startswith(
        "Tier 1: 50.0% stated, 50.0% derived. "
        "Tier 2: 30.0% derived, 25.0% assumed, 25.0% already counted, 20.0% unknown."
    )
    assert "share" not in readable(found)
    first, second = tier_charts(found, max_bars=2)
    assert [(bar.label, bar.parts, bar.figures) for bar in first.bars] == [
        ("B", {"stated": 0.5}, "50.0% stated"),
        ("C", {"derived": 0.3}, "30.0% derived, +25.0% deeper"),
    ]
    assert (first.note, second.note) == ("Not drawn: 1 more, with 20.0% of this tier.", "")
    hit = ask(WORKED, "E", 2, downstream=True).set_index("name")
    assert hit.loc["A", ["share", *BASES]].tolist() == [0.55, 0, 0.3, 0.25]


def test_firms_of_one_name_are_two_bars(ask):
    found = ask({"A": [link("B", 0.4), link("C", 0.3), link("D", 0.2)]}, "A", 1)
    found["name"] = ["Merck", "Merck", "unknown", "unknown"]
    labels = [bar.label for bar in tier_charts(found)[0].bars]
    assert labels == ["Merck (DE)", "Merck (Japan)", "“unknown”", "unknown"]


def test_any_column_groups_and_an_unknown_one_names_the_choices(ask, monkeypatch):
    values = {"B": 2020.0, "C": 2020, "D": ["tin", "gold"], "E": ["gold", "tin"], "F": " "}
    monkeypatch.setattr(firm_columns, "column_names", lambda _: ["market_cap", "tier", "status"])
    monkeypatch.setattr(firm_columns, "column_values", lambda _, ids, __: [*map(values.get, ids)])
    suppliers = {"A": list(map(link, values))}
    expected = [["2020", 1, 0.4], ["gold, tin", 1, 0.4], ["unknown", 1, 0.2]]
    for by, column in (("Market Cap", "market_cap"), ("tier", "firm_tier"), ("status", "status")):
        assert rows(readable(ask(suppliers, "A", 1, by))[[column, "tier", "share"]]) == expected
    with pytest.raises(
        InputError, match="by firm, parent, country, industry, market_cap, firm_tier"
    ):
        ask(suppliers, "A", 1, "colour")


@pytest.mark.parametrize(
    ("held", "parent", "is_assumed"),
    [
        ("P A .6, Q P .51", "Q", False),
        ("P A .4", "A", False),
        ("P A .5, Q A .5", "A", False),
        ("P A .3, Q A .3, P Q .9", "P", False),
        ("P A .3, Q A .3, P Q ?", "P", True),
        ("P A ?, Q A .2", "P", True),
        ("P A ?, Q A .5", "A", False),
        ("P A ?, Q A .6", "Q", False),
        ("P A ?, Q A ?", "A", False),
        ("P A ?, Q A ?, Q P ?", "Q", True),
        ("B A .6, A B .6", "A", False),
        ("B A .6, C B .6, B C .6", "B", False),
        ("A B 1, B A .3, P A .6", "P", False),
    ],
)
def test_control(held, parent, is_assumed):
    stakes = {firm: [] for firm in "ABCPQ"}
    for owner, firm, share in map(str.split, held.split(",")):
        stakes[firm].append(Stake(owner, None if share == "?" else float(share)))
    assert ultimate_parents(stakes)["A"] == (parent, is_assumed)


def test_supply_through_two_subsidiaries_counts_once(ask, own):
    own({"B": [Stake("P", 1)], "C": [Stake("P", None)], "D": [Stake("P", 0.5)]})
    found = ask(WORKED, "A", 2, "parent")
    assert rows(found[["parent", "share", "firms", "members", "control", "basis"]])[:2] == [
        ["P", 0.8, 2, "B; C", "assumed", "derived"],
        ["D", 0.2, 1, None, None, "derived"],
    ]
    assert found.attrs["warnings"][0].endswith("its own parent: D.")
    assert rows(ask(WORKED, "E", 1, "parent", downstream=True)[["parent", "share"]]) == [
        ["P", 0.75]
    ]
    for downstream, firm in ((False, "E"), (True, "A")):
        assert list(ask(WORKED, firm, 1, "parent", downstream)["name"]) == ["unknown"]


def first_entries(suppliers, parent_of, path, tiers, share, worst=0):
    """Each path's first entry into each group: (parent, tier, its weakest basis) and its share."""
    links = suppliers[path[-1]] if len(path) <= tiers else []
    for step, (part, basis) in zip(links, supplier_shares(links), strict=True):
        weakest = max(worst, BASES.index(f"{basis}_share"), 2 * bool(step.probability))
        passed = {parent_of[firm] for firm in path if firm != path[0]}
        if step.other != path[0] and parent_of[step.other] not in passed:
            yield (parent_of[step.other], len(path), weakest), share * part
        longer = path + step.other
        yield from first_entries(suppliers, parent_of, longer, tiers, share * part, weakest)


@pytest.mark.parametrize("by", ["firm", "parent", "country"])
def test_each_tier_adds_up_and_agrees_with_following_every_path(ask, own, monkeypatch, by):
    monkeypatch.setattr(walks, "BATCH_GROUPS", 2)
    for seed in range(10):
        rng = random.Random(seed)
        suppliers, weights, tiers = random_question(seed)
        for links in suppliers.values():
            if (kind := rng.choice([{}, {"amount": 2}, None])) is not None:
                links[:] = [step._replace(cost_share=None, **kind) for step in links]
        parent_of = {
            firm: rng.choice("PQ" + firm) if by == "parent" else firm for firm in suppliers
        }
        own({firm: [Stake(top, 1)] for firm, top in parent_of.items() if top != firm})
        table = ask(suppliers, weights, tiers, by)

        at_tier = table.groupby("tier")["share" if by == "country" else "direct_share"].sum()
        assert list(at_tier) == pytest.approx([1] * tiers, abs=1e-5), seed
        for chart in tier_charts(table, max_bars=2):
            drawn = sum(sum(bar.parts.values()) for bar in chart.bars)
            assert drawn + chart.left_out_share == pytest.approx(1, abs=1e-5), seed
        if by == "country":
            continue
        expected = Counter()
        for firm, weight in weights.items():
            for key, share in first_entries(suppliers, parent_of, firm, tiers, weight):
                expected[key] += share
        listed = table.dropna(subset=by).to_dict("records")
        assert {key[0] for key in expected} == {row[by] for row in listed}, seed
        for row in listed:
            for basis, column in enumerate(BASES):
                total = sum(expected[row[by], tier, basis] for tier in range(1, tiers + 1))
                direct = expected[row[by], row["tier"], basis]
                found = row[column], row[f"direct_{column}"]
                assert found == pytest.approx((total, direct), abs=1e-6), seed
