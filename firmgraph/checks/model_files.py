"""Checks of the pretrained models: which would be used, and whether their files are here."""

import json
import os
import shutil
from pathlib import Path

from huggingface_hub import constants, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from firmgraph import settings
from firmgraph.checks.computer import nearest_existing
from firmgraph.checks.diagnosis import Diagnosis, gigabytes
from firmgraph.llm import defaults
from firmgraph.models.text.roles import BACKBONES
from firmgraph.runtime.hardware import GB, Hardware

# The gigabytes to download, for the models whose size is known without asking the hub.
DOWNLOADS = {
    settings.DEFAULT_ENCODER: 0.48,
    settings.DEFAULT_TAGGER: 0.26,
    BACKBONES["en"]: 0.33,
} | {
    model.name: model.weights
    for model in (*defaults.GPU_MODELS, defaults.SMALL_MODEL, defaults.SMALL_BACKBONE)
}


def hub_cache() -> Path:
    return Path(constants.HF_HUB_CACHE)


def encoder() -> Diagnosis:
    name = settings.encoder_name()
    # sentence-transformers looks for a bare name among its own models.
    if "/" not in name and not _folder(name) and _folder(own := f"sentence-transformers/{name}"):
        name = own
    return files(name, "FIRMGRAPH_ENCODER", is_required=True)


def name_tagger() -> Diagnosis:
    return files(settings.tagger_name(), "FIRMGRAPH_TAGGER")


def role_classifier() -> Diagnosis:
    return files(BACKBONES["en"])


def language_model(hardware: Hardware) -> Diagnosis:
    default = defaults.default_model(hardware)
    name = settings.llm_name() or default.name
    diagnosis = files(name, "FIRMGRAPH_LLM")
    # A named model's weights are taken to be stored in 16 bits, as nearly all are.
    weights = _stored_bytes(name) or DOWNLOADS.get(name, 0) * GB
    needed = weights * hardware.bytes_per_weight / 2
    if name == default.name:
        needed = default.memory_needed(hardware)
    advice = "Set FIRMGRAPH_LLM to a smaller model, or FIRMGRAPH_LLM_URL to an endpoint."
    return _with_memory(diagnosis, needed, hardware, advice)


def backbone(hardware: Hardware) -> Diagnosis:
    default = defaults.default_backbone(hardware)
    needed = default.memory_needed(hardware, training=True)
    return _with_memory(files(default.name), needed, hardware, "Train it on another device.")


def files(name: str, variable: str | None = None, is_required: bool = False) -> Diagnosis:
    """Whether the model is here or can be downloaded. `variable` is the setting that names it."""
    if size := _stored_bytes(name):
        where = "a folder" if _is_folder(name) else "downloaded"
        return Diagnosis("ok", f"{name}: {where}, {gigabytes(size)}.")
    if _is_folder(name) or not _is_hub_name(name):
        found = f"{name} is neither a folder with a model's weights nor a name on Hugging Face."
        return Diagnosis("problem", found, f"Correct {variable}.")
    download = DOWNLOADS.get(name, 0) * GB
    found = f"{name}: not downloaded, {gigabytes(download) if download else 'size unknown'}."
    if constants.HF_HUB_OFFLINE:
        advice = "Unset HF_HUB_OFFLINE for its first use, or copy it into Hugging Face's cache."
    elif download > shutil.disk_usage(nearest_existing(hub_cache())).free:
        advice = f"Free some space at {hub_cache()}, or set HF_HOME to another folder."
    else:
        return Diagnosis("ok", f"{found} Its first use fetches it from Hugging Face.")
    return Diagnosis("problem" if is_required else "warning", found, advice)


def _with_memory(diagnosis: Diagnosis, needed: float, hardware: Hardware, advice: str) -> Diagnosis:
    if needed <= hardware.memory:
        return diagnosis
    shortage = (
        f"It needs about {gigabytes(needed)}, and the {hardware.name} has "
        f"{gigabytes(hardware.memory)}."
    )
    return Diagnosis("warning", f"{diagnosis.found} {shortage}", advice)


def _stored_bytes(name: str) -> int:
    """The size of the model's files. 0 unless all its weights are there."""
    folder = _folder(name)
    if not folder:
        return 0
    weights = [*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")]
    for index in folder.glob("*.safetensors.index.json"):
        shards = json.loads(index.read_bytes())["weight_map"].values()
        weights += [folder / shard for shard in set(shards)]
    if not (weights and all(file.is_file() for file in weights)):
        return 0
    return sum(file.stat().st_size for file in folder.iterdir() if file.is_file())


def _folder(name: str) -> Path | None:
    if _is_folder(name):
        return Path(name)
    config = _is_hub_name(name) and try_to_load_from_cache(name, "config.json", hub_cache())
    return Path(config).parent if isinstance(config, str) else None


def _is_folder(name: str) -> bool:
    # Unlike `Path.is_dir`, this is false for a name that is too long or may not be read.
    return os.path.isdir(name)  # noqa: PTH112


def _is_hub_name(name: str) -> bool:
    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return True
