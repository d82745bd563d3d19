"""An analyst's corrections. Each is an import, so it can be undone, and it wins over every file."""

from collections.abc import Mapping, Sequence
from typing import Any

from firmgraph.domain.kinds import Kind
from firmgraph.domain.mentions import Use
from firmgraph.domain.relations import Relation
from firmgraph.domain.wording import full_stop
from firmgraph.errors import InputError
from firmgraph.graph import facts, firms, imports, line_items, links, own_edges, reviews
from firmgraph.graph.mentions import Mentions
from firmgraph.graph.periods import ADDS, CORRECTION, horizon_of
from firmgraph.graph.store import Row, Store
from firmgraph.graph.writer import ImportWriter
from firmgraph.ingest.correcting import Corrections, correcting
from firmgraph.ingest.given_values import link_field_name, parse_firm_field, parse_link_field
from firmgraph.ingest.loader import load, load_rows
from firmgraph.ingest.options import Options
from firmgraph.ingest.questions import match_questions
from firmgraph.ingest.reconciling import resolve
from firmgraph.ingest.splitting import mentions_called
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.tables.frames import named_table
from firmgraph.tables.sheet import listed

MENTION_COLUMNS = ["name", "id", "identifiers", "country", "file", "import"]


def merge(store: Store, keep: str, other: str) -> str:
    with correcting(store) as corrections:
        import_id = _add_merge(corrections, keep, other)
        corrections.apply()
    return import_id


def accept_matches(store: Store, matches: Sequence[reviews.Review]) -> None:
    """Merges the two firms of each review, unless that is done. The import has the review's id."""
    with correcting(store) as corrections:
        done = {record["import"] for record in imports.list_imports(store)}
        for review in matches:
            if review.id not in done:
                keep = reviews.survivor(store, review)
                other = review.firm_a if keep == review.firm_b else review.firm_b
                _add_merge(corrections, keep, other, review.id)
        corrections.apply()


def _add_merge(corrections: Corrections, keep: str, other: str, import_id: str = "") -> str:
    ids = [corrections.firm(keep), corrections.firm(other)]
    if ids[0] == ids[1]:
        raise InputError(f"{keep!r} and {other!r} are one firm already.")
    title = f"Merged {corrections.name(ids[1])} into {corrections.name(ids[0])}"
    return corrections.add(title, Use.MERGE, ids, import_id=import_id)


def list_mentions(store: Store, firm: str) -> list[Row]:
    """Each way in which each file names the firm."""
    id_ = facts.firm_id(store, str(firm))
    files = {row["import"]: row["file"] for row in imports.list_imports(store)}
    rows = (
        (mention.label, mention.id, "|".join(mention.identifiers), mention.country, file, key)
        for key, source in Mentions(store).sources.items()
        if (file := files.get(key))
        for _, position, mention in source.members()
        if source.firms[position] == id_ and mention.use.makes_firm
    )
    return [dict(zip(MENTION_COLUMNS, row, strict=True)) for row in dict.fromkeys(rows)]


def split(store: Store, firm: str, other: str, file: str | None) -> str:
    """Makes a firm of its own of what the files, or one file, call `other`."""
    with correcting(store) as corrections:
        id_, other = corrections.firm(firm), str(other).strip()
        cluster, title = corrections.cluster(id_), corrections.name(id_)
        parts = {m: part for part in (cluster.parts() if cluster else ()) for m in part.members}
        records = imports.list_imports(store)
        files = {row["import"] for row in records if file in (None, row["import"], row["file"])}
        called = mentions_called([m for m in parts if m.source.import_id in files], other)
        if not called:
            names = listed(sorted({member.stored.label for member in parts}))
            where = f"no file {file!r}" if file else "no file"
            raise InputError(
                f"{title} is called {other!r} in {where}; its names are {full_stop(names)}"
            )
        # One that matching has joined to others goes before one that was merged in whole.
        part = max((parts[m] for m in called), key=lambda part: not {*part.members} <= {*called})
        leaving = {m.stored.identity: m.stored for m in called if parts[m] is part}
        others = [m.stored for m in part.members if m.stored.identity not in leaving]
        merges = [
            pointer.source.import_id
            for pointer in part.pointers
            if pointer.mention.use is Use.MERGE and pointer.mention.identity in leaving
        ]
        if merges and (part is not cluster or not others):
            raise InputError(f"{other!r} is in {title} by the merge {merges[-1]}; undo that.")
        if not others:
            raise InputError(
                f"Nothing would be left of {full_stop(title)} Choose one file's mention of it "
                "or, if the files use the very same words, give the other firm an id or a country "
                "there."
            )
        sides = [corrections.best_mention(id_, others), *leaving.values()]
        import_id = corrections.add(f"Split {other} from {title}", Use.SPLIT, sides)
        corrections.apply()
    return import_id


def remove_firm(store: Store, firm: str) -> str:
    with correcting(store) as corrections:
        firm = corrections.firm(firm)
        if types := own_edges.types_by_firm(store, [firm]).get(firm):
            raise InputError(
                f"{corrections.name(firm)} has edges that were made in Cypher ({listed(types)}), "
                "which an undo could not bring back; delete them first."
            )
        import_id = corrections.add(f"Removed {corrections.name(firm)}", Use.REMOVAL, [firm])
        corrections.apply()
    return import_id


def add_firm(store: Store, name: str, fields: Mapping[str, Any]) -> str:
    """Adds a firm that the graph does not have under any spelling. Nothing is overwritten."""
    row = {"name": name} | {field: value for field, value in fields.items() if value or value == 0}
    title = f"Added {name}".replace("/", " ")
    if facts.has_firm(store, id_ := str(row.get("id", "")).strip()):
        raise InputError(f"A firm with the id {id_!r} is there already.")
    trial = load(store, [named_table([row], title)], Options(Kind.FIRMS), dry_run=True)
    if not trial.rejected.empty:
        raise InputError(f"{name!r} cannot be added: {trial.rejected['cause'].iloc[0]}.")
    if not trial.files["added"].any():
        nearest = facts.nearest_names(facts.read_directory(store), name)
        hint = f" (the nearest are {nearest})" if nearest else ""
        raise InputError(
            f"{name!r} would be taken for a firm that is there already{hint}"
            "; correct that firm, or give this one a name or a country that tells them apart."
        )
    return load_rows(store, Kind.FIRMS, title, [row])


def edit_firm(store: Store, firm: str, fields: Mapping[str, Any]) -> str | None:
    """Sets or clears fields. Returns the import's id, or None if the firm has those values."""
    parsed = dict(parse_firm_field(store, name, value) for name, value in fields.items())
    with correcting(store) as corrections:
        firm = corrections.firm(firm)
        stored = firms.read(store, [firm])[firm]
        changed = {name: value for name, value in parsed.items() if stored.get(name) != value}
        if not changed:
            return None
        title = f"Changed {', '.join(changed)} of {corrections.name(firm)}"
        import_id = corrections.add(title, Use.EDIT, [firm], fields=changed)
        corrections.apply()
    return import_id


def remove_link(
    store: Store, relation: Relation, firm_a: str, firm_b: str, which: Mapping[str, Any]
) -> str:
    """`which` may have the `type` and the `direction` of a collaboration."""
    kind = Kind.of(relation)
    given = {name: value for name, value in which.items() if value}
    values = {name: parse_link_field(relation, name, value) for name, value in given.items()}
    with correcting(store) as corrections:
        a, b, title = _link_ends(corrections, relation, firm_a, firm_b)
        title += f" ({', '.join(map(str, values.values()))})" if values else ""
        meant = a, b, qualifier = _key_meant(kind, a, b, values)
        if not _edges_meant(store, kind, meant):
            raise InputError(f"The graph does not say that {full_stop(title)}")
        import_id = corrections.add(
            f"Removed: {title}", Use.LINK_REMOVAL, [a, b], kind, qualifier=qualifier
        )
        corrections.apply()
    return import_id


def edit_link(
    store: Store, relation: Relation, firm_a: str, firm_b: str, fields: Mapping[str, Any]
) -> str | None:
    """Adds a link, or sets or clears its fields. Returns None if it has those values already."""
    kind = Kind.of(relation)
    fields = {link_field_name(name): value for name, value in fields.items()}
    values = {name: parse_link_field(relation, name, value) for name, value in fields.items()}
    with correcting(store) as corrections:
        a, b, title = _link_ends(corrections, relation, firm_a, firm_b)
        meant = _key_meant(kind, a, b, values)
        edges = _edges_meant(store, kind, meant) or {meant: None}
        for stored in edges.values():
            start, end = (values.get(name, (stored or {}).get(name)) for name in ("start", "end"))
            if start and end and str(end) < str(start):
                raise InputError(f"The link would end on {end}, before it starts on {start}.")
        edges = {key: stored for key, stored in edges.items() if not _has_values(stored, values)}
        if not edges:
            return None
        is_stored = any(edges.values())
        action = f"Changed {', '.join(values)}" if is_stored else "Added"
        use = Use.AMENDMENT if is_stored else Use.POINTER
        import_id = corrections.add(f"{action}: {title}", use, meant[:2], kind, qualifier=meant[2])
        corrections.apply()
        claim: Row = {CORRECTION: values} if is_stored else {CORRECTION: values, ADDS: True}
        claims = [(key, [claim | horizon_of(edges[key] or {})], 0) for key in sorted(edges)]
        links.write(ImportWriter(store, import_id), kind, claims, len(claims))
    return import_id


def scan_for_duplicates(store: Store) -> int:
    """Asks about every pair of stored firms that may be one. Returns how many questions are new."""
    with infrequent_gc(), store.lock("imports"):
        resolution = resolve(store, Mentions(store)).resolution
        questions = match_questions(resolution, resolution.clusters, within_tables=True)
        new = reviews.unasked(store, [question._replace(file="scan") for question in questions])
        reviews.add_reviews(store, new)
    return len(new)


def _link_ends(
    corrections: Corrections, relation: Relation, firm_a: str, firm_b: str
) -> tuple[str, str, str]:
    """The ids of a link's two firms, and the link in words."""
    a, b = corrections.firm(firm_a), corrections.firm(firm_b)
    if a == b:
        raise InputError("A link needs two firms.")
    return a, b, f"{corrections.name(a)} {relation.spec.verbs[0]} {corrections.name(b)}"


def _key_meant(kind: Kind, a: str, b: str, values: Row) -> links.EdgeKey:
    """The key of the edge that has the `type` and the `direction` given. Both leave `values`."""
    chosen = {name: value for name in ("type", "direction") if (value := values.pop(name, None))}
    return links.edge_key(kind, *links.oriented(kind, a, b, chosen))


def _edges_meant(store: Store, kind: Kind, meant: links.EdgeKey) -> dict[links.EdgeKey, Row | None]:
    stored = links.between(store, kind, *meant[:2])
    return {key: fields for key, fields in stored if meant in links.keys_that_cover(kind, *key)}


def _has_values(stored: Row | None, values: Row) -> bool:
    if stored is None:
        return False
    stored = stored | line_items.as_correction(stored)
    found = {name: stored.get(name) for name in values}
    found |= {name: str(found[name]) for name in ("start", "end") if found.get(name)}
    return found == values
