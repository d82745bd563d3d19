"""Ports on the loopback interface, the only one that firmgraph's servers listen on."""

import socket

LOOPBACK = "127.0.0.1"


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((LOOPBACK, port)) == 0


def free_port(preferred: int | None = None) -> int:
    """The preferred port if it is free, so that saved addresses keep working; else any."""
    try:
        with socket.create_server((LOOPBACK, preferred or 0)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return free_port()
