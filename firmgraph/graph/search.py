"""Finding firms by name, identifier or what they do."""

import re
import threading
from typing import Any

from firmgraph.errors import StoreError
from firmgraph.graph import facts
from firmgraph.graph.store import Row, Store
from firmgraph.names.language import HAN, HAN_CHARACTER, script_variants
from firmgraph.names.search import Fit, Hit, NameIndex, searchable
from firmgraph.names.words import FUNCTION_WORDS

# These keep a query under Lucene's 1,024 clauses, even where each letter becomes a term.
MAX_TERMS = 12
MAX_TERM_LENGTH = 20
# How many firms are looked at beyond those that are asked for, since they are ranked again.
SPARE_FIRMS = 200
INDEX = "firmgraph_search"
NAME_FIELDS = ("id", "name", "aliases", "identifiers")
PROFILE_FIELDS = ("industry", "description", "description_en", "description_zh")

# The index is made at the first search, so users who never search do not pay for its upkeep.
_CREATE_INDEX = (
    f"CREATE FULLTEXT INDEX {INDEX} IF NOT EXISTS FOR (f:Firm) "
    f"ON EACH [{', '.join(f'f.{field}' for field in NAME_FIELDS + PROFILE_FIELDS)}] "
    "OPTIONS {indexConfig: {`fulltext.analyzer`: 'cjk'}}"
)
_FIRM_FIELDS = "f.id AS id, f.name AS name, f.industry AS industry, f.country AS country"
_LINKS = "COUNT { (f)-[:SUPPLIES|COMPETES_WITH]-() }"
_PROFILE_SEARCH = f"""
CALL db.index.fulltext.queryNodes('{INDEX}', $words, {{limit: $limit}}) YIELD node AS f, score
WITH f, score, [field IN $fields | toLower(toStringOrNull(f[field]))] AS texts
RETURN {_FIRM_FIELDS}, score,
  size([stem IN $stems WHERE any(text IN texts WHERE text CONTAINS stem)]) AS found
"""
_MATCH_NAMES = {
    Fit.ID: "identifier",
    Fit.IDENTIFIER: "identifier",
    Fit.MISSPELLED_NAME: "near name",
    Fit.SHORTER_NAME: "near name",
    Fit.MISSPELLED_WORD: "near name",
}


class FirmSearch:
    """Searches one store. It keeps the firms' names in memory until the graph changes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._names = NameIndex([])
        self._revision: tuple[Any, ...] | None = None
        self._lock = threading.Lock()

    def search(self, text: str, limit: int) -> list[Row]:
        """The firms that match a text: by id, name or identifier, and then by profile.

        An empty text gives the firms with the most links.
        """
        if not text.strip():
            return self._store.read(
                f"MATCH (f:Firm) WITH f ORDER BY {_LINKS} DESC, f.id LIMIT $limit "
                f"RETURN {_FIRM_FIELDS}",
                limit=limit,
            )
        named = self._ranked(self._current_names().find(text)[: limit + SPARE_FIRMS])
        rows = [row for row in named if row["fit"] < Fit.MISSPELLED_WORD]
        # Words of a whole name, such as "Inc", would only find the profiles of other firms.
        is_whole_name = bool(rows) and rows[0]["fit"] <= Fit.SPELLING and " " in text.strip()
        if len(rows) < limit and not is_whole_name:
            # A lone word that profiles have is no typo, so they go before such guesses.
            rows += _by_profile(self._store, searchable(text), limit) + named
        first: dict[str, Row] = {}
        for row in rows:
            first.setdefault(row["id"], row)
        return list(first.values())[:limit]

    def _current_names(self) -> NameIndex:
        revision = facts.revision(self._store)
        with self._lock:
            if revision != self._revision:
                self._names = NameIndex(facts.read_directory(self._store).firms.values())
                self._revision = revision
            return self._names

    def _ranked(self, hits: list[Hit]) -> list[Row]:
        """The firms of the hits. Of those that fit equally well, the best connected is first."""
        query = f"UNWIND $ids AS id MATCH (f:Firm {{id: id}}) RETURN {_FIRM_FIELDS}, {_LINKS} AS n"
        firms = {row["id"]: row for row in self._store.read(query, ids=[hit.id for hit in hits])}
        hits = [hit for hit in hits if hit.id in firms]
        hits.sort(key=lambda hit: (hit.fit, hit.penalty, -firms[hit.id]["n"]))
        return [
            firms[hit.id] | {"fit": hit.fit, "match": _MATCH_NAMES.get(hit.fit, "name")}
            for hit in hits
        ]


def _tokenise(text: str) -> list[str]:
    """The words of a text, without punctuation, so that nothing typed can be Lucene syntax."""
    return re.findall(r"\w+(?:\.\w+)*", text)


def _by_profile(store: Store, text: str, limit: int) -> list[Row]:
    """The firms whose profiles have more than half of the text's terms, the fullest first."""
    rows = []
    for terms in filter(None, map(_terms, script_variants(text.lower()))):
        # The index does not stem, so common endings are replaced by a wildcard.
        stems = [re.sub(r"(?<=[a-z]{4})(ies|es|s|y|ing)$", "", term) for term in terms]
        clause = " ".join(
            f"{term}^2 {stem}*" if len(stem) > 3 or HAN_CHARACTER.fullmatch(stem) else term
            for term, stem in zip(terms, stems, strict=True)
        )
        found = query_index(
            store,
            _PROFILE_SEARCH,
            words=" ".join(f"{field}:({clause})" for field in PROFILE_FIELDS),
            limit=limit + SPARE_FIRMS,
            fields=list(PROFILE_FIELDS),
            stems=stems,
        )
        rows += [row | {"match": "profile"} for row in found if 2 * row["found"] > len(terms)]
    return sorted(rows, key=lambda row: (-row["found"], -row["score"], str(row["id"])))


def _terms(text: str) -> list[str]:
    """The first words that say something, with Chinese in pairs of characters, as indexed."""
    terms = []
    for word in _tokenise(re.sub(f"[{HAN}]+", r" \g<0> ", text)):
        if HAN_CHARACTER.match(word):
            terms += [word[start : start + 2] for start in range(max(len(word) - 1, 1))]
        elif word not in FUNCTION_WORDS:
            terms.append(word[:MAX_TERM_LENGTH])
    return list(dict.fromkeys(terms))[:MAX_TERMS]


def query_index(store: Store, query: str, **parameters: Any) -> list[Row]:
    """Run a query on the full-text index, creating the index if it is missing."""
    try:
        return store.read(query, **parameters)
    except StoreError as error:
        if INDEX not in str(error):
            raise
    store.create_schema_rule(_CREATE_INDEX)
    store.read(f"CALL db.awaitIndex('{INDEX}', 3600)")
    return store.read(query, **parameters)
