"""A real, small language model: in this process, and behind a real server."""

import numpy as np
import pytest
import torch
from support import SMALL, rows, sample, serving, table

from firmgraph.domain.labels import FIELDS, flip_direction
from firmgraph.llm import causal, local
from firmgraph.llm.backend import Question, chat


@pytest.fixture
def firms(graph, monkeypatch):
    monkeypatch.setenv("FIRMGRAPH_LLM", SMALL)
    graph.ingest(sample("firms").query("id in ['tsmc', 'asml', 'nestle']"))
    return graph


def test_shared_reading_gives_what_each_prompt_alone_gives(tmp_path, in_float32):
    contexts = ["Paris is in France.", "台積電 makes chips, and has done so for many years.", "x"]
    questions = [
        Question("True? Answer Yes or No.", ("Yes", "No")),
        Question("Pick 1, 2 or 3.", tuple("123")),
    ]
    found = local.LocalModel(SMALL, tmp_path).option_logprobs("Be brief.", contexts, questions)
    tokenizer, model = causal.load_tokenizer(SMALL), causal.load_model(SMALL)
    for question, table_ in zip(questions, found, strict=True):
        for context, shared in zip(contexts, table_, strict=True):
            messages = chat("Be brief.", question.with_context(context))
            inputs = tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_tensors="pt"
            )
            with torch.no_grad():
                logits = model(**inputs.to(model.device)).logits[0, -1]
            alone = torch.stack(
                [
                    logits[causal.option_token_ids(tokenizer, o)].logsumexp(0)
                    for o in question.options
                ]
            )
            assert shared == pytest.approx(alone.log_softmax(0).cpu().numpy(), abs=0.002)


def test_local_answers_are_valid_equivariant_and_cached(firms, monkeypatch):
    scored = firms.score(
        table("firm_a,firm_b", "asml,tsmc", "nestle,asml"), model="zero-shot"
    ).fillna("")
    assert set(scored["answer"]) <= {"yes", "no"}
    assert scored["probability"].between(0, 1, inclusive="neither").all()
    monkeypatch.setattr(local, "load_model", None)
    swapped = firms.score(
        table("firm_a,firm_b", "tsmc,asml", "asml,nestle"), model="zero-shot"
    ).fillna("")
    swapped["direction"] = swapped["direction"].map(flip_direction)
    assert rows(swapped[["probability", *FIELDS]]) == rows(scored[["probability", *FIELDS]])


def test_local_generation_answers_each_prompt_of_a_batch(tmp_path):
    prompts = [
        "What is the capital of France?",
        "Tell me, if you would be so kind: what is the capital of Japan?",
    ]
    france, japan = local.LocalModel(SMALL, tmp_path).generate("Be brief.", prompts, 16)
    assert "Paris" in france
    assert "Tokyo" in japan


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_it_runs_on_the_gpu(tmp_path):
    (found,) = local.LocalModel(SMALL, tmp_path).option_logprobs(
        "Be brief.", ["Hi"], [Question("Yes or No?", ("Yes", "No"))]
    )
    assert causal.load_model(SMALL).device.type == "cuda"
    assert np.exp(found).sum() == pytest.approx(1)


def test_a_real_server(firms, monkeypatch):
    monkeypatch.setattr("firmgraph.models.zero_shot.json_judge.REPLY_TOKENS", 24)
    # The weights' own bfloat16 is several times slower on most CPUs.
    options = ("--dtype", "float32", "--host", "127.0.0.1", "--port")
    with serving("-m", "transformers.cli.transformers", "serve", *options) as url:
        monkeypatch.setenv("FIRMGRAPH_LLM_URL", f"{url}/v1")
        pair = table("firm_a,firm_b", "asml,tsmc")
        # This server has no token probabilities.
        scored = firms.score(pair, model="zero-shot")
        reply = firms._state.language_model().generate(
            "Be brief.", ["What is the capital of France?"], 16
        )
    assert "Paris" in reply[0]
    assert scored["basis"][0] == "self-reported"
    assert scored["raw"][0]
