"""`ingest --replaces` and `changes`, on a real store."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from support import facts, rows

from firmgraph import InputError
from firmgraph.cli.main import firmgraph
from firmgraph.domain.days import today
from firmgraph.graph import links

HEADER = "supplier,customer,cost_share\n"
Q1 = f"{HEADER}Alder,Birch,0.5\nCedar,Birch,0.3\nDogwood,Birch,0.2\nElm,Alder,1\n"
Q2 = f"{HEADER}Alder,Birch,0.6\nDogwood,Birch,0.2\nFir,Birch,0.2\nGinkgo,Alder,1\n"
JUNE, SEPTEMBER = "2024-06-30", "2024-09-30"


def shares(graph, day="today"):
    table = graph.exposure("Birch", tiers=1, as_of=day).dropna(subset="firm")
    return dict(zip(table["name"], table["share"], strict=True))


def changed(graph, *arguments, **options):
    return rows(graph.changes(*arguments, **options)[["change", "name_a", "date"]])


def command(*arguments):
    result = CliRunner().invoke(firmgraph, list(map(str, arguments)), catch_exceptions=False)
    return result.stdout


def test_three_quarters(graph, write, tmp_path):
    q1, q2, q3 = write("q1.csv", Q1), write("q2.csv", Q2), write("q3.csv", Q1)
    graph.ingest(q1)
    after_q1 = facts(graph, provenance=True)
    said = command("ingest", q2, "--replaces", q1, "--as-of", JUNE, "--dry-run")
    assert [line.split()[1] for line in said.splitlines()[-2:]] == ["Cedar", "Elm"]
    assert facts(graph, provenance=True) == after_q1

    counts = ["added", "updated", "unchanged", "ended"]
    assert rows(graph.ingest(q2, replaces="q1.csv", as_of=JUNE).files[counts]) == [[2, 1, 1, 2]]
    after_q2 = facts(graph, provenance=True)
    for options in ({"replaces": "q1.csv"}, {"replaces": "q2.csv"}, {}):
        assert rows(graph.ingest(q2, **options).files[counts]) == [[0, 0, 4, 0]]
    assert facts(graph, provenance=True) == after_q2
    second = [
        ["began", "Fir", JUNE],
        ["began", "Ginkgo", JUNE],
        ["ended", "Cedar", "2024-06-29"],
        ["ended", "Elm", "2024-06-29"],
        ["moved", "Alder", JUNE],
    ]
    assert changed(graph) == changed(graph, since="2024-03", until="2024") == second
    assert changed(graph, "Birch", tiers=1) == second[::2]
    assert graph.changes("Birch")["tier"].tolist() == [1, 1, 1, 2, 2]
    assert changed(graph, "Ginkgo", downstream=True) == [second[1], second[4]]
    assert "Alder supplies Birch   cost share 50%   cost share 60%" in command("changes")

    # The third has the first one's very cells.
    graph.ingest(q3, replaces="q2.csv", as_of=SEPTEMBER)
    first = {"Alder": 0.5, "Cedar": 0.3, "Dogwood": 0.2}
    assert shares(graph, "2024-06-29") == shares(graph) == first
    assert shares(graph, JUNE) == {"Alder": 0.6, "Dogwood": 0.2, "Fir": 0.2}
    (periods,) = graph.query("MATCH ({id: 'Cedar'})-[r]->() RETURN r.periods AS p")["p"]
    assert periods == ["../2024-06-29", f"{SEPTEMBER}/.."]
    assert (
        changed(graph, until="q2.csv") == changed(graph, since="q1.csv", until="q2.csv") == second
    )
    assert changed(graph, since="q1.csv", until="q3.csv") == []
    assert len(graph.changes(since="2024-01-01", until="2025")) == 8
    after_q3, ids = facts(graph), graph.imports()["import"].tolist()
    graph.export(tmp_path / "out")

    graph.undo(graph.merge("Fir", "Cedar"))
    assert facts(graph) == after_q3
    graph.undo(ids[2])
    assert facts(graph, provenance=True) == after_q2
    graph.ingest(q3, replaces="q2.csv", as_of=SEPTEMBER)
    # Without the middle one, the third replaces the first.
    graph.undo(ids[1])
    assert facts(graph) == [
        (key, {n: v for n, v in f.items() if n != "imports"}) for key, f in after_q1
    ]
    graph.undo(ids[2])
    assert facts(graph, provenance=True) == after_q1
    graph.ingest(q2, replaces="q1.csv", as_of=JUNE)
    graph.undo(ids[0])
    without_first = facts(graph, provenance=True)
    graph.undo(ids[1])
    graph.ingest(q2)
    assert facts(graph, provenance=True) == without_first
    graph.undo(ids[1])
    graph.ingest(tmp_path / "out")
    assert facts(graph) == after_q3


def test_the_refresh_of_another_file_hides_no_change(graph, write):
    graph.ingest(write("q1.csv", Q1), write("v1.csv", f"{HEADER}Oak,Quay,1\nYew,Fir,1\n"))
    graph.ingest(write("q2.csv", Q2), replaces="q1.csv", as_of=JUNE)
    own = changed(graph, "Birch", tiers=1)
    graph.ingest(write("v2.csv", f"{HEADER}Pine,Quay,1\n"), replaces="v1.csv", as_of=SEPTEMBER)
    assert changed(graph, "Birch", tiers=1) == own != []
    assert "v2.csv" not in graph.changes("Birch", tiers=1).attrs["summary"]
    # The second file reaches Birch's tier 2.
    both = graph.changes("Birch")
    assert sorted(both["name_a"]) == ["Alder", "Cedar", "Elm", "Fir", "Ginkgo", "Yew"]
    assert all(f"to {file} (" in both.attrs["summary"] for file in ("q2.csv", "v2.csv"))
    assert (both.attrs["since"], both.attrs["until"]) == ("2024-06-29", SEPTEMBER)
    assert graph.changes().attrs["summary"].endswith(f"left out: q2.csv ({JUNE}).")
    # With no refresh of such links, it is the last year.
    graph.ingest(write("new.csv", f"owner,subsidiary,start\nLime,Birch,{today()}\n"))
    assert graph.changes("Birch", relation="ownership")["name_a"].tolist() == ["Lime"]


def test_one_name_on_one_day_and_a_kill(graph, write, monkeypatch):
    graph.ingest(write("suppliers.csv", Q1))
    # It was loaded first without the option.
    graph.ingest(write("suppliers.csv", Q2))
    with pytest.raises(InputError, match=r"2 imports are called 'suppliers.csv'; give the id"):
        graph.ingest(write("other.csv", f"{HEADER}Elm,Fir,1"), replaces="suppliers.csv")

    def killed(*_, **__):
        raise KeyboardInterrupt

    file = write("suppliers.csv", Q2)
    with monkeypatch.context() as patch:
        patch.setattr(links, "update", killed)
        with pytest.raises(KeyboardInterrupt):
            graph.ingest(file, replaces="suppliers.csv")
    assert graph.imports()["state"].tolist() == ["done", "partial"]
    assert graph.ingest(file, replaces="suppliers.csv").files["ended"][0] == 2
    assert ["began", "Fir", str(today())] in changed(graph)

    graph.ingest(write("suppliers.csv", f"{HEADER}Alder,Birch,1\n"), replaces="suppliers.csv")
    assert shares(graph) == {"Alder": 1}
    table = graph.changes()
    assert table["name_a"].tolist() == ["Dogwood", "Fir", "Ginkgo", "Alder"]
    assert rows(table[["cost_share_before", "cost_share_after"]])[-1] == [0.6, 1]


def test_a_links_evidence_has_the_amount_of_its_date(graph, write):
    header = "supplier,customer,amount,currency\n"
    graph.ingest(write("v.csv", f"{header}Oak,Quay,500,USD\n"))
    graph.ingest(write("v.csv", f"{header}Oak,Quay,900,EUR\n"), replaces="v.csv", as_of=JUNE)
    for day, amount in (("2024-03", [500, "USD"]), (JUNE, [900, "EUR"])):
        found = graph.query("neighbourhood", firm="Quay", as_of=day)
        assert rows(found[["amount", "currency", "files"]]) == [[*amount, ["v.csv"]]]


def test_no_link_ends_in_silence(graph, write):
    graph.ingest(write("q1.csv", f"{Q1}Hawthorn Bearings,Birch,\n"))
    graph.ingest(write("audit.csv", f"{HEADER}Elm,Alder,1\n"))
    q2 = f"{HEADER}Alder,Birch,0.5\nCedar,Birch,lots\nHawthorn Bearngs,Birch,\n,Birch,0.2\n"
    report = graph.ingest(write("q2.csv", q2), replaces="q1.csv", as_of=JUNE)
    assert report.ended["name_a"].tolist() == ["Dogwood", "Hawthorn Bearings"]
    for words in (
        "another import states them: 1, from audit.csv",
        "only in a rejected row: 1 (row 3)",
        "whose firms are not known: row 5",
        "alike: Hawthorn Bearings and Hawthorn Bearngs",
    ):
        assert words in report.files["notes"][0]
    assert shares(graph)["Cedar"] == 0.3
    assert graph.changes()["note"].notna().tolist() == [True, False, True]
    graph.merge("Hawthorn Bearings", "Hawthorn Bearngs")
    assert changed(graph) == [["ended", "Dogwood", "2024-06-29"]]

    # The corrected rows are a part of their version, and end with it.
    rejected = Path(report.files["rejected_file"][0])
    corrected = rejected.read_text("utf-8-sig").replace("Birch,lots", "Birch,0.25")
    graph.ingest(write(rejected.name, corrected))
    assert [shares(graph, day)["Cedar"] for day in ("2024-03", JUNE)] == [0.3, 0.25]
    # A link that is removed meanwhile has ended when it is put back.
    removal = graph.remove_link("Alder", "Birch")
    q3 = write("q3.csv", f"{HEADER}Fir,Birch,1\n")
    report = graph.ingest(q3, replaces="q2.csv", as_of=SEPTEMBER)
    assert report.ended["name_a"].tolist() == ["Cedar", "Hawthorn Bearings"]
    graph.undo(removal)
    assert shares(graph) == {"Fir": 1}


def test_a_wrong_request_changes_nothing(graph, write):
    firms, rivals = write("firms.csv", "id,name\nx,Yew\n"), "company,competitor\nAlder,Elm\n"
    graph.ingest(firms, write("q1.csv", Q1), write("rivals.csv", rivals))
    graph.ingest(write("q2.csv", Q2), replaces="q1.csv", as_of=JUNE)
    before = facts(graph, provenance=True), rows(graph.imports())
    q3, bad = write("q3.csv", f"{HEADER}Elm,Fir,1\n"), write("bad.csv", f"{HEADER}Elm,Fir,x\n")
    for files, options, words in (
        ([q3], {"replaces": "q0.csv"}, "No import has the id or file name 'q0.csv'"),
        ([q3], {"replaces": "firms.csv"}, "is no table of links"),
        ([q3], {"replaces": "rivals.csv"}, "holds competitors, so it cannot be replaced"),
        ([q3], {"replaces": "q1.csv"}, "was replaced by q2.csv"),
        ([q3], {"replaces": "q2.csv", "as_of": "2024-01-01"}, "holds from 2024-06-30"),
        ([q3], {"replaces": "q2.csv", "as_of": "soon"}, "is a date such as"),
        ([q3], {"as_of": JUNE}, "goes with --replaces"),
        ([bad], {"replaces": "q2.csv"}, "has no valid row of supply"),
        ([q3, bad], {"replaces": "q2.csv"}, "cannot be told which of q3.csv, bad.csv"),
    ):
        with pytest.raises(InputError, match=words):
            graph.ingest(*files, **options)
    assert (facts(graph, provenance=True), rows(graph.imports())) == before
    for options, words in (
        ({"since": "q9.csv"}, "neither a date"),
        ({"since": "q2.csv", "until": "q1.csv"}, "give the earlier one first"),
        ({"since": "2025", "until": "2024"}, "give the earlier one first"),
    ):
        with pytest.raises(InputError, match=words):
            graph.changes(**options)
    assert changed(graph, until="rivals.csv") == [["began", "Alder", None]]
