"""The demo's guests: browsers with no token, which may see the sample and what they add to it."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Set
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import ClassVar

import streamlit as st
from starlette.requests import HTTPConnection

from firmgraph.errors import FirmgraphError
from firmgraph.ui.access_token import TokenPolicy, is_same_origin
from firmgraph.ui.gate import app_path

COOKIE = "firmgraph-guest"

# Reads a key for each thing that the demo holds besides the sample.
Additions = Callable[[], Set[Hashable]]


class DemoPolicy(TokenPolicy):
    """Also admits a guest, while the demo holds nothing but the sample and that guest's changes."""

    title = "The demo now holds more than the sample, so it needs its token"
    # A process has one server. Its pages find the policy here.
    current: ClassVar["DemoPolicy | None"] = None

    def __init__(self, additions: Additions) -> None:
        super().__init__()
        self._additions = additions
        self._added_by: defaultdict[str, set[Hashable]] = defaultdict(set)
        self._changing: list[str] = []
        DemoPolicy.current = self

    def admits(self, request: HTTPConnection) -> bool:
        # Streamlit's own scripts and fonts are many, and hold no data.
        if super().admits(request) or request.scope["path"].startswith(app_path("static/")):
            return True
        return is_same_origin(request) and self._admits_guest(request.cookies.get(COOKIE, ""))

    def cookie_for(self, request: HTTPConnection) -> str | None:
        if COOKIE in request.cookies or "text/html" not in request.headers.get("accept", ""):
            return None
        return f"{COOKIE}={secrets.token_urlsafe(32)}; Path=/; HttpOnly; SameSite=Lax"

    @contextmanager
    def change_by(self, guest: str) -> Iterator[None]:
        """Count what the demo gains during the block as this guest's."""
        before = self._additions()
        if not before <= self._added_by[guest] and guest not in self._changing:
            # It came in with the token, and must not become a guest of others' data.
            yield
            return
        self._changing.append(guest)
        try:
            yield
        finally:
            try:
                self._added_by[guest] |= self._additions() - before
            finally:
                self._changing.remove(guest)

    def _admits_guest(self, guest: str) -> bool:
        try:
            additions = self._additions()
        except FirmgraphError:
            return False
        # In this order, since a change that ends is credited before it leaves the list.
        return guest in self._changing or additions <= self._added_by.get(guest, set())


def own_change() -> AbstractContextManager[None]:
    """A block whose changes to the demo do not lock out the browser that the page is drawn for.

    Call it from the page. The block itself may run on another thread.
    """
    policy = DemoPolicy.current
    if policy and (guest := st.context.cookies.get(COOKIE)):
        return policy.change_by(guest)
    return nullcontext()
