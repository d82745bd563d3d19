"""Starting Streamlit so that it listens on loopback only and calls nobody."""

import json
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import urlsplit

from firmgraph.errors import InputError
from firmgraph.runtime.ports import LOOPBACK, free_port
from firmgraph.settings import in_container
from firmgraph.ui.worker_process import worker_process

USUAL_PORT = 8501
STREAMLIT_SETTINGS: dict[str, str | bool | list[str]] = {
    "server.address": LOOPBACK,
    "server.allowedHosts": [LOOPBACK, "localhost"],
    "server.showEmailPrompt": False,
    "server.fileWatcherType": "none",
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "minimal",
    "client.showErrorLinks": False,
    # Its CSV would let a spreadsheet run a cell. Ours does not.
    "client.disableDataExport": True,
    "theme.light.primaryColor": "#2f6fde",
    "theme.dark.primaryColor": "#6f9ff0",
}


def forbid_address_lookups() -> None:
    """When a foreign page tries to connect, Streamlit asks a web service for our public address."""
    from streamlit import net_util

    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


def serve(
    workspace: str | None,
    port: int | None,
    open_browser: bool,
    with_worker: bool,
    host: str = LOOPBACK,
) -> None:
    """Returns when the server is stopped."""
    from streamlit.web import cli

    from firmgraph.ui import login

    forbid_address_lookups()
    free = free_port(port or USUAL_PORT)
    if port and free != port:
        raise InputError(f"Port {port} is in use; give another, or leave out --port.")
    settings = STREAMLIT_SETTINGS | {"server.port": str(free)}
    # A published port does not reach a container's loopback. Other host names are still refused.
    if in_container():
        settings["server.address"] = "0.0.0.0"
    if host not in login.LOCAL:
        if missing := login.lack():
            raise InputError(missing)
        public = str(urlsplit(login.redirect_uri()).hostname)
        settings |= {"server.address": host, "server.allowedHosts": [public]}
    if not open_browser:
        settings["server.headless"] = True
    flags = [
        f"--{name}={value if isinstance(value, str) else json.dumps(value)}"
        for name, values in settings.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    script = [str(Path(__file__).with_name("__main__.py")), "--", *filter(None, [workspace])]
    with worker_process(workspace) if with_worker else nullcontext():
        cli.main(["run", *flags, *script], prog_name="streamlit", standalone_mode=False)
