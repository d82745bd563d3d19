"""Beyond loopback, nothing is shown before a login by someone on the list."""

import importlib.util
from collections.abc import Mapping
from typing import Any

import streamlit as st

from firmgraph.runtime.ports import LOOPBACK
from firmgraph.settings import in_container

LOCAL = (LOOPBACK, "localhost", "::1")
NEEDED = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")


def lack() -> str | None:
    """What is missing for a login, in a sentence."""
    secrets = _secrets()
    if not all(secrets.get("auth", {}).get(name) for name in NEEDED):
        return "Serving beyond this computer needs a login: put [auth] in .streamlit/secrets.toml."
    if not isinstance(users := secrets.get("firmgraph", {}).get("users"), list) or not users:
        return "List who may log in as `users` under [firmgraph] in .streamlit/secrets.toml."
    if not importlib.util.find_spec("authlib"):
        return "A login needs Authlib; install firmgraph[login]."
    return None


def is_allowed(user: Mapping[str, Any], allowed: list[str]) -> bool:
    """An entry is an address, or a domain that starts with @."""
    email = str(user.get("email") or "").lower()
    entries = {entry.lower() for entry in allowed}
    listed = "@" in email and bool({email, f"@{email.rpartition('@')[2]}"} & entries)
    return listed and str(user.get("email_verified", True)).lower() == "true"


def require() -> None:
    """Stops the page unless its reader may see the graph."""
    local = st.get_option("server.address") in LOCAL or in_container()
    if local and "auth" not in _secrets():
        return
    if missing := lack():
        st.error(missing)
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
