"""The language model interface: generated replies, and log-probabilities of one-word answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.disk_cache import disk_cached
from firmgraph.runtime.progress import progress

# Servers give -9999 in place of a log-probability that they do not have.
NO_LOGPROB = -9_000
# Starts a cached reply that was checked before it was stored. Earlier releases stored any reply.
_CHECKED = "\0"


class Question(NamedTuple):
    """A multiple-choice question about a context."""

    text: str
    # Each is one token for any model: a common word or a digit.
    options: tuple[str, ...]

    def with_context(self, context: str) -> str:
        """The user message: the context, then this question."""
        return f"{context}\n\n{self.text}"


Chat = list[dict[str, str]]


class CutReply(str):
    """A reply that a server says it cut at the token limit."""

    __slots__ = ()


class LanguageModel(ABC):
    """A chat model with a disk cache.

    It runs at temperature 0 where it may, and answers are cached, so a rerun costs nothing.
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

    def generate(
        self, system: str, prompts: Sequence[str], max_tokens: int, *, allow_cut: bool = True
    ) -> list[str]:
        """The reply to each prompt, which is empty where the model refused it.

        A reply that a server cut at `max_tokens` is not cached, and is empty unless `allow_cut`.
        """

        def encode(reply: str | None) -> bytes | None:
            if not (reply and reply.strip()):
                return None
            if isinstance(reply, CutReply):
                return reply.lstrip(_CHECKED).encode(errors="replace") if allow_cut else None
            return (_CHECKED + reply).encode(errors="replace")

        def keep(encoded: bytes) -> bool:
            reply = encoded.decode()
            return reply.startswith(_CHECKED) or self._keeps_unchecked(reply)

        def compute(missing: list[str]) -> Iterator[dict[str, bytes | None]]:
            with progress(f"Asking {self.name}", total=len(missing), unit="reply") as bar:
                for batch in self._generate(system, missing, max_tokens):
                    yield {prompt: encode(reply) for prompt, reply in batch.items()}
                    bar.update(len(batch))

        scope = f"{self._scope} {system} {max_tokens}"
        replies = disk_cached(self._cache, scope, prompts, compute, keep)
        return [reply.decode().removeprefix(_CHECKED) for reply in replies]

    def option_logprobs(
        self, system: str, contexts: Sequence[str], questions: Sequence[Question]
    ) -> list[Floats]:
        """For each question, the log-probabilities of its options, with a row for each context.

        They are normalised over the question's options, and NaN where the model gave no option.
        A context with a NaN is not cached.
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
        encoded_rows = disk_cached(self._cache, scope, contexts, compute, _is_complete_row)
        for row, encoded in zip(logits, encoded_rows, strict=True):
            row[:] = np.frombuffer(encoded, np.float32) if encoded else np.nan
        by_question = np.split(logits, column_ends[:-1], axis=1)
        with np.errstate(invalid="ignore"):
            return [part - np.logaddexp.reduce(part, axis=1, keepdims=True) for part in by_question]

    def _keeps_unchecked(self, reply: str) -> bool:
        """Whether a reply is worth caching although it may have been cut."""
        # Asking a model on this computer again would give the same text.
        return bool(reply.strip())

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


def _is_complete_row(encoded: bytes) -> bool:
    # A NaN fails the comparison too.
    return bool((np.frombuffer(encoded, np.float32) > NO_LOGPROB).all())


def chat(system: str, user: str) -> Chat:
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]
