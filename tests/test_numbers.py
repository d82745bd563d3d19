"""A firm table's columns of numbers are stored as numbers, and codes stay text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import facts, table

from firmgraph.domain.findings import Findings, FoundFirm
from firmgraph.domain.firms import Firm
from firmgraph.graph import number_migration
from firmgraph.ingest.fetched import load_findings
from firmgraph.ingest.number_fields import NumberFields


def stored(field, *cells, decimal=None, default="point"):
    firms = [{field: cell} for cell in cells]
    numbers = NumberFields(decimal, default)
    numbers.convert(firms)
    return [firm.get(field) for firm in firms], " ".join(numbers.notes())


@pytest.mark.parametrize(
    ("field", "cells", "values", "note"),
    [
        ("assets", ["1,250", "3.5", "0", "-7", "N/A"], [1250, 3.5, 0, -7, None], ""),
        ("assets", ["1.250", "1.250,5", "12 000"], [1250, 1250.5, 12000], ""),
        ("profit", ["(1,200)", "−3", "1.2E+10", "１２"], [-1200, -3, 12_000_000_000, 12], ""),
        ("number_of_plants", ["3", "1'000", "2.0"], [3, 1000, 2], ""),
        ("vat_rate", ["19%", "7.5%"], [19, 7.5], "without their % sign"),
        ("assets", ["$1,250", "-$3", "4"], [1250, -3, 4], "without their $ sign"),
        ("assets", ["1", "2", "secret"], [1, 2, "secret"], "1, such as 'secret'"),
        ("employees", ["10-50", "large", "70"], ["10-50", "large", 70], "2, such as '10-50'"),
        ("revenue", ["n/a"], [None], ""),
        ("revenue", ["5", "12345678901234567891"], [5, "12345678901234567891"], "kept as text"),
    ],
)
def test_numbers(field, cells, values, note):
    found, notes = stored(field, *cells)
    assert repr(found) == repr(values)
    assert note in notes if note else not notes


@pytest.mark.parametrize(
    ("field", "cells", "note"),
    [
        ("branch", ["0042", "1200", "1300"], "codes"),
        ("contact", ["+4930123456", "5551234"], "codes"),
        ("card", ["1234567890123456", "12", "13"], "codes"),
        *((name, ["3674", "7372"], "codes") for name in ("sic", "zip5", "phone_2", "vendorid")),
        *((name, ["3674"], "codes") for name in ("postalcode", "naics_2017", "vat", "邮政编码")),
        ("assets", ["$5", "€6"], "several units"),
        ("grade", ["ABC123", "12E3", "12 34", "7", "N/A"], ""),
        ("ratio", ["0.12345678901234567891"], ""),
        ("market_cap", ["Large Cap", "N/A"], ""),
        ("reported_revenue", ["120 EUR"], ""),
        ("area", ["NA"], ""),
        ("industry", ["3674"], ""),
        ("state", ["13"], ""),
    ],
)
def test_text(field, cells, note):
    found, notes = stored(field, *cells)
    assert found == cells
    assert note in notes if note else not notes


def test_a_decimal_mark_is_not_guessed_after_semicolons():
    found, notes = stored("assets", "1.250", "7", default=None)
    assert found == ["1.250", "7"]
    assert "--decimal" in notes
    assert stored("assets", "1.250", "7", decimal="comma", default=None) == ([1250, 7], "")
    firms = [{"assets": "1.250", "margin": "0,5-"}]
    NumberFields(None, None).convert(firms)
    assert firms == [{"assets": 1250, "margin": -0.5}]


@given(st.integers(-(10**14), 10**14) | st.floats(-1e14, 1e14))
def test_a_number_reads_back_and_is_the_same_size_to_a_model(number):
    for text in (str(number), f"{number:,}"):
        (value,), _ = stored("revenue", text)
        assert value == number
        before, after = (Firm.from_fields({"id": "a", "revenue": v}) for v in (text, value))
        assert before.sizes == after.sizes


def test_an_upgrade_gives_the_node_only_the_latest_imports_value():
    stated = {"new": {"size": "large"}, "old": {"size": "1.250", "staff": "7"}}
    plan = {"old": {"size": "comma", "staff": "point"}}
    assert number_migration.convert(plan, stated) == {"staff": 7}
    assert stated["old"] == {"size": 1250, "staff": 7}


def test_files_edits_fetches_undo_and_export(graph, tmp_path):
    def value(firm, field):
        return graph.firm(firm).get(field)

    header = "id,name,assets,unit,sic"
    graph.ingest(table(header, "a,Alder,20000,7,3674", "b,Birch,-0.5,8,7372", "c,Cedar,N/A,9,"))
    assert graph.query("MATCH (f:Firm) WHERE f.assets > 10000 RETURN f.id")["f.id"].tolist() == [
        "a"
    ]
    other = graph.ingest(table("id,name,unit", "a,Alder,007", "d,Dune,12")).files
    assert "unit as a number: 2, and as text" in other["notes"][0]
    assert [value(firm, "unit") for firm in "abd"] == ["007", 8, "12"]

    graph.ingest(table("supplier,customer,supplier_employees", "a,b,40"))
    graph.edit("c", assets="1,250", sic="2834", founded="1987")
    found = FoundFirm("Dune", fields={"revenue_usd": "900", "sic": "1000"}, id="d")
    load_findings(graph._store, Findings("sec", [found]), "sec")
    assert [value("c", field) for field in ("assets", "sic", "founded")] == [1250, "2834", 1987]
    assert [value("a", "employees"), value("d", "revenue_usd"), value("d", "sic")] == [
        40,
        900,
        "1000",
    ]
    assert graph.edit("c", assets="1250.0") is None

    before = {firm: graph.firm(firm) for firm in "abcd"}
    graph.export(tmp_path / "out")
    graph.undo(other["import"][0])
    assert value("a", "unit") == 7
    graph._store.write("MATCH (n) WHERE NOT n:FirmgraphSchema DETACH DELETE n")
    graph.ingest(tmp_path / "out" / "firms.csv")
    for key, fields in facts(graph):
        assert fields == {
            k: v for k, v in before[key].items() if k not in ("imports", "field_sources")
        }
