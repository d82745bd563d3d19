"""Evidence for a pair, in words that an analyst can check against the graph and the profiles."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice

import numpy as np
from scipy import sparse

from firmgraph.domain.relations import LINK_PREDICTION_RELATIONS, Relation, Role
from firmgraph.domain.wording import counted
from firmgraph.models.core.history import History
from firmgraph.models.core.labelled import LabelledSnapshot, label_pairs
from firmgraph.models.core.snapshot import Snapshot, both_orders
from firmgraph.models.linalg.matrices import adjacency_matrix, sparse_row
from firmgraph.models.text import activities
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.names.mentions import quote_mentions
from firmgraph.runtime.arrays import Pairs

# A reason starts with this exactly when nothing is known of the pair itself.
NO_EVIDENCE = "no direct evidence"
# Follows a link that rests on a filing alone. `MARK` finds it, and that of several links.
FROM_A_FILING = " (from a filing)"
MARK = re.compile(r"from (?:a filing|filings)\)")
# Limits on the text for one pair.
MAX_REASONS = 3
MAX_NAMES = 3
MAX_TERMS = 4
# A firm is "like" another if it is among that one's nearest, and their embeddings have this cosine.
# About one in twenty random pairs of the sample does.
SIMILAR_FIRMS = 30
MIN_COSINE = 0.35
NEAREST = 5
MIN_ACTIVITY_SHARE = 0.3
PAIRS_AT_ONCE = 4096
# Looking up a member of an enum is slow.
SUPPLIER, CUSTOMER, COMPETITOR = Role.SUPPLIER, Role.CUSTOMER, Role.COMPETITOR
SUPPLY, COMPETITION = Relation.SUPPLY, Relation.COMPETITOR
# What a firm does, and did, to the firms that have a role for it.
_PRESENT = {role: role.opposite.verb for role in Role}
_PAST = {CUSTOMER: "supplied", COMPETITOR: "competed with", SUPPLIER: "bought from"}

# Yields the evidence of one kind for a pair.
Evidence = Callable[[int, int], Iterator[str]]
# A role and a firm, which stand for its links to the firms that have that role for it.
Side = tuple[Role, int]


class Reasons:
    """Explains pairs by their history, mentions, shared terms, nearby links and industry.

    It runs for millions of pairs, so each firm's facts are looked up once and cached as sets.
    """

    def __init__(self, snapshot: Snapshot, similarity: SimilarityIndex) -> None:
        self._firms = snapshot.firms
        self._from_filings = snapshot.from_filings
        self._link_count = cache(self._describe_link_count)
        # Among a few firms, being one of the nearest says nothing.
        self._profile_count = int(snapshot.has_profile.sum())
        self._similar_ranks = cache(partial(_rank_similar_firms, similarity))
        known = snapshot.known | {Role.PARTNER: _known_collaborations(snapshot)}
        self._known = {role: _rows_as_sets(matrix) for role, matrix in known.items()}
        self._history = {r: History(snapshot, r) for r in LINK_PREDICTION_RELATIONS}
        self._mentioned = _rows_as_sets(similarity.mentions)
        self._main_activities = cache(partial(_main_activities, similarity))
        self._activity_names = activities.activity_names()
        self._buyers = _rows_as_sets(sparse.csr_array(activities.usual_buyers()))
        self._quotes = cache(self._quote_mentions)
        self._terms = similarity.shared_terms

    def explain(self, relation: Relation, pairs: Pairs) -> Iterator[str]:
        """Yields one text for each pair, with its first few pieces of evidence."""
        kinds = self._kinds_of_evidence(relation)
        for start in range(0, len(pairs), PAIRS_AT_ONCE):
            for a, b in pairs[start : start + PAIRS_AT_ONCE].tolist():
                evidence = chain.from_iterable(kind(a, b) for kind in kinds)
                found = list(islice(evidence, MAX_REASONS))
                yield "; ".join(found or [NO_EVIDENCE, *self._link_counts(relation, a, b)])

    def _kinds_of_evidence(self, relation: Relation) -> list[Evidence]:
        """Every kind of evidence for a relation, strongest first. A new kind is added here."""
        if relation is SUPPLY:
            return [
                partial(self._former_link, SUPPLY),
                self._mentions,
                self._trade_with_peers,
                self._activities,
                self._shared_terms,
                partial(self._path, SUPPLY),
                self._opposite_link,
                self._middleman,
                self._same_industry,
            ]
        is_competition = relation is COMPETITION
        return [
            partial(self._former_link, COMPETITION) if is_competition else self._trade,
            self._mentions,
            *([self._same_activity] if is_competition else []),
            self._shared_terms,
            partial(self._shared_neighbours, relation.forward),
            partial(self._similar_peers, relation.forward),
            partial(self._path, COMPETITION) if is_competition else self._supply_path_either_way,
            *([self._alike] if is_competition else []),
            self._same_industry,
        ]

    def _former_link(self, relation: Relation, a: int, b: int) -> Iterator[str]:
        if b in self._history[relation].targets(a) and b not in self._known[relation.forward](a):
            yield self._link(relation, a, b)

    def _opposite_link(self, a: int, b: int) -> Iterator[str]:
        if a in self._history[SUPPLY].targets(b):
            yield self._link(SUPPLY, b, a)

    def _trade(self, a: int, b: int) -> Iterator[str]:
        for firm, other in ((a, b), (b, a)):
            if other in self._known[CUSTOMER](firm):
                mark = self._mark([other], (CUSTOMER, firm))
                yield f"{self._firms[firm].name} already supplies {self._firms[other].name}{mark}"
            yield from self._former_link(SUPPLY, firm, other)

    def _mentions(self, a: int, b: int) -> Iterator[str]:
        for i, j in ((a, b), (b, a)):
            if j in self._mentioned(i) and (quote := self._quotes(i)[j]):
                source, mentioned = self._firms[i], self._firms[j]
                yield f"{mentioned.name} is named in the profile of {source.name}: “…{quote}…”"

    def _trade_with_peers(self, a: int, b: int) -> Iterator[str]:
        """Each firm's trade with the other's competitors and likes, or else a link of two likes."""
        found = False
        for firm, other, role in ((a, b, CUSTOMER), (b, a, SUPPLIER)):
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
                    found = True
                    whom = f"{counted(len(partners), noun)} {preposition} {self._firms[other].name}"
                    lead = f"{self._firms[firm].name} {_PRESENT[role]} {whom}"
                    rivalry = [(COMPETITOR, other)] if partners is not similar else []
                    yield self._with_names(lead, partners, (role, firm), *rivalry)
        if not found:
            yield from islice(self._analogous_links(a, b), 1)

    def _analogous_links(self, a: int, b: int) -> Iterator[str]:
        """Describes the known supply links from a firm like a to a firm like b."""
        firms = self._firms
        customers = self._known[CUSTOMER]
        like_b = self._similar_ranks(b).keys()
        for supplier in self._similar_ranks(a):
            if supplier != b and not like_b.isdisjoint(customers(supplier)):
                for customer in self._similar_among(b, customers(supplier) - {a}):
                    mark = self._mark([customer], (CUSTOMER, supplier))
                    yield (
                        f"{firms[supplier].name}, which is like {firms[a].name}, "
                        f"supplies {firms[customer].name}{mark}, which is like {firms[b].name}"
                    )

    def _path(self, relation: Relation, a: int, b: int) -> Iterator[str]:
        links = self._history[relation].path(a, b)
        if not links:
            return
        first, second, last = links
        if relation is SUPPLY and first[1] == second[1]:
            customer, firms = first[1], self._firms
            current = self._known[SUPPLIER](customer)
            verb = "both supply" if {a, second[0]} <= current else "have both supplied"
            lead = f"{firms[a].name} and {firms[second[0]].name} {verb} {firms[customer].name}"
            lead += self._mark([a, second[0]], (SUPPLIER, customer))
        else:
            if relation.symmetric:
                second = second[1], second[0]
            lead = f"{self._link(relation, *first)}, {self._link(relation, *second)}"
        yield f"{lead}, and {self._link(relation, *last)}"

    def _supply_path_either_way(self, a: int, b: int) -> Iterator[str]:
        return islice(chain(self._path(SUPPLY, a, b), self._path(SUPPLY, b, a)), 1)

    def _middleman(self, a: int, b: int) -> Iterator[str]:
        history = self._history[SUPPLY]
        if between := (history.targets(a).keys() & history.sources(b).keys()) - {a, b}:
            firm = min(between)
            yield f"{self._link(SUPPLY, a, firm)}, and {self._link(SUPPLY, firm, b)}"

    def _shared_neighbours(self, peer_role: Role, a: int, b: int) -> Iterator[str]:
        """The firms that have the same role for both now or, failing that, have ever had it."""
        for role in (peer_role, CUSTOMER, SUPPLIER):
            if shared := self._known[role](a) & self._known[role](b):
                lead = f"they share {counted(len(shared), role)}"
                yield self._with_names(lead, sorted(shared), (role, a), (role, b))
            elif history := self._history.get(role.relation):
                ever = history.sources if role is SUPPLIER else history.targets
                if former := sorted(ever(a).keys() & ever(b).keys()):
                    lead = f"both have {_PAST[role]} {counted(len(former), 'firm')}"
                    yield self._with_names(lead, former, (role, a), (role, b))

    def _similar_peers(self, role: Role, a: int, b: int) -> Iterator[str]:
        for firm, other in ((a, b), (b, a)):
            if similar := self._similar_among(other, self._known[role](firm)):
                whom = f"{counted(len(similar), 'firm')} like {self._firms[other].name}"
                lead = f"{self._firms[firm].name} {_PRESENT[role]} {whom}"
                yield self._with_names(lead, similar, (role, firm))

    def _activities(self, a: int, b: int) -> Iterator[str]:
        for seller in self._main_activities(a):
            for buyer in self._main_activities(b):
                if buyer in self._buyers(seller):
                    first, second = self._activity_names[seller], self._activity_names[buyer]
                    yield (
                        f"{self._firms[a].name} seems to be among {first} and "
                        f"{self._firms[b].name} among {second}, who often buy from them"
                    )
                    return

    def _same_activity(self, a: int, b: int) -> Iterator[str]:
        shared = (kind for kind in self._main_activities(a) if kind in self._main_activities(b))
        for kind in islice(shared, 1):
            yield f"both seem to be among {self._activity_names[kind]}"

    def _alike(self, a: int, b: int) -> Iterator[str]:
        ranks = self._similar_ranks(a).get(b, NEAREST), self._similar_ranks(b).get(a, NEAREST)
        if max(ranks) < NEAREST and self._profile_count > SIMILAR_FIRMS:
            yield f"each is among the {NEAREST} firms whose profiles are most like the other's"

    def _shared_terms(self, a: int, b: int) -> Iterator[str]:
        if terms := self._terms.of(a, b):
            yield f"both profiles use: {', '.join(terms[:MAX_TERMS])}"

    def _same_industry(self, a: int, b: int) -> Iterator[str]:
        if (industry := self._firms[a].industry) and industry == self._firms[b].industry:
            yield f"both are in {industry}"

    def _link_counts(self, relation: Relation, a: int, b: int) -> Iterator[str]:
        """Why a pair with no evidence may rank high: firms with many links tend to gain more."""
        if relation is SUPPLY:
            for firm, role in ((a, CUSTOMER), (b, SUPPLIER)):
                if text := self._link_count(role, firm):
                    yield text

    def _describe_link_count(self, role: Role, firm: int) -> str:
        known = self._known[role](firm)
        text = f"{self._firms[firm].name} has {len(known)} known {role}s"
        return text + self._mark(known, (role, firm)) if len(known) > 1 else ""

    def _link(self, relation: Relation, a: int, b: int) -> str:
        """A present or past link from a to b, in its tense."""
        role, first, second = relation.forward, self._firms[a].name, self._firms[b].name
        mark = FROM_A_FILING if self._from_filings and (role, a, b) in self._from_filings else ""
        if b in self._known[role](a):
            return f"{first} {_PRESENT[role]} {second}{mark}"
        if year := self._history[relation].last_year(a, b):
            return f"{first} {_PAST[role]} {second} until {year}{mark}"
        return f"{first} has {_PAST[role]} {second}{mark}"

    def _mark(self, firms: Collection[int], *sides: Side) -> str:
        """Says how many of the firms are cited for a link that rests on a filing alone."""
        if not self._from_filings:
            return ""
        count = sum(any((*side, firm) in self._from_filings for side in sides) for firm in firms)
        if not count:
            return ""
        part = f"{count} " if count < len(firms) else ""
        return f" ({part}from {'filings' if count > 1 else 'a filing'})"

    def _quote_mentions(self, firm: int) -> dict[int, str]:
        named = sorted(self._mentioned(firm))
        quotes = quote_mentions(self._firms[firm], [self._firms[j] for j in named])
        return dict(zip(named, quotes, strict=True))

    def _similar_among(self, firm: int, among: frozenset[int]) -> list[int]:
        """The firms in `among` that are like `firm`, the most similar first."""
        if not among:
            return []
        ranks = self._similar_ranks(firm)
        return sorted(among.intersection(ranks), key=ranks.__getitem__)

    def _with_names(self, lead: str, firms: Sequence[int], *sides: Side) -> str:
        if self._from_filings:
            lead += self._mark(firms, *sides)
        more = ", …" if len(firms) > MAX_NAMES else ""
        return f"{lead}: {', '.join([self._firms[firm].name for firm in firms[:MAX_NAMES]])}{more}"


def _known_collaborations(snapshot: Snapshot) -> sparse.csr_array:
    """Who collaborates with whom. The snapshot's links also have the annotated pairs."""
    pairs = np.zeros((0, 2), np.int64)
    if isinstance(snapshot, LabelledSnapshot):
        labels = snapshot.labels
        pairs = label_pairs(labels[~labels["annotated"] & (labels["answer"] == "yes")])
    return adjacency_matrix(both_orders(pairs), len(snapshot))


def _rank_similar_firms(similarity: SimilarityIndex, firm: int) -> dict[int, int]:
    """Maps each firm that is like this one to its rank, from 0 for the most similar."""
    if not similarity.firms[firm].profiles:
        return {}
    others, weights = sparse_row(similarity.neighbours["combined"], firm)
    nearest = others[np.argsort(-weights)[:SIMILAR_FIRMS]]
    # The embedding of a firm with no profile is zero.
    alike = nearest[similarity.embeddings[nearest] @ similarity.embeddings[firm] >= MIN_COSINE]
    return {other: rank for rank, other in enumerate(alike.tolist())}


def _main_activities(similarity: SimilarityIndex, firm: int) -> list[int]:
    """The firm's activities that have a large enough share to be named, the largest first."""
    kinds, shares = sparse_row(similarity.activities, firm)
    return [int(kinds[i]) for i in np.argsort(-shares) if shares[i] >= MIN_ACTIVITY_SHARE]


def _rows_as_sets(matrix: sparse.csr_array) -> Callable[[int], frozenset[int]]:
    """A cached look-up from a row number to the set of that row's columns."""
    return cache(lambda firm: frozenset(sparse_row(matrix, firm)[0].tolist()))
