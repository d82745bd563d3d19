"""Storing corrections. Each is an import whose mentions only point to firms."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from firmgraph.domain.kinds import Kind
from firmgraph.domain.mentions import Mention, Use
from firmgraph.graph import facts, firms, imports, links
from firmgraph.graph.mentions import Mentions, fixed_mention
from firmgraph.graph.store import Row, Store
from firmgraph.ingest.amendments import shelve_lone_amendments
from firmgraph.ingest.clusters import Cluster, disambiguated_id
from firmgraph.ingest.ids_or_names import set_apart_id
from firmgraph.ingest.reconciling import Outcome, reconcile, resolve
from firmgraph.ingest.undoing import roll_back_corrections
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.runtime.progress import log


class Corrections:
    """Gathers corrections, and stores them together."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stored = Mentions(store)
        self._mentions_by_firm: defaultdict[str | None, list[Mention]] = defaultdict(list)
        # How the analyst has named each firm.
        self._called: dict[str, str] = {}
        self._outcome: Outcome | None = None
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
        targets: Sequence[str | Mention],
        *kinds: Kind,
        fields: Row | None = None,
        import_id: str = "",
        qualifier: str = "",
    ) -> str:
        """Adds a correction that points to these firms or mentions. Returns its import's id."""
        source = self._stored.load(import_id or secrets.token_hex(6))
        source.kinds = (imports.CORRECTION, *kinds)
        stated = fields or {}
        new_names = (stated.get("name"), *(stated.get("aliases") or ()))
        aliases, country = tuple(filter(None, new_names)), stated.get("country") or ""
        for firm in targets:
            mention = firm if isinstance(firm, Mention) else self._pointer_to(firm)
            own_aliases = mention.aliases if use is Use.SPLIT else aliases
            pointer = mention._replace(
                use=use,
                fetched_from="",
                aliases=own_aliases,
                stated=(),
                new_country=country,
                qualifier=qualifier,
            )
            self._stored.append(source, pointer, stated)
        self._titles[source.import_id] = title
        return source.import_id

    def _pointer_to(self, firm: str) -> Mention:
        """A mention of the firm, which goes on meaning it under any later id."""
        if not self._mentions_by_firm:
            for source in self._stored.sources.values():
                for _, position, mention in source.members():
                    if mention.use.makes_firm:
                        self._mentions_by_firm[source.firms[position]].append(mention)
        if mentions := self._mentions_by_firm.get(firm):
            return self.best_mention(firm, mentions)
        return fixed_mention(firms.read(self._store, [firm])[firm])[0]

    def best_mention(self, firm: str, mentions: Sequence[Mention]) -> Mention:
        """The one that identifies the firm best."""
        return best_mention(firm, mentions, self._called.get(firm, ""))

    def cluster(self, firm: str) -> Cluster | None:
        return resolve(self._store, self._stored).resolution.clusters.get(firm)

    def apply(self) -> None:
        sources = [self._stored.sources[import_id] for import_id in self._titles]
        for source in sources:
            imports.begin(self._store, source, self._titles[source.import_id])
        self._outcome = reconcile(self._store, self._stored, sources)

    def finish(self) -> None:
        notes = ""
        if self._outcome:
            shelve_lone_amendments(self._store, self._outcome.placement)
            notes = " ".join(self._outcome.notes)
        if notes:
            log.warning(notes)
        links.refresh_stale(self._store)
        for import_id in self._titles:
            imports.finish(self._store, import_id, 1, 0, {"notes": notes or None})


def best_mention(firm: str, mentions: Sequence[Mention], called: str) -> Mention:
    """The mention to point to the firm with. `called` is how it was named, in folded case."""
    if mentions[0].columns and firm == set_apart_id(mentions[0].text):
        # Its cell is another firm's id, so the pointer has to use its own.
        return Mention(Use.LINK_END, firm)
    if len(mentions) == 1:
        return mentions[0]

    def fitness(mention: Mention) -> tuple[bool, bool, bool]:
        own_id = mention.id or mention.text or next(iter(mention.identifiers), mention.name)
        # Named as a firm that was merged in, the correction goes with that if they are parted.
        is_called = bool(called) and called in (own_id.casefold(), mention.name.casefold())
        is_own = firm in (own_id, disambiguated_id(own_id, mention.name))
        return is_called, is_own, mention.use is Use.ROW

    return max(mentions, key=fitness)


@contextmanager
def correcting(store: Store) -> Iterator[Corrections]:
    with infrequent_gc(), store.lock("imports"):
        roll_back_corrections(store)
        corrections = Corrections(store)
        yield corrections
        corrections.finish()
