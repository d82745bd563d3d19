"""Data into a prompt, and JSON out of a reply."""

import json
import re
from typing import Any

# Chat templates mark their turns with brackets, as in <|im_end|> and [INST].
_BRACKETS = str.maketrans("<>[]", "‹›()")
LONGEST_TEXT = 2_000


def prompt_json(data: Any) -> str:
    """JSON on one line. No text inside can end its string, start a line or become a turn."""

    def tamed(value: Any) -> Any:
        match value:
            case dict():
                return {name: tamed(item) for name, item in value.items() if item}
            case list():
                return [tamed(item) for item in value]
        return " ".join(value[:LONGEST_TEXT].translate(_BRACKETS).split())

    return json.dumps(tamed(data), ensure_ascii=False)


def first_json_object(reply: str) -> dict[str, Any]:
    """Thinking, code fences and prose around it are passed over. Empty if there is none."""
    answer = re.sub(r"(?s)^.*</think>|<think>.*", "", reply)
    for brace in re.finditer("{", answer):
        try:
            return dict(json.JSONDecoder().raw_decode(answer, brace.start())[0])
        except (ValueError, RecursionError):
            continue
    return {}


def is_json_object(reply: str) -> bool:
    try:
        return isinstance(json.loads(reply), dict)
    except (ValueError, RecursionError):
        return False
