"""Watch lists in the store.

No edge joins their nodes to a firm, so that merging, removing and training never see them. A
list's entries have its `version`, by which a new file replaces the old one in a single step.
"""

from collections.abc import Iterable, Sequence

from firmgraph.domain.watch import Decision, Entry, Match
from firmgraph.graph.store import Row, Store, Transaction
from firmgraph.runtime.batching import batches

LOCK = "changes to watch lists"
BATCH = 5_000
_LISTS = ("aliases", "identifiers", "countries", "details")


def read_lists(store: Store) -> dict[str, Row]:
    """Each list's properties by its name, less the record of which firms it has screened."""
    rows = store.read(
        "MATCH (l:WatchList) RETURN l {.name, .version, .file, .entries, .passed_over, .notes, "
        ".revision, loaded: toString(l.loaded)} AS l ORDER BY l.name"
    )
    return {row["l"]["name"]: row["l"] for row in rows}


def read_screened(store: Store, name: str) -> bytes:
    """The digests of the firms as they were when the list last screened them."""
    (row,) = store.read("MATCH (l:WatchList {name: $name}) RETURN l.screened AS s", name=name)
    return bytes(row["s"] or b"")


def add_entries(store: Store, name: str, version: str, entries: Sequence[Entry]) -> None:
    """Write the entries of a version, which count once `publish` has made it the list's."""
    for batch in batches(entries, BATCH, "Storing entries", "entry"):
        store.write(
            "UNWIND $entries AS fields CREATE (e:WatchEntry {list: $name, version: $version}) "
            "SET e += fields",
            entries=[vars(entry) for entry in batch],
            name=name,
            version=version,
        )


def read_entries(store: Store, version: str, ids: Iterable[str] | None = None) -> list[Entry]:
    """All the entries of a list's version, or those with these ids."""
    chunks = store.stream(
        "MATCH (e:WatchEntry {version: $version}) WHERE $ids IS NULL OR e.id IN $ids "
        f"RETURN [e.id, e.name, {', '.join(f'e.{name}' for name in _LISTS)}] AS e",
        BATCH,
        version=version,
        ids=None if ids is None else list(set(ids)),
    )
    rows = (row["e"] for chunk in chunks for row in chunk)
    return [Entry(id_, name, *map(tuple, lists)) for id_, name, *lists in rows]


def publish(store: Store, name: str, properties: Row, matches: Sequence[Match]) -> None:
    """Set a list's properties and replace its matches, in one step."""

    def work(transaction: Transaction) -> None:
        transaction.run(
            "MERGE (l:WatchList {name: $name}) SET l += $properties",
            name=name,
            properties=properties,
        )
        transaction.run("MATCH (m:WatchMatch {list: $name}) DETACH DELETE m", name=name)
        transaction.run(
            "UNWIND $matches AS fields CREATE (m:WatchMatch {list: $name}) SET m += fields",
            name=name,
            matches=[match._asdict() | {"id": match.id} for match in matches],
        )

    store.transact(work)


def read_matches(store: Store, name: str) -> list[Match]:
    query = "MATCH (m:WatchMatch {list: $name}) RETURN properties(m) AS m"
    return [Match(*map(row["m"].get, Match._fields)) for row in store.read(query, name=name)]


def read_decisions(store: Store, name: str) -> list[Decision]:
    query = "MATCH (d:WatchDecision {list: $name}) RETURN properties(d) AS d ORDER BY d.decided"
    return [Decision(*map(row["d"].get, Decision._fields)) for row in store.read(query, name=name)]


def replace_decisions(
    store: Store, name: str, old: Iterable[Decision], new: Iterable[Decision]
) -> None:
    """Delete some of a list's decisions and add others. Its matches are then out of date."""

    def work(transaction: Transaction) -> None:
        transaction.run(
            "MATCH (d:WatchDecision {list: $name}) WHERE [d.entry, d.firm] IN $old DETACH DELETE d",
            name=name,
            old=[[decision.entry, decision.firm] for decision in old],
        )
        transaction.run(
            "UNWIND $new AS fields CREATE (d:WatchDecision {list: $name}) SET d += fields",
            name=name,
            new=[decision._asdict() for decision in new],
        )
        transaction.run("MATCH (l:WatchList {name: $name}) REMOVE l.revision", name=name)

    store.transact(work)


def delete_list(store: Store, name: str) -> None:
    """Delete a list and its matches. `delete_unused_entries` then takes its entries."""
    store.write(
        "MATCH (n:WatchList|WatchMatch) WHERE coalesce(n.list, n.name) = $name DETACH DELETE n",
        name=name,
    )


def delete_unused_entries(store: Store) -> None:
    """Delete the entries of replaced, removed or half-written lists. The caller holds `LOCK`."""
    store.write_until_done(
        "MATCH (e:WatchEntry) WHERE NOT e.version IN $versions WITH e LIMIT $limit "
        "DETACH DELETE e RETURN count(*) AS count",
        versions=[properties["version"] for properties in read_lists(store).values()],
        limit=4 * BATCH,
    )
