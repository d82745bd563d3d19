import csv
import gzip
import io
import unicodedata
import zipfile
from datetime import date

import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from firmgraph import InputError
from firmgraph.ingest.options import Options
from firmgraph.ingest.reading import read_sources
from firmgraph.tables import decoding
from firmgraph.tables.cells import Conventions

CLEAN = 'id,name,description\n0050,Nordstål,"Steel, rolled"\n007,Crème Brûlée SA,Desserts\n'
EXPECTED = [
    (("0050",), {"name": "Nordstål", "description": "Steel, rolled"}),
    (("007",), {"name": "Crème Brûlée SA", "description": "Desserts"}),
]


ALONE = Conventions(tuple)


def parsed(source, **options):
    records, causes = [], {}
    for parser in read_sources([source], Options(**options)).parsers:
        for _, _, ends, fields in parser.records(causes.__setitem__):
            name = {"name": ends[0].name} if len(ends) == 1 and ends[0].name else {}
            records.append((tuple(end.label for end in ends), name | fields))
    return records, causes


def read(source, **options):
    records, causes = parsed(source, **options)
    assert causes == {}
    return records


def separated(separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(csv.reader(CLEAN.splitlines()))
    return text.getvalue()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN, "cp1252"),
        (separated("\t"), "utf-16"),
        (separated(";"), "utf-8"),
        (CLEAN.replace("Brûlée SA", "Brûlée\xa0SA\0"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (unicodedata.normalize("NFD", CLEAN), "utf-8"),
        (CLEAN.replace("id,name,description", " Firm ID ,NAME, Description"), "utf-8"),
        ("Our suppliers, 2026\n\n" + CLEAN.replace("\n007", "\n,,\n\n007"), "utf-8"),
    ],
)
def test_files_as_people_save_them_read_alike(write, text, encoding):
    assert read(write("firms.csv", text, encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("gb18030", "华东精密机械股份有限公司"), ("big5", "東華精密機械股份有限公司")],
)
def test_chinese_encodings(write, encoding, name):
    text = "id,name\n" + "".join(f"{i},{name}\n" for i in range(5))
    assert read(write("firms.csv", text, encoding))[0] == (("0",), {"name": name})


def test_an_empty_date_or_share_may_be_spelled_out(write):
    file = write(
        "supply.csv", "supplier,customer,start,end,revenue_share\nNA,NaN,n/a,NULL,０．５\n"
    )
    assert read(file) == [(("NA", "NaN"), {"revenue_share": 0.5})]


def test_a_footer_is_no_firm(write):
    assert list(parsed(write("firms.csv", CLEAN + "Exported in May"))[1]) == [4]


def test_any_other_encoding_can_be_named(write):
    file = write("firms.csv", "id,name\n1,Łódź Włókno\n", "cp1250")
    assert read(file, encoding="cp1250") == [(("1",), {"name": "Łódź Włókno"})]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("colour,size\nred,1\n", "needs the columns"),
        ("id,name,Name\n1,a,b\n", "more than one name column"),
        ("id,name\n1," + "x" * 1_000_001, "longer than 1,000,000"),
    ],
    ids=["empty", "other columns", "repeated column", "huge cell"],
)
def test_an_unusable_file_names_the_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read(write("firms.csv", text))


def test_a_file_over_the_limit_is_refused(tmp_path):
    with (tmp_path / "firms.csv").open("wb") as file:
        file.truncate(decoding.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 2,000 MB"):
        read(tmp_path / "firms.csv")


cell_text = st.text(
    st.characters(exclude_categories=["C"], include_characters='\n",;\t'), min_size=1
)


@given(
    cell_text.filter(
        lambda text: (
            text == text.strip()
            and "\xa0" not in text
            and text[0] != "'"
            and unicodedata.is_normalized("NFC", text)
        )
    ),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_round_trip(write, text, separator):
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows([["id", "description"], ["1", text]])
    assert read(write("firms.csv", saved.getvalue(), "utf-8-sig")) == [
        (("1",), {"description": text})
    ]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("2024", "2024-01-01", "2024-12-31"),
        ("2024-02", "2024-02-01", "2024-02-29"),
        ("2024/3/4", "2024-03-04", "2024-03-04"),
        ("31.03.2024", "2024-03-31", "2024-03-31"),
        ("4 March 2024", "2024-03-04", "2024-03-04"),
        ("2024年3月4日", "2024-03-04", "2024-03-04"),
        ("45355", "2024-03-04", "2024-03-04"),
        ("04MAR2024", "2024-03-04", "2024-03-04"),
        ("3/31/24", "2024-03-31", "2024-03-31"),
        ("FY2024", "2024-01-01", "2024-12-31"),
        ("20240304", "2024-03-04", "2024-03-04"),
    ],
)
def test_dates(text, first, last):
    assert (ALONE.first_day(text), ALONE.last_day(text)) == (first, last)


@pytest.mark.parametrize("text", ["03/04/2024", "3/4/24", "2024-13-01", "soon"])
def test_an_unclear_date_is_refused(text):
    with pytest.raises(ValueError, match=r"date|day first"):
        ALONE.first_day(text)


@pytest.mark.parametrize("text", ["0.125", "0,125", "12.5%", "12,5 %"])
def test_shares(text):
    assert ALONE.share(text) == 0.125


def test_every_format_reads_alike(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN), dtype=str)
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    frame.set_index("id").to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl.gz", orient="records", lines=True)
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(separated("\t").encode("utf-16")))
    sheet = (book := xlwt.Workbook()).add_sheet("Firms")
    for row, cells in enumerate(csv.reader(CLEAN.splitlines())):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(str(tmp_path / "a.xls"))
    for source in (*tmp_path.iterdir(), frame, frame.set_index("id")):
        assert read(source) == EXPECTED


def test_a_workbook_is_read_as_it_is_shown_and_on_every_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["These are our notes"])
    for title in ("2023", "2024"):
        sheet = book.create_sheet(title)
        sheet.append(["Vendor", "Buyer", "Start", "Revenue share"])
        sheet.append([50, 1101.0, date(int(title), 3, 4), 0.005])
        sheet["A2"].number_format, sheet["D2"].number_format = "0000", "0.0%"
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == [
        (("0050", "1101"), {"start": f"{year}-03-04", "revenue_share": 0.005})
        for year in (2023, 2024)
    ]


def test_an_accent_far_down_the_file_settles_the_encoding(write):
    text = "id,name\n" + "1,Alder Mills and Sons\n" * 60_000 + "2,Nordstål Müller\n"
    assert read(write("firms.csv", text, "cp1252"))[-1][1] == {"name": "Nordstål Müller"}


@pytest.mark.parametrize(
    ("column", "cells", "options", "expected"),
    [
        ("start", ["03/04/2024", "31/01/2024"], {}, "2024-04-03"),
        ("start", ["03/04/2024", "01/31/2024"], {}, "2024-03-04"),
        ("start", ["03/04/2024"], {"dates": "mdy"}, "2024-03-04"),
        ("start", ["03/04/2024", "01/31/2024", "31/01/2024"], {}, "--dates"),
        ("revenue_share", ["0,5", "12", "30"], {}, 0.005),
        ("revenue_share", ["0,5", "0.1"], {}, 0.5),
        ("Revenue share (%)", ["0,5", "0.1"], {}, 0.005),
        ("revenue_share", ["0.5", "0.1", "12"], {}, "--shares"),
        ("Revenue %", ["0,5"], {}, 0.005),
        ("spend", ["1.250", "3,5"], {}, 1250),
        ("spend", ["1,250", "$1,000,000.50"], {}, 1250),
        ("spend", ["1,250"], {}, "--decimal"),
        ("spend", ["1,250"], {"decimal": "comma"}, 1.25),
    ],
)
def test_a_column_settles_its_doubtful_cells_or_the_option_is_named(
    write, column, cells, options, expected
):
    text = f"supplier;customer;{column}\n" + "".join(f"a;b;{cell}\n" for cell in cells)
    records, causes = parsed(write("supply.csv", text), **options)
    if str(expected).startswith("--"):
        assert expected in causes[2]
    else:
        assert list(records[0][1].values()) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "Alder, Inc.\nBirch\n",
        'Vendor Name\n"Alder, Inc."\nBirch\n',
        "Our suppliers\n\nSupplier\nAlder, Inc.\nBirch\n",
        '"Alder, Inc.",1200\nBirch,\n',
        "Lieferant;Umsatz\nAlder, Inc.;1.200,00\nBirch;\n",
    ],
)
def test_a_bare_list_in_its_usual_shapes(write, text):
    records = read(write("list.txt", text), suppliers_of="Us")
    assert [ends for ends, _ in records] == [("Alder, Inc.", "Us"), ("Birch", "Us")]
    assert records[0][1] == ({"amount": 1200} if "200" in text else {})


def test_revenue_is_no_share(write):
    assert read(write("supply.csv", "supplier,customer,Revenue\na,b,12.5\n")) == [
        (("a", "b"), {"details": ["revenue: 12.5"]})
    ]


def test_what_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 2_000_000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"id,name\n" * 400_000))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", " " * 3_000_000)
    for file in tmp_path.iterdir():
        with pytest.raises(InputError, match="unpacks to over the limit"):
            read(file)


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.parquet", "a.csv.gz", "a.jsonl"])
def test_a_damaged_file_is_named(write, name):
    with pytest.raises(InputError, match=name):
        read(write(name, "PK not what it seems"))
