"""The words that reports write where they do not name a firm."""

import re
import unicodedata

_ORDINAL = "[一二三四五六七八九十甲乙丙丁戊]+|[a-z]{1,2}|[0-9]{1,2}"
_PARTY_ZH = "(?:客[户戶]|供[应應]商|[单單]位|公司|[厂廠]商|自然人|法人|[经經][销銷]商)"
_PARTY = "(?:customer|client|supplier|vendor|distributor|competitor)s?"
_COUNT = "[0-9]+|one|two|three|four|five|six|seven|eight|nine|ten|several|various|other|all other"
_PLACEHOLDER = re.compile(
    "|".join(
        [
            "not (reported|disclosed|available|applicable|specified)|undisclosed|unnamed|unknown",
            "confidential|various|others?|all others?|miscellaneous|(grand |sub ?)?total|n/a|#n/a",
            "(the |our )?(company|registrant)|we|[-*_=`.…]+",
            f"(({_COUNT}|top [0-9a-z]+|major|unnamed|undisclosed|foreign|domestic) )?{_PARTY}",
            f"(?:{_PARTY}|company) (?:no\\.? ?|#)?([a-z]|[0-9]+|one|two|three|four|five)",
            f"{_PARTY_ZH} ?({_ORDINAL})|([一二三四五六七八九十甲乙丙丁戊a-z]|某+) ?{_PARTY_ZH}",
            f"第({_ORDINAL})[名大位]{_PARTY_ZH}?|前.[名大]{_PARTY_ZH}?(合[计計])?",
            "[合总總小][计計]|其[他它]|未披露|保密|本公司",
        ]
    )
)


def is_placeholder(name: str) -> bool:
    """Whether the text stands in for a name, as "Not Reported", "Customer A" and 客户一 do."""
    return bool(_PLACEHOLDER.fullmatch(unicodedata.normalize("NFKC", name).casefold().strip()))
