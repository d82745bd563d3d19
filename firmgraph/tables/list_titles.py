"""Telling the title of a bare list from its first name, where no header stands between them."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

MAX_TITLE_ROWS = 3
_LISTED = (
    "(?:suppliers|vendors|customers|clients|buyers|factories|companies|firms|positions|portfolio"
    "|spend|lieferanten|kunden|fournisseurs|proveedores)"
)
_PERIOD = r"(?:fy ?\d\d|q[1-4]|(?:19|20)\d\d)"
# A comment, a label, or Excel's hint at the separator.
_REMARK = re.compile(r"# |```|sep=.?$|.*[:：]$")
# One such word is not enough: Northern Steel Suppliers and Alder Holdings are firms.
_TITLE = re.compile(
    "|".join(
        [
            rf"((our|my|all|top|key|main|major|approved|active|tier|\d+)\W+)*{_LISTED}",
            r"(our|my|fund|portfolio|top \d+) holdings\b.*",
            rf"(our|my|top|key|main|major|approved|list of)\b.*\b{_LISTED}\b.*",
            rf"{_LISTED}( (of|for|by|in|to) |\W+{_PERIOD}\b| ?[:(–-]).*",
            rf".*\b{_LISTED}\W+(\w+ )?{_PERIOD}\W*|{_PERIOD}\b.*\b{_LISTED}",
            rf".*('s|’s) .*{_LISTED}|.*(?-i: {_LISTED}\b).*",
            r".*\b(supplier|vendor|customer|client|factory|company|watch|spend) ?"
            r"(list|report|master|overview|summary)\b.*",
            r".*\bas (of|at) .*|(exported|generated|printed|updated|source|date)( on | by |:).*",
            ".*(名[单單录錄]|清[单單]|列表|一[览覽覧]表?|明[细細]表?|リスト|목록)(\\W.*)?",
            "lieferant|kunde|fournisseur|proveedor|仕入先|取引先",
        ]
    ),
    re.IGNORECASE,
)
_LEGAL_FORM = re.compile(
    r"(?i)\b(inc|ltd|limited|co|corp|corporation|plc|llc|lp|gmbh|ag|s\.?a|[bn]\.?v|ab)\.?$|公司$"
)


def count_titles(rows: list[list[str]], numbers: Sequence[int]) -> int:
    """How many of a list's first rows are titles, by their words or by an empty row below them."""
    worded = len(list(takewhile(_is_title, rows)))
    below = rows[worded + 1 :]
    # Above names that all have amounts, one such word is enough.
    if below and all(any(row[1:]) for row in below) and _may_be_title(rows[worded]):
        worded += bool(re.search(rf"(?i)\b{_LISTED}\b", rows[worded][0]))
    gaps = [i for i, (first, second) in enumerate(pairwise(numbers), 1) if second > first + 1]
    # Where there are several gaps, they group the names.
    if len(gaps) == 1 and gaps[0] <= min(MAX_TITLE_ROWS, len(rows) - 2):
        above = rows[worded : gaps[0]]
        if len(above) == 1 and _may_be_title(above[0]) and " " in above[0][0]:
            return gaps[0]
    return worded


def _is_title(row: list[str]) -> bool:
    text = row[0][:200]
    if _REMARK.match(text):
        return not any(row[1:])
    # A list that is all in lower case does not show which of its words are names.
    is_cased = not text.islower() or " " not in text or text.startswith(("our ", "my "))
    return is_cased and _may_be_title(row) and bool(_TITLE.fullmatch(text))


def _may_be_title(row: list[str]) -> bool:
    return not any(row[1:]) and not _LEGAL_FORM.search(row[0])
