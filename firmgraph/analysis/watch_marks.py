"""Keeping the matches between watch lists and the graph's firms up to date.

Whatever reads them calls `current_lists` first, so no kind of change to the graph can be missed.
"""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache

from firmgraph.domain.firms import Firm
from firmgraph.domain.watch import Decision, Match, Status
from firmgraph.errors import InputError
from firmgraph.graph import facts, watch_lists
from firmgraph.graph.store import Row, Store
from firmgraph.ingest.watch_entries import ListContents, describe_passed_over
from firmgraph.names.directory import Directory
from firmgraph.names.screening import RULES_VERSION, EntryIndex
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.runtime.progress import progress
from firmgraph.tables.sheet import listed

DIGEST_BYTES = 8


def add_list(store: Store, name: str, file: str, contents: ListContents, replace: bool) -> None:
    """Store a list, and screen the graph against it. An earlier one counts until this is whole."""
    with infrequent_gc(), store.lock(watch_lists.LOCK):
        if name in watch_lists.read_lists(store) and not replace:
            raise InputError(f"There is a watch list {name!r} already; give --replace to renew it.")
        properties = {
            "version": uuid.uuid4().hex,
            "file": file,
            "loaded": datetime.now(UTC).replace(microsecond=0),
            "entries": len(contents.entries),
            "passed_over": contents.passed_over.total(),
            "notes": " ".join(
                [describe_passed_over(contents.passed_over), *contents.notes]
            ).strip(),
            "revision": _revision(store),
        }
        watch_lists.add_entries(store, name, str(properties["version"]), contents.entries)
        decided = {decision[:2] for decision in watch_lists.read_decisions(store, name)}
        restored = [decision for decision in contents.decisions if decision[:2] not in decided]
        watch_lists.replace_decisions(store, name, [], restored)
        directory = facts.read_directory(store)
        found = _screen(EntryIndex(contents.entries), directory.firms.values())
        _publish(store, name, properties, directory, found)
        watch_lists.delete_unused_entries(store)


def remove_list(store: Store, name: str) -> None:
    with store.lock(watch_lists.LOCK):
        _chosen(watch_lists.read_lists(store), [name])
        watch_lists.delete_list(store, name)
        watch_lists.delete_unused_entries(store)


def current_lists(store: Store, names: Sequence[str] = (), force: bool = False) -> dict[str, Row]:
    """These lists, or all, once each has screened the firms that are new or have changed.

    `force` compares the firms even if the graph's revision is the same, as after Cypher's edits.
    """
    lists = _chosen(watch_lists.read_lists(store), names)
    revision = _revision(store) if lists else ""
    if stale := [name for name in lists if force or lists[name]["revision"] != revision]:
        with infrequent_gc(), store.lock(watch_lists.LOCK):
            # Another client may have replaced or removed one meanwhile.
            lists = _chosen(watch_lists.read_lists(store), names)
            directory = facts.read_directory(store)
            for name in lists.keys() & stale:
                _refresh(store, lists[name], directory, revision)
    return lists


def decide(
    store: Store, match_ids: Iterable[str], confirmed: bool | None, note: str, author: str
) -> None:
    """Confirm or dismiss matches, or with None take the answers back."""
    pairs = {id_: id_.partition(":")[::2] for id_ in match_ids}
    current_lists(store)
    with store.lock(watch_lists.LOCK):
        list_of = {
            entry.id: name
            for name, properties in watch_lists.read_lists(store).items()
            for entry in watch_lists.read_entries(
                store, properties["version"], [entry for entry, _ in pairs.values()]
            )
        }
        for id_, (entry, firm) in pairs.items():
            if entry not in list_of or not firm:
                raise InputError(
                    f"There is no match {id_!r}; `firmgraph watch matches` lists them."
                )
        directory = facts.read_directory(store)
        for name in set(list_of.values()):
            asked = {pair for pair in pairs.values() if list_of[pair[0]] == name}
            found = {match[:2]: match.found for match in watch_lists.read_matches(store, name)}
            old = [
                decision
                for decision in watch_lists.read_decisions(store, name)
                if any((decision.entry, id_) in asked for id_ in _subjects(decision, directory))
            ]
            new = [
                Decision(
                    entry,
                    firm,
                    directory.firms[firm].name if firm in directory.firms else firm,
                    bool(confirmed),
                    found.get((entry, firm)),
                    note or None,
                    author or None,
                    datetime.now(UTC).isoformat(timespec="milliseconds"),
                )
                for entry, firm in asked
            ]
            watch_lists.replace_decisions(store, name, old, () if confirmed is None else new)
    current_lists(store)


def screen_outsiders(store: Store, watch_list: Row, firms: Sequence[Firm]) -> list[Match]:
    """The matches of firms that the graph lacks. Each has its name as its id."""
    with infrequent_gc():
        found = _screen(_index(store, watch_list["version"]), firms) if firms else []
    answers = {d[:2]: d for d in watch_lists.read_decisions(store, watch_list["name"])}
    return [_with_decision(match, answers.get(match[:2])) for match in found]


def _chosen(lists: dict[str, Row], names: Sequence[str]) -> dict[str, Row]:
    for name in names:
        if name not in lists:
            others = f", only {listed(lists)}" if lists else ""
            raise InputError(f"There is no watch list {name!r}{others}.")
    return {name: lists[name] for name in names} or lists


def _revision(store: Store) -> str:
    return repr((RULES_VERSION, *facts.revision(store)))


@lru_cache(maxsize=4)
def _index(store: Store, version: str) -> EntryIndex:
    return EntryIndex(watch_lists.read_entries(store, version))


def _screen(index: EntryIndex, firms: Iterable[Firm]) -> list[Match]:
    screened = progress("Screening firms", firms, unit="firm")
    return [match for firm in screened for match in index.screen(firm)]


def _digest(firm: Firm) -> bytes:
    """Of all that screening reads of a firm."""
    text = repr((RULES_VERSION, firm.id, firm.names, firm.identifiers, firm.country))
    return hashlib.blake2b(text.encode(), digest_size=DIGEST_BYTES).digest()


def _refresh(store: Store, watch_list: Row, directory: Directory, revision: str) -> None:
    name, version = watch_list["name"], watch_list["version"]
    packed = watch_lists.read_screened(store, name)
    digests = {packed[i : i + DIGEST_BYTES] for i in range(0, len(packed), DIGEST_BYTES)}
    changed = {id_: firm for id_, firm in directory.firms.items() if _digest(firm) not in digests}
    is_same = not changed and len(digests) == len(directory.firms)
    if is_same and watch_list["revision"] == revision:
        return
    found = [
        match
        for match in watch_lists.read_matches(store, name)
        if match.found and match.firm in directory.firms and match.firm not in changed
    ]
    found += _screen(_index(store, version), changed.values()) if changed else []
    _publish(store, name, {"version": version, "revision": revision}, directory, found)


def _publish(
    store: Store, name: str, properties: Row, directory: Directory, found: list[Match]
) -> None:
    """Store what the rules have found, as the analysts' decisions leave it."""
    decisions = watch_lists.read_decisions(store, name)
    entries = watch_lists.read_entries(store, properties["version"], (d.entry for d in decisions))
    listed_ids = {entry.id for entry in entries}
    answers: defaultdict[tuple[str, str], list[Decision]] = defaultdict(list)
    matches = {match[:2]: match for match in found}
    for decision in decisions:
        for id_ in _subjects(decision, directory) if decision.entry in listed_ids else ():
            answers[decision.entry, id_].append(decision)
            if decision.confirmed and id_ in directory.firms:
                # It stays marked under a new name too.
                by_hand = Match(decision.entry, id_, None, "An analyst has paired them.", "")
                matches.setdefault((decision.entry, id_), by_hand)
    decided = [
        # Of two firms that have become one, either may have been confirmed.
        _with_decision(match, max(answers[pair], key=lambda d: d.confirmed, default=None))
        for pair, match in matches.items()
    ]
    screened = b"".join(map(_digest, directory.firms.values()))
    watch_lists.publish(store, name, properties | {"screened": screened}, decided)


def _subjects(decision: Decision, directory: Directory) -> Iterator[str]:
    """The id of the firm that a decision is about, even after a merge or a change of id."""
    if id_ := directory.find_by_id(decision.firm):
        yield id_
        return
    yield decision.firm
    # A merged firm's name is the survivor's alias. Among namesakes, no dismissal is guessed at.
    named = next(directory.tiers_with_name(decision.name))
    yield from named if len(named) == 1 or decision.confirmed else ()


def _with_decision(match: Match, decision: Decision | None) -> Match:
    if decision is None:
        return match._replace(status=match.found or "", note=None)
    if decision.confirmed:
        return match._replace(status=Status.CONFIRMED, note=decision.note)
    # What was dismissed was a near match, and the evidence has since become strong.
    if decision.found == Status.NEAR and match.found == Status.MATCH:
        return match._replace(status=Status.MATCH, note="It was dismissed while only near.")
    return match._replace(status=Status.DISMISSED, note=decision.note)
