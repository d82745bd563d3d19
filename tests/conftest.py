"""Real servers of the tests' own, in a home folder whose name has a space and Chinese in it."""

import http.server
import os
import re
import shutil
import threading
from contextlib import ExitStack

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from llm_server import ScriptedServer
from support import TOKEN, serving
from tiny_backbones import TinyBackbones

import firmgraph
from firmgraph.api.demo import SAMPLE
from firmgraph.graph.server import CONFIGURATION, PrivateServer
from firmgraph.models.text.encoder import Encoder
from firmgraph.runtime.ports import free_port
from firmgraph.settings import DEFAULT_ENCODER

pytest_plugins = ["browsing"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


# The tests' servers are short-lived, so optimised code and fresh plans would never pay back.
# Without the optimiser, Java leaves too little room for compiled code, and then interprets.
# Their jars are checked by hash, so Java need not verify each class as well.
JAVA_OPTIONS = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
SERVER_SETTINGS = {
    "dbms.cypher.min_replan_interval": "1h",
    "server.memory.query_cache.per_db_cache_num_entries": "5000",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Order the tests so that no process waits for another, or repeats its costly set-up.

    One process runs the demo and the tests that read it. Tests of a trained copy come later, when
    the demo has its models. A restarted server is slow at first, so restarts come after those.
    """

    def stage(item):
        if "demo_url" in item.fixturenames:
            return "demo"
        if item.get_closest_marker("restarts_server"):
            return "restarts"
        if "trained" in item.fixturenames:
            return "trained"
        return "database" if {"graph", "frozen"} & {*item.fixturenames} else "no database"

    stages = ["demo", "database", "trained", "restarts", "no database"]
    items.sort(key=lambda item: stages.index(stage(item)))
    for item in items:
        own_process = stage(item) in ("demo", "restarts")
        # A file's tests stay together, because they share fixtures and loaded models.
        group = stage(item) if own_process else f"{stage(item)} {item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home") / "my 供应链"
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if re.match("NEO4J_|FIRMGRAPH_(LLM|WORKSPACE|ENC|DEVICE|RAY)", name):
                patch.delenv(name)
        patch.setenv("FIRMGRAPH_HOME", str(folder))
        patch.setenv("FIRMGRAPH_TOKEN", TOKEN)
        patch.delenv("FIRMGRAPH_SEC_IDENTITY", raising=False)
        patch.setenv("JAVA_TOOL_OPTIONS", JAVA_OPTIONS)
        for name, value in SERVER_SETTINGS.items():
            patch.setitem(CONFIGURATION, name, value)
        yield folder
    for server in folder.glob("workspaces/*/neo4j"):
        PrivateServer(server).stop(seconds=0)


@pytest.fixture
def graph():
    """The default workspace, emptied. It is also the one that `run` uses."""
    with firmgraph.connect() as opened:
        opened._store.write("MATCH (n) WHERE NOT n:FirmgraphSchema DETACH DELETE n")
        shutil.rmtree(opened.workspace.subfolder("models"))
        (opened.workspace.subfolder("cache") / "replies.sqlite").unlink(missing_ok=True)
        yield opened


@pytest.fixture
def write(tmp_path):
    def write_file(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write_file


class SampleModels:
    """The sample's trained models and embeddings, made once for all the processes of a run."""

    def __init__(self, folder):
        self.folder = folder
        self.lock = FileLock(folder.with_suffix(".lock"))

    def save_from(self, workspace):
        if not self.folder.exists():
            self._copy(workspace, self.folder)

    def copy_to(self, workspace):
        self._copy(self.folder, workspace)

    def _copy(self, source, target):
        for name in ("models", "cache"):
            shutil.copytree(source / name, target / name, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def sample_models(tmp_path_factory, worker_id):
    own = tmp_path_factory.getbasetemp()
    return SampleModels((own if worker_id == "master" else own.parent) / "sample-models")


@pytest.fixture(scope="session")
def encoder(sample_models, tmp_path_factory):
    """The default encoder, with the sample's embeddings if they have been made."""
    folder = tmp_path_factory.mktemp("encoder")
    with sample_models.lock:
        if sample_models.folder.exists():
            sample_models.copy_to(folder)
    (folder / "cache").mkdir(exist_ok=True)
    return Encoder(DEFAULT_ENCODER, folder / "cache")


@pytest.fixture(scope="session")
def demo_url(home, sample_models):
    """`firmgraph demo` as a user runs it. Nothing listens at NEO4J_URI, which it must not use."""
    command = ("-m", "firmgraph", "demo", "--no-browser", "--no-worker", "--port")
    with ExitStack() as stack:
        with sample_models.lock:
            url = stack.enter_context(
                serving(*command, NEO4J_URI=f"bolt://127.0.0.1:{free_port()}")
            )
            sample_models.save_from(home / "workspaces" / "demo")
        yield url


@pytest.fixture(scope="session")
def demo(demo_url):
    """The trained sample. Tests only read it."""
    with firmgraph.connect("demo") as opened:
        yield opened


@pytest.fixture
def trained(graph, sample_models):
    """A trained sample that a test may change. Its models are the demo's, if that has run."""
    graph.ingest(SAMPLE)
    with sample_models.lock:
        if sample_models.folder.exists():
            sample_models.copy_to(graph.workspace.folder)
        else:
            graph.train()
            sample_models.save_from(graph.workspace.folder)
    return graph


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    """The folders of tiny language models with random weights, by their kind of architecture."""
    return TinyBackbones(tmp_path_factory.mktemp("backbones"))


@pytest.fixture
def in_float32(monkeypatch):
    """In bfloat16, rounding would hide a fault."""
    import torch

    from firmgraph.llm import causal, prefix_cache

    loaded = (causal.load_model, prefix_cache._shared_cache)
    monkeypatch.setattr(causal, "fastest_dtype", lambda device: torch.float32)
    for cached in loaded:
        cached.cache_clear()
    yield
    for cached in loaded:
        cached.cache_clear()


@pytest.fixture
def endpoint(monkeypatch):
    with ScriptedServer() as server:
        monkeypatch.setenv("FIRMGRAPH_LLM_URL", server.url)
        monkeypatch.setenv("FIRMGRAPH_LLM", "scripted")
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def app_url(home):
    """`streamlit run app.py`, on the default workspace."""
    command = ("-m", "streamlit", "run", "app.py", "--server.headless=true", "--server.port")
    with serving(*command) as url:
        yield url


@pytest.fixture
def cut_off_server():
    """The address of a server that promises a file, and hangs up halfway through it."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for name, value in (
                ("Content-Length", 1000),
                ("ETag", "1"),
                ("X-Repo-Commit", "1" * 40),
            ):
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"the j")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
