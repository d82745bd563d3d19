"""Profiles to unit vectors: read whole, and cached by text and model."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from firmgraph.domain import Firm
from firmgraph.errors import ModelError
from firmgraph.models.matrices import Floats, unit_rows
from firmgraph.progress import log, progress

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

TEXTS_PER_COMMIT = 512
WINDOWS_PER_BATCH = 32


class Encoder:
    def __init__(self, name: str, cache_folder: Path) -> None:
        self.name = name
        self.cache_folder = cache_folder

    def firm_vectors(self, firms: Sequence[Firm]) -> Floats:
        """The mean over each firm's profiles; zero for a firm that has none."""
        # The empty text fixes the width when no firm has a profile.
        texts = self.encode([profile for firm in firms for profile in firm.profiles] or [""])
        owners = [i for i, firm in enumerate(firms) for _ in firm.profiles]
        return unit_sums(texts[: len(owners)], owners, len(firms))

    def encode(self, texts: Sequence[str]) -> Floats:
        self.cache_folder.mkdir(parents=True, exist_ok=True)
        keys = [hashlib.sha256(f"{self.name}\0{text}".encode()).digest() for text in texts]
        with closing(sqlite3.connect(self.cache_folder / "embeddings.sqlite", timeout=60)) as db:
            db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            found: dict[bytes, bytes] = {}
            for key in keys:
                found.update(db.execute("SELECT key, vector FROM vectors WHERE key = ?", (key,)))
            missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
            for computed in self._compute(missing):
                with db:
                    db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", computed.items())
                found.update(computed)
        return np.stack([np.frombuffer(found[key], np.float32) for key in keys])

    def _compute(self, texts: dict[bytes, str]) -> Iterator[dict[bytes, bytes]]:
        if not texts:
            return
        model = load_model(self.name)
        keys = list(texts)
        with progress("Embedding profiles", total=len(keys), unit="text") as bar:
            for start in range(0, len(keys), TEXTS_PER_COMMIT):
                group = keys[start : start + TEXTS_PER_COMMIT]
                vectors = embed_whole(model, [texts[key] for key in group])
                yield {key: vector.tobytes() for key, vector in zip(group, vectors, strict=True)}
                bar.update(len(group))


@cache
def load_model(name: str) -> "SentenceTransformer":
    log.info("Loading the encoder %s", name)
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging as transformers_logging

    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        model = SentenceTransformer(name)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise ModelError(f"The encoder {name} could not be loaded: {cause}") from error
    # bfloat16 is several times slower than float32 where the hardware has to emulate it.
    cpu = torch.cpu.get_capabilities()
    native = {
        "cpu": cpu.get("avx512_bf16") or cpu.get("amx_bf16"),
        "cuda": torch.cuda.is_available() and torch.cuda.is_bf16_supported(False),
    }
    return model.to(torch.bfloat16).eval() if native.get(model.device.type) else model.eval()


def embed_whole(model: "SentenceTransformer", texts: list[str]) -> Floats:
    """Cut each text into windows that the model can read, and weight them by their length."""
    import torch

    tokens = model.tokenizer(
        texts, truncation=True, max_length=model.max_seq_length, return_overflowing_tokens=True
    )
    windows = tokens["input_ids"]
    lengths = np.array([len(window) for window in windows], np.float32)
    order = np.argsort(lengths, kind="stable")
    batches = []
    for start in range(0, len(order), WINDOWS_PER_BATCH):
        ids = [windows[i] for i in order[start : start + WINDOWS_PER_BATCH]]
        batch = model.tokenizer.pad({"input_ids": ids}, return_tensors="pt").to(model.device)
        with torch.inference_mode():
            batches.append(model(dict(batch))["sentence_embedding"].float().cpu().numpy())
    owners = np.array(tokens["overflow_to_sample_mapping"])[order]
    return unit_sums(np.concatenate(batches) * lengths[order, None], owners.tolist(), len(texts))


def unit_sums(vectors: Floats, owners: list[int], count: int) -> Floats:
    sums = np.zeros((count, vectors.shape[1]), np.float32)
    np.add.at(sums, np.array(owners, np.int64), vectors)
    return unit_rows(sums)
