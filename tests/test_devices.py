"""The choice of device, model and batch size, on hardware that is described or simulated."""

import weakref
from functools import cache
from types import SimpleNamespace

import pytest
import torch

from firmgraph import GraphLLM, InputError, ModelError
from firmgraph.api.demo import models_that_fit
from firmgraph.llm import causal, defaults, local
from firmgraph.llm.budget import GPU_TOKENS, TokenBudget, starting_tokens
from firmgraph.models.graph_llm.config import Config
from firmgraph.runtime import devices, loaded_models
from firmgraph.runtime.hardware import Hardware
from firmgraph.runtime.ray_actors import ActorPlan, plan_actors
from firmgraph.worker import loop

GIB = 2**30
LARGE, MEDIUM = defaults.GPU_MODELS
T4 = Hardware("cuda", int(14.7 * GIB), "emulated", "Tesla T4")
MAC_16 = Hardware("mps", 16 * GIB * 2 // 3, "native")
A100 = Hardware("cuda", 80 * GIB, "native")


@pytest.fixture
def sees(monkeypatch):
    """Makes torch report an accelerator of the given type."""

    def report(device):
        found = device and torch.device(device)
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: found)

    devices._hardware_for.cache_clear()
    yield report
    devices._hardware_for.cache_clear()


def test_a_gpu_that_cannot_compute_is_tried_once_and_left(sees, monkeypatch):
    warnings = []
    monkeypatch.setattr(devices.log, "warning", lambda *parts: warnings.append(parts))
    # It takes every operation, and fails only when a result is read, as CUDA may.
    sees("meta")
    assert [devices.best_device(), devices.best_device()] == ["cpu", "cpu"]
    assert len(warnings) == 1
    assert "meta" in devices.local_hardware().gpu_failure


def test_a_chosen_device_is_used_or_refused(sees, monkeypatch):
    sees("xpu")
    monkeypatch.setattr(devices, "_trial_failure", lambda *_: "no kernel image")
    monkeypatch.setenv("FIRMGRAPH_DEVICE", "CPU")
    assert (devices.best_device(), devices.local_hardware().gpu_failure) == ("cpu", "")
    for name, error, words in (
        ("xpu", ModelError, "no kernel image"),
        ("cuda", ModelError, "no such device"),
        ("gpu", InputError, "one of auto, cpu"),
    ):
        monkeypatch.setenv("FIRMGRAPH_DEVICE", name)
        with pytest.raises(error, match=words):
            devices.best_device()


def test_a_t4_is_described_from_what_torch_reports(sees, monkeypatch):
    sees("cuda")
    card = SimpleNamespace(name=T4.name, total_memory=T4.memory)
    monkeypatch.setattr(devices, "_trial_failure", lambda *_: "")
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda: card)
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation: including_emulation
    )
    assert devices.local_hardware() == T4
    assert devices.fastest_dtype("cuda") == torch.float32
    assert Config.for_this_computer(GraphLLM()).backbone == MEDIUM.name


@pytest.mark.parametrize(
    ("hardware", "model", "backbone"),
    [
        (A100, LARGE, LARGE),
        (Hardware("cuda", 22 * GIB, "native"), LARGE, LARGE),
        (Hardware("mps", 32 * GIB * 2 // 3, "native"), LARGE, LARGE),
        (T4, MEDIUM, MEDIUM),
        (MAC_16, MEDIUM, defaults.SMALL_BACKBONE),
        (Hardware("cuda", 16 * GIB, "none"), defaults.SMALL_MODEL, defaults.SMALL_BACKBONE),
        (Hardware("cpu", 512 * GIB, "native"), defaults.SMALL_MODEL, defaults.SMALL_BACKBONE),
    ],
)
def test_the_defaults_follow_the_hardware(hardware, model, backbone):
    assert defaults.default_model(hardware) == model
    assert defaults.default_backbone(hardware) == backbone


def test_the_demo_leaves_out_what_has_no_room(monkeypatch):
    small_card = Hardware("cuda", 2 * GIB, "native")
    assert models_that_fit(MAC_16) == ["sage", "gat", "graph-llm", "zero-shot"]
    assert models_that_fit(small_card) == ["sage", "gat", "graph-llm"]
    assert models_that_fit(Hardware("cpu", 2 * GIB)) == ["sage", "gat"]
    monkeypatch.setenv("FIRMGRAPH_LLM_URL", "http://127.0.0.1/v1")
    assert "zero-shot" in models_that_fit(small_card)


def test_the_first_batch_leaves_room_for_the_weights():
    qwen_4b = {"weights": 4 * 10**9, "units": 36 * 2560}
    # Autograd saves 4.3 MB a token in this model.
    assert 650 < starting_tokens(T4, **qwen_4b, training=True) < (T4.memory - 8e9) / 4.3e6
    assert starting_tokens(A100, **qwen_4b, training=False) == GPU_TOKENS
    assert starting_tokens(Hardware("cuda", 8 * GIB, "native"), **qwen_4b, training=False) == 0


@pytest.mark.parametrize(
    "message", ["MPS backend out of memory (MPS allocated: 9 GB)", "Invalid buffer size: 9 GB"]
)
def test_batches_shrink_after_apples_error_and_no_other(message):
    def work(batch):
        if len(batch) > 2:
            raise RuntimeError(message)

    assert [len(batch) for batch, _ in TokenBudget(99).run([1] * 4, int, work)] == [2, 2]
    with pytest.raises(RuntimeError, match="size of tensor"):
        list(TokenBudget(99).run([1] * 4, int, lambda _: torch.ones(2) + torch.ones(3)))


def test_a_gpu_holds_one_language_model_at_a_time(backbones, monkeypatch):
    first, second = str(backbones["llama"]), str(backbones["gpt2"])
    gpu = SimpleNamespace(is_gpu=True, device="cpu", bfloat16="emulated")
    monkeypatch.setattr(causal, "local_hardware", lambda: gpu)
    loaded_models.unload_models()
    held = weakref.ref(causal.load_model(first))
    assert held().dtype == torch.bfloat16
    causal.load_model(second)
    assert held() is None
    assert loaded_models.unload_models()


def test_an_idle_worker_unloads_its_model_and_a_busy_one_keeps_it(monkeypatch, tmp_path):
    monkeypatch.setattr(loaded_models, "_caches", [])
    load = loaded_models.unloadable(cache(object))
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, sleep=lambda _: None)
    had_job, was_loaded = iter([True, True, False, False, False]), []

    def run_next_job(_):
        was_loaded.append(bool(load.cache_info().currsize))
        clock.now += loop.IDLE_SECONDS * 0.6
        return next(had_job) and load()

    monkeypatch.setattr(loop, "time", clock)
    monkeypatch.setattr(loop.jobs, "has_open_jobs", lambda _: len(was_loaded) < 5)
    store = SimpleNamespace(workspace=SimpleNamespace(subfolder=lambda _: tmp_path))
    worker = loop.Worker(store, None)
    monkeypatch.setattr(worker, "_run_next_job", run_next_job)
    worker.work(drain=True)
    assert was_loaded == [False, True, True, True, False]


GPU_NODE = {"CPU": 8, "GPU": 2, "accelerator_type:T4": 1}


@pytest.mark.parametrize(
    ("nodes", "device", "plan"),
    [
        ([{}, {"CPU": 16}, {"CPU": 6}], None, ActorPlan(0, 4, 5)),
        ([{"CPU": 2}, {"CPU": 8}], None, ActorPlan(0, 2, 5)),
        ([{"CPU": 4}, GPU_NODE], None, ActorPlan(1, 0, 2, ("T4",))),
        ([GPU_NODE], "cpu", ActorPlan(0, 4, 2)),
        ([{"memory": 1e9}], None, ActorPlan(0, 1, 0)),
        ([{"CPU": 4}], "gpu", ActorPlan(1, 0, 0)),
    ],
)
def test_actors_follow_the_nodes(nodes, device, plan):
    assert plan_actors(nodes, device) == plan


def test_the_model_and_its_chunks_follow_where_the_work_runs(monkeypatch, tmp_path):
    monkeypatch.setattr(local, "parallel_hardware", lambda: A100)
    assert local.LocalModel(None, tmp_path).name == LARGE.name
    assert len(local._chunks(["a"] * local.GPU_CHUNK_SIZE)) == 1
