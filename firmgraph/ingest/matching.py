"""One firm, one node: which firm a row means, and what is doubtful enough to ask about.

Identifiers decide first, then names. A near or ambiguous name makes a new firm and a question.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from firmgraph.domain.firms import Firm
from firmgraph.ingest.near_names import near_firms
from firmgraph.ingest.records import FirmReference
from firmgraph.names import identifiers
from firmgraph.names.directory import AmbiguousError, Directory
from firmgraph.names.keys import any_names_similar, name_key
from firmgraph.names.placeholders import is_placeholder

MAX_QUESTIONS_PER_FIRM = 5


class Matcher:
    """It lasts for one `ingest`, whose files are taken to mean the same firm by the same id."""

    def __init__(self, directory: Directory, contested: Iterable[str]) -> None:
        self.directory = directory
        # Firms that the store does not have yet, each with the firms that it may be, and why.
        self.unstored: dict[str, dict[str, str]] = {}
        # From the id that a firm was given for want of one, to the id that a table now gives it.
        self.renamed: dict[str, str] = {}
        self._contested = set(contested)
        self._meant: dict[str, str] = {}
        self._meant_twice: set[str] = set()
        self._listed: set[str] = set()

    def next_table(self) -> None:
        self._listed, self.renamed = set(), {}

    def of_link(self, party: FirmReference) -> tuple[str, dict[str, Any]]:
        """The firm's id, and what the row adds to what is known of it."""
        if party.text and not party.identifiers:
            return self._of_text(party.text), {}
        if party.text:
            is_id = party.text.isdigit() or self.directory.with_id(party.text)
            party = party._replace(**{"id" if is_id else "name": party.text})  # type: ignore[arg-type]
        if party.name and is_placeholder(party.name) and not self._same_id(party):
            if not self.directory.identified(party.identifiers):
                raise ValueError(f"{party.name!r} stands for no firm")
            party = party._replace(name="")
        if not (id_ := self._same_id(party)):
            found, doubts = self._otherwise(party)
            id_ = found or self._new(party, doubts)
        return id_, self._learn(id_, party.name, party.identifiers)

    def of_firm(self, party: FirmReference, fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """The id for a row of a table of firms, and the fields to store."""
        party = party._replace(identifiers=(*party.identifiers, *fields.get("identifiers", ())))
        if not party.id and is_placeholder(party.name) and not party.identifiers:
            raise ValueError(f"{party.name!r} stands for no firm")
        aliases = fields.get("aliases", [])
        id_ = self._same_id(party, aliases)
        takes_name = True
        if not id_:
            found, doubts = self._otherwise(party, aliases)
            if found and party.id:
                found = self._with_given_id(found, party, doubts)
            id_ = found or self._new(party, doubts)
            takes_name = not found or id_ == party.id
        if party.id and party.id != id_ and party.id not in self.directory.firms:
            other = identifiers.identifier(identifiers.OTHER_ID, party.id)
            party = party._replace(identifiers=(*party.identifiers, other))
        stated = fields | self._learn(id_, party.name, party.identifiers, aliases)
        if takes_name and party.name:
            stated["name"] = party.name
            stated |= {"aliases": aliases}
        self._listed.add(id_)
        if party.id and self._meant.setdefault(party.id, id_) != id_:
            self._meant_twice.add(party.id)
        return id_, {name: value for name, value in stated.items() if value}

    def apart(self, name: str, profile: str) -> str:
        """A new firm, whoever else has its name."""
        id_ = _told_apart(name, profile) if name in self.directory.firms else name
        if id_ not in self.directory.firms:
            self.directory.add(Firm(id_, name))
            self.unstored[id_] = {}
        return id_

    def questions(self, new: Iterable[str]) -> Iterator[tuple[str, str, str]]:
        """Each new firm with a firm that it may be, and why. One list of firms names each once."""
        doubts = defaultdict(dict, {id_: dict(self.unstored[id_]) for id_ in new})
        if len(self._listed) < len(self.directory.firms):
            for id_, other in near_firms(self.directory, list(doubts)):
                if id_ not in doubts.get(other, ()):
                    doubts[id_].setdefault(other, "The names are alike.")
        firms = self.directory.firms
        for id_, others in doubts.items():
            possible = [
                (id_, other, why)
                for other, why in others.items()
                if other in firms
                and other not in self._listed
                and not identifiers.conflict(firms[id_].identifiers, firms[other].identifiers)
            ]
            yield from possible[:MAX_QUESTIONS_PER_FIRM]

    def _of_text(self, text: str) -> str:
        if text in self._meant_twice:
            raise ValueError(f"two of these tables give the id {text!r}; load each source apart")
        if self._meant.get(text) in self.directory.firms:
            return self._meant[text]
        if text in self._contested:
            raise ValueError(f"two firms have had the id {text!r}; answer `firmgraph review` first")
        if text in self.directory.firms:
            return text
        if is_placeholder(text):
            raise ValueError(f"{text!r} stands for no firm")
        try:
            found = self.directory.find(text)
        except AmbiguousError as error:
            return self._new(
                FirmReference(name=text), dict.fromkeys(error.ids, "The name fits several.")
            )
        if found:
            return found
        numbered = [identifiers.identifier(scheme, text) for scheme in ("ticker", "cik", "gvkey")]
        doubts = dict.fromkeys(
            self.directory.identified(numbered), f"{text} may be its identifier."
        )
        return self._new(FirmReference(name=text), doubts)

    def _same_id(self, party: FirmReference, aliases: Iterable[str] = ()) -> str | None:
        if not party.id:
            return None
        directory, names = self.directory, [party.name, *aliases]
        holders = (self._meant.get(party.id), directory.with_id(party.id))
        for firm in (directory.firms[id_] for id_ in holders if id_ and id_ in directory.firms):
            nameless = not party.name or firm.name == firm.id
            if nameless or party.name == firm.name or firm.id in self._listed:
                return firm.id
            if any_names_similar(firm.names, names):
                return firm.id
        if any(holders) and (other := _told_apart(party.id, party.name)) in directory.firms:
            return other
        # A spreadsheet has taken the id's zeros, but the name shows whose it is.
        lookalike = directory.with_number(party.id)
        named = lookalike and party.name and lookalike in directory.named(party.name)
        return lookalike if named and lookalike not in self._listed else None

    def _otherwise(
        self, party: FirmReference, aliases: Iterable[str] = ()
    ) -> tuple[str | None, dict[str, str]]:
        """By identifiers, then by name. Gives the one firm that fits, or those that may."""
        directory, doubts = self.directory, {}
        if party.id and len(self._listed) == len(directory.firms):
            return None, {}
        if holder := party.id and directory.with_id(party.id):
            doubts[holder] = f"Both have the id {party.id}."
        weak = [i for i in party.identifiers if i.startswith(f"{identifiers.WEAK}:")]
        tickers = [i.partition(":")[2] for i in weak]
        as_ids = [ticker for ticker in tickers if ticker in directory.firms]
        sharing = directory.identified(weak) + [t for t in as_ids if not t.isdigit()]
        doubts |= dict.fromkeys(sharing + as_ids, "They may share a ticker.")
        # A link may have brought a firm that has nothing but its ISIN or LEI.
        bare = (i.partition(":")[2] for i in party.identifiers if i.startswith(("isin:", "lei:")))
        names, known_as = [party.name, *aliases], [id_ for id_ in bare if id_ in directory.firms]
        for found in (
            directory.identified(sorted(set(party.identifiers) - set(weak))) + known_as,
            [i for i in sharing if self._may_be_called(i, names)],
            directory.named(party.name) if party.name else [],
        ):
            possible = [
                id_
                for id_ in dict.fromkeys(found)
                if not (party.id and id_ in self._listed)
                and not identifiers.conflict(party.identifiers, directory.firms[id_].identifiers)
            ]
            if len(possible) > 1:
                named = [id_ for id_ in possible if id_ in directory.named(party.name)]
                if len(named) != 1:
                    return None, doubts | dict.fromkeys(possible, "Several firms fit.")
                possible = named
            if possible:
                return possible[0], doubts
        return None, doubts

    def _may_be_called(self, id_: str, names: list[str]) -> bool:
        firm = self.directory.firms[id_]
        return not names[0] or _is_nameless(firm) or any_names_similar(firm.names, names)

    def _with_given_id(
        self, found: str, party: FirmReference, doubts: dict[str, str]
    ) -> str | None:
        """A table's ids are kept as given, and a name alone does not merge two firms with ids."""
        firm = self.directory.firms[found]
        makeshift = firm.id == firm.name or firm.id in firm.identifiers
        if makeshift and not firm.profiles and party.id not in self.directory.firms:
            self.renamed[firm.id] = party.id
            self.directory.add(replace(self.directory.firms.pop(firm.id), id=party.id))
            return party.id
        if set(party.identifiers) & set(map(identifiers.normalised, firm.identifiers)):
            return found
        doubts[found] = "They have the same name."
        return None

    def _new(self, party: FirmReference, doubts: dict[str, str]) -> str:
        id_ = party.id or next(iter(party.identifiers), party.name)
        if self.directory.with_id(id_):
            id_ = _told_apart(id_, party.name)
        if id_ not in self.directory.firms:
            self.directory.add(Firm(id_, party.name or id_, identifiers=party.identifiers))
            self.unstored[id_] = doubts
        return id_

    def _learn(
        self, id_: str, name: str, given: tuple[str, ...], aliases: Iterable[str] = ()
    ) -> dict[str, Any]:
        firm, stated = self.directory.firms[id_], dict[str, Any]()
        others = list(aliases)
        if name and name != firm.name:
            if _is_nameless(firm):
                stated["name"] = name
            elif name_key(name).core != name_key(firm.name).core:
                others.append(name)
        grown = firm
        if stated or others or given != firm.identifiers:
            grown = replace(
                firm,
                name=stated.get("name", firm.name),
                aliases=tuple(dict.fromkeys([*firm.aliases, *others])),
                identifiers=tuple(dict.fromkeys([*firm.identifiers, *given])),
            )
        if grown != firm:
            self.directory.add(grown)
        lists = {"aliases": others, "identifiers": list(dict.fromkeys(given))}
        return stated | {field: values for field, values in lists.items() if values}


def _is_nameless(firm: Firm) -> bool:
    return firm.name == firm.id and (firm.id in firm.identifiers or firm.id.isdigit())


def _told_apart(id_: str, name: str) -> str:
    return f"{id_} #{hashlib.sha256(name_key(name).core.encode()).hexdigest()[:6]}"
