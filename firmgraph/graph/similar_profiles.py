"""The firms whose profiles are most like a firm's, by the full-text index. It needs no model."""

import re
from collections import Counter
from collections.abc import Iterator

from firmgraph.domain.firms import Firm
from firmgraph.graph import search
from firmgraph.graph.store import Store
from firmgraph.names.language import HAN
from firmgraph.names.words import FUNCTION_WORDS

FIELDS = [field for field in search.PROFILE_FIELDS if field.startswith("description")]
# For each field. Lucene refuses a query of over 1,024 clauses in all.
MAX_CLAUSES = 250
MAX_CHARACTERS = 10_000
# A shorter profile counts as this long, or one word such as "makes" would be much of it.
MIN_TERMS = 10
# The index holds these scripts as overlapping pairs of characters.
_PAIRED = f"{HAN}\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3"
_TERM = re.compile(rf"(?=([{_PAIRED}]{{2}}))|([^\W\d_{_PAIRED}][^\W_{_PAIRED}]{{1,40}})")
_QUERY = (
    f"CALL db.index.fulltext.queryNodes('{search.INDEX}', $words, {{limit: $limit}}) "
    "YIELD node, score RETURN node.id AS id, score"
)
_QUERY_AMONG = (
    f"CALL db.index.fulltext.queryNodes('{search.INDEX}', $words) "
    "YIELD node, score WHERE node.id IN $ids RETURN node.id AS id, score LIMIT $limit"
)


def similarities(
    store: Store, firm: Firm, limit: int, eligible: frozenset[str] | None = None
) -> dict[str, float]:
    """The BM25 scores of the most similar other firms, as fractions of the firm's own score.

    The most similar of the `eligible` firms are added, on the same scale.
    """
    terms = [term for text in firm.profiles for term in _query_terms(text, firm)]
    if not terms:
        return {}
    words = " ".join(f"{field}:({' '.join(terms)})" for field in FIELDS)
    rows = search.query_index(store, _QUERY, words=words, limit=limit + 1)
    if eligible:
        rows += search.query_index(store, _QUERY_AMONG, words=words, ids=[*eligible], limit=limit)
    best = max((row["score"] for row in rows), default=1)
    best *= max(MIN_TERMS / len(terms), 1)
    return {row["id"]: row["score"] / best for row in rows if row["id"] != firm.id}


def _query_terms(profile: str, firm: Firm) -> Iterator[str]:
    """A profile's most frequent terms, weighted by count. A firm's profiles share a limit."""
    found = (pair or word for pair, word in _TERM.findall(profile[:MAX_CHARACTERS].lower()))
    clauses = 0
    for term, count in Counter(t for t in found if t not in FUNCTION_WORDS).most_common():
        # In another script, the index may have cut a word at every letter.
        is_whole = term.isascii() or re.fullmatch(f"[{_PAIRED}]+|[\0-\u052f]+", term)
        clauses += 1 if is_whole else len(term)
        if clauses > MAX_CLAUSES // len(firm.profiles):
            return
        yield f"{term}^{count}"
