"""The same results from a real Ray cluster."""

import os
import signal
import subprocess
import sys

import pytest
from support import ROOT, rows, table

import firmgraph
from firmgraph import InputError, ModelError
from firmgraph.models.text.encoder import Encoder
from firmgraph.runtime.cluster import parallel_hardware, parallel_map, using_ray
from firmgraph.runtime.ports import free_port


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # Despite its name, this keeps Ray to loopback. It is read when Ray is first imported.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("PYTHONPATH", str(ROOT / "tests"))
        command = [sys.executable, ROOT / "tests" / "ray_cluster.py"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as head:
            yield head.stdout.readline().decode().strip()
            sys.modules["ray"].shutdown()


class Mortal:
    """Does the real work, but its first actor is killed at the second part."""

    def __init__(self, work, mark):
        self.work, self.mark, self.parts = work, mark, 0

    def __call__(self, part):
        self.parts += 1
        if self.parts == 2 and not self.mark.exists():
            self.mark.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return self.work(part)


def test_scores_equal_one_process_alone_and_survive_a_killed_actor(
    trained, address, tmp_path, monkeypatch
):
    edges = "MATCH (a)-[p:PREDICTED]->(b) RETURN a.id, b.id, p.probability ORDER BY a.id, b.id"
    monkeypatch.setattr("firmgraph.pipeline.inference.PAIRS_PER_PART", 2)
    pairs = table("firm_a,firm_b", "asml,tsmc", "tsmc,asml", "nestle,asml", "kla,nvidia")
    alone, written = rows(trained.score(pairs)), rows(trained.query(edges))
    mark = tmp_path / "killed"
    monkeypatch.setattr(
        "firmgraph.pipeline.inference.parallel_map",
        lambda w, p, _: parallel_map(Mortal(w, mark), p),
    )
    with firmgraph.connect(ray=address) as on_cluster:
        assert rows(on_cluster.score(pairs)) == alone
    assert int(mark.read_text()) != os.getpid()
    assert rows(trained.query(edges)) == written


def test_embeddings_equal_one_process_alone(address, tmp_path, monkeypatch):
    texts, name = ["Makes chips.", "生產水泥"], firmgraph.settings.DEFAULT_ENCODER
    alone = Encoder(name, tmp_path / "a").encode(texts)
    monkeypatch.setattr("firmgraph.models.text.encoder.load_model", None)
    monkeypatch.setattr("firmgraph.runtime.devices.local_hardware", None)
    with using_ray(address):
        assert parallel_hardware().device == "cpu"
        assert Encoder(name, tmp_path / "b").encode(texts) == pytest.approx(alone, abs=0.002)


def fail(part):
    raise ModelError(f"{part} is missing.")


def test_an_actors_error_arrives_as_it_is(address):
    with using_ray(address), pytest.raises(ModelError, match=r"^a is missing\.$"):
        list(parallel_map(fail, ["a"]))


def test_a_missing_node_is_waited_for_but_not_for_ever(address, monkeypatch):
    monkeypatch.setenv("FIRMGRAPH_RAY_DEVICE", "gpu")
    monkeypatch.setattr("firmgraph.runtime.ray_actors.SCALE_UP_MINUTES", 0)
    monkeypatch.setattr("firmgraph.runtime.ray_actors.POLL_SECONDS", 0)
    with using_ray(address), pytest.raises(ModelError, match="has no GPU, and started no node"):
        list(parallel_map(str, ["a"]))


def test_an_address_where_nothing_listens_is_refused_at_once():
    with (
        using_ray(f"127.0.0.1:{free_port()}"),
        pytest.raises(ModelError, match="could not be used"),
    ):
        list(parallel_map(str, ["a"]))


def test_no_cluster_is_started_unasked():
    with pytest.raises(InputError, match="running Ray cluster"):
        firmgraph.connect(ray="local")
