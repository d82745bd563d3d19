"""An analyst's corrections. Each is an import, so it can be undone, and it wins over every file."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from firmgraph.domain.kinds import Kind
from firmgraph.domain.mentions import Mention, Use
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.graph import facts, firms, imports, links, reviews
from firmgraph.graph.mentions import Mentions, fixed_mention
from firmgraph.graph.periods import CORRECTION, horizon_of
from firmgraph.graph.search import search
from firmgraph.graph.store import Row, Store
from firmgraph.graph.writer import ImportWriter
from firmgraph.ingest.amendments import shelve_lone_amendments
from firmgraph.ingest.clusters import disambiguated_id
from firmgraph.ingest.given_values import parse_firm_field, parse_link_field
from firmgraph.ingest.loader import load, load_rows
from firmgraph.ingest.options import Options
from firmgraph.ingest.placement import Placement
from firmgraph.ingest.questions import match_questions
from firmgraph.ingest.reconciling import reconcile, resolve
from firmgraph.ingest.undoing import roll_back_corrections
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.tables.frames import named_table


class _Corrections:
    """Gathers corrections, and stores them together."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stored = Mentions(store)
        self._mentions_by_firm: defaultdict[str | None, list[Mention]] = defaultdict(list)
        # How the analyst has named each firm.
        self._called: dict[str, str] = {}
        self._placement: Placement | None = None
        self._titles: dict[str, str] = {}

    def firm(self, text: str) -> str:
        id_ = facts.firm_id(self._store, str(text))
        self._called[id_] = str(text).strip().casefold()
        return id_

    def name(self, firm: str) -> str:
        """The firm as a correction's title shows it."""
        name = firms.read(self._store, [firm]).get(firm, {}).get("name") or firm
        return str(name) if name == firm else f"{name} ({firm})"

    def add(
        self,
        title: str,
        use: Use,
        ids: Sequence[str],
        *kinds: Kind,
        fields: Row | None = None,
        import_id: str = "",
    ) -> str:
        """Adds a correction that points to these firms, and returns the id of its import."""
        source = self._stored.load(import_id or secrets.token_hex(6))
        source.kinds = (imports.CORRECTION, *kinds)
        stated = fields or {}
        new_names = (stated.get("name"), *(stated.get("aliases") or ()))
        aliases, country = tuple(filter(None, new_names)), stated.get("country") or ""
        for firm in ids:
            pointer = self._pointer_to(firm)._replace(
                use=use, aliases=aliases, stated=(), new_country=country
            )
            self._stored.append(source, pointer, stated)
        self._titles[source.import_id] = title
        return source.import_id

    def _pointer_to(self, firm: str) -> Mention:
        """The mention that identifies a firm best. It goes on meaning it under any later id."""
        if not self._mentions_by_firm:
            for source in self._stored.sources.values():
                for _, position, mention in source.members():
                    if mention.use.makes_firm:
                        self._mentions_by_firm[source.firms[position]].append(mention)

        def fitness(mention: Mention) -> tuple[bool, bool, bool]:
            own_id = mention.id or mention.text or next(iter(mention.identifiers), mention.name)
            # Named as a firm that was merged in, the correction goes with that if they are parted.
            spellings = (own_id.casefold(), mention.name.casefold())
            is_called = self._called.get(firm) in spellings
            is_own = firm in (own_id, disambiguated_id(own_id, mention.name))
            return is_called, is_own, mention.use is Use.ROW

        if mentions := self._mentions_by_firm.get(firm):
            return max(mentions, key=fitness)
        return fixed_mention(firms.read(self._store, [firm])[firm])[0]

    def apply(self) -> None:
        sources = [self._stored.sources[import_id] for import_id in self._titles]
        for source in sources:
            imports.begin(self._store, source, self._titles[source.import_id])
        self._placement = reconcile(self._store, self._stored, sources).placement

    def finish(self) -> None:
        if self._placement:
            shelve_lone_amendments(self._store, self._placement)
        links.refresh_stale(self._store)
        for import_id in self._titles:
            imports.finish(self._store, import_id, 1, 0, {})


@contextmanager
def _correcting(store: Store) -> Iterator[_Corrections]:
    with infrequent_gc(), store.lock("imports"):
        roll_back_corrections(store)
        corrections = _Corrections(store)
        yield corrections
        corrections.finish()


def merge(store: Store, keep: str, other: str) -> str:
    with _correcting(store) as corrections:
        import_id = _add_merge(corrections, keep, other)
        corrections.apply()
    return import_id


def accept_matches(store: Store, matches: Sequence[reviews.Review]) -> None:
    """Merges the two firms of each review, unless that is done. The import has the review's id."""
    with _correcting(store) as corrections:
        done = {record["import"] for record in imports.list_imports(store)}
        for review in matches:
            if review.id not in done:
                keep = reviews.survivor(store, review)
                other = review.firm_a if keep == review.firm_b else review.firm_b
                _add_merge(corrections, keep, other, review.id)
        corrections.apply()


def _add_merge(corrections: _Corrections, keep: str, other: str, import_id: str = "") -> str:
    ids = [corrections.firm(keep), corrections.firm(other)]
    if ids[0] == ids[1]:
        raise InputError(f"{keep!r} and {other!r} are one firm already.")
    title = f"Merged {corrections.name(ids[1])} into {corrections.name(ids[0])}"
    return corrections.add(title, Use.MERGE, ids, import_id=import_id)


def remove_firm(store: Store, firm: str) -> str:
    with _correcting(store) as corrections:
        firm = corrections.firm(firm)
        import_id = corrections.add(f"Removed {corrections.name(firm)}", Use.REMOVAL, [firm])
        corrections.apply()
    return import_id


def add_firm(store: Store, name: str, fields: Mapping[str, Any]) -> str:
    """Adds a firm that the graph does not have under any spelling. Nothing is overwritten."""
    row = {"name": name} | {field: value for field, value in fields.items() if value}
    title = f"Added {name}".replace("/", " ")
    if facts.has_firm(store, id_ := str(row.get("id", "")).strip()):
        raise InputError(f"A firm with the id {id_!r} is there already.")
    trial = load(store, [named_table([row], title)], Options(Kind.FIRMS), dry_run=True)
    if not trial.rejected.empty:
        raise InputError(f"{name!r} cannot be added: {trial.rejected['cause'].iloc[0]}.")
    if not trial.files["added"].any():
        nearest = ", ".join(f"{f['name']} ({f['id']})" for f in search(store, name, 3))
        hint = f" (the nearest are {nearest})" if nearest else ""
        raise InputError(
            f"{name!r} would be taken for a firm that is there already{hint}"
            "; correct that firm, or give this one a name or a country that tells them apart."
        )
    return load_rows(store, Kind.FIRMS, title, [row])


def edit_firm(store: Store, firm: str, fields: Mapping[str, Any]) -> str | None:
    """Sets or clears fields. Returns the import's id, or None if the firm has those values."""
    parsed = dict(parse_firm_field(name, value) for name, value in fields.items())
    with _correcting(store) as corrections:
        firm = corrections.firm(firm)
        stored = firms.read(store, [firm])[firm]
        changed = {name: value for name, value in parsed.items() if stored.get(name) != value}
        if not changed:
            return None
        title = f"Changed {', '.join(changed)} of {corrections.name(firm)}"
        import_id = corrections.add(title, Use.EDIT, [firm], fields=changed)
        corrections.apply()
    return import_id


def remove_link(store: Store, relation: Relation, firm_a: str, firm_b: str) -> str:
    kind = Kind.of(relation)
    with _correcting(store) as corrections:
        a, b, title = _link_ends(corrections, relation, firm_a, firm_b)
        if not links.between(store, kind, a, b):
            raise InputError(f"The graph does not say that {title}.")
        import_id = corrections.add(f"Removed: {title}", Use.LINK_REMOVAL, [a, b], kind)
        corrections.apply()
    return import_id


def edit_link(
    store: Store, relation: Relation, firm_a: str, firm_b: str, fields: Mapping[str, Any]
) -> str | None:
    """Adds a link, or sets or clears its fields. Returns None if it has those values already."""
    kind = Kind.of(relation)
    values = {name: parse_link_field(relation, name, value) for name, value in fields.items()}
    with _correcting(store) as corrections:
        a, b, title = _link_ends(corrections, relation, firm_a, firm_b)
        edges = _edges_to_correct(store, kind, a, b, values)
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
        import_id = corrections.add(f"{action}: {title}", use, [a, b], kind)
        corrections.apply()
        claims = [
            (key, [{CORRECTION: values} | horizon_of(edges[key] or {})], 0) for key in sorted(edges)
        ]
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
    corrections: _Corrections, relation: Relation, firm_a: str, firm_b: str
) -> tuple[str, str, str]:
    """The ids of a link's two firms, and the link in words."""
    a, b = corrections.firm(firm_a), corrections.firm(firm_b)
    if a == b:
        raise InputError("A link needs two firms.")
    return a, b, f"{corrections.name(a)} {relation.spec.verbs[0]} {corrections.name(b)}"


def _edges_to_correct(
    store: Store, kind: Kind, a: str, b: str, values: Row
) -> dict[links.EdgeKey, Row | None]:
    """The stored edges that `type` and `direction` mean, or a new one. Both leave `values`."""
    type_, direction = values.get("type"), values.get("direction")
    chosen = {name: value for name in ("type", "direction") if (value := values.pop(name, None))}
    start, end, qualifier = links.oriented(kind, a, b, chosen)
    if links.is_unordered(kind, qualifier):
        start, end = sorted((start, end))
    fitting: dict[links.EdgeKey, Row | None] = {
        key: stored
        for key, stored in links.between(store, kind, a, b)
        if (not type_ or stored.get("type") == type_)
        and (not direction or (key[0], key[2].split(" ")[-1]) == (start, qualifier.split(" ")[-1]))
    }
    return fitting or {(start, end, qualifier): None}


def _has_values(stored: Row | None, values: Row) -> bool:
    if stored is None:
        return False
    found = {name: stored.get(name) for name in values}
    found |= {name: str(found[name]) for name in ("start", "end") if found.get(name)}
    return found == values
