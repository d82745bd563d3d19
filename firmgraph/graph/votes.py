"""Mined pairs and the votes on them. Gold is derived from the votes again whenever they change."""

from collections import Counter
from collections.abc import Sequence

from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.domain.tally import Tally, Vote, tally
from firmgraph.graph import links
from firmgraph.graph.claims import VOTES
from firmgraph.graph.store import Row, Store
from firmgraph.graph.writer import ImportWriter
from firmgraph.runtime.batching import batches

BATCH = 20_000
_PRESENT = "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN DISTINCT id"


def add_mined_pairs(store: Store, pairs: Sequence[Row]) -> None:
    store.write(
        "UNWIND $pairs AS pair MERGE (p:MinedPair {id: pair.id}) ON CREATE SET p += pair",
        pairs=pairs,
    )


def mined_pairs(store: Store) -> list[Row]:
    """In the order of their ids, which says nothing of stratum or score."""
    found = store.read("MATCH (p:MinedPair) RETURN properties(p) AS p ORDER BY p.id")
    return [row["p"] for row in found]


def write(writer: ImportWriter, _: Kind, stated: Sequence[tuple[int, Row]]) -> Counter[str]:
    store, kept = writer.store, "MATCH (:Import {id: $id})-[:KEEPS]->(v:Vote) RETURN v.row AS row"
    stored = {vote["row"] for vote in store.read(kept, id=writer.import_id)}
    new = [fields | {"row": row} for row, fields in stated if row not in stored]
    if not writer.dry_run:
        for batch in batches(new, BATCH, "Loading votes", "vote"):
            store.write(
                "MATCH (i:Import {id: $id}) UNWIND $votes AS vote "
                "CREATE (i)-[:KEEPS]->(v:Vote) SET v = vote",
                id=writer.import_id,
                votes=batch,
            )
        derive_gold(store)
    return Counter(added=len(new))


def tallies(store: Store) -> list[Tally]:
    """One for each pair that is mined or has a vote."""
    found = store.read(
        "MATCH (i:Import)-[:KEEPS]->(v:Vote) RETURN properties(v) AS v ORDER BY i.loaded, v.row"
    )
    votes = [
        Vote(
            v["firm_a"],
            v["firm_b"],
            v["voter"],
            ("yes" if v["opportunity"] else "no", *(v.get(name, "") for name in ATTRIBUTES)),
        )
        for v in (row["v"] for row in found)
    ]
    return tally(mined_pairs(store), votes)


def derive_gold(store: Store) -> None:
    stated, counted = [], tallies(store)
    ends = [id_ for pair in counted for id_ in (pair.firm_a, pair.firm_b)]
    present = {row["id"] for row in store.read(_PRESENT, ids=ends)}
    for pair in counted:
        if pair.gold and {pair.firm_a, pair.firm_b} <= present and pair.firm_a != pair.firm_b:
            answer, *attributes = pair.gold
            fields = dict(zip(ATTRIBUTES, attributes, strict=True)) | {"stratum": pair.stratum}
            known = {name: value for name, value in fields.items() if value}
            key = (pair.firm_a, pair.firm_b, "")
            stated.append((key, [{"opportunity": answer == "yes", **known}]))
    links.undo_import(store, VOTES, Kind.ANNOTATIONS)
    links.write(ImportWriter(store, VOTES), Kind.ANNOTATIONS, sorted(stated), len(stated))
