"""The gate that the explorer's pages, WebSocket, downloads and uploads all have to pass."""

from abc import ABC, abstractmethod
from functools import partial
from time import monotonic

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.proto.AuthRedirect_pb2 import AuthRedirect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.url_util import make_url_path

# One click brings hundreds of messages, too many to check each.
RECHECK_SECONDS = 0.2
PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>firmgraph</title>
<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif }}
body {{ max-width: 40rem; margin: 4rem auto; padding: 0 1rem; overflow-wrap: anywhere }}
input, button {{ font: inherit; padding: .3rem .6rem }}
</style>
<h1>{title}</h1>{body}</html>"""


class Policy(ABC):
    """Who may use the explorer, and what the others are told."""

    @abstractmethod
    def admits(self, request: HTTPConnection) -> bool: ...

    @abstractmethod
    def refusal(self, request: HTTPConnection) -> Response: ...

    def redirect(self, request: HTTPConnection) -> Response | None:
        """The answer to a request that is a step of getting in, if the policy answers it itself."""
        return None

    def cookie_for(self, request: HTTPConnection) -> str | None:
        """A Set-Cookie header to send along with an admitted request's answer."""
        return None


class Gate:
    """ASGI middleware that serves only those whom the policy admits."""

    def __init__(self, app: ASGIApp, policy: Policy) -> None:
        self._app = app
        self._policy = policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == app_path("_stcore/health"):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await self._serve_websocket(HTTPConnection(scope), receive, send)
        else:
            await self._serve_http(HTTPConnection(scope), receive, send)

    async def _admits(self, request: HTTPConnection) -> bool:
        # A policy may have to ask the database.
        return await run_in_threadpool(self._policy.admits, request)

    async def _serve_http(self, request: HTTPConnection, receive: Receive, send: Send) -> None:
        if redirect := self._policy.redirect(request):
            await redirect(request.scope, receive, send)
        elif await self._admits(request):
            if cookie := self._policy.cookie_for(request):
                send = partial(_send_with_cookie, send, cookie)
            await self._app(request.scope, receive, send)
        else:
            await self._policy.refusal(request)(request.scope, receive, send)

    async def _serve_websocket(self, request: HTTPConnection, receive: Receive, send: Send) -> None:
        if await self._admits(request):
            socket = _CheckedSocket(self._policy, request, receive, send)
            await self._app(request.scope, socket.receive, socket.send)
        else:
            await WebSocketClose(WS_1008_POLICY_VIOLATION)(request.scope, receive, send)


class _CheckedSocket:
    """An open page's WebSocket, which ends as soon as its browser is no longer admitted."""

    def __init__(
        self, policy: Policy, request: HTTPConnection, receive: Receive, send: Send
    ) -> None:
        self._admits = partial(policy.admits, request)
        self._receive = receive
        self._send = send
        self._checked_at = monotonic()
        self._is_open = True

    async def receive(self) -> Message:
        message = await self._receive()
        if message["type"] == "websocket.receive":
            await self._check()
        if self._is_open:
            return message
        return {"type": "websocket.disconnect", "code": WS_1008_POLICY_VIOLATION}

    async def send(self, message: Message) -> None:
        if message["type"] == "websocket.send" and monotonic() - self._checked_at > RECHECK_SECONDS:
            await self._check()
        if self._is_open:
            await self._send(message)

    async def _check(self) -> None:
        is_admitted = await run_in_threadpool(self._admits)
        self._checked_at = monotonic()
        if self._is_open and not is_admitted:
            self._is_open = False
            # Sent to an empty address, the browser loads its own again, and so gets the refusal.
            reload = ForwardMsg(auth_redirect=AuthRedirect(url=""))
            await self._send({"type": "websocket.send", "bytes": reload.SerializeToString()})
            await self._send({"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION})


def refusal_page(title: str, body: str) -> Response:
    """A page for someone who is not admitted. `body` is HTML."""
    return HTMLResponse(PAGE.format(title=title, body=body), 403, {"Cache-Control": "no-store"})


def app_path(path: str) -> str:
    return make_url_path(st.get_option("server.baseUrlPath"), path)


async def _send_with_cookie(send: Send, cookie: str, message: Message) -> None:
    if message["type"] == "http.response.start":
        message["headers"] = [*message["headers"], (b"set-cookie", cookie.encode())]
    await send(message)
