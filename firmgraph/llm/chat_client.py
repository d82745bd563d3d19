"""One request to an OpenAI-compatible endpoint, with its reply or failure in our own terms."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, urlsplit

import openai

from firmgraph.domain.wording import counted
from firmgraph.errors import ModelError
from firmgraph.llm.backend import NO_LOGPROB, Chat
from firmgraph.llm.prompt_text import without_thinking
from firmgraph.settings import Endpoint

TIMEOUT_SECONDS = 180
RETRIES = 4
# Text has about four bytes a token in English, and rarely under two in any language.
USUAL_TOKEN_BYTES = 4
FEWEST_TOKEN_BYTES = 2
_SERVER = "The server at FIRMGRAPH_LLM_URL"
_RETRY_ADVICE = "the answers so far are kept, so try again"
# OpenAI's reasoning models may answer 400 where others give the finish reason "length".
_LIMIT_REACHED = re.compile("could not finish the message|output limit was reached", re.IGNORECASE)
# Finish reasons of a reply that the server broke off.
_BROKEN_OFF = ("content_filter", "insufficient_system_resource", "abort", "error")


class RefusedError(ModelError):
    """The server will not answer this request, but may answer others."""


class Reply(NamedTuple):
    # The text after any thinking.
    text: str = ""
    # Whether it ran into the token limit.
    is_cut: bool = False
    # Whether the server shows or counts thinking. Some hide it.
    shows_thinking: bool = False
    # The likeliest first tokens with their log-probabilities, or None if the server gave no list.
    top_tokens: list[tuple[str, float]] | None = None

    def is_cut_by_thinking(self, max_tokens: int) -> bool:
        """Whether it was cut before its text could have had `max_tokens` tokens."""
        token_bytes = USUAL_TOKEN_BYTES if self.shows_thinking else FEWEST_TOKEN_BYTES
        return self.is_cut and len(self.text.encode(errors="replace")) < token_bytes * max_tokens


class ChatClient:
    def __init__(self, model: str, endpoint: Endpoint) -> None:
        if not (endpoint.key.isascii() and endpoint.key.isprintable()):
            raise ModelError("FIRMGRAPH_LLM_KEY has characters that no key has.")
        self._model = model
        self._key = endpoint.key
        base_url, query = _split_address(endpoint.url, model)
        # Each value is given, or the client would take one meant for OpenAI from the environment.
        self._headers: dict[str, Any] = dict.fromkeys(
            ("OpenAI-Organization", "OpenAI-Project"), openai.omit
        )
        # Azure's versioned API takes a key in its own header, and an Entra token (a JWT) as usual.
        if "api-version" in query and not endpoint.key.startswith("eyJ"):
            self._headers |= {"api-key": endpoint.key, "Authorization": openai.omit}
        self._client = openai.OpenAI(
            base_url=base_url,
            default_query=query,
            api_key=endpoint.key or "none",
            timeout=endpoint.timeout or TIMEOUT_SECONDS,
            max_retries=1 if endpoint.timeout else RETRIES,
            # A redirect would send profiles to an address that the user did not give.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def complete(self, messages: Chat, parameters: Mapping[str, Any]) -> Reply:
        """The reply to a chat. Any failure is raised as a ModelError."""
        # No error is chained: its text or request may hold the key.
        try:
            completion = self._client.chat.completions.create(
                model=self._model,
                messages=messages,  # type: ignore[arg-type]
                extra_body=parameters,
                extra_headers=self._headers,
            )
        except openai.APIStatusError as error:
            message = self._message(error)
            if error.status_code == 400 and _LIMIT_REACHED.search(message):
                return Reply(is_cut=True)
            raise _status_error(error.status_code, message, bool(self._key)) from None
        except openai.APIConnectionError:
            tries = self._client.max_retries + 1
            raise ModelError(
                f"{_SERVER} did not answer in {counted(tries, 'try', 'tries')}; {_RETRY_ADVICE}."
            ) from None
        except (openai.APIError, ValueError):
            completion = None
        return _read_reply(completion)

    def _message(self, error: openai.APIStatusError) -> str:
        """The server's message on one short line, with the API key removed."""
        text = error.message
        match error.body:
            # Gemini puts its error in a list, where the client does not look.
            case [{"error": {"message": str(message)}}, *_]:
                text = f"{text} - {message}"
        redacted = text.replace(self._key, "…") if self._key else text
        return " ".join(redacted.split())[:300]


def _split_address(url: str, model: str) -> tuple[str, dict[str, str]]:
    """The base address and the query of a URL, which may be that of the chat completions."""
    if not url.startswith(("http://", "https://")):
        raise ModelError("FIRMGRAPH_LLM_URL starts with http:// or https://.")
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        raise ModelError("FIRMGRAPH_LLM_URL has no valid host and port.") from None
    query = dict(parse_qsl(parts.query))
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    if "api-version" in query and path in ("", "/openai"):
        path = f"/openai/deployments/{quote(model, safe='')}"
    return f"{parts.scheme}://{parts.netloc}{path}", query


def _status_error(status: int, message: str, has_key: bool) -> ModelError:
    # OpenAI answers 403 when a model may not be asked for logprobs.
    if status in (400, 413, 422) or (status == 403 and "logprobs" in message):
        return RefusedError(f"{_SERVER} refused a request: {message}")
    if status in (401, 403) and not has_key:
        return ModelError(f"{_SERVER} wants a key; set FIRMGRAPH_LLM_KEY.")
    if status in (401, 403):
        return ModelError(f"{_SERVER} refused the key in FIRMGRAPH_LLM_KEY.")
    address_advice = "check FIRMGRAPH_LLM and the address, which usually ends in /v1"
    advice = _RETRY_ADVICE if status >= 408 else address_advice
    return ModelError(f"{_SERVER} answered {status} ({message}); {advice}.")


def _read_reply(completion: Any) -> Reply:
    choice = next(iter(getattr(completion, "choices", None) or ()), None)
    message = getattr(choice, "message", None)
    finish_reason = str(getattr(choice, "finish_reason", None))
    if finish_reason.startswith(_BROKEN_OFF):
        raise RefusedError(f"{_SERVER} broke off a reply ({finish_reason[:40]}).")
    is_cut = finish_reason == "length"
    # Gemini may leave the message out when thinking took every token.
    if not (message or is_cut):
        raise ModelError(f"{_SERVER} did not reply with a chat completion; {_RETRY_ADVICE}.")
    content = getattr(message, "content", None)
    content = content if isinstance(content, str) else ""
    text = without_thinking(content)
    shows_thinking = (
        text != content
        or any(getattr(message, field, None) for field in ("reasoning_content", "reasoning"))
        or _counts_thinking(completion.usage)
    )
    return Reply(text, is_cut, shows_thinking, _top_tokens(choice))


def _counts_thinking(usage: Any) -> bool:
    if not usage:
        return False
    if getattr(usage.completion_tokens_details, "reasoning_tokens", None):
        return True
    # Gemini counts thinking only in the total.
    visible_tokens = (usage.prompt_tokens or 0) + (usage.completion_tokens or 0)
    return bool(0 < visible_tokens < (usage.total_tokens or 0))


def _top_tokens(choice: Any) -> list[tuple[str, float]] | None:
    if not (choice.logprobs and choice.logprobs.content):
        return None
    listed = choice.logprobs.content[0].top_logprobs or ()
    return [
        (entry.token, entry.logprob)
        for entry in listed
        if entry.logprob is not None and entry.logprob > NO_LOGPROB
    ]
