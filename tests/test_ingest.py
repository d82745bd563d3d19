import errno
import io
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import facts, rows, sample, table

import firmgraph
from firmgraph.api.demo import SAMPLE

FIRMS = "id,name,industry\na,Alder Mills,Paper\nb,Birch Press,Print\nc,Cedar Ink,Chemicals\n"


def counts(report):
    return rows(report.files[["added", "updated", "unchanged", "rejected"]])


def test_sample_loads_whole_and_a_second_load_changes_nothing(graph):
    assert graph.ingest(SAMPLE).rejected.empty
    assert graph.totals() == {
        "firms": len(sample("firms")),
        "supply_links": len(sample("supply")),
        "competitor_links": len(sample("competitors")),
        "collaborations": len(sample("collaborations")),
        "ownership_links": 0,
        "annotated_pairs": len(sample("annotations")),
        "predictions": 0,
    }
    before = facts(graph, provenance=True), rows(graph.imports())
    assert not graph.ingest(SAMPLE).files[["added", "updated"]].to_numpy().any()
    assert (facts(graph, provenance=True), rows(graph.imports())) == before


def test_ids_stay_text(graph, write):
    ids = ["0050", "1e5", "50", "NA", "NAN", "TRUE", "null"]
    firms = write("firms.csv", "id,name\n" + "".join(f"{id_},Firm {id_}x\n" for id_ in ids))
    graph.ingest(firms, write("supply.csv", "supplier,customer\n0050,NAN\nTRUE,50\n"))
    assert graph.query("MATCH (f:Firm) RETURN f.id AS id ORDER BY id")["id"].tolist() == ids
    links = graph.query("MATCH (a)-[:SUPPLIES]->(b) RETURN a.id, b.id ORDER BY a.id")
    assert rows(links) == [["0050", "NAN"], ["TRUE", "50"]]


@pytest.mark.parametrize("step", [1, -1])
def test_an_id_that_lost_its_zeros_is_asked_about_in_either_order(graph, step):
    files = table("id,name", "0050,Alder", "0051,Birch"), table("supplier,customer", "50,0051")
    for file in files[::step]:
        graph.ingest(file)
    ((review, *pair, evidence),) = rows(graph.reviews()[["review", "firm_a", "firm_b", "evidence"]])
    assert (pair, "zeros" in evidence) == (["50", "0050"], True)
    graph.decide(review, accept=True)
    assert (graph.totals()["firms"], len(graph.links("0050", "0051"))) == (2, 1)


def test_each_bad_row_is_reported_with_file_row_and_cause(graph, write):
    supply = write(
        "supply.csv",
        "supplier,customer,start,end,revenue_share\n"
        "a,b\n,b\na,a\n\nb,c,someday\nb,c,2024,2020\nb,c,,,120\nb,c,,,,surplus\nb,c,01/02/2024\n",
    )
    report = graph.ingest(write("firms.csv", FIRMS), supply)
    expected = {
        3: "supplier is empty",
        4: "both sides",
        6: "'someday' is not a date",
        7: "ends before it starts",
        8: "0 to 100%",
        9: "6 cells",
        10: "day first or month first",
    }
    assert report.rejected["row"].tolist() == list(expected)
    for file, row, cause in rows(report.rejected):
        assert file == str(supply)
        assert expected[row] in cause
    assert counts(report)[1] == [1, 0, 0, 7]


def test_one_unreadable_file_leaves_the_graph_as_it_was(graph, write):
    broken = write("supply.csv", 'supplier,customer\na,"b\nb,c\n')
    with pytest.raises(firmgraph.InputError, match="row 2: a quotation mark"):
        graph.ingest(write("firms.csv", FIRMS), broken)
    assert graph.totals()["firms"] == 0


def test_link_ends_may_be_names_and_unknown_ones_become_firms(graph, write):
    links = table("supplier,customer", "ALDER MILLS LTD.,b", "Elm Haulage,b", "elm haulage inc,c")
    report = graph.ingest(write("firms.csv", FIRMS), links)
    assert report.files["new_firms"].tolist() == [0, 1]
    found = graph.query("MATCH (a)-[:SUPPLIES]->(b) RETURN a.id, b.id ORDER BY a.id, b.id")
    assert rows(found) == [["Elm Haulage", "b"], ["Elm Haulage", "c"], ["a", "b"]]


def test_a_later_file_updates_fields_and_blanks_none(graph):
    graph.ingest(table("id,name,industry,country,ticker", "a,Alder,Paper,Chile,ALD"))
    assert counts(graph.ingest(table("id,industry,country", "a,Pulp,"))) == [[0, 1, 0, 0]]
    firm = graph.firm("a")
    assert (firm["name"], firm["industry"], firm["country"]) == ("Alder", "Pulp", "Chile")
    assert firm["identifiers"] == ["ticker:ALD"]


def test_competitors_are_stored_once(graph):
    graph.ingest(table("firm_a,firm_b", "a,b", "b,a"), kind="competitors")
    graph.ingest(table("firm_a,firm_b", "b,a"), kind="competitors")
    (imports,) = graph.query("MATCH ()-[r:COMPETES_WITH]->() RETURN r.imports AS i")["i"]
    assert imports == graph.imports()["import"].tolist()


def test_collaborations_point_from_the_provider(graph):
    graph.ingest(
        table("firm_a,firm_b,type,direction", "a,b,Capital,B2A", "d,c,R&D,Bidirectional", "e,f,,")
    )
    found = graph.query(
        "MATCH (a)-[r:COLLABORATES_WITH]->(b) RETURN a.id, b.id, r.type, r.direction ORDER BY a.id"
    )
    assert rows(found) == [
        ["b", "a", "capital", "forward"],
        ["c", "d", "rnd", "mutual"],
        ["e", "f", None, "unknown"],
    ]


def test_annotations_keep_their_order_and_their_negatives(graph):
    header = "firm_a,firm_b,opportunity,strength,type,direction"
    report = graph.ingest(table(header, "b,a,yes,2,supply,B2A", "a,c,no,,,", "b,c,no,weak,,"))
    assert report.rejected["row"].tolist() == [4]
    found = graph.query(
        "MATCH (a)-[r:ANNOTATED]->(b) "
        "RETURN a.id, b.id, r.opportunity, r.strength, r.type, r.direction ORDER BY a.id"
    )
    assert rows(found) == [
        ["a", "c", False, None, None, None],
        ["b", "a", True, "strong", "supply", "B2A"],
    ]


def test_pairs_of_no_clear_kind_ask_for_it(graph, write):
    with pytest.raises(firmgraph.InputError, match="--kind"):
        graph.ingest(write("pairs.csv", "firm_a,firm_b\na,b\n"))


def test_one_edge_lists_every_period_and_undo_takes_back_one_import(graph):
    header = "supplier,customer,start,end,revenue_share"
    graph.ingest(table(header, "a,b,2015,2017-06,12.5%"))
    only_first = facts(graph, provenance=True)
    (second,) = graph.ingest(table(header, "a,b,2020-02-01,,0.3", "a,c,,,")).files["import"]
    query = "MATCH ()-[r]->({id: 'b'}) RETURN r.periods, r.start, r.end, r.revenue_share"
    periods = ["2015-01-01/2017-06-30", "2020-02-01/.."]
    assert rows(graph.query(query)) == [[periods, "2015-01-01", None, 0.3]]
    graph.undo(second)
    assert facts(graph, provenance=True) == only_first


def test_two_imports_at_once_store_each_link_once(graph):
    links = sample("supply")

    def load(part):
        with firmgraph.connect() as own:
            own.ingest(part)

    with ThreadPoolExecutor() as pool:
        list(pool.map(load, [links, links[::-1]]))
    assert graph.totals()["supply_links"] == len(links)


def test_a_full_temporary_folder_gives_a_sentence_and_changes_nothing(graph, monkeypatch):
    class Full(io.BytesIO):
        def flush(self):
            raise OSError(errno.ENOSPC, "disk is full")

    monkeypatch.setattr(tempfile, "TemporaryFile", Full)
    with pytest.raises(firmgraph.InputError, match="disk is full"):
        graph.ingest(sample("supply"))
    assert graph.totals()["firms"] == 0


def test_a_report_samples_names_and_not_ids(graph):
    firms = table("id,name", "f1,Alder", "f2,Birch", "f3,")
    report = graph.ingest(firms, table("supplier,customer", "f1,f2", "f1,1101"))
    assert report.files["names"].tolist() == ["Alder, Birch", "Alder, Birch"]


def test_a_table_with_every_row_rejected_keeps_its_report(graph):
    report = graph.ingest(table("supplier,customer", "Total,Birch")).files
    kept = ["import", "rejected", "rejected_file"]
    assert rows(graph.imports()[kept]) == rows(report[kept])
    graph.undo(report["import"][0])
    assert graph.imports().empty
