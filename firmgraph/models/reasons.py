"""Evidence for a pair, in words that an analyst can check against the graph and the profiles."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice

import numpy as np

from firmgraph.domain import Relation, Role
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import row
from firmgraph.models.mentions import quote
from firmgraph.models.snapshot import Snapshot
from firmgraph.models.terms import UNSPACED, normal_text

REASONS = 3
NAMES = 3
TERMS = 4
SIMILAR_FIRMS = 30
_UNSPACED = re.compile(f"[{UNSPACED}]")


class Reasons:
    """Remembers each firm that it has looked at, so is made for one batch of pairs."""

    def __init__(self, snapshot: Snapshot, likeness: Likeness, use_links: bool) -> None:
        self.snapshot = snapshot
        self.likeness = likeness
        self.use_links = use_links
        self._similar = cache(self._similar_firms)
        self._known: Callable[[int, Role], set[int]] = cache(
            lambda firm, role: set(row(snapshot.known[role], firm)[0].tolist())
        )
        self._text = cache(lambda firm: normal_text(snapshot.firms[firm]))

    def of(self, relation: Relation, a: int, b: int) -> str:
        found = list(islice(self._evidence(relation, a, b), REASONS))
        return "; ".join(found) or "no direct evidence"

    def _evidence(self, relation: Relation, a: int, b: int) -> Iterator[str]:
        firms = self.snapshot.firms
        for writer, named in ((a, b), (b, a)):
            if named in row(self.likeness.names, writer)[0]:
                words = quote(firms[writer], firms[named])
                place = f"the profile of {self._name(writer)}"
                yield f"{self._name(named)} is named in {place}: “…{words}…”"
        if relation.symmetric or not self.use_links:
            yield from self._shared_terms(a, b)
        if self.use_links:
            yield from (
                self._peer_links(relation.forward, a, b)
                if relation.symmetric
                else self._supply_links(a, b)
            )
        if firms[a].industry and firms[a].industry == firms[b].industry:
            yield f"both are in {firms[a].industry}"

    def _supply_links(self, a: int, b: int) -> Iterator[str]:
        sides = ((a, b, Role.CUSTOMER, "supplies"), (b, a, Role.SUPPLIER, "buys from"))
        direct = False
        for firm, other, role, verb in sides:
            known, subject = self._known(firm, role), f"{self._name(firm)} {verb}"
            if rivals := sorted(known & self._known(other, Role.COMPETITOR)):
                yield self._list(
                    f"{subject} {_count(rivals, 'competitor')} of {self._name(other)}", rivals
                )
            if alike := [f for f in self._similar(other) if f in known and f not in rivals]:
                yield self._list(
                    f"{subject} {_count(alike, 'firm')} like {self._name(other)}", alike
                )
            direct |= bool(rivals or alike)
        if not direct:
            yield from islice(self._like_links(a, b), 1)
        yield from self._shared_terms(a, b)
        for firm, _, role, _ in sides if not direct else ():
            if len(known := self._known(firm, role)) > 1:
                yield f"{self._name(firm)} has {len(known)} known {role}s"

    def _like_links(self, a: int, b: int) -> Iterator[str]:
        for supplier in self._similar(a):
            customers = self._known(supplier, Role.CUSTOMER)
            for customer in (f for f in self._similar(b) if f in customers):
                yield (
                    f"{self._name(supplier)}, which is like {self._name(a)}, "
                    f"supplies {self._name(customer)}, which is like {self._name(b)}"
                )

    def _peer_links(self, peer: Role, a: int, b: int) -> Iterator[str]:
        verb = "competes with" if peer is Role.COMPETITOR else "is linked or matched with"
        for firm, other in ((a, b), (b, a)) if peer is Role.PARTNER else ():
            if other in self._known(firm, Role.CUSTOMER):
                yield f"{self._name(firm)} already supplies {self._name(other)}"
        for role in (peer, Role.CUSTOMER, Role.SUPPLIER):
            if shared := sorted(self._known(a, role) & self._known(b, role)):
                yield self._list(f"they share {_count(shared, role)}", shared)
        for firm, other in ((a, b), (b, a)):
            if alike := [f for f in self._similar(other) if f in self._known(firm, peer)]:
                rivals = f"{_count(alike, 'firm')} like {self._name(other)}"
                yield self._list(f"{self._name(firm)} {verb} {rivals}", alike)

    def _shared_terms(self, a: int, b: int) -> Iterator[str]:
        (terms_a, weights_a), (terms_b, weights_b) = (row(self.likeness.terms, f) for f in (a, b))
        shared, in_a, in_b = np.intersect1d(terms_a, terms_b, True, return_indices=True)
        phrases: list[str] = []
        for index in shared[np.argsort(-weights_a[in_a] * weights_b[in_b])][: 5 * TERMS]:
            term = self.likeness.vocabulary.terms[index]
            if len(phrases) < TERMS and not any(term in phrase for phrase in phrases):
                phrases.append(_whole_phrase(term, self._text(a), self._text(b)))
        if phrases:
            yield f"both profiles use: {', '.join(phrases)}"

    def _similar_firms(self, firm: int) -> list[int]:
        others, weights = row(self.likeness.neighbours["overall"], firm)
        return list(others[np.argsort(-weights)[:SIMILAR_FIRMS]].tolist())

    def _name(self, firm: int) -> str:
        return self.snapshot.firms[firm].name

    def _list(self, lead: str, firms: Sequence[int]) -> str:
        more = ", …" if len(firms) > NAMES else ""
        return f"{lead}: {', '.join(map(self._name, firms[:NAMES]))}{more}"


def _count(items: Sequence[int], noun: str) -> str:
    return f"{len(items)} {noun}{'s' if len(items) > 1 else ''}"


def _whole_phrase(term: str, text: str, other: str) -> str:
    """A pair of Chinese characters, grown into the longest phrase that both texts have there."""
    start = text.find(term)
    end = start + len(term)
    if not _UNSPACED.match(term):
        return term
    while start and _UNSPACED.match(text, start - 1) and text[start - 1 : end] in other:
        start -= 1
    while _UNSPACED.match(text, end) and text[start : end + 1] in other:
        end += 1
    return text[start:end]
