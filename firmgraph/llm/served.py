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
# Request fields that turn thinking off, tried in order. Servers differ in the fields that they
# read, and a strict one refuses the others.
THINKING_OFF: list[dict[str, Any]] = [
    {**_TEMPLATE_SWITCH, "reasoning_effort": "none", "enable_thinking": False},
    _TEMPLATE_SWITCH,
    {"reasoning_effort": "none"},
    {"enable_thinking": False},
    {},
]
# A prompt to find out what a server supports. It contains none of the user's data.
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
        return bool(self._capabilities["probabilities"])

    @cached_property
    def _capabilities(self) -> dict[str, Any]:
        """What the server supports, probed once and cached on disk.

        "extra" is its entry of THINKING_OFF, and "probabilities" whether it gives usable logprobs.
        """

        def probe(_: list[str]) -> Iterator[dict[str, bytes]]:
            thinking_off = self._accepted_thinking_switch()
            try:
                has_logprobs = np.isfinite(self._logits(PROBE, ("Yes", "No"), thinking_off)).all()
            except RefusedError:
                has_logprobs = np.False_
            capabilities = {"extra": thinking_off, "probabilities": bool(has_logprobs)}
            yield {"": json.dumps(capabilities).encode()}

        (encoded,) = disk_cached(self._cache, f"{self._scope} abilities", [""], probe)
        return dict(json.loads(encoded))

    def _accepted_thinking_switch(self) -> dict[str, Any]:
        """The first entry of THINKING_OFF that the server does not refuse."""
        for thinking_off in THINKING_OFF:
            try:
                self._complete(PROBE, thinking_off, max_tokens=1)
                break
            except RefusedError:
                if not thinking_off:
                    raise
        return thinking_off

    def _generate(
        self, system: str, prompts: list[str], max_tokens: int
    ) -> Iterator[dict[str, str | None]]:
        thinking_off = self._capabilities["extra"]

        def reply(prompt: str) -> str | None:
            choice = self._complete(chat(system, prompt), thinking_off, max_tokens=max_tokens)
            content = choice.message.content
            return content if isinstance(content, str) and content else None

        return self._ask_concurrently(reply, prompts)

    def _batch_logits(
        self, system: str, contexts: list[str], questions: Sequence[Question]
    ) -> Iterator[dict[str, Floats | None]]:
        thinking_off = self._capabilities["extra"]

        def logits_row(context: str) -> Floats | None:
            parts = [
                self._logits(chat(system, q.with_context(context)), q.options, thinking_off)
                for q in questions
            ]
            joined = np.concatenate(parts)
            return None if np.isnan(joined).all() else joined

        return self._ask_concurrently(logits_row, contexts)

    def _logits(
        self, messages: Chat, options: Sequence[str], thinking_off: dict[str, Any]
    ) -> Floats:
        """Each option's log-probability as the first token, or NaNs if the server lists none."""
        choice = self._complete(
            messages, thinking_off, max_tokens=1, logprobs=True, top_logprobs=TOP_LOGPROBS
        )
        top_tokens = []
        if choice.logprobs and choice.logprobs.content:
            listed = choice.logprobs.content[0].top_logprobs or ()
            top_tokens = [(entry.token.strip().lower(), entry.logprob) for entry in listed]
        by_option = [
            [logprob for token, logprob in top_tokens if token == option.lower()]
            for option in options
        ]
        if len(top_tokens) < 2 or not any(by_option):
            return np.full(len(options), np.nan, np.float32)
        # An option that is not listed is at most as likely as the last one that is.
        floor = [min(logprob for _, logprob in top_tokens) - 1]
        return np.array(
            [np.logaddexp.reduce(logprobs or floor) for logprobs in by_option], np.float32
        )

    def _ask_concurrently(
        self, ask: Callable[[str], T], texts: list[str]
    ) -> Iterator[dict[str, T | None]]:
        """Yield each text's result as it arrives, or None where the server refused it."""
        pool = ThreadPoolExecutor(self._endpoint.requests)
        refusals = []
        try:
            text_by_future = {pool.submit(ask, text): text for text in texts}
            for future in as_completed(text_by_future):
                try:
                    yield {text_by_future[future]: future.result()}
                except RefusedError as error:
                    refusals.append(error)
                    yield {text_by_future[future]: None}
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if refusals:
            log.warning("%d prompts have no answer. %s", len(refusals), refusals[0])

    def _complete(self, messages: Any, thinking_off: dict[str, Any], **options: Any) -> Any:
        """The first choice of a chat completion. Any failure is raised as a ModelError."""
        server = "The server at FIRMGRAPH_LLM_URL"
        retry_advice = "the answers so far are kept, so run the command again"
        # No error is chained: its text or request may hold the key.
        try:
            completion = self._client.chat.completions.create(
                model=self.name,
                messages=messages,
                temperature=0,
                extra_body=thinking_off,
                **options,
            )
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            raise ModelError(f"{server} refused the key in FIRMGRAPH_LLM_KEY.") from None
        except openai.APIStatusError as error:
            status = error.status_code
            message = self._redact(error.message)
            if status in (400, 413, 422):
                raise RefusedError(f"{server} refused a request: {message}") from None
            if status >= 408:
                advice = retry_advice
            else:
                advice = "check FIRMGRAPH_LLM and that the address ends in /v1"
            raise ModelError(f"{server} answered {status} ({message}); {advice}.") from None
        except openai.APIConnectionError:
            raise ModelError(
                f"{server} did not answer in {RETRIES + 1} tries; {retry_advice}."
            ) from None
        except (openai.APIError, ValueError):
            completion = None
        choices = getattr(completion, "choices", None)
        if not choices or not choices[0].message:
            raise ModelError(f"{server} did not reply with a chat completion; {retry_advice}.")
        return choices[0]

    def _redact(self, text: str) -> str:
        """The server's message on one short line, with the API key removed."""
        redacted = text.replace(self._endpoint.key, "…") if self._endpoint.key else text
        return " ".join(redacted.split())[:300]
