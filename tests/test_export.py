"""Export, then ingest into an empty store, gives the same store."""

import csv
import io
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from support import facts, rows, table

from firmgraph import InputError
from firmgraph.export.graphml import GraphML
from firmgraph.graph import votes

OTHERS = """
MATCH (n:Vote|MinedPair|Decision|Review)
RETURN labels(n)[0] AS label, n {.*, row: null, import: null, asked: null, decided: null} AS n,
  n.decided.epochMillis ORDER BY label, n.id, n.voter
"""


def empty(graph):
    graph._store.write("MATCH (n) WHERE NOT n:FirmgraphSchema DETACH DELETE n")


def round_trip(graph, form):
    before = facts(graph), rows(graph.query(OTHERS))
    with tempfile.TemporaryDirectory() as folder:
        graph.export(folder, form)
        empty(graph)
        assert rows(graph.ingest(Path(folder)).rejected) == []
    assert (facts(graph), rows(graph.query(OTHERS))) == before


@pytest.fixture
def full(graph):
    firms = {"id": ["a", "=1+1", "007"], "name": ["Alder Paper Mills", "+東華", "Total"]}
    extras = {
        "name_en": ["A|B", "", ""],
        "supplier": "yes",
        "customer": "'=no",
        "cik": ["1", "2", "3"],
    }
    graph.ingest(
        pd.DataFrame(firms | extras | {"description": 'Says "hi",\nthen\x0b leaves'}), kind="firms"
    )
    votes.add_mined_pairs(
        graph._store,
        [{"id": "p1", "firm_a": "a", "firm_b": "007", "stratum": "random", "percentile": 12.125}],
    )
    graph.ingest(
        table("supplier,customer,start,end,revenue_share", "a,007,2015,2016,1%", "a,007,2020,,2%"),
        table("supplier,customer", "Alder Papr Mills,007", "Alder Paper Mils,007"),
        table("gvkey,srcdate,cnms,ctype", "1,2019,Alder Paper Mills,COMPANY", "1,2020,Elm,COMPANY"),
        table("firm_a,firm_b,type,direction", "a,007,capital,B2A", "a,007,,"),
        table("owner,subsidiary,start,end,share", "007,a,2015,2016,0.5%", "007,a,2017,,100%"),
        table("firm_a,firm_b,opportunity,note", "=1+1,a,no,-1"),
        table("pair,voter,opportunity", "p1,v1,no", "p1,v2,no", "p1,v3,no"),
    )
    graph.decide(graph.reviews()["review"][0], accept=False, note="=no")
    return graph


@pytest.mark.parametrize("form", ["csv", "xlsx", "jsonl", "parquet"])
def test_graph_gold_votes_and_decisions_come_back(full, form):
    assert {row[0] for row in rows(full.query(OTHERS))} == {
        "Vote",
        "MinedPair",
        "Decision",
        "Review",
    }
    assert full.totals()["annotated_pairs"] == 2
    round_trip(full, form)


def test_text_stays_text_and_nothing_is_overwritten(full, tmp_path):
    full.export(tmp_path / "csv")
    full.export(tmp_path / "xlsx", "xlsx")
    with (tmp_path / "csv" / "firms.csv").open(encoding="utf-8-sig") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "+"))]
    cells = [
        c for row in openpyxl.load_workbook(tmp_path / "xlsx" / "firms.xlsx").active for c in row
    ]
    assert [cell.data_type for cell in cells if cell.value == "=1+1"] == ["s"]
    drawn = etree.parse(tmp_path / "csv" / "extras" / "graph.graphml")
    nodes = {node.get("id") for node in drawn.iter("{*}node")}
    edges = [(edge.get("source"), edge.get("target")) for edge in drawn.iter("{*}edge")]
    assert (len(nodes), len(edges)) == (full.totals()["firms"], 8)
    assert {end for edge in edges for end in edge} <= nodes
    with pytest.raises(InputError, match="overwrites nothing"):
        full.export(tmp_path / "csv")


def test_graphml_keeps_every_character_that_xml_allows():
    awkward, output = 'a&<b>"\r\n\t東', io.StringIO()
    graphml = GraphML(output)
    with graphml.document([f"detail_{awkward}"]):
        graphml.add_firm({"id": awkward, "name": f"{awkward}\x01"})
        graphml.add_link(awkward, "b", {f"detail_{awkward}": awkward, "start": None})
    *_, (node, edge) = etree.fromstring(output.getvalue().encode())
    assert (node.get("id"), node[0].text) == (awkward, f"{awkward}\ufffd")
    assert [(data.get("key"), data.text) for data in edge] == [(f"detail_{awkward}", awkward)]


text = st.text(st.sampled_from("a é東=+'\"|,;\t\n[]-0"), max_size=5)
ids = st.sampled_from(["a", "b", "0050", "NA", "=x", "東 華", "a,b"])
days = st.sampled_from(["", "2019", "2020-06", "2021-03-04"])
shares = st.sampled_from(["", "5%", "12,5%"])


def frames(**columns):
    return st.lists(st.fixed_dictionaries(columns), min_size=1, max_size=4).map(pd.DataFrame)


tables = st.lists(
    frames(id=ids, description=text, aliases=text, other=text)
    | frames(supplier=ids, customer=ids, start=days, end=days, revenue_share=shares)
    | frames(gvkey=st.sampled_from("12"), cnms=ids, srcdate=days, salecs=st.sampled_from("12"))
    | frames(firm_a=ids, firm_b=ids, direction=st.sampled_from(["", "B2A"]), end=days),
    min_size=1,
    max_size=4,
)


@settings(max_examples=25)
@given(tables)
def test_loading_twice_and_a_round_trip_change_nothing(graph, tables):
    empty(graph)
    for one in tables:
        graph.ingest(one)
    once = facts(graph, provenance=True)
    assert not graph.ingest(tables[-1]).files[["added", "updated", "new_firms"]].to_numpy().any()
    assert facts(graph, provenance=True) == once
    round_trip(graph, "csv")


def test_an_export_changes_nothing_in_its_own_store(graph, tmp_path):
    header = "supplier,customer,start,end,amount"
    links = table(header, "a,b,2015,2016,1", "a,b,2020,,2", "b,a,,,3", "Oak,b,,,")
    graph.ingest(table("id,name,ticker", "a,Alder,", "b,Birch,", "p,Pulp,PP"), links)
    graph.merge("Oak", "p")
    graph.edit_link("a", "b", end="2024")
    graph.remove_link("b", "a")
    added_again = graph.edit_link("b", "a", start="2021")
    before = facts(graph)
    graph.export(tmp_path / "out")
    report = graph.ingest(tmp_path / "out").files
    assert not report[["added", "updated", "rejected", "new_firms"]].to_numpy().any()
    assert (facts(graph), report["notes"].str.contains("overrides").any()) == (before, False)
    assert graph.ingest(links).rejected["row"].tolist() == [4]
    graph.undo(added_again)
    assert graph.links("b", "a").empty
