"""A firm's size as a table gives it: a number, a range or a band."""

import math
import re

_MEASURE = (
    r"revenues?|sales|turnover|employees|employee_count|head_?count|staff|workforce|fte|size"
    r"|m(ar)?ke?t_?(cap|value|capitali[sz]ation)|mcap|[总總]?(营业收入|營業收入|营收|營收|市值)"
    r"|员工人数|員工人數|売上高|従業員数"
)
# Words that leave it a size, as "growth", "per" or "contact" would not.
_QUALIFIER = (
    r"annual|yearly|total|net|gross|latest|last|current|est|estimated|approx|ttm|ltm|year|fiscal|fy"
    r"|(fy|cy)?\d+s?|number|num|no|nr|of|full_?time|company|firm|band|range|bracket|in|usd|us|eur"
    r"|gbp|cny|rmb|jpy|twd|krw|inr|chf|m|mn|mm|mil|mio|b|bn|k|thousands?|millions?|billions?"
    r"|[百千]?[万萬亿億]?[元円]|人"
)
# The fields that state a size, by their names in a table of firms.
SIZE_FIELD = re.compile(f"(({_QUALIFIER})_)*({_MEASURE})(_({_QUALIFIER}))*")
# The usual bands of market value, each with a typical value in dollars.
_BANDS = {
    "nano": 2e7, "micro": 1e8, "微": 1e8, "small": 8e8, "小": 8e8, "mid": 4e9, "medium": 4e9,
    "中": 4e9, "large": 4e10, "大": 4e10, "mega": 4e11,
}  # fmt: skip
_UNITS = {
    "k": 1e3, "thousand": 1e3, "万": 1e4, "萬": 1e4, "m": 1e6, "mm": 1e6, "mn": 1e6, "million": 1e6,
    "亿": 1e8, "億": 1e8, "b": 1e9, "bn": 1e9, "billion": 1e9, "t": 1e12, "trillion": 1e12,
}  # fmt: skip
# A separator before exactly three digits groups them. Any other is a decimal mark.
_GROUPING = re.compile(r"(?<=\d)[, '\u00a0\u202f](?=\d{3}(?!\d))")
_DOTTED_GROUPS = re.compile(r"\d{1,3}(\.\d{3}){2,}")
_AMOUNT = re.compile(r"(\d+(?:[.,]\d+)?(?:e[-+]?\d{1,2})?)\s*([a-z]+|[万萬亿億])?")


def parse_size(text: str) -> float | None:
    """The size that a text states, or None. A range, as in `$10-50M`, gives its geometric mean."""
    text = _GROUPING.sub("", text.casefold().strip())
    text = _DOTTED_GROUPS.sub(lambda match: match[0].replace(".", ""), text)
    # A remark after an amount, as in "1,200 (2023)", does not make it a range.
    before_remark = re.split("[(（]", text)[0]
    amounts = (_AMOUNT.findall(before_remark) or _AMOUNT.findall(text))[:2]
    if not amounts:
        return next((value for band, value in _BANDS.items() if text.startswith(band)), None)
    last_unit = _UNITS.get(amounts[-1][1], 1)
    values = [float(n.replace(",", ".")) * _UNITS.get(unit, last_unit) for n, unit in amounts]
    values = [value for value in values if value > 0]
    if not values or text.startswith("-"):
        return None
    return float(math.prod(values) ** (1 / len(values)))
