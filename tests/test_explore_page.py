"""The Explore page, in a real browser."""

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
)
from contrast import contrasts, faint_texts


def around(page, name):
    return picture(page, f"The neighbourhood of {name}")


def boxes(canvas):
    return {node["id"] for node in drawn(canvas, "nodes") if "node" in node.get("pick", {})}


def click(page, canvas, node):
    address = page.url
    canvas.click(position=position(canvas, node))
    expect(page).not_to_have_url(address)
    settle(page)


def test_one_view_gives_the_picture_the_list_and_the_way_back(page, demo, demo_url, tmp_path):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(demo_url)
    enter(page, "Find a firm", "qqqqzzzz")
    expect(page.get_by_text("No firm matches")).to_be_visible()
    expect(page.locator(".canvas, .profile")).to_have_count(0)
    enter(page, "Find a firm", "nvidai")
    canvas = around(page, "Nvidia")
    links = demo.query("neighbourhood", firm="nvidia", limit=1000)
    status = {f"{link.role} {link.neighbour}": link.status for link in links.itertuples()}
    edges = {edge["pick"]["link"]: edge for edge in drawn(canvas, "edges") if edge["pick"]}
    assert {edge["dashes"] for edge in edges.values()} == {True, False}
    assert all(edge["dashes"] == (status[id_] == "predicted") for id_, edge in edges.items())
    assert position(canvas, "supplier tsmc")["x"] < position(canvas, "centre")["x"]

    click_edge(canvas, edges["competitor intel"]["id"])
    expect(page.get_by_text("Stated in: competitors.csv")).to_be_visible()
    assert "link=competitor+intel" in page.url
    click(page, canvas, "more supplier")
    assert {id_ for id_ in status if id_.startswith("supplier")} <= boxes(canvas)
    click(page, canvas, "supplier tsmc")
    press(page, "button", "Expand")
    left, address = boxes(canvas), page.url
    assert "supplier tsmc > asml" in left

    def assert_is_as_left():
        expect(page.get_by_role("heading", name="TSMC")).to_be_visible()
        expect(control(page, "button", "Collapse")).to_be_in_viewport(ratio=1)
        assert (boxes(around(page, "Nvidia")), page.url) == (left, address)

    press(page, "button", "Recentre")
    around(page, "TSMC")
    press(page, "button", "Back")
    assert_is_as_left()
    canvas.dblclick(position=position(canvas, "customer tesla"), delay=40)
    around(page, "Tesla")
    page.go_back()
    assert_is_as_left()

    press(page, "radio", "Tier 2")
    expect(control(page, "button", "Recentre")).to_be_in_viewport(ratio=1)
    press(page, "button", "Filters")
    page.get_by_role("button", name="Customer", exact=True).click()
    settle(page)
    choose(page, "Country", "Netherlands")
    for scheme, paper in (("dark", "rgb(23, 22, 20)"), ("light", "rgb(255, 255, 255)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator(".stApp")).to_have_css("background-color", paper)
        settle(page)
        assert {"Id: tsmc", "ASML", "Relations"} <= dict(contrasts(page)).keys()
        assert faint_texts(page) == []
    page.keyboard.press("Escape")
    page.get_by_text("List the links").click()
    listed = pd.read_csv(download(page, "CSV"))
    filtered = boxes(canvas)
    assert "supplier tsmc > asml" in filtered
    assert "customer" not in set(listed["role"])
    assert listed["drawn"].sum() == len(filtered)
    assert set(listed["country"][listed["matches"]]) == {"Netherlands"}

    saved = download(page, "HTML").replace(tmp_path / "saved.html")
    for url in (page.url, saved.as_uri()):
        page.goto(url)
        assert boxes(around(page, "Nvidia")) == filtered
        expect(page.get_by_text("Country: Netherlands.")).to_be_visible()
