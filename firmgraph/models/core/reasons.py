"""Evidence for a pair, in words that an analyst can check against the graph and the profiles."""

import re
from collections.abc import Callable, Iterator, Sequence, Sized
from functools import cache, partial
from itertools import islice, pairwise

import numpy as np
from scipy import sparse

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.matrices import sparse_row
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.models.text.tfidf import UNSPACED, normal_text
from firmgraph.names.mentions import quote_mention
from firmgraph.runtime.arrays import Pairs

REASONS = 3
NAMES = 3
TERMS = 4
SIMILAR_FIRMS = 30
PAIRS_AT_ONCE = 4096
# Looking up a member of an enum is slow.
SUPPLIER, CUSTOMER, COMPETITOR = Role.SUPPLIER, Role.CUSTOMER, Role.COMPETITOR
_UNSPACED = re.compile(f"[{UNSPACED}]")


class Reasons:
    """It is run for millions of pairs, so each firm's facts are looked up once and kept as sets."""

    def __init__(self, snapshot: Snapshot, similarity: SimilarityIndex, use_links: bool) -> None:
        self._firms = firms = snapshot.firms
        self._similarity = similarity
        self._use_links = use_links
        self._similar = cache(partial(_similar_firms, similarity))
        self._known = {role: _rows_as_sets(known) for role, known in snapshot.known.items()}
        self._named = _rows_as_sets(similarity.mentions)
        self._text = cache(lambda firm: normal_text(firms[firm]))

    def of(self, relation: Relation, pairs: Pairs) -> Iterator[str]:
        peer = relation.forward if relation.symmetric else None
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            some = pairs[start : start + PAIRS_AT_ONCE]
            for (a, b), terms in zip(some.tolist(), self._shared_terms(some), strict=True):
                found = islice(self._evidence(peer, a, b, terms), REASONS)
                yield "; ".join(found) or "no direct evidence"

    def _evidence(self, peer: Role | None, a: int, b: int, terms: list[int]) -> Iterator[str]:
        for i, j in ((a, b), (b, a)):
            if j in self._named(i):
                writer, named = self._firms[i], self._firms[j]
                words = quote_mention(writer, named)
                yield f"{named.name} is named in the profile of {writer.name}: “…{words}…”"
        wording = self._wording(a, b, terms)
        if not self._use_links:
            yield from wording
        elif peer:
            yield from wording
            yield from self._peer_links(peer, a, b)
        else:
            yield from self._supply_links(a, b, wording)
        if (industry := self._firms[a].industry) and industry == self._firms[b].industry:
            yield f"both are in {industry}"

    def _supply_links(self, a: int, b: int, wording: Iterator[str]) -> Iterator[str]:
        sides = ((a, b, CUSTOMER, "supplies"), (b, a, SUPPLIER, "buys from"))
        firms, direct = self._firms, False
        for firm, other, role, verb in sides:
            if not (known := self._known[role](firm)):
                continue
            rivals = known & self._known[COMPETITOR](other)
            alike = [f for f in self._like(other, known) if f not in rivals]
            for found, noun, word in (
                (sorted(rivals), "competitor", "of"),
                (alike, "firm", "like"),
            ):
                if found:
                    direct, whom = True, f"{_count(found, noun)} {word} {firms[other].name}"
                    yield self._list(f"{firms[firm].name} {verb} {whom}", found)
        if not direct:
            yield from islice(self._like_links(a, b), 1)
        yield from wording
        for firm, _, role, _ in sides if not direct else ():
            if len(known := self._known[role](firm)) > 1:
                yield f"{firms[firm].name} has {len(known)} known {role}s"

    def _like_links(self, a: int, b: int) -> Iterator[str]:
        firms, customers, like_b = self._firms, self._known[CUSTOMER], self._similar(b).keys()
        for supplier in self._similar(a):
            if not like_b.isdisjoint(customers(supplier)):
                customer = self._like(b, customers(supplier))[0]
                yield (
                    f"{firms[supplier].name}, which is like {firms[a].name}, "
                    f"supplies {firms[customer].name}, which is like {firms[b].name}"
                )

    def _peer_links(self, peer: Role, a: int, b: int) -> Iterator[str]:
        firms, known = self._firms, self._known
        verb = "competes with" if peer is COMPETITOR else "is linked or matched with"
        for firm, other in ((a, b), (b, a)) if peer is not COMPETITOR else ():
            if other in known[CUSTOMER](firm):
                yield f"{firms[firm].name} already supplies {firms[other].name}"
        for role in (peer, CUSTOMER, SUPPLIER):
            if shared := known[role](a) & known[role](b):
                yield self._list(f"they share {_count(shared, role)}", sorted(shared))
        for firm, other in ((a, b), (b, a)):
            if alike := self._like(other, known[peer](firm)):
                rivals = f"{_count(alike, 'firm')} like {firms[other].name}"
                yield self._list(f"{firms[firm].name} {verb} {rivals}", alike)

    def _shared_terms(self, pairs: Pairs) -> list[list[int]]:
        """For each pair, the terms of both profiles, the most telling first."""
        terms = self._similarity.tfidf
        both = terms[pairs[:, 0]] * terms[pairs[:, 1]]
        rows = np.repeat(np.arange(len(pairs)), np.diff(both.indptr))
        # A product of two weights is at most 1, so the pairs stay apart.
        ordered = both.indices[np.argsort(2.0 * rows - both.data, kind="stable")].tolist()
        return [ordered[start:end] for start, end in pairwise(both.indptr.tolist())]

    def _wording(self, a: int, b: int, terms: list[int]) -> Iterator[str]:
        phrases: list[str] = []
        for index in terms[: 5 * TERMS]:
            term = self._similarity.vocabulary.terms[index]
            if term in " ".join(phrases):
                continue
            if _UNSPACED.match(term):
                term = _whole_phrase(term, self._text(a), self._text(b))
            phrases.append(term)
            if len(phrases) == TERMS:
                break
        if phrases:
            yield f"both profiles use: {', '.join(phrases)}"

    def _like(self, firm: int, among: frozenset[int]) -> list[int]:
        """Those that are like the firm, the most similar first."""
        similar = self._similar(firm)
        return sorted(among.intersection(similar), key=similar.__getitem__) if among else []

    def _list(self, lead: str, firms: Sequence[int]) -> str:
        more = ", …" if len(firms) > NAMES else ""
        return f"{lead}: {', '.join([self._firms[firm].name for firm in firms[:NAMES]])}{more}"


def _similar_firms(similarity: SimilarityIndex, firm: int) -> dict[int, int]:
    """Each with its place."""
    others, weights = sparse_row(similarity.neighbours["combined"], firm)
    nearest = others[np.argsort(-weights)[:SIMILAR_FIRMS]].tolist()
    return dict(zip(nearest, range(SIMILAR_FIRMS), strict=False))


def _rows_as_sets(matrix: sparse.csr_array) -> Callable[[int], frozenset[int]]:
    return cache(lambda firm: frozenset(sparse_row(matrix, firm)[0].tolist()))


def _count(items: Sized, noun: str) -> str:
    return f"{len(items)} {noun}{'s' if len(items) > 1 else ''}"


def _whole_phrase(term: str, text: str, other: str) -> str:
    """A pair of Chinese characters, grown into the longest phrase that both texts have there."""
    start = text.find(term)
    end = start + len(term)
    while start and _UNSPACED.match(text, start - 1) and text[start - 1 : end] in other:
        start -= 1
    while _UNSPACED.match(text, end) and text[start : end + 1] in other:
        end += 1
    return text[start:end]
