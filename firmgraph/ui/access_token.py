"""Access by a token, which comes in the printed address and is then kept in a cookie."""

import secrets
from html import escape
from urllib.parse import quote, urlencode, urlsplit

import streamlit as st
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response

from firmgraph import settings
from firmgraph.ui.gate import Policy, refusal_page

PARAMETER = "token"
COOKIE = "firmgraph-token"
COOKIE_SECONDS = 30 * 24 * 60 * 60
HOW_TO_GET_IT = """
<p>Open the address that the explorer printed when it started, or paste its token here.</p>
<form>{view}<label>Token <input name="{parameter}" type="password" required autofocus></label>
<button>Open</button></form>
<p>If the terminal is gone, the address is also in the file <code>explorer/{file}</code>, in the
workspace's folder, which <code>firmgraph db status</code> names (for the demo, add
<code>--workspace demo</code>). With Docker Compose,
<code>docker compose logs ui</code> shows it.</p>
<p>If someone else started this explorer, ask them for the address.</p>"""


class TokenPolicy(Policy):
    """Admits the browsers that have shown the token."""

    title = "This explorer needs its token"

    def __init__(self) -> None:
        # A new one at each start: an old tab goes on sending its cookie to whoever has the port.
        self.token = settings.explorer_token() or secrets.token_urlsafe(32)

    def admits(self, request: HTTPConnection) -> bool:
        cookies = [value for name, value in request.cookies.items() if name.startswith(COOKIE)]
        return is_same_origin(request) and any(map(self._is_token, cookies))

    def redirect(self, request: HTTPConnection) -> Response | None:
        """Move the token from the address to a cookie, so that a copied view does not carry it."""
        if (given := request.query_params.get(PARAMETER)) is None:
            return None
        is_right = self._is_token(given.strip())
        if not (is_right or TokenPolicy.admits(self, request)):
            return self.refusal(request)
        # An address that starts with two slashes would lead to another host.
        path = "/" + quote(request.scope["path"].lstrip("/"))
        response = RedirectResponse(f"{path}?{urlencode(_view(request))}".removesuffix("?"), 303)
        if is_right:
            # All ports of a host share their cookies, and a user may have two explorers open.
            port = request.headers.get("host", "").rpartition(":")[2]
            name = f"{COOKIE}-{port}" if port.isascii() and port.isdigit() else COOKIE
            is_secure = request.scope["scheme"] == "https"
            response.set_cookie(name, self.token, COOKIE_SECONDS, httponly=True, secure=is_secure)
        return response

    def refusal(self, request: HTTPConnection) -> Response:
        view = "".join(
            f'<input type="hidden" name="{escape(name)}" value="{escape(value)}">'
            for name, value in _view(request)
        )
        body = HOW_TO_GET_IT.format(view=view, parameter=PARAMETER, file=address_file_name())
        if PARAMETER in request.query_params:
            body = f'<p role="alert">That token is wrong, or from an earlier start.</p>{body}'
        return refusal_page(self.title, body)

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), self.token.encode())


def is_same_origin(request: HTTPConnection) -> bool:
    """Whether a request comes from no page but the explorer's own.

    Streamlit would let in a page on any other port of this computer, with the browser's cookies.
    """
    origin = request.headers.get("origin")
    hosts = (request.headers.get("host"), request.headers.get("x-forwarded-host"))
    return origin is None or urlsplit(origin).netloc in hosts


def address_file_name() -> str:
    return f"{st.get_option('server.port')}.html"


def _view(request: HTTPConnection) -> list[tuple[str, str]]:
    return [item for item in request.query_params.multi_items() if item[0] != PARAMETER]
