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
from firmgraph.models.text.tfidf import UNSPACED, normalised_text
from firmgraph.names.mentions import quote_mention
from firmgraph.runtime.arrays import Pairs

NO_EVIDENCE = "no direct evidence"
# Limits on the text for one pair.
MAX_REASONS = 3
MAX_NAMES = 3
MAX_TERMS = 4
SIMILAR_FIRMS = 30
PAIRS_AT_ONCE = 4096
# Looking up a member of an enum is slow.
SUPPLIER, CUSTOMER, COMPETITOR = Role.SUPPLIER, Role.CUSTOMER, Role.COMPETITOR
_UNSPACED = re.compile(f"[{UNSPACED}]")


class Reasons:
    """Explains pairs by their mentions, shared terms, nearby links and industry.

    It runs for millions of pairs, so each firm's facts are looked up once and cached as sets.
    """

    def __init__(self, snapshot: Snapshot, similarity: SimilarityIndex, use_links: bool) -> None:
        self._firms = firms = snapshot.firms
        self._similarity = similarity
        self._use_links = use_links
        self._similar_ranks = cache(partial(_rank_similar_firms, similarity))
        self._known = {role: _rows_as_sets(known) for role, known in snapshot.known.items()}
        self._mentioned = _rows_as_sets(similarity.mentions)
        self._text = cache(lambda firm: normalised_text(firms[firm]))

    def explain(self, relation: Relation, pairs: Pairs) -> Iterator[str]:
        """Yields one text for each pair, with its first few pieces of evidence."""
        peer_role = relation.forward if relation.symmetric else None
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            batch = pairs[start : start + PAIRS_AT_ONCE]
            for (a, b), terms in zip(batch.tolist(), self._shared_terms(batch), strict=True):
                evidence = islice(self._evidence(peer_role, a, b, terms), MAX_REASONS)
                yield "; ".join(evidence) or NO_EVIDENCE

    def _evidence(self, peer_role: Role | None, a: int, b: int, terms: list[int]) -> Iterator[str]:
        """Yields the evidence for a pair lazily, strongest first.

        `peer_role` is the one role of a symmetric relation, and None for supply.
        """
        for i, j in ((a, b), (b, a)):
            if j in self._mentioned(i):
                source, mentioned = self._firms[i], self._firms[j]
                quote = quote_mention(source, mentioned)
                yield f"{mentioned.name} is named in the profile of {source.name}: “…{quote}…”"
        term_evidence = self._term_evidence(a, b, terms)
        if not self._use_links:
            yield from term_evidence
        elif peer_role:
            yield from term_evidence
            yield from self._peer_evidence(peer_role, a, b)
        else:
            yield from self._supply_evidence(a, b, term_evidence)
        if (industry := self._firms[a].industry) and industry == self._firms[b].industry:
            yield f"both are in {industry}"

    def _supply_evidence(self, a: int, b: int, term_evidence: Iterator[str]) -> Iterator[str]:
        """Evidence that a supplies b: related links, then shared terms, then link counts."""
        sides = ((a, b, CUSTOMER, "supplies"), (b, a, SUPPLIER, "buys from"))
        firms = self._firms
        has_direct_evidence = False
        for firm, other, role, verb in sides:
            known = self._known[role](firm)
            if not known:
                continue
            competitors = known & self._known[COMPETITOR](other)
            similar = [f for f in self._similar_among(other, known) if f not in competitors]
            for partners, noun, preposition in (
                (sorted(competitors), "competitor", "of"),
                (similar, "firm", "like"),
            ):
                if partners:
                    has_direct_evidence = True
                    whom = f"{_count(partners, noun)} {preposition} {firms[other].name}"
                    yield self._with_names(f"{firms[firm].name} {verb} {whom}", partners)
        if has_direct_evidence:
            yield from term_evidence
            return
        yield from islice(self._analogous_links(a, b), 1)
        yield from term_evidence
        for firm, _, role, _ in sides:
            known = self._known[role](firm)
            if len(known) > 1:
                yield f"{firms[firm].name} has {len(known)} known {role}s"

    def _analogous_links(self, a: int, b: int) -> Iterator[str]:
        """Describes the known supply links from a firm like a to a firm like b."""
        firms = self._firms
        customers = self._known[CUSTOMER]
        like_b = self._similar_ranks(b).keys()
        for supplier in self._similar_ranks(a):
            if not like_b.isdisjoint(customers(supplier)):
                customer = self._similar_among(b, customers(supplier))[0]
                yield (
                    f"{firms[supplier].name}, which is like {firms[a].name}, "
                    f"supplies {firms[customer].name}, which is like {firms[b].name}"
                )

    def _peer_evidence(self, peer_role: Role, a: int, b: int) -> Iterator[str]:
        """Evidence from links for a symmetric relation: trade, common neighbours, similar peers."""
        firms, known = self._firms, self._known
        verb = "competes with" if peer_role is COMPETITOR else "is linked or matched with"
        if peer_role is not COMPETITOR:
            for firm, other in ((a, b), (b, a)):
                if other in known[CUSTOMER](firm):
                    yield f"{firms[firm].name} already supplies {firms[other].name}"
        for role in (peer_role, CUSTOMER, SUPPLIER):
            if shared := known[role](a) & known[role](b):
                yield self._with_names(f"they share {_count(shared, role)}", sorted(shared))
        for firm, other in ((a, b), (b, a)):
            if similar := self._similar_among(other, known[peer_role](firm)):
                whom = f"{_count(similar, 'firm')} like {firms[other].name}"
                yield self._with_names(f"{firms[firm].name} {verb} {whom}", similar)

    def _shared_terms(self, pairs: Pairs) -> list[list[int]]:
        """For each pair, the terms in both profiles, by descending product of TF-IDF weights."""
        tfidf = self._similarity.tfidf
        products = tfidf[pairs[:, 0]] * tfidf[pairs[:, 1]]
        rows = np.repeat(np.arange(len(pairs)), np.diff(products.indptr))
        # One sort orders by row, then by weight: a product is at most 1, so rows cannot interleave.
        ordered = products.indices[np.argsort(2.0 * rows - products.data, kind="stable")].tolist()
        return [ordered[start:end] for start, end in pairwise(products.indptr.tolist())]

    def _term_evidence(self, a: int, b: int, terms: list[int]) -> Iterator[str]:
        """Yields at most one text, which lists the top words and phrases in both profiles."""
        phrases: list[str] = []
        for index in terms[: 5 * MAX_TERMS]:
            term = self._similarity.vocabulary.terms[index]
            if term in " ".join(phrases):
                continue
            if _UNSPACED.match(term):
                term = _longest_shared_phrase(term, self._text(a), self._text(b))
            phrases.append(term)
            if len(phrases) == MAX_TERMS:
                break
        if phrases:
            yield f"both profiles use: {', '.join(phrases)}"

    def _similar_among(self, firm: int, among: frozenset[int]) -> list[int]:
        """The firms in `among` that are similar to `firm`, the most similar first."""
        ranks = self._similar_ranks(firm)
        return sorted(among.intersection(ranks), key=ranks.__getitem__) if among else []

    def _with_names(self, lead: str, firms: Sequence[int]) -> str:
        more = ", …" if len(firms) > MAX_NAMES else ""
        return f"{lead}: {', '.join([self._firms[firm].name for firm in firms[:MAX_NAMES]])}{more}"


def _rank_similar_firms(similarity: SimilarityIndex, firm: int) -> dict[int, int]:
    """Maps each of the firm's nearest neighbours to its rank, from 0 for the most similar."""
    others, weights = sparse_row(similarity.neighbours["combined"], firm)
    nearest = others[np.argsort(-weights)[:SIMILAR_FIRMS]].tolist()
    return dict(zip(nearest, range(SIMILAR_FIRMS), strict=False))


def _rows_as_sets(matrix: sparse.csr_array) -> Callable[[int], frozenset[int]]:
    """A cached look-up from a row number to the set of that row's columns."""
    return cache(lambda firm: frozenset(sparse_row(matrix, firm)[0].tolist()))


def _count(items: Sized, noun: str) -> str:
    return f"{len(items)} {noun}{'s' if len(items) > 1 else ''}"


def _longest_shared_phrase(term: str, text: str, other: str) -> str:
    """Extends a character bigram of `text` on both sides, for as long as `other` has the phrase."""
    start = text.find(term)
    end = start + len(term)
    while start and _UNSPACED.match(text, start - 1) and text[start - 1 : end] in other:
        start -= 1
    while _UNSPACED.match(text, end) and text[start : end + 1] in other:
        end += 1
    return text[start:end]
