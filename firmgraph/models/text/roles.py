"""In what role a sentence names a firm: a small classifier, for reports and for profiles.

It is a pretrained encoder with low-rank adapters (LoRA) and a linear head, which `make roles`
trains on model-written sentences. Names are masked, so only the wording counts.
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from firmgraph.domain.relations import Role
from firmgraph.models.text.pretrained import load_pretrained, token_outputs
from firmgraph.names.language import HAN_CHARACTER
from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.disk_cache import disk_cached
from firmgraph.settings import DEFAULT_ENCODER

# What a named firm is to the firm that the text is about. None is nothing, or no longer.
ROLES = (
    None,
    Role.SUPPLIER,
    Role.CUSTOMER,
    Role.COMPETITOR,
    Role.PARTNER,
    Role.OWNER,
    Role.SUBSIDIARY,
)
# The English one is a distilled RoBERTa, which tells who sells to whom far better than the other.
BACKBONES = {"en": "cross-encoder/nli-MiniLM2-L6-H768", "zh": DEFAULT_ENCODER}
# It stands for every name. The backbones know it to be a firm.
MASK = "Siemens"
# Of a longer text, this much is read before the first name.
CONTEXT_CHARACTERS = 400
TEXTS_PER_COMMIT = 512
# In a masked text, it marks the names that are asked about.
_MARK = "\ue000"

Span = tuple[int, int]


class Passage(NamedTuple):
    """A sentence, the names in it to judge, in order, and those of the firm that it is about."""

    text: str
    names: Sequence[Span]
    own_names: Sequence[Span] = ()

    def masked(self) -> str:
        """The text with a mark for each name, and the same words for any name of its own firm."""
        text = self.text.replace(_MARK, " ")
        own = "本公司" if language_of(text) == "zh" else "our company"
        replacements = dict.fromkeys(self.own_names, own) | dict.fromkeys(self.names, _MARK)
        for (start, end), replacement in sorted(replacements.items(), reverse=True):
            text = text[:start] + replacement + text[end:]
        return text[max(0, text.find(_MARK) - CONTEXT_CHARACTERS) :]


def role_probabilities(
    passages: Sequence[Passage], cache_folder: Path | None = None
) -> list[Floats]:
    """For each passage, a row for each of its names with the probability of each of ROLES."""
    texts = [passage.masked() for passage in passages]
    if cache_folder:
        found = disk_cached(cache_folder / "roles.sqlite", _version(), texts, _classify)
    else:
        results = {
            text: rows for batch in _classify(list(set(texts))) for text, rows in batch.items()
        }
        found = [results[text] for text in texts]
    return [np.frombuffer(rows, np.float32).reshape(-1, len(ROLES)) for rows in found]


def model_input(masked: str) -> tuple[str, list[int]]:
    """The text that the backbone reads, and where each name begins in it."""
    first, *parts = masked.split(_MARK)
    text, starts = first, []
    for part in parts:
        # Without a space, the mask would be split into other tokens, as it would after Chinese.
        text += "" if text[-1:] in " (" else " "
        starts.append(len(text))
        text += MASK + part
    return text, starts


def language_of(text: str) -> str:
    return "zh" if HAN_CHARACTER.search(text) else "en"


def weights_file(language: str) -> Path:
    return Path(__file__).with_name(f"roles_{language}.safetensors")


def _classify(texts: list[str]) -> Iterator[dict[str, bytes]]:
    for language in BACKBONES:
        of_language = [text for text in texts if language_of(text) == language]
        for first in range(0, len(of_language), TEXTS_PER_COMMIT):
            yield dict(_classify_batch(language, of_language[first : first + TEXTS_PER_COMMIT]))


def _classify_batch(language: str, texts: list[str]) -> Iterator[tuple[str, bytes]]:
    tokenizer, backbone, head = _load(language)
    inputs, starts = zip(*map(model_input, texts), strict=True)
    outputs = token_outputs(tokenizer, backbone, inputs, "Judging roles")
    for text, of_text, (tokens, states) in zip(texts, starts, outputs, strict=True):
        # A name that lies beyond what the backbone reads has no role.
        rows = np.tile(np.eye(1, len(ROLES), dtype=np.float32), (len(of_text), 1))
        for row, token in zip(rows, map(tokens.char_to_token, of_text), strict=True):
            if token is not None:
                row[:] = softmax(head["weight"] @ states[token] + head["bias"])
        yield text, rows.tobytes()


@cache
def _version() -> str:
    weights = b"".join(weights_file(language).read_bytes() for language in BACKBONES)
    return hashlib.sha256(weights).hexdigest()


@cache
def _load(language: str) -> tuple[Any, Any, dict[str, Floats]]:
    """The tokenizer, the backbone with the adapters added to its weights, and the head."""
    from safetensors.torch import load_file

    tokenizer, backbone = load_pretrained(BACKBONES[language], "AutoModel")
    arrays = {name: array.float() for name, array in load_file(weights_file(language)).items()}
    for name, layer in backbone.named_modules():
        if f"{name}.up" in arrays:
            update = arrays[f"{name}.up"] @ arrays[f"{name}.down"]
            layer.weight.data += update.to(layer.weight.device)
    head = {name: arrays[f"head.{name}"].numpy() for name in ("weight", "bias")}
    return tokenizer, backbone, head
