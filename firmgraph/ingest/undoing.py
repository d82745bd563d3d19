"""Taking back an import, so that the graph is what it would be without it."""

from functools import partial

from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.errors import InputError
from firmgraph.graph import (
    firms,
    imported_nodes,
    imports,
    links,
    mentions,
    relinking,
    reviews,
    series,
    votes,
)
from firmgraph.graph.mentions import Mentions
from firmgraph.graph.series import Series
from firmgraph.graph.store import Row, Store
from firmgraph.ingest.amendments import shelve_lone_amendments
from firmgraph.ingest.questions import match_questions
from firmgraph.ingest.reconciling import reconcile
from firmgraph.runtime.batching import batches, infrequent_gc
from firmgraph.runtime.progress import log


def undo(store: Store, import_id: str) -> str:
    """Takes back a table or a correction, and returns its name. If killed, it can be run again."""
    with infrequent_gc(), store.lock("imports"):
        record = next(
            (row for row in imports.list_imports(store) if row["import"] == import_id), {}
        )
        if not record:
            raise InputError(f"There is no import {import_id!r}; `firmgraph imports` lists them.")
        _undo(store, record)
    return str(record["file"])


def roll_back_corrections(store: Store) -> None:
    """Takes back the corrections that were killed halfway. The caller holds the imports' lock."""
    for record in imports.list_imports(store):
        if record["state"] != "done" and record["kind"].startswith(imports.CORRECTION):
            _undo(store, record)


def _undo(store: Store, record: Row) -> None:
    import_id = record["import"]
    imports.begin_undo(store, import_id)
    relinking.replace_shelved(store, import_id, [])
    kinds = imports.kinds_of(record)
    for kind in kinds:
        if kind in EDGE_TYPES:
            links.undo_import(store, import_id, kind)
    if versions := Series.read(store, with_undone=True).members(import_id):
        series.restamp(store, Series.read(store), versions, {})
    imported_nodes.undo_import(store, import_id)
    if Kind.VOTES in kinds:
        votes.derive_gold(store)

    outcome = reconcile(store, Mentions(store))
    for note in outcome.notes:
        log.warning(note)
    resolution = outcome.placement.resolution
    shelve_lone_amendments(store, outcome.placement)
    links.refresh_stale(store, always=record["kind"] != Kind.VOTES)
    _delete_leftovers(store, outcome.unmentioned)
    reviews.forget_import(store, import_id)
    # Firms that the import had joined may now be in doubt.
    questions = match_questions(resolution, outcome.new_ids)
    reviews.add_reviews(store, reviews.unasked(store, questions))
    mentions.delete(store, import_id)
    imports.finish_undo(store, import_id)


def _delete_leftovers(store: Store, unmentioned: set[str]) -> None:
    """Deletes the firms that only an edge without a mention, such as gold from votes, had kept."""
    leftovers = [id_ for id_ in firms.unasserted(store) if id_ in unmentioned]
    for ids in batches(leftovers, firms.BATCH, "Deleting firms", "firm"):
        firms.delete_predictions(store, ids)
        store.transact(partial(firms.delete, ids=ids))
