"""Matching what was fetched, once the user's own mentions are firms. No I/O.

The fetched firms that have identifiers are matched with each other first. Each of the user's firms
is then looked up among them, so that a short name which fits several joins none. The names that
filings give come last, as they are the vaguest.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.domain.mentions import Member, Mention, Source, Use
from firmgraph.ingest.clusters import Cluster, id_without_table, unused_id
from firmgraph.ingest.grouping import by_evidence, vagueness
from firmgraph.names import identifiers
from firmgraph.names.agreement import names_unrelated
from firmgraph.names.directory import AmbiguousError, Directory
from firmgraph.names.matcher import SEVERAL_FIT, Match, match_firm
from firmgraph.runtime.progress import progress

# How the evidence begins where a fetch has given one firm another's identifier.
SAME_IDENTIFIER = "Both have the identifier"


def add_fill(directory: Directory, id_: str, fill: Mention) -> None:
    """Lets a firm be found by what a source has said of it."""
    directory.add(_filled_in(directory.firms[id_], fill))


def identifying_sources(cluster: Cluster) -> set[str]:
    """The sources that know the firm by an identifier."""
    fetched = (member.mention for member in cluster.all_members() if member.mention.fetched_from)
    return {mention.fetched_from for mention in fetched if mention.as_found.identifiers}


class FetchMatching:
    """Changes `clusters`, which are the user's firms. `pointers` have yet to find a firm."""

    def __init__(
        self, clusters: dict[str, Cluster], directory: Directory, pointers: Sequence[Member]
    ) -> None:
        self._clusters = clusters
        self._own = directory
        self._pointers: defaultdict[object, list[Member]] = defaultdict(list)
        for pointer in pointers:
            self._pointers[pointer.mention.identity].append(pointer)
        # Ids are not used twice, since a directory's indexes keep those of firms that have gone.
        self._used_ids = set(clusters)
        # The firms that a fetch has told of, and in the end all others too.
        self._found = Directory([])
        # How many firms each fetch has a row for.
        self._sizes: Counter[Source] = Counter()
        # The user's firms that a fetch has taken for one of its own. Two such are never joined.
        self._filled: set[Cluster] = set()

    def run(self, fetched: list[Member], fills: list[tuple[Cluster, Member]]) -> Directory:
        """Places the mentions, and the fills of the user's firms. Returns every firm."""
        own = list(self._clusters.values())
        for cluster, fill in fills:
            cluster.pointers += (fill,)
            add_fill(self._own, cluster.id, _without_dropped_names(fill, cluster))
            self._filled.add(cluster)
        groups = sorted(map(self._group, by_evidence(fetched)[1]), key=_matching_order)
        named = []
        for group in progress("Matching fetched firms", groups, unit="firm"):
            if group.pointers or group.members[0].mention.identifiers:
                self._place(group)
            else:
                named.append(group)
        if self._found.firms or fills:
            own.sort(key=lambda cluster: cluster not in self._filled)
            for cluster in progress("Matching firms", own, unit="firm"):
                self._look_up(cluster)
        own = [cluster for cluster in own if not cluster.parent]
        told_of = [cluster for cluster in own if cluster.id in self._found.firms]
        for cluster in own:
            if cluster.id not in self._found.firms:
                self._found.add(self._own.firms[cluster.id])
        for group in progress("Matching names", named, unit="name"):
            self._place(group)
        for cluster in told_of:
            self._doubt_shared_identifiers(cluster)
        return self._found

    def _group(self, members: list[Member]) -> Cluster:
        pointers = self._pointers.get(members[0].mention.identity, [])
        fills = tuple(pointer for pointer in pointers if pointer.mention.use is Use.FILL)
        # Mentions that differ only in their aliases are two groups, and one takes the fills.
        pointers[:] = [pointer for pointer in pointers if pointer not in fills]
        return Cluster(id_without_table(members), members, pointers=fills)

    def _place(self, group: Cluster) -> None:
        """Joins fetched mentions to the firm that they match, or makes them a firm."""
        group.id = unused_id(group.id, group.members[0].mention.name, self._used_ids)
        firm = self._with_pointers(group)
        match = self._match_fetched(group, firm)
        self._doubt(group, match.doubts)
        registers = _registers(group.members)
        if match.id:
            registers -= _registers(self._clusters[match.id].members)
            self._join(self._clusters[match.id], group, firm)
        else:
            self._used_ids.add(group.id)
            self._clusters[group.id] = group
            self._found.add(firm)
        self._sizes.update(registers)

    def _match_fetched(self, group: Cluster, firm: Firm) -> Match:
        """A fetch lists each firm once, so only an identifier can join two of its rows."""
        registers = _registers(group.members)
        holders = self._found.with_identifiers(_strong(firm.identifiers))
        if not holders and any(self._sizes[s] == len(self._found.firms) for s in registers):
            return Match(None, "", {})

        def is_excluded(id_: str) -> bool:
            return id_ not in holders and bool(registers & _registers(self._clusters[id_].members))

        match = _match(self._found, firm, group.members[0].mention.name, is_excluded)
        if match.id or match.doubts or firm.identifiers:
            return match
        return _match_abbreviation(self._found, firm.name)

    def _with_pointers(self, group: Cluster) -> Firm:
        """The group's firm, with what fills say of it and the names that edits give it."""
        firm = group.as_firm()
        for fill in group.pointers:
            firm = _filled_in(firm, fill.mention)
        for _, _, pointer in self._pointers.get(group.members[0].mention.identity, ()):
            if pointer.use is Use.EDIT:
                firm = firm.enriched(pointer.aliases)
        return firm

    def _look_up(self, cluster: Cluster) -> None:
        """Joins one of the user's firms with those that fetches have told of, if it is any."""
        firm = self._own.firms[cluster.id]
        first = cluster.members[0].mention
        is_filled = cluster in self._filled
        if not (is_filled or firm.identifiers) and SEVERAL_FIT in cluster.doubts.values():
            return
        name = firm.name if first.name or first.text else ""
        match = _match(self._found, firm, name)
        if first.text and not (is_filled or match.id or match.doubts):
            match = _match_text(self._found, first.text)
        matches = {match.id: match.evidence} if match.id else {}
        # Its identifiers may show that what two sources have found is one firm.
        for id_ in self._found.with_identifiers(_strong(firm.identifiers)):
            if id_ not in matches and _match(self._found, firm, name, id_.__ne__).id:
                matches[id_] = "identifier"
        self._doubt(cluster, {i: why for i, why in match.doubts.items() if i not in matches})
        if is_filled:
            self._found.add(firm)
        for id_, evidence in matches.items():
            self._unite(cluster.root, self._clusters[id_], evidence)

    def _unite(self, own: Cluster, other: Cluster, evidence: str) -> None:
        if is_new := own.id not in self._found.firms:
            self._found.add(self._own.firms[own.id])
        mine, theirs = self._found.firms[own.id], self._found.firms[other.id]
        if identifiers.conflict(mine.identifiers, theirs.identifiers) or not (
            other.is_fetched or self._may_be_one(own, other, evidence)
        ):
            own.doubts.setdefault(other, "A source's name or identifier for one fits the other.")
            if is_new and evidence != "identifier":
                del self._found.firms[own.id]
            return
        kept, joining = (own, other) if other.is_fetched else (other, own)
        if joining.has_table_id and not kept.has_table_id:
            kept, joining = joining, kept
        del self._clusters[joining.id]
        self._join(kept, joining, self._found.firms.pop(joining.id))

    def _may_be_one(self, first: Cluster, second: Cluster, evidence: str) -> bool:
        """Whether two of the user's firms may be joined on a source's word, with no question."""
        pair = (first, second)
        if self._filled.issuperset(pair) or all(cluster.is_fixed for cluster in pair):
            return False
        if evidence == "name" and all(cluster.has_table_id for cluster in pair):
            return False
        if _lists(first) & _lists(second):
            return False
        # One that was removed as a duplicate must not take the other with it.
        members = [*first.all_members(), *second.all_members()]
        fetched = min(m.source.first_load for m in members if m.mention.fetched_from)
        return not any(
            pointer.mention.use is Use.REMOVAL and pointer.source.first_load < fetched
            for member in members
            for pointer in self._pointers.get(member.stored.identity, ())
        )

    def _join(self, kept: Cluster, other: Cluster, firm: Firm) -> None:
        other.parent = kept
        kept.members = sorted(
            [*kept.members, *other.members], key=lambda member: bool(member.mention.fetched_from)
        )
        kept.pointers += other.pointers
        kept.tables |= other.tables
        kept.doubts = other.doubts | kept.doubts
        if other in self._filled:
            self._filled.add(kept)
        first = other.members[0].mention
        names = firm.names if first.name or first.text else firm.aliases
        self._found.enrich(kept.id, names, firm.identifiers, firm.country)

    def _doubt(self, cluster: Cluster, doubts: dict[str, str]) -> None:
        for id_, reason in doubts.items():
            cluster.doubts.setdefault(self._clusters[id_], reason)

    def _doubt_shared_identifiers(self, cluster: Cluster) -> None:
        for identifier in _strong(self._found.firms[cluster.id].identifiers):
            for id_ in self._found.with_identifiers([identifier]):
                if id_ != cluster.id:
                    other, reason = self._clusters[id_], f"{SAME_IDENTIFIER} {identifier}."
                    cluster.doubts[other] = other.doubts[cluster] = reason


def _match(
    directory: Directory,
    firm: Firm,
    name: str,
    is_excluded: Callable[[str], bool] = lambda id_: False,
) -> Match:
    fields = (("country", firm.country),) if firm.country else ()
    reference = FirmReference("", "", name, firm.identifiers, fields)
    return match_firm(directory, reference, firm.aliases, is_excluded)


def _match_text(directory: Directory, text: str) -> Match:
    """For a cell that may be an identifier."""
    # A ValueError is for a number that looks like an id, which the user's own firms have settled.
    with suppress(ValueError):
        try:
            return Match(directory.find(text), "identifier", {})
        except AmbiguousError as error:
            return Match(None, "", dict.fromkeys(error.ids, SEVERAL_FIT))
    return Match(None, "", {})


def _match_abbreviation(directory: Directory, name: str) -> Match:
    """A filing's "AMD" is the firm with that ticker, if it is also like that firm's name."""
    holders = directory.with_identifiers(identifiers.possible_identifiers(name))
    alike = [id_ for id_ in holders if not names_unrelated([name], directory.firms[id_].names)]
    if len(alike) == 1:
        return Match(alike[0], "ticker", {})
    return Match(None, "", dict.fromkeys(alike, SEVERAL_FIT))


def _without_dropped_names(fill: Member, cluster: Cluster) -> Mention:
    """A later edit of the firm's aliases has listed those that stay."""
    edits = (p for p in cluster.pointers if "aliases" in p.mention.stated)
    is_edited = any(edit.source.last_load > fill.source.first_load for edit in edits)
    return fill.mention._replace(new_name="", aliases=()) if is_edited else fill.mention


def _filled_in(firm: Firm, fill: Mention) -> Firm:
    found = fill.as_found
    # Checking is slow, and a source that is asked again mostly gives the same.
    is_known = {*found.identifiers} <= {*firm.identifiers}
    known = () if is_known else identifiers.compatible(found.identifiers, firm.identifiers)
    return firm.enriched((found.name, *found.aliases), known, found.country)


def _registers(members: Sequence[Member]) -> set[Source]:
    """The fetches that list the firm with an identifier."""
    rows = (m for m in members if m.mention.use is Use.ROW and m.mention.identifiers)
    return {member.source for member in rows if member.mention.fetched_from}


def _matching_order(group: Cluster) -> tuple[object, ...]:
    """The largest fetch is first, because its firms then need no comparing."""
    size = max((len(source.mentions) for source in _registers(group.members)), default=0)
    return -size, vagueness(group)


def _lists(cluster: Cluster) -> set[str]:
    """The user's tables that have a row for the firm."""
    rows = (m for m in cluster.members if m.mention.use is Use.ROW and not m.mention.fetched_from)
    return {member.source.import_id for member in rows}


def _strong(given: Sequence[str]) -> list[str]:
    schemes = (i for i in given if i.partition(":")[0] in identifiers.SCHEMES)
    return [i for i in schemes if not identifiers.is_weak(i)]
