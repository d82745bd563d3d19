"""Exposure against a database: in Python, on the command line and on its page."""

import re
from datetime import date

import pandas as pd
import pytest
from browsing import choose, control, download, drawn, enter, expect, picture, press, settle, upload
from streamlit.testing.v1 import AppTest
from support import rows, run, table

from firmgraph.domain.relations import Relation
from firmgraph.graph import predictions, runs

LEFT_OUT = "Predicted links are left out"


@pytest.fixture
def cars(graph):
    """Car buys from two firms named Merck and from Cell, which Holdco has owned since 2020."""
    graph.ingest(
        table(
            "id,name,country,rating",
            *("car,Car,DE,", "bus,Bus,PL,", "cell,Cell,KR,AA", "volt,Volt,CN,"),
            *("m1,Merck,Germany,AA", "m2,Merck,United States,B", "holdco,Holdco,FR,"),
        ),
        table(
            "supplier,customer,cost_share,start,product",
            *("cell,car,60%,,", "m1,car,,,paint", "m2,car,,,", "m1,cell,,2022,", "cell,bus,,,"),
        ),
        table("owner,subsidiary,share,start", "holdco,cell,80%,2020", "cell,m1,51%,2021"),
    )
    edge = table("firm_a,firm_b,answer", "volt,bus,yes").assign(probability=0.25)
    for relation in (Relation.SUPPLY, Relation.COMPETITOR):
        predictions.replace_candidates(
            graph._store, runs.RunInfo("ranker", relation, "", {}), [edge], 1
        )
    return graph


def test_more_substitutes_are_not_promised_where_none_is_known(graph):
    def page(graph):
        from firmgraph.ui.screens.exposure_result import show_substitutes
        from firmgraph.ui.screens.exposure_view import ExposureView

        show_substitutes(graph, ExposureView(k=1), "car", "Car")

    graph.ingest(table("id,name", "car,Car"))
    shown = AppTest.from_function(page, args=[graph], default_timeout=60).run()
    assert shown.dataframe[0].value["status"].tolist() == ["unknown"]
    assert not any("may be more" in caption.value for caption in shown.caption)


def test_owners_columns_and_predictions_go_by_the_date(cars):
    def parents(day):
        return rows(cars.exposure("car", 2, "parent", as_of=day)[["parent", "share"]].dropna())

    assert parents("today") == [["holdco", 0.8], ["m2", 0.2]]
    assert parents("2019") == [["cell", 0.6], ["m1", 0.2], ["m2", 0.2]]
    assert cars.links_among(["cell", "holdco"], date(2019, 6, 30)).empty
    printed = run("exposure", "car", "--tiers", "1", "--by", "Rating")
    assert printed.stdout.splitlines()[2].split()[:5] == ["AA", "1", "0.800", "partly", "assumed"]
    assert "Tier 1: 60.0% stated, 40.0% assumed." in printed.stderr
    for question in (cars.exposure, cars.alternatives):
        now, then = (question("bus", predicted=True, as_of=day) for day in ("today", "2021"))
        assert ("Volt" in set(now["name"]), "Volt" in set(then["name"])) == (True, False)
        assert LEFT_OUT in then.attrs["warnings"][0]
    assert LEFT_OUT in run("alternatives", "bus", "--predicted", "--as-of", "2021").stderr


def test_the_page_follows_its_address(page, cars, app_url, write):
    page.goto(f"{app_url}/exposure?firm=car&predicted=True&as_of=2020-06-30")
    expect(page.get_by_text(LEFT_OUT)).to_be_visible()
    chart = page.get_by_test_id("stVegaLiteChart").first
    for text in ("Merck (Germany)", "Merck (United States)", "20.0% assumed", "60.0% stated"):
        expect(chart).to_contain_text(text)
    assert chart.bounding_box()["height"] > 150
    choose(page, "By", "parent")
    expect(chart).to_contain_text("Holdco")
    assert pd.read_csv(download(page, "CSV"))["parent"][0] == "holdco"
    enter(page, "Firm", "zzzzqq")
    expect(page.get_by_text("Coverage:")).to_have_count(0)
    page.go_back()
    expect(chart).to_contain_text("Holdco")

    choose(page, "Product", "paint")
    expect(page.get_by_text("as they have no product: 2 of 3")).to_be_visible()
    expect(chart).not_to_contain_text("Holdco")

    press(page, "radio", "Path")
    enter(page, "To", "holdco")
    assert len(drawn(picture(page, "The path"), "edges")) == 2
    # Cell has owned m1 since 2021, and bought from it since 2022.
    page.goto(f"{app_url}/exposure?firm=cell&to=m1&tab=path&as_of=2021-06-30")
    assert len(drawn(picture(page, "The path"), "edges")) == 1

    press(page, "radio", "Shared suppliers")
    page.get_by_text("A portfolio", exact=True).click()
    settle(page)
    upload(page, write("holdings.csv", "Company,Weight\nCar,50%\nBus,30%\nNobody,20%\n"))
    press(page, "link", "Changes")
    expect(page.get_by_role("heading", name="holdings.csv")).to_be_visible()
    expect(control(page, "link", "Watch lists")).to_have_attribute("href", re.compile("holdings"))
    press(page, "link", "Exposure")
    expect(page.get_by_text("Coverage: 2 of 3 matched")).to_be_visible()
    assert rows(pd.read_csv(download(page, "CSV"))[["firm", "share"]]) == [["cell", 0.6]]
    page.reload()
    expect(page.get_by_text("Upload it again")).to_be_visible()
    expect(page.get_by_text("Coverage:")).to_have_count(0)
    press(page, "link", "Explore")
    enter(page, "Find a firm", "Bus")
    press(page, "link", "Exposure")
    expect(page.get_by_role("heading", name="The supply behind Bus")).to_be_visible()
