"""Firms' names in profiles: what is a mention, and what masking removes."""

import pytest

from firmgraph.domain.firms import Firm
from firmgraph.names.mentions import NameFinder, mask_names, quote_mentions

NAMES = [
    *("Shell plc", "On Holding AG", "Target Corporation", "Strategy Inc", "Apple Inc."),
    *("General Ltd", "Waste Management, Inc.", "China Group Ltd", "PC Corp", "UPS", "Nvidia"),
    *("Hayward Holdings", "Novartis AG", "AMD"),
    *("国航", "統一", "大同", "世界", "全國", "台積電", "廣達", "應廣", "光寶科", "南亞"),
]


def with_profile(text):
    return [Firm("author", "Quillon", profiles=(text,)), *(Firm(name, name) for name in NAMES)]


def named_in(text):
    firms = with_profile(text)
    found = NameFinder(firms).find(text, author=0)
    return {firms[j].name.split()[0] for named, _, _ in found for j in named}


@pytest.mark.parametrize(
    "text",
    [
        "It keeps hens. Shell eggs are sold to customers.",
        "On request, it supplies spares.",
        "Target markets include retail customers.",
        "Strategy: to grow by acquisition.",
        "Strategy is set by the board.",
        "It operates through Waste Management, and Golf segments.",
        "It has two segments: Retail and Strategy.",
        "It competes with Apple Hospitality and buys from General Mills.",
        "It sells to customers in Japan, China, and Korea.",
        "It is headquartered in Hayward, California.",
        "It sells an uninterruptible power supply (UPS) to customers.",
        "航线多于其他美国航空公司。",
        "集團統一採購原料，行銷全國及世界各地，規格大同小異。",
        "產品銷往東南亞。",
    ],
)
def test_ordinary_words_are_neither_mentions_nor_masked(text):
    assert named_in(text) == set()
    assert mask_names(with_profile(text))[0].profiles == (text,)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("It refines crude for Shell.", {"Shell"}),
        ("Apple is its largest customer.", {"Apple"}),
        ("Shell supplies its fuel.", {"Shell"}),
        ("Target Corporation stocks it.", {"Target"}),
        ("Its customers include Target, On and AMD.", {"Target", "On", "AMD"}),
        ("Nvidia designs what it builds.", {"Nvidia"}),
        ("It has an agreement with Novartis Pharma.", {"Novartis"}),
        ("主要客户是国航。", {"国航"}),
        ("客戶涵蓋台積電、大同等。", {"台積電", "大同"}),
        ("隸屬統一集團。", {"統一"}),
        ("產品供應廣達與光寶科技。", {"廣達", "光寶科"}),
        ("為 Apple 供應鏈成員。", {"Apple"}),
    ],
)
def test_real_names_are_mentions_and_are_masked(text, named):
    assert named_in(text) == named
    (masked,) = mask_names(with_profile(text))[0].profiles
    assert not any(name in masked for name in named)


def test_a_doubtful_name_is_masked_unless_it_is_seldom_a_name():
    rare, common = "It resells Nvidia Jetson boards.", [f"It has {n} PC games." for n in range(9)]
    authors = [Firm(text, "Quillon", profiles=(text,)) for text in (rare, *common)]
    firms = [*authors, Firm("n", "Nvidia"), Firm("p", "PC Corp")]
    finder = NameFinder(firms)
    assert not [m for i, f in enumerate(firms) for text in f.profiles for m in finder.find(text, i)]
    masked = [firm.profiles[0] for firm in mask_names(firms)[: len(authors)]]
    assert masked == ["It resells   Jetson boards.", *common]


def test_the_quote_is_of_the_name_and_not_of_the_word():
    text = "Shell eggs are its main line, from farms in many states. It buys its diesel from Shell."
    (quote,) = quote_mentions(Firm("a", "Quillon", profiles=(text,)), [Firm("s", "Shell plc")])
    assert quote.endswith("diesel from Shell.")


def test_odd_characters_do_not_shift_a_name():
    assert named_in("\0😀Ａ，主要客户是国航。") == {"国航"}
