"""The part of the public API for watch lists. Get it as `graph.watch`."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from firmgraph.domain.arguments import parse_choice
from firmgraph.domain.watch import (
    DEFAULT_OWNERSHIP,
    DEFAULT_PATHS,
    DEFAULT_TIERS,
    MARKING,
    Status,
    checked_list_name,
)
from firmgraph.errors import InputError
from firmgraph.graph import facts, watch_lists
from firmgraph.graph.named_queries import parse_as_of
from firmgraph.graph.store import Row, Store
from firmgraph.tables.frames import table_name

if TYPE_CHECKING:
    from firmgraph.analysis.portfolio import Holdings
    from firmgraph.analysis.watch_check import Screening
    from firmgraph.ingest.reading import Source

LIST_COLUMNS = ["list", "entries", "passed_over", "marked", "near", "loaded", "file", "notes"]


class WatchLists:
    """Lists, such as of sanctioned firms, whose entries mark the firms that they match.

    >>> graph.watch.add("OFAC", "sdn.csv", "alt.csv", "add.csv")
    >>> graph.watch.check(Path("portfolio.xlsx"), tiers=3).paths
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        name: str,
        *sources: "Source",
        replace: bool = False,
        name_column: str | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Load files or DataFrames as one list, and return its row of `lists`."""
        from firmgraph.analysis.watch_marks import add_list
        from firmgraph.ingest.watch_entries import read_list

        name = checked_list_name(name)
        if not sources:
            raise InputError("Give the list's name, and then its files.")
        contents = read_list(name, sources, name_column, encoding)
        files = [table_name(s) if isinstance(s, pd.DataFrame) else Path(s).name for s in sources]
        add_list(self._store, name, ", ".join(files), contents, replace)
        return self.lists().query("list == @name").reset_index(drop=True)

    def remove(self, name: str) -> None:
        """Remove a list and its marks. Its decisions apply again to a later list of that name."""
        from firmgraph.analysis.watch_marks import remove_list

        remove_list(self._store, name)

    def lists(self) -> pd.DataFrame:
        """Each list, with its numbers of entries, marked firms and near matches."""
        rows = []
        for name, properties in self.refresh().items():
            matches = watch_lists.read_matches(self._store, name)
            marked = len({match.firm for match in matches if match.status in MARKING})
            near = sum(match.status == Status.NEAR for match in matches)
            rows.append(properties | {"list": name, "marked": marked, "near": near})
        return pd.DataFrame(rows, columns=LIST_COLUMNS)

    def matches(self, lists: str | Iterable[str] = (), status: str | None = None) -> pd.DataFrame:
        """Every firm of the graph that a list matches or nearly matches, with the evidence."""
        from firmgraph.analysis.watch_check import MATCH_COLUMNS, describe_matches

        wanted = [parse_choice("status", list(Status), status)] if status else list(Status)
        rows = []
        for name, properties in self.refresh(lists).items():
            found = [m for m in watch_lists.read_matches(self._store, name) if m.status in wanted]
            firms = facts.read_firms(self._store, {match.firm for match in found})
            rows += describe_matches(self._store, properties, found, {f.id: f for f in firms})
        return pd.DataFrame(rows, columns=MATCH_COLUMNS)

    def check(
        self,
        firms: "Holdings",
        tiers: int = DEFAULT_TIERS,
        *,
        ownership: int = DEFAULT_OWNERSHIP,
        paths: int = DEFAULT_PATHS,
        lists: str | Iterable[str] = (),
        as_of: str = "today",
        weight_column: str | None = None,
    ) -> "Screening":
        """The paths from a firm or portfolio to marked firms, and the near matches on the way.

        A path has at most `tiers` links to a supplier, and `ownership` links to an owner or a
        subsidiary. Each holding gets its `paths` shortest ones to each marked firm.
        """
        from firmgraph.analysis.watch_check import check
        from firmgraph.analysis.watch_paths import Cost

        day = parse_as_of(str(as_of))
        limit = Cost(tiers, ownership)
        return check(self._store, firms, _as_list(lists), limit, paths, day, weight_column)

    def decide(self, *match: str, confirm: bool | None, note: str = "", author: str = "") -> None:
        """Confirm or dismiss matches by their ids, lastingly. None takes the answer back."""
        from firmgraph.analysis.watch_marks import decide

        decide(self._store, match, confirm, note, author)

    def marks(self) -> dict[str, str]:
        """For each marked or nearly matched firm's id, its lists, as in "OFAC; EU (near match)"."""
        labels = defaultdict(list)
        for name in self.refresh():
            matches = watch_lists.read_matches(self._store, name)
            marked = {match.firm for match in matches if match.status in MARKING}
            for firm in {match.firm for match in matches if match.status != Status.DISMISSED}:
                labels[firm].append(name if firm in marked else f"{name} (near match)")
        return {firm: "; ".join(found) for firm, found in labels.items()}

    def refresh(self, lists: str | Iterable[str] = ()) -> dict[str, Row]:
        """Screen the firms that are new or have changed, as every other method does first."""
        if not (lists or watch_lists.read_lists(self._store)):
            return {}
        from firmgraph.analysis.watch_marks import current_lists

        return current_lists(self._store, _as_list(lists))


def with_marks(store: Store, table: pd.DataFrame) -> pd.DataFrame:
    """A table of candidates with the column `watch_lists` after `name`, if any list is loaded."""
    if not watch_lists.read_lists(store):
        return table
    marked = table.copy()
    labels = table["candidate"].map(WatchLists(store).marks()).astype(object)
    marked.insert(list(table.columns).index("name") + 1, "watch_lists", labels)
    return marked


def _as_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
