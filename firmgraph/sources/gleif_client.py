"""GLEIF's API, cached on disk and kept within its rate limit."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
import tenacity
from requests_cache import CachedSession
from requests_ratelimiter import LimiterAdapter
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from firmgraph.errors import SourceError
from firmgraph.runtime.progress import log
from firmgraph.sources.gleif_records import DIRECT, Entity, Relationship, Resource, exception_reason
from firmgraph.sources.http_cache import cached_session

REQUESTS_PER_MINUTE = 60
CACHE_EXPIRY = timedelta(days=7)
PAGE_SIZE = 200
MAX_PAGES = 3
LEIS_PER_REQUEST = 100
# Seconds to connect, and to wait for each part of a reply.
TIMEOUT = (5, 20)
ATTEMPTS = 3
MAX_WAIT_SECONDS = 300
# After so many requests have failed in a row, the service is taken to be away.
MAX_FAILURES = 3
_RESUMES = "run the fetch again later, and it goes on where it stopped"

T = TypeVar("T")


class RequestError(Exception):
    """One request failed, and others may yet succeed. Its text follows the word "GLEIF"."""


class Client:
    """Each method raises RequestError, or SourceError once there is no point in going on."""

    def __init__(self, session: CachedSession, url: str) -> None:
        self._session = session
        self._url = f"{url.rstrip('/')}/lei-records"
        # None for an LEI that GLEIF does not have.
        self._entities: dict[str, Entity | None] = {}
        self._has_answered = False
        self._has_sent_data = False
        self._failures = 0

    def by_lei(self, leis: Sequence[str]) -> dict[str, Entity]:
        """The records of up to LEIS_PER_REQUEST LEIs. Those that it has seen are not asked for."""
        if new := sorted(set(leis) - self._entities.keys()):
            self._list("lei", ",".join(new))
            self._entities |= {lei: None for lei in new if lei not in self._entities}
        return {lei: entity for lei in leis if (entity := self._entities[lei])}

    def by_isin(self, isin: str) -> list[Entity]:
        return self._list("isin", isin)[0]

    def by_name(self, name: str) -> tuple[list[Entity], bool]:
        """The first records that have these words in a name, and whether there are no more."""
        # In a filter, a comma means "or", and !, <, >, = and .. are operators.
        return self._list("entity.names", " ".join(re.sub(r"[,!<>=]|\.{2,}", " ", name).split()))

    def head_office(self, branch: Entity) -> list[Entity]:
        return self._list("branches.lei", branch.lei)[0]

    def parent(self, entity: Entity, level: str) -> Relationship | None:
        """Its DIRECT or ULTIMATE relationship, if it has one that holds."""
        if level not in entity.parents:
            return None
        found = self._one(f"{entity.lei}/{level}-relationship", Relationship.from_resource)
        return found if found and found.is_active else None

    def exception(self, entity: Entity) -> str:
        """Its reason for naming no direct parent. Empty if it gives none."""
        if DIRECT not in entity.exceptions:
            return ""
        return self._one(f"{entity.lei}/{DIRECT}-reporting-exception", exception_reason) or ""

    def _one(self, path: str, read: Callable[[Resource], T]) -> T | None:
        document = self._get(f"{self._url}/{path}", may_be_missing=True)
        with _reading():
            return read(document["data"]) if document.get("data") else None

    def _list(self, field: str, value: str) -> tuple[list[Entity], bool]:
        url = self._url
        query: dict[str, Any] | None = {f"filter[{field}]": value, "page[size]": PAGE_SIZE}
        found: dict[str, Entity] = {}
        for _ in range(MAX_PAGES):
            document = self._get(url, query)
            with _reading():
                found |= {e.lei: e for e in map(Entity.from_resource, document["data"])}
                url, query = (document.get("links") or {}).get("next") or "", None
                if not url:
                    break
                if urlsplit(url)[:2] != urlsplit(self._url)[:2]:
                    raise RequestError("gave a next page on another host, which is not asked")
        self._entities |= found
        return list(found.values()), not url

    def _get(
        self, url: str, query: dict[str, Any] | None = None, may_be_missing: bool = False
    ) -> Resource:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            wait=_seconds_to_wait,
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            before_sleep=_announce_wait,
            reraise=True,
        )
        try:
            document = retrying(self._request, url, query, may_be_missing)
        except requests.RequestException as error:
            self._failures += 1
            if self._failures >= MAX_FAILURES:
                raise SourceError(f"GLEIF {_describe(error)}; {_RESUMES}.") from error
            raise RequestError(_describe(error)) from error
        self._failures = 0
        return document

    def _request(self, url: str, query: dict[str, Any] | None, may_be_missing: bool) -> Resource:
        try:
            # A redirect could take a name to another host.
            response = self._session.get(url, params=query, timeout=TIMEOUT, allow_redirects=False)
        except (requests.ConnectionError, requests.Timeout) as error:
            if self._has_answered:
                raise
            host = urlsplit(url).hostname
            raise SourceError(f"GLEIF cannot be reached at {host}; check the network.") from error
        self._has_answered |= not response.from_cache
        if response.status_code == HTTPStatus.NOT_FOUND:
            if may_be_missing:
                return {}
            # A search that finds nothing gets an empty list, so waiting would not help.
            if not self._has_sent_data:
                raise SourceError(
                    f"GLEIF's API is not at the address on {urlsplit(url).hostname} (HTTP status "
                    "404); check FIRMGRAPH_GLEIF_URL."
                )
        if response.status_code != HTTPStatus.OK:
            if (seconds := _retry_after(response)) > MAX_WAIT_SECONDS:
                raise SourceError(f"GLEIF asks for a pause of {seconds / 60:,.0f} min; {_RESUMES}.")
            raise requests.HTTPError(response=response)
        if not _is_document(response):
            raise requests.exceptions.InvalidJSONError
        self._has_sent_data = True
        document: Resource = response.json()
        return document


@contextmanager
def connect(url: str, cache: Path) -> Iterator[Client]:
    """A client whose replies are kept in the folder `cache`."""
    if not re.match(r"https?://[^/]", url):
        raise SourceError("FIRMGRAPH_GLEIF_URL must start with https:// or http://.")
    limiter = LimiterAdapter(per_minute=REQUESTS_PER_MINUTE, limit_statuses=())
    with cached_session(
        cache / "gleif.sqlite", limiter, expire_after=CACHE_EXPIRY, filter_fn=_is_document
    ) as session:
        session.headers["Accept"] = "application/vnd.api+json"
        yield Client(session, url)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise RequestError("sent a record of a form that is not known") from error


def _is_document(response: requests.Response) -> bool:
    """False for half a reply, and for a proxy's login page."""
    with suppress(ValueError):
        return isinstance(document := response.json(), dict) and "data" in document
    return False


def _status(error: BaseException | None) -> int:
    """The status of a refused request. 0 for any other failure."""
    response = error.response if isinstance(error, requests.HTTPError) else None
    return 0 if response is None else response.status_code


def _may_pass(error: BaseException) -> bool:
    status = _status(error)
    is_lasting = 0 < status < 500 and status != HTTPStatus.TOO_MANY_REQUESTS
    return isinstance(error, requests.RequestException) and not is_lasting


def _retry_after(response: requests.Response | None) -> float:
    if response is not None and "Retry-After" in response.headers:
        with suppress(InvalidHeader):
            return Retry().parse_retry_after(response.headers["Retry-After"])
    return 0


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    # The limit is by the minute, so a short pause would not help.
    usual = 60 if _status(error) == HTTPStatus.TOO_MANY_REQUESTS else state.attempt_number
    return _retry_after(getattr(error, "response", None)) or usual


def _announce_wait(state: tenacity.RetryCallState) -> None:
    if state.upcoming_sleep > ATTEMPTS:
        log.info("GLEIF is busy, so the fetch waits %d s", state.upcoming_sleep)


def _describe(error: requests.RequestException) -> str:
    """The library's own message has the address, with the name that was asked for."""
    if status := _status(error):
        return f"answered with HTTP status {status}"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "stopped answering"
    return "sent a reply that is cut off or is not its data"
