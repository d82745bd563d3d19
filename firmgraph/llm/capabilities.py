"""Finds out which request parameters an endpoint takes, by trying them on a fixed prompt.

Refusals are worded in many ways, and some name no parameter. So none is read: a refused request
is built up again from the barest one, a parameter at a time.
"""

import json
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from firmgraph.llm.backend import chat
from firmgraph.llm.chat_client import ChatClient, RefusedError, Reply

Parameters = dict[str, Any]

# It contains none of the user's data.
PROBE = chat("Reply with one word.", "Is water wet? Answer Yes or No.")
PROBE_TOKENS = 16
# What is sent if the server takes it: each way to turn thinking off, and then the temperature,
# which OpenAI's models take only while they do not think.
PREFERRED: Parameters = {
    "chat_template_kwargs": {"enable_thinking": False},
    "enable_thinking": False,
    "thinking": {"type": "disabled"},
    "reasoning_effort": "none",
    "temperature": 0,
}
# For a model that cannot stop thinking.
LOW_EFFORTS = ("minimal", "low")
TOP_LOGPROBS = (20, 5)
# The barest requests: the token limit's name, and what else a server may insist on. `max_tokens`
# comes first, because some servers ignore the newer name.
_BAREST: list[tuple[str, Parameters]] = [
    ("max_tokens", {}),
    ("max_tokens", {"enable_thinking": False}),
    ("max_completion_tokens", {}),
]


class Capabilities(NamedTuple):
    """How to ask one model at one endpoint."""

    # The name of the token limit.
    limit: str
    # Sent with every request.
    parameters: Parameters
    # Added to ask for log-probabilities, or empty if the server gives no usable ones.
    logprobs: Parameters
    # Whether the model thought about the probe all the same.
    thinks: bool
    probed_at: float

    def adaptations(self) -> list[str]:
        """How requests differ from the preferred ones, in words."""
        changes = [] if self.limit == "max_tokens" else [f"{self.limit} in place of max_tokens"]
        for name, preferred in PREFERRED.items():
            if name not in self.parameters:
                changes.append(f"no {name}")
            elif self.parameters[name] != preferred:
                changes.append(f"{name} {json.dumps(self.parameters[name])}")
        usual = _logprob_parameters(self.limit, TOP_LOGPROBS[0])
        return changes + [
            f"{name} {value} for probabilities"
            for name, value in self.logprobs.items()
            if usual.get(name) != value
        ]


def probe(client: ChatClient) -> Capabilities:
    """Asks the server. A failure other than a refusal is raised, so nothing is learned from it."""
    try:
        limit, parameters = "max_tokens", PREFERRED
        reply = client.complete(PROBE, {limit: PROBE_TOKENS, **parameters})
    except RefusedError:
        limit, parameters, reply = _build_up(client)
    thinks = _thinks(reply)
    logprobs = _probe_logprobs(client, limit, parameters, thinks)
    return Capabilities(limit, parameters, logprobs, thinks, time.time())


def _build_up(client: ChatClient) -> tuple[str, Parameters, Reply]:
    """The token limit's name, as many preferred parameters as are taken, and the reply to them."""
    for limit, parameters in _BAREST:
        try:
            reply = client.complete(PROBE, {limit: PROBE_TOKENS, **parameters})
            break
        except RefusedError:
            if (limit, parameters) == _BAREST[-1]:
                raise
    for name, preferred in PREFERRED.items():
        values = [preferred]
        # Only if it still thinks, because an effort would start a model that does not.
        if name == "reasoning_effort" and _thinks(reply):
            values += LOW_EFFORTS
        options = ({name: value} for value in values)
        if accepted := _first_accepted(client, {limit: PROBE_TOKENS, **parameters}, options):
            parameters, reply = parameters | accepted[0], accepted[1]
    return limit, parameters, reply


def _probe_logprobs(
    client: ChatClient, limit: str, parameters: Parameters, thinks: bool
) -> Parameters:
    """The parameters that make the server list the answer's first tokens, if any do."""
    options = (_logprob_parameters(limit, top) for top in TOP_LOGPROBS)
    accepted = _first_accepted(client, parameters, options)
    # Some of OpenAI's models give nothing within one token, even without thinking.
    if accepted and not thinks and accepted[1].is_cut and not accepted[1].text:
        accepted = _first_accepted(client, parameters, [accepted[0] | {limit: PROBE_TOKENS}])
    # Where the temperature scales the log-probabilities, 0 leaves one token with all the mass.
    if accepted and accepted[1].top_tokens is not None and len(accepted[1].top_tokens) < 2:
        accepted = _first_accepted(client, parameters, [accepted[0] | {"temperature": 1}])
    if not accepted:
        return {}
    tokens = [token.strip().lower() for token, _ in accepted[1].top_tokens or ()]
    return accepted[0] if len(tokens) > 1 and {"yes", "no"} & set(tokens) else {}


def _first_accepted(
    client: ChatClient, parameters: Parameters, options: Iterable[Parameters]
) -> tuple[Parameters, Reply] | None:
    """The first option that the server takes beside the parameters, with its reply."""
    for option in options:
        try:
            return option, client.complete(PROBE, parameters | option)
        except RefusedError:
            continue
    return None


def _logprob_parameters(limit: str, top: int) -> Parameters:
    return {limit: 1, "logprobs": True, "top_logprobs": top}


def _thinks(reply: Reply) -> bool:
    return reply.shows_thinking or reply.is_cut_by_thinking(PROBE_TOKENS)
