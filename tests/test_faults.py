"""Kills, a full disk and a crowd of readers. Each ends right, or loses nothing."""

import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd
import psutil
import pytest
from support import PUBLISHED, facts, rows, run, started, table, wait_until

import firmgraph
from firmgraph.graph import predictions

READERS = 20
limits_file_sizes = pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux")


def kill_server(graph):
    process = graph._store.server.process()
    process.kill()
    wait_until(lambda: graph._store.server.process() != process)


def fill_servers_disk(graph):
    """No file of the server can grow past this."""
    graph._store.server.process().rlimit(psutil.RLIMIT_FSIZE, (4096, psutil.RLIM_INFINITY))


def last_words(process):
    *_, last = ["", *process.communicate(timeout=120)[1].strip().splitlines()]
    return last


@pytest.mark.parametrize(
    "fault",
    [
        "ingest killed",
        pytest.param("server killed", marks=pytest.mark.restarts_server),
        pytest.param("disk full", marks=[pytest.mark.restarts_server, limits_file_sizes]),
    ],
)
def test_an_interrupted_import_is_finished_by_running_it_again(graph, tmp_path, fault):
    pairs = [(f"s{a}", f"c{b}", f"20{a:02}-01-01") for a in range(25) for b in range(40)]
    file = tmp_path / "supply.csv"
    pd.DataFrame(pairs, columns=["supplier", "customer", "start"]).to_csv(file, index=False)
    graph.ingest(table("id,name", "a,Alder"))
    import_id = graph.ingest(file).files["import"].iloc[0]
    undisturbed = facts(graph)
    graph.undo(import_id)
    with started("ingest", file, small_batches=True, stderr=subprocess.PIPE) as process:
        wait_until(lambda: graph.totals()["supply_links"] > 0)
        if fault == "ingest killed":
            process.kill()
        elif fault == "server killed":
            kill_server(graph)
        else:
            fill_servers_disk(graph)
        said = last_words(process)
    if fault == "disk full":
        assert "free some space" in said
    if fault != "ingest killed":
        assert said.startswith("Error: The private Neo4j ")
    assert graph.imports()["state"].tolist() == ["done", "partial"]
    graph.ingest(file)
    assert facts(graph) == undisturbed
    assert graph.imports()["state"].tolist() == ["done", "done"]


@pytest.mark.restarts_server
def test_a_server_killed_under_predict_keeps_the_earlier_predictions(trained):
    trained.predict("ranker", 3)
    undisturbed = rows(trained.query(PUBLISHED))
    trained.predict("ranker", 1)
    before = rows(trained.query(PUBLISHED))
    command = ("predict", "--model", "ranker", "-k", 3)
    with started(*command, small_batches=True, stderr=subprocess.PIPE) as process:
        wait_until(lambda: trained.totals()["predictions"] > len(before))
        kill_server(trained)
        assert last_words(process).startswith("Error: The private Neo4j cannot be reached")
    assert rows(trained.query(PUBLISHED)) == before
    trained.predict("ranker", 3)
    assert rows(trained.query(PUBLISHED)) == undisturbed
    assert trained.totals()["predictions"] == len(undisturbed)


@limits_file_sizes
def test_a_full_disk_leaves_the_saved_model_and_no_half_export(trained, tmp_path):
    models = trained.workspace.folder / "models"
    saved = {file: file.read_bytes() for file in models.iterdir()}
    cramped = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (4096, 4096))
    for command in (["train", "--model", "ranker"], ["export", tmp_path / "out"]):
        arguments = [sys.executable, "-m", "firmgraph", *command]
        process = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, preexec_fn=cramped)
        said = last_words(process)
        assert said.startswith("Error: ")
        assert "File too large" in said
    assert {file: file.read_bytes() for file in models.iterdir()} == saved
    assert not list((tmp_path / "out").iterdir())


def test_twenty_readers_see_all_of_one_run_or_the_other(trained, monkeypatch):
    def stored(graph):
        found = graph.query("candidate_partners", firm="tsmc", role="customer", k=100)
        return tuple(found["candidate"])

    def read(reader):
        seen = set()
        with firmgraph.connect() as own:
            while not done.is_set():
                seen.add(stored(own))
                if reader % 5 == 0:
                    assert rows(trained.partners("tsmc")) == partners
                ready.append(reader)
            return seen | {stored(own)}

    trained.predict("ranker", 1)
    before, partners = stored(trained), rows(trained.partners("tsmc"))
    done, ready = threading.Event(), []
    monkeypatch.setattr(predictions, "BATCH", 200)
    with ThreadPoolExecutor(READERS) as pool:
        readers = pool.map(read, range(READERS))
        try:
            wait_until(lambda: len(set(ready)) == READERS)
            trained.predict("ranker", 4)
        finally:
            done.set()
        assert list(readers) == [{before, stored(trained)}] * READERS
    assert before != stored(trained)


def test_an_empty_graph_gives_empty_tables_or_a_sentence(graph, tmp_path):
    for listing in (graph.imports, graph.reviews, graph.decisions, graph.runs, graph.comparison):
        assert listing().empty
    assert graph.search("any").empty
    assert graph.export(tmp_path / "out")["rows"].sum() == 0
    for work in (graph.train, graph.predict, graph.benchmark, graph.industries, graph.gold.mine):
        with pytest.raises(firmgraph.ModelError, match="no firms yet"):
            work()
    with pytest.raises(firmgraph.ModelError, match="no firms yet"):
        graph.partners(describe="Makes paper")
    for about_a_firm in (graph.firm, graph.exposure, graph.alternatives):
        with pytest.raises(firmgraph.InputError, match="Alder"):
            about_a_firm("Alder")


def test_an_interrupted_encoder_download_gives_a_sentence(graph, tmp_path, cut_off_server):
    graph.ingest(table("id,description", f"a,Makes paper at {tmp_path.name}"))
    hub = {"HF_ENDPOINT": cut_off_server, "HF_HUB_CACHE": str(tmp_path), "HF_TOKEN": ""}
    result = run("train", FIRMGRAPH_ENCODER="some/encoder", **hub)
    assert "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1].startswith("Error: The encoder some/encoder could not")
