"""What the Compose file promises."""

import yaml
from support import ROOT

from firmgraph.cli.main import firmgraph

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text("utf-8"))["services"]


def test_every_service_is_checked_persistent_and_private():
    for service in SERVICES.values():
        assert service["healthcheck"]["test"]
        assert service["volumes"]
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
        settings = service["environment"]
        assert "${NEO4J_PASSWORD:?" in settings.get("NEO4J_AUTH", settings.get("NEO4J_PASSWORD"))


def test_its_explorer_has_a_token_and_can_have_a_login():
    assert SERVICES["ui"]["environment"]["FIRMGRAPH_TOKEN"] is None
    assert '".[login]"' in (ROOT / "Dockerfile").read_text("utf-8")


def test_its_commands_are_ours():
    for name in ("ui", "worker", "gpu-worker"):
        command, *options = SERVICES[name]["command"]
        assert firmgraph.commands[command].make_context(command, options).args == []
