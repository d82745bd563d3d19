"""Data into a prompt, and JSON out of a reply."""

import json
import re
from typing import Any

# Chat templates mark their turns with brackets, as in <|im_end|> and [INST].
_BRACKETS = str.maketrans("<>[]", "‹›()")
MAX_TEXT_CHARACTERS = 2_000


def prompt_json(data: Any) -> str:
    """The data as one line of JSON that is safe to put in a prompt, without its empty fields.

    No text inside can end its string, start a line or become a chat turn.
    """

    def sanitised(value: Any) -> Any:
        match value:
            case dict():
                return {name: sanitised(item) for name, item in value.items() if item}
            case list():
                return [sanitised(item) for item in value]
        return " ".join(value[:MAX_TEXT_CHARACTERS].translate(_BRACKETS).split())

    return json.dumps(sanitised(data), ensure_ascii=False)


def without_thinking(reply: str) -> str:
    """The reply without the thinking that some models write into it, finished or not."""
    return re.sub(r"(?s)^.*</think>\s*|<think>.*", "", reply)


def first_json_object(reply: str) -> dict[str, Any]:
    """The first JSON object in a reply, or an empty dict if there is none.

    Thinking, code fences and prose around it are skipped.
    """
    answer = without_thinking(reply)
    for brace in re.finditer("{", answer):
        try:
            return dict(json.JSONDecoder().raw_decode(answer, brace.start())[0])
        except (ValueError, RecursionError):
            continue
    return {}


def is_json_object(reply: str) -> bool:
    """Whether the reply is one JSON object and nothing else."""
    try:
        return isinstance(json.loads(reply), dict)
    except (ValueError, RecursionError):
        return False
