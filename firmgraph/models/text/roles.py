"""In what role a sentence names a firm: a small classifier, for reports and for profiles.

It is the default encoder with low-rank adapters (LoRA, Hu et al. 2021) and a linear head, which
`make roles` trains on model-written sentences. Names are masked, so only the wording counts.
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
BACKBONE = DEFAULT_ENCODER
# Of its twelve. The last ones serve the whole sentence's embedding.
LAYERS = 9
WEIGHTS = Path(__file__).with_name("roles.safetensors")
# It stands for every name. It is one token, which the backbone knows to be a firm.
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
        own = "本公司" if HAN_CHARACTER.search(text) else "our company"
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
        text += "" if text[-1:] in " " else " "
        starts.append(len(text))
        text += MASK + part
    return text, starts


def load_backbone() -> tuple[Any, Any]:
    return load_pretrained(BACKBONE, "AutoModel", num_hidden_layers=LAYERS)


def _classify(texts: list[str]) -> Iterator[dict[str, bytes]]:
    for first in range(0, len(texts), TEXTS_PER_COMMIT):
        batch = texts[first : first + TEXTS_PER_COMMIT]
        tokenizer, backbone, head = _load()
        inputs, starts = zip(*map(model_input, batch), strict=True)
        outputs = token_outputs(tokenizer, backbone, inputs, "Judging roles")
        results = {}
        for text, of_text, (tokens, states) in zip(batch, starts, outputs, strict=True):
            # A name that lies beyond what the backbone reads has no role.
            rows = np.tile(np.eye(1, len(ROLES), dtype=np.float32), (len(of_text), 1))
            for row, token in zip(rows, map(tokens.char_to_token, of_text), strict=True):
                if token is not None:
                    row[:] = softmax(head["weight"] @ states[token] + head["bias"])
            results[text] = rows.tobytes()
        yield results


@cache
def _version() -> str:
    return hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()


@cache
def _load() -> tuple[Any, Any, dict[str, Floats]]:
    """The tokenizer, the backbone with the adapters added to its weights, and the head."""
    from safetensors.torch import load_file

    tokenizer, backbone = load_backbone()
    arrays = {name: array.float() for name, array in load_file(WEIGHTS).items()}
    for name, layer in backbone.named_modules():
        if f"{name}.up" in arrays:
            update = arrays[f"{name}.up"] @ arrays[f"{name}.down"]
            layer.weight.data += update.to(layer.weight.device)
    return (
        tokenizer,
        backbone,
        {name: arrays[f"head.{name}"].numpy() for name in ("weight", "bias")},
    )
