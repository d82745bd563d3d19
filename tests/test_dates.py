"""Whether a link holds on a day. Everything that reads links must give the same answer."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from support import rows, table

from firmgraph.domain.relations import Relation
from firmgraph.graph import predictions, reviews, runs

# Each supplier's periods with the firm "hub", in days from today. None is an open end.
PERIODS = {
    "undated": [(None, None)],
    "begun": [(-900, None)],
    "ended": [(-900, -10)],
    "future": [(3000, None)],
    "paused": [(-900, -400), (400, None)],
    "resumed": [(-900, -400), (-10, None)],
    "until further notice": [(None, -400), (-10, 10)],
}
SUPPLIERS_TODAY = {"undated", "begun", "resumed", "until further notice"}


def day(offset):
    return "" if offset is None else str(datetime.now(UTC).astimezone().date() + timedelta(offset))


@pytest.fixture
def dated(graph):
    links = [
        f"{name},hub,{day(start)},{day(end)}"
        for name, periods in PERIODS.items()
        for start, end in periods
    ]
    others = [f"{name},rival,," for name in PERIODS]
    graph.ingest(table("supplier,customer,start,end", *links, *others))
    graph.ingest(table("firm_a,firm_b", "hub,rival"), kind="competitors")
    return graph


@pytest.mark.parametrize("offset", [-901, -900, -400, -399, -10, 0, 400, 3000])
def test_every_query_of_a_day_agrees_with_the_periods(dated, offset):
    expected = {
        name
        for name, periods in PERIODS.items()
        for start, end in periods
        if (start is None or start <= offset) and (end is None or offset <= end)
    }

    def query(name, **firms):
        return dated.query(name, as_of=day(offset), **firms)

    links = dated.links_among([*PERIODS, "hub"], as_of=day(offset))
    answers = {
        "neighbourhood": set(query("neighbourhood", firm="hub")["neighbour"]) - {"rival"},
        "tier_suppliers": set(query("tier_suppliers", firm="hub")["supplier"]),
        "tier_customers": {
            name for name in PERIODS if "hub" in set(query("tier_customers", firm=name)["customer"])
        },
        "shared_suppliers": set(
            query("shared_suppliers", firm_a="hub", firm_b="rival")["supplier"]
        ),
        "competitors_suppliers": set(PERIODS)
        - set(query("competitors_suppliers", firm="hub")["supplier"]),
        "path": {name for name in PERIODS if len(query("path", firm_a=name, firm_b="hub")) == 1},
        "exposure": set(dated.exposure("hub", 1, as_of=day(offset))["firm"].dropna()),
        "links_among": set(links["firm_a"]),
    }
    assert answers == dict.fromkeys(answers, expected)


def test_models_see_the_links_that_hold_today(dated):
    snapshot = dated._state.snapshot()
    links = {(snapshot.firms[a].id, snapshot.firms[b].id) for a, b in snapshot.links["supply"]}
    assert {supplier for supplier, customer in links if customer == "hub"} == SUPPLIERS_TODAY

    dated.ingest(
        table("firm_a,firm_b,direction,start", "hub,begun,A2B,2020", f"hub,future,A2B,{day(3000)}")
    )
    assert len(dated._state.labelled_snapshot(dated._state.snapshot()).labels) == 1


def test_a_prediction_or_review_is_settled_only_by_a_link_that_holds_today(dated):
    edges = pd.DataFrame({"firm_a": list(PERIODS), "firm_b": "hub", "answer": "yes"})
    run = runs.RunInfo("ranker", Relation.SUPPLY, "", {})
    predictions.replace_candidates(dated._store, run, [edges.assign(probability=0.5)], len(edges))
    reviews.add_reviews(dated._store, [reviews.Review("supply", name, "hub") for name in PERIODS])

    not_today = set(PERIODS) - SUPPLIERS_TODAY
    assert set(dated.query("candidate_partners", firm="hub")["candidate"]) == not_today
    drawn = dated.query("neighbourhood", firm="hub").query("status == 'predicted'")
    assert set(drawn["neighbour"]) == not_today
    assert set(dated.query("predictions_vs_gold").query("gold == 'no'")["firm_a"]) == not_today
    assert set(dated.reviews()["firm_a"]) == not_today


def suppliers_on(graph, day):
    found = graph.query("neighbourhood", firm="hub", as_of=day)
    return dict(zip(found["neighbour"], found["cost_share"].fillna(-1), strict=True))


@pytest.mark.parametrize("step", [1, -1])
def test_another_files_period_does_not_end_an_undated_link(graph, step):
    files = [
        table("supplier,customer", "a,hub"),
        table("supplier,customer,start,end", "a,hub,2015,2016"),
    ]
    for file in files[::step]:
        graph.ingest(file)
    assert list(suppliers_on(graph, "today")) == ["a"]


def test_shares_belong_to_their_period(graph):
    periods = ("a,hub,2019,2019,0.9", "b,hub,2019,2019,0.1", "a,hub,2023,,0.1", "b,hub,2023,,0.9")
    graph.ingest(table("supplier,customer,start,end,cost_share", *periods, "a,hub,2010,2011,"))
    assert suppliers_on(graph, "2019-06-01") == {"a": 0.9, "b": 0.1}
    assert suppliers_on(graph, "today") == {"a": 0.1, "b": 0.9}
    assert suppliers_on(graph, "2010") == {"a": -1}
    exposure = graph.exposure("hub", 1, as_of="2019-06-01")
    assert dict(zip(exposure["firm"], exposure["share"], strict=True)) == {"a": 0.9, "b": 0.1}


def test_rows_of_one_pair_and_period_add_up(graph):
    spend = ("Alder Bolts,hub,,900", "ALDER BOLTS LTD,hub,,15", "Alder Bolts,hub,,15")
    files = table("supplier,customer,end,amount", *spend, "Alder Bolts,hub,2016,4")
    (report,) = graph.ingest(files).files.to_dict("records")
    assert [report[name] for name in ("added", "updated", "unchanged")] == [1, 3, 0]
    assert "pair and period: 2." in report["notes"]
    assert graph.links("Alder Bolts", "hub")["amount"].tolist() == [930]
    assert graph.ingest(files).files["unchanged"].tolist() == [4]


@pytest.mark.parametrize("step", [1, -1])
def test_claims_with_one_start_stand_by_themselves(graph, step):
    for end in ["", "2016"][::step]:
        graph.ingest(table("supplier,customer,start,end", f"a,hub,2015,{end}"))
    assert list(suppliers_on(graph, "today")) == ["a"]


def test_a_year_is_a_period(graph):
    years = ("a,hub,2019,0.9", "b,hub,2019,0.1", "a,hub,2023,0.2")
    graph.ingest(table("supplier,customer,year,cost_share", *years))
    assert suppliers_on(graph, "2019-06-01") == {"a": 0.9, "b": 0.1}
    assert suppliers_on(graph, "today") == {"a": 0.2}


def test_corrected_rejected_rows_complete_a_sum(graph):
    report = graph.ingest(
        table("vendor,spend", "Cedar,400", "Cedar,600", "Cedar,5O"), suppliers_of="hub"
    )
    corrected = pd.read_csv(report.files["rejected_file"][0]).assign(spend=50)
    for _ in range(2):
        graph.ingest(corrected, suppliers_of="hub")
    assert graph.links("Cedar", "hub")["amount"].tolist() == [1050]


def test_a_correction_leaves_later_periods_alone(graph):
    header = "supplier,customer,start,cost_share"
    graph.ingest(table(header, "a,hub,,0.5", "b,hub,2020,0.5"))
    graph.edit_link("a", "hub", end="2022")
    graph.edit_link("b", "hub", cost_share=0.3)
    graph.ingest(table(header, "a,hub,2025,0.1", "b,hub,2025,0.7"))
    assert suppliers_on(graph, "2021") == {"a": 0.5, "b": 0.3}
    assert suppliers_on(graph, "2023") == {"b": 0.3}
    assert suppliers_on(graph, "today") == {"a": 0.1, "b": 0.7}


def test_an_undated_row_ends_with_the_running_period(graph):
    periods = ("a,hub,2015,2016,", "a,hub,2020,,", "a,hub,,,7")
    graph.ingest(table("supplier,customer,start,end,amount", *periods))
    for end, last_day in (("2024", "2024-12-31"), (None, "..")):
        graph.edit_link("a", "hub", end=end)
        assert graph.links("a", "hub")[["start", "amount", "periods"]].iloc[0].tolist() == [
            "2015-01-01",
            7,
            ["2015-01-01/2016-12-31", f"2020-01-01/{last_day}"],
        ]


def test_a_plain_tables_later_report_ends_the_links_that_it_lacks(graph):
    graph.ingest(
        table(
            "supplier,customer,seen,reported_by",
            *("a,b,2016,supplier", "a,b,2017,supplier", "a,c,2020,supplier"),
            *("d,e,2019,customer", "f,e,2021,customer", "d,g,2021,customer"),
        )
    )
    query = (
        "MATCH (a)-[r:SUPPLIES]->(b) RETURN a.name + b.name AS link, r.start, r.end ORDER BY link"
    )
    assert rows(graph.query(query)) == [
        ["ab", "2016-01-01", "2017-12-31"],
        ["ac", "2020-01-01", None],
        ["de", "2019-01-01", "2019-12-31"],
        ["dg", "2021-01-01", None],
        ["fe", "2021-01-01", None],
    ]
