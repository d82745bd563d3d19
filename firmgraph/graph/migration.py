"""Upgrading a store of schema 1 or 2, whose firms had a journal of changes and no mentions.

Every step can be done again, and the version changes last. So a killed upgrade starts over.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial

from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.domain.mentions import NO_IMPORT, Use
from firmgraph.graph import claims, firms, links, number_migration
from firmgraph.graph.lead_history import record_stored_leads
from firmgraph.graph.mentions import Mentions, fixed_mention
from firmgraph.graph.periods import CORRECTION, Claim
from firmgraph.graph.store import SCHEMA_VERSION, Row, Store
from firmgraph.names.countries import country_name
from firmgraph.runtime.batching import batches
from firmgraph.runtime.progress import log, progress

BATCH = 5_000

_ORDER_IMPORTS = """
MATCH (i:Import) WHERE i.kind IS NOT NULL AND i.loaded IS NOT NULL
WITH i ORDER BY i.loaded WITH collect(i) AS imports
UNWIND range(1, size(imports)) AS place WITH imports[place - 1] AS i, place SET i.last_load = place
"""
_READ_JOURNAL = """
MATCH (i:Import)-[:KEEPS]->(b:ImportBatch)
RETURN i.id AS import, b.entries AS entries ORDER BY b.sequence DESC
"""
_LINKED_IMPORTS = f"""
UNWIND $ids AS id MATCH (:Firm {{id: id}})-[r:{"|".join(EDGE_TYPES.values())}]-()
UNWIND r.imports AS import RETURN id, collect(DISTINCT import) AS imports
"""
_FINISH = """
MATCH (s:FirmgraphSchema) SET s.version = $version, s.revision = randomUUID()
REMOVE s.number_columns
WITH count(*) AS done MATCH (b:ImportBatch) DETACH DELETE b
"""


def migrate(store: Store) -> None:
    with store.lock("imports"):
        # Another client may have done it while this one waited.
        if store.schema_version() == SCHEMA_VERSION:
            return
        log.info("Upgrading the graph to schema %d", SCHEMA_VERSION)
        store.write("MATCH (b:MentionBatch) DELETE b")
        store.write(_ORDER_IMPORTS)
        _journal_to_mentions(store)
        for kind in EDGE_TYPES:
            _complete_claims(store, kind)
        links.refresh_stale(store, always=True)
        record_stored_leads(store)
        store.write(_FINISH, version=SCHEMA_VERSION)


def _journal_to_mentions(store: Store) -> None:
    """Gives each firm a mention for each import that has stated or linked it, fixed to its id.

    Countries get the one spelling that loading now gives them, and columns of numbers their type.
    """
    stored = Mentions(store)
    history: defaultdict[str, list[tuple[str, Row]]] = defaultdict(list)
    for batch in store.read(_READ_JOURNAL):
        for id_, entry in json.loads(batch["entries"]).items():
            history[id_].append((batch["import"], entry))
    plan = number_migration.stored_plan(store, _stated_of_each(store, history))

    for ids in batches(sorted(firms.all_ids(store)), BATCH, "Upgrading firms", "firm"):
        linked = {row["id"]: row["imports"] for row in store.read(_LINKED_IMPORTS, ids=ids)}
        updates = []
        for id_, firm in firms.read(store, ids).items():
            country = firm.get("country")
            stated = _roll_back(firm, history[id_])
            changes = number_migration.convert(plan, stated)
            with_country = [f for f in stated.values() if isinstance(f.get("country"), str)]
            for fields in with_country:
                fields["country"] = country_name(fields["country"])
            if with_country and isinstance(country, str) and country_name(country) != country:
                changes["country"] = country_name(country)
            if changes:
                updates.append(changes | {"id": id_})
            for import_id, fields in stated.items():
                row = fields | {"id": id_, "name": fields.get("name") or firm.get("name")}
                mention, others = fixed_mention(row)
                # A row that gave no name must not win the name from an earlier one.
                use = Use.ROW if "name" in fields or firm.get("name") == id_ else Use.LINK_END
                name = mention.name if "name" in fields or use is Use.LINK_END else ""
                mention = mention._replace(use=use, name=name)
                stored.append(stored.sources[import_id], mention, others, id_)
            # What is left was there before any import: a name from a link, or a node from Cypher.
            mention, others = fixed_mention(firm, Use.LINK_END)
            importers = [i for i in linked.get(id_, ()) if i in stored.sources and i not in stated]
            is_own = others or mention.aliases or firm.get("imports") is None
            if is_own and (stated or importers):
                stored.append(stored.sources[NO_IMPORT], mention, others, id_)
            for import_id in filter(None, importers):
                bare = mention._replace(identifiers=(), aliases=(), country="")
                stored.append(stored.sources[import_id], bare, {}, id_)
        store.transact(partial(firms.update, firms=updates))
    stored.save()


def _stated_of_each(
    store: Store, history: Mapping[str, list[tuple[str, Row]]]
) -> Iterator[dict[str, Row]]:
    for ids in batches(sorted(history), BATCH, "Finding columns of numbers", "firm"):
        for id_, firm in firms.read(store, ids).items():
            yield _roll_back(firm, history[id_])


def _roll_back(firm: Row, history: list[tuple[str, Row]]) -> dict[str, Row]:
    """Takes the firm back through its journal, newest first. Returns what each import stated."""
    stated: dict[str, Row] = {}
    for import_id, entry in history:
        fields = {name: firm.get(name) for name in entry["fields"]} | entry["lists"]
        stated[import_id] = fields | stated.get(import_id, {})
        firm.update(entry["before"])
    return stated


def _complete_claims(store: Store, kind: Kind) -> None:
    """Derives each edge with a list of claims again, now that an undated row is a claim too."""
    by_hand = store.read("MATCH (i:Import) WHERE i.file STARTS WITH 'By hand: ' RETURN i.id AS id")
    corrections = {row["id"] for row in by_hand}
    query = (
        f"MATCH (:Firm)-[r:{EDGE_TYPES[kind]}]->(:Firm) WHERE r.claims IS NOT NULL "
        "RETURN elementId(r) AS edge, properties(r) AS props"
    )
    with progress(f"Upgrading {kind}", unit="link") as bar:
        for batch in store.stream(query, BATCH):
            changes = []
            for row in batch:
                complete = _completed(row["props"], kind, corrections)
                changes.append([row["edge"], claims.edge_properties(complete, kind)])
            store.transact(partial(links.update, kind=kind, changes=changes))
            bar.update(len(batch))


def _completed(edge: Row, kind: Kind, by_hand: Collection[str]) -> list[Claim]:
    stored = claims.claims_on_edge(edge, kind)
    imports = edge.get("imports") or [NO_IMPORT]
    complete: list[Claim] = []
    for import_id in imports:
        for claim in [c for c in stored if c["import"] == import_id] or [{"import": import_id}]:
            # A link was ended by hand, or by a later row with the same start or with none.
            starts = [None, *(c.get("start") for c in complete)]
            ends_it = "end" in claim and (claim.get("start") in starts or import_id in by_hand)
            complete.append(claim)
            if ends_it and import_id != imports[0] and str(edge.get("end")) == claim["end"]:
                correction = {"import": import_id, CORRECTION: {"end": claim["end"]}}
                complete += [] if correction in stored else [correction]
    return complete
