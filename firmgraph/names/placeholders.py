"""The words that reports write where they do not name a firm."""

import re
import unicodedata

from firmgraph.names.countries import is_country
from firmgraph.names.language import to_simplified

_PARTY = (
    "(?:customer|client|supplier|vendor|distributor|competitor|dealer|wholesaler|retailer|reseller"
    "|tenant|licensee|contractor|manufacturer|purchaser|buyer|end user)s?"
)
_GROUP = f"(?:{_PARTY}|compan(?:y|ies)|oems?|agencies|partners?|payors?|operators?|carriers?)"
_NUMBER = "(?:[0-9][0-9,]*|one|two|three|four|five|six|seven|eight|nine|ten|twenty)"
_COUNT = f"(?:(?:top|about|over|approximately) )?{_NUMBER}\\+?"
_KIND = (
    "(?:the|our|all|top|next|several|various|other|remaining|largest|large|major|main|significant"
    "|principal|key|single|individual|unnamed|undisclosed|unidentified|foreign|domestic|overseas"
    "|international|external|commercial|retail|wholesale|industrial|government|oem)"
)
_LABEL = f"(?:no\\.? ?|#)?\\(?(?:[a-z]|[ivx]+|{_NUMBER})\\)?"
_NUMERAL_ZH = "[一二三四五六七八九十甲乙丙丁戊己庚辛壬癸]+"
_LABEL_ZH = f"\\(?(?:{_NUMERAL_ZH}|[a-z]{{1,2}}|[a-z]?[0-9]+)\\)?"
_PARTY_ZH = (
    "(?:销售|采购|主要|重要|境[内外]|国[内外]|海外|其[他它]|关联|非关联)?"
    "(?:客户|供应商|供货商|单位|公司|厂商|自然人|法人|经销商|关联方)"
)
_PLACEHOLDER = re.compile(
    "|".join(
        [
            "not (reported|disclosed|available|applicable|specified)|undisclosed|unnamed|unknown",
            "confidential|various|others?|all others?|miscellaneous|(grand |sub ?)?total|n/a|#n/a",
            "(the |our )?(company|registrant)|we|[-*_=`.…]+",
            f"({_KIND} )*({_COUNT} )?({_KIND} )*{_PARTY}( ?\\(.*\\))?",
            f"({_KIND} )*{_COUNT} ({_KIND} )*{_GROUP}( ?\\(.*\\)| - .*)?",
            # No firm ends its name so, whereas "Five Star Distributors" is one.
            f"({_KIND} )*({_COUNT}|other|various) .*customers?( ?\\(.*\\))?",
            f"({_KIND} )*({_PARTY}|company)[ _-]{_LABEL}( ?\\(.*\\))?|{_PARTY}[0-9]+",
            f"(one[ -]?(time|off)|sundry|cash|misc\\.?) {_PARTY}|tb[cd]|\\((blank|empty|none)\\)",
            "[a-z]社|その他|기타|sonstige|diverse|autres|otros|прочие",
            f"{_PARTY_ZH}[ _-]?({_LABEL_ZH})?|({_NUMERAL_ZH}|[a-z]|某+) ?{_PARTY_ZH}",
            f"第{_LABEL_ZH}[名大位]({_PARTY_ZH})?|前{_LABEL_ZH}[名大]({_PARTY_ZH})?(合计)?",
            "[合总小]计|其[他它]|未披露|保密|本公司",
        ]
    )
)

_COMPASS = "(?:(?:north|south|east|west)(?:ern)?|central|latin|far|middle|greater|sub saharan)"
_REGION = re.compile(
    "|".join(
        [
            f"({_COMPASS} ?)*(africa|americas?|asia( ?pacific)?|europe|china)",
            "(middle|far|near) east|pacific rim|oceania|australasia|caribbean|scandinavia|nordics?",
            "emea|apac|latam|mena|asean|benelux|european union|euro ?zone|world(wide)?",
            "international|domestic|foreign|overseas|abroad|exports?|others?|usa|u s( a)?|u k",
            "corporate|eliminations?|unallocated|consolidated|intersegment",
            "(境[内外]|国[内外]|海外|[内外]销|出口|[亚欧美非]洲|[北南]美洲?|亚太|东南亚|中东)(地区)?",
            "(华[东南北中]|[东西]北|西南|其[他它])(地区|国家)",
        ]
    )
)
# Alone these may be tickers or firms, but not beside a region.
_SHORT_REGIONS = {"us", "uk", "eu", "prc", "uae", "row", "pacific"}
_BETWEEN_REGIONS = re.compile(r"[,/&()]| (?:and|excluding|except|including|ex|other than) ")
_AROUND_REGION = re.compile(
    "^(?:(?:all|other|rest of|outside of|outside|non|the) )+"
    "| (?:countries|regions?|areas?|markets?|customers|operations|sales|segments?|other)$"
)


def is_placeholder(name: str) -> bool:
    """Whether the text stands in for a name, as "Customer A", "Rest of World" and 客户一 do."""
    text = " ".join(to_simplified(unicodedata.normalize("NFKC", name)).casefold().split())
    return bool(_PLACEHOLDER.fullmatch(text)) or _is_region(text)


def _is_region(text: str) -> bool:
    """Whether it is only a list of regions, countries or segments of the accounts."""
    text = " ".join(text.replace(".", " ").replace("-", " ").split())
    parts = [part.strip() for part in _BETWEEN_REGIONS.split(text) if part.strip()]
    for part in parts:
        place = _AROUND_REGION.sub("", part)
        is_short = place in _SHORT_REGIONS and place != text
        # "Total Europe" is a subtotal, but Total Gabon is a firm.
        if not (is_short or _REGION.fullmatch(place.removeprefix("total ")) or is_country(place)):
            return False
    return bool(parts)
