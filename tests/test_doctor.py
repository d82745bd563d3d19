"""`firmgraph doctor`, on a sound computer and on a broken one."""

import json
import shutil
from types import SimpleNamespace

import pytest
import torch
from click.testing import CliRunner
from huggingface_hub import constants
from llm_providers import answer
from llm_server import completion

import firmgraph
from firmgraph.checks import computer, model_files, services
from firmgraph.cli.main import firmgraph as command
from firmgraph.graph.store import SCHEMA_VERSION
from firmgraph.runtime.hardware import GB, Hardware
from firmgraph.runtime.ports import free_port
from firmgraph.settings import Workspace


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """A folder in which nothing is set up or downloaded."""
    monkeypatch.setenv("FIRMGRAPH_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("FIRMGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    return tmp_path


def test_a_fresh_computer_is_sound_and_left_as_it_was(fresh):
    result = CliRunner().invoke(command, ["doctor"], env={"COLUMNS": "500"})
    assert result.exit_code == 0
    assert "dslim/distilbert-NER: not downloaded" in result.stdout
    assert "not set up yet" in result.stdout
    assert list(fresh.iterdir()) == []


def test_a_model_that_never_stops_thinking_or_wants_a_key_is_a_problem(
    fresh, endpoint, monkeypatch
):
    for reply, found in (
        (lambda body, _: answer(body, 10**6, "reasoning_tokens"), "did not finish"),
        (lambda *_: (401, {}, {}), "wants a key"),
    ):
        endpoint.reply = reply
        with pytest.raises(firmgraph.ModelError, match=found):
            services.endpoint()
    monkeypatch.setenv("FIRMGRAPH_LLM_KEY", "old")
    with pytest.raises(firmgraph.ModelError, match="refused the key"):
        services.endpoint()


def test_everything_broken_is_reported_without_a_secret(fresh, endpoint, monkeypatch):
    (fresh / "home").write_text("a file")
    endpoint.reply = lambda *_: (404, {}, {"error": {"message": "no route for key-1 and query-2"}})
    for name, value in {
        "FIRMGRAPH_DEVICE": "abacus",
        "FIRMGRAPH_ENCODER": str(fresh / "gone"),
        "FIRMGRAPH_LLM_URL": f"{endpoint.url}?code=query-2",
        "FIRMGRAPH_LLM_KEY": "key-1",
        "NEO4J_URI": f"bolt://me:inside-3@127.0.0.1:{free_port()}",
        "NEO4J_PASSWORD": "password-4",
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delattr(torch, "version")
    result = CliRunner().invoke(command, ["doctor", "--format", "json"])
    problems = {r["check"]: r for r in json.loads(result.stdout) if r["status"] == "problem"}
    assert isinstance(result.exception, firmgraph.FirmgraphError)
    assert list(problems) == ["device", "torch", "encoder", "endpoint", "home folder", "neo4j"]
    assert all(row["advice"] for row in problems.values())
    assert "no route for … and …" in problems["endpoint"]["found"]
    assert not any(secret in result.output for secret in ("inside-3", "password-4"))


def test_a_wrong_tagger_is_traced_to_its_setting(monkeypatch, tmp_path):
    monkeypatch.setenv("FIRMGRAPH_TAGGER", str(tmp_path))
    assert model_files.name_tagger().advice == "Correct FIRMGRAPH_TAGGER."


def test_an_endpoints_features_are_reported(endpoint):
    endpoint.reply = lambda *_: completion("Yes", {"Yes": -0.1, "No": -2.0})
    assert services.endpoint()[:2] == ("ok", "It answers. It gives token probabilities.")
    endpoint.reply = lambda *_: completion("Yes")
    assert services.endpoint().status == "warning"


def test_a_half_downloaded_model_is_not_downloaded(fresh, monkeypatch):
    repository = fresh / "hub" / "models--acme--big"
    snapshot = repository / "snapshots" / ("1" * 40)
    snapshot.mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("1" * 40)
    index = {"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}
    for name in ("config.json", "model.safetensors.index.json", "1.safetensors"):
        (snapshot / name).write_text(json.dumps(index))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert model_files.files("acme/big")[:2] == (
        "warning",
        "acme/big: not downloaded, size unknown.",
    )
    (snapshot / "2.safetensors").write_text("weights")
    assert model_files.files("acme/big").status == "ok"


def test_too_little_room_and_an_unused_gpu_are_reported(fresh, monkeypatch):
    assert "It needs about" in model_files.language_model(Hardware("cuda", 2 * GB, "native")).found
    assert computer.device(Hardware("cpu", GB, gpu_failure="no kernel image")).status == "warning"
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert computer.torch_build().status == "warning"
    for free, status in ((GB, "warning"), (1000, "problem")):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: SimpleNamespace(free=free))
        assert computer.disk(fresh / "home", "FIRMGRAPH_HOME").status == status


def test_a_running_server_is_read_and_not_upgraded(graph, monkeypatch):
    set_version = "MATCH (s:FirmgraphSchema) SET s.version = $version"
    assert services.neo4j(graph.workspace).found.endswith(f"schema version {SCHEMA_VERSION}.")
    try:
        for version, status in ((SCHEMA_VERSION - 1, "warning"), (SCHEMA_VERSION + 1, "problem")):
            graph._store.write(set_version, version=version)
            assert services.neo4j(graph.workspace).status == status
            assert graph._store.schema_version() == version
    finally:
        graph._store.write(set_version, version=SCHEMA_VERSION)
    monkeypatch.setenv("NEO4J_URI", graph.server_status()["uri"])
    monkeypatch.setenv("NEO4J_PASSWORD", "not the password")
    with pytest.raises(firmgraph.StoreError, match="refused the user name or the password"):
        services.neo4j(Workspace.choose())
