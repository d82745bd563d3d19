"""What is asked of a language model: a reply, or the probability of each one-word answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.disk_cache import disk_cached
from firmgraph.runtime.progress import progress


class Question(NamedTuple):
    text: str
    # Each is one token for any model: a common word or a digit.
    options: tuple[str, ...]

    def after(self, context: str) -> str:
        return f"{context}\n\n{self.text}"


Chat = list[dict[str, str]]


class LanguageModel(ABC):
    """Always at temperature 0, so every reply is cached and a rerun costs nothing."""

    # Whether more questions about one context cost much less than the first.
    shares_context = False

    def __init__(self, name: str, place: str, cache_folder: Path) -> None:
        self.name = name
        self._scope = f"{place} {name}"
        self._cache = cache_folder / "replies.sqlite"

    @abstractmethod
    def has_probabilities(self) -> bool: ...

    def generate(self, system: str, prompts: Sequence[str], max_tokens: int) -> list[str]:
        """A prompt that the model refused has an empty reply."""

        def compute(missing: list[str]) -> Iterator[dict[str, bytes | None]]:
            with progress(f"Asking {self.name}", total=len(missing), unit="reply") as bar:
                for batch in self._generate(system, missing, max_tokens):
                    yield {
                        p: None if r is None else r.encode(errors="replace")
                        for p, r in batch.items()
                    }
                    bar.update(len(batch))

        scope = f"{self._scope} {system} {max_tokens}"
        return [reply.decode() for reply in disk_cached(self._cache, scope, prompts, compute)]

    def option_logprobs(
        self, system: str, contexts: Sequence[str], questions: Sequence[Question]
    ) -> list[Floats]:
        """For each question, a row of log-probabilities a context. NaN where it gave no option."""

        def compute(missing: list[str]) -> Iterator[dict[str, bytes | None]]:
            with progress(f"Asking {self.name}", total=len(missing), unit="prompt") as bar:
                for batch in self._batch_logits(system, missing, questions):
                    yield {c: None if row is None else row.tobytes() for c, row in batch.items()}
                    bar.update(len(batch))

        ends = np.cumsum([len(question.options) for question in questions])
        table = np.full((len(contexts), ends[-1]), np.nan, np.float32)
        scope = f"{self._scope} {system} {list(questions)}"
        for row, found in zip(
            table, disk_cached(self._cache, scope, contexts, compute), strict=True
        ):
            row[:] = np.frombuffer(found, np.float32) if found else np.nan
        parts = np.split(table, ends[:-1], axis=1)
        with np.errstate(invalid="ignore"):
            return [part - np.logaddexp.reduce(part, axis=1, keepdims=True) for part in parts]

    @abstractmethod
    def _generate(
        self, system: str, prompts: list[str], max_tokens: int
    ) -> Iterator[Mapping[str, str | None]]: ...

    @abstractmethod
    def _batch_logits(
        self, system: str, contexts: list[str], questions: Sequence[Question]
    ) -> Iterator[Mapping[str, Floats | None]]:
        """For each context, the logits of the options of all questions in one row."""


def chat(system: str, user: str) -> Chat:
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]
