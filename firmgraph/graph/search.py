"""Finding firms by name, identifier or what they do."""

import re

from firmgraph.errors import StoreError
from firmgraph.graph.store import Row, Store
from firmgraph.names.language import script_variants

MAX_WORDS = 10
MAX_CHARACTERS = 200
PROFILE_WORDS = 40
INDEX = "firmgraph_search"
NAMES = ("id", "name", "aliases", "identifiers")
PROFILES = ("industry", "description", "description_en", "description_zh")

# It is made at the first search, so that those who only load and query never pay to keep it.
_CREATE = (
    f"CREATE FULLTEXT INDEX {INDEX} IF NOT EXISTS FOR (f:Firm) "
    f"ON EACH [{', '.join(f'f.{field}' for field in NAMES + PROFILES)}] "
    "OPTIONS {indexConfig: {`fulltext.analyzer`: 'cjk'}}"
)
_LISTED = "f.id AS id, f.name AS name, f.industry AS industry, f.country AS country"
_SEARCH = f"""
CALL db.index.fulltext.queryNodes('{INDEX}', $words, {{limit: $limit + 30}}) YIELD node AS f, score
WITH f, score, [f.id, f.name] + coalesce(f.aliases, [])
  + [x IN coalesce(f.identifiers, []) | split(x, ':')[-1]] AS names
WITH f, score, any(name IN names WHERE toLower(toStringOrNull(name)) IN $exact) AS exact
RETURN {_LISTED}, score
ORDER BY coalesce(exact, false) DESC, score DESC, id LIMIT $limit
"""


def search(store: Store, text: str, limit: int) -> list[Row]:
    """Names first, with prefixes and near spellings, then profiles. No text gives hubs."""
    if not text.strip():
        return store.read(
            "MATCH (f:Firm) WITH f ORDER BY COUNT { (f)-[:SUPPLIES|COMPETES_WITH]-() } DESC, f.id "
            f"LIMIT $limit RETURN {_LISTED}",
            limit=limit,
        )
    spellings = script_variants(text[:MAX_CHARACTERS].strip().lower())
    # The index drops words such as "a" and "it", which may be ids.
    by_id = store.read(f"MATCH (f:Firm {{id: $id}}) RETURN {_LISTED}", id=text.strip())
    found = {row["id"]: row for row in by_id}
    # Near spellings are the slowest to look for, and are wanted only where nothing else fits.
    for query in (_as_a_name, _in_a_profile, _nearly_a_name):
        clauses = [query(words[:MAX_WORDS]) for one in spellings if (words := _words(one))]
        if clauses and len(found) < limit and not (found and query is _nearly_a_name):
            for row in _matches(store, " ".join(clauses), limit, spellings):
                found.setdefault(row["id"], row)
    return list(found.values())[:limit]


def similar(store: Store, profile: str, limit: int) -> list[Row]:
    """The firms whose profiles share the most telling words with this one."""
    words = list(dict.fromkeys(_words(profile[:1_000].lower())))[:PROFILE_WORDS]
    clause = " ".join(f"{field}:({' '.join(words)})" for field in PROFILES[1:])
    return _matches(store, clause, limit, []) if words else []


def _words(text: str) -> list[str]:
    """Only letters and digits are kept, so nothing that is typed can be Lucene syntax."""
    return re.findall(r"\w+(?:\.\w+)*", text)


def _any_field(fields: tuple[str, ...], terms: str) -> str:
    return f"({' '.join(f'{field}:({terms})' for field in fields)})"


def _as_a_name(words: list[str]) -> str:
    # The index has `ticker:aapl` as one word, and `ticker:2330` as two.
    ticker = f" identifiers:ticker\\:{words[0]} identifiers:isin\\:{words[0]}" * (len(words) == 1)
    every = " ".join(f"+{_any_field(NAMES, f'{word}^4 {word}*')}" for word in words)
    return f"({every}){ticker}"


def _in_a_profile(words: list[str]) -> str:
    """The index does not stem, so a word's ending is left open."""
    stems = [re.sub(r"(?<=[a-z]{4})(ies|es|s|y|ing)$", "", word) for word in words]
    terms = [
        f"{word}^2 {stem}*" if len(stem) > 3 else word
        for word, stem in zip(words, stems, strict=True)
    ]
    return f"({' '.join(_any_field(PROFILES, term) for term in terms)})"


def _nearly_a_name(words: list[str]) -> str:
    terms = [f"{word}^2 {word}~{1 + (len(word) > 7)}" if len(word) > 3 else word for word in words]
    return _any_field(("name", "aliases"), " ".join(terms))


def _matches(store: Store, words: str, limit: int, exact: list[str]) -> list[Row]:
    try:
        return store.read(_SEARCH, words=words, limit=limit, exact=exact)
    except StoreError as error:
        if INDEX not in str(error):
            raise
    store.create_schema_rule(_CREATE)
    store.read(f"CALL db.awaitIndex('{INDEX}', 3600)")
    return store.read(_SEARCH, words=words, limit=limit, exact=exact)
