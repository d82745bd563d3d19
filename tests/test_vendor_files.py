"""Vendors' layouts, and what their dates mean."""

import openpyxl
import pytest
from support import facts, rows, run, table

from firmgraph import InputError

LINKS = "MATCH (a)-[r:SUPPLIES]->(b) RETURN a.name, b.name, {} ORDER BY a.name, b.name"


def names(graph):
    return graph.query("MATCH (f:Firm) RETURN f.name AS name ORDER BY name")["name"].tolist()


def test_factset(graph):
    header = (
        "START_,END_,ID,REL_TYPE,SOURCE_COMPANY_ID,TARGET_COMPANY_ID,REVENUE_PERCENT,"
        "SOURCE_NAME,TARGET_NAME,SOURCE_TICKER,TARGET_ISIN"
    )
    graph.ingest(table("id,name,isin", "b,Birch Coaches,US0378331005"))
    report = graph.ingest(
        table(
            header,
            "2020-01-01,4000-01-01,1,CUSTOMER,A-E,B-E,0.5,Alder Inc,BC Motors,ALD,US0378331005",
            "2020-01-01,2021-05-05,2,SUPPLIER,B-E,A-E,,BC Motors,Alder Inc,,",
            "2015-01-01,2016-01-01,3,SUPPLIER,A-E,C-E,,Alder Inc,Cedar AG,ALD,",
            "2020-01-01,,4,COMPETITOR,A-E,D-E,,Alder Inc,Alder Inc,,",
            "2020-01-01,,5,PARTNER-LICENIN,A-E,C-E,,Alder Inc,Cedar AG,,",
            "2020-01-01,,6,PARTNER-DISTRIB,C-E,B-E,,Cedar AG,BC Motors,,",
            "2020-01-01,,7,FRIEND,A-E,E-E,,Alder Inc,Elm,,",
        )
    )
    assert rows(report.files[["layout", "added", "updated", "rejected", "new_firms"]]) == [
        ["FactSet Revere", 5, 1, 1, 3]
    ]
    assert rows(graph.query(LINKS.format("r.end, r.revenue_share"))) == [
        ["Alder Inc", "Birch Coaches", None, 0.005],
        ["Cedar AG", "Alder Inc", "2016-01-01", None],
    ]
    partners = (
        "MATCH (a)-[r:COLLABORATES_WITH]->() RETURN r.type AS t, r.direction, a.id ORDER BY t"
    )
    assert rows(graph.query(partners)) == [
        ["distribution", "unknown", "b"],
        ["technology", "forward", "factset:C-E"],
    ]
    assert graph.firm("ALD")["id"] == "factset:A-E"
    assert graph.firm("BC Motors")["name"] == "Birch Coaches"
    graph.undo(report.files["import"][0])
    assert names(graph) == ["Birch Coaches"]
    assert graph.firm("b")["identifiers"] == ["isin:US0378331005"]


def customers(graph, as_of):
    found = graph.query("tier_customers", firm="gvkey:1004", tiers=1, as_of=as_of)
    return sorted(found["name"])


def test_compustat_links_last_until_a_later_report_leaves_them_out(graph):
    header = "gvkey,srcdate,cnms,ctype,salecs"
    early = table(
        header,
        "001004,20191231,Birch,COMPANY,12.5",
        "001004,20191231,Cedar,COMPANY,",
        "001004,20191231,Not Reported,COMPANY,",
        "001004,20191231,3 Customers,COMPANY,",
        "001004,20191231,Europe,GEOREG,",
    )
    late = table(header, "1004,20201231,Birch,COMPANY,20", "1004,20211231,CEDAR INC,COMPANY,")
    assert graph.ingest(early).rejected["row"].tolist() == [4, 5, 6]
    assert names(graph) == ["Birch", "Cedar", "gvkey:001004"]
    only_early = facts(graph, provenance=True)
    (second,) = graph.ingest(late).files["import"]
    assert rows(graph.query(LINKS.format("r.last_seen, r.end, r.amount"))) == [
        ["gvkey:001004", "Birch", "2020-12-31", "2020-12-31", 20],
        ["gvkey:001004", "Cedar", "2021-12-31", None, None],
    ]
    assert [customers(graph, day) for day in ("2018", "2019-06", "2020-06", "today")] == [
        [],
        ["Birch", "Cedar"],
        ["Birch"],
        ["Cedar"],
    ]
    assert len(graph._state.snapshot().links["supply"]) == 1
    graph.undo(second)
    assert facts(graph, provenance=True) == only_early
    graph.ingest(table(header, "1004,20221231,Not Reported,COMPANY,", "7,2022,Elm,COMPANY,"))
    assert customers(graph, "today") == []


@pytest.mark.parametrize("amount", ["SalesAmount", "PurchaseAmount"])
def test_csmar(graph, tmp_path, amount):
    graph.ingest(table("id,name,ticker", "p,平岸科技,000001", "q,東華精密機械股份有限公司,"))
    sheet = (book := openpyxl.Workbook()).active
    header = f"Symbol EndDate StateTypeCode Rank InstitutionName BusinessSymbol {amount}"
    sheet.append([*header.split(), "ProportionOfTotalValue"])
    sheet.append(["股票代码", "统计截止日期", "报表类型", "排名", "名称", "代码", "金额", "占比"])
    sheet.append(["没有单位"] * 8)
    for statement, rank, name, symbols in (
        (1, 1, "东华精密机械有限公司", "000002;200002"),
        (1, 2, "客户一", None),
        (1, 3, "第三名", None),
        (1, 6, "前五名", None),
        (2, 1, "南山水泥", None),
    ):
        sheet.append([1, "2023-12-31", statement, rank, name, symbols, 1500.5, 0.8])
    book.save(tmp_path / "top5.xlsx")
    assert graph.ingest(tmp_path / "top5.xlsx").rejected["row"].tolist() == [5, 6, 7, 8]
    found = graph.query("MATCH (a)-[r:SUPPLIES]->(b) RETURN a.id, r.revenue_share, r.cost_share")
    assert rows(found) == [["p", 0.008, None] if amount == "SalesAmount" else ["q", None, 0.008]]
    assert graph.totals()["firms"] == 2
    assert graph.firm("ticker:200002")["id"] == "q"


def test_company_lists(graph):
    header = "Year,Name,Country,Province,CIK,SIC_Label"
    graph.ingest(table(header, "2023,Alder Corp.,US,Ohio,91142,Pumps", "2022,Alder,US,Iowa,91142,"))
    graph.ingest(table("uuid,name,short_description,Industries", "ab-1,ALDER,Makes pumps,"))
    firm = graph.firm("0000091142")
    assert [firm[name] for name in ("name", "province", "industry", "description")] == [
        "Alder Corp.",
        "Ohio",
        "Pumps",
        "Makes pumps",
    ]
    assert graph.totals()["firms"] == 1


@pytest.mark.parametrize(
    "header", ["Vendor,Buyer", "SupplierName,Client ID", "供應商,客户名称", "Supplier,Company"]
)
def test_usual_synonyms(graph, header):
    graph.ingest(table(header, "Alder,Birch"))
    assert rows(graph.query(LINKS.format("1"))) == [["Alder", "Birch", 1]]


def test_other_columns_are_mapped_and_lists_add_up(graph, write):
    file = write("splc.csv", "Wer,customer,Kunde\nAlder,yes,Birch\n")
    assert "--map" in run("ingest", file).stderr
    assert run("ingest", file, "--map", "supplier=wer", "--map", "customer=Kunde").returncode == 0
    with pytest.raises(InputError, match="'Anteil' that --map names"):
        graph.ingest(table("supplier,customer", "a,b"), columns={"revenue_share": "Anteil"})
    graph.ingest(table("Name,Spend", "Cedar,10", "Cedar Ltd,10", "Total,20"), customers_of="alder")
    assert rows(graph.query(LINKS.format("r.amount"))) == [
        ["Alder", "Birch", None],
        ["Alder", "Cedar", 20],
    ]


def test_a_later_file_ends_a_link_and_blanks_nothing(graph):
    graph.ingest(table("supplier,customer,start,revenue_share", "a,b,2020,10%"))
    graph.ingest(table("supplier,customer,end", "a,b,2022"))
    graph.ingest(table("supplier,customer,start", "a,b,2020"))
    assert rows(graph.query(LINKS.format("r.start, r.end, r.revenue_share"))) == [
        ["a", "b", "2020-01-01", "2022-12-31", 0.1]
    ]
    assert graph.query("neighbourhood", firm="a").empty
    assert graph.query("path", firm_a="a", firm_b="b", as_of="2021")["link"][0] == "supplies"


def test_a_dry_run_counts_and_changes_nothing(graph, write):
    graph.ingest(table("supplier,customer", "a,b"))
    files = table("id,name", "a,Alder", "c,Cedar"), table("supplier,customer", "a,b", "a,c", "d,d")
    before, columns = facts(graph, provenance=True), ["added", "updated", "unchanged", "rejected"]
    preview = graph.ingest(*files, dry_run=True).files
    assert (facts(graph, provenance=True), len(graph.imports())) == (before, 1)
    assert rows(preview[columns]) == rows(graph.ingest(*files).files[columns])
    assert rows(preview[columns]) == [[1, 1, 0, 0], [1, 0, 1, 1]]


def test_rejected_rows_can_be_corrected_and_loaded(graph, tmp_path):
    links = table("supplier,customer,start", "a,b,2020", "=c,d,soon")
    graph.ingest(links, rejected=tmp_path / "out")
    (file,) = (tmp_path / "out").iterdir()
    assert "'=c,d,soon" in file.read_text("utf-8-sig")
    file.write_text(file.read_text("utf-8-sig").replace(",soon", ",2021"))
    graph.ingest(file)
    assert names(graph) == ["=c", "a", "b", "d"]
