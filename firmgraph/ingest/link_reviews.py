"""Links that were read from filings, as reviews. None that an analyst has rejected comes back."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product

from firmgraph.domain.evidence import SOURCE, precedence
from firmgraph.domain.findings import FoundFirm, FoundLink
from firmgraph.domain.firms import FirmReference
from firmgraph.domain.relations import MATCH
from firmgraph.graph import facts, reviews
from firmgraph.graph.reviews import Review
from firmgraph.graph.store import Row, Store
from firmgraph.names.directory import Directory
from firmgraph.names.keys import name_key
from firmgraph.names.lookup import find_firm


def queue_links(
    store: Store,
    source: str,
    links: Sequence[FoundLink],
    ids: Mapping[FoundFirm, str],
    import_id: str | None = None,
) -> list[str]:
    """Adds a review for each link, and returns the ids of those that wait for an answer.

    `ids` has the graph's id of the firms that have one. A review that waits already gets the later
    filing's evidence. Undoing the import `import_id` deletes the reviews that no other has.
    """
    best: dict[str, tuple[Review, Row]] = {}
    if unknown := {end for link in links for end in link[1:3] if not (end.id or end in ids)}:
        # Such a firm may have come into the graph with the same fetch.
        directory = facts.read_directory(store)
        ids = {end: id_ for end in unknown if (id_ := _matched(directory, end))} | dict(ids)
    wanted = without_rejected(store, links, ids)
    for link in sorted(wanted, key=lambda link: precedence(link.fields)):
        question, fields = _review(source, link, ids)
        if question.firm_a != question.firm_b:
            best[question.id] = question, fields
    stored = reviews.read_reviews(store, list(best))
    answered = reviews.read_decisions(store, list(best))
    questions = {
        question: fields
        for id_, (question, fields) in best.items()
        if id_ not in answered and precedence(fields) >= precedence(stored.get(id_, {}))
    }
    reviews.put_link_reviews(store, questions, import_id)
    return [row["review"] for row in reviews.open_reviews(store) if row["review"] in best]


def withdraw_links(store: Store, links: Sequence[FoundLink], ids: Mapping[FoundFirm, str]) -> None:
    """Deletes the reviews that still ask about these loaded links by the name of a new firm."""
    outdated = set()
    for relation, first, second, _ in links:
        ends = first, second
        known = tuple(ids.get(end, end.name) for end in ends)
        spellings = product(*({id_, end.name} for id_, end in zip(known, ends, strict=True)))
        outdated |= {Review(relation.value, *pair).id for pair in spellings if pair != known}
    reviews.delete_unanswered(store, sorted(outdated))


def without_rejected(
    store: Store, links: Sequence[FoundLink], ids: Mapping[FoundFirm, str] | None = None
) -> list[FoundLink]:
    """The links, but for those that an analyst has rejected, under an id or under a name."""
    decisions = reviews.list_decisions(store)
    rejections = [d for d in decisions if not d["accepted"] and d["kind"] != MATCH]
    if not (rejections and links):
        return list(links)
    directory = facts.read_directory(store)

    @cache
    def key_of(text: str) -> str:
        """A rejection's end, which may be a name that has since become a firm's."""
        return find_firm(directory, FirmReference(text)) or _as_key(text)

    @cache
    def keys_of(firm: FoundFirm) -> set[str]:
        id_ = (ids or {}).get(firm) or firm.id or _matched(directory, firm)
        return {*map(_as_key, (firm.name, *firm.aliases)), *filter(None, [id_])}

    rejected = {Review(d["kind"], key_of(d["firm_a"]), key_of(d["firm_b"])).id for d in rejections}
    return [
        link
        for link in links
        if rejected.isdisjoint(
            Review(link.relation.value, a, b).id
            for a, b in product(keys_of(link.first), keys_of(link.second))
        )
    ]


def _matched(directory: Directory, firm: FoundFirm) -> str | None:
    return find_firm(directory, FirmReference(name=firm.name, identifiers=firm.identifiers))


def _as_key(name: str) -> str:
    """A name without its legal form, as text that is no id."""
    return f"\0{name_key(name).core or name}"


def _review(source: str, link: FoundLink, ids: Mapping[FoundFirm, str]) -> tuple[Review, Row]:
    fields = {name: value for name, value in link.fields.items() if value is not None}
    fields.setdefault(SOURCE, source)
    ends = []
    for firm, field in zip((link.first, link.second), reviews.IDENTIFIER_FIELDS, strict=True):
        id_ = ids.get(firm) or firm.id
        ends.append(id_ or firm.name)
        if not id_ and firm.identifiers:
            fields[field] = "|".join(firm.identifiers)
    quote, filing = fields.get("quote", ""), fields.get("filing", source)
    return Review(link.relation.value, ends[0], ends[1], quote, filing), fields
