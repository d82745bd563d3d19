"""The OpenID Connect login. Beyond loopback, only listed, logged-in users see anything."""

import importlib.util
from collections.abc import Mapping
from typing import Any

import streamlit as st

from firmgraph.runtime.ports import LOOPBACK
from firmgraph.settings import in_container

LOCAL_HOSTS = (LOOPBACK, "localhost", "::1")
REQUIRED_AUTH_KEYS = (
    "redirect_uri",
    "cookie_secret",
    "client_id",
    "client_secret",
    "server_metadata_url",
)


def setup_problem() -> str | None:
    """A sentence that says what the login's setup lacks, or None if it is complete."""
    secrets = _secrets()
    if not all(secrets.get("auth", {}).get(name) for name in REQUIRED_AUTH_KEYS):
        return "Serving beyond this computer needs a login: put [auth] in .streamlit/secrets.toml."
    users = secrets.get("firmgraph", {}).get("users")
    if not isinstance(users, list) or not users:
        return "List who may log in as `users` under [firmgraph] in .streamlit/secrets.toml."
    if not importlib.util.find_spec("authlib"):
        return "A login needs Authlib; install firmgraph[login]."
    return None


def is_allowed(user: Mapping[str, Any], allowed: list[str]) -> bool:
    """Whether the user's email is listed, and not marked as unverified.

    An entry of `allowed` is an address, or a domain that starts with @.
    """
    email = str(user.get("email") or "").lower()
    entries = {entry.lower() for entry in allowed}
    domain = email.rpartition("@")[2]
    is_listed = "@" in email and (email in entries or f"@{domain}" in entries)
    is_verified = str(user.get("email_verified", True)).lower() == "true"
    return is_listed and is_verified


def require_login() -> None:
    """Stop the page unless its reader may see the graph."""
    is_local = st.get_option("server.address") in LOCAL_HOSTS or in_container()
    if is_local and "auth" not in _secrets():
        return
    if problem := setup_problem():
        st.error(problem)
    elif not st.user.is_logged_in:
        st.title("firmgraph", anchor=False)
        st.button("Log in", on_click=st.login, type="primary")
    elif is_allowed(st.user, _secrets()["firmgraph"]["users"]):
        return
    else:
        st.error("This account is not on the list of users.")
        st.button("Log out", on_click=st.logout)
    st.stop()


def redirect_uri() -> str:
    return str(_secrets()["auth"]["redirect_uri"])


def _secrets() -> Mapping[str, Any]:
    return st.secrets if st.secrets.load_if_toml_exists() else {}
