"""Finds the names of organisations in English sentences, with a small pretrained tagger."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Any

from firmgraph.models.text.pretrained import load_pretrained, token_outputs
from firmgraph.models.text.roles import Span

# DistilBERT, trained on the news of CoNLL-2003.
TAGGER = "dslim/distilbert-NER"
ORGANISATION = "ORG"


def tag_organisations(sentences: Sequence[str]) -> list[list[Span]]:
    """The spans of the organisations in each sentence."""
    if not sentences:
        return []
    tokenizer, model = _load()
    found = []
    for tokens, logits in token_outputs(tokenizer, model, sentences, "Finding names"):
        spans: list[Span] = []
        is_inside = False
        for word, pieces in groupby(range(len(tokens.ids)), tokens.word_ids.__getitem__):
            if word is None:
                continue
            # The tagger was trained on the first piece of each word.
            place, _, kind = model.config.id2label[logits[next(pieces)].argmax()].partition("-")
            start, end = tokens.word_to_chars(word)
            if kind == ORGANISATION and is_inside and (place == "I" or start == spans[-1][1]):
                spans[-1] = (spans[-1][0], end)
            elif kind == ORGANISATION:
                spans.append((start, end))
            is_inside = kind == ORGANISATION
        found.append(spans)
    return found


@cache
def _load() -> tuple[Any, Any]:
    return load_pretrained(TAGGER, "AutoModelForTokenClassification")
