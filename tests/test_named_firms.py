"""The firms that a report or a profile names, and their roles. The real small models run."""

import re

import numpy as np
import pytest

from codegen.role_classifier import parse, read_sentences
from firmgraph.domain.firms import Firm
from firmgraph.models.text.mention_roles import ANY_ROLE, mention_matrices
from firmgraph.models.text.roles import ROLES, Passage, role_probabilities
from firmgraph.names.mentions import NameFinder
from firmgraph.reports.named_firms import LinkReader
from firmgraph.reports.revenue_shares import revenue_shares
from firmgraph.reports.statements import Statement

KNOWN = [
    Firm("on", "On Holding AG"),
    Firm("mstr", "Strategy Inc"),
    Firm("hj", "宏嶺"),
    Firm("q", "QTX Corp"),
]


def read(*paragraphs):
    return LinkReader(KNOWN).read(paragraphs, ["Kestrel Devices, Inc."])


def roles(*paragraphs):
    return {(found.name, found.role.value) for found in read(*paragraphs)}


def test_competitors_that_are_called_suppliers_are_competitors():
    assert roles(
        "Our competitors include:",
        "• suppliers of timing chips, such as Ostrava Silicon Inc. and Marlin Devices Inc.; and",
        "• vendors of sensors, such as Tamarin Micro Corp.",
        "On occasion, customers ask us to hurry an order.",
        "Risk Management and Strategy",
    ) == {
        (name, "competitor")
        for name in ("Ostrava Silicon Inc.", "Marlin Devices Inc.", "Tamarin Micro Corp.")
    }


def test_only_other_firms_with_a_present_role_are_found():
    found = read(
        "We rely on Formosa Wafer Works Limited, or FWW, to manufacture all of our wafers.",
        "If FWW cannot supply enough wafers, our revenue will fall.",
        "Sales to Hallam Stores, Inc. (“Hallam”) were 17% of net sales, and Customer B was 11%.",
        "Customers buy Kestrel Talon and our Aurel sensors from us.",
        "We cannot sell the Talon 8 and QTX 4090 to customers in some countries.",
        "The Food and Drug Administration must approve the products that we sell.",
        "Before joining us, Ms. Okoro led purchasing at Brightwell Corp., a supplier of drills.",
    )
    assert [(firm.name, firm.role, firm.revenue_share) for firm in found] == [
        ("Formosa Wafer Works Limited", "supplier", None),
        ("Hallam Stores, Inc.", "customer", 0.17),
    ]
    assert "FWW" in found[0].aliases


def test_a_chinese_report_is_read():
    assert roles("本公司主要向南澤化工股份有限公司採購原料。", "本公司的主要客戶包括宏嶺。") == {
        ("南澤化工股份有限公司", "supplier"),
        ("宏嶺", "customer"),
    }


@pytest.mark.parametrize(
    ("sentence", "shares"),
    [
        ("A accounted for 18% of revenue, and B for 11.5%.", [0.18, 0.115]),
        ("A and B were 24% and 21% of our net revenues, respectively, in 2024.", [0.24, 0.21]),
        ("A was 12%, 14% and 19% of net sales in 2022, 2023 and 2024.", [0.19]),
        ("About 30% of our total revenue came from A.", [0.3]),
        ("A was 15% of our revenue and 40% of accounts receivable.", [0.15]),
        ("A和B分別佔營收的20%與10%。", [0.2, 0.1]),
        ("A and B together accounted for 45% of revenue.", [None, None]),
        ("A and B each accounted for more than 10% of revenue.", [None, None]),
        ("A accounted for 10% or more of our revenue.", [None]),
        ("A accounted for 40% of accounts receivable.", [None]),
        ("A accounted for 60% of revenue in the Marine segment.", [None]),
        ("A and Customer Z accounted for 45% of revenue.", [None]),
        ("Sales to A rose 25% in 2024.", [None]),
        ("Our five largest customers, led by A, were 70% of revenue.", [None]),
        ("A was 12% and 14% of net sales in the last two years.", [None]),
    ],
)
def test_a_share_is_kept_only_where_it_is_one_customers_of_all_revenue(sentence, shares):
    names = [match.span() for match in re.finditer(r"(?<![a-z])[AB](?![a-z])", sentence)]
    assert revenue_shares(Statement(sentence), names) == shares


def test_a_profile_says_in_what_role_it_names_a_firm(tmp_path):
    profiles = {
        "Fab Giant Inc.": "It makes chips.",
        "Homes": "It builds houses. Its estates lie near the new plant of Fab Giant Inc.",
        "Gases": "Gases supplies pure nitrogen to Fab Giant Inc. It is based in Hsinchu.",
        "Chips": "Its chips are manufactured by Fab Giant Inc.",
    }
    firms = [Firm(name, name, profiles=(text,)) for name, text in profiles.items()]
    matrices = mention_matrices(firms, range(4), NameFinder(firms), tmp_path)
    named = {role: np.flatnonzero(m.toarray()[:, 0] > 0.5).tolist() for role, m in matrices.items()}
    assert {role: authors for role, authors in named.items() if authors} == {
        ANY_ROLE: [2, 3],
        "customer": [2],
        "supplier": [3],
    }


def test_a_name_beyond_what_the_classifier_reads_has_no_role():
    text = f"We buy from Alder {'and so on ' * 300}and from Birch."
    start = text.index("Birch")
    (rows,) = role_probabilities([Passage(text, [(12, 17), (start, start + 5)])])
    assert rows[1].tolist() == [role is None for role in ROLES]


def test_the_training_sentences_are_well_marked():
    passage, labels = parse("{Alder|self} buys from {Birch Ltd.|s}")
    assert (passage, labels) == (("Alder buys from Birch Ltd.", [(16, 26)], [(0, 5)]), [1])
    assert not [text for (text, _, _), _ in read_sentences("en") if re.search("[{}]", text)]
