"""The Jobs page, in a real browser."""

from browsing import expect, press
from support import rows, table

from firmgraph.worker.loop import Worker


def test_a_job_is_queued_once_says_why_it_waits_and_is_cancelled(page, graph, app_url):
    finished = graph.queue.predict()
    Worker(graph._store, lambda _: table("model", "ranker")).work(drain=True)
    page.goto(app_url)
    expect(page.get_by_text("This graph is empty")).to_be_visible()
    press(page, "link", "Jobs")
    page.get_by_role("button", name="Start").dblclick(delay=250)
    expect(page.get_by_text("Waiting: no worker is running")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("cancelled", exact=True)).to_be_visible()
    states = rows(graph.queue.jobs()[["kind", "state"]])
    assert states == [["train", "cancelled"], ["predict", "finished"]]

    page.get_by_text("Result", exact=True).click()
    expect(page.get_by_test_id("stDataFrame")).to_be_visible()
    assert page.url.endswith(f"results={finished}")
    page.go_back()
    expect(page.get_by_test_id("stDataFrame")).to_have_count(0)
