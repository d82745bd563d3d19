"""Replacing a file on the Data page, and the Changes page, in a real browser."""

import re

import pandas as pd
from browsing import download, enter, expect, press, settle, upload, visit
from test_refresh import Q1, Q2
from test_track_record import predict


def test_a_refresh_and_what_it_changed(graph, write, page, app_url):
    graph.ingest(write("suppliers q1.csv", Q1), write("firms.csv", "id,name\nFir,Fir\n"))
    predict(graph, ["Fir Birch 0.4 1", "Fir Alder 0.2 2"])
    visit(page, app_url, "Data")
    upload(page, write("suppliers q2.csv", Q2))
    expect(page.get_by_text("If this is a newer version of suppliers q1.csv")).to_be_visible()
    page.get_by_role("combobox", name="Replaces").click()
    # A table of firms is not offered.
    expect(page.get_by_role("option")).to_have_text([re.compile("suppliers q1.csv")])
    page.get_by_role("option").click()
    expect(page.get_by_text("Links that would end: 2")).to_be_visible()
    settle(page)
    press(page, "button", "Load")
    press(page, "link", "See what changed")
    expect(page.get_by_text("2 links began, 2 ended and 1 moved")).to_be_visible()

    enter(page, "Firm", "Alder")
    press(page, "radio", "Ended")
    assert pd.read_csv(download(page, "CSV"))["name_a"].tolist() == ["Elm"]
    enter(page, "Firm", "Qwxz")
    expect(page.get_by_text("began,")).to_have_count(0)
    page.goto(f"{app_url}/changes?tab=leads")
    expect(page.get_by_text(re.compile("Of 2 leads made since .*, 1 came true"))).to_be_visible()
