"""A model behind an OpenAI-compatible endpoint that the user configured."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from firmgraph.errors import ModelError
from firmgraph.llm.backend import Chat, CutReply, LanguageModel, Question, chat
from firmgraph.llm.capabilities import PROBE, PROBE_TOKENS, Capabilities, probe
from firmgraph.llm.chat_client import ChatClient, RefusedError, Reply
from firmgraph.llm.prompt_text import is_json_object
from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.disk_cache import disk_cached
from firmgraph.runtime.progress import log
from firmgraph.settings import Endpoint

# Tokens added to a reply's limit for thinking, in turn.
THINKING_TOKENS = (2_048, 8_192)
CAPABILITY_SECONDS = 24 * 60 * 60
# Servers round a near-certain token's probability to 1, which would leave the others none.
SMALLEST_PROBABILITY = 1e-6
T = TypeVar("T")


class Features(NamedTuple):
    """What an endpoint's model can do, for people to read."""

    model: str
    # How requests were changed to suit the server, such as "no temperature".
    adaptations: list[str]
    probabilities: bool
    # Whether it thought about the probe, although it was asked not to.
    thinks: bool


class ServedModel(LanguageModel):
    def __init__(self, name: str | None, endpoint: Endpoint, cache_folder: Path) -> None:
        if not name:
            raise ModelError("FIRMGRAPH_LLM_URL is set, so set FIRMGRAPH_LLM to its model's name.")
        super().__init__(name, endpoint.url, cache_folder)
        self._requests = endpoint.requests
        self._client = ChatClient(name, endpoint)

    def has_probabilities(self) -> bool:
        return bool(self._capabilities().logprobs)

    def features(self) -> Features:
        """Probes the server afresh, with none of the user's data, and remembers what it finds.

        A model that never gets from thinking to an answer is an error.
        """
        found = self._probed(since=time.time())
        if found.thinks:
            self._reply(found, PROBE, PROBE_TOKENS)
        return Features(self.name, found.adaptations(), bool(found.logprobs), found.thinks)

    def _capabilities(self) -> Capabilities:
        known = self._probed(since=0)
        oldest = time.time() - CAPABILITY_SECONDS
        if known.probed_at < oldest:
            # Cached replies stay usable while the server is down.
            with suppress(ModelError):
                return self._probed(since=oldest)
        return known

    def _probed(self, since: float) -> Capabilities:
        """The capabilities on disk, or new ones if those were probed before the given time."""

        def decode(encoded: bytes) -> Capabilities:
            return Capabilities(*json.loads(encoded))

        (encoded,) = disk_cached(
            self._cache,
            f"{self._scope} capabilities",
            [""],
            lambda _: [{"": json.dumps(probe(self._client)).encode()}],
            keep=lambda encoded: decode(encoded).probed_at >= since,
        )
        return decode(encoded)

    def _keeps_unchecked(self, reply: str) -> bool:
        # Only a JSON object shows by itself that it was not cut.
        return is_json_object(reply.strip().removeprefix("```json").strip("`"))

    def _generate(
        self, system: str, prompts: list[str], max_tokens: int
    ) -> Iterator[dict[str, str | None]]:
        def text(capabilities: Capabilities, prompt: str) -> str:
            reply = self._reply(capabilities, chat(system, prompt), max_tokens)
            if not reply.text.strip():
                raise RefusedError(f"{self.name} gave an empty reply.")
            return CutReply(reply.text) if reply.is_cut else reply.text

        return self._ask(text, prompts)

    def _reply(self, capabilities: Capabilities, messages: Chat, max_tokens: int) -> Reply:
        """The reply, asked for again with more room where thinking took the tokens."""
        reply = Reply()
        for room in THINKING_TOKENS if capabilities.thinks else (0, *THINKING_TOKENS):
            limit = {capabilities.limit: max_tokens + room}
            try:
                reply = self._client.complete(messages, capabilities.parameters | limit)
            except RefusedError:
                # The context has no such room, and the text may only have had short tokens.
                if reply.text and not reply.shows_thinking:
                    return reply
                raise
            if not reply.is_cut_by_thinking(max_tokens):
                return reply
        raise RefusedError(
            f"{self.name} did not finish with {THINKING_TOKENS[-1]:,} more tokens for thinking."
        )

    def _batch_logits(
        self, system: str, contexts: list[str], questions: Sequence[Question]
    ) -> Iterator[dict[str, Floats | None]]:
        def logits_row(capabilities: Capabilities, context: str) -> Floats:
            if not capabilities.logprobs:
                raise ModelError(
                    f"The server no longer gives token probabilities for {self.name}; "
                    "run the command again."
                )
            parameters = capabilities.parameters | capabilities.logprobs
            parts = []
            for question in questions:
                messages = chat(system, question.with_context(context))
                reply = self._client.complete(messages, parameters)
                parts.append(_option_logits(reply.top_tokens or [], question.options))
            row = np.concatenate(parts)
            if np.isnan(row).all():
                raise RefusedError(f"{self.name} gave none of the options.")
            return row

        return self._ask(logits_row, contexts)

    def _ask(
        self, ask: Callable[[Capabilities, str], T], texts: list[str]
    ) -> Iterator[dict[str, T | None]]:
        """Yield each text's result as it arrives, and then None for those that have none."""
        capabilities = self._capabilities()
        refusals: dict[str, RefusedError] = {}
        yield from self._ask_concurrently(ask, capabilities, texts, refusals)
        if len(refusals) == len(texts):
            # The server, or the model behind the name, may have changed.
            fresh = self._probed(since=time.time())
            if fresh._replace(probed_at=capabilities.probed_at) != capabilities:
                refusals.clear()
                yield from self._ask_concurrently(ask, fresh, texts, refusals)
        if refusals:
            first = next(iter(refusals.values()))
            log.warning("Prompts with no answer: %d. %s", len(refusals), first)
            yield dict.fromkeys(refusals)

    def _ask_concurrently(
        self,
        ask: Callable[[Capabilities, str], T],
        capabilities: Capabilities,
        texts: list[str],
        refusals: dict[str, RefusedError],
    ) -> Iterator[dict[str, T | None]]:
        """Yield each text's result as it arrives, or add its refusal to `refusals`."""
        pool = ThreadPoolExecutor(self._requests)
        try:
            text_by_future = {pool.submit(ask, capabilities, text): text for text in texts}
            for future in as_completed(text_by_future):
                try:
                    yield {text_by_future[future]: future.result()}
                except RefusedError as error:
                    refusals[text_by_future[future]] = error
                    # An empty batch lets a cancelled job stop.
                    yield {}
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _option_logits(top_tokens: list[tuple[str, float]], options: Sequence[str]) -> Floats:
    """Each option's log-probability as the first token, or NaNs if none of them is listed."""
    by_option = [
        [logprob for token, logprob in top_tokens if token.strip().lower() == option.lower()]
        for option in options
    ]
    if not any(by_option):
        return np.full(len(options), np.nan, np.float32)
    # An option that is not listed is at most as likely as the last one that is.
    last = min(logprob for _, logprob in top_tokens)
    floor = last - 1
    if len(top_tokens) == 1:
        # OpenAI lists a near-certain token alone, so the others share what it leaves.
        floor = min(floor, np.log(max(-np.expm1(last), SMALLEST_PROBABILITY)))
    return np.array(
        [np.logaddexp.reduce(logprobs or [floor]) for logprobs in by_option], np.float32
    )
