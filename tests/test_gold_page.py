"""The page Predictions against gold, in a real browser."""

import pandas as pd
from browsing import download, drawn, expect, picture, press, settle, visit
from support import rows

OVERFLOWING = """all => all.filter(text => text.offsetHeight > 30
  || text.scrollWidth > text.closest('[data-testid=stColumn]').offsetWidth).length"""


def test_matrix_list_picture_and_download_follow_the_address(page, demo, demo_url):
    page.set_viewport_size({"width": 1280, "height": 800})
    visit(page, demo_url, "Predictions against gold")
    answers = demo.comparison().query(
        "model == 'typed' and gold_answer == 'no' and answer == 'yes'"
    )
    pairs = rows(answers[["firm_a", "firm_b"]])
    cell = page.locator(".st-key-cell-no-yes").get_by_role("button")
    expect(cell).to_have_text(str(len(answers)))
    cell.click()
    for end in ("name_a", "name_b"):
        expect(page.get_by_role("heading", name=answers[end].iloc[0], exact=True)).to_be_visible()
    press(page, "tab", "Errors on the graph")

    press(page, "radio", "Type")
    headings = page.locator(".st-key-matrix p")
    expect(headings.filter(has_text="Distribution")).to_have_count(2)
    assert headings.evaluate_all(OVERFLOWING) == 0

    page.go_back()
    expect(cell).to_be_visible()
    settle(page)
    edges = drawn(picture(page, "The errors"), "edges")
    assert [[edge["from"], edge["to"]] for edge in edges] == pairs[:30]
    assert rows(pd.read_csv(download(page, "CSV"))[["firm_a", "firm_b"]]) == pairs
