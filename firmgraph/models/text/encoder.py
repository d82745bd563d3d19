"""Embeds profiles of any length as unit vectors, which are cached by text and model."""

import os
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from firmgraph.domain.firms import Firm
from firmgraph.models.linalg.matrices import l2_normalise_rows
from firmgraph.models.text.pretrained import loading
from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.cluster import parallel_map
from firmgraph.runtime.disk_cache import disk_cached
from firmgraph.runtime.folder_digest import folder_digest
from firmgraph.runtime.progress import log, progress

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

TEXTS_PER_COMMIT = 512
# Windows per batch. A CPU's batch is small enough to stay in its cache.
CPU_BATCH_SIZE = 12
GPU_BATCH_SIZE = 128


class Encoder:
    """A sentence-transformers model behind a disk cache. It is loaded only on a cache miss."""

    def __init__(self, name: str, cache_folder: Path) -> None:
        self.name = name
        self.cache_folder = cache_folder

    @property
    def identity(self) -> str:
        """What its vectors depend on: its name and, for a folder, the contents of its files."""
        folder = Path(self.name)
        # Unlike `Path.is_dir`, this is false for a name that is too long or may not be read.
        if not os.path.isdir(folder):  # noqa: PTH112
            return self.name
        return f"{self.name} {folder_digest(folder, self.cache_folder)}"

    def firm_vectors(self, firms: Sequence[Firm]) -> Floats:
        """The normalised mean of each firm's profile embeddings; zero for a firm that has none."""
        # The empty text fixes the width when no firm has a profile.
        vectors = self.encode([profile for firm in firms for profile in firm.profiles] or [""])
        firm_indices = [i for i, firm in enumerate(firms) for _ in firm.profiles]
        return _normalised_group_sums(vectors[: len(firm_indices)], firm_indices, len(firms))

    def encode(self, texts: Sequence[str]) -> Floats:
        file = self.cache_folder / "embeddings.sqlite"
        identity = self.identity
        vectors = disk_cached(file, identity, texts, partial(self._embed_in_batches, identity))
        return np.stack([np.frombuffer(vector, np.float32) for vector in vectors])

    def _embed_in_batches(self, identity: str, texts: list[str]) -> Iterator[dict[str, bytes]]:
        batches = [texts[i : i + TEXTS_PER_COMMIT] for i in range(0, len(texts), TEXTS_PER_COMMIT)]
        with progress("Embedding profiles", total=len(texts), unit="text") as bar:
            for vectors in parallel_map(partial(self._embed_batch, identity), batches):
                yield vectors
                bar.update(len(vectors))

    def _embed_batch(self, identity: str, texts: list[str]) -> dict[str, bytes]:
        vectors = embed_in_windows(load_model(self.name, identity), texts)
        return {text: vector.tobytes() for text, vector in zip(texts, vectors, strict=True)}


@cache
def load_model(name: str, identity: str = "") -> "SentenceTransformer":
    """The model, loaded once for each identity that it has had."""
    log.info("Loading the encoder %s", name)
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging as transformers_logging

    from firmgraph.runtime.devices import best_device, fastest_dtype

    transformers_logging.disable_progress_bar()
    device = best_device()
    # On a CPU, fused attention is slower than eager attention for short windows.
    attention = {"attn_implementation": "eager"} if device == "cpu" else {}
    with loading(f"The encoder {name}"):
        model = SentenceTransformer(name, device=device, model_kwargs=attention)
    return model.to(fastest_dtype(device)).eval()


def embed_in_windows(model: "SentenceTransformer", texts: list[str]) -> Floats:
    """Embeds each text without truncation, as the length-weighted mean of its windows."""
    import torch

    tokens = model.tokenizer(
        texts, truncation=True, max_length=model.max_seq_length, return_overflowing_tokens=True
    )
    windows = tokens["input_ids"]
    lengths = np.array([len(window) for window in windows], np.float32)
    order = np.argsort(lengths, kind="stable")
    parts = []
    batch_size = CPU_BATCH_SIZE if model.device.type == "cpu" else GPU_BATCH_SIZE
    for start in range(0, len(order), batch_size):
        ids = [windows[i] for i in order[start : start + batch_size]]
        batch = model.tokenizer.pad({"input_ids": ids}, return_tensors="pt").to(model.device)
        with torch.inference_mode():
            parts.append(model(dict(batch))["sentence_embedding"].float().cpu().numpy())
    text_indices = np.array(tokens["overflow_to_sample_mapping"])[order]
    return _normalised_group_sums(
        np.concatenate(parts) * lengths[order, None], text_indices.tolist(), len(texts)
    )


def _normalised_group_sums(vectors: Floats, group_indices: list[int], group_count: int) -> Floats:
    """Sums the vectors of each group, and scales each sum to unit length."""
    sums = np.zeros((group_count, vectors.shape[1]), np.float32)
    np.add.at(sums, np.array(group_indices, np.int64), vectors)
    return l2_normalise_rows(sums)
