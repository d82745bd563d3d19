"""Whether a text that is spelled like a firm's name refers to the firm, by the words around it."""

import re
from enum import IntEnum

from firmgraph.names.language import HAN, HAN_CHARACTER
from firmgraph.names.words import (
    FUNCTION_WORDS,
    is_everyday,
    is_place,
    parts_of_speech,
    segment,
    simplified_in_place,
)


class Reading(IntEnum):
    """How sure it is that a match is the firm's name."""

    # An ordinary word, or parts of two.
    WORD = 0
    # An everyday word that is written like a name, with nothing to confirm it.
    UNLIKELY = 1
    # An unusual word, which may be part of another name.
    LIKELY = 2
    NAME = 3


# How many characters are read on each side.
ENGLISH_WINDOW = 160
CHINESE_WINDOW = 12
# A Chinese name of this length is no accident.
LONG_CHINESE_NAME = 4
# Capitals up to this many may as well stand for a thing, as PC and API do.
MAX_ABBREVIATION = 3

_CAPITALISED = r"[A-Z][\w&'’-]*"
SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!Inc|Ltd)(?<!Corp)(?<!Co)[.!?]\s+|[\n。]")
_OPENING = re.compile(r"[\W\d]*")
_WORD_BEFORE = re.compile(r"([A-Za-z][A-Za-z'’-]*)(?: &)?[ -]$")
_NAME_GOES_ON = re.compile(r"(?: &| of)? [A-Z][a-z]|-\w")
_LEGAL_FORM = re.compile(
    r",? (?:Inc|Corp|Corporation|Co|Ltd|Limited|LLC|[Pp][Ll][Cc]|AG|SE|S\.?A|N\.?V)\b"
)
_SEGMENT_AFTER = re.compile(
    rf"(?:[,;]? (?:and |& )?{_CAPITALISED})* (?:(?:business|operating) )?(?:segment|division)s?\b"
)
_SEGMENT_BEFORE = re.compile(r"\b(?:segment|division)s[:,](?:,?;? (?:and |& )?[A-Z][\w-]*)*\W*$")
_BRAND_BEFORE = re.compile(r"\bunder (?:the|its)\b[^;]*$")
_PLACE_BEFORE = re.compile(r"\b(?:based|headquartered|located|offices?|plants?) in $")
_RENAMED_BEFORE = re.compile(r"\bknown as $")
_STAKE_BEFORE = re.compile(r"\b(?:stake|share|invest|interest|holding)\w* in $")
_MODIFIES = re.compile(r"-| (?!(?:and|or|for|to|in|as|on|under)\b)\w")
# Words for the other side of a deal, and for a deal of any kind.
_PARTY = re.compile(
    r"\b(?:customer|client|supplier|vendor|partner|competitor|rival|agreement|collaboration"
    r"|alliance|subsidiary of|(?:managed|owned|acquired) by|(?:competes?|contracts?) with)",
    re.IGNORECASE,
)
_TRADE = re.compile(
    rf"{_PARTY.pattern}|\b(?:suppl[iy]|compet|contract|collaborat|licen[cs]|acquir|owns|buy|bought"
    "|purchas|sell|sold|sales|revenue)",
    re.IGNORECASE,
)
_PREPOSITIONS = frozenset(["for", "to", "from", "with", "by", "against", "like"])
_ARTICLES = frozenset(["a", "an", "the", "its", "our", "their"])
_NEXT_WORDS = re.compile(r" ([a-z]+)(?: (\w+))?")
_LIST_OR_POSSESSIVE = re.compile(r"(?:,| and|, and) [A-Z]|['’]s\b")
_PLAIN_WORDS = re.compile(r"[A-Za-z]+(?: [A-Za-z]+)*")

# Chinese patterns are matched against Simplified text.
_TRADES = (
    "科技|电子|电脑|电机|电信|电器|光电|资通|通讯|金控|银行|证券|人寿|航空|航运|海运|汽车|钢铁|石化"
    "|化学|化工|塑胶|橡胶|工业|实业|工程|建设|营造|机械|精密|国际|控股|投控|资讯|电讯|半导体"
    "|企业|公司"
)
_GROUP = "集团|股份|旗下"
_SUFFIX = re.compile(f"{_TRADES}|{_GROUP}")
_GROUP_OR_TICKER = re.compile(rf" ?(?:{_GROUP}|[(（]\d{{4,6}}[)）,，])")
_OPENS = re.compile(
    f"(?:^|[^{HAN}]|[与和及或含为是从自由给予如向对有的]|包括|涵盖|供应|隶属|属于|委托|投资"
    "|打入|切入|透过|通过|代理|采用|取得|获得?|加入|结合|收购|并购|合并|客户|公司|大厂|龙头|[厂商])$"
)
_CLOSES = re.compile(
    rf"$|(?! ?\d)[^{HAN}]|[等与和及或的之为是]|合[资作]|共同|供应|分拆|持股|转投资|子公司"
)
_ENDS_SOON = re.compile(f"[{HAN}]{{0,2}}(?:$|[^{HAN}]|[等与及])")
_PARTY_BEFORE = re.compile(
    "(?:(?:客户|供应商|伙伴|对手|股东|母公司)(?:[为是含有如:：]|包[括含])"
    "|[子母]公司|来自|委托|隶属于?) ?$"
)


def read(text: str, start: int, end: int, is_listed: bool) -> Reading:
    """How to read a name that has no legal form. `is_listed`: it is listed next to a sure name."""
    if HAN_CHARACTER.search(text, start, end):
        return _read_chinese(text, start, end, is_listed)
    before = SENTENCE_END.split(text[max(0, start - ENGLISH_WINDOW) : start])[-1]
    after = SENTENCE_END.split(text[end : end + ENGLISH_WINDOW], maxsplit=1)[0]
    return _read_english(before, text[start:end], after, is_listed)


def _read_english(before: str, name: str, after: str, is_listed: bool) -> Reading:
    """`before` and `after` are the rest of the name's sentence."""
    words = name.split()
    everyday = bool(_PLAIN_WORDS.fullmatch(name)) and all(map(is_everyday, words))
    doubtful = Reading.UNLIKELY if everyday else Reading.LIKELY
    if (everyday and name.islower()) or _abbreviates(before, name):
        return Reading.WORD
    if _PLACE_BEFORE.search(before) or _RENAMED_BEFORE.search(before):
        return Reading.UNLIKELY
    previous = match[1] if (match := _WORD_BEFORE.search(before[-40:])) else ""
    # A capital says nothing of the first word of a sentence.
    is_first = bool(match and _OPENING.fullmatch(before[: -len(match[0])]))
    ends_longer_name = previous[:1].isupper() and not (is_first and is_everyday(previous))
    if _LEGAL_FORM.match(after) and not (everyday and ends_longer_name):
        return Reading.NAME
    if is_place(name):
        return Reading.NAME if is_listed and not ends_longer_name else Reading.UNLIKELY
    if not everyday:
        if len(words) > 1:
            return Reading.NAME
        if ends_longer_name:
            return doubtful
        if is_listed or HAN_CHARACTER.search(before + after):
            return Reading.NAME
        return _read_unusual_word(before, name, after, previous.lower())
    if _SEGMENT_AFTER.match(after) or _SEGMENT_BEFORE.search(before):
        return Reading.WORD
    if HAN_CHARACTER.search(before + after):
        # Chinese prose has few English words that are not names, except for abbreviations.
        is_sure = is_listed or not (_is_abbreviation(name) or ends_longer_name)
        return Reading.NAME if is_sure else doubtful
    if ends_longer_name or _NAME_GOES_ON.match(after):
        return doubtful
    if is_listed or (len(words) > 1 and words[0].lower() not in _ARTICLES):
        return Reading.NAME
    return _read_everyday_word(before, name, after, previous.lower())


def _read_unusual_word(before: str, name: str, after: str, previous: str) -> Reading:
    """A word that is in no dictionary is a name, unless it seems to be a thing or a town."""
    follows_party = _PARTY.search(before)
    if _is_abbreviation(name):
        stands_alone = not _MODIFIES.match(after) or _starts_with_verb(after)
        is_sure = stands_alone and (follows_party or previous in ("from", "with", "by"))
        is_subject = _OPENING.fullmatch(before) and _starts_with_verb(after)
        return Reading.NAME if is_sure or is_subject else Reading.LIKELY
    if previous == "in" and not _STAKE_BEFORE.search(before):
        return Reading.LIKELY
    is_doubtful = previous == "the" or _NAME_GOES_ON.match(after) or _BRAND_BEFORE.search(before)
    return Reading.LIKELY if is_doubtful and not follows_party else Reading.NAME


def _read_everyday_word(before: str, name: str, after: str, previous: str) -> Reading:
    """A capitalised English word that stands alone is a name where the sentence treats it so."""
    is_about_trade = _TRADE.search(before) or _TRADE.search(after)
    if _OPENING.fullmatch(before) or before.endswith(": "):
        is_subject = _starts_with_verb(after) or _LIST_OR_POSSESSIVE.match(after)
        if name.lower() in FUNCTION_WORDS or (after and not is_subject):
            return Reading.WORD
        return Reading.NAME if is_about_trade else Reading.UNLIKELY
    if previous in _ARTICLES or _BRAND_BEFORE.search(before):
        return Reading.UNLIKELY
    return Reading.NAME if is_about_trade or previous in _PREPOSITIONS else Reading.UNLIKELY


def _starts_with_verb(text: str) -> bool:
    """As "supplies the fuel" does, but not "markets include"."""
    if not (match := _NEXT_WORDS.match(text)):
        return False
    word, following = match[1], match[2] or ""
    tags = parts_of_speech(word)
    if "AUX" in tags or word == "has":
        return True
    if "VERB" not in tags or not word.endswith(("s", "ed")):
        return False
    return "NOUN" not in tags or following in _ARTICLES or word in ("buys", "accounts")


def _is_abbreviation(name: str) -> bool:
    return name.isupper() and len(name) <= MAX_ABBREVIATION


def _abbreviates(before: str, name: str) -> bool:
    """Whether the name is the initials of ordinary words, as in "power supply unit (PSU)"."""
    if not (name.isupper() and before.endswith("(")):
        return False
    return "".join(word[0] for word in before[:-1].split()).endswith(name.lower())


def _read_chinese(text: str, start: int, end: int, is_listed: bool) -> Reading:
    name = text[start:end]
    everyday = is_everyday(name)
    if len(name) >= LONG_CHINESE_NAME and not everyday:
        return Reading.NAME
    offset = max(0, start - CHINESE_WINDOW)
    window = simplified_in_place(text[offset : end + CHINESE_WINDOW])
    start, end = start - offset, end - offset
    before, after = window[:start], window[end:]
    opens = bool(_OPENS.search(before))
    # A short name may stop in the middle of its last word, as 光寶科 does in 光寶科技.
    overlaps_suffix = not everyday and _SUFFIX.match(window, end - 1)
    if (opens and overlaps_suffix) or (is_listed and opens and _CLOSES.match(after)):
        return Reading.NAME
    if _straddles_words(window, start, end):
        # The segmenter does not know most firms, and may join a name's end to the next word.
        return Reading.UNLIKELY if not everyday and (opens or len(name) > 2) else Reading.WORD
    if not everyday:
        closes = _CLOSES.match(after) or _SUFFIX.match(after)
        is_cued = _PARTY_BEFORE.search(before) or _GROUP_OR_TICKER.match(after)
        is_sure = len(name) > 2 or is_listed or is_cued or (opens and closes)
        return Reading.NAME if is_sure else Reading.LIKELY
    if not opens:
        return Reading.WORD
    is_party = _PARTY_BEFORE.search(before) and _CLOSES.match(after)
    if is_party or _GROUP_OR_TICKER.match(after) or (is_listed and _ENDS_SOON.match(after)):
        return Reading.NAME
    return Reading.UNLIKELY if _CLOSES.match(after) or _SUFFIX.match(after) else Reading.WORD


def _straddles_words(window: str, start: int, end: int) -> bool:
    """Whether a word crosses either end of the span. The name with a suffix is no other word."""
    for word in segment(window):
        if word.start < start < word.end:
            return True
        if word.start < end < word.end:
            return not (word.start == start and _SUFFIX.match(window, end))
    return False
