"""What `changes` shows when it is given no dates, although files are refreshed at several times."""

from collections.abc import Callable

import pandas as pd

from firmgraph.analysis.changes import ORDER
from firmgraph.analysis.moments import Interval, interval, latest_refreshes
from firmgraph.graph.series import Series
from firmgraph.tables.sheet import listed

Compare = Callable[[Interval], pd.DataFrame]


def of_graph(series: Series, compare: Compare) -> pd.DataFrame:
    """The latest refresh, with the names of the files that were refreshed before it."""
    *earlier, latest = latest_refreshes(series) or [interval(series, None, None)]
    table = compare(latest)
    if earlier:
        files = listed(refresh.after.title for refresh in reversed(earlier))
        table.attrs["summary"] += f" Files that were refreshed earlier are left out: {files}."
    return table


def of_firms(series: Series, compare: Compare) -> pd.DataFrame:
    """The latest refresh of every file that has a link of theirs, or else the last year."""
    compared = map(compare, reversed(latest_refreshes(series)))
    tables = [table for table in compared if table.attrs["links_compared"]]
    if not tables:
        return compare(interval(series, None, None))
    whole = pd.concat(tables).sort_values(ORDER)
    if len(tables) > 1:
        # Two files can bring the same change.
        whole = whole.drop_duplicates(whole.columns.drop("tier"))
    whole = whole.reset_index(drop=True)
    whole.attrs = tables[0].attrs | {
        "since": min(table.attrs["since"] for table in tables),
        "until": max(table.attrs["until"] for table in tables),
        "summary": " ".join(table.attrs["summary"] for table in tables),
        "links_compared": sum(table.attrs["links_compared"] for table in tables),
    }
    return whole
