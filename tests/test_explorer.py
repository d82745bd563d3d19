"""Each page's main task, in a real browser."""

import pandas as pd
from browsing import (
    choose,
    click_edge,
    control,
    download,
    drawn,
    enter,
    expect,
    picture,
    position,
    press,
    settle,
    visit,
)
from support import rows, table


def around(page, name):
    return picture(page, f"The neighbourhood of {name}")


def ids(canvas):
    return {node["id"] for node in drawn(canvas, "nodes")}


def test_explore(page, demo, demo_url, tmp_path):
    page.goto(demo_url)
    enter(page, "Find a firm", "nvidai")
    canvas = around(page, "Nvidia")
    links = demo.query("neighbourhood", firm="nvidia", limit=1000)
    status = {f"{link.role} {link.neighbour}": link.status for link in links[::-1].itertuples()}
    edges = drawn(canvas, "edges")
    assert {edge["dashes"] for edge in edges} == {True, False}
    assert all(edge["dashes"] == (status[edge["to"]] == "predicted") for edge in edges)
    assert position(canvas, "supplier tsmc")["x"] < position(canvas, "centre")["x"]

    click_edge(canvas, next(edge["id"] for edge in edges if edge["to"] == "supplier tsmc"))
    expect(page.get_by_text("Stated in: supply.csv")).to_be_visible()
    canvas.click(position=position(canvas, "more supplier"))
    settle(page)
    assert {
        node for node in status if node.startswith("supplier") and status[node] == "known"
    } <= ids(canvas)

    canvas.click(position=position(canvas, "supplier tsmc"))
    expect(page.get_by_role("heading", name="TSMC")).to_be_visible()
    before = ids(canvas)
    press(page, "button", "Expand")
    press(page, "button", "Filters")
    choose(page, "Country", "Taiwan")
    page.keyboard.press("Escape")
    filtered = ids(canvas)
    assert filtered - before
    firms = {node.split(" ")[1] for node in filtered if node.startswith(("supplier", "customer"))}
    assert set(demo.firms(firms)["country"]) == {"Taiwan"}

    address = page.url
    saved = download(page, "HTML").replace(tmp_path / "saved.html")
    press(page, "button", "Recentre")
    around(page, "TSMC")
    press(page, "button", "Back")
    around(page, "Nvidia")
    for url in (address, saved.as_uri()):
        page.goto(url)
        assert ids(around(page, "Nvidia")) == filtered


def test_find_partners(page, trained, app_url):
    trained.train("typed")
    visit(page, app_url, "Find partners")
    enter(page, "Firm", "nvidia")
    best = trained.partners("nvidia", "supplier", 1).iloc[0]
    first = page.locator(".st-key-candidate-1")
    expect(first).to_contain_text(best["name"])
    expect(first).to_contain_text(best["reason"].partition("; ")[0])
    press(page, "button", "Decide")
    page.get_by_role("textbox", name="Note").fill("=Too small")
    press(page, "button", "Reject")
    expect(first).to_contain_text("Rejected")
    page.keyboard.press("Escape")
    listed = pd.read_csv(download(page, "CSV"))
    assert rows(listed[["candidate", "decision", "note"]])[0] == [
        best["candidate"],
        "rejected",
        "'=Too small",
    ]
    trained.predict("ranker", 1)
    trained.ingest(table("id,name", "blank,Quxley"))
    press(page, "button", "Second opinion")
    # The page does not settle while it polls the job.
    control(page, "button", "Ask the graph–language model").click()
    expect(page.get_by_text("Second opinion: no worker is running")).to_be_visible()
    trained.queue.work(drain=True)
    expect(page.get_by_role("alert")).to_contain_text("No graph-llm model is trained")
    expect(first).to_contain_text(best["name"])

    enter(page, "Firm", "Quxley")
    expect(page.get_by_text("Every lead is weak")).to_be_visible()
    expect(first).to_be_hidden()
    page.get_by_text("10 weak leads").click()
    expect(first).to_be_visible()
    press(page, "link", "Explore")
    expect(page.get_by_role("alert").filter(has_text="predate the latest import")).to_be_visible()


def test_cypher(page, demo, demo_url):
    visit(page, demo_url, "Cypher")
    enter(page, "Firm", "nvidia")
    expect(
        page.get_by_text(f"{len(demo.query('tier_suppliers', firm='nvidia'))} rows")
    ).to_be_visible()
    press(page, "radio", "Editor")
    enter(page, "Cypher", "MATCH (f:Firm)\nDETACH DELETE f")
    expect(page.get_by_role("alert")).to_contain_text("Only read-only queries")
    enter(page, "Cypher", "MATCH p = ({id: 'asml'})-[:SUPPLIES]->({id: 'tsmc'})\nRETURN p")
    press(page, "tab", "Graph")
    assert ids(picture(page, "The firms in the result")) == {"asml", "tsmc"}


def test_markup_in_data_stays_text(page, graph, app_url, tmp_path):
    text = "![i](/x.png) </script><img src=/x.png> [l](/y) www.example.test **b** :smile: $x$ -> z"
    fields = dict.fromkeys(["name", "industry", "country", "description"], text)
    graph.ingest(
        pd.DataFrame({"id": ["a", "b"], **fields}),
        table("supplier,customer,revenue_share", "b,a,0%"),
    )
    markup = page.locator("img[src*='x.png'], a[href*='example'], a[href='/y'], .katex")
    page.goto(f"{app_url}/?firm=Aldr")
    expect(page.get_by_role("alert")).to_contain_text("No firm has the id or name")
    enter(page, "Find a firm", "smile")
    canvas = around(page, text)
    assert page.get_by_role("heading").first.inner_text() == text
    expect(page.locator(".profile")).to_have_text(text)
    canvas.hover(position=position(canvas, "supplier b"))
    expect(page.locator(".vis-tooltip")).to_contain_text(text)
    click_edge(canvas, "edge 0")
    expect(page.get_by_text("Of the supplier's revenue: 0.0%")).to_be_visible()
    expect(markup).to_have_count(0)
    saved = download(page, "HTML").replace(tmp_path / "saved.html")
    # An edit changes no total, and still has to reach the filters.
    graph.edit("b", country="Chile")
    enter(page, "Find a firm", "")
    press(page, "button", "Filters")
    choose(page, "Country", "Chile")
    page.keyboard.press("Escape")
    press(page, "link", "Data")
    press(page, "tab", "Imports")
    expect(page.get_by_text("Changed country of ![i](/x.png)")).to_be_visible()
    expect(markup).to_have_count(0)
    press(page, "tab", "By hand")
    press(page, "radio", "Merge two firms")
    enter(page, "The firm to keep", "smile")
    expect(page.locator(".firm-card")).to_contain_text(text)
    expect(markup).to_have_count(0)
    press(page, "link", "Exposure")
    enter(page, "Firm", "a")
    expect(page.get_by_text("Coverage: 1 of 1")).to_be_visible()
    expect(markup).to_have_count(0)
    page.goto(saved.as_uri())
    around(page, text)
    expect(markup).to_have_count(0)
