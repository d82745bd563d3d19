"""Access by an OpenID Connect login, which Streamlit carries out. Only listed users get in."""

import importlib.util
import json
from collections.abc import Mapping
from html import escape
from typing import Any, cast

import streamlit as st
from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse, Response
from streamlit.auth_util import get_origin_from_redirect_uri
from streamlit.user_info import generate_login_redirect_url

from firmgraph.errors import InputError
from firmgraph.ui.gate import Policy, app_path, refusal_page

REQUIRED_AUTH_KEYS = (
    "redirect_uri",
    "cookie_secret",
    "client_id",
    "client_secret",
    "server_metadata_url",
)
STREAMLIT_ROUTES = ("auth/login", "auth/logout", "oauth2callback")
# Microsoft Entra sends no email_verified. It vouches for an address with this optional claim.
ENTRA_VERIFIED = "xms_edov"


class LoginPolicy(Policy):
    def __init__(self) -> None:
        if problem := _setup_problem():
            raise InputError(problem)

    @property
    def origin(self) -> str:
        """The scheme, host and port that users see."""
        return str(get_origin_from_redirect_uri())

    def admits(self, request: HTTPConnection) -> bool:
        if request.scope["path"] in map(app_path, STREAMLIT_ROUTES):
            return True
        is_own_page = request.headers.get("origin", self.origin) == self.origin
        return is_own_page and is_allowed(self._user(request), _listed_users())

    def redirect(self, request: HTTPConnection) -> Response | None:
        # Streamlit's address for logging in soon expires, so it cannot stand in a page.
        if request.scope["path"] == app_path("login"):
            return RedirectResponse(generate_login_redirect_url("default"), 303)
        return None

    def refusal(self, request: HTTPConnection) -> Response:
        if not (user := self._user(request)):
            link = f'<p><a href="{app_path("login")}">Log in</a> to open the explorer.</p>'
            return refusal_page("firmgraph", link)
        email = escape(str(user.get("email") or "this account"))
        cause = f"The list of users does not have {email}."
        if not _is_verified(user):
            cause = f"The login provider has not confirmed the e-mail address of {email}."
        return refusal_page(
            "This account has no access",
            f"<p>{cause} Whoever runs this explorer can list the account as "
            f"<code>{escape(_subject(user))}</code>.</p>"
            f'<p><a href="{app_path("auth/logout")}">Log out</a></p>',
        )

    def _user(self, request: HTTPConnection) -> dict[str, Any]:
        """The claims in Streamlit's signed cookie. It offers `st.user` only inside a page."""
        from streamlit.web.server.starlette import starlette_auth_routes as routes
        from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME

        cookie = routes._get_cookie_value_from_request(cast(Request, request), USER_COOKIE_NAME)
        user: dict[str, Any] = json.loads(cookie) if cookie else {}
        return user if user.get("is_logged_in") and user.get("origin") == self.origin else {}


def is_configured() -> bool:
    """Whether a login is asked for, even if its setup is incomplete."""
    return "auth" in _secrets()


def is_allowed(user: Mapping[str, Any], allowed: list[str]) -> bool:
    """Whether the user is listed: by a verified address, by its @domain, or as sub:ID."""
    if user.get("sub") and _subject(user) in allowed:
        return True
    email = str(user.get("email") or "").lower()
    entries = {entry.lower() for entry in allowed}
    domain = email.rpartition("@")[2]
    return "@" in email and _is_verified(user) and (email in entries or f"@{domain}" in entries)


def _is_verified(user: Mapping[str, Any]) -> bool:
    return str(user.get("email_verified", user.get(ENTRA_VERIFIED))).lower() in ("true", "1")


def _subject(user: Mapping[str, Any]) -> str:
    return f"sub:{user.get('sub')}"


def _setup_problem() -> str | None:
    """A sentence that says what the login's setup lacks, or None if it is complete."""
    if not is_configured():
        return "Serving beyond this computer needs a login: put [auth] in .streamlit/secrets.toml."
    if missing := [name for name in REQUIRED_AUTH_KEYS if not _secrets()["auth"].get(name)]:
        return f"[auth] in .streamlit/secrets.toml lacks {', '.join(missing)}."
    if not _listed_users():
        return "List who may log in as `users` under [firmgraph] in .streamlit/secrets.toml."
    if not importlib.util.find_spec("authlib"):
        return "A login needs Authlib; install firmgraph[login]."
    return None


def _listed_users() -> list[str]:
    users = _secrets().get("firmgraph", {}).get("users")
    return list(map(str, users)) if isinstance(users, list) else []


def _secrets() -> Mapping[str, Any]:
    return st.secrets if st.secrets.load_if_toml_exists() else {}
