"""Starting Streamlit so that it listens on loopback only and contacts no other host."""

import json
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import urlsplit

from firmgraph.errors import InputError
from firmgraph.runtime.ports import LOOPBACK, free_port
from firmgraph.settings import in_container
from firmgraph.ui import theme
from firmgraph.ui.worker_process import worker_process

DEFAULT_PORT = 8501
STREAMLIT_SETTINGS: dict[str, str | bool | list[str]] = {
    "server.address": LOOPBACK,
    "server.allowedHosts": [LOOPBACK, "localhost"],
    "server.showEmailPrompt": False,
    "server.fileWatcherType": "none",
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "minimal",
    "client.showErrorLinks": False,
    # Streamlit's CSV export does not escape spreadsheet formulas. Our downloads do.
    "client.disableDataExport": True,
    **theme.SETTINGS,
}


def forbid_address_lookups() -> None:
    """Stop Streamlit from looking up this machine's IP addresses.

    When a foreign page tries to connect, it would ask a web service for our public address.
    """
    from streamlit import net_util

    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


def serve(
    workspace: str | None,
    port: int | None,
    open_browser: bool,
    with_worker: bool,
    host: str = LOOPBACK,
) -> None:
    """Run the explorer, and return when its server is stopped."""
    from streamlit.web import cli

    from firmgraph.ui import login

    forbid_address_lookups()
    available_port = free_port(port or DEFAULT_PORT)
    if port and available_port != port:
        raise InputError(f"Port {port} is in use; give another, or leave out --port.")
    settings = STREAMLIT_SETTINGS | {"server.port": str(available_port)}
    # A published port does not reach a container's loopback. Other host names are still refused.
    if in_container():
        settings["server.address"] = "0.0.0.0"
    if host not in login.LOCAL_HOSTS:
        if problem := login.setup_problem():
            raise InputError(problem)
        public_host = str(urlsplit(login.redirect_uri()).hostname)
        settings |= {"server.address": host, "server.allowedHosts": [public_host]}
    if not open_browser:
        settings["server.headless"] = True
    arguments = ["run", *_as_flags(settings), str(Path(__file__).with_name("__main__.py")), "--"]
    if workspace:
        arguments.append(workspace)
    with worker_process(workspace) if with_worker else nullcontext():
        cli.main(arguments, prog_name="streamlit", standalone_mode=False)


def _as_flags(settings: dict[str, str | bool | list[str]]) -> list[str]:
    """Streamlit's settings as command-line flags. A list repeats its flag."""
    flags = []
    for name, setting in settings.items():
        values = setting if isinstance(setting, list) else [setting]
        for value in values:
            text = value if isinstance(value, str) else json.dumps(value)
            flags.append(f"--{name}={text}")
    return flags
