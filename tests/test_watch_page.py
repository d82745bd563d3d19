"""The Watch lists page, in a browser."""

import pandas as pd
from browsing import download, drawn, enter, picture, press, upload, visit
from playwright.sync_api import expect
from support import table


def test_a_list_is_loaded_checked_and_answered(graph, app_url, page, write):
    graph.ingest(
        table("id,name", "car,Alder Cars", "cell,Cedar Cells", "ore,Olkha Metals"),
        table("supplier,customer", "cell,car", "ore,cell"),
    )
    visit(page, app_url, "Watch lists")
    upload(page, write("Arms.csv", "name,why\nOlkha Metals,Ore\nCedar Cells *Trading*,Arms\n"))
    press(page, "button", "Load list")
    expect(page.get_by_text("Entries: 2. Marked firms: 1. Near matches: 1.")).to_be_visible()

    enter(page, "Firm", "Zinnia")
    expect(page.get_by_text("Not matched to one firm")).to_be_visible()
    enter(page, "Firm", "Alder Cars")
    expect(page.get_by_text("Cedar Cells *Trading*")).to_be_visible()
    path = page.get_by_role("cell", name="which buys from Olkha Metals")
    expect(path).to_be_in_viewport(ratio=1)
    assert path.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    enter(page, "Note", "Same address")
    assert graph.watch.matches(status="near")["firm"].tolist() == ["cell"]
    press(page, "button", "Confirm")
    expect(page.get_by_text("Near matches: 0", exact=True)).to_be_visible()
    saved = pd.read_csv(download(page, "CSV"), keep_default_na=False)
    assert saved[["firm", "status", "note"]].to_numpy().tolist() == [
        ["cell", "confirmed", "Same address"],
        ["ore", "match", ""],
    ]
    page.go_back()
    expect(page.get_by_role("heading", name="Zinnia")).to_be_visible()

    page.goto(f"{app_url}/?firm=ore")
    expect(page.get_by_text("Watch lists: Arms")).to_be_visible()
    nodes = drawn(picture(page, "The neighbourhood of Olkha Metals"), "nodes")
    flagged = {node["id"] for node in nodes if "⚑" in node.get("label", "")}
    assert flagged == {"centre", "customer cell"}
