"""The firms that a report names, and in what role."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.models.text.roles import ROLES, Passage, Span, role_probabilities
from firmgraph.names.mentions import NameFinder
from firmgraph.reports.organisations import Organisation, find_organisations
from firmgraph.reports.revenue_shares import revenue_shares
from firmgraph.reports.statements import Statement, statements
from firmgraph.runtime.arrays import Floats

# A role that is less likely than this is not worth a review.
MIN_CONFIDENCE = 0.5
# A firm that a report names throughout is judged on this many sentences, spread over it.
MAX_SENTENCES_PER_FIRM = 12
# Of many sentences, one may be misread. So a role counts in full only with this mean probability.
FULL_SUPPORT = 0.25
# Its sentences may be of a pending deal, a stake since sold or another firm's subsidiary. About one
# in five of the surest is, so by default each waits for a review.
SUBSIDIARY_CEILING = 0.8
# A firm is seldom both supplier and customer, so the direction with less support is doubted.
# So is any role of a firm that is mostly called a subsidiary.
OUTVOTED = 0.6

# For each passage, a row for each of its names with the probability of each of ROLES.
Judge = Callable[[Sequence[Passage]], list[Floats]]


class NamedFirm(NamedTuple):
    """A firm that a report names, its role for the reporting firm, and the sentence."""

    name: str
    role: Role
    quote: str
    confidence: float
    # The part of the reporting firm's revenue that a customer brings, where it is stated.
    revenue_share: float | None = None
    # Other names that the report gives it, such as "TSMC".
    aliases: tuple[str, ...] = ()


class _Verdict(NamedTuple):
    """What one statement says of one firm."""

    statement: Statement
    probabilities: Floats
    revenue_share: float | None


class LinkReader:
    """Reads reports for links. The names of `known` firms are found even if the tagger fails."""

    def __init__(
        self,
        known: Sequence[Firm],
        judge: Judge = role_probabilities,
        min_confidence: float = MIN_CONFIDENCE,
    ) -> None:
        self._finder = NameFinder(known)
        self._judge = judge
        self._min_confidence = min_confidence

    def read(self, paragraphs: Iterable[str], own_names: Sequence[str]) -> list[NamedFirm]:
        """Each firm that the paragraphs name, once for each role, with its best quote."""
        found = statements(paragraphs)
        sentences = [statement.sentence for statement in found]
        organisations = find_organisations(sentences, own_names, self._finder)
        named: defaultdict[int, list[tuple[Span, Organisation]]] = defaultdict(list)
        for organisation in organisations:
            for index, span in organisation.mentions:
                named[index].append((span, organisation))
        firms = [firm for firm in organisations if not firm.is_own]
        chosen = sorted({index for firm in firms for index in _sample_of_sentences(firm)})
        mentions = [_without_definitions(sentences[index], named[index]) for index in chosen]
        passages = [_passage(found[i], names) for i, names in zip(chosen, mentions, strict=True)]

        verdicts: defaultdict[Organisation, list[_Verdict]] = defaultdict(list)
        for index, names, rows in zip(chosen, mentions, self._judge(passages), strict=True):
            others = [(span, firm) for span, firm in names if not firm.is_own]
            for firm, verdict in _verdicts(found[index], others, rows):
                verdicts[firm].append(verdict)
        links = (link for firm, said in verdicts.items() for link in _links(firm, said))
        return [link for link in links if link.confidence >= self._min_confidence]


def _sample_of_sentences(firm: Organisation) -> list[int]:
    indices = sorted({index for index, _ in firm.mentions})
    return indices[:: -(-len(indices) // MAX_SENTENCES_PER_FIRM)]


def _without_definitions(
    sentence: str, names: list[tuple[Span, Organisation]]
) -> list[tuple[Span, Organisation]]:
    """The names in order. `Alder Cells ("Alder")` counts as one."""
    joined: list[tuple[Span, Organisation]] = []
    for (start, end), organisation in sorted(names, key=lambda name: name[0]):
        gap = sentence[joined[-1][0][1] : start] if joined else ""
        if joined and joined[-1][1] is organisation and gap.strip(' ,(（“"') in ("", "or"):
            closing = len(sentence[end:]) - len(sentence[end:].lstrip('”")）'))
            joined[-1] = ((joined[-1][0][0], end + closing), organisation)
        else:
            joined.append(((start, end), organisation))
    return joined


def _passage(statement: Statement, names: list[tuple[Span, Organisation]]) -> Passage:
    shift = len(statement.text) - len(statement.sentence)

    def spans(is_own: bool) -> list[Span]:
        return [
            (start + shift, end + shift) for (start, end), firm in names if firm.is_own is is_own
        ]

    return Passage(statement.text, spans(False), spans(True))


def _verdicts(
    statement: Statement, names: list[tuple[Span, Organisation]], rows: Floats
) -> Iterator[tuple[Organisation, _Verdict]]:
    """One verdict for each firm, however often the statement names it."""
    firms = list(dict.fromkeys(firm for _, firm in names))
    of_firm = {firm: rows[[other is firm for _, other in names]].mean(axis=0) for firm in firms}
    first_spans = {firm: span for span, firm in reversed(names)}
    customers = [firm for firm in firms if ROLES[of_firm[firm].argmax()] is Role.CUSTOMER]
    found = revenue_shares(statement, [first_spans[firm] for firm in customers])
    shares = dict(zip(customers, found, strict=True))
    for firm in firms:
        yield firm, _Verdict(statement, of_firm[firm], shares.get(firm))


def _links(firm: Organisation, verdicts: list[_Verdict]) -> Iterator[NamedFirm]:
    name, *aliases = firm.names
    by_role = np.stack([verdict.probabilities for verdict in verdicts]).T
    totals = dict(zip(ROLES, by_role.sum(axis=1), strict=True))
    for role, probabilities in zip(ROLES, by_role, strict=True):
        support = min(1, probabilities.mean() / FULL_SUPPORT)
        confidence = firm.probability * probabilities.max() * support
        # Owners and subsidiaries are written out in full, unlike segments and brands.
        is_ownership = role in (Role.OWNER, Role.SUBSIDIARY)
        if role is None or (is_ownership and firm.probability < 1):
            continue
        confidence *= SUBSIDIARY_CEILING if role is Role.SUBSIDIARY else 1
        if max(totals[role.opposite], totals[Role.SUBSIDIARY]) > totals[role]:
            confidence *= OUTVOTED
        best = verdicts[probabilities.argmax()]
        share = None
        if role is Role.CUSTOMER:
            # The quote has to bear out the share, so a sentence that states one is preferred.
            best = next((verdict for verdict in verdicts if verdict.revenue_share), best)
            share = best.revenue_share
        quote = best.statement.quote
        yield NamedFirm(name, role, quote, round(float(confidence), 2), share, tuple(aliases))
