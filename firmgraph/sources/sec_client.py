"""Requests to EDGAR: within its limits, and cached once a reply is known to be whole.

edgartools' own client is not used, because its cache keeps a reply that was cut off, for ever.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
import tenacity
from requests_cache import NEVER_EXPIRE, CachedSession
from requests_ratelimiter import LimiterAdapter

from firmgraph import settings
from firmgraph.errors import InputError, SourceError
from firmgraph.runtime.progress import log
from firmgraph.sources.http_cache import cached_session

# SEC allows 10, over all its hosts.
REQUESTS_PER_SECOND = 8
# A filing never changes, but the lists of filers and of their filings do.
LIST_EXPIRY = timedelta(days=1)
ATTEMPTS = 3
RETRY_SECONDS = 0.5
# Seconds to connect, and to wait for each part of a reply.
TIMEOUT = (5, 20)

_IDENTITY = re.compile(r"(?=.*\w\s)[ -~]*[\w.+-]@[\w-]+(\.[\w-]+)+[ -~]*", re.ASCII)
_LAST_TAG = re.compile(rb"(?i)</(html|feed|document|sec-document)>")
# SEC's site may add a script after a page's last tag.
_TAIL_BYTES = 5_000
_RESUMES = "fetch again, which goes on where this one stopped"


class StoppedError(SourceError):
    """SEC refuses us or cannot be reached, so nothing more is asked of it in this fetch."""


class NotOnEdgarError(SourceError):
    """EDGAR has nothing at the address."""


class _RetryableError(SourceError):
    """A reply that may be better the next time."""


class EdgarClient:
    def __init__(self, session: CachedSession) -> None:
        self.site_url, self.data_url = settings.edgar_urls()
        # Why no more requests are made, if so. What is cached can still be read.
        self.stopped: StoppedError | None = None
        self._session = session

    def json(self, url: str) -> Any:
        return self._get(url).json()

    def content(self, url: str) -> bytes:
        return self._get(url).content

    def _get(self, url: str) -> requests.Response:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=tenacity.wait_exponential(RETRY_SECONDS),
            reraise=True,
        )
        try:
            return retrying(self._request, url)
        except StoppedError as error:
            self.stopped = error
            raise

    def _request(self, url: str) -> requests.Response:
        try:
            reply = self._session.get(url, timeout=TIMEOUT, only_if_cached=bool(self.stopped))
        except (requests.ConnectionError, requests.Timeout) as error:
            raise StoppedError(
                f"SEC's EDGAR cannot be reached at {urlsplit(url).hostname}; "
                f"check the network and {_RESUMES}."
            ) from error
        except requests.RequestException as error:
            raise _RetryableError(f"SEC's reply for {url} was cut off.") from error
        if self.stopped and not reply.ok:
            raise StoppedError(*self.stopped.args)
        if reply.status_code in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
            raise StoppedError(
                f"SEC refused a request (HTTP {reply.status_code}); check that you gave your real "
                f"name and e-mail address, wait ten minutes and {_RESUMES}."
            )
        if reply.status_code == HTTPStatus.NOT_FOUND:
            raise NotOnEdgarError(f"EDGAR has nothing at {url}.")
        if not reply.ok:
            raise _RetryableError(f"SEC answered HTTP {reply.status_code} for {url}.")
        if not _is_whole(reply):
            raise _RetryableError(f"SEC's reply for {url} was cut off, or is not its data.")
        return reply


@contextmanager
def connect(cache: Path, identity: str | None) -> Iterator[EdgarClient]:
    """A client whose replies are kept in the folder `cache`."""
    identity = (identity or settings.sec_identity() or "").strip()
    if not _IDENTITY.fullmatch(identity):
        raise InputError(
            "SEC asks who is downloading: give your name and e-mail address as the identity, "
            "without accents, as in 'Ada Byron ada@example.com'."
            + " FIRMGRAPH_SEC_IDENTITY can hold it for every fetch."
            * (not identity)
        )
    if not all(re.match(r"https?://[^/]", url) for url in settings.edgar_urls()):
        raise InputError("EDGAR_BASE_URL and EDGAR_DATA_URL must start with https:// or http://.")
    log.info(
        "No firm's name is sent to SEC, but it sees your name and e-mail address, and which "
        "filers or industry you ask for."
    )
    with cached_session(
        cache / "edgar.sqlite",
        LimiterAdapter(per_second=REQUESTS_PER_SECOND, per_host=False, limit_statuses=()),
        expire_after=LIST_EXPIRY,
        urls_expire_after={"*/Archives/edgar/data": NEVER_EXPIRE},
        filter_fn=_is_whole,
        ignored_parameters=["User-Agent"],
    ) as session:
        session.headers["User-Agent"] = identity
        yield EdgarClient(session)


def _may_pass(error: BaseException) -> bool:
    """A dropped connection is tried again at once, but a second timeout is not waited for."""
    cause = error.__cause__
    is_dropped = isinstance(cause, requests.ConnectionError)
    return isinstance(error, _RetryableError) or (
        is_dropped and not isinstance(cause, requests.Timeout)
    )


def _is_whole(reply: requests.Response) -> bool:
    """Where a reply states no length, only its content shows that it was cut off."""
    path = urlsplit(reply.url).path
    if path.endswith(".json"):
        with suppress(ValueError):
            return isinstance(reply.json(), dict)
        return False
    last_tag = _LAST_TAG.findall(reply.content[-_TAIL_BYTES:])
    # An error page in place of the feed would read as an industry with no more filers.
    return b"feed" in last_tag if path.endswith("browse-edgar") else bool(last_tag)
