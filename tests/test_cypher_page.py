"""The Cypher page, and how a query's values reach its table and its downloads."""

import json
from urllib.parse import urlencode

import openpyxl
import pandas as pd
import pytest
from browsing import control, download, drawn, enter, expect, picture, press, settle
from support import rows, table

from firmgraph.domain.wording import counted
from firmgraph.ui import query_result
from firmgraph.ui.query_result import run_query

VALUES = """MATCH p = (f:Firm {id: 'b'})<-[r:SUPPLIES]-(:Firm {id: 'a'})
RETURN f{.name, .country} AS map, f AS node, p AS path,
  point({latitude: 1.5, longitude: 2.0}) AS at,
  duration({days: 3, hours: 4}) AS span, datetime('2024-07-01T12:00[Europe/Paris]') AS zoned,
  [{on: date('2024-01-31'), at: [point({x: 1, y: 2, z: 3})]}] AS nested, 1.0 / 0 AS endless,
  9007199254740993 AS large, '=1+1' AS self, null AS nothing"""


@pytest.fixture
def chain(graph):
    graph.ingest(
        table("id,name,country", "a,Alder,Chile", "b,Birch,Peru", "c,Cedar,Peru"),
        table("supplier,customer,start,end", "a,b,2015-01-01,2018-12-31", "c,b,2020-01-01,"),
    )
    return graph


def edges(page):
    return [(e["from"], e["to"]) for e in drawn(picture(page, "The firms in the result"), "edges")]


def test_the_page(page, chain, app_url, tmp_path):
    page.goto(f"{app_url}/cypher?{urlencode({'mode': 'editor', 'cypher': VALUES})}")
    unasked = page.get_by_text("Press Run to see")
    expect(unasked).to_be_visible()
    press(page, "button", "Run")
    expect(page.get_by_text("1 row. Nodes")).to_be_visible()
    (as_csv,) = pd.read_csv(download(page, "CSV"), dtype=str).to_dict("records")
    book = openpyxl.load_workbook(download(page, "Excel").replace(tmp_path / "query.xlsx"))
    in_excel = dict(zip(*book.active.values, strict=True))
    assert (in_excel["self"], as_csv["self"]) == ("=1+1", "'=1+1")
    for row in (as_csv, in_excel):
        assert json.loads(row["map"]) == {"name": "Birch", "country": "Peru"}
        assert json.loads(row["node"])["country"] == "Peru"
        assert json.loads(row["at"]) == {"x": 2.0, "y": 1.5, "srid": 4326}
        assert json.loads(row["nested"]) == [
            {"on": "2024-01-31", "at": [{"x": 1, "y": 2, "z": 3, "srid": 9157}]}
        ]
        assert [row[name] for name in ("path", "span", "zoned", "endless", "large")] == [
            "(Birch)<-[:SUPPLIES]-(Alder)",
            "P3DT4H",
            "2024-07-01T12:00:00.000000000+02:00",
            "inf",
            "9007199254740993",
        ]

    # No result stands beside a text that has not been run, even while it is being typed.
    editor, typed = control(page, "textbox", "Cypher"), "MATCH (f:Firm)\nRETURN f"
    editor.fill(typed)
    expect(control(page, "tab", "Table")).to_be_hidden()
    press(page, "radio", "Named query")
    enter(page, "Firm", "Birch")
    expect(page.get_by_text("1 row", exact=True)).to_be_visible()
    press(page, "tab", "Graph")
    assert edges(page) == [("c", "b")]
    press(page, "radio", "Editor")
    expect(editor).to_have_value(typed)
    expect(unasked).to_be_visible()
    enter(page, "Cypher", "MATCH (f:Firm)\nDETACH DELETE f")
    expect(page.get_by_role("alert")).to_contain_text("Only read-only queries")
    page.go_back()
    expect(editor).to_have_value(typed)

    page.goto(f"{app_url}/cypher?firm=b&as_of=2016-06-30&tab=Graph&options=tiers=3")
    assert edges(page) == [("a", "b")]
    tiers = control(page, "spinbutton", "Tiers")
    expect(tiers).to_have_value("3")
    tiers.fill("1")
    tiers.press("Enter")
    settle(page)
    assert "options=tiers%3D1" in page.url


def test_a_cut_is_said_and_every_kind_of_value_is_a_cell(chain, monkeypatch):
    monkeypatch.setattr(query_result, "MAX_ROWS", 3)
    numbers = "UNWIND range(1, $n) AS n RETURN n"
    assert not run_query(chain, numbers, {"n": 3}).cut
    result = run_query(chain, numbers, {"n": 10**9})
    assert rows(result.downloaded) == [[1], [2], [3]]
    assert "Only the first 3" in result.cut
    chain.ingest(table("supplier,customer", "d,b"))
    assert "limit of 1 leaves" in run_query(chain, "neighbourhood", {"firm": "b", "limit": 1}).cut
    assert not run_query(chain, "neighbourhood", {"firm": "b", "limit": 2}).cut

    query = "MATCH (a {id: 'a'})-[r]->(b:Firm) RETURN $bytes AS bytes, {to: [b]} AS deep, r"
    query += ", b{.name, .country}"
    result = run_query(chain, query, {"bytes": b"\x00\xff"})
    ((in_hex, deep, link, projected),) = rows(result.shown)
    assert (in_hex, deep, list(result.firm_ids())) == ("00ff", '{"to": ["Birch"]}', ["b"])
    assert json.loads(projected) == {"name": "Birch", "country": "Peru"}
    assert json.loads(link)["SUPPLIES"]["end"] == "2018-12-31"


def test_words_agree_with_their_count():
    assert [counted(n, "row") for n in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert [counted(n, "try", "tries") for n in (1, 2)] == ["1 try", "2 tries"]
