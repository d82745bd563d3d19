"""Ownership: the tables that state it, and what can be done with its links."""

import pytest
from support import rows, table

from firmgraph import InputError
from firmgraph.domain.firms import Firm
from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation
from firmgraph.ingest.options import Options
from firmgraph.ingest.reading import read_sources
from firmgraph.pictures.drawing import firm_picture
from firmgraph.pipeline.state import State

OWNERSHIP = Kind.of(Relation.OWNERSHIP)


@pytest.fixture
def read(write):
    """Each record as its kind, firms and fields, then the notes and causes as one text."""

    def read_lines(*lines, name="table.csv", **options):
        (parser,) = read_sources([write(name, "\n".join(lines))], Options(**options)).parsers
        causes = {}
        records = [
            (record.kind, *(end.name or end.label for end in record.ends), record.fields)
            for record in parser.records(causes.__setitem__)
        ]
        for *_, fields in records:
            # The columns that are only kept have tests of their own.
            fields.pop("details", None)
        return records, " ".join([*parser.notes, *causes.values()])

    return read_lines


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("owner,subsidiary,share", "Alder,Birch,0.008"),
        ("Subsidiary Name,Parent Company,Ownership %", "Birch,Alder,0.8"),
        ("id,parent_id,child_id,% owned", "1,Alder,Birch,0.8"),
        ("Investor,Investee,Shares,Stake", "Alder,Birch,1200,0.8%"),
        ("Company,Shareholder,Percentage", "Birch,Alder,0.8"),
        ("Company,Subsidiary,pct", "Alder,Birch,0.8"),
        ("股東名稱,被投資公司,持股比例(%)", "Alder,Birch,0.8"),
        ("母公司,子公司名称,持股比例", "Alder,Birch,0.8%"),
        ("source,target,type,share", "Birch,Alder,subsidiaryOf,0.8%"),
    ],
)
def test_tables_of_ownership(read, header, row):
    assert read(header, row)[0] == [(OWNERSHIP, "Alder", "Birch", {"share": 0.008})]


def test_an_edge_list_mixes_ownership_with_other_links(read):
    lines = ["a,b,OWNS,60%", "a,c,parent_of,", "a,d,supplies,high", "a,e,parent,"]
    records, said = read("source,target,type,share", *lines)
    assert records == [
        (OWNERSHIP, "a", "b", {"share": 0.6}),
        (OWNERSHIP, "a", "c", {}),
        ("supply", "a", "d", {}),
    ]
    assert "Values of share not used, as their links are not ownership: 1." in said
    assert "'parent' does not say which firm has that role" in said
    of_target, _ = read("source,target,type", "a,e,parent", columns={"target_role": "type"})
    assert of_target == [(OWNERSHIP, "e", "a", {})]
    assert (
        read("source,target,type,share", lines[2])[1]
        == "Columns kept as the links' details: share."
    )


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,name,parent_id", "Birch,Birch,Alder"),
        ("company,country,parent,share", "Birch,Peru,Alder,"),
        ("ticker,name,weight,owner", "BRC,Birch,2,Alder"),
        ("证券代码,公司名称,股东名称", "000001,Birch,Alder"),
    ],
)
def test_firms_and_holdings_are_read_as_ownership_only_on_request(read, header, row):
    ((kind, firm, _),), said = read(header, row, name="owners.csv")
    assert (kind, firm) == (Kind.FIRMS, "Birch")
    assert "give --kind ownership" in said
    assert read(header, row, kind=OWNERSHIP)[0] == [(OWNERSHIP, "Alder", "Birch", {})]


def test_other_links_stay_what_they_are(read):
    supply = [("supply", "a", "b", {})]
    assert read("supplier,customer,parent,subsidiary", "a,b,c,d")[0] == supply
    lines = "source,target,type", "a,b,subsidiary"
    assert read(*lines, kind=Kind.of(Relation.SUPPLY))[0] == supply
    assert read(*lines, columns={"supplier": "source", "customer": "target"})[0] == supply


@pytest.mark.parametrize("lines", [("from,to,share", "a,b,"), ("company,owner", "b,a")])
def test_a_table_that_may_be_of_something_else_needs_a_word(read, lines):
    with pytest.raises(InputError, match="--kind ownership"):
        read(*lines)
    expected = [(OWNERSHIP, "a", "b", {})]
    assert read(*lines, name="Ownership.csv")[0] == read(*lines, kind=OWNERSHIP)[0] == expected


def test_its_links_are_dated_corrected_merged_and_drawn_and_no_model_sees_them(graph):
    def around(firm, **options):
        return graph.query("neighbourhood", firm=firm, **options)

    def shares(**options):
        return rows(around("b", **options)[["role", "neighbour", "share"]])

    graph.ingest(
        table("id,name", "a,Alder", "b,Birch", "c,Cedar", "d,Dale"),
        table(
            "shareholder,investee,stake,as_of",
            *("a,b,30%,2020-12-31", "a,b,55%,2021-06-30", "a,b,60%,2021-12-31", "b,c,100%,"),
        ),
    )
    assert shares() == [["owner", "a", 0.6], ["subsidiary", "c", 1]]
    assert shares(as_of="2020")[0] == ["owner", "a", 0.3]
    assert graph.query("path", firm_a="c", firm_b="a")["link"].tolist() == ["is owned by"] * 2
    assert Relation.OWNERSHIP not in State(graph._store).snapshot().links
    drawn = firm_picture(graph.query, Firm("b", "Birch")).network
    assert drawn.get_node("heading subsidiary")["label"] == "Subsidiaries\n1 known"

    graph.edit_link("a", "b", "ownership", share="75%")
    graph.remove_link("b", "c", "ownership")
    graph.merge("d", "a")
    assert shares() == [["owner", "d", 0.75]]


def test_owners_of_more_than_a_whole_firm_are_noted(graph):
    def notes(*lines):
        return graph.ingest(table("owner,subsidiary,share,end", *lines)).files["notes"].item()

    sold = "Alder,Cedar,80%,2020-12-31", "Birch,Cedar,70%,"
    assert "100%" not in notes(*sold, "Alder,Dale,50.1%,", "Birch,Dale,50%,")
    said = notes("Alder,Elm,80%,", "Birch,Elm,70%,", "Gorse,Cedar,40%,")
    assert "more than 100%: 2, such as Elm (150%)." in said
    assert "100%" not in notes("Alder,Hazel,10%,")
