"""How well the roles of named firms are read, beside the rule "the nearest keyword".

    python benchmarks/report_roles.py filings.csv wikipedia.csv

The first has `filer, named, mention, text, claimed_role, correct`, and the second has
`text, first, second, relation` with the relations of CORE.
"""

import re
import sys

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve

from firmgraph.domain.firms import Firm
from firmgraph.domain.requests import ACCEPT_ABOVE
from firmgraph.models.text.roles import ROLES, Passage, role_probabilities
from firmgraph.names.keys import any_names_similar
from firmgraph.reports.named_firms import MIN_CONFIDENCE, LinkReader

RECALL = 0.8
KEYWORDS = {
    "supplier": r"(?<!we )suppl(y|ie[rds])|vendor|we (\w+ )?(purchase|buy|source)|procur|foundr"
    r"|rel(y|ies) on|depend|purchase\w* from|manufactured by",
    "customer": r"customer|client|sales to|\bsell|\bsold\b|we supply|accounted for|distributor"
    "|reseller",
    "competitor": "compet|rival",
    "partner": "partner|collaborat|alliance|joint",
    "owner": "subsidiary of|acquired by|owned by|invest",
    "subsidiary": r"acquired(?! by)|\bowns\b|subsidiary(?! of)",
}
# What the second firm of one of CORE's relations is to the first.
CORE_ROLES = {
    "client_of": "supplier",
    "competitor_of": "competitor",
    "collaboration": "partner",
    "subsidiary_of": "owner",
    "acquired_by": "owner",
    "shareholder_of": "subsidiary",
}


def nearest_keyword(text, position):
    """The role of the last keyword before the name, or else of the first after it."""
    found = [
        (match.start() >= position, abs(match.start() - position), role)
        for role, pattern in KEYWORDS.items()
        for match in re.finditer(pattern, text, re.IGNORECASE)
    ]
    return min(found)[-1] if found else None


def read_filings(file):
    """Each claim's confidence, by the whole reader. A name that the passage lacks is appended."""
    rows = []
    for claim in pd.read_csv(file).itertuples():
        text = " ".join(claim.text.split())
        is_whole = claim.mention in text
        text = text if is_whole else f"{text} {claim.mention}."
        named = Firm("named", claim.named, aliases=(claim.mention,))
        found = LinkReader([named], min_confidence=0).read([text], [claim.filer])
        confidences = [
            link.confidence
            for link in found
            if link.role == claim.claimed_role
            and any_names_similar([link.name, *link.aliases], named.names)
        ]
        by_rule = nearest_keyword(text, text.index(claim.mention)) == claim.claimed_role
        score = max(confidences, default=0)
        rows.append((claim.claimed_role, claim.correct, score, by_rule, is_whole))
    return pd.DataFrame(rows, columns=["role", "right", "confidence", "rule", "is_whole"])


def read_wikipedia(file):
    """The classifier alone, on every role. Either firm in turn is the one that it is about."""
    passages, roles = [], []
    for row in pd.read_csv(file, keep_default_na=False).itertuples():
        matches = [re.search(rf"(?<!\S){re.escape(name)}(?!\S)", row.text) for name in row[2:4]]
        if not all(matches):
            continue
        first, second = (match.span() for match in matches)
        if first[0] < second[1] and second[0] < first[1]:
            continue
        role = next((role for role in ROLES if role and role == CORE_ROLES.get(row.relation)), None)
        for own, other, right in ((first, second, role), (second, first, role and role.opposite)):
            # A pronoun stands for the article's firm, and is no name to judge.
            if not re.match("(?i)(it|its|they|the (company|firm))$", row.text[slice(*other)]):
                passages.append(Passage(row.text, [other], [own]))
                roles.append(right)
    probabilities = np.concatenate(role_probabilities(passages))
    by_rule = [nearest_keyword(passage.text, passage.names[0][0]) for passage in passages]
    rows = [
        (role.value, right is role, row[column], rule == role)
        for right, row, rule in zip(roles, probabilities, by_rule, strict=True)
        for column, role in enumerate(ROLES)
        if role
    ]
    return pd.DataFrame(rows, columns=["role", "right", "confidence", "rule"])


def figures(claims):
    def precision_and_recall(said):
        return f"{claims.right[said].mean():.2f} / {said[claims.right].mean():.2f}"

    precision, recall, _ = precision_recall_curve(claims.right, claims.confidence)
    return {
        "true": claims.right.sum(),
        "false": (~claims.right).sum(),
        f"precision at recall {RECALL}": round(precision[recall >= RECALL].max(), 2),
        f"from {MIN_CONFIDENCE}": precision_and_recall(claims.confidence >= MIN_CONFIDENCE),
        f"from {ACCEPT_ABOVE}": precision_and_recall(claims.confidence >= ACCEPT_ABOVE),
        "nearest keyword": precision_and_recall(claims.rule),
    }


def show(title, claims):
    groups = {**dict(list(claims.groupby("role"))), "all": claims}
    table = pd.DataFrame({role: figures(group) for role, group in groups.items()}).T
    print(f"\n{title}: precision / recall\n{table.to_markdown()}")


if __name__ == "__main__":
    filings = read_filings(sys.argv[1])
    show("Filings whose passage has the name", filings[filings.is_whole])
    show("All filings", filings)
    show("Wikipedia", read_wikipedia(sys.argv[2]))
