"""A firm's profile in its report's own sentences: what it makes, for whom and from what."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from firmgraph.names.keys import core_words
from firmgraph.names.language import HAN, HAN_CHARACTER
from firmgraph.reports.documents import Document
from firmgraph.reports.paragraphs import BULLET, CELL_SEPARATOR, is_heading
from firmgraph.reports.sentences import whole_sentences

MAX_WORDS = 200
# Below this, weaker sentences are taken too.
MIN_WORDS = 100
SENTENCE_WORDS = range(6, 81)
CHINESE_CHARACTERS_PER_WORD = 1.7
# A section starts with what matters most. A sentence this far in has lost half of that advantage.
HALF_WEIGHT_POSITION = 12
# The sentence that says what the firm is comes among this many,
LEAD_SENTENCES = 15
# and this many after it usually go on with the overview.
OVERVIEW_SENTENCES = 10
MIN_SCORE = 1.0
GOOD_SCORE = 3.0
# A sentence is a repetition if this share of its longer words has been used.
MAX_OVERLAP = 0.7


def _any_of(*patterns: str) -> re.Pattern[str]:
    """Words match from their start. Chinese has no word boundaries."""
    return re.compile(f"(?i)(?:(?<![a-z])|(?=[{HAN}]))(?:{'|'.join(patterns)})")


_IS_A = _any_of(
    r"(is|are) (now |today )?(an?|the|one of the|among the) ([\w,’'-]+ ){0,8}?(company|corporation|"
    r"maker|producer|provider|supplier|distributor|retailer|seller|developer|operator|leader|firm|"
    r"manufacturer|bank|insurer|partnership|service)s?\b",
    r"(?<!to )engage[sd]? (primarily |principally )?in",
    r"(principal|primary|main|core) (business|activit)",
    r"specializ(es?|ing) in|segment (is focused on|includes)",
    "主要从事|主要從事|主营业务|主營業務|主要业务|主要業務|专注于|專注於",
)
_MAKES = _any_of(
    r"(design|manufacture|make|produce|develop|sell|provide|offer|operate|distribute|build|lease|"
    r"refine|license)s?\b",
    r"(products|services|offerings|segments|businesses|brands) (include|consist|are:)",
    "生产|生產|制造|製造|研发|研發|设计|設計|提供|主要产品|主要產品",
)
_FOR_WHOM = _any_of(
    r"(customers|clients|end markets) (are(?! \w+ing\b)|include|consist|range)",
    r"(sells?|sold|markets?|marketed|distributed)\b[^.;]{0,80} (to|through)\b",
    r"(serves?|serving) [^.;]{0,60}(customers|markets|industries|consumers|clients)",
    r"(products|solutions) are used (in|by) |客户(包括|主要|为)|客戶(包括|主要|為)|[应應]用[于於]",
)
_FROM_WHAT = _any_of(
    r"(raw materials?|ingredients?|components|materials used) [^.;]{0,60}"
    r"(are|is|includes?|such as)\b",
    r"(we|company) (\w+ )?(purchases?|buys?|sources?|procures?|utilizes?|uses?) [^.;]{0,60}"
    r"(suppliers|vendors|foundries|materials|components)",
    r"manufactured by|contract manufacturers|原材?料(包括|主要|为|為)|主要原材?料",
)
_THE_FIRM = (
    r"(we|our|the (company|group|partnership|bank|[\w &]{1,40} segment))\b|本?公司|本?集[团團]"
)
_DEFINES = re.compile(r"^(?!Our )(\S+ ){1,4}(is|are) (an?|the|one of) ")
# The clause that gives the firm its short names is no reason to pass over the sentence.
_SHORT_NAMES = re.compile(r"\([^()]*[\"“][^()]*\)|which we refer to .{0,120}[\"”],?(?= (is|are) )")
# Such a sentence needs another before it.
_ADDS = re.compile(r"(\S+ ){1,3}also\b")
# Such a sentence argues a point, and does not describe.
_ARGUES = re.compile(r"(Although|Because|As|While|If|When|Unlike|Since|Prior|Following|On|In)\b")
_BOILERPLATE = _any_of(
    r"forward-looking|www\.|https?:|web ?site|form (10-K|20-F)|(annual|this) report|SEC\b",
    r"(?<!to )see\b|refers? to|item \d|note \d|incorporated (herein )?by reference",
    r"(table|chart)s?\b|patents|intellectual property|^Our (class \w )?common stock",
    r"(described|discussed|set forth|listed|shown|noted) (\w+ )?(below|above|in|under)",
    r"following\b(?!.*:)|^Our (mission|vision|purpose) is|^We believe",
    r"(may|might|could|would|cannot)\b|no assurance|adverse|risks? (of|that)|unless the context",
    r"(listed|traded|trades) on|under the (\w+ )?symbol|(corporate|executive) offices?\b|M[rs]\. ",
    r"our ability to|we face|trade name|telephone number|check mark|pages \d",
    r"(is|are) an? \w+ (corporation|business) (formed|founded|organized|incorporated)",
    r"前瞻性|详见|詳見|参见|請參|本报告|本報告|年度报告|年報|不适用|保证|保證",
)
_SALES_TALK = _any_of(
    r"mission|vision\b|purpose\b|believe|striv|committed|commitment|passion|proud|culture|values\b",
    r"aim|goal|strateg|(will|expects?|intends?|plans?|seeks?|continues?)\b|empower|inspir|dream",
    r"shareholder|stockholder|employees?\b|officer|talent|sustainab|invest(ing|ments?) in",
    r"(was|were) (originally )?(incorporated|organized|founded)|(operating|one) segment",
    "使命|愿景|願景|致力|秉持|秉承|股东|股東|员工|員工|未来|未來|战略",
)
_HISTORY_OR_FIGURES = _any_of(
    r"(was|were|had|announced|launched|introduced|acquired|completed)\b|(19|20)\d\d\b|\$",
    r"compet|regulat|privacy|laws?\b|patent|agreements?\b|同比|[万萬亿億]元",
)
# Such a sentence makes no sense without the one before it.
_REFERS_BACK = re.compile(
    r"(Th(is|ese|ose|ey|eir|at)|Its?|Such|Each|Both|Also|However|Additionally|Further(more)?|"
    r"In addition|For (example|instance)|As (a result|such)|Accordingly|Other|Some|Many|And|But)\b"
    r"|.{0,50}\b(these|this|such)\b|此外|同[时時]|其中|[该該]|上述"
)
_OTHER_TOPIC = _any_of(
    r"human capital|employee|people|talent|culture|diversity|compensation|benefits|workforce",
    r"regulat|government|environment|sustainab|climate|intellectual|patent|trademark|seasonal",
    r"available information|officers|risk|competiti|governance",
    r"organizational structure|legal|privacy|responsib|风险|風險|治理|董事|会计|會計",
)
# Subheadings stay under another topic until one of these comes.
_ON_TOPIC = _any_of(
    r"business|overview|general|product|segment|customer|market|sales|distribution|manufactur",
    r"suppl|material|sourcing|services|about|业务|業務|产品|產品|采购|採購|原料",
)
_BUSINESS_HEADING = _any_of(
    r"(business overview|overview of (the |our )?business|our business|who we are|what we do)\W*$",
    r"(about us|company profile|principal activities)\W*$",
    "主要业务|主營業務|主营业务|业务概[要况]|業務內容|業務範圍|公司簡介",
)


class _Sentence(NamedTuple):
    position: int
    text: str
    words: float
    # How well it says what the firm is or makes, whom it sells to, and what it buys.
    makes: float
    sells_to: float
    buys: float
    # Whether the firm is its subject, and whether it speaks of the firm at all.
    is_about_firm: bool
    mentions_firm: bool


def profile(document: Document) -> str | None:
    """Up to 200 words of the business section. None for an amendment, or without that section."""
    if document.is_amendment or document.business_section is None:
        return None
    paragraphs = document.business_section.splitlines()
    # A 20-F's section starts with the firm's history.
    is_foreign = (document.form or "").startswith("20-F")
    return _extract(_from_business_heading(paragraphs) if is_foreign else paragraphs, document)


def best_effort_profile(document: Document) -> str | None:
    """A profile from a report on no SEC form, in English or Chinese. None for an SEC form.

    With no business section to keep to, it may pick sentences that are about something else.
    """
    if document.form:
        return None
    return profile(document) or _extract(_from_business_heading(document.paragraphs), document)


def _from_business_heading(paragraphs: Sequence[str]) -> Sequence[str]:
    """The paragraphs, starting at a heading such as "Business overview" that has text under it."""
    for position, paragraph in enumerate(paragraphs):
        is_in_contents = all(map(is_heading, paragraphs[position + 1 : position + 4]))
        if is_heading(paragraph) and _BUSINESS_HEADING.search(paragraph) and not is_in_contents:
            return [*paragraphs[position:], *paragraphs[:position]]
    return paragraphs


def _extract(paragraphs: Sequence[str], document: Document) -> str | None:
    own_name = map(re.escape, core_words(document.registrant)[:1] if document.registrant else [])
    candidates = list(_scored_sentences(paragraphs, _any_of(_THE_FIRM, *own_name)))
    if max((sentence.makes for sentence in candidates), default=0) < MIN_SCORE:
        return None
    lead = _lead(candidates)
    overview_end = lead.position + OVERVIEW_SENTENCES
    # Past the overview, a sentence that leaves the firm out is about its industry or the law.
    candidates = [
        sentence
        for sentence in candidates
        if sentence.position <= overview_end or sentence.mentions_firm
    ]
    chosen = [lead]

    def take(sentence: _Sentence) -> None:
        fits = sum(other.words for other in chosen) + sentence.words <= MAX_WORDS
        if fits and not _repeats(sentence, chosen):
            chosen.append(sentence)

    if (best := max(candidates, key=lambda sentence: sentence.sells_to)).sells_to >= MIN_SCORE:
        take(best)
    if (best := max(candidates, key=lambda sentence: sentence.buys)).buys >= MIN_SCORE:
        take(best)
    for sentence in sorted(candidates, key=lambda sentence: -sentence.makes):
        is_short = sum(other.words for other in chosen) < MIN_WORDS
        is_in_overview = sentence.position <= overview_end
        is_near = is_in_overview or sentence.is_about_firm
        if sentence.makes >= (MIN_SCORE if is_short and is_near else GOOD_SCORE):
            take(sentence)
    ordered = [lead, *sorted(chosen[1:])]
    return re.sub("(?<=[。！？]) ", "", " ".join(sentence.text for sentence in ordered))


def _lead(candidates: Sequence[_Sentence]) -> _Sentence:
    """The first sentence that says what the firm is or does, or else the best one."""
    for sentence in candidates[:LEAD_SENTENCES]:
        describes = any(cue.search(sentence.text) for cue in (_DEFINES, _IS_A, _MAKES))
        can_open = sentence.is_about_firm and not _ADDS.match(sentence.text)
        if describes and can_open and sentence.makes >= MIN_SCORE:
            return sentence
    return max(candidates, key=lambda sentence: (not _ADDS.match(sentence.text), sentence.makes))


def _scored_sentences(paragraphs: Sequence[str], firm: re.Pattern[str]) -> Iterator[_Sentence]:
    is_off_topic = False
    position = 0
    for paragraph in paragraphs:
        if is_heading(paragraph):
            stays_off_topic = is_off_topic and not _ON_TOPIC.search(paragraph)
            is_off_topic = stays_off_topic or bool(_OTHER_TOPIC.search(paragraph))
        elif CELL_SEPARATOR not in paragraph and not paragraph.startswith(BULLET):
            for index, text in enumerate(whole_sentences(paragraph)):
                if _can_stand_alone(text):
                    yield _scored(position, text, firm, (index == 0) / 2 - 5 * is_off_topic)
                    position += 1


def _can_stand_alone(text: str) -> bool:
    is_whole = re.search(r"[.。][”\")]?$", text) and text[0].isalnum() and not text[0].islower()
    if not is_whole or round(_words(text)) not in SENTENCE_WORDS:
        return False
    has_open_quotation = text.count('"') % 2 or text.count("“") != text.count("”")
    text = _SHORT_NAMES.sub("", text)
    return not (has_open_quotation or _BOILERPLATE.search(text) or _REFERS_BACK.match(text))


def _scored(position: int, text: str, firm: re.Pattern[str], bonus: float) -> _Sentence:
    is_about_firm = bool(firm.match(text.removeprefix("The ")) or firm.match(text))
    earliness = HALF_WEIGHT_POSITION / (HALF_WEIGHT_POSITION + position)
    # A list of things is concrete.
    concreteness = min(len(re.findall("[,;、]", text)), 4) / 4
    penalty = 2 * len(_SALES_TALK.findall(text)) + min(len(_HISTORY_OR_FIGURES.findall(text)), 2)
    base = bonus + is_about_firm + concreteness - penalty - bool(_ARGUES.match(text))
    cues = 2 * bool(_IS_A.search(text)) + min(len(_MAKES.findall(text)), 2)
    return _Sentence(
        position,
        text,
        _words(text),
        makes=base + 3 * earliness + cues * (0.4 + earliness) - (0 if cues else 1.5),
        sells_to=base + earliness if _FOR_WHOM.search(text) else 0,
        buys=base + 0.5 + ("raw material" in text.lower()) if _FROM_WHAT.search(text) else 0,
        is_about_firm=is_about_firm,
        mentions_firm=bool(firm.search(text)),
    )


def _repeats(sentence: _Sentence, chosen: Sequence[_Sentence]) -> bool:
    def terms(text: str) -> set[str]:
        return set(re.findall(f"[a-z]{{4,}}|[{HAN}]{{2}}", text.casefold()))

    own = terms(sentence.text)
    return any(len(own & terms(other.text)) >= MAX_OVERLAP * len(own) for other in chosen)


def _words(text: str) -> float:
    other_text, characters = HAN_CHARACTER.subn(" ", text)
    return len(re.findall(r"\w\S*", other_text)) + characters / CHINESE_CHARACTERS_PER_WORD
