"""A firm's links, tier by tier: which of them are drawn, and how many are not.

The picture, the list and the downloads are all made from one `Neighbourhood`. It is a tree, so a
firm with two roles or two customers appears twice, and each count belongs to one firm.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from functools import cached_property
from typing import Any

import pandas as pd

from firmgraph.domain.days import today
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.domain.wording import distinguishers

# Runs a named query, as `Graph.query` does.
Query = Callable[..., pd.DataFrame]
# A row of the named query `neighbourhood`, with "" for a missing value, and `firm_name`.
Link = dict[Any, Any]


class Kind(StrEnum):
    """The parts of a group of links, in the order in which they are drawn."""

    KNOWN = "known"
    # A known link to a firm that fails the filters, but leads to one that passes them.
    VIA = "via"
    PREDICTED = "predicted"


NO_MODEL = "none"
# The links that are drawn at first: of the central firm or an expanded one, and of any other.
QUOTAS = {Kind.KNOWN: 8, Kind.VIA: 8, Kind.PREDICTED: 4}
OUTER_QUOTAS = {Kind.KNOWN: 2, Kind.VIA: 2, Kind.PREDICTED: 0}
# The most links of a kind that a group draws at once. Beyond that, "more" turns the page.
PAGE = 120
# The most firms of a role and tier that are followed without being expanded.
MAX_FOLLOWED = 24
# The links among which those of an outer tier are chosen, and the fewest that are read.
SHORT_LIST = 16
ALL_ROWS = 10**9
# In a branch's id, it parts the firms on the way from the centre.
_ONWARD = " > "


@dataclass(frozen=True)
class Options:
    roles: tuple[Role, ...] = tuple(Role)
    depth: int = 1
    model: str = "default"
    min_probability: float = 0.0
    industry: str = ""
    country: str = ""
    as_of: date | None = None
    # A group's id, once for each time that it was expanded or asked for more.
    steps: tuple[str, ...] = ()
    # Whether to read the links that are only counted too, as `Neighbourhood.table` needs.
    read_all: bool = False

    @property
    def is_past(self) -> bool:
        return self.as_of is not None and self.as_of < today()


@dataclass
class Branch:
    """A link that is drawn, with the neighbour at its end."""

    id: str
    link: Link
    # The neighbour's own links in the same role, if it is followed.
    onward: "Group | None" = None

    @property
    def kind(self) -> Kind:
        return _kind(self.link["status"], self.link["matches"])


@dataclass
class Group:
    """One firm's links in one role. Its id is the role in tier 1, and else that firm's branch's."""

    id: str
    role: Role
    tier: int
    links: pd.DataFrame
    branches: list[Branch] = field(default_factory=list)
    totals: Counter[Kind] = field(default_factory=Counter)
    # The links that come after those drawn, and how many are on earlier pages.
    more: Counter[Kind] = field(default_factory=Counter)
    earlier: int = 0


@dataclass
class Neighbourhood:
    firm: Firm
    options: Options
    first_tier: list[Group]
    # How many firms are drawn, but not followed to the depth that was asked for.
    unfollowed: int = 0

    def groups(self) -> Iterator[Group]:
        """Every group, tier by tier."""
        tier = self.first_tier
        while tier:
            yield from tier
            tier = [branch.onward for group in tier for branch in group.branches if branch.onward]

    @cached_property
    def branches(self) -> dict[str, Branch]:
        return {branch.id: branch for group in self.groups() for branch in group.branches}

    @cached_property
    def distinguishers(self) -> dict[str, str]:
        """The country or the id of each drawn firm that shares its name with another, by id."""
        links = (branch.link for branch in self.branches.values())
        firms = [(link["neighbour"], link["name"], link["country"]) for link in links]
        return distinguishers([(self.firm.id, self.firm.name, self.firm.country), *firms])

    def table(self) -> pd.DataFrame:
        """Each link that is drawn or counted, once, with its lowest `tier` and `drawn`."""
        if not self.first_tier:
            return pd.DataFrame(columns=["tier", "drawn"])
        links = pd.concat(group.links.assign(tier=group.tier) for group in self.groups())
        # A firm that appears twice has the same links in both places.
        identity = ["firm", "role", "status", "neighbour", "ordinal"]
        links = links.reset_index(drop=True).infer_objects()
        links["drawn"] = links.groupby(identity)["drawn"].transform("any")
        links = links.drop_duplicates(identity).drop(columns=["total", "ordinal"])
        first = ["tier", "firm_name", "role", "name", "status", "probability", "decision", "drawn"]
        first += ["neighbour", "country"]
        return links[[*first, *links.columns.drop(first)]].reset_index(drop=True)

    def notes(self) -> list[str]:
        """Sentences on all that the options leave out."""
        options = self.options
        notes = []
        if options.as_of:
            notes.append(f"These are the links that hold on {options.as_of}.")
        if options.is_past:
            notes.append("A past date shows no predictions.")
        elif options.model == NO_MODEL:
            notes.append("Predictions are turned off.")
        else:
            if options.model != Options.model:
                notes.append(f"The predictions are from {options.model}.")
            if options.min_probability:
                notes.append(f"Predictions below {options.min_probability:.0%} are left out.")
        if left_out := [role.plural for role in Role if role not in options.roles]:
            notes.append(f"Left out: {', '.join(left_out)}.")
        for name in ("industry", "country"):
            if value := getattr(options, name):
                notes.append(f"{name.title()}: {value}.")
        if options.depth > 1:
            notes.append("Each tier follows the known links that are drawn in the tier before.")
        if self.unfollowed:
            notes.append(
                f"Only the first {MAX_FOLLOWED} firms of a column are followed, which leaves "
                f"{self.unfollowed:,} for you to expand."
            )
        return notes


def read_neighbourhood(query: Query, firm: Firm, options: Options) -> Neighbourhood:
    return _Reader(query, options).read(firm)


def is_within(id_: str, branch: str) -> bool:
    """Whether an id is that of this branch, or of one further out from it."""
    return (id_ + _ONWARD).startswith(branch + _ONWARD)


class _Reader:
    def __init__(self, query: Query, options: Options) -> None:
        self.query = query
        self.options = options
        self.steps = Counter(options.steps)

    def read(self, firm: Firm) -> Neighbourhood:
        most_steps = max(self.steps[role] for role in Role)
        links = self._links(firm.id, firm.name, "all", 1, most_steps)
        first_tier = [
            _group(role, role, 1, links[links["role"] == role], self.steps[role])
            for role in Role
            if role in self.options.roles
        ]
        unfollowed = sum(
            self._follow(group, firm.id)
            for group in first_tier
            if not group.role.relation.symmetric
        )
        return Neighbourhood(firm, self.options, first_tier, unfollowed)

    def _follow(self, first: Group, centre: str) -> int:
        """Add a role's outer tiers, and return how many firms there was no room to follow."""
        role, branches, tier = first.role, first.branches, 2
        seen, unfollowed = {centre}, 0
        while branches:
            seen |= {branch.link["neighbour"] for branch in branches}
            # A prediction is followed only if it was expanded.
            due = [
                b.id for b in branches if b.kind != Kind.PREDICTED and tier <= self.options.depth
            ]
            unfollowed += sum(not self.steps[id_] for id_ in due[MAX_FOLLOWED:])
            for branch in branches:
                level = self.steps[branch.id] - 1
                if level >= 0 or branch.id in due[:MAX_FOLLOWED]:
                    link = branch.link
                    links = self._links(link["neighbour"], link["name"], role, tier, level)
                    if level < 0:
                        # With room for two, a firm that no nearer tier has tells the most.
                        later = links["neighbour"].isin(seen) | (links["position"] >= SHORT_LIST)
                        links = pd.concat([links[~later], links[later]])
                    branch.onward = _group(branch.id, role, tier, links, level)
            branches = [child for b in branches if b.onward for child in b.onward.branches]
            tier += 1
        return unfollowed

    def _links(self, firm: str, name: str, role: str, tier: int, level: int) -> pd.DataFrame:
        options = self.options
        needed = SHORT_LIST + _stop(max(QUOTAS.values()), level)
        links = self.query(
            "neighbourhood",
            firm=firm,
            role=role,
            limit=ALL_ROWS if options.read_all else needed,
            tiers=max(options.depth - tier + 1, 1),
            model=options.model,
            min_probability=options.min_probability,
            industry=options.industry,
            country=options.country,
            as_of=str(options.as_of or "today"),
            max_rows=ALL_ROWS,
        )
        return links.assign(
            firm_name=name,
            position=links.groupby(["role", "status", "matches"]).cumcount(),
            # Two firms can have several partnerships.
            ordinal=links.groupby(["role", "neighbour"]).cumcount(),
        )


def _group(id_: str, role: Role, tier: int, links: pd.DataFrame, level: int) -> Group:
    """Choose the links to draw. `level` counts the clicks on "more", and is -1 if not expanded."""
    group = Group(id_, role, tier, links)
    rows = links.astype(object).where(links.notna(), "").to_dict("index")
    drawn = []
    for kind in Kind:
        found = [i for i, row in rows.items() if _kind(row["status"], row["matches"]) is kind]
        if not found:
            continue
        total = group.totals[kind] = rows[found[0]]["total"]
        stop = _stop(QUOTAS[kind], level) if level >= 0 else OUTER_QUOTAS[kind]
        # Accepted leads come first, and take no place from the others.
        stop = min(stop + sum(bool(rows[i]["decision"]) for i in found[:SHORT_LIST]), total)
        start = max(stop - PAGE, 0)
        # A weak prediction has no evidence, so it waits for a click on "more".
        chosen = [
            i for i in found[start:stop] if level > 0 or rows[i]["decision"] or not rows[i]["weak"]
        ]
        group.earlier += start
        group.more[kind] = total - start - len(chosen)
        drawn += chosen
    prefix = f"{role} " if tier == 1 else id_ + _ONWARD
    for link in map(rows.__getitem__, drawn):
        suffix = f" #{link['ordinal'] + 1}" if link["ordinal"] else ""
        group.branches.append(Branch(f"{prefix}{link['neighbour']}{suffix}", link))
    group.links = (
        links.sort_index().drop(columns="position").assign(drawn=lambda t: t.index.isin(drawn))
    )
    return group


def _kind(status: str, matches: bool) -> Kind:
    return Kind(status) if matches else Kind.VIA


def _stop(quota: int, clicks: int) -> int:
    """How far down its links a group has come. Each click doubles that, or turns a page."""
    stop = quota
    for _ in range(clicks):
        stop += min(stop + quota, PAGE)
    return stop
