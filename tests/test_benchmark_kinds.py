"""Forecasts, few links, sectors and others' scores, on graphs that need no database."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from firmgraph import InputError, ModelError, ZeroShot
from firmgraph.api.job_methods import JobMethods
from firmgraph.api.leaderboard import METRICS, leaderboard
from firmgraph.domain import requests
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Relation, Role
from firmgraph.evaluation import benchmark
from firmgraph.evaluation.lineup import choose_entrants
from firmgraph.evaluation.plan import make_plan
from firmgraph.evaluation.split_files import SplitFiles, write_splits
from firmgraph.models.baselines.link_rules import Paths
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.zero_shot.prompts import pair_context

SUPPLY, COMPETITOR = Relation.SUPPLY, Relation.COMPETITOR
TRADES = ["steel", "paper", "chips"]
FIRMS = [
    Firm(
        f"alder-{i:03}",
        f"Alder{i:03}",
        f"{TRADES[i % 3]} {i % 2}",
        profiles=(f"Alder{i:03} sells {TRADES[i % 3]}.",),
        sizes=(("employees", i + 1.0),),
    )
    for i in range(90)
]


class Requests(JobMethods):
    def _run(self, request):
        return requests.from_json(requests.to_json(request))


ask = Requests().benchmark


class TradeEncoder(Encoder):
    def __init__(self):
        super().__init__("trades", None)

    def encode(self, texts):
        return np.array([[trade in text for trade in TRADES] for text in texts], np.float32)


def dated(firms, periods):
    holding = [(a, b) for a, b, period in periods if period.endswith("..")]
    return Snapshot.from_ids(firms, {SUPPLY: holding}, {SUPPLY: periods})


def random_periods(seed, count, period):
    ends = np.random.default_rng(seed).integers(len(FIRMS), size=(count, 2))
    return [(FIRMS[a].id, FIRMS[b].id, period) for a, b in ends if a != b]


@pytest.fixture(scope="module")
def market():
    periods = random_periods(0, 200, "2015-01-01/..") + random_periods(1, 60, "2020-03-01/..")
    supply = dated(FIRMS, periods + random_periods(2, 60, "2012-01-01/2013-12-31"))
    rivals = np.array([(i, i + 3) for i in range(87)])
    return replace(supply, links={**supply.links, COMPETITOR: rivals})


def plan(snapshot, *relation, **options):
    return make_plan(ask(*relation, **options), snapshot, TradeEncoder())


def measured(snapshot, *relation, **options):
    request = ask(*relation, **{"models": [], "industry": "with"} | options)
    encoder = TradeEncoder()
    output = benchmark.run(request, make_plan(request, snapshot, encoder), encoder, None)
    results = pd.DataFrame(output.results)
    assert len(leaderboard(results)) == results["metric"].nunique()
    assert set(results["metric"]) <= set(METRICS)
    return results.set_index(["model", "metric"]).sort_index(), output


def exported(snapshot, folder, **options):
    splits = SplitFiles.of_plan(plan(snapshot, **options), options.get("keep_names", False))
    write_splits(splits, folder)
    return splits


def test_a_forecast_measures_the_links_that_begin_in_its_window():
    periods = [
        ("a", "b", "2015-01-01/.."),
        ("b", "c", "2015-01-01/2016-12-31"),
        ("b", "c", "2020-07-01/.."),  # Resumed.
        ("a", "c", "2020-12-31/2021-01-31"),  # Never seen, on the last day.
        ("c", "a", "2021-01-01/.."),  # Too late.
        ("c", "b", "2019-01-01/2020-06-30"),
        ("c", "b", "2020-09-01/.."),  # It held on the day.
        ("a", "0", "2020-08-01/.."),  # Nothing was known of this firm.
    ]
    snapshot = dated([Firm(id_, id_) for id_ in "0abc"], periods)
    results, output = measured(snapshot, until="2020-06", models=["sage"])
    counts = results.loc["paths", "n"]
    assert counts[["recall@10", "recall@10_never_seen", "recall@10_resumed"]].tolist() == [2, 1, 1]
    assert set(results.index.get_level_values("model")) == {"paths", "popularity"}
    assert "3 firms known" in output.notes[0]
    assert "1 more involve" in output.notes[0]
    assert output.notes[1] == "sage is left out: no firm has a profile."

    for day, cause in (("2022", "No supply link was added"), ("2014", "neither a profile")):
        with pytest.raises(ModelError, match=f"{cause}.*from 2015-01-01 to 2021-01-01"):
            plan(snapshot, until=day)
    with pytest.raises(ModelError, match="needs dated links"):
        plan(replace(snapshot, periods={}), until="2020")


def test_nothing_after_the_day_changes_what_a_forecast_shows():
    """A canary for leakage: the id is a hash of all that a model or an export is given."""
    past = random_periods(0, 150, "2015-01-01/..")
    ending_later = [(a, b, "2015-01-01/2020-02-29") for a, b, _ in past[:50]] + past[50:]
    newcomer = [("new", FIRMS[0].id, "2020-02-01/..")]
    later = random_periods(2, 9, "2020-05-01/2021-01-01")
    futures = (
        dated(FIRMS, past + random_periods(1, 30, "2020-01-01/..") + later),
        dated(
            [*FIRMS, Firm("new", "New")],
            ending_later + newcomer + later[:5],
        ),
    )

    def ids(day):
        plans = [plan(future, until=day, through="2020-12") for future in futures]
        return {SplitFiles.of_plan(each, False)[0].id for each in plans}

    assert len(ids("2019-12-31")) == 1
    assert len(ids("2020-01-01")) == 2


def test_a_forecasts_sample_is_hidden_among_firms_that_gain_nothing(market):
    (evaluation,) = plan(market, until="2019", limit=20).evaluations
    assert len(evaluation.firms) == 20
    assert set(evaluation.firms) <= set(evaluation.split.added.ravel())
    assert set(evaluation.firms) < set(evaluation.firms_to_rank)


@pytest.mark.parametrize("role", [Role.SUPPLIER, Role.CUSTOMER])
def test_the_path_rule_counts_ended_links_too(market, role):
    links = np.zeros((90, 90))
    links[tuple(market.periods[SUPPLY].pairs.T)] = 1
    asked = links.T if role is Role.SUPPLIER else links
    degrees = (links + links.T).sum(axis=1).clip(1)
    steps = (links + links.T) / np.sqrt(np.outer(degrees, degrees))
    scores = Paths(FittedModel(SUPPLY), market, None).score_all(np.arange(90), role)
    assert scores == pytest.approx(steps @ steps @ asked, abs=1e-5)


def test_few_links_are_nested_and_alone(market):
    previous = set()
    for count in (0, 10, 50):
        seen = plan(market, links=count).evaluations[0].split.seen
        ever = set(zip(*seen.ever_known[Role.CUSTOMER].nonzero(), strict=True))
        assert len(ever) == len(seen.links[SUPPLY]) == count
        assert previous <= ever
        assert not len(seen.links[COMPETITOR])
        previous = ever
    with pytest.raises(ModelError, match="leaves only"):
        plan(market, links=1000)


def test_with_no_links_direction_is_measured_and_the_networks_are_left_out(market):
    results, output = measured(market, links=0, models=["sage"])
    direction = results.xs("direction_accuracy", level="metric")["value"]
    assert set(direction.index) == {"cosine-size", "text-cosine", "all-yes"}
    assert direction["text-cosine"] == 0.5 != direction["cosine-size"]
    assert output.notes == ["sage is left out: it needs 50 links to train on."]
    assert not output.answers


def test_a_sector_is_held_out_whole_beside_the_ranker_without_links(market):
    splits = [each.split for each in plan(market, "competitor", hold_out="sectors").evaluations]
    assert sorted(np.flatnonzero(split.is_test).tolist() for split in splits) == [
        list(range(first, 90, 3)) for first in range(3)
    ]
    results, _ = measured(market, "competitor", hold_out="sectors")
    counts = results.loc["text-cosine", "n"]
    assert counts[["recall@10_within_sector", "recall@10_within_sector_2"]].tolist() == [87, 29]
    assert results.loc[("text-cosine", "recall@10"), "value"] == pytest.approx(10 / 29)

    request = ask("competitor", hold_out="sectors", models="ranker")
    entrants, _ = choose_entrants(request, [split.seen for split in splits])
    assert [(each.name, each.sees_links) for each in entrants[:2]] == [
        ("ranker", True),
        ("ranker-no-links", False),
    ]


@pytest.mark.parametrize("keep_names", [False, True])
def test_prompts_and_exports_name_firms_only_on_request(market, tmp_path, keep_names):
    (split,) = exported(market, tmp_path, keep_names=keep_names)
    files = "".join(file.read_text("utf-8") for file in tmp_path.iterdir())
    prompt = pair_context(split.seen, SUPPLY, "en", *split.seen.links[SUPPLY][0])
    assert ("alder" in files.lower()) == ("alder" in prompt.lower()) == keep_names
    assert len({firm.name for firm in split.seen.firms}) == 90
    with pytest.raises(InputError, match="not an empty folder"):
        write_splits([split], tmp_path)


@pytest.mark.parametrize("options", [{"splits": 2}, {"until": "2019"}])
def test_a_rule_computed_from_the_export_measures_as_ours_does(market, tmp_path, options):
    exported(market, tmp_path / "split", **options)
    parts = []
    for queries in (tmp_path / "split").rglob("queries.csv"):
        links = pd.read_csv(queries.with_name("supply.csv")).query("end.isna()")
        links = links.drop_duplicates(["supplier", "customer"])
        candidates = pd.read_csv(queries.with_name("firms.csv"))["id"].rename("candidate")
        pairs = pd.read_csv(queries).merge(candidates, how="cross")
        for role, rows in pairs.groupby("role"):
            parts.append(rows.assign(score=rows["candidate"].map(links[role].value_counts())))
    pd.concat(parts).fillna(0).to_csv(tmp_path / "theirs.csv", index=False)
    results, _ = measured(market, predictions=tmp_path / "theirs.csv", **options)
    theirs = results.loc["theirs.csv"]
    assert "recall@10" in theirs.index
    pd.testing.assert_frame_equal(theirs, results.loc["popularity"].loc[theirs.index])


def test_scores_that_do_not_fit_the_split_are_refused(market, tmp_path, write):
    (split,) = exported(market, tmp_path / "split")
    row = f"{split.id},F01,customer,F02,0.5"

    def measure(*rows, snapshot=market, **options):
        file = write("theirs.csv", "\n".join(["split,firm,role,candidate,score", *rows]))
        return measured(snapshot, predictions=file, **options)[0]

    assert measure(row).loc[("theirs.csv", "recall@10"), "value"] == 0
    other_graph = replace(market, links={**market.links, COMPETITOR: np.zeros((0, 2), int)})
    for other in ({"snapshot": other_graph}, {"links": 50}, {"until": "2019"}, {"limit": 8}):
        with pytest.raises(InputError, match=r"row 2.*not a split of this benchmark"):
            measure(row, **other)
    with pytest.raises(InputError, match="has no score for split-"):
        measure(row, splits=2)
    for bad, cause in (
        (row, "scored twice"),
        (row.replace("F02", "Oak"), "'Oak' is not an id"),
        (row.replace("customer", "partner"), "not supplier or customer"),
        (row.replace("0.5", "nan"), "not a finite number"),
    ):
        with pytest.raises(InputError, match=f"row 3.*{cause}"):
            measure(row, bad)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"until": "soon"}, "“until” is a date"),
        ({"through": "2020"}, "is for --until"),
        ({"until": "2020", "through": "2020"}, "has to be after"),
        ({"until": "2020", "links": 0}, "splits by date"),
        ({"until": "2020", "zero_shot": [ZeroShot()]}, "does not measure zero-shot"),
        ({"links": -1}, "at least 0"),
        ({"hold_out": "sectors", "splits": 1}, "at least 2"),
        ({"models": ["typed"]}, "model is one of"),
        ({"relation": "collaboration", "links": 5}, "for supply and competitor"),
        ({"predictions": ["a/x.csv", "b/x.csv"]}, "name of its own"),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        ask(**options)


def test_a_benchmark_that_the_release_queued_is_the_usual_one():
    queued = (
        '{"class": "Benchmark", "relation": "supply", "splits": 1, "keep_names": false, '
        '"zero_shot": [], "graph_llm": null, "ablations": false, "limit": null, "save": null}'
    )
    assert requests.to_json(requests.from_json(queued)) == requests.to_json(ask())
