"""Checking a firm or a portfolio against watch lists."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import pandas as pd

from firmgraph.analysis import watch_marks
from firmgraph.analysis.holding_matches import HoldingMatch, describe_choices, match_holding
from firmgraph.analysis.holdings import MAX_HOLDINGS, HoldingsList
from firmgraph.analysis.portfolio import Holdings, parse_holdings
from firmgraph.analysis.watch_paths import Chain, Cost, Network, Step
from firmgraph.domain.arguments import MAX_TIERS
from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.domain.relations import Role
from firmgraph.domain.watch import MARKING, MAX_PATHS, Match, Status
from firmgraph.domain.wording import full_stop
from firmgraph.errors import InputError
from firmgraph.graph import facts, owners, watch_lists
from firmgraph.graph.store import Row, Store
from firmgraph.names.directory import Directory
from firmgraph.names.keys import name_key
from firmgraph.names.lookup import Reading
from firmgraph.runtime.progress import progress
from firmgraph.tables.sheet import listed

MAX_ROWS = 200_000
MATCH_COLUMNS = [
    "match", "list", "status", "firm", "name", "country", "entry", "entry_country", "reason",
    "note", "aliases", "evidence",
]  # fmt: skip
_PATH_COLUMNS = ["holding", "tier", "ownership_links", "path", "firms", "read_from"]
COLUMNS = [*_PATH_COLUMNS, "holdings", *MATCH_COLUMNS]


@dataclass(frozen=True)
class Screening:
    """What a check has found. Both tables have the same columns."""

    # A row for each path to a marked firm, and each entry that marks it.
    paths: pd.DataFrame
    # A row for each near match that is reached, with its shortest path.
    near: pd.DataFrame
    # The ids of the holdings that are firms of the graph.
    matched: list[str]
    # The holdings that match no one firm. Their names are screened, but their links are unknown.
    unmatched: list[str]
    as_of: str
    # Sentences on what was checked, within which limits.
    summary: list[str]
    # Sentences on what was not checked, or is not shown.
    warnings: list[str]
    # For each holding: what was `given`, its `firm` and `name`, and what it `may_also_be`.
    matches: list[Row]

    @property
    def table(self) -> pd.DataFrame:
        return pd.concat([self.paths, self.near], ignore_index=True)


class _Holdings(NamedTuple):
    ids: list[str]
    unmatched: list[str]
    # The rows that may say more than the graph does, each with its firm's id if it has one.
    rows: list[tuple[Firm, str | None]]
    # The texts that were taken as an id or a ticker, and may have been meant as a name.
    ids_or_names: list[tuple[Firm, str | None]]
    matches: list[HoldingMatch]


def check(
    store: Store,
    given: Holdings,
    names: Sequence[str],
    limit: Cost,
    max_paths: int,
    day: str,
    weight_column: str | None,
) -> Screening:
    """The paths from the holdings to the firms that these lists, or all, mark or nearly match."""
    if not all(0 <= links <= MAX_TIERS for links in limit):
        raise InputError(f"Tiers and links of ownership are each from 0 to {MAX_TIERS}.")
    if not 1 <= max_paths <= MAX_PATHS:
        raise InputError(f"The number of paths is from 1 to {MAX_PATHS:,}, not {max_paths}.")
    source = parse_holdings(given, weight_column)
    if not 1 <= len(source.holdings) <= MAX_HOLDINGS:
        raise InputError(f"Give from 1 to {MAX_HOLDINGS:,} firms, not {len(source.holdings):,}.")
    if not (lists := watch_marks.current_lists(store, names, force=True)):
        raise InputError("There is no watch list yet; load one with `firmgraph watch add`.")
    directory = facts.read_directory(store)
    holdings = _match_holdings(directory, source)
    network = Network.read(store, holdings.ids, limit, day)
    finder = _PathFinder(store, directory, network, holdings.ids, max_paths, day)

    found: list[Row] = []
    for name, watch_list in lists.items():
        reached = [m for m in watch_lists.read_matches(store, name) if m.firm in network.firms]
        outside = _match_rows(store, watch_list, holdings.rows, reached)
        found += describe_matches(store, watch_list, reached, directory.firms)
        outside += _match_as_names(store, watch_list, holdings.ids_or_names, reached)
        own_rows = {firm.id: firm for firm, _ in (*holdings.ids_or_names, *holdings.rows)}
        rows = describe_matches(store, watch_list, outside, own_rows)
        found += [row | {"is_outside": True} for row in rows]
    open_matches = [row for row in found if row["status"] != Status.DISMISSED]
    table = _path_table(finder, open_matches)
    is_marked = table["status"].isin(MARKING)
    paths, near = (table[rows].reset_index(drop=True) for rows in (is_marked, ~is_marked))

    sizes = ", ".join(f"{name} ({lists[name]['entries']:,})" for name in lists)
    with_links = sum(map(network.has_links, holdings.ids))
    summary = [
        f"Marked firms reached: {paths['firm'].nunique():,}. Near matches to look at: "
        f"{len(near):,}. Dismissed, and not shown: {len(found) - len(open_matches):,}.",
        f"Checked against these lists, with their numbers of entries: {sizes}.",
        f"Known links as of {day} were followed, with at most {limit.supply} of supply and "
        f"{limit.ownership} of ownership in a path. Holdings in the graph: {len(holdings.ids):,}, "
        f"of which {with_links:,} have such links. Firms reached: "
        f"{len(network.firms) - len(holdings.ids):,}.",
    ]
    warnings = [*source.warnings, *describe_choices(holdings.matches)]
    if source.unweighted:
        warnings.append("Firms with a negative weight or none are checked all the same.")
    if holdings.unmatched:
        warnings.append(
            "Not matched to one firm, so screened by name and identifier alone, with no links: "
            f"{full_stop(listed(holdings.unmatched, MAX_HOLDINGS))}"
        )
    if finder.cut_short:
        warnings.append(
            f"Pairs of a holding and a marked firm that have, or may have, more paths than the "
            f"{max_paths} shortest that are shown: {finder.cut_short:,}. Raise --paths to see more."
        )
    matches = [match._asdict() for match in holdings.matches]
    return Screening(paths, near, holdings.ids, holdings.unmatched, day, summary, warnings, matches)


def describe_matches(
    store: Store, watch_list: Row, matches: Sequence[Match], firms: Mapping[str, Firm]
) -> list[Row]:
    """A row of `MATCH_COLUMNS` for each match, the surest first."""
    wanted = watch_lists.read_entries(store, watch_list["version"], (m.entry for m in matches))
    entries = {entry.id: entry for entry in wanted}
    if any(match.entry not in entries for match in matches):
        raise InputError(f"The watch list {watch_list['name']!r} has just changed; ask again.")
    rows = []
    for match in matches:
        entry, firm = entries[match.entry], firms.get(match.firm, Firm(match.firm, match.firm))
        row = match._asdict() | {
            "match": match.id,
            "list": watch_list["name"],
            "status": str(match.status),
            "name": firm.name,
            "country": firm.country or None,
            "entry": entry.name or entry.identifiers[0],
            "entry_country": "; ".join(entry.countries) or None,
            "aliases": "; ".join(entry.aliases + entry.identifiers) or None,
            "evidence": " · ".join(entry.details) or None,
        }
        rows.append(row)
    return sorted(rows, key=lambda r: (list(Status).index(r["status"]), r["name"], r["match"]))


def _match_holdings(directory: Directory, source: HoldingsList) -> _Holdings:
    ids: dict[str, None] = {}
    unmatched: dict[str, None] = {}
    rows, matches = [], []
    ids_or_names: list[tuple[Firm, str | None]] = []
    # A short position has no part in exposure, but is still a dealing with the firm.
    for reference, _, reading in (*source.holdings, *source.unweighted):
        row = _as_firm(directory, reference)
        matches.append(match_holding(directory, reference, reading))
        id_ = matches[-1].firm
        if id_:
            ids[id_] = None
        else:
            unmatched[row.name] = None
        if not id_ or _says_more(row, directory.firms[id_]):
            rows.append((row, id_))
        elif reading is not Reading.ID and not _is_called(row, directory.firms[id_].names):
            ids_or_names.append((row, id_))
    return _Holdings(list(ids), list(unmatched), rows, ids_or_names, matches)


def _is_called(row: Firm, names: Sequence[str]) -> bool:
    return name_key(row.name).core in {name_key(name).core for name in names}


def _says_more(row: Firm, firm: Firm) -> bool:
    """Whether a holding's row has a name or an identifier that its firm in the graph lacks."""
    known = (firm.id, *firm.names, *(written.partition(":")[2] for written in firm.identifiers))
    return not (_is_called(row, known) and {*row.identifiers} <= {*firm.identifiers})


def _as_firm(directory: Directory, reference: FirmReference) -> Firm:
    name = reference.name or reference.label
    # An answer about the name must not count for the firm that has it as its id.
    firm = directory.firms.get(name)
    id_ = f"{name} (as a name)" if firm and firm.name != name else name
    return Firm(id_, name, country=reference.country, identifiers=reference.identifiers)


def _match_rows(
    store: Store, watch_list: Row, rows: list[tuple[Firm, str | None]], stored: list[Match]
) -> list[Match]:
    """What the holdings' own rows match, beyond what their firms in the graph do."""
    status = {match[:2]: match.status for match in stored}
    firm_of = {row.id: id_ or "" for row, id_ in rows}
    matches: dict[str, Match] = {}
    for match in watch_marks.screen_outsiders(store, watch_list, [row for row, _ in rows]):
        known = status.get((match.entry, firm_of[match.firm]))
        is_news = known is None or (known == Status.NEAR and match.status in MARKING)
        if is_news and (match.id not in matches or match.status in MARKING):
            matches[match.id] = match
    return list(matches.values())


def _match_as_names(
    store: Store, watch_list: Row, rows: list[tuple[Firm, str | None]], stored: list[Match]
) -> list[Match]:
    """The entries whose name is a text that was taken as an id. Which was meant needs a look."""
    matches = []
    for match in _match_rows(store, watch_list, rows, stored):
        if match.status == Status.MATCH:
            reason = "It is the entry's name, but was taken as a firm's id or ticker."
            match = match._replace(status=Status.NEAR, reason=reason)
        matches.append(match)
    return matches


class _PathFinder:
    """Finds and words the paths from the holdings to a firm."""

    def __init__(
        self,
        store: Store,
        directory: Directory,
        network: Network,
        holdings: list[str],
        max_paths: int,
        day: str,
    ) -> None:
        self._firms = directory.firms
        self._network = network
        self._holdings = holdings
        self._max_paths = max_paths
        stakes = owners.stakes_above(store, network.firms, day).items()
        self._shares = {(stake.owner, id_): stake.share for id_, held in stakes for stake in held}
        # How many pairs of a holding and a firm have paths that are not given.
        self.cut_short = 0

    def paths(self, target: str, shortest_only: bool) -> Iterator[Row]:
        routes = self._network.towards(target)
        starts = [id_ for id_ in self._holdings if id_ in routes.costs]
        starts.sort(key=lambda id_: sum(routes.costs[id_][0]))
        for start in starts[:1] if shortest_only else starts:
            wanted = 1 if shortest_only else self._max_paths + 1
            chains = list(islice(routes.chains(start), wanted))
            self.cut_short += len(chains) > self._max_paths or None in chains
            for chain in chains[: self._max_paths]:
                if chain is not None:
                    yield self._row(start, chain) | {"holdings": len(starts)}

    def _row(self, start: str, chain: Chain) -> Row:
        tier = sum(step.role is Role.SUPPLIER for step in chain)
        words = ", which ".join(map(self._words, chain)) or "itself"
        return {
            "holding": start,
            "tier": tier,
            "ownership_links": len(chain) - tier,
            "path": f"{self._name(start)} {words}",
            "firms": [start, *(step.end for step in chain)],
            "read_from": ", ".join(sorted({s.read_from for s in chain if s.read_from})) or None,
        }

    def _words(self, step: Step) -> str:
        words = f"{step.role.opposite.verb} {self._name(step.end)}"
        pair = (step.end, step.start) if step.role is Role.OWNER else (step.start, step.end)
        share = None if step.role is Role.SUPPLIER else self._shares.get(pair)
        return words if share is None else f"{words} ({share * 100:.4g}%)"

    def _name(self, id_: str) -> str:
        return self._firms[id_].name if id_ in self._firms else id_


def _path_table(finder: _PathFinder, matches: list[Row]) -> pd.DataFrame:
    """A row for each match and path, the shortest first."""
    rows: list[Row] = []
    by_target = defaultdict(list)
    for match in matches:
        if match.get("is_outside"):
            path = f"{match['name']} itself, by its own row in the holdings"
            own = {"holding": match["firm"], "tier": 0, "ownership_links": 0, "holdings": 1}
            rows.append(match | own | {"path": path, "firms": []})
        else:
            by_target[match["firm"], match["status"] == Status.NEAR].append(match)
    for target, group in progress("Finding paths", by_target.items(), unit="firm"):
        rows += [match | path for path in finder.paths(*target) for match in group]
        if len(rows) > MAX_ROWS:
            raise InputError(f"That gives over {MAX_ROWS:,} paths; ask for fewer paths or tiers.")
    rows.sort(key=lambda row: (row["tier"] + row["ownership_links"], row["name"], row["path"]))
    counts = dict.fromkeys(["tier", "ownership_links", "holdings"], int)
    return pd.DataFrame(rows, columns=COLUMNS).astype(counts)
