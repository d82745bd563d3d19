"""Mined pairs and the votes on them. Gold is derived from the votes again whenever they change."""

from collections import Counter
from collections.abc import Sequence

from firmgraph.batching import batches
from firmgraph.domain import ATTRIBUTES, Kind
from firmgraph.gold.tally import Tally, Vote, tally
from firmgraph.graph import links
from firmgraph.graph.store import Row, Store

# What the edges of gold that comes from votes list as their import.
SOURCE = "votes"
BATCH = 20_000


def add_mined_pairs(store: Store, pairs: Sequence[Row]) -> None:
    store.write(
        "UNWIND $pairs AS pair MERGE (p:MinedPair {id: pair.id}) ON CREATE SET p += pair",
        pairs=pairs,
    )


def mined_pairs(store: Store) -> list[Row]:
    """In the order of their ids, which says nothing of stratum or score."""
    found = store.read("MATCH (p:MinedPair) RETURN properties(p) AS p ORDER BY p.id")
    return [row["p"] for row in found]


def write(
    store: Store, import_id: str, stated: Sequence[tuple[int, tuple[str, ...], Row]]
) -> Counter[str]:
    votes = [{"row": row, "firm_a": a, "firm_b": b, **fields} for row, (a, b), fields in stated]
    (stored,) = store.read(
        "MATCH (i:Import {id: $id}) "
        "RETURN i.state AS state, COLLECT { MATCH (i)-[:KEEPS]->(v:Vote) RETURN v.row } AS rows",
        id=import_id,
    )
    rows = set(stored["rows"])
    new = [vote for vote in votes if vote["row"] not in rows]
    for batch in batches(new, BATCH, "Loading votes", "vote"):
        store.write(
            "MATCH (i:Import {id: $id}) UNWIND $votes AS vote "
            "CREATE (i)-[:KEEPS]->(v:Vote) SET v = vote",
            id=import_id,
            votes=batch,
        )
    if new or stored["state"] != "done":
        _derive_gold(store)
    return Counter(added=len(new))


def take_back(store: Store, import_id: str) -> None:
    store.write("MATCH (:Import {id: $id})-[:KEEPS]->(v:Vote) DETACH DELETE v", id=import_id)
    _derive_gold(store)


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


def _derive_gold(store: Store) -> None:
    stated = []
    for pair in tallies(store):
        if pair.gold:
            answer, *attributes = pair.gold
            fields = dict(zip(ATTRIBUTES, attributes, strict=True)) | {"stratum": pair.stratum}
            known = {name: value for name, value in fields.items() if value}
            stated.append(((pair.firm_a, pair.firm_b), {"opportunity": answer == "yes", **known}))
    links.take_back(store, SOURCE, Kind.ANNOTATIONS)
    links.write(store, SOURCE, Kind.ANNOTATIONS, stated)
