"""Stand-ins for hosted and self-hosted models: the parameters that each takes, and how it thinks.

Each is a `reply` for a ScriptedServer. They follow the providers' documentation and the errors that
their users report. Messages are in our words, except for a phrase that firmgraph has to recognise.
"""

from llm_server import completion

ANSWER = ["Yes", ",", " they", " would", " trade", "."]
LOGPROBS = {"Yes": -0.25, "No": -1.5, "Maybe": -6.0}
STANDARD = {"model", "messages", "temperature", "max_tokens", "max_completion_tokens"}
STANDARD |= {"logprobs", "top_logprobs", "reasoning_effort"}


def refusal(message, status=400):
    return status, {}, {"error": {"message": message}}


def answer(body, thinking=0, shown_as=None, logprobs=LOGPROBS, tokens=ANSWER):
    """A completion in which `thinking` tokens come out of the limit before any text."""
    limit = body.get("max_completion_tokens") or body["max_tokens"]
    thought = min(thinking, limit)
    written = tokens[: limit - thought]
    finish_reason = "stop" if written == tokens else "length"
    listed = logprobs if body.get("logprobs") and written else None
    status, headers, reply = completion("".join(written), listed, finish_reason)
    usage = {"prompt_tokens": 9, "completion_tokens": thought + len(written)}
    usage["total_tokens"] = 9 + usage["completion_tokens"]
    message = reply["choices"][0]["message"]
    if shown_as == "reasoning_tokens":
        usage["completion_tokens_details"] = {"reasoning_tokens": thought}
    elif shown_as == "total_tokens":
        usage["completion_tokens"] = len(written)
        if not written:
            del reply["choices"][0]["message"]
    elif shown_as == "tags" and thought:
        end = "</think>\n\n" if written else ""
        message["content"] = f"<think>{' ponder' * thought}{end}{message['content']}"
    elif shown_as and thought:
        message[shown_as] = " ponder" * thought
    return status, headers, reply | {"usage": usage}


def gpt_4(body, user):
    if set(body) - (STANDARD - {"reasoning_effort"}):
        return refusal("An argument is not recognised.")
    return answer(body)


def openai_reasoning(*efforts):
    """An OpenAI or Azure reasoning model that has these efforts below "medium"."""

    def reply(body, user):
        effort = body.get("reasoning_effort", "medium")
        if set(body) - STANDARD or effort not in (*efforts, "medium"):
            return refusal("A parameter or its value is not supported.")
        if "max_tokens" in body:
            return refusal("This model takes max_completion_tokens.")
        if effort != "none" and body.get("temperature", 1) != 1:
            return refusal("The temperature has to be 1.")
        if effort != "none" and body.get("logprobs"):
            return refusal("This model may not be asked for logprobs.", 403)
        if body.get("top_logprobs", 0) > 5:
            return refusal("top_logprobs is at most 5.")
        thinking = {"none": 0, "minimal": 0, "low": 400, "medium": 20_000}[effort]
        if body["max_completion_tokens"] < thinking + 4:
            return refusal("The model output limit was reached.")
        return answer(body, thinking, "reasoning_tokens")

    return reply


def claude(can_stop_thinking):
    """It ignores what it does not support, hides its thinking, and skips it on an easy question."""

    def reply(body, user):
        if "temperature" in body:
            return refusal("This model no longer takes a temperature.")
        if "thinking" in body and not can_stop_thinking:
            return refusal("This model cannot have its thinking disabled.")
        thinks = "thinking" not in body and "water wet" not in user
        return answer(body, 37 * thinks, logprobs=None)

    return reply


def deepseek(body, user):
    thinks = body.get("thinking") != {"type": "disabled"}
    if body.get("reasoning_effort", "high") not in ("low", "high", "max"):
        return refusal("The effort is not a known variant.", 422)
    if "reasoning_effort" in body and not thinks:
        return refusal("An effort needs thinking.")
    greedy = dict.fromkeys(LOGPROBS, -9999) | {"Yes": 0}
    logprobs = greedy if body.get("temperature") == 0 else LOGPROBS
    return answer(body, 20_000 * thinks, "reasoning_content", logprobs)


def gemini(*efforts):
    def reply(body, user):
        effort = body.get("reasoning_effort", "high")
        if set(body) - STANDARD or body.get("logprobs") or effort not in (*efforts, "high"):
            return 400, {}, [refusal("An argument is invalid.")[2]]
        return answer(body, {"none": 0, "low": 3_000, "high": 20_000}[effort], "total_tokens")

    return reply


def dashscope(body, user):
    if body.get("enable_thinking") is not False:
        return refusal("Thinking needs a streamed call.")
    if body.get("top_logprobs", 0) > 5:
        return refusal("top_logprobs is from 0 to 5.")
    return answer(body)


def vllm(body, user):
    """A version that has no effort "none"."""
    if body.get("reasoning_effort", "low") not in ("low", "medium", "high"):
        return refusal("The effort is not one of the literals.")
    thinks = body.get("chat_template_kwargs") != {"enable_thinking": False}
    return answer(body, 500 * thinks, "reasoning")


def llama_cpp(can_stop_thinking):
    """It ignores what it does not know, and here leaves thinking in the text."""

    def reply(body, user):
        stops = can_stop_thinking and "chat_template_kwargs" in body
        return answer(body, 0 if stops else 500, "tags")

    return reply


def ollama(body, user):
    thinks = body.get("reasoning_effort") != "none"
    return answer(body | {"max_completion_tokens": None}, 500 * thinks, "reasoning")
