"""Files as people have them, read up to their records. None of this needs a database."""

import csv
import hashlib
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmgraph import InputError
from firmgraph.domain.kinds import Kind
from firmgraph.domain.spellings import word_key
from firmgraph.ingest.options import Options
from firmgraph.ingest.reading import read_sources
from firmgraph.names.placeholders import is_placeholder
from firmgraph.tables import decoding
from firmgraph.tables.preview import preview, previews
from firmgraph.ui.advice import in_page_terms

CASES = Path(__file__).parent / "data" / "cases"


class Read:
    """The one table of a file."""

    def __init__(self, file, **options):
        (self.parser,) = read_sources([file], Options(**options)).parsers
        self.causes = {}
        self.records = list(self.parser.records(self.causes.__setitem__))
        self.notes = " ".join(self.parser.notes)
        self.firms = [record.ends[0] for record in self.records]
        self.names = [firm.name or firm.label for firm in self.firms]
        self.fields = [record.fields for record in self.records]
        self.links = [(r.kind, *(end.name or end.label for end in r.ends)) for r in self.records]


@pytest.fixture
def read(write):
    return lambda *lines, name="table.csv", **options: Read(
        write(name, "\n".join(lines) + "\n"), **options
    )


def test_a_row_id_does_not_make_links_into_firms():
    table = Read(CASES / "05a_edges_with_row_id.csv")
    assert table.links == [
        ("supply", "Gorse Axles", "Harrow Motors Inc"),
        ("competitors", "Harrow Motors Inc", "Juniper Vans"),
    ]
    assert table.notes == "Columns kept as the links' details: id."


@pytest.mark.parametrize(
    "columns",
    [
        {},
        {"supplier": "source", "customer": "target"},
        {"supplier": "target", "customer": "source"},
    ],
)
def test_typed_edges_run_as_their_types_say(columns):
    assert Read(CASES / "05b_typed_edges.csv", columns=columns).links == [
        ("supply", "Gorse Axles", "Juniper Vans"),
        ("supply", "Kestrel Glass", "Juniper Vans"),
        ("competitors", "Juniper Vans", "Medlar Trucks"),
    ]


@pytest.mark.parametrize(
    "header",
    ["From,To,Relation", ":START_ID,:END_ID(Firm),:TYPE", "source_name,target_name,rel_type"],
)
def test_an_unknown_type_costs_its_row(read, header):
    table = read(header, "a,b,suppliesTo", "a,c,is a customer of", "a,d,supplier_risk", "a,e,JV")
    assert table.links == [("supply", "a", "b"), ("supply", "c", "a"), ("collaborations", "a", "e")]
    assert "'supplier_risk' is not known" in table.causes[4]


def test_a_role_alone_needs_to_be_told_whose_it_is(read):
    lines = "source,target,type", "a,b,supplier", "c,d,Customer"
    mapped = {"supplier": "source", "customer": "target"}
    assert "--map source_role=type" in read(*lines).causes[2]
    assert read(*lines, columns=mapped).links == []
    assert read(*lines[:2], columns=mapped).links == [("supply", "a", "b")]
    of_source = read(*lines, columns={"source_role": "type"}).links
    assert of_source == [("supply", "a", "b"), ("supply", "d", "c")]
    of_target = read(*lines, columns={"target_role": "type"}).links
    assert of_target == [("supply", "b", "a"), ("supply", "c", "d")]


@pytest.mark.parametrize(
    "options", [{"kind": Kind.SUPPLY}, {"columns": {"supplier": "source", "customer": "target"}}]
)
def test_a_type_that_is_no_relation_is_just_a_column(read, options):
    table = read("source,target,type", "a,b,wafers", **options)
    assert (table.links, table.fields) == ([("supply", "a", "b")], [{"details": ["type: wafers"]}])


def test_a_citation_is_no_firm(read):
    table = read("source_ticker,target_ticker,type,source,amount", "AA,BB,rival,10-K,5")
    assert table.links == [("competitors", "ticker:AA", "ticker:BB")]
    assert table.fields == [{"details": ["source: 10-K"]}]
    assert "Values of amount not used" in table.notes


def test_segments_without_ctype_leave_one_customer():
    table = Read(CASES / "06a_compustat_without_ctype.csv")
    assert [link for link in table.links if not is_placeholder(link[2])] == [
        ("supply", "GORSE AXLES INC", "Harrow Motors Inc")
    ]


def test_renamed_compustat_columns_keep_dates_and_amounts():
    table = Read(CASES / "06d_gvkey_edges.csv")
    assert [record.ends[1].identifiers for record in table.records] == [
        ("gvkey:990003", "ticker:ZJV"),
        ("ticker:ZKG",),
    ]
    assert table.fields == [
        {"seen": "2010-01-31", "amount": amount, "reported_by": "supplier"} for amount in (4.5, 2.5)
    ]


def test_wrds_linked_customers(read):
    table = read(
        "gvkey,conm,stic,scusip,loc,srcdate,cnms,cgvkey,cconm,ctic,ccusip",
        "1,Alder,ALD,037833100,USA,2020-12-31,BIRCH MTRS,2,Birch Motors,BM,594918104",
        "1,Alder,ALD,037833100,USA,2020-12-31,Cedar,,,,",
    )
    assert table.links == [("supply", "Alder", "Birch Motors"), ("supply", "Alder", "Cedar")]
    supplier, customer = table.records[0].ends
    assert supplier.identifiers == ("gvkey:000001", "cusip:037833100", "ticker:ALD")
    assert customer.identifiers == ("gvkey:000002", "cusip:594918104", "ticker:BM")
    assert supplier.country == "United States"


def test_compustat_firm_years(read):
    table = read("gvkey,datadate,tic,conm,loc,sale", "1004,12/31/2019,ALD,ALDER CORP,CAN,5")
    assert table.firms[0][2:4] == ("ALDER CORP", ("gvkey:001004", "ticker:ALD"))
    assert table.fields == [{"country": "Canada", "year": "2019-12-31", "sale": "5"}]


def test_factsets_feed(read):
    ids = [f"{role}_FACTSET_ENTITY_ID" for role in ("SUPPLIER", "CUSTOMER", "SOURCE", "TARGET")]
    table = read(
        "|".join(["ID", *ids[:3], "START_DATE", "END_DATE", "REVENUE_PCT"]),
        '1|"A-E"|"B-E"|"B-E"|2015-02-03 00:00:00|2016-01-01|0.5',
    )
    assert table.links == [("supply", "factset:A-E", "factset:B-E")]
    assert table.fields[0].pop("details") == ["id: 1", "source_factset_entity_id: B-E"]
    assert table.fields == [{"start": "2015-02-03", "end": "2016-01-01", "revenue_share": 0.005}]
    assert table.parser.layout.repeats_links
    table = read(
        f"{ids[2]},{ids[3]},REL_TYPE,START_DATE,TARGET_COUNTRY", "A-E,B-E,SUPPLIER,2015,DE"
    )
    assert table.links == [("supply", "factset:B-E", "factset:A-E")]
    assert (table.fields, table.firms[0].country) == ([{"start": "2015-01-01"}], "Germany")


def test_only_consolidated_statements_are_reports(read):
    table = read(
        "Symbol,EndDate,StateTypeCode,Rank,InstitutionName,SalesAmount",
        "代码,日期,类型,排名,名称,金额",
        "1,2021-12-31,1,6,合计,5",
        "1,2022-12-31,2,1,南山水泥,5",
    )
    assert [report for _, report in table.parser.reports()] == ["supplier:2021-12-31"]
    assert "not stored: StateTypeCode, Rank." in table.notes
    assert "captions: 2." in table.notes


def test_an_index_names_its_firms_by_security():
    table = Read(CASES / "09_share_classes.csv")
    assert table.names == ["Tansy Inc. (Class A)", "Tansy Inc. (Class C)", "Vetch Corp"]
    assert table.firms[1].identifiers == ("cik:9900004", "ticker:ZTC")
    assert table.fields[2] == {"industry": "Energy"}


@pytest.mark.parametrize(
    ("name", "rejected"),
    [
        ("04a_portfolio_legal_footer", [5]),
        ("04c_portfolio_negative_cash", [4]),
        ("04d_portfolio_holding_ticker", []),
    ],
)
def test_holdings_are_firms(name, rejected):
    table = Read(CASES / f"{name}.csv")
    assert [firm.identifiers for firm in table.firms] == [("ticker:HRW",), ("ticker:LRF",)]
    assert list(table.causes) == rejected


def test_a_funds_preamble_cash_and_footer_are_no_firms(read):
    table = read(
        "Ticker Symbol:,ZZZ",
        "Name,Ticker,Weight,Sector,Location",
        "Cash Exchangers Ltd,CXL,60,-,AU",
        "US DOLLAR,-,1,-,-",
        "Dollar Shops,DSH,39,Retail,US",
        "Holdings may change,,,,",
    )
    assert table.names == ["Cash Exchangers Ltd", "Dollar Shops"]
    assert table.fields[0] == {"country": "Australia", "weight": "60"}


def test_sec_tickers_keyed_by_position():
    table = Read(CASES / "11a_keyed.json")
    assert table.firms[0][1:4] == ("", "NETTLE MATERIALS INC", ("cik:9900001", "ticker:ZNM"))
    assert table.names[1:] == ["ROWAN WHOLESALE CORP"]


OBJECTS = [{"id": "007", "name": "Alder"}, {"id": 12, "name": "Birch"}]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2),
        "\n".join(map(json.dumps, OBJECTS)),
        json.dumps({"status": {"code": 200}, "data": {"count": 2, "rows": OBJECTS}}),
        json.dumps({"firms": OBJECTS}),
        json.dumps({"007": {"name": "Alder"}, "12": {"name": "Birch"}}),
        json.dumps({"firms": {"007": {"name": "Alder"}, "12": {"name": "Birch"}}}),
        json.dumps({"fields": ["id", "name"], "data": [["007", "Alder"], [12, "Birch"]]}),
        json.dumps([["id", "name"], ["007", "Alder"], [12, "Birch"]]),
        json.dumps({"id": ["007", 12], "name": ["Alder", "Birch"]}),
        pd.DataFrame(OBJECTS).to_json(),
    ],
)
def test_json_in_its_usual_shapes(read, text):
    firms = read(text, name="a.json").firms
    assert [(firm.id, firm.name) for firm in firms] == [("007", "Alder"), ("12", "Birch")]


def test_nodes_and_links_in_one_json_file(write):
    links = [{"source": "007", "target": 12, "type": "SUPPLIES"}]
    file = write("a.json", json.dumps({"directed": True, "links": links, "nodes": OBJECTS}))
    parsers = read_sources([file], Options()).parsers
    assert [Path(p.table.name).name for p in parsers] == ["a.json [nodes]", "a.json [links]"]
    assert "not used: directed." in parsers[0].notes[0]


def test_neo4j_nodes():
    assert Read(CASES / "11c_neo4j_admin_nodes.csv").firms[0][1:3] == ("c1", "Alder Bolts")


def test_malformed_identifiers_are_ignored(read):
    table = Read(CASES / "12_spoiled_cusips.csv")
    assert [firm.identifiers for firm in table.firms] == [()] * 4
    assert table.notes == "Malformed identifiers ignored: 4, such as cusip:9.90E+107."
    assert "'0' is malformed" in read("name,cusip,country", ",0,US").causes[2]


def test_a_stray_quote_costs_its_row():
    table = Read(CASES / "13_one_stray_quote.csv")
    assert table.names == ["Alder Bolts", "Cedar Pumps"]
    assert table.causes == {3: "a quotation mark is unclosed or misplaced"}


def test_an_unclosed_quote_hides_no_rows(read):
    with pytest.raises(InputError, match="row 2: a quotation mark"):
        read("supplier,customer", '"a,b', "c,d", '"e",f')
    table = read("supplier,customer", '"a,b', "c,d", 'Pipes 5",f', "g,h")
    assert (table.names, list(table.causes)) == (["g"], [2])
    assert "joins 3 rows" in table.causes[2]


@pytest.mark.parametrize("columns", [{}, {"name": "Factory Name"}])
def test_a_factory_list_keeps_its_countries(columns):
    table = Read(CASES / "17_brand_factory_list.csv", suppliers_of="Juniper", columns=columns)
    assert table.names == ["Alder Footwear Plant 2", "Beech Knits Ltd"]
    assert dict(table.firms[1].fields) == {
        "country": "Indonesia",
        "factory_type": "Finished goods",
        "supplier_group": "Beech Holdings",
    }


def test_only_what_holds_for_a_firm_goes_to_it(read):
    table = read(
        "Vendor,Invoice,Vendor Country,Tier,Spend,imports",
        *("Alder,1,US,A,5,x", "Alder,2,USA,,6,x", "Birch,3,DE,B,7,x", "Birch,4,FR,B,8,x"),
        suppliers_of="Us",
    )
    assert set(table.firms) == {table.firms[0], table.firms[2]}
    assert dict(table.firms[0].fields) == {"country": "United States", "tier": "A"}
    assert dict(table.firms[2].fields) == {"tier": "B"}
    for mention in ("details: imports, Invoice.", "differ in Vendor Country"):
        assert mention in table.notes


def test_a_links_columns_go_to_the_firm_they_name(read):
    table = read(
        "supplier,customer,SupplierCountry,customer_sector,supplier_share", "a,b,JP,Cars,5"
    )
    assert [end.fields for end in table.records[0].ends] == [
        (("country", "Japan"),),
        (("industry", "Cars"),),
    ]
    assert table.notes == "Columns kept as the links' details: supplier_share."


@pytest.mark.parametrize(
    ("text", "options", "columns"),
    [
        ('Werk,Land\n"Alder" AG,DE\n"Birch,FR\nCedar,IT', {}, "Werk, Land"),
        ('"Werk";"Land"\n"Alder";"DE"', {}, "Werk, Land"),
        ("id,amount,date\n1,5,2020", {}, "id, amount, date"),
        ("id,supplier_name,country\n1,Alder,US", {}, "id, supplier_name, country"),
        ("id,source,target\n1,a,b", {}, "id, source, target"),
        ("Werk,Land\nAlder,DE\nBirch,FR", {"suppliers_of": "Us"}, "Werk, Land"),
        ("Werk, Land\nAlder, DE\nBirch, FR", {"suppliers_of": "Us"}, "Werk, Land"),
        ("Suppliers\nWerk,Ort,Land\nAlder,Ulm,DE", {"suppliers_of": "Us"}, "Werk, Ort, Land"),
        ("Werk,Art,Land\nAlder,Supplier,DE", {"suppliers_of": "Us"}, "Werk, Art, Land"),
    ],
)
def test_an_unknown_table_is_refused_with_its_columns(read, text, options, columns):
    with pytest.raises(InputError, match=f"has the columns {columns}, "):
        read(text, **options)


def test_commas_in_names_make_no_table(read):
    names = ["Alder Co.,Ltd", "Birch, Inc.", "Cedar, Dale & Elm"]
    assert read(*names, suppliers_of="Us").names == names


def test_remarks_above_a_list_are_no_names(read):
    table = read("sep=,", "# Exported in May", "Alder", "Birch", suppliers_of="Us")
    assert table.names == ["Alder", "Birch"]
    assert table.notes == "Rows passed over as titles or captions: 1, 2."


def test_a_spreadsheets_total_and_thousands(read):
    table = read("Symbol,Security,CIK", 'TOTAL,Total Pumps,"9,900,004"', "Total,,9900004")
    assert [firm.identifiers for firm in table.firms] == [("cik:9900004", "ticker:TOTAL")]
    assert table.causes == {3: "it is a total, and no firm"}


def test_a_mapped_name_is_enough_for_firms(read):
    assert read("Werk,Ort", "Alder,Ulm", columns={"name": "Werk"}).fields == [{"ort": "Ulm"}]


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp932", "株式会社髙山製作所"), ("euc-kr", "(주)한빛소재"), ("cp1251", "ООО Северный завод")],
)
def test_more_encodings(write, encoding, name):
    assert Read(write("a.csv", f"id,name\n1,{name}\n", encoding)).names == [name]


def test_a_digest_shows_where_rows_end(read):
    def digest(*rows):
        return read("supplier,customer", *rows).parser.table.digest

    assert digest("a,b", "c,d") == hashlib.sha256(b"['supplier', 'customer']a\0b\0c\0d").hexdigest()
    assert len({digest("a,b", "c,d"), digest("a", "b,c,d"), digest("a,b,c", "d")}) == 3


def test_each_sheet_has_its_own_options(tmp_path):
    book = openpyxl.Workbook()
    for title, *rows in (
        ("Firms", ["id", "name"], ["a", "Alder"]),
        ("Spend", ["Werk", "Land"], ["Birch", "DE"]),
    ):
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := tmp_path / "a.xlsx")
    assert list(previews(file, None)) == ["a.xlsx [Firms]", "a.xlsx [Spend]"]
    ((name, why),) = read_sources([file], Options()).skipped.items()
    assert name == f"{file} [Spend]"
    assert why.startswith("It has the columns Werk, Land,")

    spend = {"suppliers_of": "Alder", "columns": {"name": "Werk", "country": "Land"}}
    table = Read(
        file, kind=Kind.FIRMS, tables={"a.xlsx [Spend]": spend, "a.xlsx [Firms]": {"skip": True}}
    )
    assert (table.links, table.firms[0].country) == ([("supply", "Birch", "Alder")], "Germany")
    assert table.parser.options == Options(**spend)
    for tables, cause in (
        ({"b.csv": {}}, "No table is called 'b.csv'"),
        ({"a.xlsx": {"colour": "red"}}, "cannot have the option 'colour'"),
        ({"a.xlsx [Firms]": {"columns": {"country": "Land"}}}, "has no column 'Land'"),
    ):
        with pytest.raises(InputError, match=cause):
            Read(file, tables=tables)


def zipped(file, members):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file


def test_a_zip_file_loads_as_a_folder_does(tmp_path):
    members = {
        "supply.csv": "supplier,customer\na,b\n",
        "firms.csv": "id,supplier,customer\na,x,y\n",
        "colours.csv": "colour,size\nred,1\n",
        "logo.png": "x",
        "empty.csv": "",
        "extras/more.csv": "id,name\nc,Cedar\n",
    }
    file = zipped(tmp_path / "export.zip", members)
    with zipfile.ZipFile(file) as archive:
        archive.extractall(tmp_path / "export")
    for source in (file, tmp_path / "export"):
        parsers, skipped = read_sources([source], Options())
        assert [(p.table.name, p.layout.kind) for p in parsers] == [
            (str(source / f"{kind}.csv"), kind) for kind in ("firms", "supply")
        ]
        assert set(skipped) == {str(source / "colours.csv"), str(source / "logo.png")}
    assert list(previews(file, None)) == ["colours.csv", "firms.csv", "supply.csv"]
    assert preview(file, None).to_dict("records") == [{"colour": "red", "size": "1"}]


def test_a_zip_files_members_keep_apart_and_within_limits(tmp_path, monkeypatch):
    text = "id,name\na,Alder\n"
    file = zipped(tmp_path / "a.zip", {"2023/a.csv": text, "../a.csv": text})
    assert len(read_sources([file], Options()).parsers) == 2
    with pytest.raises(InputError, match=r"b\.zip.a\.json cannot be read as JSON"):
        Read(zipped(tmp_path / "b.zip", {"a.json": "[1,"}))
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 20)
    with pytest.raises(InputError, match="unpacks to over the limit"):
        Read(file)


# Each kind of table, by its needed columns and the options that it is read with.
KINDS = [
    (["id", "name"], {}),
    (["supplier", "customer"], {}),
    (["supplier", "supplier_id", "supplier_name", "customer"], {}),
    (["source", "target", "type"], {}),
    (["vendor"], {"suppliers_of": "Us"}),
]
OTHER_COLUMNS = ["", "Memo", "memo", "imports", "country", "supplier_city", "cusip", "amount"]


@given(st.sampled_from(KINDS), st.lists(st.sampled_from(OTHER_COLUMNS), unique=True), st.data())
def test_every_row_and_column_is_stored_or_accounted_for(write, kind, others, data):
    needed, options = kind
    header = needed + others

    def cell(row, index):
        if header[index] == "type":
            return data.draw(st.sampled_from(["supplies", "competitor", "owns"]))
        if header[index] == "amount":
            return f"{row}.5"
        # Only a few firms, so that some have several rows. No other text is in two cells.
        text = f"v{index}x{row % 2 if index < len(needed) else row}!"
        return data.draw(st.sampled_from([text, text, text, ""]))

    rows = {
        n: [cell(n, i) for i in range(len(header))] for n in range(2, data.draw(st.integers(3, 7)))
    }
    saved = io.StringIO()
    csv.writer(saved).writerows([header, *rows.values()])
    table = Read(write("table.csv", saved.getvalue()), **options)

    filled = [number for number, cells in rows.items() if any(cells)]
    assert sorted([*(record.row for record in table.records), *table.causes]) == filled
    noted = word_key(table.notes).split("_")
    for record in table.records:
        for index, text in enumerate(rows[record.row]):
            column = header[index]
            assert (
                text in repr(record)
                or column == "type"
                or set(word_key(column or f"number {index + 1}").split("_")) <= set(noted)
            ), (column, table.notes)


@pytest.mark.parametrize(
    ("lines", "ticker", "industry", "rejected"),
    [
        (
            "Listed companies as at Monday\n\nCompany name,ASX code,GICS industry group\n"
            "Alder,ALD,Materials",
            "ALD", "Materials", [],
        ),
        (
            "日付,コード,銘柄名,市場・商品区分,33業種コード,33業種区分\n"
            "20290131,1301,Alder,プライム（内国株式）,50,水産・農林業\n20290131,1305,Top,ETF・ETN,-,-",
            "1301", "水産・農林業", [3],
        ),
        ("证券代码,证券简称\n000001,Alder", "000001", None, []),
        ("代码,股票简称\n000001,Alder", "000001", None, []),
        ("公司代號,公司名稱,產業別\n1101,Alder,水泥", "1101", "水泥", []),
        ("SYMBOL,NAME OF COMPANY\nALD,Alder", "ALD", None, []),
        (
            "Symbol|Security Name|Test Issue|ETF\nALD|Alder|N|N\nZT|Test|Y|N\nZF|Top 50|N|Y",
            "ALD", None, [3, 4],
        ),
    ],
)  # fmt: skip
def test_an_exchanges_list_is_of_firms(read, lines, ticker, industry, rejected):
    table = read(lines)
    assert [firm[2:4] for firm in table.firms] == [("Alder", (f"ticker:{ticker}",))]
    assert (table.fields[0].get("industry"), list(table.causes)) == (industry, rejected)


def test_codes_and_names_are_refused_with_the_way_to_load_them(read):
    text = '[{"code": "000001", "name": "Alder"}]'
    with pytest.raises(InputError, match="give --kind firms, and --map ticker=code if") as refusal:
        read(text, name="a.json")
    assert "--" not in in_page_terms(str(refusal.value), has_settings=True)
    assert read(text, name="a.json", kind=Kind.FIRMS).names == ["Alder"]
    mapped = read(text, name="a.json", kind=Kind.FIRMS, columns={"ticker": "code"})
    assert mapped.firms[0].identifiers == ("ticker:000001",)


@pytest.mark.parametrize("header", ["company,ticker,weight (%)", "company,ticker,market value"])
def test_only_the_firms_among_holdings_are_stored(read, header):
    firms = ["CASH ACORN INC", "TREASURY WINE GROUP", "FUTURE PLC", "INDEX LIVING MALL"]
    others = [
        *("ACORN GOVT CASH MAN INS", "ACORN FS TRSY OBLIG INST 468", "ACORN GOVT INSTL 8035"),
        *("Acorn Government & Agency Portfolio", "Acorn Market Liquidity Fund", "SWEDISH KRONA"),
        *("ZZ EAFE INDEX MAR 29", "E-MINI ZZ 500", "ZZ 500 Index", "Cash/Receivables/Payables"),
    ]
    table = read(header, *(f"{name},Z{i},5" for i, name in enumerate(firms + others)))
    assert table.names == firms
    assert len(table.causes) == len(others)


@pytest.mark.parametrize(
    ("top", "column"), [([], "100"), ([], "amount"), (["Lieferant,Umsatz"], "Umsatz")]
)
def test_a_list_without_a_known_header_may_have_its_amount_mapped(read, top, column):
    table = read(*top, "Alder,100", "Birch,5", suppliers_of="Us", columns={"amount": column})
    assert (table.names, table.fields) == (["Alder", "Birch"], [{"amount": 100}, {"amount": 5}])
    with pytest.raises(InputError, match=r"no known header.*'Alder' cannot be its amount"):
        read(*top, "Alder,100", "Birch,5", suppliers_of="Us", columns={"amount": "Alder"})


def test_a_lists_first_row_is_not_offered_as_its_header(write):
    top = preview(write("a.csv", "Alder,100\nBirch,5\n"), None)
    assert top.to_dict("list") == {"name": ["Alder", "Birch"], "amount": ["100", "5"]}


@pytest.mark.parametrize("amount", ["", ",5"])
@pytest.mark.parametrize(
    "title",
    [
        *("Our suppliers", "Supplier list 2029", "Cedar Coaches suppliers", "Top 10 Vendors"),
        *("Suppliers of Cedar", "2029年供应商名单", "Purchasing Department\n"),
    ],
)
def test_a_title_above_a_bare_list_is_no_name(read, title, amount):
    table = read(title, f"Alder{amount}", f"Birch{amount}", suppliers_of="Us")
    assert table.names == ["Alder", "Birch"]
    assert table.notes == "Rows passed over as titles or captions: 1."


@pytest.mark.parametrize(
    "name", ["Northern Steel Suppliers", "Top Glove Holdings", "Key Vendors Ltd", "Cedar Ltd\n"]
)
def test_a_first_name_is_no_title(read, name):
    assert read(name, "Alder", "Birch", suppliers_of="Us").names[0] == name.strip()


@pytest.mark.parametrize("name", ["a.xls", "a.xlsx"])
def test_a_web_page_named_as_a_workbook_is_told_so(read, name):
    with pytest.raises(InputError, match=r"not an Excel workbook.*web page \(HTML\)"):
        read("<html><table><tr><td>id</td></tr></table></html>", name=name)


@pytest.mark.parametrize(
    ("header", "cells", "currency"),
    [
        ("amount,Currency", "5,eur", "EUR"),
        ("金额,币种", "5,人民币", "CNY"),
        ("amount,ccy", "$5,CAD", "CAD"),
        ("amount", "US$ 5", "USD"),
        ("Spend (EUR),Currency", "5,JPY", "EUR"),
        ("amount,currency", "5,n/a", None),
    ],
)
def test_an_amount_keeps_its_currency(read, header, cells, currency):
    (fields,) = read(f"supplier,customer,{header}", f"a,b,{cells}").fields
    assert (fields["amount"], fields.get("currency")) == (5, currency)


def test_an_amount_that_contradicts_its_currency_is_rejected(read):
    table = read("supplier,customer,amount,currency", "a,b,€5,USD")
    assert table.causes == {2: "the amount '€5' is said to be in USD"}


@pytest.mark.parametrize(
    ("amount", "names", "rejected"),
    [
        ("１２５０", ["Alder", "Birch"], []),
        ("n/a", ["Alder", "Birch"], []),
        ("#DIV/0!", ["Birch"], [1]),
        ("about 1250", ["Birch"], [1]),
    ],
)
def test_an_odd_amount_does_not_make_a_lists_first_row_its_header(read, amount, names, rejected):
    table = read(f"Alder,{amount}", "Birch,5", suppliers_of="Us")
    assert (table.names, list(table.causes)) == (names, rejected)


def test_a_code_fence_is_no_firm(read):
    assert read("```csv", "id,name", "1,Alder", "```").names == ["Alder"]
