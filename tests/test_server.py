import hashlib
import http.server
import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import neo4j
import psutil
import pytest
from browsing import expect, picture, press
from support import ROOT, rows, run, sample, serving, table, wait_until

import firmgraph
from firmgraph.graph import jars
from firmgraph.graph.server import PrivateServer
from firmgraph.runtime.ports import free_port, is_listening
from firmgraph.ui.frame import PAGES


def test_it_listens_on_one_loopback_port_and_broadcasts_nothing(graph):
    server = graph._store.server
    sockets = server.process().net_connections("inet")
    listening = [s.laddr for s in sockets if s.status == psutil.CONN_LISTEN]
    assert [(ip.removeprefix("::ffff:"), port) for ip, port in listening] == [
        ("127.0.0.1", server.port())
    ]
    assert not [s for s in sockets if s.type == socket.SOCK_DGRAM]
    switches = [
        "dbms.usage_report.enabled",
        "client.allow_telemetry",
        "server.fleet_discovery.enabled",
    ]
    found = graph._store.read("SHOW SETTINGS $names YIELD value", names=switches)
    assert [row["value"] for row in found] == ["false"] * 3


def test_status_is_enough_to_connect_and_the_password_is_private(graph):
    graph.ingest(table("id,name", "a,Alder"))
    status, file = graph.server_status(), graph._store.server.password_file
    assert status["password_file"] == str(file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with neo4j.GraphDatabase.driver(
        status["uri"], auth=(status["username"], file.read_text())
    ) as driver:
        assert driver.execute_query("MATCH (f:Firm) RETURN f.name").records[0][0] == "Alder"
    printed = run("db", "status").stdout
    assert status["uri"] in printed
    assert file.read_text() not in printed + " ".join(graph._store.server.process().cmdline())


@pytest.mark.restarts_server
def test_concurrent_commands_share_one_server_after_a_kill(graph):
    graph.ingest(table("id,name", "a,Alder"))
    server = graph._store.server
    port = server.port()
    server.process().kill()
    wait_until(lambda: not server.process() and not is_listening(port))
    assert graph.server_status()["state"] == "stopped"
    # Its port has meanwhile gone to another program.
    with socket.create_server(("127.0.0.1", port)), ThreadPoolExecutor() as pool:
        query = ("query", "MATCH (f:Firm) RETURN f.name AS name", "--format", "csv")
        results = list(pool.map(lambda _: run(*query), range(3)))
    assert [result.stdout for result in results] == ["name\nAlder\n"] * 3
    assert sum("Starting Neo4j" in result.stderr for result in results) == 1
    assert graph.totals()["firms"] == 1


@pytest.mark.restarts_server
def test_stop_keeps_the_data_and_start_keeps_the_address(graph):
    graph.ingest(table("id,name", "a,Alder"))
    uri = graph.server_status()["uri"]
    assert run("db", "stop").returncode == 0
    assert graph.server_status()["state"] == "stopped"
    assert uri in run("db", "start").stdout
    assert graph.firm("a")["name"] == "Alder"


def test_a_store_from_a_newer_schema_is_refused(graph):
    graph._store.write("MATCH (s:FirmgraphSchema) SET s.version = s.version + 1")
    try:
        with firmgraph.connect() as other, pytest.raises(firmgraph.StoreError, match="upgrade"):
            other.totals()
    finally:
        graph._store.write("MATCH (s:FirmgraphSchema) SET s.version = s.version - 1")


def test_it_is_not_started_on_a_full_disk(monkeypatch):
    monkeypatch.setattr("firmgraph.graph.server.MIN_FREE_BYTES", float("inf"))
    with pytest.raises(firmgraph.StoreError, match="free some space"):
        firmgraph.connect("cramped").totals()


def test_a_workspace_name_cannot_be_a_path():
    with pytest.raises(firmgraph.InputError, match="workspace name"):
        firmgraph.connect("../elsewhere")


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A Maven repository with one jar, and the manifest that lists it."""
    jar = tmp_path / "repository" / "a.jar"
    jar.parent.mkdir()
    jar.write_bytes(b"the jar")
    manifest = tmp_path / "one.sha256"
    manifest.write_text(f"{hashlib.sha256(b'the jar').hexdigest()}  a.jar\n")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=jar.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("FIRMGRAPH_MAVEN_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("FIRMGRAPH_CACHE", str(tmp_path / "cache"))
        yield jar, manifest
        server.shutdown()


def test_a_damaged_jar_is_fetched_again(mirror):
    kept = jars.verified_jars(mirror[1]) / "a.jar"
    kept.write_bytes(b"the j")
    jars.verified_jars(mirror[1])
    assert kept.read_bytes() == b"the jar"


def test_a_download_with_another_hash_is_never_kept(mirror, tmp_path):
    mirror[0].write_bytes(b"something else")
    with pytest.raises(firmgraph.StoreError, match="SHA-256"):
        jars.verified_jars(mirror[1])
    assert not list(tmp_path.glob("cache/**/*.jar"))


def test_an_interrupted_download_leaves_nothing(mirror, cut_off_server, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIRMGRAPH_MAVEN_URL", cut_off_server)
        with pytest.raises(firmgraph.StoreError, match="could not be downloaded"):
            jars.verified_jars(mirror[1])
    assert {file.name for file in tmp_path.glob("cache/*/*")} <= {"download.lock"}
    assert (jars.verified_jars(mirror[1]) / "a.jar").read_bytes() == b"the jar"


class LongTermSupportServer(PrivateServer):
    manifest = ROOT / "tests/data/neo4j-5.26.30.sha256"
    main_class = "org.neo4j.server.CommunityEntryPoint"


@pytest.fixture(scope="module")
def lts_server(tmp_path_factory):
    server = LongTermSupportServer(tmp_path_factory.mktemp("lts"))
    try:
        yield server.start()
    finally:
        server.stop(seconds=0)


def test_a_users_own_5_26_server_works_and_keeps_its_other_data(lts_server, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", lts_server.uri)
    monkeypatch.setenv("NEO4J_PASSWORD", lts_server.password)
    theirs = "MATCH (p:Person)-[r]->(q) RETURN p, type(r), r, q"
    with firmgraph.connect() as graph:
        assert graph.query("SHOW CONSTRAINTS").shape[0] > 0
        graph._store.write(
            "CREATE (:Person {id: 'tsmc'})-[:SUPPLIES {imports: []}]->(:Shop {id: 'apple'}), "
            "(:Person {id: 'x'})-[:PREDICTED {model: 'ranker', relation: 'supply'}]->(:Run {n: 1})"
        )
        before = rows(graph.query(theirs))
        firms = sample("firms").query("id in ['tsmc', 'apple', 'asml', 'intel']")
        links = table("supplier,customer", "tsmc,apple", "asml,tsmc", "asml,intel")
        loaded = graph.ingest(firms, links).files["import"]
        assert graph.totals()["supply_links"] == 3
        graph.train()
        graph.predict()
        graph.predict()
        assert len(graph.score(table("firm_a,firm_b", "intel,apple"))) == 1
        assert graph.search("appl")["id"].tolist() == ["apple"]
        assert graph.query("tier_suppliers", firm="apple")["supplier"].tolist() == ["tsmc", "asml"]
        for name, usage, _ in rows(graph.named_queries()):
            ends = {"firm": "tsmc", "firm_a": "tsmc", "firm_b": "intel"}
            found = graph.query(name, {k: v for k, v in ends.items() if f"{k}=FIRM" in usage})
            assert found.empty == (name == "competitors_suppliers")
        with pytest.raises(firmgraph.QueryError, match="LoadCSV"):
            graph.query("LOAD CSV FROM 'file:///none.csv' AS line RETURN line")
        for import_id in loaded:
            graph.undo(import_id)
        assert not any(graph.totals().values())
        assert rows(graph.query(theirs)) == before
        assert not (graph.workspace.folder / "neo4j").exists()


def test_a_merge_moves_a_users_edges_and_fields_on_5_26(lts_server, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", lts_server.uri)
    monkeypatch.setenv("NEO4J_PASSWORD", lts_server.password)
    running = "MATCH (f:Firm)-[:RUNS]->(:Plant) RETURN f.id, f.rating"
    with firmgraph.connect() as graph:
        graph.ingest(table("id", "a", "b"), table("firm_a,firm_b,voter,opportunity", "a,b,x,no"))
        graph._store.write("MATCH (f:Firm {id: 'b'}) SET f.rating = 2 CREATE (f)-[:RUNS]->(:Plant)")
        merge = graph.merge("a", "b")
        assert rows(graph.query(running)) == [["a", 2]]
        graph.undo(merge)
        assert rows(graph.query(running)) == [["b", 2]]
        graph._store.write("MATCH (n) WHERE NOT n:FirmgraphSchema DETACH DELETE n")


def test_every_page_works_on_a_users_own_server(page, lts_server, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", lts_server.uri)
    monkeypatch.setenv("NEO4J_PASSWORD", lts_server.password)
    command = ("-m", "firmgraph", "ui", "--no-browser", "--no-worker", "--port")
    with firmgraph.connect() as graph, serving(*command) as url:
        graph.ingest(table("supplier,customer", "Alder,Birch", "Cedar,Alder"))
        page.goto(f"{url}/?firm=Birch")
        picture(page, "The neighbourhood of Birch")
        for shown in PAGES.values():
            press(page, "link", shown.title)
            faults = page.get_by_test_id("stException").or_(page.get_by_text("Neo4j refused"))
            expect(faults).to_have_count(0)
            if shown.title == "Cypher":
                expect(page.get_by_text("2 rows")).to_be_visible()
        page.goto("about:blank")
        graph._store.write("MATCH (n) WHERE NOT n:FirmgraphSchema DETACH DELETE n")


def test_wrong_credentials_and_no_server_each_give_one_sentence(lts_server):
    refused = run("query", "RETURN 1", NEO4J_URI=lts_server.uri, NEO4J_PASSWORD="not-this-one")
    absent = run("query", "RETURN 1", NEO4J_URI=f"bolt://127.0.0.1:{free_port()}")
    for result, cause in ((refused, "NEO4J_PASSWORD"), (absent, "cannot be reached")):
        assert result.returncode == 1
        assert cause in result.stderr
        assert len(result.stderr.splitlines()) == 1
    assert "not-this-one" not in refused.stderr
