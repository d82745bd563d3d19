"""One name for each country, from the tables of ISO 3166 and of Unicode's CLDR."""

import re
import unicodedata
from functools import cache, lru_cache

from firmgraph.names.language import to_simplified

_LANGUAGES = ("en", "zh", "zh_Hant")
# Read only in a column of countries, since "Island" or "Maurice" may be a firm.
_FURTHER_LANGUAGES = ("ja", "ko", "de", "fr", "es")
# Common in tables of firms, but in neither standard.
_EVERYDAY_NAMES = {
    "AE": ("UAE",),
    "CI": ("Ivory Coast",),
    "CN": ("PRC", "Mainland China", "China PR", "中国大陆", "中国内地", "中华人民共和国"),
    "GB": ("UK", "Great Britain", "Britain", "England", "Scotland", "Wales", "Northern Ireland"),
    "HK": ("Hong Kong SAR", "Hong Kong China", "香港", "中国香港"),
    "KR": ("Korea", "Korea Rep", "S Korea"),
    "MO": ("Macau", "Macau SAR", "Macao SAR", "澳门", "中国澳门"),
    "NL": ("Holland",),
    "TR": ("Turkey",),
    "TW": ("Taiwan ROC", "Taiwan Republic of China", "Taiwan China", "Chinese Taipei", "中国台湾"),
}
# Namibia's codes more often mean "not available" or North America.
_UNSAFE_CODES = ("NA", "NAM")
_FILLERS = {"the", "of", "and"}


def country_name(text: str) -> str:
    """The usual English name of the country that the text means, or else the text as it is."""
    code = country_code(text)
    return name_of_code(code) if code else text


def name_of_code(code: str) -> str:
    """The usual English name for a code that `country_code` gave. Namibia's is not read as text."""
    return _usual_names()[code]


@lru_cache(maxsize=1_000)
def country_code(text: str) -> str:
    """The two-letter code of the country that the text names or codes. Empty if there is none."""
    if not text:
        return ""
    key = _key(text)
    return _codes().get(key) or _translations(_FURTHER_LANGUAGES).get(key, "")


def countries_differ(first: str, second: str) -> bool:
    """Whether both texts mean a country, and not the same one."""
    return len({country_code(first), country_code(second)} - {""}) > 1


def is_country(text: str) -> bool:
    """Whether it is a country's English or Chinese name. A code is not, as it may be a ticker."""
    key = _key(text)
    return key in _codes() and (len(key) > 3 or not key.isascii())


def _key(text: str) -> str:
    """The words in sorted order, so that "Korea (South)" is "South Korea"."""
    text = unicodedata.normalize("NFKD", to_simplified(text)).casefold()
    words = re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f'’]", "", text))
    if all(len(word) == 1 for word in words):
        return "".join(words)
    return " ".join(sorted([word for word in words if word not in _FILLERS] or words))


@cache
def _usual_names() -> dict[str, str]:
    """CLDR has "Russia" for ISO's "Russian Federation", but "Hong Kong SAR China" too."""
    import pycountry
    from babel import Locale

    english = Locale("en").territories
    return {
        country.alpha_2: country.name if re.search(r"SAR|\(", name) else name
        for country in pycountry.countries
        for name in [english[country.alpha_2]]
    }


@cache
def _translations(languages: tuple[str, ...]) -> dict[str, str]:
    from babel import Locale

    tables = [Locale.parse(language).territories for language in languages]
    return {_key(names[code]): code for names in tables for code in _usual_names()}


@cache
def _codes() -> dict[str, str]:
    import pycountry

    codes = dict(_translations(_LANGUAGES))
    for country in pycountry.countries:
        code = country.alpha_2
        iso_names = [getattr(country, f"{kind}name", code) for kind in ("", "official_", "common_")]
        everyday = (_usual_names()[code], *_EVERYDAY_NAMES.get(code, ()))
        for name in (code, country.alpha_3, *iso_names, *everyday):
            codes[_key(name)] = code
    for code in _UNSAFE_CODES:
        del codes[_key(code)]
    return codes
