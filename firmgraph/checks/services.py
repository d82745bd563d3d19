"""Checks of the servers that firmgraph talks to: a language model's endpoint, and Neo4j."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from firmgraph import settings
from firmgraph.checks.diagnosis import Diagnosis
from firmgraph.domain.wording import counted
from firmgraph.graph.inspection import ServerFacts, inspect_server
from firmgraph.graph.jars import MANIFEST, missing_jars
from firmgraph.graph.server import PrivateServer
from firmgraph.graph.store import SCHEMA_VERSION
from firmgraph.settings import Workspace

ENDPOINT_SECONDS = 30


def endpoint() -> Diagnosis:
    configured = settings.llm_endpoint()
    if not configured:
        return Diagnosis("ok", "None is set, so the language model runs on this computer.")
    from firmgraph.llm.served import ServedModel

    impatient = replace(configured, timeout=ENDPOINT_SECONDS)
    # Not the workspace's cache, which the probe would write to.
    with TemporaryDirectory() as cache:
        features = ServedModel(settings.llm_name(), impatient, Path(cache)).features()
    found = ["It answers."]
    advice = []
    if features.adaptations:
        found.append(f"Requests have {', '.join(features.adaptations)}.")
    if features.probabilities:
        found.append("It gives token probabilities.")
    else:
        found.append("It gives no token probabilities, so it has to write each answer.")
        advice.append("For a probability with each answer, choose a model that gives logprobs.")
    if features.thinks:
        found.append("It thinks although asked not to, which costs time and tokens.")
        advice.append("Turn thinking off at the server, or choose a model that does not think.")
    return Diagnosis("warning" if advice else "ok", " ".join(found), " ".join(advice))


def neo4j(workspace: Workspace) -> Diagnosis:
    if workspace.external:
        return _running("Your server at NEO4J_URI", inspect_server(workspace.external))
    server = PrivateServer(workspace.folder / "neo4j")
    subject = f"The private server of the workspace {workspace.name}"
    if server.process():
        return _running(subject, inspect_server(server.connection()))
    if server.has_data():
        # A lost password fails here as it would at the next start.
        server.connection()
        found = f"{subject} is stopped, so its schema is not checked. Any command starts it."
    else:
        found = f"{subject} is not set up yet. The first command does that."
    if missing := len(missing_jars(MANIFEST)):
        found += f" It will download {counted(missing, 'jar')} of {MANIFEST.stem}."
    return Diagnosis("ok", found)


def _running(subject: str, facts: ServerFacts) -> Diagnosis:
    found = f"{subject} answers: {facts.agent}"
    if facts.schema is None:
        return Diagnosis("ok", f"{found}, with no schema yet. The first command makes it.")
    found += f", schema version {facts.schema}"
    if facts.schema > SCHEMA_VERSION:
        found += f". This firmgraph knows only version {SCHEMA_VERSION}."
        return Diagnosis("problem", found, "Upgrade firmgraph.")
    if facts.schema < SCHEMA_VERSION:
        found += f". The next command upgrades it to version {SCHEMA_VERSION}."
        return Diagnosis("warning", found, "Back it up first if an older firmgraph still uses it.")
    return Diagnosis("ok", f"{found}.")
