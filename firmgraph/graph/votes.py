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
_EXISTING_FIRMS = "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN DISTINCT id"


def add_mined_pairs(store: Store, pairs: Sequence[Row]) -> None:
    store.write(
        "UNWIND $pairs AS pair MERGE (p:MinedPair {id: pair.id}) ON CREATE SET p += pair",
        pairs=pairs,
    )


def mined_pairs(store: Store) -> list[Row]:
    """The mined pairs in the order of their ids, which reveals nothing of stratum or score."""
    rows = store.read("MATCH (p:MinedPair) RETURN properties(p) AS p ORDER BY p.id")
    return [row["p"] for row in rows]


def write(writer: ImportWriter, rows: Sequence[tuple[int, Row]]) -> Counter[str]:
    """Store the (row number, fields) votes that this import lacks, and derive gold again."""
    store = writer.store
    query = "MATCH (:Import {id: $id})-[:KEEPS]->(v:Vote) RETURN v.row AS row"
    stored_numbers = {vote["row"] for vote in store.read(query, id=writer.import_id)}
    new = [fields | {"row": number} for number, fields in rows if number not in stored_numbers]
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


def count_superseded(store: Store, import_id: str, last_load: int) -> int:
    """How many of an import's votes had been changed by other imports since it was last loaded."""
    (row,) = store.read(
        "MATCH (:Import {id: $id})-[:KEEPS]->(v:Vote) WHERE EXISTS { "
        "MATCH (i:Import)-[:KEEPS]->(w:Vote {voter: v.voter, firm_a: v.firm_a, firm_b: v.firm_b}) "
        "WHERE i.id <> $id AND i.last_load > $last_load } RETURN count(v) AS count",
        id=import_id,
        last_load=last_load,
    )
    return int(row["count"])


def any_stored(store: Store) -> bool:
    return bool(store.read("MATCH (:Vote) RETURN 1 LIMIT 1"))


def may_bear_on_files(store: Store) -> bool:
    """Whether a change of votes may contradict a file's label, or end such a contradiction."""
    (row,) = store.read(
        "RETURN EXISTS { (:ShelvedClaim {kind: $kind}) } OR EXISTS { "
        "(a:Firm)-[r:ANNOTATED]->(:Firm)-[:ANNOTATED]->(a) WHERE $votes IN r.imports } AS may",
        kind=Kind.ANNOTATIONS.value,
        votes=VOTES,
    )
    return bool(row["may"])


def tallies(store: Store) -> list[Tally]:
    """A tally for each pair that is mined or has a vote."""
    rows = store.read(
        "MATCH (i:Import)-[:KEEPS]->(v:Vote) "
        "RETURN properties(v) AS v, i.last_load AS last_load ORDER BY i.loaded, v.row"
    )
    # Going back to an earlier vote loads its import again. The first pass keeps the voter's turn
    # among the first three, and the second gives their latest vote.
    latest_last = sorted(rows, key=lambda row: row["last_load"] or 0)
    votes = [_parse_vote(row["v"]) for row in [*rows, *latest_last]]
    return tally(mined_pairs(store), votes)


def derive_gold(store: Store) -> None:
    """Replace the gold that comes from votes with the labels that voters now agree on."""
    pairs = tallies(store)
    ends = [id_ for pair in pairs for id_ in (pair.firm_a, pair.firm_b)]
    existing = {row["id"] for row in store.read(_EXISTING_FIRMS, ids=ends)}
    gold_edges = []
    for pair in pairs:
        if pair.gold and {pair.firm_a, pair.firm_b} <= existing and pair.firm_a != pair.firm_b:
            answer, *attributes = pair.gold
            fields = dict(zip(ATTRIBUTES, attributes, strict=True)) | {"stratum": pair.stratum}
            known = {name: value for name, value in fields.items() if value}
            key = (pair.firm_a, pair.firm_b, "")
            gold_edges.append((key, [{"opportunity": answer == "yes", **known}], 0))
    links.undo_import(store, VOTES, Kind.ANNOTATIONS)
    links.write(ImportWriter(store, VOTES), Kind.ANNOTATIONS, sorted(gold_edges), len(gold_edges))


def _parse_vote(node: Row) -> Vote:
    answer = "yes" if node["opportunity"] else "no"
    choice = (answer, *(node.get(name, "") for name in ATTRIBUTES))
    return Vote(node["firm_a"], node["firm_b"], node["voter"], choice)
