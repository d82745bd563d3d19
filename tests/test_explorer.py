"""Each page's main task, in a real browser."""

import pandas as pd
from browsing import (
    choose,
    click_edge,
    download,
    drawn,
    enter,
    expect,
    picture,
    position,
    press,
)
from support import table


def around(page, name):
    return picture(page, f"The neighbourhood of {name}")


def ids(canvas):
    return {node["id"] for node in drawn(canvas, "nodes")}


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
