"""The firms that a source has found, as mentions. One of the graph's own is pointed to."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from firmgraph.domain.findings import FoundFirm
from firmgraph.domain.mentions import Mention, Source, Use
from firmgraph.graph import facts, firms
from firmgraph.graph.mentions import fixed_mention
from firmgraph.graph.store import Row, Store
from firmgraph.ingest.columns import LIST_FIELDS, RESERVED_FIELDS
from firmgraph.ingest.correcting import best_mention
from firmgraph.ingest.firm_cells import MAX_ID_CHARACTERS, fact
from firmgraph.names import identifiers
from firmgraph.names.placeholders import is_placeholder
from firmgraph.tables.numbers import lone_value


def found_mention(
    firm: FoundFirm, source: str, use: Use, pointer: Mention | None
) -> tuple[Mention, Row] | None:
    """The mention and its other fields, or None if nothing names the firm.

    `pointer` is the mention of the graph's firm that it fills in, if any.
    """
    fields = {
        field: typed
        for field, value in sorted(firm.fields.items())
        if field not in RESERVED_FIELDS and field not in LIST_FIELDS and value is not None
        if (text := fact(field, str(value).strip()))
        if (typed := lone_value(field, text)) is not None
    }
    canonical = filter(identifiers.is_valid, map(identifiers.normalised, firm.identifiers))
    known = tuple(sorted(dict.fromkeys(i for i in canonical if ":" in i), key=_preference))
    name, *others = (
        " ".join(text.split())[:MAX_ID_CHARACTERS] for text in (firm.name, *firm.aliases)
    )
    aliases = tuple(dict.fromkeys(other for other in others if other and other != name))
    country = fields.get("country", "")
    if pointer:
        mention = Mention(Use.FILL, *pointer[1:7], aliases, fetched_from=source)
        return mention._replace(new_name=name, new_identifiers=known, new_country=country), fields
    if not known and (not name or is_placeholder(name)):
        return None
    return Mention(use, "", "", name, known, country, False, aliases, fetched_from=source), fields


def pointers_to(
    store: Store, sources: Iterable[Source], ids: Collection[str]
) -> dict[str, Mention]:
    """For each id, a mention that goes on meaning its firm under any later id."""
    if not ids:
        return {}
    current = {id_: id_ for id_ in firms.all_ids(store).intersection(ids)}
    if len(current) < len(ids):
        directory = facts.read_directory(store)
        current = {id_: firm for id_ in ids if (firm := directory.find_by_id(id_))}
    stored = StoredMentions(sources)
    unmentioned = firms.read(store, [f for f in current.values() if f not in stored.of_firm])
    # A firm may have gone while the fetch ran. Then the fill waits for it.
    pointers = {id_: Mention(Use.FILL, id_) for id_ in ids}
    for id_, firm in current.items():
        is_from_cypher = firm in unmentioned
        pointers[id_] = (
            fixed_mention(unmentioned[firm])[0] if is_from_cypher else stored.pointer(firm, id_)
        )
    return pointers


class StoredMentions:
    """The mentions of each stored firm."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self.of_firm: defaultdict[str | None, list[Mention]] = defaultdict(list)
        self._filled: set[tuple[object, ...]] = set()
        self._merged_in: set[tuple[object, ...]] = set()
        for source in sources:
            for _, position, mention in source.members():
                if mention.use.makes_firm:
                    self.of_firm[source.firms[position]].append(mention)
                elif mention.use is Use.FILL:
                    self._filled.add(mention.identity)
                elif mention.use is Use.MERGE and position % 2:
                    self._merged_in.add(mention.identity)

    def pointer(self, firm: str, called: str) -> Mention:
        """The user's own mention if there is one, and that which earlier fills point to.

        Were they to point to two, a firm that a fetch had made of both would fall apart.
        """
        mentions = self.of_firm[firm]
        if called == firm:
            mentions = [m for m in mentions if m.identity not in self._merged_in] or mentions
        own = [m for m in mentions if not m.fetched_from]
        # A cell such as a ticker finds a fetched firm only while it has no fill of its own.
        if all(m.text and m.identity not in self._filled for m in own):
            own = [m for m in mentions if m.fetched_from and m.identifiers] or own
        mentions = own or mentions
        mentions = [m for m in mentions if m.identity in self._filled] or mentions
        return best_mention(firm, mentions, called.casefold())


def _preference(identifier: str) -> int:
    """The first identifier of a new firm is its id."""
    scheme = identifier.partition(":")[0]
    schemes = identifiers.SCHEMES
    return schemes.index(scheme) if scheme in schemes else len(schemes)
