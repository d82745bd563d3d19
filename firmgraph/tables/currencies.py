"""The currency that a cell or a header states, in one spelling, and a header's multiple of it."""

import re
import unicodedata
from functools import cache, lru_cache

# The names of a column that gives each row's currency.
CURRENCY_COLUMNS = "currency currency_code ccy curr währung devise 币种 币别 货币 通貨"
_SIGNS = {
    **{"€": "EUR", "£": "GBP", "US$": "USD", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD"},
    **{"NZ$": "NZD", "S$": "SGD", "HK$": "HKD", "NT$": "TWD", "R$": "BRL", "MX$": "MXN"},
    **{"CN¥": "CNY", "JP¥": "JPY", "RMB": "CNY", "NTD": "TWD", "円": "JPY"},
}
_SIGN = r"[A-Z]{0,3}[$€£¥]"
_BESIDE_NUMBER = re.compile(rf"^-?({_SIGN}|[A-Z]{{3}})|([€元]|[A-Z]{{3}})$")
# Any code counts in brackets. Elsewhere only these do, since ALL and TOP are codes too.
_USUAL_CODES = "usd|eur|gbp|jpy|cny|rmb|chf|cad|aud|hkd|twd|krw|inr|sgd|sek|nok|dkk|brl|mxn"
# A code may have a letter for its multiple beside it, as in kEUR and EURm.
_CODE = rf"(?<![A-Za-z])(?i:[kmt]?({_USUAL_CODES})(?:k|m|mn|mm|bn)?)(?![A-Za-z])"
_IN_HEADER = re.compile(rf"({_SIGN}|[美欧日港]元|人民币|[元円](?=\W*$))|{_CODE}")
# A lone letter counts only beside a currency.
_AFTER = rf"(?:[$€£¥]|{_USUAL_CODES})[ _]?"
_BEFORE = rf"[ _]?(?:[€$£]|{_USUAL_CODES})"
# Larger multiples come first, because 百万 ends in 万.
_MULTIPLES = {
    10**9: rf"billions?|(?<![a-z])(bn|mrd)(?![a-z])|十[亿億]|{_AFTER}bn?(?![a-z])",
    10**8: "[亿億]",
    10**7: "crores?|千[万萬]",
    10**6: rf"millions?|(?<![a-z])((mn|mm|mio)(?![a-z])|m{_BEFORE})|百[万萬]"
    rf"|{_AFTER}m[mn]?(?![a-z])",
    10**5: "lakhs?",
    10**4: "[万萬]",
    10**3: rf"thousands?|(?<![a-z])(tsd(?![a-z])|[kt]{_BEFORE})|[千仟]|{_AFTER}k(?![a-z])"
    r"|(?<![\d,.])([x×] ?)?(1[,.]?)?000s?(?![\d,.])",
}
_ANY_MULTIPLE = re.compile("|".join(_MULTIPLES.values()), re.IGNORECASE)


@lru_cache(maxsize=1_000)
def parse_currency(text: str) -> str:
    """The ISO code for a currency's name or sign. What is not known is kept, in capitals."""
    key = _key(text)
    return key if re.fullmatch("[A-Z]{3}", key) and key not in _SIGNS else _codes().get(key, key)


def currency_in_amount(text: str) -> str:
    """The currency in a cell such as €1,250. Empty for a bare number."""
    if text[:1].isdigit() and text[-1].isdigit():
        return ""
    match = _BESIDE_NUMBER.search(_key(text).strip("()<"))
    return parse_currency(match[1] or match[2]) if match else ""


def currency_in_header(title: str) -> str:
    """The currency in a header such as "Spend (EUR)" or amount_usd. Empty if it has none."""
    title = unicodedata.normalize("NFKC", title[:200])
    if match := _IN_HEADER.search(title):
        return parse_currency(match[1] or match[2])
    bracketed = re.search(r"[(\[]([A-Z]{3})[)\]]$", title)
    return bracketed[1] if bracketed and bracketed[1] in _codes().values() else ""


def multiple_in_header(title: str) -> int:
    """What a column's amounts are counted in, such as 1,000 for "Spend (EUR thousands)"."""
    title = unicodedata.normalize("NFKC", title[:200]).casefold()
    return next((number for number, words in _MULTIPLES.items() if re.search(words, title)), 1)


@lru_cache(maxsize=20_000)
def without_unit(title: str) -> str:
    """A header without its currency and multiple, so "Spend" for "Spend (in EUR millions)"."""
    title = unicodedata.normalize("NFKC", title[:200])
    # The two may overlap, as in "US$m", so neither is removed before the other is found.
    found = (m for pattern in (_IN_HEADER, _ANY_MULTIPLE) for m in pattern.finditer(title))
    unit = {index for match in found for index in range(*match.span())}
    bare = "".join(" " if index in unit else letter for index, letter in enumerate(title))
    return re.sub(r"(?i)(?<![a-z])(in|of)(?![a-z])", " ", bare)


def _key(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text[:80]).split()).upper()


@cache
def _codes() -> dict[str, str]:
    from babel import Locale

    names = (Locale.parse(language).currencies for language in ("zh_Hant", "zh", "en"))
    return {_key(name): code for of_one in names for code, name in of_one.items()} | _SIGNS
