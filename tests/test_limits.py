"""Queries that Neo4j cannot stop, and other work that is cut off or at its limit."""

import json
import shutil
import threading

import pandas as pd
import pytest
from filelock import FileLock
from support import facts, table, wait_until

import firmgraph
from firmgraph.cli.output import show
from firmgraph.errors import UnreachableError
from firmgraph.export.folder import DRAFT
from firmgraph.graph import links, runaway, server
from firmgraph.ingest import reconciling, staging
from firmgraph.runtime import progress
from firmgraph.tables import decoding

ENDLESS = (
    "RETURN reduce(s = 0, a IN range(1, 999999) | reduce(t = s, b IN range(1, a) | t + b % 2))"
)
TOO_LARGE = "RETURN size([x IN range(1, 300000000) | x * 2])"
SMALL_HEAP = ("-Xmx200m", "-Xms200m", "-Xmn50m")


def freeing():
    return [thread for thread in threading.enumerate() if thread.name == "freeing Neo4j"]


@pytest.mark.restarts_server
def test_a_runaway_query_gets_a_sentence_and_the_server_is_freed(graph, monkeypatch):
    graph.ingest(table("id,name", "a,Alder"))
    private = graph._store.server
    stuck = private.process()
    monkeypatch.setattr(runaway, "GRACE_SECONDS", 0.3)
    with monkeypatch.context() as small_heap:
        small_heap.setattr(server, "JAVA_OPTIONS", (*server.JAVA_OPTIONS, *SMALL_HEAP))
        small_heap.setitem(server.CONFIGURATION, "db.memory.transaction.max", "100m")
        with graph._store.lock("imports"):
            with pytest.raises(firmgraph.QueryError, match="more than 1 s"):
                graph.query(ENDLESS, timeout=1)
            waiting = "SHOW TRANSACTIONS WHERE status STARTS WITH 'Blocked'"
            wait_until(lambda: graph._store.read(waiting))
            assert private.process() == stuck
        wait_until(lambda: not freeing())
    assert private.process() not in (None, stuck)

    with pytest.raises(firmgraph.QueryError, match="out of memory"):
        graph.query(TOO_LARGE, timeout=60)
    wait_until(lambda: not freeing())
    assert private.process()
    assert graph.firm("a")["name"] == "Alder"


def test_a_server_that_no_longer_answers_is_restarted(graph, monkeypatch):
    def unanswered(*_, **__):
        raise UnreachableError("It cannot be reached.")

    done = []
    with monkeypatch.context() as patch:
        patch.setattr(graph._store, "read", unanswered)
        patch.setattr(graph._store.server, "stop", lambda seconds: done.append("killed"))
        patch.setattr(graph._store, "connect", lambda: done.append("started"))
        runaway._stop_query(graph._store, "tag")
    assert done == ["killed", "started"]


@pytest.mark.restarts_server
def test_a_server_whose_folder_was_moved_is_found_and_stopped(graph):
    graph.ingest(table("id,name", "a,Alder"))
    private = graph._store.server
    running = private.process()
    moved = server.PrivateServer(private.folder.rename(private.folder.with_name("moved")))
    try:
        assert moved.process() == running
        moved.stop()
        assert not server._is_alive(running)
        assert not private.folder.exists()
    finally:
        shutil.rmtree(private.folder, ignore_errors=True)
        moved.folder.rename(private.folder)
    assert graph.firm("a")["name"] == "Alder"


def test_an_export_replaces_what_a_killed_one_left_but_not_a_running_ones(graph, tmp_path):
    graph.ingest(table("id,name", "a,Alder"))
    (tmp_path / DRAFT).mkdir()
    (tmp_path / DRAFT / "half.csv").write_text("id,na")
    with FileLock(tmp_path / f"{DRAFT}.lock"), pytest.raises(firmgraph.InputError, match="Another"):
        graph.export(tmp_path)
    graph.export(tmp_path)
    names = {file.name for file in tmp_path.iterdir()}
    assert "firms.csv" in names
    assert not [name for name in names if name.startswith((".", "half"))]


@pytest.mark.parametrize("above", [0, 95, 240])
def test_a_line_is_refused_from_exactly_the_limit(write, monkeypatch, above):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 100)
    monkeypatch.setattr(decoding, "MAX_LINE_BYTES", 1600)
    start = "a\r" * above
    assert decoding.read_text(write("a.csv", start + "x" * 1600 + "\nb\n"), None)
    with pytest.raises(firmgraph.InputError, match="line over the limit"):
        decoding.read_text(write("b.csv", start + "x" * 1601 + "\nb\n"), None)


def test_work_in_the_smallest_parts_gives_the_same_graph(graph, monkeypatch):
    pairs = [(a, b) for a in "4231" for b in "3142" if a != b]
    tables = [
        table("id,name", "f1,Alder", "f2,Birch", "f3,Cedar", "f4,Damson"),
        table("supplier,customer,start", *(f"f{a},f{b},202{a}" for a, b in pairs)),
        table("supplier,customer", "Alder,Birch", "Damson,Cedar", "Alder,Birch", "Alder,Elm"),
        table("firm,competitor", *(f"f{a},f{b}" for a, b in pairs)),
    ]

    def history():
        imports = graph.ingest(*tables).files["import"]
        states = [facts(graph, provenance=True)]
        for import_id in imports:
            graph.undo(import_id)
            states.append(facts(graph, provenance=True))
        return states

    whole = history()
    for name in ("BATCH", "MAX_BATCH", "MAX_SCAN"):
        monkeypatch.setattr(links, name, 2)
    monkeypatch.setattr(staging, "BATCH", 2)
    monkeypatch.setattr(staging, "SORTED_AT_ONCE", 5)
    monkeypatch.setattr(reconciling, "EDGES_AT_ONCE", 1)
    assert history() == whole
    assert (len(whole[0]), whole[-1]) == (5 + 13 + 6, [])


def test_progress_in_a_file_has_no_cursor_codes(capsys, monkeypatch):
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    for _ in progress.progress("Outer", range(2)):
        list(progress.progress("Inner", range(2)))
    written = capsys.readouterr().err
    assert "Inner" in written
    assert "\x1b" not in written


def test_json_has_no_infinity(capsys):
    show(pd.DataFrame({"n": [float("inf"), 0.1], "in": [[float("nan")], ["NaN"]]}), "json")
    parsed = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert parsed == [{"n": None, "in": [None]}, {"n": 0.1, "in": ["NaN"]}]
