"""Find partners, in a browser."""

import pandas as pd
from browsing import choose, control, download, enter, press, settle, visit
from playwright.sync_api import expect
from support import rows, table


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
    enter(page, "Note", "Enter decides nothing")
    page.keyboard.press("Escape")
    listed = pd.read_csv(download(page, "CSV"))
    assert rows(listed[["candidate", "decision", "note"]])[0] == [
        best["candidate"],
        "rejected",
        "'=Too small",
    ]

    press(page, "button", "Add a condition")
    choose(page, "Comparison", "is not")
    country = trained.firm(best["candidate"])["country"]
    page.get_by_role("combobox", name="Values").fill(country)
    press(page, "option", country)
    page.get_by_text("Comparison").click()
    press(page, "button", "Add it")
    filtered = trained.partners("nvidia", where=f"country!={country}")
    expect(first).to_contain_text(filtered["name"][0])
    expect(page.get_by_text(filtered.attrs["notes"][0])).to_be_visible()
    assert (
        pd.read_csv(download(page, "CSV"))["candidate"].tolist() == filtered["candidate"].tolist()
    )
    enter(page, "Firm", "zzzqqq")
    expect(page.get_by_text("No firm matches")).to_be_visible()
    expect(first).to_have_count(0)
    page.go_back()
    expect(first).to_contain_text(filtered["name"][0])
    page.go_back()
    settle(page)
    expect(first).to_contain_text("Rejected")

    press(page, "tab", "Decisions")
    press(page, "button", "Clear")
    press(page, "button", "Clear it")
    expect(page.get_by_text("Now undecided")).to_be_visible()
    assert trained.decisions().empty
    press(page, "tab", "Leads")
    page.get_by_text("A list of firms").click()
    enter(page, "Firms, one to a line", "Nobody Ltd\nnvidia")
    expect(page.get_by_text("Skipped 1 name of the list: Nobody Ltd")).to_be_visible()
    expect(first).to_contain_text(best["name"])

    trained.predict("ranker", 1, where="country!=China")
    trained.ingest(table("id,name", "blank,Quxley"))
    press(page, "button", "Second opinion")
    # The page does not settle while it polls the job.
    control(page, "button", "Ask the graph–language model").click()
    expect(page.get_by_text("Second opinion: no worker is running")).to_be_visible()
    trained.queue.work(drain=True)
    expect(page.get_by_role("alert")).to_contain_text("No graph-llm model is trained")
    expect(first).to_contain_text(best["name"])

    page.get_by_text("A firm", exact=True).click()
    enter(page, "Firm", "Quxley")
    expect(page.get_by_text("Every lead is weak")).to_be_visible()
    expect(first).to_be_hidden()
    page.get_by_text("10 weak leads").click()
    expect(first).to_be_visible()
    press(page, "link", "Explore")
    notice = page.get_by_role("alert").filter(has_text="predate the latest import")
    expect(notice).to_contain_text("only for candidates with country!=China")
