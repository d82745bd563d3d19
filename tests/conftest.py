"""Real servers of the tests' own, in a home folder whose name has a space and Chinese in it."""

import http.server
import os
import shutil
import threading

import pytest
from hypothesis import HealthCheck, settings
from llm_server import ScriptedServer
from support import serving

import firmgraph
from firmgraph.api.demo import SAMPLE
from firmgraph.graph.server import PrivateServer
from firmgraph.runtime.ports import free_port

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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of two processes, only one has to train the demo."""
    for item in items:
        item.add_marker(
            pytest.mark.xdist_group("demo" if "demo_url" in item.fixturenames else "rest")
        )


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home") / "my 供应链"
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("NEO4J_", "FIRMGRAPH_LLM", "FIRMGRAPH_WORKSPACE", "FIRMGRAPH_ENC")):
                patch.delenv(name)
        patch.setenv("FIRMGRAPH_HOME", str(folder))
        yield folder
    for server in folder.glob("workspaces/*/neo4j"):
        PrivateServer(server).stop()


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


@pytest.fixture(scope="session")
def demo_url(home):
    """`firmgraph demo` as a user runs it. Nothing listens at NEO4J_URI, which it must not use."""
    with serving(
        "-m",
        "firmgraph",
        "demo",
        "--no-browser",
        "--no-worker",
        "--port",
        NEO4J_URI=f"bolt://127.0.0.1:{free_port()}",
    ) as url:
        yield url


@pytest.fixture(scope="session")
def demo(demo_url):
    """The trained sample. Tests only read it."""
    with firmgraph.connect("demo") as opened:
        yield opened


@pytest.fixture
def trained(graph, demo):
    """A copy of the trained sample that a test may change."""
    for name in ("models", "cache"):
        shutil.copytree(
            demo.workspace.folder / name, graph.workspace.folder / name, dirs_exist_ok=True
        )
    graph.ingest(SAMPLE)
    return graph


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
