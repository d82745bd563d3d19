"""Guards against CSV injection: a spreadsheet runs a cell that starts like a formula."""

import re

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
