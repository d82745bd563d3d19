"""Entity resolution: all mentions, clustered into firms. No I/O.

Mentions are taken from the best identified to the vaguest, and never in the order of loading. So
the same files give the same firms in any order, and leaving out an import is the same as undoing
it. Loading order decides only what a firm is called, so that a stored firm keeps its id. What was
fetched is matched after the user's own mentions, so that it never parts those or makes one vague.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.domain.kinds import Kind
from firmgraph.domain.mentions import Member, Mention, Source, Use
from firmgraph.graph.imports import CORRECTION
from firmgraph.graph.links import EdgeKey, edge_key
from firmgraph.graph.reviews import SAME_ID
from firmgraph.ingest.clusters import (
    Cluster,
    disambiguated_id,
    id_without_table,
    is_table_id,
    other_id,
    tables_of,
    unused_id,
)
from firmgraph.ingest.fetch_matching import FetchMatching, add_fill
from firmgraph.ingest.grouping import (
    best_named_first,
    by_evidence,
    by_related_names,
    listed_order,
    name_vagueness,
    vagueness,
)
from firmgraph.ingest.ids_or_names import ID_OR_NAME, among_names, set_apart_id
from firmgraph.ingest.lone_letters import still_waiting
from firmgraph.ingest.splitting import split_off
from firmgraph.names import identifiers
from firmgraph.names.directory import AmbiguousError, Directory
from firmgraph.names.keys import any_names_similar, name_key
from firmgraph.names.matcher import SEVERAL_FIT, Match, match_firm
from firmgraph.runtime.progress import progress


class Resolution:
    """The firms that the sources' mentions amount to, with the analysts' corrections applied."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self.directory = Directory([])
        self.clusters: dict[str, Cluster] = {}
        # The firms that an analyst has removed, and the links by their kind and key.
        self.removed_firms: dict[Cluster, Source] = {}
        self.removed_links: dict[tuple[Kind, EdgeKey], Source] = {}
        # The corrections that have added each link by hand.
        self.added_links: dict[tuple[Kind, EdgeKey], list[Source]] = {}
        # The pairs that an analyst has told apart.
        self.parted: list[tuple[Cluster, Cluster]] = []
        # From an id in some row to the clusters that have come with it, the oldest first.
        self._holders: dict[str, list[Cluster]] = {}
        self._table_sizes: Counter[str] = Counter()
        # The firms that stand for a cell which is one firm's id and another's name.
        self._set_apart: set[Cluster] = set()

        members = [member for source in sources for member in source.members()]
        pointers = [member for member in members if not member.mention.use.makes_firm]
        pointers.sort(key=lambda member: (member.source.last_load, member.position))
        fills = [member for member in pointers if member.mention.use is Use.FILL]
        self._pointers = [m for m in pointers if m.mention.use not in (Use.SPLIT, Use.FILL)]
        self._pointed_at = {member.mention.identity for member in pointers}
        self._edited_countries: defaultdict[str, list[tuple[object, ...]]] = defaultdict(list)
        for _, _, mention in self._pointers:
            if mention.new_country:
                self._edited_countries[mention.new_country].append(mention.identity)
        self._by_identity: dict[tuple[object, ...], Cluster] = {}

        members = [member for member in members if member.mention.use.makes_firm]
        # The mentions that have no firm, as a letter that they await is not known.
        self.waiting = still_waiting([*members, *fills])
        if waiting := set(self.waiting):
            members = [member for member in members if member not in waiting]
        if fetched := [member for member in members if member.mention.fetched_from]:
            members = [member for member in members if not member.mention.fetched_from]
        with_id, without_id, texts = by_evidence(members)
        groups = [group for id_, of_id in with_id.items() for group in self._split(id_, of_id)]
        groups = self._rejoin_disambiguated(groups)
        groups += [Cluster(id_without_table(same), same) for same in without_id]
        listed: list[Cluster] = []
        unlisted: list[Cluster] = []
        for group in groups:
            (listed if group.has_table_id else unlisted).append(group)
        for group in progress("Matching firms", sorted(listed, key=listed_order), unit="firm"):
            self._place_group(group, has_table_id=True)
        self._follow_pointers()
        for group in progress("Matching firms", sorted(unlisted, key=vagueness), unit="firm"):
            self._place_group(group, has_table_id=False)
        self._choose_ids()
        self._follow_pointers()
        self._place_texts(texts)
        if fetched or fills:
            self._place_fetched(fetched, fills)
        self._apply_splits([member for member in pointers if member.mention.use is Use.SPLIT])
        self._choose_ids()
        self._follow_pointers(last=True)

    def _split(self, id_: str, members: list[Member]) -> list[Cluster]:
        """The firms that have come with one id. There are several if their names are unrelated."""
        groups = [Cluster(id_, members)]
        if len(members) > 1 and len({member.mention.name for member in members} - {""}) > 1:
            groups = by_related_names(id_, members)
        for group in groups:
            if len(group.members) > 1:
                group.members.sort(key=best_named_first)
            group.tables = tables_of(group.members)
        for group in groups[1:]:
            group.id = disambiguated_id(id_, group.members[0].mention.name)
            group.doubts[groups[0]] = f"{SAME_ID} {id_}."
        self._holders[id_] = groups
        return groups

    def _rejoin_disambiguated(self, groups: list[Cluster]) -> list[Cluster]:
        """Joins a group that is given an id such as `1101 #3f9a1c` to the rows that have it."""
        by_id: dict[str, Cluster] = {}
        for group in groups:
            if (first := by_id.setdefault(group.id, group)) is not group:
                first.members += group.members
                first.tables |= group.tables
                group.parent = first
        return list(by_id.values())

    def _place_group(self, group: Cluster, has_table_id: bool) -> None:
        """Joins the group to the firm that it matches, or makes it a firm."""
        firm = group.as_firm()
        if len(self.clusters) in map(self._table_sizes.__getitem__, group.tables):
            # Every firm so far is in its own table, so no name needs comparing.
            self._add(group, firm)
            return
        is_fixed = group.is_fixed

        def is_excluded(id_: str) -> bool:
            other = self.clusters[id_]
            return bool(group.tables & other.tables) or (is_fixed and other.is_fixed)

        first = group.members[0].mention
        holder = self.directory.with_identifiers([other_id(first.id)]) if first.id else []
        if holder and not is_excluded(holder[0]) and self._may_be_called(holder[0], first):
            self._join(self.clusters[holder[0]], group, firm)
            return
        name = firm.name if first.name else ""
        match = self._match(name, firm.identifiers, firm.country, firm.aliases, is_excluded)
        doubts = match.doubts
        if match.id and has_table_id and self._is_only_namesake(firm, match):
            doubts = doubts | {match.id: "They have the same name."}
        elif match.id:
            self._join(self.clusters[match.id], group, firm)
            self._doubt(self.clusters[match.id], doubts)
            return
        self._add(group, firm, doubts)

    def _is_only_namesake(self, firm: Firm, match: Match) -> bool:
        """Whether a name is all that two firms with ids share, which is too little to join them.

        It is enough if one lists the other's name as an alias, or their ids are the same number.
        """
        if match.evidence != "name" or self.directory.find_by_number(firm.id) == match.id:
            return False
        other = self.directory.firms[str(match.id)]
        core, other_core = name_key(firm.name).core, name_key(other.name).core
        if core == other_core:
            return True
        return not (core in _cores(other.aliases) or other_core in _cores(firm.aliases))

    def _choose_ids(self) -> None:
        """Gives each firm the best id that its mentions offer. Of two claims, the older is met."""
        if all(self._best_id(cluster)[0] == id_ for id_, cluster in self.clusters.items()):
            return
        claims = [(*self._best_id(cluster), cluster) for cluster in self.clusters.values()]
        chosen: dict[str, Cluster] = {}
        for id_, _, cluster in sorted(
            claims, key=lambda claim: (not claim[1], claim[2].first_load)
        ):
            chosen[unused_id(id_, self.directory.firms[cluster.id].name, chosen)] = cluster
        if all(id_ == cluster.id for id_, cluster in chosen.items()):
            return
        firms = [replace(self.directory.firms[c.id], id=id_) for id_, c in chosen.items()]
        for id_, cluster in chosen.items():
            cluster.id = id_
        self.clusters = chosen
        self.directory = Directory(firms)

    def _best_id(self, cluster: Cluster) -> tuple[str, bool]:
        """The id that the firm should have, and whether some row gave it."""
        offers = [member for member in cluster.members if member.mention.id]
        if cluster in self._set_apart:
            return cluster.id, False
        if not offers:
            return id_without_table(cluster.members), False
        if len(offers) > 1:
            # An id that a row lists as a former one has been given up, as in an export.
            former = {known for member in offers for known in member.mention.identifiers}
            current = [member for member in offers if other_id(member.mention.id) not in former]
            offers = [min(current or offers, key=_id_preference)]
        id_ = offers[0].mention.id
        holders = self._holders[id_]
        if len(holders) > 1:
            # All but the oldest of them have a suffix.
            id_ = next((group.id for group in holders if group.members[0] in cluster.members), id_)
        return id_, True

    def _place_texts(self, texts: list[Member]) -> None:
        """Places the link ends that are one cell. A full name goes before a bare one."""
        names = []
        ids_or_names = []
        doubtful = among_names(texts, self._holders.__contains__)
        for member in texts:
            if doubtful and member in doubtful:
                ids_or_names.append(member)
            elif cluster := self._holder(member):
                self._attach(cluster, [member])
            else:
                names.append(member)
        names.sort(key=lambda m: (*name_vagueness(m.mention.text), m.mention.country))
        for _, same in groupby(progress("Matching names", names, unit="name"), _text_and_country):
            members = list(same)
            mention = members[0].mention
            found, doubts = self._find_text(mention)
            if not found:
                firm = Firm(mention.text, mention.text, country=mention.country)
                self._add(Cluster(mention.text, members), firm, doubts)
                continue
            self._attach(self.clusters[found], members)
            if mention.country:
                self.directory.enrich(found, country=mention.country)
        self._place_ids_or_names(ids_or_names)

    def _place_ids_or_names(self, members: list[Member]) -> None:
        """Places the ids that stand among names. One that is another's name is asked about."""
        apart: defaultdict[str, list[Member]] = defaultdict(list)
        doubts: defaultdict[str, list[str]] = defaultdict(list)
        for member in members:
            text, holder = member.mention.text, self._holder(member)
            assert holder
            if namesakes := self.directory.others_named(text, holder.id):
                apart[text].append(member)
                doubts[text] += [*namesakes, holder.id]
            else:
                self._attach(holder, [member])
        for text, same in sorted(apart.items()):
            cluster = Cluster(set_apart_id(text), [])
            reasons = dict.fromkeys(doubts[text], ID_OR_NAME.format(text=text))
            self._add(cluster, Firm(cluster.id, text), reasons)
            # Not by `_attach`, since a correction in these words means the firm with the id.
            cluster.members = same
            self._set_apart.add(cluster)

    def _place_fetched(self, fetched: list[Member], fills: list[Member]) -> None:
        self._follow_pointers()
        identities = {member.mention.identity for member in fetched}
        of_own = []
        of_fetched: list[Member] = []
        homeless: list[Member] = []
        for fill in fills:
            is_of_fetched = fill.mention.identity in identities
            if cluster := self._target(fill.mention, search=not is_of_fetched):
                of_own.append((cluster, fill))
            else:
                (of_fetched if is_of_fetched else homeless).append(fill)
        matching = FetchMatching(self.clusters, self.directory, [*self._pointers, *of_fetched])
        self.directory = matching.run(fetched, of_own)
        for cluster in self.clusters.values():
            self._note_identities(cluster, cluster.members)
        # The mention that these point to is gone, but some fetch may still have their firm.
        for cluster, fill in [(self._target(m.mention, search=True), m) for m in homeless]:
            if cluster:
                cluster.pointers += (fill,)
                add_fill(self.directory, cluster.id, fill.mention)

    def _holder(self, member: Member) -> Cluster | None:
        """The firm whose id the text is. A table that was loaded with the link is asked first."""
        holders = self._holders.get(member.mention.text)
        if not holders:
            return None
        if len(holders) > 1:
            holders = [h for h in holders if h.tables & {*member.source.loaded_with}] or holders
        return holders[0].root

    def _find_text(self, mention: Mention) -> tuple[str | None, dict[str, str]]:
        text = mention.text
        if mention.country:
            match = self._match(text, (), mention.country)
            if match.id or match.doubts:
                return match.id, match.doubts
        # Of several firms with one name, the oldest has it as its id too. That is no evidence.
        if text in self.clusters and len(namesakes := self.directory.ids_with_name(text)) > 1:
            return None, dict.fromkeys(namesakes, SEVERAL_FIT)
        try:
            if found := self.directory.find(text):
                return found, {}
        except AmbiguousError as error:
            return None, dict.fromkeys(error.ids, SEVERAL_FIT)
        except ValueError:
            lookalike = str(self.directory.find_by_number(text))
            return None, {lookalike: "A spreadsheet may have dropped the id's zeros."}
        guesses = [identifiers.identifier(scheme, text) for scheme in ("ticker", "cik", "gvkey")]
        holders = self.directory.with_identifiers(guesses)
        return None, dict.fromkeys(holders, f"{text} may be its identifier.")

    def _match(self, name: str, known: tuple[str, ...], country: str, *more: Any) -> Match:
        fields = (("country", country),) if country else ()
        match = match_firm(self.directory, FirmReference("", "", name, known, fields), *more)
        # A firm whose country was corrected is matched under both, as its files keep the old one.
        edits = self._edited_countries.get(country, ()) if not match.id else ()
        firms = {self._by_identity[edit].root.id for edit in edits if edit in self._by_identity}
        if firms & match.doubts.keys():
            without_country = self._match(name, known, "", *more)
            return without_country if without_country.id in firms else match
        return match

    def _may_be_called(self, id_: str, mention: Mention) -> bool:
        firm = self.directory.firms[id_]
        names = [mention.name, *mention.aliases]
        return not mention.name or firm.name == firm.id or any_names_similar(firm.names, names)

    def _add(self, cluster: Cluster, firm: Firm, doubts: dict[str, str] | None = None) -> None:
        if doubts:
            self._doubt(cluster, doubts)
        if cluster.id in self.clusters:
            cluster.id = unused_id(cluster.id, firm.name, self.clusters)
            firm = replace(firm, id=cluster.id)
        self.clusters[cluster.id] = cluster
        self.directory.add(firm)
        for table in cluster.tables:
            self._table_sizes[table] += 1
        self._note_identities(cluster, cluster.members)

    def _doubt(self, cluster: Cluster, doubts: dict[str, str]) -> None:
        for id_, reason in doubts.items():
            cluster.doubts.setdefault(self.clusters[id_], reason)

    def _join(self, cluster: Cluster, group: Cluster, firm: Firm) -> None:
        group.parent = cluster
        self._table_sizes.update(group.tables - cluster.tables)
        cluster.tables |= group.tables
        self._attach(cluster, group.members)
        names = firm.names if group.members[0].mention.name else firm.aliases
        self.directory.enrich(cluster.id, names, firm.identifiers, firm.country)

    def _attach(self, cluster: Cluster, members: list[Member]) -> None:
        cluster.members += members
        self._note_identities(cluster, members)

    def _note_identities(self, cluster: Cluster, members: list[Member]) -> None:
        if self._pointed_at:
            for member in members:
                if (identity := member.stored.identity) in self._pointed_at:
                    self._by_identity.setdefault(identity, cluster)

    def _follow_pointers(self, last: bool = False) -> None:
        """Applies the edits whose firms are there by now, and at last every other correction.

        It is done between the rounds of matching, so that a corrected name or alias is matched.
        """
        waiting = []
        pointers = iter(self._pointers)
        for member in pointers:
            use = member.mention.use
            together = (
                [member, next(pointers)] if use in (Use.MERGE, Use.LINK_REMOVAL) else [member]
            )
            found = [cluster for m in together if (cluster := self._target(m.mention, last))]
            if len(found) < len(together) or not (last or use is Use.EDIT):
                waiting += together
                continue
            for pointer, cluster in zip(together, found, strict=True):
                cluster.pointers += (pointer,)
            if use is Use.MERGE:
                self._merge(*found)
            elif use is Use.EDIT:
                self._rename(found[0].id, member.mention)
        self._pointers = waiting
        if last:
            self._merge_no_longer_ambiguous()
            self._apply_removals()

    def _rename(self, id_: str, edit: Mention) -> None:
        """Lets the firm be found by the names that an edit gives, and not by those it drops."""
        if edit.use is Use.FILL:
            add_fill(self.directory, id_, edit)
            return
        firm = self.directory.firms[id_]
        if "aliases" in edit.stated and not {*firm.aliases} <= {*edit.aliases}:
            self.directory.firms[id_] = replace(firm, aliases=())
            self.directory = Directory(self.directory.firms.values())
        self.directory.enrich(id_, edit.aliases)

    def _target(self, pointer: Mention, search: bool) -> Cluster | None:
        """The firm that has this very mention. With `search`, failing that, one that matches it."""
        if cluster := self._by_identity.get(pointer.identity):
            return cluster.root
        if not search:
            return None
        found = self.directory.find_by_id(pointer.id or pointer.text)
        if not (found and self._may_be_called(found, pointer)):
            found = None
            if pointer.text:
                with suppress(ValueError):
                    found = self.directory.find(pointer.text)
            else:
                match = self._match(pointer.name, pointer.identifiers, pointer.country)
                # Two ids with one name are two firms.
                found = None if is_table_id(pointer) and match.evidence == "name" else match.id
        return self.clusters[found] if found else None

    def _apply_splits(self, pointers: list[Member]) -> None:
        changed = []
        for _, of_split in groupby(pointers, lambda member: member.source):
            staying, *leaving = mentions = [member.mention for member in of_split]
            found = list(dict.fromkeys(filter(None, (self._target(m, True) for m in mentions))))
            self.parted += [(found[0], other) for other in found[1:]]
            for cluster in found:
                if other := split_off(cluster, staying, leaving):
                    for member in other.members:
                        self._by_identity.pop(member.stored.identity, None)
                    self._add(other, other.as_firm())
                    self.parted.append((cluster, other))
                    changed += [cluster, other]
        if changed:
            # Neither is to be found by the other's names any more.
            firms = self.directory.firms | {cluster.id: cluster.as_firm() for cluster in changed}
            self.directory = Directory(firms.values())
            for cluster in changed:
                for edit in cluster.pointers:
                    self._rename(cluster.id, edit.mention)

    def _merge(self, kept: Cluster, other: Cluster) -> None:
        if kept is other:
            return
        firm = self.directory.firms.pop(other.id)
        del self.clusters[other.id]
        other.parent = kept
        kept.absorbed += (other,)
        self._table_sizes.subtract(other.tables)
        self.directory.enrich(
            kept.id, firm.names, [*firm.identifiers, other_id(other.id)], firm.country
        )

    def _merge_no_longer_ambiguous(self) -> None:
        """A name that fits several firms means the one that those have been merged into."""
        for cluster in [cluster for cluster in self.clusters.values() if len(cluster.doubts) > 1]:
            fitting = {other.root for other, why in cluster.doubts.items() if why == SEVERAL_FIT}
            is_named_only = not any(m.mention.id or m.mention.identifiers for m in cluster.members)
            if len(fitting) == 1 and is_named_only and not (cluster.absorbed or cluster.parent):
                self._merge(fitting.pop(), cluster)

    def _apply_removals(self) -> None:
        link_ends: defaultdict[Source, dict[int, str]] = defaultdict(dict)
        for cluster in list(self.clusters.values()):
            for member in cluster.all_members() if cluster.pointers or cluster.absorbed else ():
                if member.mention.use is Use.REMOVAL:
                    self.removed_firms[cluster] = member.source
                elif member.mention.use is Use.LINK_REMOVAL or _adds_link(member):
                    link_ends[member.source][member.position] = cluster.id
        for cluster in self.removed_firms:
            del self.clusters[cluster.id], self.directory.firms[cluster.id]
        for source in sorted(link_ends, key=lambda source: source.last_load):
            kind, ends = Kind(source.kinds[-1]), link_ends[source]
            key = edge_key(kind, ends.get(0, ""), ends.get(1, ""), source.mentions[0].qualifier)
            if source.mentions[0].use is Use.POINTER:
                self.added_links.setdefault((kind, key), []).append(source)
            elif len(ends) == 2:
                self.removed_links[kind, key] = source


def _adds_link(member: Member) -> bool:
    return member.mention.use is Use.POINTER and CORRECTION in member.source.kinds


def _id_preference(member: Member) -> tuple[bool, bool, bool, int]:
    mention = member.mention
    is_row = mention.use is Use.ROW
    return not is_table_id(mention), not mention.fixed, not is_row, member.source.first_load


def _text_and_country(member: Member) -> tuple[str, str]:
    return member.mention.text, member.mention.country


def _cores(names: Iterable[str]) -> set[str]:
    return {name_key(name).core for name in names}
