"""Entity resolution: which firm a row means, and which matches are doubtful enough to review.

Ids and identifiers decide first, then names. A near or ambiguous name makes a new firm, and a
question for review.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.ingest.near_names import near_name_pairs
from firmgraph.names import identifiers
from firmgraph.names.directory import AmbiguousError, Directory
from firmgraph.names.keys import any_names_similar, name_key
from firmgraph.names.placeholders import is_placeholder

MAX_QUESTIONS_PER_FIRM = 5

# From the id of each firm that a new firm may be the same as, to the reason shown in the review.
PossibleMatches = dict[str, str]


class Matcher:
    """Matches rows to the firms in a directory, and adds the new ones to it.

    It lasts for one `ingest`, whose files are taken to mean the same firm by the same id.
    """

    def __init__(self, directory: Directory, contested: Iterable[str]) -> None:
        self.directory = directory
        # The new firms that the store does not have yet.
        self.unstored: dict[str, PossibleMatches] = {}
        # From a firm's provisional id (its name or an identifier) to the id that a table gives it.
        self.renamed: dict[str, str] = {}
        # Ids that two firms have come with, and that wait for a review.
        self._contested_ids = set(contested)
        # From an id in this ingest's tables of firms to the id of the firm that it matched.
        self._firm_by_table_id: dict[str, str] = {}
        # Ids that those tables use for more than one firm.
        self._ambiguous_table_ids: set[str] = set()
        # The firms that the current table of firms has listed so far.
        self._in_this_table: set[str] = set()

    def next_table(self) -> None:
        """Forgets what is tracked for one table at a time."""
        self._in_this_table = set()
        self.renamed = {}

    def match_link_end(self, reference: FirmReference) -> tuple[str, dict[str, Any]]:
        """Matches one end of a link. Returns the firm's id, and the fields that the row adds."""
        if reference.text:
            if not reference.identifiers:
                return self._match_text(reference.text), {}
            if reference.text.isdigit() or self.directory.find_by_id(reference.text):
                reference = reference._replace(id=reference.text)
            else:
                reference = reference._replace(name=reference.text)
        if reference.name and is_placeholder(reference.name) and not self._match_by_id(reference):
            if not self.directory.with_identifiers(reference.identifiers):
                raise ValueError(f"{reference.name!r} stands for no firm")
            reference = reference._replace(name="")
        id_ = self._match_by_id(reference)
        if not id_:
            match, possible_matches = self._match_by_identifiers_or_name(reference)
            id_ = match or self._add_firm(reference, possible_matches)
        return id_, self._enrich_firm(id_, reference.name, reference.identifiers)

    def match_firm_row(
        self, reference: FirmReference, fields: dict[str, Any]
    ) -> tuple[str, dict[str, Any]]:
        """Matches a row of a table of firms. Returns the firm's id, and the fields to store."""
        reference = reference._replace(
            identifiers=(*reference.identifiers, *fields.get("identifiers", ()))
        )
        if not reference.id and is_placeholder(reference.name) and not reference.identifiers:
            raise ValueError(f"{reference.name!r} stands for no firm")
        aliases = fields.get("aliases", [])
        id_ = self._match_by_id(reference, aliases)
        overwrites_name = True
        if not id_:
            match, possible_matches = self._match_by_identifiers_or_name(reference, aliases)
            if match and reference.id:
                match = self._reconcile_ids(match, reference, possible_matches)
            id_ = match or self._add_firm(reference, possible_matches)
            overwrites_name = not match or id_ == reference.id
        if reference.id and reference.id != id_ and reference.id not in self.directory.firms:
            other_id = identifiers.identifier(identifiers.OTHER_ID, reference.id)
            reference = reference._replace(identifiers=(*reference.identifiers, other_id))

        to_store = fields | self._enrich_firm(id_, reference.name, reference.identifiers, aliases)
        if overwrites_name and reference.name:
            to_store["name"] = reference.name
            to_store["aliases"] = aliases
        self._in_this_table.add(id_)
        if reference.id:
            first_match = self._firm_by_table_id.setdefault(reference.id, id_)
            if first_match != id_:
                self._ambiguous_table_ids.add(reference.id)
        return id_, {name: value for name, value in to_store.items() if value}

    def add_distinct_firm(self, name: str, profile: str) -> str:
        """Adds a firm without matching it to others of its name, and returns its id."""
        id_ = _disambiguated_id(name, profile) if name in self.directory.firms else name
        if id_ not in self.directory.firms:
            self.directory.add(Firm(id_, name))
            self.unstored[id_] = {}
        return id_

    def questions(self, new: Iterable[str]) -> Iterator[tuple[str, str, str]]:
        """(new firm, firm that it may be, reason) for each match to review.

        A table of firms is taken to list each firm once, so its firms are never offered as matches.
        """
        firms = self.directory.firms
        possible_matches = defaultdict(dict, {id_: dict(self.unstored[id_]) for id_ in new})
        if len(self._in_this_table) < len(firms):
            for id_, other in near_name_pairs(self.directory, list(possible_matches)):
                # Two new firms are asked about in one direction only.
                if id_ not in possible_matches.get(other, ()):
                    possible_matches[id_].setdefault(other, "The names are alike.")
        for id_, reasons in possible_matches.items():
            questions = [
                (id_, other, reason)
                for other, reason in reasons.items()
                if other in firms
                and other not in self._in_this_table
                and not identifiers.conflict(firms[id_].identifiers, firms[other].identifiers)
            ]
            yield from questions[:MAX_QUESTIONS_PER_FIRM]

    def _match_text(self, text: str) -> str:
        """The id for a cell that may be an id, an identifier or a name. Adds the firm if new."""
        if text in self._ambiguous_table_ids:
            raise ValueError(f"two of these tables give the id {text!r}; load each source apart")
        if self._firm_by_table_id.get(text) in self.directory.firms:
            return self._firm_by_table_id[text]
        if text in self._contested_ids:
            raise ValueError(f"two firms have had the id {text!r}; answer `firmgraph review` first")
        if text in self.directory.firms:
            return text
        if is_placeholder(text):
            raise ValueError(f"{text!r} stands for no firm")
        try:
            match = self.directory.find(text)
        except AmbiguousError as error:
            possible_matches = dict.fromkeys(error.ids, "The name fits several.")
            return self._add_firm(FirmReference(name=text), possible_matches)
        if match:
            return match
        guesses = [identifiers.identifier(scheme, text) for scheme in ("ticker", "cik", "gvkey")]
        possible_matches = dict.fromkeys(
            self.directory.with_identifiers(guesses), f"{text} may be its identifier."
        )
        return self._add_firm(FirmReference(name=text), possible_matches)

    def _match_by_id(self, reference: FirmReference, aliases: Iterable[str] = ()) -> str | None:
        """The firm that has the row's id, unless their names are unrelated."""
        if not reference.id:
            return None
        directory = self.directory
        names = [reference.name, *aliases]
        holders = (self._firm_by_table_id.get(reference.id), directory.find_by_id(reference.id))
        for holder in holders:
            if not holder or holder not in directory.firms:
                continue
            firm = directory.firms[holder]
            either_nameless = not reference.name or firm.name == firm.id
            if either_nameless or reference.name == firm.name or firm.id in self._in_this_table:
                return firm.id
            if any_names_similar(firm.names, names):
                return firm.id
        if any(holders):
            # An earlier row with this id and name may have become a firm of its own.
            disambiguated = _disambiguated_id(reference.id, reference.name)
            if disambiguated in directory.firms:
                return disambiguated
        # A spreadsheet has taken the id's zeros, but the name shows whose it is.
        lookalike = directory.find_by_number(reference.id)
        if not (lookalike and reference.name):
            return None
        has_the_name = lookalike in directory.ids_with_name(reference.name)
        return lookalike if has_the_name and lookalike not in self._in_this_table else None

    def _match_by_identifiers_or_name(
        self, reference: FirmReference, aliases: Iterable[str] = ()
    ) -> tuple[str | None, PossibleMatches]:
        """The one firm that fits, or None, and the firms to ask about if the row makes a new one.

        Strong identifiers are tried first, then a ticker with a similar name, then the name alone.
        """
        directory = self.directory
        if reference.id and len(self._in_this_table) == len(directory.firms):
            return None, {}
        possible_matches: PossibleMatches = {}
        if reference.id and (holder := directory.find_by_id(reference.id)):
            possible_matches[holder] = f"Both have the id {reference.id}."

        tickers = [i for i in reference.identifiers if i.startswith(f"{identifiers.WEAK_SCHEME}:")]
        ticker_as_id = self._ids_equal_to_values(tickers)
        # An id that is a plain number may equal a ticker by chance.
        same_ticker = directory.with_identifiers(tickers) + [
            i for i in ticker_as_id if not i.isdigit()
        ]
        possible_matches |= dict.fromkeys(same_ticker + ticker_as_id, "They may share a ticker.")

        strong = sorted(set(reference.identifiers) - set(tickers))
        # A link may have brought a firm that has nothing but its ISIN or LEI.
        isins_and_leis = [i for i in reference.identifiers if i.startswith(("isin:", "lei:"))]
        by_identifier = directory.with_identifiers(strong) + self._ids_equal_to_values(
            isins_and_leis
        )
        names = [reference.name, *aliases]
        by_ticker = [id_ for id_ in same_ticker if self._may_be_called(id_, names)]
        by_name = directory.ids_with_name(reference.name) if reference.name else []

        for ids in (by_identifier, by_ticker, by_name):
            candidates = [
                id_
                for id_ in dict.fromkeys(ids)
                if not (reference.id and id_ in self._in_this_table)
                and not identifiers.conflict(
                    reference.identifiers, directory.firms[id_].identifiers
                )
            ]
            if len(candidates) > 1:
                named = [
                    id_ for id_ in candidates if id_ in directory.ids_with_name(reference.name)
                ]
                if len(named) != 1:
                    return None, possible_matches | dict.fromkeys(candidates, "Several firms fit.")
                candidates = named
            if candidates:
                return candidates[0], possible_matches
        return None, possible_matches

    def _ids_equal_to_values(self, given: list[str]) -> list[str]:
        """The firms whose id is one of these identifiers without its scheme."""
        values = [identifier.partition(":")[2] for identifier in given]
        return [value for value in values if value in self.directory.firms]

    def _may_be_called(self, id_: str, names: list[str]) -> bool:
        """Whether a row's name and aliases are similar to the firm's, or either has no name."""
        firm = self.directory.firms[id_]
        return not names[0] or _is_nameless(firm) or any_names_similar(firm.names, names)

    def _reconcile_ids(
        self, match: str, reference: FirmReference, possible_matches: PossibleMatches
    ) -> str | None:
        """The id to use for a row that matches a firm with another id. None makes a new firm.

        A table's ids are kept as given, so a firm with a provisional id takes the row's. A name
        alone does not merge two firms with ids: the match is added to `possible_matches` instead.
        """
        firm = self.directory.firms[match]
        has_provisional_id = firm.id == firm.name or firm.id in firm.identifiers
        if has_provisional_id and not firm.profiles and reference.id not in self.directory.firms:
            self.renamed[firm.id] = reference.id
            del self.directory.firms[firm.id]
            self.directory.add(replace(firm, id=reference.id))
            return reference.id
        if set(reference.identifiers) & set(map(identifiers.normalised, firm.identifiers)):
            return match
        possible_matches[match] = "They have the same name."
        return None

    def _add_firm(self, reference: FirmReference, possible_matches: PossibleMatches) -> str:
        """Adds a firm and returns its id: the row's id, else its first identifier, else name."""
        id_ = reference.id or next(iter(reference.identifiers), reference.name)
        if self.directory.find_by_id(id_):
            id_ = _disambiguated_id(id_, reference.name)
        if id_ not in self.directory.firms:
            self.directory.add(Firm(id_, reference.name or id_, identifiers=reference.identifiers))
            self.unstored[id_] = possible_matches
        return id_

    def _enrich_firm(
        self, id_: str, name: str, row_identifiers: tuple[str, ...], aliases: Iterable[str] = ()
    ) -> dict[str, Any]:
        """Adds a row's names and identifiers to the directory. Returns them as fields to store."""
        firm = self.directory.firms[id_]
        fields: dict[str, Any] = {}
        row_aliases = list(aliases)
        if name and name != firm.name:
            if _is_nameless(firm):
                fields["name"] = name
            elif name_key(name).core != name_key(firm.name).core:
                row_aliases.append(name)
        if fields or row_aliases or row_identifiers != firm.identifiers:
            enriched = replace(
                firm,
                name=fields.get("name", firm.name),
                aliases=tuple(dict.fromkeys([*firm.aliases, *row_aliases])),
                identifiers=tuple(dict.fromkeys([*firm.identifiers, *row_identifiers])),
            )
            if enriched != firm:
                self.directory.add(enriched)
        if row_aliases:
            fields["aliases"] = row_aliases
        if row_identifiers:
            fields["identifiers"] = list(dict.fromkeys(row_identifiers))
        return fields


def _is_nameless(firm: Firm) -> bool:
    """Whether the firm's name is only an identifier or a number that stands in for one."""
    return firm.name == firm.id and (firm.id in firm.identifiers or firm.id.isdigit())


def _disambiguated_id(id_: str, name: str) -> str:
    """An id for a second firm that comes with a taken one: the id, and a hash of the name."""
    return f"{id_} #{hashlib.sha256(name_key(name).core.encode()).hexdigest()[:6]}"
