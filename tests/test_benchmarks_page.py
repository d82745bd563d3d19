"""The Benchmarks page, in a real browser."""

import pandas as pd
from browsing import expect, press, settle, visit
from support import rows, table

from firmgraph.domain.relations import Relation
from firmgraph.graph import runs


def test_leaderboard_and_charts_follow_the_industry_label(page, demo, demo_url):
    visit(page, demo_url, "Benchmarks")
    run = demo.runs().query("kind == 'benchmark' and relation == 'supply'")["run"].iloc[0]
    for industry in ("with", "without"):
        press(page, "radio", industry.title())
        results = demo.results(run).query(f"metric == 'recall@10' and industry == '{industry}'")
        assert len(results) == 7
        for result in results.itertuples():
            expect(page.get_by_role("table").first).to_contain_text(f"{result.value:.3f}")
        expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(3)
        at_ten = demo.curves(run, industry).query("curve == 'recall_at_k' and x == 10")
        gaps = at_ten.set_index("model")["y"] - results.set_index("model")["value"]
        assert (gaps.abs() < 1e-4).all()
    expect(page.get_by_text("Measured on other data")).to_be_visible()


def test_older_runs_are_compared_and_a_new_one_is_queued_once(page, graph, app_url):
    graph.ingest(table("id", "a"))
    figure = {"model": "ranker", "metric": "recall@10", "value": 0.5, "low": 0, "high": 1, "n": 9}
    results = [figure | {"industry": industry} for industry in ("with", "without")]
    curves = pd.DataFrame({"model": "ranker", "curve": "recall_at_k", "x": [1, 10], "y": 0.5})
    for keep_names in (True, False):
        settings = {"splits": 1, "keep_names": keep_names, "firms": 1, "links": 0}
        run_info = runs.RunInfo(None, Relation.SUPPLY, "", settings)
        runs.record(graph._store, "benchmark", run_info, results, curves=curves)
    visit(page, app_url, "Benchmarks")
    page.get_by_role("combobox", name="Against").click()
    page.get_by_role("option").click()
    expect(page.get_by_text("Firm names kept: no in this run, yes in the other.")).to_be_visible()
    press(page, "radio", "Without")
    expect(page.get_by_text("This run stored no charts without")).to_be_visible()
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(0)

    page.get_by_text("New run", exact=True).click()
    # The form slides open, and a click would miss its button.
    page.wait_for_function("!document.getAnimations().some(a => a.playState === 'running')")
    settle(page)
    page.get_by_role("button", name="Start").dblclick(delay=250)
    expect(page.get_by_text("Follow it on the Jobs page")).to_be_visible()
    press(page, "radio", "With")
    assert rows(graph.queue.jobs()[["kind", "state"]]) == [["benchmark", "queued"]]
