"""What a header or a whole table says of its cells holds for each row, wherever that is loaded."""

import pandas as pd
import pytest
from support import rows, table

from firmgraph.ingest.options import Options
from firmgraph.ingest.reading import read_sources
from firmgraph.tables.currencies import multiple_in_header


def link(graph, supplier, *names):
    (found,) = graph.query("MATCH (:Firm {id: $id})-[r:SUPPLIES]->() RETURN r", id=supplier)["r"]
    return [found.get(name) for name in names]


@pytest.mark.parametrize(
    ("title", "multiple"),
    [
        *[
            (title, 1)
            for title in ("amount", "Spend (EUR)", "采购额(元)", "spend_2000", "sales_usd")
        ],
        *[(title, 1) for title in ("Spend (MXN)", "Amount (KRW)", "Sum USD", "USD market value")],
        *[(title, 1_000) for title in ("Spend ($000s)", "Sales (in thousands)", "Umsatz kEUR")],
        *[(title, 10**6) for title in ("Sales ($m)", "sales_usd_m", "金额(百万元)", "Mio. EUR")],
        ("采购额（万元）", 10_000),
        ("Amount (x1000)", 1_000),
        ("销售额(亿元)", 10**8),
        ("Sales (USD bn)", 10**9),
    ],
)
def test_the_multiple_in_a_header(title, multiple):
    assert multiple_in_header(title) == multiple


@pytest.mark.parametrize(
    ("title", "amount", "currency"),
    [
        ("Spend (TEUR)", 2_000, "EUR"),
        ("Spend (kEUR)", 2_000, "EUR"),
        ("Spend (MSEK)", 2e6, "SEK"),
        ("Spend (EUR m)", 2e6, "EUR"),
        ("Spend (Mio. EUR)", 2e6, "EUR"),
        ("spend_usd_m", 2e6, "USD"),
        ("Spend (US$ MM)", 2e6, "USD"),
        ("Spend (USD bn)", 2e9, "USD"),
        ("Spend (INR crore)", 2e7, "INR"),
        ("Amount in millions", 2e6, None),
        ("Spend in EUR", 2, "EUR"),
        ("销售额(万美元)", 2e4, "USD"),
        ("Spend YoY", None, None),
        ("Sales US", None, None),
    ],
)
def test_a_header_with_a_unit_is_an_amount(title, amount, currency):
    (parser,) = read_sources([table(f"supplier,customer,{title}", "a,b,2")], Options()).parsers
    (record,) = parser.records(pytest.fail)
    assert [record.fields.get("amount"), record.fields.get("currency")] == [amount, currency]


def test_an_amount_has_the_multiple_of_its_header(graph):
    report = graph.ingest(
        table("供应商,客户,采购额(万元)", "a,hub,1.25"),
        table("supplier,customer,Spend (EUR thousands)", "b,hub,7"),
        table("supplier,customer,Sales ($m)", "c,hub,0.5"),
    )
    assert [link(graph, id_, "amount") for id_ in "abc"] == [[12_500], [7_000], [500_000]]
    assert "multiplied by 10,000" in report.files["notes"][0]


def test_a_column_of_percentages_is_no_amount(graph):
    graph.ingest(
        table("supplier,customer,Spend %,Spend", "a,hub,12.5,400"),
        table("supplier,customer,Sales (%)", "b,hub,0.5"),
    )
    assert link(graph, "a", "cost_share", "amount") == [0.125, 400]
    assert link(graph, "b", "revenue_share", "amount") == [0.005, None]


def test_a_firm_that_is_first_named_as_a_customer_keeps_its_facts_as_a_supplier(graph):
    graph.ingest(table("supplier,customer,supplier_industry", "Acme,Bolt,Steel", "Bolt,Car,Screws"))
    assert graph.firm("Bolt")["industry"] == "Screws"


def test_a_total_is_no_firm(graph):
    graph.ingest(table("name,revenue", "Acme,5", "Portfolio Total,5", "小计,5"), kind="firms")
    assert rows(graph.query("MATCH (f:Firm) RETURN f.name")) == [["Acme"]]


def reloaded(graph, report, **cells):
    """Loads the file of rejected rows, with these columns filled in."""
    file = report.files["rejected_file"][0]
    rejected = pd.read_csv(file, dtype=str, keep_default_na=False)
    rejected.assign(**cells).to_csv(file, index=False)
    return graph.ingest(file)


def test_corrected_rows_are_read_like_the_rest_of_their_table(graph, write):
    lines = [
        "supplier;customer;amount;cost_share;start;year",
        "a;hub;10,5;40;31/01/2020;",
        "b;hub;7;30;;2023",
        "c;;1.250;0,5;03/04/2020;",
        "d;;;;;2019",
    ]
    report = graph.ingest(write("supply.csv", "\n".join(lines)))
    # They keep that when they are rejected once more.
    reloaded(graph, reloaded(graph, report), customer="hub")
    assert link(graph, "c", "amount", "cost_share", "start") == [1250, 0.005, "2020-04-03"]
    assert link(graph, "d", "end") == ["2019-12-31"]


@pytest.mark.parametrize("product", ["", "steel"])
def test_a_rejected_row_counts_once_however_often_it_is_corrected(graph, product):
    def spend(*amounts):
        return table("supplier,customer,amount,product", *(f"a,hub,{n},{product}" for n in amounts))

    def total():
        return link(graph, "a", "amount")[0]

    original = graph.ingest(spend(1000, "abc", "xyz"))
    first = reloaded(graph, original, amount=["500", "xyz"])
    assert total() == 1500
    reloaded(graph, first, amount="30")
    assert total() == 1530
    again = reloaded(graph, original, amount=["600", "20"])
    assert total() == 1620
    graph.ingest(spend(1000, "abc", "xyz"))
    assert total() == 1620
    graph.undo(again.files["import"][0])
    assert total() == 1530
    # A later file wins over the table with its corrected rows, even ones that come after it.
    graph.ingest(spend(1000, 700, 40))
    assert total() == 1740
    reloaded(graph, original, amount=["700", "40"])
    assert total() == 1740


def test_an_unclear_amount_stays_unclear_in_the_file_of_rejected_rows(graph, write):
    report = graph.ingest(write("supply.csv", "supplier;customer;amount\na;hub;7\nb;hub;1.250"))
    assert "give --decimal" in reloaded(graph, report).rejected["cause"][0]


def test_a_corrected_firm_has_its_table_s_decimal_mark(graph, write):
    report = graph.ingest(write("firms.csv", "id;name;revenue\na;Acme;10,5\n;;1.250"))
    reloaded(graph, report, id="b", name="Bolt")
    assert graph.firm("b")["revenue"] == 1250
