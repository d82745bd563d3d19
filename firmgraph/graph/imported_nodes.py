"""Decisions, reviews and mined pairs from a file. Each has a KEEPS edge from its import."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import MATCH, Relation
from firmgraph.graph.reviews import Review
from firmgraph.graph.store import Row, Store
from firmgraph.graph.writer import ImportWriter
from firmgraph.runtime.batching import batches

BATCH = 5_000
LABELS = {Kind.DECISIONS: "Decision", Kind.REVIEWS: "Review", Kind.MINED: "MinedPair"}
REQUIRED_FIELDS = {
    Kind.DECISIONS: ("kind", "accepted"),
    Kind.REVIEWS: ("kind",),
    Kind.MINED: ("id",),
}


def node_properties(kind: Kind, fields: Row) -> Row:
    """The properties of the node for a row. ValueError if the row is not valid."""
    for name in ("firm_a", "firm_b", *REQUIRED_FIELDS[kind]):
        if name not in fields:
            raise ValueError(f"{name} is empty")
    if kind is Kind.MINED:
        return fields
    if fields["kind"] not in (MATCH, *Relation):
        raise ValueError(f"kind is not one of {', '.join([MATCH, *Relation])}")
    if kind is Kind.DECISIONS:
        day = datetime.fromisoformat(fields.get("decided") or datetime.now(UTC).isoformat())
        fields = {"note": ""} | fields | {"decided": day.isoformat()}
    question = Review(fields["kind"], fields["firm_a"], fields["firm_b"])
    return fields | {"id": question.id}


def write(writer: ImportWriter, kind: Kind, rows: Sequence[tuple[int, Row]]) -> Counter[str]:
    """Create a node for each row, and count them. A node that already exists is left as it is."""
    label = LABELS[kind]
    absent = f"UNWIND $rows AS row WITH row WHERE NOT EXISTS {{ (:{label} {{id: row.id}}) }}"
    create = (
        f"MATCH (i:Import {{id: $id}}) CREATE (i)-[:KEEPS]->(n:{label}) "
        "SET n = row {.*, decided: datetime(row.decided)}"
    )
    distinct = list({fields["id"]: fields for _, fields in rows}.values())
    query = f"{absent} {'' if writer.dry_run else create} RETURN count(*) AS count"
    added = 0
    for batch in batches(distinct, BATCH, f"Loading {kind}", "row"):
        added += writer.store.write(query, rows=batch, id=writer.import_id)[0]["count"]
    return Counter(added=added)


def undo_import(store: Store, import_id: str) -> None:
    """Delete every node that belongs to this import alone, including its votes."""
    store.write_until_done(
        "MATCH (:Import {id: $id})-[:KEEPS]->(n) WHERE COUNT { ()-[:KEEPS]->(n) } = 1 "
        "WITH n LIMIT $limit DETACH DELETE n RETURN count(*) AS count",
        id=import_id,
        limit=BATCH,
    )
