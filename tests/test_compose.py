"""What the Compose file promises."""

import os
import subprocess

import pytest
import yaml
from support import ROOT

from firmgraph.cli.main import firmgraph

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text("utf-8"))["services"]


def test_every_service_is_checked_persistent_and_private():
    for name, service in SERVICES.items():
        assert name == "set-password" or service["healthcheck"]["test"]
        assert service["volumes"]
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))


def test_neo4j_starts_only_with_the_password_that_its_clients_have():
    setter, neo4j = SERVICES["set-password"], SERVICES["neo4j"]
    assert neo4j["depends_on"]["set-password"]["condition"] == "service_completed_successfully"
    assert (setter["image"], setter["volumes"]) == (neo4j["image"], neo4j["volumes"])
    assert "restart" not in setter
    password = setter["environment"]["PASSWORD"]
    assert password.startswith("${NEO4J_PASSWORD:?")
    for name in ("ui", "worker", "gpu-worker"):
        assert SERVICES[name]["environment"]["NEO4J_PASSWORD"] == password


@pytest.fixture
def set_password(write):
    """Runs the service's command, with a `neo4j-admin` that prints its arguments."""
    admin = write("neo4j-admin", '#!/bin/sh\nprintf "%s\\n" "$@"\n')
    admin.chmod(0o755)
    parts = SERVICES["set-password"]["command"]
    # Compose would fill in a single $ itself.
    assert "$" not in "".join(parts).replace("$$", "")
    command = [part.replace("$$", "$") for part in parts]

    def run(password):
        environment = {"PATH": f"{admin.parent}:{os.environ['PATH']}", "PASSWORD": password}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    return run


@pytest.mark.parametrize(
    ("password", "argument"),
    [
        ("ab/cd/true", "ab/cd/true"),
        ("-a '$b' \"*\" \\&@", "-a '$b' \"*\" \\&@"),
        ("@bcdefgh", "@@bcdefgh"),
    ],
)
def test_any_password_reaches_neo4j_whole(set_password, password, argument):
    arguments = set_password(password).stdout.splitlines()
    assert arguments == ["dbms", "set-initial-password", "--", argument]


def test_a_short_password_is_refused_in_one_sentence(set_password):
    result = set_password("1234567")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == "NEO4J_PASSWORD needs at least eight characters.\n"


def test_its_explorer_has_a_token_and_can_have_a_login():
    assert SERVICES["ui"]["environment"]["FIRMGRAPH_TOKEN"] is None
    assert '".[login]"' in (ROOT / "Dockerfile").read_text("utf-8")


def test_its_commands_are_ours():
    for name in ("ui", "worker", "gpu-worker"):
        command, *options = SERVICES[name]["command"]
        assert firmgraph.commands[command].make_context(command, options).args == []
