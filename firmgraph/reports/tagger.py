"""Finds the names of organisations in English sentences, with a small pretrained tagger."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from statistics import fmean
from typing import Any, NamedTuple

from scipy.special import softmax

from firmgraph import settings
from firmgraph.models.text.pretrained import load_pretrained, token_outputs
from firmgraph.models.text.roles import Span
from firmgraph.runtime.arrays import Floats

ORGANISATION = "ORG"


class Tag(NamedTuple):
    span: Span
    # The mean probability of its words that they are part of an organisation's name.
    probability: float


def tag_organisations(sentences: Sequence[str]) -> list[list[Tag]]:
    """The organisations in each sentence."""
    if not sentences:
        return []
    tokenizer, model = _load(settings.tagger_name())
    labels = [model.config.id2label[i] for i in range(model.config.num_labels)]
    outputs = token_outputs(tokenizer, model, sentences, "Finding names")
    return [list(_tags(tokens, softmax(logits, axis=1), labels)) for tokens, logits in outputs]


def _tags(tokens: Any, probabilities: Floats, labels: list[str]) -> Iterator[Tag]:
    is_organisation = [label.endswith(ORGANISATION) for label in labels]
    names: list[list[Tag]] = [[]]
    for word, pieces in groupby(range(len(tokens.ids)), tokens.word_ids.__getitem__):
        if word is None:
            continue
        # The tagger was trained on the first piece of each word.
        row = probabilities[next(pieces)]
        tag = Tag(tokens.word_to_chars(word), float(row[is_organisation].sum()))
        is_attached = bool(names[-1]) and names[-1][-1].span[1] == tag.span[0]
        if tag.probability < 0.5 or (labels[row.argmax()].startswith("B") and not is_attached):
            names.append([])
        if tag.probability >= 0.5:
            names[-1].append(tag)
    for words in filter(None, names):
        yield Tag((words[0].span[0], words[-1].span[1]), fmean(word.probability for word in words))


@cache
def _load(name: str) -> tuple[Any, Any]:
    return load_pretrained(name, "AutoModelForTokenClassification")
