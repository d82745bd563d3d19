"""Loading what a public source has found, firms and links together, as one import."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date

from firmgraph.domain.findings import Findings, FoundFirm, FoundLink
from firmgraph.domain.kinds import Kind
from firmgraph.domain.mentions import Mention, Source, Use
from firmgraph.graph import imports, links, relinking, reviews
from firmgraph.graph.mentions import Mentions
from firmgraph.graph.store import Row, Store
from firmgraph.graph.writer import ImportWriter
from firmgraph.ingest.amendments import shelve_lone_amendments
from firmgraph.ingest.found_mentions import found_mention, pointers_to
from firmgraph.ingest.link_rows import LinkRows
from firmgraph.ingest.questions import match_questions
from firmgraph.ingest.reconciling import Outcome, reconcile
from firmgraph.ingest.staging import Stage, Staged
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.runtime.progress import log


@dataclass(frozen=True)
class LoadedFindings:
    """What a fetch has done to the graph. Each firm that it names counts once, a link's end too."""

    # None if there was nothing to load.
    import_id: str | None = None
    firms_filled: int = 0
    firms_added: int = 0
    firms_unchanged: int = 0
    links_added: int = 0
    links_updated: int = 0
    to_review: int = 0
    # The id of each firm in the graph. One that the user has removed is left out.
    ids: dict[FoundFirm, str] = field(default_factory=dict)

    @property
    def has_changed(self) -> bool:
        return any((self.firms_filled, self.firms_added, self.links_added, self.links_updated))


@infrequent_gc()
def load_findings(store: Store, findings: Findings, label: str) -> LoadedFindings:
    """Fills the graph's gaps with the findings, in an import that is listed as `label`."""
    with store.lock("imports"):
        stored = Mentions(store)
        ends = [end for link in findings.links for end in (link.first, link.second)]
        ids = {firm.id for firm in (*findings.firms, *ends) if firm.id}
        content = _Content(findings, pointers_to(store, stored.sources.values(), ids))
        if not content.mentions:
            return LoadedFindings()
        states = {record["import"]: record["state"] for record in imports.list_imports(store)}
        state = states.get(content.import_id)
        source = stored.load(content.import_id)
        source.kinds = (Kind.FIRMS, *dict.fromkeys(kind for kind, *_ in content.links))
        # A load that was killed, or the same findings, have stored some or all of them.
        for mention, fields in content.mentions[len(source.mentions) :]:
            stored.append(source, mention, fields)
        imports.begin(store, source, label)
        outcome = reconcile(store, stored, [source])
        if outcome.regrouped:
            log.info("Stored firms that are now matched differently: %d", outcome.regrouped)
        for note in outcome.notes:
            log.warning(note)

        firms = outcome.placement.assignment.firms[source.import_id]
        named = set(filter(None, firms))
        # A load that was killed has written firms without asking about them.
        unchecked = outcome.newly_named | (named if state == "partial" else set())
        asked = match_questions(outcome.placement.resolution, unchecked)
        questions = [question._replace(file=label) for question in reviews.unasked(store, asked)]
        reviews.add_reviews(store, questions)
        link_counts = _write_links(store, source, content.links, outcome)

        added = named & outcome.uncounted
        filled = {
            id_ for id_ in named - added if outcome.changed.get(id_) or id_ in outcome.new_ids
        }
        loaded = LoadedFindings(
            source.import_id,
            len(filled),
            len(added),
            len(named - added - filled),
            link_counts["added"],
            link_counts["updated"],
            len(questions),
            {firm: id_ for firm, place in content.positions.items() if (id_ := firms[place])},
        )
        rows = len(named) + link_counts["loaded"]
        _finish(store, source.import_id, findings.source, loaded, rows)
        if not state and not (loaded.has_changed or outcome.regrouped):
            imports.note_unchanged(store, source.import_id)
    return loaded


class _Content:
    """The findings as mentions and claims, in an order that does not depend on theirs."""

    def __init__(self, findings: Findings, pointers: dict[str, Mention]) -> None:
        self._source = findings.source
        self._pointers = pointers
        self._found: dict[FoundFirm, tuple[Mention, Row] | None] = {}
        rows = [firm for firm in findings.firms if self._is_usable(firm, Use.ROW)]
        kept = list(filter(self._is_link, findings.links))
        firms = dict.fromkeys([*rows, *(end for link in kept for end in (link.first, link.second))])
        texts = {firm: _as_json(self._found[firm]) for firm in firms}
        by_text = {text: found for firm, text in texts.items() if (found := self._found[firm])}
        # A new firm has its id from its first mention.
        order = sorted(by_text, key=lambda text: (not by_text[text][0].identifiers, text))
        places = {text: place for place, text in enumerate(order)}
        self.mentions = [by_text[text] for text in places]
        self.positions = {firm: places[text] for firm, text in texts.items()}
        distinct = {_as_json(link): link for link in map(self._link, kept)}
        self.links = [distinct[text] for text in sorted(distinct)]
        # The same findings about the same firms are the same import.
        digest = hashlib.sha256()
        for text in (*places, *sorted(distinct)):
            digest.update(text.encode())
        self.import_id = digest.hexdigest()[:12]

    def _is_usable(self, firm: FoundFirm, use: Use) -> bool:
        if firm not in self._found:
            self._found[firm] = found_mention(firm, self._source, use, self._pointers.get(firm.id))
        return self._found[firm] is not None

    def _is_link(self, link: FoundLink) -> bool:
        ends = (link.first, link.second)
        return link.first != link.second and all(self._is_usable(e, Use.LINK_END) for e in ends)

    def _link(self, link: FoundLink) -> tuple[Kind, int, int, Row]:
        fields = {
            name: value.isoformat() if isinstance(value, date) else value
            for name, value in link.fields.items()
            if value not in (None, "")
        }
        ends = self.positions[link.first], self.positions[link.second]
        return Kind.of(link.relation), *ends, fields | {"source": self._source}


def _as_json(value: object) -> str:
    return json.dumps(value, sort_keys=True)


def _write_links(
    store: Store, source: Source, found: list[tuple[Kind, int, int, Row]], outcome: Outcome
) -> Counter[str]:
    def staged() -> Iterator[Staged]:
        for row, (kind, first, second, fields) in enumerate(found):
            a, b, qualifier = links.oriented(kind, first, second, fields)
            yield kind, a, b, qualifier, links.is_unordered(kind, qualifier), row, fields

    counts = Counter[str]()
    writer = ImportWriter(store, source.import_id)
    with closing(Stage()) as stage:
        totals = stage.add(staged())
        # Two sentences that state one share do not add up.
        rows = LinkRows(source.import_id, stage, outcome.placement, repeats=True)
        for kind, total in totals.items():
            counts.update(links.write(writer, kind, rows.edges(kind), total))
        counts["loaded"] = len(found) - stage.rejected
    relinking.replace_shelved(store, source.import_id, rows.shelved)
    shelve_lone_amendments(store, outcome.placement)
    links.refresh_stale(store)
    return counts


def _finish(store: Store, import_id: str, source: str, loaded: LoadedFindings, rows: int) -> None:
    added = loaded.firms_added + loaded.links_added
    updated = loaded.firms_filled + loaded.links_updated
    report = {
        "added": added,
        "updated": updated,
        "unchanged": rows - added - updated,
        "new_firms": 0,
        "to_review": loaded.to_review,
        "layout": f"findings of {source}",
    }
    imports.finish(store, import_id, rows, 0, report)
