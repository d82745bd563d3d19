"""The telling words that two profiles share, as a reader would write them.

TF-IDF's own terms will not do: they include stop words, and pairs of Chinese characters.
"""

import math
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from firmgraph.domain.firms import Firm
from firmgraph.models.text.tfidf import UNSPACED, Vocabulary, split_terms
from firmgraph.names.language import HAN, HAN_CHARACTER, language_of
from firmgraph.names.words import FUNCTION_WORDS, is_everyday, parts_of_speech, segment

# Fewer words, or a lower cosine of the profiles' telling words, are common between any two firms.
MIN_TERMS = 2
MIN_COSINE = 0.1
# A text is English if the dictionary has this share of its words.
MIN_ENGLISH_SHARE = 0.5
# With no list of a language's stop words, only its long words are shown.
MIN_FOREIGN_LENGTH = 6

# What any firm's profile may say. A small graph has too few profiles for IDF to tell.
_BOILERPLATE = frozenset(
    """
    activity addition application area base brand business buy buyer client company corporation
    country customer design development division employee end firm focus form group headquarter
    headquarters industry kind lead leader leading line maker make manufacture manufacturer
    manufacturing market marketing name need number offer offering operation order part people
    place plant produce producer product production provider purchase range region revenue run
    sale sector segment sell selling serve service share solution source specialist subsidiary
    supplier supply take time today total turn type unit use user value variety volume way work
    world worldwide year com million billion partner party item provision level
    making buying own hold large small high low new main major top
    general global international various related key core wide big long full first second third
    公司 企业 集团 业务 产品 客户 服务 市场 主要 生产 制造 销售 采购 供应 供应商 厂商 制造商 生产商
    全球 国际 国内 行业 产业 领域 应用 技术 研发 开发 设计 发展 经营 运营 营运 事业 总部 子公司 旗下
    核心 方案 解决方案 品牌 营收 收入 上游 下游 工厂 大厂 基地 需求 专业 领先 龙头 方面 布局 合作
    产品线 产能 市占率 合作伙伴 股份 有限公司 厂家 主力 规模 地位 策略 转型 优势 动能 重点 成员 大量
    """.split()  # noqa: SIM905
)
_SPACED_WORD = re.compile(rf"(?<![^\W{UNSPACED}])[^\W\d_{UNSPACED}][^\W_{UNSPACED}]+")
_SENTENCE_START = re.compile(r"(?:^|[.!?:]\s+|\n)$")
_HAN_WORD = re.compile(f"[{HAN}]{{2,}}")
_KATAKANA_WORD = re.compile("[\u30a1-\u30fa][\u30a1-\u30fa\u30fc]{2,}")
# jieba's tags for nouns other than the names of people, places and bodies.
_NOUN_TAGS = frozenset(["n", "nz", "vn"])
# Its tag for a word that it has guessed. With one of these characters, the guess is wrong.
_GUESSED_TAG = "x"
_PARTICLE = re.compile("[的了和与及或等为是在之于以并从由将其向对把被给含该各也而但已更最年]")


class SharedTerms:
    """Finds the telling words of pairs of firms. Each firm's words are cached."""

    def __init__(self, firms: Sequence[Firm], vocabulary: Vocabulary) -> None:
        self._firms = firms
        self._vocabulary = vocabulary
        self._english = cache(lambda firm: tuple(filter(_is_english, firms[firm].profiles)))
        self._weights = cache(self._weigh)
        self._idf = cache(self._look_up_idf)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles no cache, which could not be sent to a cluster."""
        return SharedTerms, (self._firms, self._vocabulary)

    def of(self, a: int, b: int) -> list[str]:
        """The words in both profiles, the most telling first, or none if they may be chance.

        They are from the English profiles, if both firms have one.
        """
        texts, others = self._english(a), self._english(b)
        if not (texts and others):
            texts, others = self._firms[a].profiles, self._firms[b].profiles
            if not (texts and others):
                return []
        own, other = self._weights(texts), self._weights(others)
        shared = own.keys() & other.keys()
        if len(shared) < MIN_TERMS:
            return []
        products = sorted((-own[word] * other[word], word) for word in shared)
        if -sum(product for product, _ in products) < MIN_COSINE:
            return []
        # Of "chip" and "chips", or 电池 and 锂电池, one is enough.
        words: list[str] = []
        for _, word in products:
            if not any(_overlap(word, earlier) for earlier in words):
                words.append(word)
        return words if len(words) >= MIN_TERMS else []

    def _weigh(self, texts: tuple[str, ...]) -> dict[str, float]:
        """The unit TF-IDF vector of the texts' telling words."""
        counts = Counter(word for text in texts for word in _telling_words(text))
        weights = {}
        for word, count in counts.items():
            if idf := self._idf(word):
                weights[sys.intern(word)] = idf * (1 + math.log(count))
        norm = math.hypot(*weights.values())
        return {word: weight / norm for word, weight in weights.items()}

    def _look_up_idf(self, word: str) -> float:
        """A Chinese word is at least as rare as its rarest pair of characters."""
        idf = self._vocabulary.idf_by_term
        return max((idf.get(term, 0) for term in split_terms(word)), default=0)


def _telling_words(text: str) -> Iterator[str]:
    """The nouns of a text that say what a firm deals in."""
    text = unicodedata.normalize("NFKC", text)
    is_foreign = language_of(text) == "en" and not _is_english(text)
    for match in _SPACED_WORD.finditer(text):
        word = match[0]
        if word.istitle() and not is_foreign:
            # In mid-sentence it is a name, such as a place's.
            start = match.start()
            if not (
                _SENTENCE_START.search(text, max(0, start - 4), start) and parts_of_speech(word)
            ):
                continue
        is_abbreviation = not (word.istitle() or word.islower()) and not parts_of_speech(word)
        if is_abbreviation:
            yield word
        elif _is_telling(word.lower()) and not (is_foreign and len(word) < MIN_FOREIGN_LENGTH):
            yield word.lower()
    if HAN_CHARACTER.search(text):
        yield from _chinese_nouns(text)
    yield from _KATAKANA_WORD.findall(text)


def _chinese_nouns(text: str) -> Iterator[str]:
    words = segment(text, guess_new_words=True)
    # A guess beside a character that is left over is a fragment, as 台积 is of 台积电.
    left_over = [
        bool(HAN_CHARACTER.fullmatch(word.simplified) and not _PARTICLE.match(word.simplified))
        for word in words
    ]
    for i, (start, end, word, tag) in enumerate(words):
        if not _HAN_WORD.fullmatch(word) or word in _BOILERPLATE:
            continue
        is_fragment = _PARTICLE.search(word) or any(left_over[max(i - 1, 0) : i + 2])
        if tag in _NOUN_TAGS or (tag == _GUESSED_TAG and not is_fragment):
            yield text[start:end]


@lru_cache(maxsize=100_000)
def _is_telling(word: str) -> bool:
    """Whether an English word is a noun, or too technical for the dictionary, and no filler."""
    forms = {word, word.removesuffix("s"), re.sub("ies$", "y", word)}
    if len(word) < 3 or word in FUNCTION_WORDS or not forms.isdisjoint(_BOILERPLATE):
        return False
    tags = parts_of_speech(word)
    return ("NOUN" in tags and "ADV" not in tags) or not (tags or word.endswith(("ly", "ed")))


def _is_english(text: str) -> bool:
    if language_of(text) != "en":
        return False
    words = _SPACED_WORD.findall(text[:300])
    return sum(map(is_everyday, words)) >= MIN_ENGLISH_SHARE * len(words) > 0


def _overlap(word: str, other: str) -> bool:
    if HAN_CHARACTER.match(word):
        return word in other or other in word
    return word.removesuffix("s") == other.removesuffix("s")
