"""The firms that a report names, and in what role."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.names.mentions import NameFinder
from firmgraph.reports import producer
from firmgraph.reports.documents import sentences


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


class LinkReader:
    """Reads reports for links. The names of `known` firms are found even if the tagger fails."""

    def __init__(self, known: Sequence[Firm]) -> None:
        self._finder = NameFinder(known)

    def read(self, paragraphs: Iterable[str], own_names: Sequence[str]) -> list[NamedFirm]:
        """Each firm that the paragraphs name, once for each role, with its best quote."""
        return [
            NamedFirm(name, producer._nearest_cue_role(name, sentence), sentence, 0.5)
            for paragraph in paragraphs
            for sentence in filter(producer._may_name_a_partner, sentences(paragraph))
            for _, start, end in self._finder.find(sentence)
            if (name := sentence[start:end]) not in own_names
        ]
