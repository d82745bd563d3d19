"""The language model interface: generated replies, and log-probabilities of one-word answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.disk_cache import disk_cached
from firmgraph.runtime.progress import progress


class Question(NamedTuple):
    """A multiple-choice question about a context."""

    text: str
    # Each is one token for any model: a common word or a digit.
    options: tuple[str, ...]

    def with_context(self, context: str) -> str:
        """The user message: the context, then this question."""
        return f"{context}\n\n{self.text}"


Chat = list[dict[str, str]]


class LanguageModel(ABC):
    """A chat model with a disk cache.

    It always runs at temperature 0, so every reply can be cached and a rerun costs nothing.
    """

    # Whether more questions about one context cost much less than the first.
    shares_context = False

    def __init__(self, name: str, location: str, cache_folder: Path) -> None:
        self.name = name
        self._scope = f"{location} {name}"
        self._cache = cache_folder / "replies.sqlite"

    @abstractmethod
    def has_probabilities(self) -> bool:
        """Whether the model gives the token probabilities that `option_logprobs` needs."""

    def generate(self, system: str, prompts: Sequence[str], max_tokens: int) -> list[str]:
        """The reply to each prompt, which is empty where the model refused it."""

        def compute(missing: list[str]) -> Iterator[dict[str, bytes | None]]:
            with progress(f"Asking {self.name}", total=len(missing), unit="reply") as bar:
                for batch in self._generate(system, missing, max_tokens):
                    yield {
                        prompt: None if reply is None else reply.encode(errors="replace")
                        for prompt, reply in batch.items()
                    }
                    bar.update(len(batch))

        scope = f"{self._scope} {system} {max_tokens}"
        return [reply.decode() for reply in disk_cached(self._cache, scope, prompts, compute)]

    def option_logprobs(
        self, system: str, contexts: Sequence[str], questions: Sequence[Question]
    ) -> list[Floats]:
        """For each question, the log-probabilities of its options, with a row for each context.

        They are normalised over the question's options, and NaN where the model gave no option.
        """

        def compute(missing: list[str]) -> Iterator[dict[str, bytes | None]]:
            with progress(f"Asking {self.name}", total=len(missing), unit="prompt") as bar:
                for batch in self._batch_logits(system, missing, questions):
                    yield {
                        context: None if row is None else row.tobytes()
                        for context, row in batch.items()
                    }
                    bar.update(len(batch))

        column_ends = np.cumsum([len(question.options) for question in questions])
        logits = np.full((len(contexts), column_ends[-1]), np.nan, np.float32)
        scope = f"{self._scope} {system} {list(questions)}"
        encoded_rows = disk_cached(self._cache, scope, contexts, compute)
        for row, encoded in zip(logits, encoded_rows, strict=True):
            row[:] = np.frombuffer(encoded, np.float32) if encoded else np.nan
        by_question = np.split(logits, column_ends[:-1], axis=1)
        with np.errstate(invalid="ignore"):
            return [part - np.logaddexp.reduce(part, axis=1, keepdims=True) for part in by_question]

    @abstractmethod
    def _generate(
        self, system: str, prompts: list[str], max_tokens: int
    ) -> Iterator[Mapping[str, str | None]]:
        """Yield the replies by prompt, a batch at a time. None marks a failure."""

    @abstractmethod
    def _batch_logits(
        self, system: str, contexts: list[str], questions: Sequence[Question]
    ) -> Iterator[Mapping[str, Floats | None]]:
        """Yield the logits by context, a batch at a time. None marks a failure.

        A context's row holds the options of all the questions, in order.
        """


def chat(system: str, user: str) -> Chat:
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]
