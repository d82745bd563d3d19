"""A served model against stand-ins for the providers, and what it caches."""

import ssl
import time

import llm_providers as providers
import numpy as np
import pytest
from llm_providers import ANSWER, answer, refusal
from llm_server import completion

from firmgraph.errors import ModelError
from firmgraph.llm import served
from firmgraph.llm.backend import Question
from firmgraph.runtime.disk_cache import disk_cached
from firmgraph.settings import Endpoint

TEXT = "".join(ANSWER)
YES_NO = Question("Would they trade?", ("Yes", "No"))
DIGIT = Question("How much?", ("1", "2"))
P_YES = 1 / (1 + np.exp(-1.25))


@pytest.fixture
def connect(endpoint, tmp_path, monkeypatch):
    """Makes a model as a new process would: only the cache on disk is shared."""
    # Reading the certificates would take most of each test's time.
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *_, **__: None)

    def model(url=endpoint.url, key="our-key"):
        return served.ServedModel("m", Endpoint(url, key, 1), tmp_path)

    return model


def ask(model, prompt="Acme", **options):
    return model.generate("Judge.", [prompt], 40, **options)[0]


def chances(model, *questions):
    return [np.exp(part[0, 0]) for part in model.option_logprobs("Judge.", ["Acme"], questions)]


def limits(endpoint):
    bodies = [request["body"] for request in endpoint.about_firms()]
    return [body.get("max_tokens") or body["max_completion_tokens"] for body in bodies]


# The stand-in, whether it gives probabilities, the token limits of one reply, and an adaptation.
PROVIDERS = {
    "gpt-4.1": (providers.gpt_4, True, [40], "no reasoning_effort"),
    "o3": (providers.openai_reasoning("low"), False, [2088], 'reasoning_effort "low"'),
    "gpt-5": (providers.openai_reasoning("minimal", "low"), False, [40], "no temperature"),
    "gpt-5.4": (
        providers.openai_reasoning("none", "low"),
        True,
        [40],
        "max_completion_tokens in place of max_tokens",
    ),
    "claude": (providers.claude(True), False, [40], "no temperature"),
    "claude, thinking": (providers.claude(False), False, [40, 2088], "no thinking"),
    "deepseek": (providers.deepseek, True, [40], "temperature 1 for probabilities"),
    "gemini flash": (providers.gemini("none", "low"), False, [40], "no enable_thinking"),
    "gemini pro": (providers.gemini("low"), False, [2088, 8232], 'reasoning_effort "low"'),
    "dashscope": (providers.dashscope, True, [40], "top_logprobs 5 for probabilities"),
    "vllm": (providers.vllm, True, [40], "no reasoning_effort"),
    "llama.cpp": (providers.llama_cpp(True), True, [40], None),
    "llama.cpp, thinking": (providers.llama_cpp(False), False, [2088], None),
    "ollama": (providers.ollama, True, [40], None),
}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_provider_works_with_default_settings(connect, endpoint, provider):
    endpoint.reply, has_probabilities, expected_limits, adaptation = PROVIDERS[provider]
    model = connect()
    features = model.features()
    assert features.probabilities == model.has_probabilities() == has_probabilities
    assert features.thinks == (expected_limits[0] > 40)
    assert adaptation in features.adaptations if adaptation else not features.adaptations
    assert not endpoint.about_firms()
    assert len(endpoint.requests) <= 15

    endpoint.requests.clear()
    assert ask(model) == ask(model) == TEXT
    assert limits(endpoint) == expected_limits
    assert len(endpoint.requests) == len(expected_limits)
    if has_probabilities:
        assert chances(model, YES_NO) == pytest.approx([P_YES])


def test_a_parameter_that_the_server_insists_on_survives_the_refusal_of_another(connect, endpoint):
    endpoint.reply = lambda body, user: (
        refusal("Unknown.") if "thinking" in body else providers.dashscope(body, user)
    )
    assert ask(connect()) == TEXT


@pytest.mark.parametrize(
    "path",
    ["/openai/deployments/m/chat/completions", "/openai/deployments/m/", "/openai", "/", ""],
)
def test_an_azure_address_keeps_its_version_and_gets_its_key_header(connect, endpoint, path):
    endpoint.reply = providers.ollama
    assert ask(connect(f"{endpoint.url.removesuffix('/v1')}{path}?api-version=2024-10-21")) == TEXT
    for request in endpoint.requests:
        assert request["path"] == "/openai/deployments/m/chat/completions?api-version=2024-10-21"
        assert request["headers"]["api-key"] == "our-key"
        assert "Authorization" not in request["headers"]


@pytest.mark.parametrize(("query", "key"), [("", "our-key"), ("?api-version=1", "eyJ.entra.token")])
def test_other_keys_are_bearer_tokens(connect, endpoint, query, key):
    endpoint.reply = providers.ollama
    ask(connect(endpoint.url + query, key))
    assert endpoint.requests[-1]["headers"]["Authorization"] == f"Bearer {key}"
    assert "api-key" not in endpoint.requests[-1]["headers"]


@pytest.mark.parametrize("url", ["localhost/v1", "http://[::1/v1", "http://127.0.0.1:port/v1"])
def test_a_malformed_address_is_named(connect, url):
    with pytest.raises(ModelError, match="FIRMGRAPH_LLM_URL"):
        connect(url)


def test_a_server_that_refuses_everything_is_quoted_without_the_key(connect, endpoint):
    endpoint.reply = lambda body, user: (400, {}, [refusal("our-key is no key.")[2]])
    with pytest.raises(ModelError, match="… is no key"):
        connect().features()


def test_thinking_has_a_bound_and_its_stub_is_no_answer(connect, endpoint):
    model = connect()
    endpoint.reply = lambda body, user: answer(body, body["max_tokens"] - 2, "reasoning_content")
    assert ask(model) == ""
    assert limits(endpoint) == [2088, 8232]
    endpoint.reply = providers.ollama
    assert ask(model) == TEXT


def test_a_reply_cut_at_its_own_length_is_usable_but_not_cached(connect, endpoint):
    model = connect()
    endpoint.reply = lambda body, user: answer(body, tokens=[" word"] * 99)
    assert ask(model) == " word" * 40
    assert ask(model, allow_cut=False) == ""
    assert limits(endpoint) == [40, 40]


def test_short_tokens_are_usable_where_the_context_has_no_more_room(connect, endpoint):
    def small_context(body, user):
        if body["max_tokens"] > 1_000:
            return refusal("The context is too short.")
        return answer(body, tokens=["7"] * 99 if user == "Acme" else ANSWER)

    endpoint.reply = small_context
    assert ask(connect()) == "7" * 40


@pytest.mark.parametrize(
    "fault",
    [
        completion(" \n"),
        completion(None),
        completion("Yes, th", finish_reason="content_filter"),
        completion("Yes, th", finish_reason="insufficient_system_resource"),
    ],
)
def test_an_empty_or_broken_reply_is_asked_again_next_time(connect, endpoint, fault):
    model = connect()
    endpoint.reply = lambda body, user: fault if user == "Acme" else answer(body)
    assert ask(model) == ""
    endpoint.reply = providers.ollama
    assert ask(model) == TEXT


def test_a_row_with_a_missing_question_is_used_but_not_cached(connect, endpoint):
    model = connect()
    endpoint.reply = providers.ollama
    assert chances(model, YES_NO, DIGIT) == pytest.approx([P_YES, np.nan], nan_ok=True)
    endpoint.reply = lambda body, user: completion("1", {"Yes": -2, "No": -2, "1": -2, "2": -2})
    assert (
        chances(model, YES_NO, DIGIT) == chances(model, YES_NO, DIGIT) == pytest.approx([0.5] * 2)
    )
    assert len(endpoint.about_firms()) == 4


@pytest.mark.parametrize(("logprob", "chance"), [(np.log(0.99), 0.99), (0.0, 1 - 1e-6)])
def test_a_token_that_is_listed_alone_leaves_the_rest_to_the_others(
    connect, endpoint, logprob, chance
):
    endpoint.reply = lambda body, user: (
        completion("Yes", {"Yes": logprob}) if "Acme" in user else answer(body)
    )
    assert chances(connect(), YES_NO) == pytest.approx([chance])


def test_of_what_the_last_release_cached_only_whole_answers_are_served(connect, endpoint, tmp_path):
    def store(scope, results):
        scope = f"{endpoint.url} m {scope}"
        disk_cached(tmp_path / "replies.sqlite", scope, list(results), lambda _: [results])

    whole = {"plain": '{"answer": "no"}', "fenced": '```json\n{"answer": "no"}\n```'}
    doubtful = {
        "cut": '{"answer": "n',
        "thinking": "<think>Well",
        "prose": "It makes",
        "blank": " ",
    }
    store("Judge. 40", {prompt: reply.encode() for prompt, reply in (whole | doubtful).items()})
    rows = {"whole": [-1, -1], "gap": [-1, np.nan], "greedy": [0, -9999]}
    store(f"Judge. {[YES_NO]}", {name: np.float32(row).tobytes() for name, row in rows.items()})
    store("abilities", {"": b'{"extra": {}, "probabilities": false}'})

    endpoint.reply = providers.dashscope
    model = connect()
    assert model.has_probabilities()
    for _ in range(2):
        assert model.generate("Judge.", [*whole, *doubtful], 40) == [*whole.values(), *[TEXT] * 4]
        (logprobs,) = model.option_logprobs("Judge.", list(rows), [YES_NO])
        assert np.exp(logprobs[:, 0]) == pytest.approx([0.5, P_YES, P_YES])
        assert len(endpoint.about_firms()) == 4 + 2


def test_what_was_learned_lasts_a_day_or_while_the_server_fails(connect, endpoint, monkeypatch):
    endpoint.reply = providers.claude(True)
    assert not connect().has_probabilities()
    model = connect()
    endpoint.reply = providers.ollama
    assert not model.has_probabilities()
    tomorrow = time.time() + served.CAPABILITY_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    endpoint.reply = lambda body, user: refusal("Gone.", 404)
    assert not model.has_probabilities()
    endpoint.reply = providers.ollama
    assert model.has_probabilities()


def test_a_failure_teaches_nothing_and_features_asks_afresh(connect, endpoint):
    model = connect()
    endpoint.reply = lambda body, user: refusal("Pay.", 402) if "logprobs" in body else answer(body)
    with pytest.raises(ModelError, match="402"):
        model.has_probabilities()
    endpoint.reply = providers.ollama
    assert model.has_probabilities()
    endpoint.reply = providers.claude(True)
    assert not model.features().probabilities
    assert not model.has_probabilities()


def test_a_changed_model_is_probed_again_in_the_same_call(connect, endpoint):
    model = connect()
    endpoint.reply = providers.gpt_4
    assert model.has_probabilities()
    endpoint.reply = providers.openai_reasoning("low")
    assert ask(model) == TEXT
    endpoint.reply = providers.gpt_4
    assert model.features().probabilities
    endpoint.reply = providers.claude(True)
    with pytest.raises(ModelError, match="no longer gives token probabilities"):
        chances(model, YES_NO)
    assert not model.has_probabilities()
