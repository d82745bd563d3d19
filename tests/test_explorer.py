"""The explorer in a real browser."""

import shutil
import tomllib
from urllib.parse import urlsplit

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from streamlit import net_util
from streamlit.web.server.server_util import is_url_from_allowed_origins
from support import ROOT, serving

from firmgraph.ui.launch import STREAMLIT_SETTINGS, forbid_address_lookups

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    installed = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        if not installed:
            pytest.skip("needs Chromium or Chrome on PATH")
        yield playwright.chromium.launch(executable_path=installed, args=QUIET)


@pytest.fixture
def page(browser):
    """A page on which any request to another host, or script error, fails the test."""
    opened, faults = browser.new_page(viewport={"width": 1400, "height": 1100}), []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    opened.route(lambda url: urlsplit(url).hostname != "127.0.0.1", refuse)
    opened.on("pageerror", lambda error: faults.append(error.message))
    yield opened
    expect(opened.get_by_test_id("stException")).to_have_count(0)
    opened.close()
    assert faults == []


@pytest.fixture(scope="module")
def app_url():
    """`streamlit run app.py`, on the default workspace."""
    command = ("-m", "streamlit", "run", "app.py", "--server.headless=true", "--server.port")
    with serving(*command) as url:
        yield url


def picture(page, name):
    found = page.get_by_role("img", name=f"The neighbourhood of {name}", exact=True)
    expect(found.locator("canvas")).to_be_visible()
    return found


def drawn(picture, part):
    return picture.evaluate(f"element => element.network.body.data.{part}.get()")


def position(picture, node):
    return picture.evaluate("(e, id) => e.network.canvasToDOM(e.network.getPosition(id))", node)


def test_search_look_and_click_through(page, demo, demo_url):
    page.goto(demo_url)
    page.get_by_label("Find a firm").fill("nvidai")
    page.keyboard.press("Enter")
    name = demo.firm("nvidia")["name"]
    canvas = picture(page, name)

    links = demo.query("neighbourhood", firm="nvidia", limit=1000)
    status = {f"{link.role} {link.neighbour}": link.status for link in links[::-1].itertuples()}
    edges = drawn(canvas, "edges")
    assert {edge["dashes"] for edge in edges} == {True, False}
    assert all(edge["dashes"] == (status[edge["to"]] == "predicted") for edge in edges)

    best = demo.partners("nvidia", "supplier", 1).iloc[0]
    first_row = page.get_by_test_id("stHorizontalBlock").first
    expect(first_row).to_contain_text(best["name"])
    expect(first_row).to_contain_text(best["reason"])

    canvas.click(position=position(canvas, "supplier tsmc"))
    picture(page, demo.firm("tsmc")["name"])
    assert page.url.endswith("?firm=tsmc")
    page.go_back()
    picture(page, name)


def test_the_benchmark_table_shows_the_stored_run(page, demo, demo_url):
    page.goto(demo_url)
    page.get_by_role("link", name="Benchmarks").click()
    run = demo.runs().query("kind == 'benchmark' and relation == 'supply'")["run"].iloc[0]
    results = demo.results(run).query("metric == 'recall@10'")
    assert set(results["model"]) == {
        "ranker",
        "sage",
        "gat",
        "text-cosine",
        "popularity",
        "all-yes",
    }
    for result in results.itertuples():
        shown = page.get_by_role("table").nth(["with", "without"].index(result.industry))
        expect(shown.locator("tbody tr").first).to_contain_text(f"{result.value:.3f}")


def test_an_empty_graph_and_an_unknown_firm_say_what_to_do(page, graph, app_url):
    page.goto(app_url)
    expect(page.get_by_text("This graph is empty")).to_be_visible()
    graph.ingest(pd.DataFrame({"id": ["a"], "name": ["Alder"]}))
    page.goto(f"{app_url}/?firm=a")
    expect(page.get_by_text("no predictions for this firm")).to_be_visible()
    page.goto(f"{app_url}/?firm=Aldr")
    expect(page.get_by_role("alert")).to_contain_text("the nearest names are Alder")


def test_markup_in_data_stays_text(page, graph, app_url):
    text = "![i](/x.png) <img src=/x.png> [l](/y) www.example.test **b** :red[r] :smile: $x$ -> z"
    firms = pd.DataFrame({"id": ["a", "b"], "name": text, "industry": text, "description": text})
    graph.ingest(firms, pd.DataFrame({"supplier": ["b"], "customer": ["a"]}))
    page.goto(f"{app_url}/?firm=a")
    canvas = picture(page, text)
    assert page.get_by_role("heading").first.inner_text() == text
    assert (
        page.get_by_role("button", name="smile").first.inner_text().replace("\u2060", "")
        == f"{text} (a)"
    )
    canvas.hover(position=position(canvas, "supplier b"))
    expect(page.locator(".vis-tooltip")).to_contain_text(text)
    page.get_by_role("tab", name="Profile").click()
    expect(page.get_by_test_id("stText")).to_have_text(text)
    expect(
        page.locator("img[src*='x.png'], a[href*='example'], a[href='/y'], .katex")
    ).to_have_count(0)


def test_both_ways_of_starting_it_have_the_same_settings():
    sections = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())
    (flat,) = pd.json_normalize(sections).to_dict("records")
    assert flat == STREAMLIT_SETTINGS


def test_it_listens_on_loopback_only(demo_url, app_url):
    ports = {urlsplit(url).port for url in (demo_url, app_url)}
    listening = [
        found.laddr
        for child in psutil.Process().children()
        for found in child.net_connections()
        if found.status == psutil.CONN_LISTEN and found.laddr.port in ports
    ]
    assert sorted(listening) == [("127.0.0.1", port) for port in sorted(ports)]


def test_a_foreign_page_is_refused_without_looking_anything_up(monkeypatch):
    for lookup in ("get_internal_ip", "get_external_ip"):
        monkeypatch.setattr(net_util, lookup, lambda: pytest.fail("an address was looked up"))
    forbid_address_lookups()
    assert not is_url_from_allowed_origins("http://other.test")


def test_a_job_is_started_watched_and_cancelled(page, graph, app_url):
    page.goto(f"{app_url}/jobs")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("queued", exact=True)).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("cancelled", exact=True)).to_be_visible()
    assert graph.queue.jobs()[["kind", "state"]].to_numpy().tolist() == [["train", "cancelled"]]
