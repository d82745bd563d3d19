"""One offline page on a firm or a portfolio."""

import lxml.html
import pytest
from browsing import download, drawn, picture
from playwright.sync_api import expect
from support import table

import firmgraph

MARKUP = "</script><img src=//example.org/x> {{ 7*7 }}"


def sections(html):
    """Each section's words, by its heading."""
    page = lxml.html.fromstring(html)
    for element in page.xpath("//script | //style"):
        element.drop_tree()
    found = {each.findtext("h2"): each for each in page.iter("section")} | {"": page.find(".//dl")}
    return {title: " ".join(" ".join(each.itertext()).split()) for title, each in found.items()}


def test_it_has_the_links_shares_and_changes_of_its_date(graph, page, tmp_path):
    graph.ingest(
        table(
            "id,name,country", "a,Alder,Japan", "b,Birch,Chile", f"c,{MARKUP},Peru", "d,Dale,Peru"
        ),
        table(
            "supplier,customer,cost_share,start,end",
            *("b,a,0.6,2019-01-01,", "c,a,,2020-03-01,", "d,a,0.1,2019-01-01,2020-02-29"),
        ),
    )
    graph.watch.add("Blocked", table("name", "Birch"))
    file = tmp_path / "alder.html"
    said = sections(graph.brief("Alder", file, as_of="2020-12-31", since="2019-12-31", tiers=1))
    assert said[""].startswith("As of 2020-12-31")
    assert f"Birch 60.0% stated {MARKUP} 40.0% assumed" in said["Exposure by supplier"]
    assert "Chile 60.0% stated Peru 40.0% assumed" in said["Exposure by country"]
    assert "ended 2020-02-29 1 Dale supplies Alder" in said["Changes"]
    assert "match Birch Blocked" in said["Watch lists"]
    assert "turned off" not in file.read_text("utf-8")
    assert "past date" in said["Leads"]
    page.goto(file.as_uri())
    nodes = drawn(picture(page, "The neighbourhood of Alder"), "nodes")
    assert {node["id"].split()[-1] for node in nodes if node.get("kind") == "known"} == {"b", "c"}
    assert [node["label"] for node in nodes if "⚑" in node.get("label", "")] == ["⚑ Birch"]

    said = sections(graph.brief({"Alder": 3, "Zinnia": 1}, file))
    assert "the 1 matched holding and the 2 direct suppliers." in said["Known links"]
    assert "Zinnia" in said["Known links"]
    assert "Birch 45.0% stated" in said["Exposure by supplier"]
    assert "No trained model" in said["Leads: possible suppliers"]
    page.reload()
    assert len(drawn(picture(page, "The portfolio's holdings and suppliers"), "edges")) == 2

    file.write_text("Notes")
    with pytest.raises(firmgraph.InputError, match="not overwritten"):
        graph.brief("Alder", file)
    assert file.read_text() == "Notes"


def test_its_leads_keep_to_the_conditions_and_leave_out_rejections_and_notes(trained, caplog):
    first, second = trained.partners("tsmc", k=2, where="country=Japan").to_dict("records")
    trained.decide_candidate("tsmc", first["candidate"], "supplier", accept=False, note="Secret")
    trained.decide_candidate("tsmc", second["candidate"], "supplier", accept=True, note="Secret")
    caplog.clear()
    with caplog.at_level("INFO", "firmgraph"):
        html = trained.brief("tsmc", where="country=Japan")
    assert caplog.text.count("Firms that meet") == 1
    said = sections(html)
    leads = said["Leads: possible suppliers"]
    assert "country=Japan, for leads only" in said[""]
    assert "1 rejected" in leads
    assert f"Evidence {second['name']} " in leads
    assert f"accepted {second['reason']}" in leads
    assert "Secret" not in html


def test_the_explorer_offers_it_with_the_pages_settings(page, demo_url):
    page.goto(f"{demo_url}/exposure?tab=brief&firm=apple&tiers=1&by=industry")
    preview = page.frame_locator("iframe")
    expect(preview.get_by_role("heading", name="Exposure by industry")).to_be_visible()
    assert "Tiers 1" in sections(download(page, "Download").read_text("utf-8"))[""]
