"""Exposure's arithmetic, on graphs in memory, against following every path one by one."""

import random
from collections import Counter, defaultdict

import pytest
from support import rows

from firmgraph.analysis import walks
from firmgraph.analysis.exposure import exposure
from firmgraph.analysis.portfolio import Portfolio
from firmgraph.domain.relations import Role
from firmgraph.graph import neighbours
from firmgraph.graph.neighbours import Link, LinkFilter

COUNTRIES = {"US": "United States", "USA": "United States", "DE": "Germany", "Japan": "Japan"}


def link(supplier, share=None, amount=None, probability=None):
    return Link(supplier, share, amount, probability)


def country_of(firm):
    return list(COUNTRIES)[ord(firm[-1]) % len(COUNTRIES)]


@pytest.fixture
def ask(monkeypatch):
    """Answers from `suppliers`, which has each customer's links, in place of a database."""

    def read_neighbours(suppliers, ids, role, scope):
        if role is Role.SUPPLIER:
            return {id_: suppliers.get(id_, []) for id_ in ids}
        pairs = [(customer, link) for customer, links in suppliers.items() for link in links]
        return {id_: [x._replace(other=c) for c, x in pairs if x.other == id_] for id_ in ids}

    def firm_summaries(_, ids):
        fields = {"industry": None, "profiled": False}
        return {id_: {"id": id_, "name": id_, "country": country_of(id_), **fields} for id_ in ids}

    def answer(suppliers, held, tiers=6, by="firm", downstream=False):
        weights = held if isinstance(held, dict) else dict.fromkeys(held, 1 / len(held))
        return exposure(suppliers, Portfolio(weights, []), tiers, by, downstream, LinkFilter(""))

    monkeypatch.setattr(neighbours, "read_neighbours", read_neighbours)
    monkeypatch.setattr(neighbours, "firm_summaries", firm_summaries)
    return answer


def shares(table):
    return dict(rows(table[["name", "share"]]))


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ([link("B", 0.6), link("C", 0)], {"B": 0.6, "C": 0, "unknown": 0.4}),
        ([link("B", 0), link("C")], {"B": 0, "C": 1}),
        ([link("B", 1), link("C")], {"B": 1, "C": 0}),
        ([link("B", amount=90), link("C", amount=0)], {"B": 1, "C": 0}),
        ([link("B", amount=0), link("C")], {"B": 0, "C": 1}),
        ([link("B", amount=0)], {"B": 0, "unknown": 1}),
        ([link("B", 0.9), link("C", 0.6)], {"B": 0.6, "C": 0.4}),
    ],
)
def test_zero_is_a_value(ask, links, expected):
    assert shares(ask({"A": links}, "A", 1)) == expected


def test_a_cycle_counts_once(ask):
    cycle = {"A": [link("B"), link("X")], "B": [link("C")], "C": [link("B"), link("Y")]}
    for tiers in (1, 3, 6):
        assert shares(ask(cycle, "A", tiers))["B"] == 0.5
        assert shares(ask(cycle, "B", tiers, downstream=True))["A"] == 0.5
    assert rows(ask(cycle, "A", 3, "country").query("tier == 3")[["country", "share"]]) == [
        ["unknown", 0.5],
        ["United States", 0.25],
        ["already counted", 0.25],
    ]


def test_supply_through_two_failing_firms_is_lost_once(ask):
    chain = {"B": [link("C")], "A": [link("B"), link("X"), link("Y")]}
    assert shares(ask(chain, "BC", downstream=True)) == {"B": 1, "A": 0.333333, "unknown": None}


def test_more_holdings_than_bits_in_a_word_are_all_counted(ask):
    held = [f"F{i}" for i in range(130)]
    found = ask({firm: [link("Hub")] for firm in held} | {"Hub": [link("F100")]}, held, 2)
    assert rows(found[["name", "tier", "holdings"]]) == [
        ["Hub", 1, 130],
        ["F100", 2, 129],
        ["already counted", 2, None],
    ]


def random_question(seed):
    """A small graph full of cycles, with every share stated, some holdings and a depth."""
    rng = random.Random(seed)
    firms = "ABCDEFGH"[: rng.randint(3, 8)]
    suppliers = {}
    for firm in firms:
        others = rng.sample([other for other in firms if other != firm], rng.choice([0, 2, 2, 2]))
        suppliers[firm] = [
            link(other, rng.choice([0, 0.2, 0.3, 0.5]), None, rng.choice([None, None, None, 0.4]))
            for other in others
        ]
    weights = {firm: rng.choice([0.1, 0.2, 0.3]) for firm in rng.sample(firms, rng.randint(1, 3))}
    return suppliers, weights, 6 - seed % 5


def paths(suppliers, path, tiers, share=1, predicted=False):
    """Every path that goes on from this one, with its share and whether a link is predicted."""
    for step in suppliers[path[-1]] if tiers else ():
        longer = path + step.other, share * step.cost_share, predicted or bool(step.probability)
        yield longer
        yield from paths(suppliers, longer[0], tiers - 1, *longer[1:])


def simulate(suppliers, weights, tiers, downstream):
    """For each firm, every path that leads to it: (holding, tier, share, whether predicted)."""
    found = defaultdict(list)
    for start in suppliers if downstream else weights:
        for path, share, predicted in paths(suppliers, start, tiers):
            end, tier = path[-1], len(path) - 1
            if end == start:
                continue
            if not downstream:
                counted = weights[start] * share * (end not in path[:-1])
                found[end].append((start, tier, counted, predicted))
            elif end in weights:
                counted = share * set(path[:-1]).isdisjoint(weights.keys() - {start})
                found[start].append((end, tier, counted, predicted))
    return found


@pytest.mark.parametrize("downstream", [False, True])
def test_firms_agree_with_a_simulation(ask, monkeypatch, downstream):
    monkeypatch.setattr(walks, "BATCH_FIRMS", 2)
    for seed in range(30):
        # So that no firm is a hub, or some are, or all.
        monkeypatch.setattr(walks, "FIRMS_PER_HUB", (200, 2, 1)[seed % 3])
        suppliers, weights, tiers = random_question(seed)
        table = ask(suppliers, weights, tiers, downstream=downstream).dropna(subset="firm")
        expected = simulate(suppliers, weights, tiers, downstream)
        assert set(table["firm"]) == set(expected), seed
        for row in table.itertuples():
            holdings, lengths, parts, predicted = zip(*expected[row.firm], strict=True)
            assert (row.holdings, row.tier) == (len(set(holdings)), min(lengths)), seed
            assert row.status == ("predicted" if all(predicted) else "known"), seed
            predicted_share = sum(part for _, _, part, flag in expected[row.firm] if flag)
            assert (row.share, row.predicted_share) == pytest.approx(
                (sum(parts), predicted_share), abs=1e-6
            ), seed


@pytest.mark.parametrize("downstream", [False, True])
def test_countries_agree_with_a_simulation(ask, downstream):
    for seed in range(10):
        suppliers, weights, tiers = random_question(seed)
        table = ask(suppliers, weights, tiers, "country", downstream)
        total, predicted_total, members = Counter(), Counter(), defaultdict(set)
        for firm, found in simulate(suppliers, weights, tiers, downstream).items():
            for _, tier, share, predicted in found:
                if share or tier == min(length for _, length, _, _ in found):
                    group = COUNTRIES[country_of(firm)], tier
                    total[group] += share
                    predicted_total[group] += share * predicted
                    members[group].add(firm)
        groups = {(r.country, r.tier): r for r in table.dropna(subset="firms").itertuples()}
        assert groups.keys() == members.keys(), seed
        for group, row in groups.items():
            count = len(members[group])
            scale = count if downstream else 1
            assert (row.share, row.predicted_share, row.firms) == pytest.approx(
                (total[group] / scale, predicted_total[group] / scale, count), abs=1e-6
            ), seed
        if not downstream:
            assert list(table.groupby("tier")["share"].sum()) == pytest.approx([1] * tiers, 1e-5)
