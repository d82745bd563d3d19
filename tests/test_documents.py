"""A report's cover, business section, paragraphs and profile."""

from datetime import date

import pytest
from edgar_server import annual_report

from firmgraph.reports.cover import header_cover, printed_cover
from firmgraph.reports.documents import parse_document, read_document
from firmgraph.reports.profiles import best_effort_profile, profile
from firmgraph.reports.sentences import sentences
from firmgraph.reports.summaries import describe_firm

MAKES = "We design and manufacture lithium cells, modules and chargers for electric buses."
SELLS = "Our customers are makers of buses, ferries and mining trucks in Europe."
BUYS = "Our principal raw materials are lithium carbonate, graphite and copper foil."
BUSINESS = f"{MAKES} {SELLS} {BUYS}"
SECTION = f"Item 1. Business\n{BUSINESS}\nItem 1A. Risk Factors"


def text_report(text):
    return parse_document("a.txt", text, is_html=False)


def test_inline_xbrl_gives_the_cover(write):
    securities = "".join(
        f'<p><ix:nonNumeric name="dei:Security12bTitle" contextRef="{symbol}">{title}'
        f'</ix:nonNumeric> <ix:nonNumeric name="dei:TradingSymbol" contextRef="{symbol}">{symbol}'
        "</ix:nonNumeric></p>"
        for title, symbol in [("2% Notes due 2031", "ALDN"), ("Common Stock", "ALD")]
    )
    page = annual_report("Alder & Co.", BUSINESS, revenue=1_250)
    document = read_document(write("a.htm", page.replace("</body>", securities + "</body>")), None)
    assert (document.registrant, document.cik, document.tickers) == ("Alder & Co.", "42", ("ALD",))
    assert (document.form, document.date) == ("10-K", date(2024, 12, 31))
    assert document.revenue == (1_250_000_000, "USD")
    assert document.business_section == BUSINESS
    assert document.paragraphs[0] == "FORM 10-K"


def test_a_submissions_header_gives_the_cover_and_its_exhibits_are_left_out():
    document = text_report(
        "<SEC-DOCUMENT>\n<SEC-HEADER>\nACCESSION NUMBER:\t0000000042-99-000001\n"
        "CONFORMED SUBMISSION TYPE:\t10-K405\nFILED AS OF DATE:\t\t19990330\n"
        "\tCOMPANY CONFORMED NAME:\tALDER CELLS INC\n\tCENTRAL INDEX KEY:\t0000000042\n"
        f"</SEC-HEADER>\n<DOCUMENT>\n<TYPE>10-K405\n<TEXT>\n{SECTION}\n</TEXT>\n</DOCUMENT>\n"
        "<DOCUMENT><TEXT><html>An exhibit.</html></TEXT></DOCUMENT>"
    )
    assert (document.registrant, document.cik) == ("ALDER CELLS INC", "42")
    assert (document.accession, document.date) == ("0000000042-99-000001", date(1999, 3, 30))
    assert document.paragraphs == SECTION.splitlines()
    assert document.business_section == BUSINESS


@pytest.mark.parametrize(
    "cover",
    [
        "Commission File Number 1-234\nALDER CELLS CORPORATION\nOhio 12-3456789",
        "ALDER CELLS CORPORATION\n- ---------\n(Exact name of\nRegistrant as specified)",
    ],
)
def test_a_printed_cover_names_the_registrant(cover):
    document = text_report(f"FORM 10-K\n{cover}\n{SECTION}")
    assert (document.registrant, document.form) == ("ALDER CELLS CORPORATION", "10-K")


@pytest.mark.parametrize(
    ("text", "is_amendment"),
    [
        (f"FORM 10-K/A\n{SECTION}", True),
        (f"FORM 10-K\n(Amendment No. 2)\n{SECTION}", True),
        (f"FORM 10-K\nItem 1. Business 3\nItem 2. Properties 9\nItem 11. Pay\n{BUSINESS}", False),
    ],
)
def test_an_amendment_or_a_form_without_the_section_describes_nothing(text, is_amendment):
    document = text_report(text)
    assert document.is_amendment == is_amendment
    assert profile(document) is best_effort_profile(document) is None
    assert describe_firm(None, document) is None


def test_a_report_of_headings_alone_has_no_summary():
    document = text_report("\n\n".join(f"Item {n}. A heading of the report" for n in range(2, 12)))
    assert describe_firm(None, document) is None


@pytest.mark.parametrize(("pages", "section"), [("2", BUSINESS), ("elsewhere", None)])
def test_a_cross_reference_index_leads_to_the_section_and_is_not_taken_for_it(pages, section):
    rows = [("Item 1.", "Business", pages)]
    rows += [("", "General development and description of the business", "elsewhere")] * 5
    rows += [("Item 1A.", "Risk Factors", "3"), ("Item 2.", "Properties", "4")]
    index = "".join("<tr><td>{}</td><td>{}</td><td>{}</td></tr>".format(*row) for row in rows)
    texts = ["FORM 10-K", BUSINESS, "A flood could close our plant. " * 9, "We rent it. " * 20]
    body = "".join(
        f'<div>{text}</div><div><span>{page}</span></div><hr style="page-break-after:always"/>'
        for page, text in enumerate(texts, 1)
    )
    html = f"<html><body>{body}<p>FORM 10-K CROSS REFERENCE INDEX</p><table>{index}</table></html>"
    assert parse_document("a.htm", html, is_html=True).business_section == section


def test_html_gives_clean_paragraphs():
    start = (
        "Our cells are made in three plants on the coast, " * 3 + "and tested in a laboratory of"
    )
    pages = [
        "<h2>Supply</h2><p>We buy <span>fo</span>il<!-- note -->\nfrom:</p><ul><li><p>Fir Ltd; and"
        f"</p></li></ul><table><tr><td>&#9679;</td><td>Elm Inc.</td></tr></table><p>{start}</p>",
        "<p>Yew Testing Inc. before they leave.</p><div style='display: none'>hidden</div>",
        "<table><tr><td>Birch</td><td></td><td>$</td><td>12</td><td>18</td><td>%</td></tr></table>",
    ]
    html = "".join(
        f"<p><a href='#toc'>Table of Contents</a></p>{page}<p>Alder | 2024 Form 10-K | {number}</p>"
        f"<p>{number}</p><hr style='page-break-after:always'>"
        for number, page in enumerate(pages, 8)
    )
    assert parse_document("a.htm", html, is_html=True).paragraphs == [
        "Supply",
        "We buy foil from:",
        "• Fir Ltd; and",
        "• Elm Inc.",
        f"{start} Yew Testing Inc. before they leave.",
        "Birch | $12 | 18%",
    ]


@pytest.mark.parametrize("frame", ["{}", "<html><body><div>{}</div></body></html>"])
def test_wrapped_text_gives_clean_paragraphs(frame):
    text = """
        ITEM 1.     BUSINESS

        Suppliers
        ---------
        We buy our copper foil and most of our graphite from Fir
        Ltd., which has supplied us since our first plant opened.
        Elm Inc. makes the casings for all of our cells and for our

                                  -3-

        chargers too. Our rivals include: • Yew Power; and • Oak AG.

        Birch Coaches          18%          11%
        """
    assert text_report(frame.format(text)).paragraphs == [
        "ITEM 1. BUSINESS",
        "Suppliers",
        "We buy our copper foil and most of our graphite from Fir Ltd., which has supplied us "
        "since our first plant opened. Elm Inc. makes the casings for all of our cells and for our "
        "chargers too. Our rivals include:",
        "• Yew Power; and",
        "• Oak AG.",
        "Birch Coaches | 18% | 11%",
    ]


def test_sentences_do_not_end_at_an_abbreviation():
    parts = [
        'Dr. Ash of St. Clair Co. Holdings calls it "the cell."',
        "It sells.",
        "我们生产电池。",
    ]
    assert list(sentences(" ".join(parts[:2]))) + list(sentences(parts[2])) == parts


def test_a_profile_says_what_the_firm_makes_for_whom_and_from_what():
    filler = [f"The plant at site {n} stands beside a river." for n in range(60)]
    paragraphs = [
        "This report makes forward-looking statements about what we design, make and sell.",
        "Our mission is to provide, build and sell a brighter tomorrow for everyone.",
        f"{MAKES} These are sold to fleets, dealers and cities under our own brand.",
        "We offer catalogues, manuals and prices at www.alder.example for our products.",
        "Human Capital",
        "We provide a canteen, a gym and a garden at each of our plants.",
        *["Plants", *filler, "Customers and Suppliers", SELLS, BUYS],
    ]
    lines = ["FORM 10-K", "Item 1. Business", *paragraphs, "Item 2. Properties"]
    document = text_report("\n\n".join(lines))
    assert profile(document) == BUSINESS


def test_a_profile_has_at_most_200_words():
    lines = [
        f"We make and sell {a}{b}ium, {b}{a}ite and {a}{b}{a}ol." for a in "bcdfg" for b in "aeiou"
    ]
    document = text_report("\n\n".join(["Item 1. Business", *lines, "Item 2. Properties"]))
    assert 100 <= len(profile(document).split()) <= 200


def test_a_report_on_no_form_gets_a_best_effort():
    wanted = "公司主要从事锂电池、电池模组和充电设备的研发、生产和销售。"
    wanted += "公司的客户主要为客车和渡轮制造商。"
    notice = "董事会保证本报告没有错漏，各位董事都已读过全文并同意对外发布。\n" * 6
    lines = ["一、公司从事的主要业务", wanted[:31], wanted[31:], "公司致力于成为世界一流企业。"]
    text = notice + "\n".join(lines)
    document = text_report(text)
    assert (document.form, document.business_section, profile(document)) == (None, None, None)
    assert best_effort_profile(document) == wanted


@pytest.mark.parametrize("file", ["a.md", "a.txt"])
def test_markdown_gives_the_cover_the_section_and_clean_paragraphs(write, file):
    text = rf"""{{0}}------------------------------------------------

# **SECURITIES AND EXCHANGE COMMISSION Washington, D.C. 20549 FORM 10-K**

# **ALDER CELLS, INC.**

**(Exact name of registrant as specified in its charter)**

#### <span id="page-1-0"></span>**ITEM 1.** *BUSINESS*

{BUSINESS}

![](_page_1_Picture_2.jpeg)

We paid \$4 million to [Fir Ltd](#page-2-0), which has supplied us since

7

{{1}}------------------------------------------------

our first year**.**

- Elm Inc.; and
- § Yew AG.
**Customers**

1. Oak Ferries

| Name             |    | Sales |
|------------------|----|-------|
| Birch<br>Coaches | \$ | 12    |

## **ITEM 1A. RISK FACTORS**
"""
    document = read_document(write(file, text), None)
    assert (document.registrant, document.form) == ("ALDER CELLS, INC.", "10-K")
    assert document.business_section.splitlines() == [
        BUSINESS,
        "We paid $4 million to Fir Ltd, which has supplied us since our first year.",
        "• Elm Inc.; and",
        "• Yew AG.",
        "Customers",
        "1. Oak Ferries",
        "Name | Sales",
        "Birch Coaches | $12",
    ]


def test_footnote_marks_do_not_make_plain_text_markdown():
    lines = [*SECTION.splitlines(), "# Less than 1%.", "** Filed with this report."]
    assert text_report("\n".join(lines)).paragraphs == lines


@pytest.mark.parametrize(
    ("line", "name"), [("**", None), ("1-234", None), ("<b>Alder</b>", None), ("# **3A**", "3A")]
)
def test_a_registrant_has_letters_and_no_markup(line, name):
    assert printed_cover([line, "(Exact name of registrant)"]).registrant == name
    assert header_cover(f"COMPANY CONFORMED NAME: {line}").registrant == name


def test_a_cover_is_found_after_a_letter_to_shareholders():
    cover = printed_cover(
        [
            *["It was a good year."] * 100,
            *["FORM 10-K", "Annual report pursuant to Section 13 for the year ended May 31, 2024"],
            *["Alder Co.", "(Exact name of registrant)"],
        ]
    )
    assert (cover.registrant, cover.form) == ("Alder Co.", "10-K")
    assert cover.period_end == date(2024, 5, 31)


@pytest.mark.parametrize(
    "lines",
    [
        ["Item 1. Business 3", "Our plants 5", BUSINESS, "Item 2. Properties"],
        ["Item 1. Business", BUSINESS, "Risk Factors", "Item 1B. Staff Comments"],
        ["Item 1. Business", BUSINESS, "A flood could harm us. " * 5, "Item 1B. Staff Comments"],
    ],
)
def test_a_section_from_a_contents_entry_or_into_the_risks_is_not_found(lines):
    assert text_report("\n\n".join(["FORM 10-K", *lines])).business_section is None


@pytest.mark.parametrize(
    "lead",
    [
        "We make cells that let a bus driver hope to see the depot again.",
        'Alder Inc., which we refer to in this report as "Alder" or "we", is a battery company.',
    ],
)
def test_a_profile_opens_with_what_the_firm_is(lead):
    aside = "We also design, make and sell mugs, caps, pens, bags and posters."
    lines = [
        *["FORM 10-K", "Alder Inc.", "(Exact name of registrant)", "Item 1. Business"],
        "Our shares are listed on a stock exchange, where brokers offer, buy and sell them.",
        *[lead, aside, "Item 2. Properties"],
    ]
    assert profile(text_report("\n\n".join(lines))) == f"{lead} {aside}"
