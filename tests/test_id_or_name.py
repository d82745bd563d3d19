"""A text that is one firm's id and another firm's name."""

from itertools import permutations

import pytest
from support import facts, rows, table

from firmgraph.domain.firms import FirmId, TypedText
from firmgraph.domain.mentions import Mention, Source, Use
from firmgraph.graph import facts as stored
from firmgraph.ingest.matching import Resolution

NAMES = {"OK": "Orr & Kemp Drilling", "OKQ": "OK Inc.", "BIR": "Birch Press", "ELM": "Elm Mills"}
FIRMS = table("id,name", *map(",".join, NAMES.items()))
SUPPLIERS = "MATCH (a)-[:SUPPLIES]->({id: $id}) RETURN a.name ORDER BY a.name"


def suppliers(graph, id_):
    return [name for (name,) in rows(graph.query(SUPPLIERS, id=id_))]


@pytest.mark.parametrize(
    ("cells", "is_asked"),
    [
        ({"OK": "a", "Birch Press": "a", "ELM": "b"}, True),
        ({"OK": "a", "Unknown Widgets": "a"}, True),
        ({"OK": "a", "ELM": ""}, True),
        ({"OK": "a", "BIR": "a", "NEW": "a", "Elm Mills": "b"}, False),
        ({"OK": "a", "ELM": "b"}, False),
        ({"OK": "ab", "BIR": "a", "Elm Mills": "b"}, False),
        # As an earlier release stored them, or from a column of ids.
        ({"OK": "", "Birch Press": ""}, False),
    ],
)
def test_a_cell_is_the_id_among_ids_and_a_question_among_names(cells, is_asked):
    firms = [Mention(Use.ROW, "", id_, name) for id_, name in NAMES.items()]
    links = [Mention(Use.LINK_END, text, columns=columns) for text, columns in cells.items()]
    for order in permutations([firms, links]):
        sources = [
            Source(str(i), i, i, mentions=mentions, firms=[""] * len(mentions))
            for i, mentions in enumerate(order, 1)
        ]
        clusters = Resolution(sources).clusters.values()
        (firm,) = (c for c in clusters if any(m.mention.text == "OK" for m in c.members))
        assert (firm.id != "OK") == is_asked
        assert {other.id for other in firm.doubts} == ({"OK", "OKQ"} if is_asked else set())


def test_a_vendor_is_asked_about_and_the_answer_touches_no_other_file(graph):
    graph.ingest(FIRMS, table("supplier,customer", "OK,BIR", "ELM,BIR"))
    before = facts(graph)
    vendors = table("Vendor", "OK", "Birch Press")
    import_id = graph.ingest(vendors, suppliers_of="ELM").files["import"][0]
    reviews = graph.reviews().set_index("firm_b")["review"]
    assert (suppliers(graph, "ELM"), sorted(reviews.index)) == (
        ["Birch Press", "OK"],
        ["OK", "OKQ"],
    )
    assert graph.exposure(table("Name", "OK")).attrs["matches"][0]["firm"] == "OKQ"
    graph.decide(reviews["OKQ"], accept=True)
    graph.ingest(vendors, suppliers_of="ELM")
    assert graph.reviews().empty
    assert suppliers(graph, "ELM") == ["Birch Press", "OK Inc."]
    assert suppliers(graph, "BIR") == ["Elm Mills", "Orr & Kemp Drilling"]
    graph.undo(import_id)
    assert facts(graph) == before

    for header, row, name in [
        ("vendor_name", "OK", "OK Inc."),
        ("vendor,ticker", "OK,OKQ", "OK Inc."),
        ("vendor_id", "OK", "Orr & Kemp Drilling"),
    ]:
        import_id = graph.ingest(table(header, row), suppliers_of="ELM").files["import"][0]
        assert (suppliers(graph, "ELM"), len(graph.reviews())) == ([name], 0)
        graph.undo(import_id)


def test_holdings_go_by_their_column_and_a_typed_text_is_warned_of(graph, monkeypatch):
    graph.ingest(FIRMS)

    def taken(firms):
        attrs = graph.exposure(firms).attrs
        first = attrs["matches"][0]
        assert bool(first["may_also_be"]) == any("OK Inc. (OKQ)" in w for w in attrs["warnings"])
        return [match["firm"] for match in attrs["matches"]], first["may_also_be"]

    assert taken(table("Name,Weight", "OK,60", "BIR,30", "Oak,10")) == (["OKQ", "BIR", None], None)
    assert taken(table("Ticker,Weight", "OK,60", "BIR,40")) == (["OK", "BIR"], None)
    assert taken(["OK", "Birch Press"]) == (["OK", "BIR"], "OK Inc. (OKQ)")
    assert taken([TypedText("OK")]) == (["OK"], "OK Inc. (OKQ)")
    monkeypatch.setattr(stored, "read_directory", lambda _: pytest.fail("Ids need no names."))
    for ids in (["OK", "BIR"], table("id", "OK", "BIR"), table("firm", "OK", "BIR")):
        assert taken(ids) == (["OK", "BIR"], None)


def test_a_check_screens_the_text_as_a_name_too(graph):
    graph.ingest(FIRMS)
    graph.watch.add("Blocked", table("name", "OK Inc", "BIR Ltd"))
    found = graph.watch.check(["OK", "BIR"])
    assert (found.matched, sorted(found.near["entry"])) == (["OK", "BIR"], ["BIR Ltd", "OK Inc"])
    assert "OK Inc. (OKQ)" in found.warnings[0]
    graph.watch.decide(*found.near["match"], confirm=True)
    assert len(graph.watch.check(["OK", "BIR"]).paths) == 2
    # The answers are about the names, and not about the firms with those ids.
    assert list(graph.watch.marks()) == ["OKQ"]
    assert list(graph.watch.check(table("Name", "OK")).paths["firm"]) == ["OKQ"]
    chosen = graph.watch.check(FirmId("OK"))
    assert (len(chosen.table), chosen.warnings) == (0, [])
