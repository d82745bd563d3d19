"""A disk cache of the language model's scores, so that an interrupted run repeats no prompt."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from firmgraph.models.graph_llm import frozen_llm
from firmgraph.models.graph_llm.prompts import INSTRUCTIONS, Prompt
from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.cluster import parallel_map
from firmgraph.runtime.disk_cache import disk_cached
from firmgraph.runtime.progress import progress

# At least this many are scored between two saves. Prompts that share a prefix stay together.
PROMPTS_PER_PART = 128


def cached_scores(
    backbone: str, projector: Mapping[str, Floats], prompts: Sequence[Prompt], cache_folder: Path
) -> Floats:
    """The score of each prompt. Those that are not cached are computed in parallel parts."""
    keys = [f"{prompt.prefix.digest} {prompt.suffix.digest}" for prompt in prompts]
    by_key = dict(zip(keys, prompts, strict=True))

    def compute(missing: list[str]) -> Iterator[dict[str, bytes]]:
        parts: list[list[str]] = []
        for _, same_prefix in groupby(sorted(missing), lambda key: by_key[key].prefix.digest):
            if not parts or len(parts[-1]) >= PROMPTS_PER_PART:
                parts.append([])
            parts[-1] += same_prefix
        score_part = partial(frozen_llm.scores, backbone, projector)
        results = parallel_map(score_part, [[by_key[key] for key in part] for part in parts])
        with progress(f"Asking {backbone}", total=len(missing), unit="prompt") as bar:
            for part, scores in zip(parts, results, strict=True):
                yield {key: score.tobytes() for key, score in zip(part, scores, strict=True)}
                bar.update(len(part))

    weights_hash = hashlib.sha256(b"".join(projector[name].tobytes() for name in sorted(projector)))
    scope = f"{backbone} {weights_hash.hexdigest()} {INSTRUCTIONS}"
    encoded = disk_cached(cache_folder / "replies.sqlite", scope, keys, compute)
    return np.frombuffer(b"".join(encoded), np.float32).copy()
