"""The ranker on graphs with no profiles, dated links, few links or one sector. No database."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from codegen.starting_weights import read_sample
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Relation, Role
from firmgraph.domain.sizes import parse_size
from firmgraph.models.core.masking import MaskingRound, training_rounds
from firmgraph.models.core.periods import day_number, day_of
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.ranker import model as ranker_module
from firmgraph.models.ranker import network
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.text.similarity import SimilarityIndex

SUPPLY, COMPETITOR = Relation.SUPPLY, Relation.COMPETITOR


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(network, "STEPS", (150, 150))


@pytest.fixture(scope="module")
def sample(encoder):
    snapshot = read_sample()
    links = {relation: snapshot.links[relation] for relation in (SUPPLY, COMPETITOR)}
    return replace(snapshot, links=links), SimilarityIndex.build(snapshot.firms, encoder)


def trained(relation, snapshot, similarity):
    return Ranker(Ranker.train(relation, snapshot, similarity), snapshot, similarity)


def recall(ranker, full, firms):
    """The share of these firms' links that the ranker has not seen, and puts in their top ten."""
    found = hidden = 0
    for role in ranker.relation.roles:
        links = full.known[role] - ranker.snapshot.known[role]
        top = ranker.top_k(firms, role, 10)
        found += (links[top.firms, top.candidates] > 0).sum()
        hidden += (links[firms] > 0).sum()
    return found / hidden


def dated(rows, firms=None):
    firms = firms or [Firm(id_, id_) for id_ in {id_ for row in rows for id_ in row[:2]}]
    today = date.today().isoformat()
    holding = [row[:2] for row in rows if row[2].endswith("..") and row[2] <= today]
    return Snapshot.from_ids(firms, {SUPPLY: holding}, {SUPPLY: rows})


def clustered_history(years):
    """Firms trade within groups of twelve, and each year half of their ended links resume."""
    rng, rows, ended = np.random.default_rng(0), [], []
    for year in years:
        group = rng.integers(30, size=(150, 1)) * 12
        new = group + np.column_stack([rng.integers(6, size=150), rng.integers(6, 12, size=150)])
        resumed = [pair for pair in ended if rng.random() < 0.5]
        pairs = sorted({*map(tuple, new.tolist()), *resumed})
        end = ".." if year == years[-1] else f"{year}-06-30"
        rows += [(f"{a:03}", f"{b:03}", f"{year}-01-01/{end}") for a, b in pairs]
        ended = pairs
    return dated(rows)


def test_the_past_of_a_graph_has_no_later_link_and_no_later_end():
    rows = [
        ("a", "b", "2015-01-01/2016-12-31"),
        ("a", "b", "2020-01-01/.."),
        ("a", "c", "2016-01-01/2019-12-31"),
        ("b", "c", "2019-01-01/.."),
        ("c", "a", "2999-01-01/.."),
    ]
    graph = dated(rows)
    then = graph.until(day_number(date(2018, 1, 1)))
    assert graph.ever_known[Role.CUSTOMER].nnz == 3
    assert then.links[SUPPLY].tolist() == [[0, 2]]
    pairs, ends = then.last_ends(SUPPLY)
    assert (pairs.tolist(), day_of(ends[0])) == ([[0, 1]], date(2016, 12, 31))
    hidden = graph.without_links(SUPPLY, np.array([True, False]))
    assert hidden.ever_known[Role.CUSTOMER].toarray()[0].tolist() == [0, 0, 1]


def test_a_forecast_round_sees_nothing_from_its_window_on():
    graph = clustered_history(range(2015, 2021))
    windows = graph.forecast_windows(SUPPLY)
    assert [day_of(window.first).year for window in windows[:3]] == [2020, 2019, 2018]
    masking = MaskingRound.forecast(SUPPLY, graph, windows[1], np.random.default_rng(0))
    assert day_of(masking.seen.periods[SUPPLY].starts.max()).year == 2018
    hidden = masking.hidden_links(Role.CUSTOMER)
    begun = graph.periods[SUPPLY].pairs[graph.periods[SUPPLY].starts == windows[1].first]
    assert len(hidden) > 100
    assert set(map(tuple, hidden.tolist())) <= set(map(tuple, begun.tolist()))


def test_links_that_all_began_on_one_day_are_masked_and_not_forecast():
    graph = dated([(f"a{i}", f"b{i % 9}", "2020-01-01/..") for i in range(90)])
    assert not graph.forecast_windows(SUPPLY)
    assert sum(len(make().hidden_links(Role.CUSTOMER)) for make in training_rounds(SUPPLY, graph))


def test_with_no_profiles_it_forecasts_from_paths_and_ended_links(encoder, monkeypatch):
    graph = clustered_history(range(2015, 2022))
    past = graph.until(day_number(date(2020, 12, 31)))
    monkeypatch.setattr("firmgraph.models.text.nearest.NeighbourSearch._similarities", None)
    ranker = trained(SUPPLY, past, SimilarityIndex.build(graph.firms, encoder))
    assert len(past.links[SUPPLY]) == 0
    assert recall(ranker, graph, np.arange(len(graph))) > 0.85


def test_with_no_links_it_tells_supplier_from_customer(sample):
    full, similarity = sample
    ranker = trained(SUPPLY, full.without_links_of(np.arange(len(full))), similarity)
    links = full.links[SUPPLY]
    assert ranker.basis == "prior and text"
    assert np.mean(ranker.scores(links) > ranker.scores(links[:, ::-1])) > 0.8
    assert recall(ranker, full, np.arange(len(full))) > 0.4


@pytest.mark.parametrize("relation", [SUPPLY, COMPETITOR])
def test_links_of_one_sector_do_not_harm_the_others(sample, relation):
    full, similarity = sample
    chips = similarity.embeddings @ similarity.embeddings[full.position["tsmc"]]
    others = np.flatnonzero(chips < np.quantile(chips, 0.65))
    one_sector = trained(relation, full.without_links_of(others), similarity)
    no_links = trained(relation, full.without_links_of(np.arange(len(full))), similarity)
    assert len(one_sector.snapshot.links[relation]) > 80
    assert recall(one_sector, full, others) > recall(no_links, full, others) - 0.04


def test_training_reports_chance_on_random_links(encoder):
    rng = np.random.default_rng(0)
    firms = [Firm(f"{i:03}", f"{i}") for i in range(200)]
    pairs = [(f"{a:03}", f"{b:03}") for a, b in rng.integers(200, size=(1500, 2)) if a != b]
    graph = Snapshot.from_ids(firms, {SUPPLY: pairs})
    fitted = Ranker.train(SUPPLY, graph, SimilarityIndex.build(firms, encoder))
    assert fitted.metadata["validation"]["recall@10"] == pytest.approx(10 / 193, abs=0.025)


def test_it_falls_back_on_a_rule_that_does_better(encoder, monkeypatch):
    graph = clustered_history(range(2015, 2020))
    similarity = SimilarityIndex.build(graph.firms, encoder)
    monkeypatch.setattr(ranker_module._OutOfFold, "_combine", lambda _, scores, __: -scores[0])
    ranker = trained(SUPPLY, graph, similarity)
    report = ranker.fitted.metadata["validation"]
    assert ranker.basis == "rule: paths"
    assert report["recall@10"] == report["rule_recall@10"] > 0.8
    top = ranker.top_k(np.array([0]), Role.CUSTOMER, 1)
    assert 6 <= top.candidates[0] < 12
    assert 0 < ranker.probabilities(top.scores)[0] < 1


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("1,200", 1200),
        ("1.234.567", 1234567),
        ("3,5 bn", 3.5e9),
        ("$10-40M", 2e7),
        ("10,001+", 10001),
        ("$5M (FY2023)", 5e6),
        ("Small (10-40)", 20),
        ("12亿", 1.2e9),
        ("Mid Cap", 4e9),
        ("n/a", None),
        ("-5", None),
    ],
)
def test_sizes_are_read_as_numbers_ranges_and_bands(text, size):
    assert parse_size(text) == pytest.approx(size)


def test_of_two_like_firms_the_larger_is_the_likelier_lead(encoder):
    mill = {"description": "Makes paper and board from wood pulp."}
    rows = [
        {"id": "a", "description": "Prints books and magazines."},
        {"id": "b", "employees": "11-50", **mill},
        {"id": "c", "employees": "5,000", **mill},
    ]
    graph = Snapshot.from_ids(list(map(Firm.from_fields, rows)), {})
    ranker = trained(SUPPLY, graph, SimilarityIndex.build(graph.firms, encoder))
    assert ranker.top_k(np.array([0]), Role.SUPPLIER, 2).candidates.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("field", "is_size"),
    [
        *((f, True) for f in ("no_of_employees", "mkt_cap", "fy2023_revenue", "revenue_usd_m")),
        *((f, False) for f in ("revenue_growth", "sales_contact", "revenue_per_employee")),
    ],
)
def test_a_size_is_known_by_its_column(field, is_size):
    assert bool(Firm.from_fields({"id": "a", field: "12"}).sizes) == is_size


def test_with_one_line_profiles_a_rival_is_a_competitor_and_no_supplier(encoder):
    profiles = {
        "alder": "Makes cars and pickup trucks.",
        "birch": "Makes passenger cars and trucks.",
        "cedar": "Supplies brakes, seats and other auto parts to vehicle manufacturers.",
        "dale": "Brews beer.",
        "elm": "Runs hotels.",
    }
    graph = Snapshot.from_ids([Firm(i, i, profiles=(text,)) for i, text in profiles.items()], {})
    similarity = SimilarityIndex.build(graph.firms, encoder)
    supply, rivalry = (trained(relation, graph, similarity) for relation in (SUPPLY, COMPETITOR))
    assert supply.top_k(np.array([0]), Role.SUPPLIER, 1).candidates.tolist() == [2]
    top = rivalry.top_k(np.array([0]), Role.COMPETITOR, 1)
    assert top.candidates.tolist() == [1]
    assert next(rivalry.reasons(np.array([[0, 1]]))).startswith("both seem to be among")
    assert rivalry.probabilities(top.scores)[0] <= 0.5


def test_with_no_profiles_competitors_are_those_with_the_same_past_customers(encoder):
    rows = [(f"s{i:03}", f"c{i % 100:03}", "2015-01-01/2016-12-31") for i in range(200)]
    graph = dated(rows)
    ranker = trained(COMPETITOR, graph, SimilarityIndex.build(graph.firms, encoder))
    top = ranker.top_k(np.array([graph.position["s099"]]), Role.COMPETITOR, 1)
    assert (graph.firms[top.candidates[0]].id, ranker.basis) == ("s199", "prior and links")


def test_with_only_end_dates_a_former_customer_is_still_a_lead(encoder):
    rng = np.random.default_rng(0)
    rows = [(f"s{a:02}", f"c{b:02}", "../..") for a, b in rng.integers(80, size=(400, 2))]
    held = {row[:2] for row in rows}
    ended = [(f"s{i:02}", f"c{i:02}", "../2021-12-31") for i in range(80)]
    graph = dated(rows + [row for row in ended if row[:2] not in held])
    fitted = Ranker.fit(SUPPLY, graph, SimilarityIndex.build(graph.firms, encoder))
    ranker = Ranker(fitted, graph, SimilarityIndex.build(graph.firms, encoder))
    pairs, _ = graph.last_ends(SUPPLY)
    best = ranker.top_k(pairs[:, 0], Role.CUSTOMER, 1).candidates
    assert np.mean(best == pairs[:, 1]) > 0.8
