"""A model behind an OpenAI-compatible endpoint that the user configured."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import openai

from firmgraph.errors import ModelError
from firmgraph.llm.backend import Chat, LanguageModel, Question, chat
from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.disk_cache import disk_cached
from firmgraph.runtime.progress import log
from firmgraph.settings import Endpoint

TIMEOUT_SECONDS = 180
RETRIES = 4
TOP_LOGPROBS = 20
_TEMPLATE_SWITCH = {"chat_template_kwargs": {"enable_thinking": False}}
# Each server has its own switch, and a strict one refuses the others.
THINKING_OFF: list[dict[str, Any]] = [
    {**_TEMPLATE_SWITCH, "reasoning_effort": "none", "enable_thinking": False},
    _TEMPLATE_SWITCH,
    {"reasoning_effort": "none"},
    {"enable_thinking": False},
    {},
]
# It holds nothing of the user's.
PROBE = chat("Reply with one word.", "Is water wet? Answer Yes or No.")
T = TypeVar("T")


class RefusedError(ModelError):
    """The server will not take this request, but may take others."""


class ServedModel(LanguageModel):
    def __init__(self, name: str | None, endpoint: Endpoint, cache_folder: Path) -> None:
        if not name:
            raise ModelError("FIRMGRAPH_LLM_URL is set, so set FIRMGRAPH_LLM to its model's name.")
        if not endpoint.url.startswith(("http://", "https://")):
            raise ModelError("FIRMGRAPH_LLM_URL starts with http:// or https://.")
        if not (endpoint.key.isascii() and endpoint.key.isprintable()):
            raise ModelError("FIRMGRAPH_LLM_KEY has characters that no key has.")
        super().__init__(name, endpoint.url, cache_folder)
        self._endpoint = endpoint
        # Each value is given, or the client would take one meant for OpenAI from the environment.
        self._client = openai.OpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key or "none",
            timeout=TIMEOUT_SECONDS,
            max_retries=RETRIES,
            default_headers={"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit},  # type: ignore[dict-item]
            # A redirect would send profiles to an address that the user did not give.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def has_probabilities(self) -> bool:
        return bool(self._abilities["probabilities"])

    @cached_property
    def _abilities(self) -> dict[str, Any]:
        def probe(_: list[str]) -> Iterator[dict[str, bytes]]:
            extra = self._accepted_switch()
            try:
                readable = np.isfinite(self._logits(PROBE, ("Yes", "No"), extra)).all()
            except RefusedError:
                readable = np.False_
            yield {"": json.dumps({"extra": extra, "probabilities": bool(readable)}).encode()}

        return dict(
            json.loads(disk_cached(self._cache, f"{self._scope} abilities", [""], probe)[0])
        )

    def _accepted_switch(self) -> dict[str, Any]:
        for extra in THINKING_OFF:
            try:
                self._complete(PROBE, extra, max_tokens=1)
                break
            except RefusedError:
                if not extra:
                    raise
        return extra

    def _generate(
        self, system: str, prompts: list[str], max_tokens: int
    ) -> Iterator[dict[str, str | None]]:
        extra = self._abilities["extra"]

        def reply(prompt: str) -> str | None:
            content = self._complete(
                chat(system, prompt), extra, max_tokens=max_tokens
            ).message.content
            return content if isinstance(content, str) and content else None

        return self._concurrently(reply, prompts)

    def _batch_logits(
        self, system: str, contexts: list[str], questions: Sequence[Question]
    ) -> Iterator[dict[str, Floats | None]]:
        extra = self._abilities["extra"]

        def row(context: str) -> Floats | None:
            parts = [
                self._logits(chat(system, q.after(context)), q.options, extra) for q in questions
            ]
            joined = np.concatenate(parts)
            return None if np.isnan(joined).all() else joined

        return self._concurrently(row, contexts)

    def _logits(self, messages: Chat, options: Sequence[str], extra: dict[str, Any]) -> Floats:
        choice = self._complete(
            messages, extra, max_tokens=1, logprobs=True, top_logprobs=TOP_LOGPROBS
        )
        steps = choice.logprobs and choice.logprobs.content
        top = (
            [(t.token.strip().lower(), t.logprob) for t in steps[0].top_logprobs or ()]
            if steps
            else []
        )
        found = [[logprob for token, logprob in top if token == o.lower()] for o in options]
        if len(top) < 2 or not any(found):
            return np.full(len(options), np.nan, np.float32)
        # An option that is not listed is at most as likely as the last one that is.
        floor = [min(logprob for _, logprob in top) - 1]
        return np.array([np.logaddexp.reduce(own or floor) for own in found], np.float32)

    def _concurrently(
        self, ask: Callable[[str], T], texts: list[str]
    ) -> Iterator[dict[str, T | None]]:
        pool, refusals = ThreadPoolExecutor(self._endpoint.requests), []
        try:
            asked = {pool.submit(ask, text): text for text in texts}
            for done in as_completed(asked):
                try:
                    yield {asked[done]: done.result()}
                except RefusedError as error:
                    refusals.append(error)
                    yield {asked[done]: None}
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if refusals:
            log.warning("%d prompts have no answer. %s", len(refusals), refusals[0])

    def _complete(self, messages: Any, extra: dict[str, Any], **options: Any) -> Any:
        server = "The server at FIRMGRAPH_LLM_URL"
        kept = "the answers so far are kept, so run the command again"
        # No error is chained: its text or request may hold the key.
        try:
            completion = self._client.chat.completions.create(
                model=self.name, messages=messages, temperature=0, extra_body=extra, **options
            )
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            raise ModelError(f"{server} refused the key in FIRMGRAPH_LLM_KEY.") from None
        except openai.APIStatusError as error:
            status, said = error.status_code, self._without_key(error.message)
            if status in (400, 413, 422):
                raise RefusedError(f"{server} refused a request: {said}") from None
            cure = kept if status >= 408 else "check FIRMGRAPH_LLM and that the address ends in /v1"
            raise ModelError(f"{server} answered {status} ({said}); {cure}.") from None
        except openai.APIConnectionError:
            raise ModelError(f"{server} did not answer in {RETRIES + 1} tries; {kept}.") from None
        except (openai.APIError, ValueError):
            completion = None
        if not (choices := getattr(completion, "choices", None)) or not choices[0].message:
            raise ModelError(f"{server} did not reply with a chat completion; {kept}.")
        return choices[0]

    def _without_key(self, text: str) -> str:
        hidden = text.replace(self._endpoint.key, "…") if self._endpoint.key else text
        return " ".join(hidden.split())[:300]
