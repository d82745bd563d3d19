"""The part of its revenue that a report says a customer brings. When in doubt, there is none."""

import re
from collections.abc import Sequence

from firmgraph.models.text.roles import Span
from firmgraph.reports.paragraphs import CELL_SEPARATOR
from firmgraph.reports.statements import Statement

_PERCENT = re.compile(r"(?<![\d.,])(\d{1,3}(?:\.\d+)?)[ |]*(?:%|％|percent\b)")
_WHOLE_REVENUE = re.compile(
    r"\bof (?:(?:our|its|the|company['’]s|total|consolidated|net|gross|operating|annual|worldwide"
    r"|fiscal|year|\d{4}) )*(?:revenues?|sales)\b(?! (?:in|of|for|from) (?:the|this|that|our) "
    r"[\w ]{0,30}(?:segment|division))|[佔占].{0,8}(?:營收|营收|營業收入|营业收入|[銷销][售貨货])",
    re.IGNORECASE,
)
_OTHER_WHOLE = re.compile(r"receivable|backlog|segment['’]?s? (?:net )?(?:revenue|sales)", re.I)
_BOUND = re.compile(
    r"(?:\b(?:than|least|over|under|exceed\w*|excess of|up to|between|to|by)|[<>]|超[過过]|逾) ?$"
)
_BOUND_AFTER = re.compile(r" ?(?:or (?:more|greater|less)|以上)")
_JOINTLY = re.compile(
    r"\b(?:together|combined|collectively|aggregate|top|(?:two|three|four|five|ten) largest)\b"
    r"|合[計计]|前[五十]大"
)
_OTHER_PARTY = re.compile(r" and (?:[A-Z](?![a-z]+ \d)|another |(?:one|two|three) other )")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


def revenue_shares(statement: Statement, customers: Sequence[Span]) -> list[float | None]:
    """The latest share of each customer. Its span is in the sentence, and covers its aliases."""
    sentence = statement.sentence
    unknown: list[float | None] = [None] * len(customers)
    whole = _WHOLE_REVENUE.search(statement.text)
    if not whole or not customers:
        return unknown
    if other := _OTHER_WHOLE.search(statement.text):
        # Only figures that come before the revenue, and so before the other whole, are sure.
        if statement.lead_in or other.start() < whole.end():
            return unknown
        sentence = sentence[: whole.end()]
    percents = list(_PERCENT.finditer(sentence))
    starts = [start for start, _ in customers]
    # What follows another party, such as "Customer B", may be its figure or that of both.
    other_party = _OTHER_PARTY.search(sentence, customers[-1][1])
    last = other_party.start() if other_party else len(sentence)
    following = [
        [match for match in percents if start < match.start() < end]
        for start, end in zip(starts, [*starts[1:], last], strict=True)
    ]
    years = list(dict.fromkeys(_YEAR.findall(statement.text)))
    is_list = len(customers) > 1 and not any(following[:-1])
    if is_list:
        # "A and B were 24% and 21%, respectively". Over several years, the order is anyone's guess.
        is_one_each = len(following[-1]) == len(customers) and len(years) <= 1
        if not (is_one_each and re.search("respectively|分[別别]", sentence)):
            return unknown
        following = [[match] for match in following[-1]]
    elif len(customers) == 1 and not following[0]:
        following = [[match for match in percents if match.start() < starts[0]] * (not other_party)]
    if not is_list and _JOINTLY.search(sentence):
        return unknown
    # A table's years are in its header, which the statement lacks.
    if CELL_SEPARATOR in sentence and len(percents) > 1 and len(years) != len(percents):
        return unknown
    return [_latest(matches, years) for matches in following]


def _latest(percents: list[re.Match[str]], years: list[str]) -> float | None:
    """The figure of the latest year, where each year has one."""
    if len(percents) > 1 and len(percents) == len(years):
        percents = [percents[years.index(max(years))]]
    if len(percents) != 1:
        return None
    (match,) = percents
    text = match.string
    if _BOUND.search(text[: match.start()]) or _BOUND_AFTER.match(text, match.end()):
        return None
    return round(float(match[1]) / 100, 6) if float(match[1]) <= 100 else None
