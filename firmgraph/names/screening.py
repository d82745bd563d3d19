"""Which entries of a watch list a firm is, or may be.

The matcher says what is a match. A miss costs more here than a needless question, so whatever it
doubts or refuses, and any name that is nearly an entry's, is a near match.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.domain.watch import Entry, Match, Status
from firmgraph.names import identifiers, ledger
from firmgraph.names.agreement import is_same_word
from firmgraph.names.countries import country_code
from firmgraph.names.directory import Directory
from firmgraph.names.keys import name_key
from firmgraph.names.language import HAN_CHARACTER
from firmgraph.names.matcher import match_firm
from firmgraph.names.typos import TypoIndex
from firmgraph.names.words import is_everyday, is_place

# Raise it with any change to what matches, so that stored graphs are screened again.
RULES_VERSION = 1
# Lists give acronyms as aliases, and many firms share each.
MAX_ACRONYM = 4
MIN_INITIALS = 4
MIN_TYPO_LENGTH = 5
LETTERS_PER_FURTHER_TYPO = 7
# A city, a parent or a legal form may stand before a name, as in "Hangzhou Hikvision".
MAX_WORDS_BEFORE = 3
MAX_WORDS = 12

Words = tuple[str, ...]


class EntryIndex:
    """A list's entries, ready for screening. A firm's result depends on no other firm."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = {entry.id: entry for entry in entries}
        self._directory = Directory(
            Firm(entry.id, "", identifiers=entry.identifiers) for entry in self.entries.values()
        )
        self._by_text: defaultdict[str, list[str]] = defaultdict(list)
        self._by_words: defaultdict[Words, list[str]] = defaultdict(list)
        for entry in self.entries.values():
            self._by_text[entry.name].append(entry.id)
            for name in filter(None, (entry.name, *entry.aliases)):
                self._by_words[_words(name)].append(entry.id)
        # From each key under which a near name is looked for, to the words of those names.
        self._names: defaultdict[tuple[str, str], list[Words]] = defaultdict(list)
        for words in self._by_words:
            for key in _keys(words):
                self._names[key].append(words)
        self._typos = TypoIndex(key for kind, key in self._names if kind == "whole")

    def screen(self, firm: Firm) -> list[Match]:
        """The firm's matches and near matches."""
        # From each entry to why it is near, should the matcher not take it or give a reason.
        candidates = dict.fromkeys(self._sharing_identifiers(firm), "")
        for name in firm.names:
            for words, reason in self._near_names(_words(name)):
                for id_ in self._by_words[words]:
                    candidates[id_] = candidates.get(id_) or reason
        for text in (firm.id, *(written.partition(":")[2] for written in firm.identifiers)):
            for id_ in self._by_text.get(text, ()):
                candidates[id_] = candidates.get(id_) or "The entry's name is its id or ticker."
        if not candidates:
            return []
        directory = Directory([firm])
        judged = (_judge(directory, firm, self.entries[i], near) for i, near in candidates.items())
        return [match for match in judged if match]

    def _sharing_identifiers(self, firm: Firm) -> list[str]:
        given = [*map(identifiers.normalised, firm.identifiers), f"id:{firm.id}"]
        given += identifiers.possible_identifiers(firm.id)
        tickers = identifiers.values_in("ticker", given)
        return [
            *self._directory.with_identifiers(given),
            *self._directory.with_issuers(given),
            *self._directory.with_ticker_stems([*tickers, firm.id]),
        ]

    def _near_names(self, words: Words) -> Iterator[tuple[Words, str]]:
        """The entries' names that are like this one, the likest first, each with how it is."""

        def named(kind: str, key: str) -> list[Words]:
            return self._names.get((kind, key), [])

        joined = "".join(words)
        for other in named("whole", joined):
            yield other, "The names agree, but a legal form, an addition or an identifier differs."
        for other in named("sorted", " ".join(sorted(words))):
            yield other, "The names have the same words in another order."
        for spelling, edits in self._typos.near(joined).items():
            for other in named("whole", spelling):
                if _may_be_misspelled(words, other, edits):
                    yield other, "The names are spelled nearly alike."
        for other in named("outline", _outline(words)):
            if all(map(is_same_word, words, other)):
                yield other, "One name abbreviates the other."
        for other in named("part", joined):
            if ledger.extends(other, words) or _is_telling_part(words, other):
                yield other, "The entry's name contains the firm's."
        for part in _parts(words):
            for other in named("whole", part):
                if _is_telling_part(other, words):
                    yield other, "The firm's name contains the entry's."
        for other in named("initials", joined):
            yield other, "The firm's name is the entry's initials."
        for initials in _initials(words):
            for other in named("whole", initials):
                yield other, "The entry's name is the firm's initials."


def _judge(directory: Directory, firm: Firm, entry: Entry, near_because: str) -> Match | None:
    """The matcher's verdict on one pair. `directory` holds the firm alone."""

    def verdict(status: Status, reason: str) -> Match:
        return Match(entry.id, firm.id, status, reason, status)

    # An entry has a country for each of its addresses, and any of them will do.
    own = [name for name in entry.countries if country_code(name) == country_code(firm.country)]
    fields = tuple(("country", name) for name in (own or entry.countries)[:1])
    reference = FirmReference("", "", entry.name, entry.identifiers, fields)
    if any(map(directory.find_by_id, identifiers.values_in("id", entry.identifiers))):
        return verdict(Status.MATCH, "They share an id.")
    found = match_firm(directory, reference)
    if found.id:
        article = "an" if found.evidence == "identifier" else "a"
        return verdict(Status.MATCH, f"They share {article} {found.evidence}.")
    # One at a time, since the matcher lets a spelled-out alias stand in for a bare one.
    cores = {name_key(name).core for name in firm.names}
    doubt = found.doubts.get(firm.id)
    for alias in entry.aliases:
        if (core := name_key(alias).core) in cores:
            found = match_firm(directory, reference._replace(name=alias))
            if found.id and len(core) <= MAX_ACRONYM and core.isascii():
                doubt = f"The entry has the alias {alias}, which is too short to be sure of."
            elif found.id:
                return verdict(Status.MATCH, f"The entry has the alias {alias}.")
            doubt = doubt or found.doubts.get(firm.id)
    reason = doubt or near_because
    return verdict(Status.NEAR, reason) if reason else None


def _words(name: str) -> Words:
    return ledger.words(ledger.without_annotations(name))


def _keys(words: Words) -> Iterator[tuple[str, str]]:
    yield "whole", "".join(words)
    if len(words) > 1:
        yield "sorted", " ".join(sorted(words))
        yield "outline", _outline(words)
        yield from (("part", part) for part in _parts(words))
        yield from (("initials", initials) for initials in _initials(words))


def _outline(words: Words) -> str:
    """The first word and the other words' initials, which abbreviating leaves as they are."""
    return " ".join([words[0], *(word[0] for word in words[1:])])


def _parts(words: Words) -> Iterator[str]:
    """Each run of words that may be a name within this one."""
    for start in range(min(len(words), MAX_WORDS_BEFORE + 1)):
        for end in range(start + 1, min(len(words), MAX_WORDS) + 1):
            if end - start < len(words):
                yield "".join(words[start:end])


def _initials(words: Words) -> list[str]:
    """With and without a C for the legal form, as in SMIC."""
    letters = "".join(word[0] for word in words)
    return [text for text in (letters, f"{letters}c") if len(text) >= MIN_INITIALS]


def _may_be_misspelled(words: Words, other: Words, edits: int) -> bool:
    """Only the words that differ earn further typos, or "Industries" would join any initials."""
    pairs = ((words, other), (other, words))
    differing = min(sum(len(word) for word in own if word not in rest) for own, rest in pairs)
    is_long = max(len("".join(words)), len("".join(other))) >= MIN_TYPO_LENGTH
    return is_long and edits <= 1 + differing // LETTERS_PER_FURTHER_TYPO


def _is_telling_part(part: Words, whole: Words) -> bool:
    """Whether a name within another suggests one firm or group. "Global" does not, "ZTE" does."""
    joined = "".join(part)
    if HAN_CHARACTER.search(joined):
        return len(joined) > 1 and not is_everyday(joined)
    if ledger.adds_general_words(whole, part):
        return True
    if "".join(whole).startswith(joined):
        return len(joined) > 2 and (len(part) > 1 or not (is_everyday(joined) or is_place(joined)))
    return not ledger.is_generic(" ".join(part)) or len(part) > 2
