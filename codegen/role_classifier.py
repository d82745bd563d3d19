"""Trains the classifier of `firmgraph/models/text/roles.py`, and writes its weights beside it.

Each line of `role_sentences/*.txt` is a model-written sentence about invented firms, in which
`{Name|s}` marks a name and its role.
"""

import random
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from firmgraph.domain.relations import Role
from firmgraph.models.text import roles
from firmgraph.models.text.pretrained import MAX_TOKENS, load_pretrained
from firmgraph.models.text.roles import ROLES, Passage
from firmgraph.runtime.console import run_program
from firmgraph.runtime.devices import fastest_dtype
from firmgraph.runtime.progress import progress

SENTENCES = Path(__file__).with_name("role_sentences")
LABELS = {
    "n": None,
    "s": Role.SUPPLIER,
    "c": Role.CUSTOMER,
    "k": Role.COMPETITOR,
    "p": Role.PARTNER,
    "o": Role.OWNER,
    "d": Role.SUBSIDIARY,
}
# The English sentences help the Chinese classifier too, which has few of its own.
FILES = {"en": "*.txt", "zh": "profiles*.txt"}
EPOCHS = {"en": 3, "zh": 6}
BATCH_SIZE = 16
LEARNING_RATE = 1.5e-3
LABEL_SMOOTHING = 0.03
RANK = 8
SCALE = 2
# A profile's other firms are masked only if the graph knows them, so some stay unmasked here too.
UNMASKED_SHARE = 0.1
_MARKED_NAME = re.compile(r"\{([^{}|]+)\|(\w+)\}")


class Example(NamedTuple):
    """A sentence's tokens, the first token of each name, and that name's index in ROLES."""

    ids: list[int]
    tokens: list[int]
    labels: list[int]


class Adapter(nn.Module):
    """A frozen linear layer, with a trained update of low rank."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer = layer
        self.down = nn.Linear(layer.in_features, RANK, bias=False)
        self.up = nn.Linear(RANK, layer.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, inputs: Tensor) -> Any:
        return self.layer(inputs) + SCALE * self.up(self.down(inputs))


def parse(line: str) -> tuple[Passage, list[int]]:
    """The sentence without its marks, and the index in ROLES of each name's role."""
    text, names, own_names, labels = "", [], [], []
    parts = _MARKED_NAME.split(line)
    for before, name, label in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        text += before + name
        span = len(text) - len(name), len(text)
        if label == "self":
            own_names.append(span)
        else:
            names.append(span)
            labels.append(ROLES.index(LABELS[label]))
    return Passage(text + parts[-1], names, own_names), labels


def read_sentences(language: str) -> list[tuple[Passage, list[int]]]:
    files = sorted(SENTENCES.glob(FILES[language]))
    lines = [line for file in files for line in file.read_text("utf-8").splitlines()]
    return [parse(line) for line in lines if roles.language_of(line) in (language, "en")]


def example(tokenizer: Any, passage: Passage, labels: list[int]) -> Example:
    kept = [i for i in range(len(labels)) if len(labels) == 1 or random.random() > UNMASKED_SHARE]
    masked = passage._replace(names=[passage.names[i] for i in kept]).masked()
    text, starts = roles.model_input(masked)
    encoding = tokenizer(text, truncation=True, max_length=MAX_TOKENS)
    tokens = [encoding.char_to_token(start) for start in starts]
    return Example(encoding["input_ids"], tokens, [labels[i] for i in kept])


def shuffled_batches(examples: list[Example]) -> list[list[Example]]:
    """Each batch has sentences of about one length, so that little is padding."""
    usable = [found for found in examples if found.tokens and None not in found.tokens]
    usable.sort(key=lambda found: len(found.ids) + 6 * random.random())
    batches = [usable[i : i + BATCH_SIZE] for i in range(0, len(usable), BATCH_SIZE)]
    return random.sample(batches, len(batches))


def train(language: str) -> dict[str, Tensor]:
    random.seed(0)
    torch.manual_seed(0)
    tokenizer, backbone = load_pretrained(roles.BACKBONES[language], "AutoModel")
    backbone = backbone.to("cpu", torch.float32).requires_grad_(False).train()
    adapters = {
        name: Adapter(layer)
        for name, layer in backbone.named_modules()
        if isinstance(layer, nn.Linear) and "pooler" not in name
    }
    for name, adapter in adapters.items():
        backbone.set_submodule(name, adapter)
    head = nn.Linear(backbone.config.hidden_size, len(ROLES))
    parameters = [p for p in (*backbone.parameters(), *head.parameters()) if p.requires_grad]

    sentences = read_sentences(language)
    epochs = (
        [example(tokenizer, *sentence) for sentence in sentences] for _ in range(EPOCHS[language])
    )
    batches = [batch for examples in epochs for batch in shuffled_batches(examples)]
    optimiser = torch.optim.AdamW(parameters, LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, len(batches), None, None, 0.1, "linear", cycle_momentum=False
    )
    for batch in progress("Training", batches, unit="batch"):
        inputs = tokenizer.pad({"input_ids": [found.ids for found in batch]}, return_tensors="pt")
        with torch.autocast("cpu", enabled=fastest_dtype("cpu") == torch.bfloat16):
            states = backbone(**inputs)[0]
        logits = head(torch.cat([states[i, f.tokens] for i, f in enumerate(batch)]).float())
        labels = torch.tensor([label for found in batch for label in found.labels])
        # A list of twenty names says little more than one of two.
        weights = torch.tensor([len(f.labels) ** -0.5 for f in batch for _ in f.labels])
        losses = nn.functional.cross_entropy(
            logits, labels, reduction="none", label_smoothing=LABEL_SMOOTHING
        )
        optimiser.zero_grad()
        torch.autograd.backward(losses @ weights / weights.sum())
        nn.utils.clip_grad_norm_(parameters, 1)
        optimiser.step()
        schedule.step()

    arrays: dict[str, Tensor] = {"head.weight": head.weight, "head.bias": head.bias}
    for name, adapter in adapters.items():
        arrays |= {f"{name}.down": adapter.down.weight, f"{name}.up": SCALE * adapter.up.weight}
    return {name: array.detach().half() for name, array in arrays.items()}


def main() -> None:
    for language in sys.argv[1:] or roles.BACKBONES:
        save_file(train(language), roles.weights_file(language))


if __name__ == "__main__":
    run_program(main)
