"""Reading the facts: a snapshot for the models, and firms by id or name."""

from collections.abc import Iterable, Sequence
from typing import Any

from firmgraph.domain.days import today
from firmgraph.domain.evidence import FILING_SOURCES, READ_FROM
from firmgraph.domain.firms import Firm
from firmgraph.domain.labels import PAIR_DIRECTIONS
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.graph.cypher import arrow, cypher_map, holds_on, quantity_on
from firmgraph.graph.periods import by_period_property
from firmgraph.graph.store import Row, Store
from firmgraph.names.directory import Directory
from firmgraph.names.search import NameIndex

# Rounded shares of a whole firm may add up to a little more than 1.
MAX_TOTAL_SHARE = 1.01
VALUES_PER_ROW = 1000
# What `totals` calls the number of edges of each type.
_COUNTED_EDGES = {
    relation.spec.table if relation.spec.typed else f"{relation}_links": relation.spec.edge_type
    for relation in Relation
} | {"annotated_pairs": "ANNOTATED"}
_COUNTS = "COUNT { (:Firm) } AS firms, " + ", ".join(
    f"COUNT {{ (:Firm)-[:{edge_type}]->() }} AS {name}"
    for name, edge_type in _COUNTED_EDGES.items()
)
_HAS_NAME = """AND ($text IN [f.name] + coalesce(f.aliases, []) OR any(
  key IN [f.id] + coalesce(f.identifiers, [])
  WHERE toUpper(toStringOrNull(key)) CONTAINS toUpper($text)
))"""


def revision(store: Store) -> tuple[Any, ...]:
    """A value that changes with each import or undo, the number of firms or links, and the day."""
    (row,) = store.read(f"MATCH (s:FirmgraphSchema) RETURN s.revision, {_COUNTS}")
    return (*row.values(), str(today()))


def read_firms(store: Store, ids: Iterable[str] | None = None) -> list[Firm]:
    condition = "x.id IS :: STRING NOT NULL" if ids is None else "x.id IN $ids"
    found = f"MATCH (x:Firm) WHERE {condition}"
    fields = _read_each(store, found, "properties(x)", ids=list(ids or ()))
    return list(map(Firm.from_fields, fields))


def _read_each(store: Store, found: str, value: str, **parameters: Any) -> list[Any]:
    """The value of an expression for each `x` that is found.

    Many come in one row, because the driver spends more on a row than on its values.
    """
    rows = store.read(
        f"{found} WITH collect(x) AS found UNWIND range(0, size(found) - 1, $per_row) AS first "
        f"RETURN [x IN found[first..first + $per_row] | {value}] AS values",
        per_row=VALUES_PER_ROW,
        **parameters,
    )
    return [value for row in rows for value in row["values"]]


def read_directory(store: Store, name: str | None = None) -> Directory:
    """A directory of every firm, or only of those that `name` could refer to.

    Those have exactly that name or alias, or contain it in their id or an identifier.
    """
    name_filter = "" if name is None else _HAS_NAME
    # As one row, because the driver spends more on each row than on its values.
    (row,) = store.read(
        f"MATCH (f:Firm) WHERE f.id IS :: STRING NOT NULL {name_filter} "
        "RETURN collect(f {.id, .name, .aliases, .identifiers, .country, "
        # Enough to tell whether it has a profile.
        "description: left(toStringOrNull(f.description), 1)}) AS firms",
        text=name,
    )
    return Directory(map(Firm.from_fields, row["firms"]))


def read_links(store: Store, relation: Relation) -> list[tuple[str, str]]:
    """The (start, end) ids of the known links that hold today, without self-loops."""
    found = (
        f"MATCH (a:Firm)-[r:{relation.spec.edge_type}]->(b:Firm) "
        f"WHERE a <> b AND {holds_on('r', '$today')} "
        "WITH a, collect(b.id) AS others WITH [a.id, others] AS x"
    )
    linked = _read_each(store, found, "x", today=str(today()))
    return [(firm, other) for firm, others in linked for other in others]


def read_holding(
    store: Store, relation: Relation, pairs: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], bool]:
    """For those of the pairs that have a known link, whether it holds today."""
    rows = store.read(
        "UNWIND $pairs AS pair "
        f"MATCH (:Firm {{id: pair[0]}}){arrow(relation.forward, 'r')}(:Firm {{id: pair[1]}}) "
        f"RETURN pair, true IN collect({holds_on('r', '$today')}) AS holds",
        pairs=list(map(list, pairs)),
        today=str(today()),
    )
    return {tuple(row["pair"]): row["holds"] for row in rows}


def read_periods(store: Store, relation: Relation) -> list[tuple[str, str, str]]:
    """Both ids and the period, as in `2015-01-01/..`, for each period of each dated link."""
    found = (
        f"MATCH (a:Firm)-[r:{relation.spec.edge_type}]->(b:Firm) "
        "WHERE a <> b AND coalesce(r.periods, r.start, r.end) IS NOT NULL "
        "UNWIND coalesce(r.periods, [coalesce(toStringOrNull(r.start), '..') + '/' + "
        "coalesce(toStringOrNull(r.end), '..')]) AS period "
        "WITH a, collect([b.id, toString(period)]) AS others WITH [a.id, others] AS x"
    )
    dated = _read_each(store, found, "x")
    return [(firm, other, period) for firm, others in dated for other, period in others]


def read_filing_periods(store: Store, relation: Relation) -> list[tuple[str, str, str]]:
    """Like `read_periods`, for the times in which a link rests on a filing alone."""
    edge = relation.spec.edge_type
    # Two firms can have several links of a symmetric relation, and one may be the user's own.
    stated = f"(a)-[own:{edge}]-(b) WHERE own.{READ_FROM} IS NULL AND {holds_on('own', '$today')}"
    unless_stated = f"AND NOT EXISTS {{ {stated} }}" if relation.symmetric else ""
    rows = store.read(
        f"MATCH (a:Firm)-[r:{edge}]->(b:Firm) WHERE r.{READ_FROM} IN $sources {unless_stated} "
        f"UNWIND coalesce(r.{by_period_property(READ_FROM)}, ['../..']) AS entry "
        "RETURN a.id AS firm, collect([b.id, split(entry, ' ')[0]]) AS others",
        sources=list(FILING_SOURCES),
        today=str(today()),
    )
    return [(row["firm"], other, period) for row in rows for other, period in row["others"]]


def read_overowned(store: Store, import_id: str) -> list[Row]:
    """The import's subsidiaries whose owners hold more than 100% today, highest `total` first."""
    owns = Relation.OWNERSHIP.spec.edge_type
    return store.read(
        f"MATCH (:Firm)-[own:{owns}]->(f:Firm) WHERE $id IN own.imports WITH DISTINCT f "
        f"MATCH (:Firm)-[r:{owns}]->(f) WHERE {holds_on('r', '$today')} "
        f"WITH f, sum(toFloatOrNull({quantity_on('r', 'share', '$today')})) AS total "
        "WHERE total > $limit RETURN coalesce(f.name, f.id) AS name, total "
        "ORDER BY total DESC, name",
        id=import_id,
        limit=MAX_TOTAL_SHARE,
        today=str(today()),
    )


def read_labels(store: Store) -> list[Row]:
    """The labels of annotated pairs, then those of known collaborations.

    An annotated pair has its firms in the order in which they were shown. Unknown fields are None.
    """
    return store.read(
        "MATCH (a:Firm)-[r:ANNOTATED]->(b:Firm) WHERE a <> b AND r.opportunity IS NOT NULL "
        "RETURN a.id AS a, b.id AS b, CASE WHEN r.opportunity THEN 'yes' ELSE 'no' END AS answer, "
        "r.strength AS strength, r.type AS type, r.direction AS direction, true AS annotated, "
        "r.stratum AS stratum, r.annotation_id AS annotation_id "
        "UNION ALL MATCH (a:Firm)-[r:COLLABORATES_WITH]->(b:Firm) "
        f"WHERE a <> b AND {holds_on('r', '$today')} "
        "RETURN a.id AS a, b.id AS b, 'yes' AS answer, null AS strength, r.type AS type, "
        f"{cypher_map(PAIR_DIRECTIONS)}[r.direction] AS direction, false AS annotated, "
        "null AS stratum, null AS annotation_id",
        today=str(today()),
    )


def totals(store: Store) -> Row:
    """The numbers of firms, known links of each relation, annotated pairs and predictions."""
    return store.read(f"RETURN {_COUNTS}, COUNT {{ (:Firm)-[:PREDICTED]->() }} AS predictions")[0]


def firm_properties(store: Store, id_: str) -> Row:
    firm: Row = store.read("MATCH (f:Firm {id: $id}) RETURN properties(f) AS f", id=id_)[0]["f"]
    return firm


def facets(store: Store) -> dict[str, list[str]]:
    """The distinct industries and countries, sorted."""
    (row,) = store.read(
        "MATCH (f:Firm) RETURN collect(DISTINCT toStringOrNull(f.industry)) AS industry, "
        "collect(DISTINCT toStringOrNull(f.country)) AS country"
    )
    return {field: sorted(values) for field, values in row.items()}


def has_firm(store: Store, id_: str) -> bool:
    return bool(store.read("MATCH (f:Firm {id: $id}) RETURN 1", id=id_))


def firm_id(store: Store, text: str) -> str:
    """The id of the firm that a text refers to.

    An id or an exact name is looked up directly. Other spellings need the whole directory.
    """
    if has_firm(store, text):
        return text
    name = text.strip()
    # A number and an identifier have other spellings, which may make the name ambiguous.
    if ":" not in name and any(map(str.isalpha, name)):
        candidates = read_directory(store, name)
        if any(name in firm.names for firm in candidates.firms.values()):
            return resolve(candidates, text)
    return resolve(read_directory(store), text)


def resolve(directory: Directory, text: str) -> str:
    """The id that the directory finds for a text. InputError if it finds none or several."""
    try:
        id_ = directory.find(text.strip())
    except ValueError as error:
        raise InputError(f"The firm cannot be told: {error}.") from None
    if id_ is None:
        nearest = nearest_names(directory, text)
        hint = f"; the nearest names are {nearest}" if nearest else ""
        raise InputError(f"No firm has the id or name {text!r}{hint}.")
    return id_


def nearest_names(directory: Directory, text: str) -> str:
    """The few firms that a text may mean, each with its id, for a message."""
    hits = NameIndex(directory.firms.values()).find(text)[:3]
    return ", ".join(f"{directory.firms[hit.id].name} ({hit.id})" for hit in hits)
