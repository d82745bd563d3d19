"""The links of accepted reviews: loading many as one import, and taking some of them back."""

from collections.abc import Collection, Sequence

from firmgraph.domain.evidence import EVIDENCE, EVIDENCE_COLUMNS, SOURCE
from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.graph import firms, imports, links, relinking
from firmgraph.graph.claims import REVIEW
from firmgraph.graph.mentions import Mentions
from firmgraph.graph.relinking import LooseClaim
from firmgraph.graph.store import Row, Store
from firmgraph.ingest.amendments import shelve_lone_amendments
from firmgraph.ingest.loader import load
from firmgraph.ingest.options import Options
from firmgraph.ingest.placement import Placement
from firmgraph.ingest.reconciling import resolve
from firmgraph.names.identifiers import SCHEMES
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.tables.frames import named_table

# The header is row 1.
_FIRST_ROW = 2


def load_accepted(store: Store, accepted: Sequence[Row]) -> tuple[str, list[str]]:
    """Loads the links of these stored reviews. Returns the import, and the reviews it rejected.

    InputError if it has rejected them all.
    """
    files = {review.get("file") or "Accepted link" for review in accepted}
    title = files.pop() if len(files) == 1 else f"Accepted links from {len(files):,} filings"
    ids = firms.all_ids(store)
    # An import's name is cut like a path, and a filing may be a 10-K/A.
    table = named_table([_row(review, ids) for review in accepted], title.replace("/", " "))
    report = load(store, [table], Options(shares="fraction", decimal="point"))
    rejected = report.rejected
    if len(rejected) == len(accepted):
        raise InputError(f"Nothing of {title} was loaded: {rejected['cause'].iloc[0]}.")
    refused = [accepted[row - _FIRST_ROW]["id"] for row in rejected["row"]]
    return str(report.files["import"].iloc[0]), refused


def _row(review: Row, ids: Collection[str]) -> Row:
    """The review as a row of the layout `ACCEPTED_REVIEWS`."""
    # A review that names no source is from `read_reports` of an earlier version.
    evidence = {SOURCE: "report", "filing": review.get("file"), "quote": review.get("evidence")}
    evidence |= review
    row = {"accepted_review": review["id"], "review_kind": review["kind"]}
    row |= {EVIDENCE_COLUMNS[name]: evidence.get(name) for name in EVIDENCE}
    row |= {name: review[name] for name in Relation(review["kind"]).spec.shares if name in review}
    for column, side in (("first", "a"), ("second", "b")):
        firm, written = review[f"firm_{side}"], review.get(f"identifiers_{side}")
        if firm in ids or not written:
            row[column] = firm
            continue
        row |= {column: None, f"{column}_name": firm}
        pairs = [identifier.partition(":") for identifier in written.split("|")]
        for scheme in SCHEMES:
            if values := [value for name, _, value in pairs if name == scheme]:
                row[f"{column}_{'factset_id' if scheme == 'factset' else scheme}"] = "|".join(
                    values
                )
    return row


def take_back(store: Store, import_id: str, accepted_as: Collection[str]) -> None:
    """Takes the links of some reviews out of their import, with the firms that only they had."""
    kinds = list(map(Kind.of, Relation))
    with infrequent_gc(), store.lock("imports"):
        for kind in kinds:
            links.undo_import(store, import_id, kind, accepted_as)
        shelf = relinking.read_shelf(store, *kinds).values()
        shelved = [
            item
            for item in shelf
            if item.claim["import"] == import_id and item.claim.get(REVIEW) not in accepted_as
        ]
        relinking.replace_shelved(store, import_id, shelved)
        placement = resolve(store, Mentions(store))
        shelve_lone_amendments(store, placement)
        links.refresh_stale(store)

        leftovers = firms.without_own_edges(store, _named_only_by(import_id, placement, shelved))
        firms.delete_predictions(store, leftovers)
        store.transact(lambda transaction: firms.delete(transaction, leftovers))
        imports.note_undo(store)
        imports.mark_changed(store)


def _named_only_by(import_id: str, placement: Placement, shelved: list[LooseClaim]) -> list[str]:
    """The firms that no other import mentions, and that none of its shelved links waits for."""
    assigned = placement.assignment
    others = {firm for id_, named in assigned.firms.items() if id_ != import_id for firm in named}
    others |= {assigned.firm(key) for item in shelved for key in (item.a, item.b)}
    return [firm for firm in set(assigned.firms[import_id]) - others if firm]
