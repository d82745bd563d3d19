"""Finding firms by name, identifier or what they do."""

import re
from typing import Any

from firmgraph.errors import StoreError
from firmgraph.graph.store import Row, Store
from firmgraph.names.language import script_variants

MAX_WORDS = 10
MAX_CHARACTERS = 200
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
_SEARCH = f"""
CALL db.index.fulltext.queryNodes('{INDEX}', $words, {{limit: $limit + 30}}) YIELD node AS f, score
WITH f, score, [f.id, f.name] + coalesce(f.aliases, [])
  + [x IN coalesce(f.identifiers, []) | split(x, ':')[-1]] AS names
WITH f, score, any(name IN names WHERE toLower(toStringOrNull(name)) IN $exact) AS exact
RETURN {_FIRM_FIELDS}, score
ORDER BY coalesce(exact, false) DESC, score DESC, id LIMIT $limit
"""


def search(store: Store, text: str, limit: int) -> list[Row]:
    """The firms that match a text: by id, by name or its prefix, by profile, then by fuzzy name.

    An empty text gives the firms with the most links.
    """
    if not text.strip():
        return store.read(
            "MATCH (f:Firm) WITH f ORDER BY COUNT { (f)-[:SUPPLIES|COMPETES_WITH]-() } DESC, f.id "
            f"LIMIT $limit RETURN {_FIRM_FIELDS}",
            limit=limit,
        )
    spellings = script_variants(text[:MAX_CHARACTERS].strip().lower())
    # The index drops words such as "a" and "it", which may be ids.
    by_id = store.read(f"MATCH (f:Firm {{id: $id}}) RETURN {_FIRM_FIELDS}", id=text.strip())
    results = {row["id"]: row for row in by_id}
    tokenised = [words[:MAX_WORDS] for words in map(_tokenise, spellings) if words]
    for build_query in (_name_query, _profile_query, _fuzzy_name_query):
        if not tokenised or len(results) >= limit:
            break
        # Fuzzy matching is the slowest, and is wanted only where nothing else fits.
        if results and build_query is _fuzzy_name_query:
            break
        query = " ".join(build_query(words) for words in tokenised)
        for row in query_index(store, _SEARCH, words=query, limit=limit, exact=spellings):
            results.setdefault(row["id"], row)
    return list(results.values())[:limit]


def _tokenise(text: str) -> list[str]:
    """The words of a text, without punctuation, so that nothing typed can be Lucene syntax."""
    return re.findall(r"\w+(?:\.\w+)*", text)


def _any_field(fields: tuple[str, ...], terms: str) -> str:
    return f"({' '.join(f'{field}:({terms})' for field in fields)})"


def _name_query(words: list[str]) -> str:
    """A Lucene query that needs every word in a name field, whole or as a prefix."""
    query = " ".join(f"+{_any_field(NAME_FIELDS, f'{word}^4 {word}*')}" for word in words)
    # The index has `ticker:aapl` as one word, and `ticker:2330` as two.
    if len(words) == 1:
        return f"({query}) identifiers:ticker\\:{words[0]} identifiers:isin\\:{words[0]}"
    return f"({query})"


def _profile_query(words: list[str]) -> str:
    """A Lucene query for any of the words in a profile field.

    The index does not stem, so common endings are replaced by a wildcard.
    """
    stems = [re.sub(r"(?<=[a-z]{4})(ies|es|s|y|ing)$", "", word) for word in words]
    terms = [
        f"{word}^2 {stem}*" if len(stem) > 3 else word
        for word, stem in zip(words, stems, strict=True)
    ]
    return f"({' '.join(_any_field(PROFILE_FIELDS, term) for term in terms)})"


def _fuzzy_name_query(words: list[str]) -> str:
    """A Lucene query for names within one or two edits of any of the words."""
    terms = []
    for word in words:
        max_edits = 2 if len(word) > 7 else 1
        terms.append(f"{word}^2 {word}~{max_edits}" if len(word) > 3 else word)
    return _any_field(("name", "aliases"), " ".join(terms))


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
