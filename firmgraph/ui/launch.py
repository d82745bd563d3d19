"""Starting the explorer's server: behind its gate, on loopback, and contacting no other host."""

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from functools import partial
from html import escape
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from streamlit import cli_util, config, net_util
from streamlit.web import bootstrap
from streamlit.web.server.server_util import get_url

from firmgraph.errors import InputError
from firmgraph.runtime.console import until_stopped
from firmgraph.runtime.ports import LOOPBACK, free_port
from firmgraph.runtime.private_files import write_private
from firmgraph.settings import Workspace, in_container
from firmgraph.ui import access_token, login, theme
from firmgraph.ui.gate import Gate, app_path
from firmgraph.ui.guests import Additions, DemoPolicy
from firmgraph.ui.worker_process import worker_process

DEFAULT_PORT = 8501
LOCAL_HOSTS = (LOOPBACK, "localhost", "::1")
STREAMLIT_SETTINGS: dict[str, Any] = {
    "server.address": LOOPBACK,
    "server.allowedHosts": [LOOPBACK, "localhost"],
    "server.showEmailPrompt": False,
    "server.fileWatcherType": "none",
    # Its address would lack the token.
    "logger.hideWelcomeMessage": True,
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "minimal",
    "client.showErrorLinks": False,
    # Streamlit's CSV export does not escape spreadsheet formulas. Our downloads do.
    "client.disableDataExport": True,
    **theme.SETTINGS,
}
FORWARDING_PAGE = """<!doctype html><meta http-equiv="refresh" content="0; url={address}">
<a href="{address}">Open the explorer</a>
"""

Access = access_token.TokenPolicy | login.LoginPolicy


def forbid_address_lookups() -> None:
    """Stop Streamlit from looking up this machine's IP addresses.

    When a foreign page tries to connect, it would ask a web service for our public address.
    """
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


def serve(
    workspace: str | None,
    port: int | None,
    open_browser: bool,
    with_worker: bool,
    host: str = LOOPBACK,
    demo_additions: Additions | None = None,
) -> None:
    """Run the explorer, and return when its server is stopped."""
    available_port = free_port(port or DEFAULT_PORT)
    if port and available_port != port:
        raise InputError(f"Port {port} is in use; give another, or leave out --port.")
    settings = STREAMLIT_SETTINGS | {"server.port": available_port}
    # A published port does not reach a container's loopback. Other host names are still refused.
    if in_container():
        settings["server.address"] = "0.0.0.0"
    if host not in LOCAL_HOSTS:
        settings["server.address"] = host
    if not open_browser:
        settings["server.headless"] = True
    # Reading the login's setup would load the settings without ours, which brings a warning.
    bootstrap.load_config_options(settings)
    app = st.App(**_app_arguments(_choose_policy(host, demo_additions), workspace))
    # Streamlit would put the program's folder first on the import path, and our packages in it
    # would hide others' of the same name.
    sys.argv = [""]
    with worker_process(workspace) if with_worker else nullcontext(), until_stopped():
        app.run(config=settings)


def app_options() -> dict[str, Any]:
    """The arguments of `st.App` for `streamlit run`, which has read its settings by now."""
    host = LOOPBACK if in_container() else st.get_option("server.address")
    try:
        return _app_arguments(_choose_policy(host), None)
    except InputError as error:
        sys.exit(f"Error: {error}")


def _choose_policy(host: str | None, demo_additions: Additions | None = None) -> Access:
    if login.is_configured() or host not in LOCAL_HOSTS:
        return login.LoginPolicy()
    return DemoPolicy(demo_additions) if demo_additions else access_token.TokenPolicy()


def _app_arguments(policy: Access, workspace: str | None) -> dict[str, Any]:
    forbid_address_lookups()
    return {
        "script_path": partial(_show_explorer, workspace),
        "middleware": [Middleware(Gate, policy)],
        "lifespan": partial(_lifespan, policy, Workspace.choose(workspace)),
    }


def _show_explorer(workspace: str | None) -> None:
    # The pages' caches have to be made after Streamlit has started.
    from firmgraph.ui.frame import show_explorer

    show_explorer(workspace)


@asynccontextmanager
async def _lifespan(policy: Access, workspace: Workspace, _: st.App) -> AsyncIterator[None]:
    """Say where the explorer is. Only now are its settings loaded and its port final."""
    if isinstance(policy, login.LoginPolicy):
        # A proxy may send any Host. The gate checks the page's origin and the login instead.
        config.set_option("server.allowedHosts", [])
        config.set_option("server.corsAllowedOrigins", [policy.origin])
        address = policy.origin + app_path("")
    else:
        host = "[::1]" if st.get_option("server.address") == "::1" else LOOPBACK
        address = f"{get_url(host)}/?{access_token.PARAMETER}={policy.token}"
    with _forwarding_file(workspace, address) as file_address:
        print(f"The explorer is at {address}", flush=True)
        if not st.get_option("server.headless"):
            cli_util.open_browser(file_address)
        yield


@contextmanager
def _forwarding_file(workspace: Workspace, address: str) -> Iterator[str]:
    """A private page that leads to the address, since other users see a browser's arguments."""
    file = workspace.subfolder("explorer") / access_token.address_file_name()
    write_private(file, FORWARDING_PAGE.format(address=escape(address)))
    try:
        yield file.as_uri()
    finally:
        file.unlink(missing_ok=True)
