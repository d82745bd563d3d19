import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmgraph import InputError
from firmgraph.ingest import cells, layouts, reader
from firmgraph.ingest.records import parse

CLEAN = 'id,name,description\n0050,Nordstål,"Steel, rolled"\n007,Crème Brûlée SA,Desserts\n'
EXPECTED = [
    (("0050",), {"name": "Nordstål", "description": "Steel, rolled"}),
    (("007",), {"name": "Crème Brûlée SA", "description": "Desserts"}),
]


def read(path, encoding=None):
    table = reader.read_table(path, layouts.is_header, layouts.EXPECTED, encoding)
    sheet = parse(table, layouts.layout_of(table, None))
    assert not sheet.rejections
    return [record[1:] for record in sheet.records]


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
    table = reader.read_table(write("firms.csv", CLEAN + "Exported in May"), layouts.is_header, "")
    assert [rejection.row for rejection in parse(table, layouts.FIRMS).rejections] == [4]


def test_any_other_encoding_can_be_named(write):
    file = write("firms.csv", "id,name\n1,Łódź Włókno\n", "cp1250")
    assert read(file, "cp1250") == [(("1",), {"name": "Łódź Włókno"})]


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
        file.truncate(reader.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 500 MB"):
        read(tmp_path / "firms.csv")


cell_text = st.text(
    st.characters(exclude_categories=["C"], include_characters='\n",;\t'), min_size=1
)


@given(cell_text.filter(lambda text: text == text.strip()), st.sampled_from(",;\t|"))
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
        ("20240304", "2024-03-04", "2024-03-04"),
    ],
)
def test_dates(text, first, last):
    assert (cells.first_day(text), cells.last_day(text)) == (first, last)


@pytest.mark.parametrize("text", ["03/04/2024", "45355", "3/4/24", "2024-13-01", "soon"])
def test_an_unclear_date_is_refused(text):
    with pytest.raises(ValueError, match=r"date|day first"):
        cells.first_day(text)


@pytest.mark.parametrize("text", ["0.125", "0,125", "12.5%", "12,5 %"])
def test_shares(text):
    assert cells.share(text) == 0.125
