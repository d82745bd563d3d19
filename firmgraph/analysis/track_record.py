"""What has become of the leads that `predict` has made, and how many have come true."""

from collections import defaultdict
from collections.abc import Collection
from math import inf

import pandas as pd

from firmgraph.domain.changes import CAME_TRUE, NOT_NEW, OPEN, OUTCOMES
from firmgraph.domain.days import local_day
from firmgraph.domain.relations import Relation
from firmgraph.graph import facts, link_history
from firmgraph.graph.lead_history import read_batches
from firmgraph.graph.named_queries import parse_as_of
from firmgraph.graph.series import Series
from firmgraph.graph.store import Row, Store
from firmgraph.graph.timeline import Period, unbroken_periods

_PAIR = ["firm_a", "firm_b"]
_LEAD = ["model", "relation", *_PAIR]
LEAD_COLUMNS = [*_LEAD, "name_a", "name_b", "made", "rank", "probability", "outcome", "began"]
_BANDS = {
    "rank": ([1, 2, 4, 11, inf], ["1", "2 to 3", "4 to 10", "over 10"]),
    "probability": (
        [0, 0.01, 0.1, 0.5, inf],
        ["under 1%", "1% to 10%", "10% to 50%", "50% and over"],
    ),
}


def lead_history(
    store: Store, model: str | None, relation: Relation | None, firms: Collection[str] | None
) -> pd.DataFrame:
    """Every lead ever made, as it was first made, with its outcome. Those come true are first."""
    tables = [
        leads.assign(model=run["model"], relation=run["relation"], time=run["made"].to_native())
        for run, leads in read_batches(store, model, relation and relation.value)
    ]
    if not tables:
        return pd.DataFrame(columns=LEAD_COLUMNS)
    leads = _with_present_firms(store, pd.concat(tables, ignore_index=True))
    if firms is not None:
        leads = leads[leads["firm_a"].isin(firms) | leads["firm_b"].isin(firms)]
    leads = leads.assign(time=pd.to_datetime(leads["time"], utc=True))
    days = {time: str(local_day(time.to_pydatetime())) for time in leads["time"].unique()}
    leads = leads.assign(made=leads["time"].map(days), outcome=OPEN, began=None)
    loaded = {v.id: pd.Timestamp(v.loaded) for v in Series.read(store).imports.values()}
    for name, own in leads.groupby("relation"):
        known = _known_links(store, Relation(str(name)), sorted(set(own["firm_a"])))
        pairs = zip(own["firm_a"].tolist(), own["firm_b"].tolist(), strict=True)
        linked = own[[pair in known for pair in pairs]]
        outcomes = [
            _outcome(known[a, b], time, loaded)
            for a, b, time in linked[[*_PAIR, "time"]].to_numpy()
        ]
        if outcomes:
            leads.loc[linked.index, ["outcome", "began"]] = outcomes
    leads = leads.assign(order=leads["outcome"].map(OUTCOMES.index))
    leads = leads.sort_values(["order", "probability"], ascending=[True, False], kind="stable")
    return leads[LEAD_COLUMNS].astype({"rank": "Int64"}).reset_index(drop=True)


def summarise_leads(leads: pd.DataFrame, by: str) -> pd.DataFrame:
    """For each model and relation, and band of `by`, how many of the leads have come true."""
    keys = list(dict.fromkeys(["model", "relation", by]))
    counts = leads.assign(
        leads=leads["outcome"] != NOT_NEW,
        came_true=leads["outcome"] == CAME_TRUE,
        undated=(leads["outcome"] == CAME_TRUE) & leads["began"].isna(),
        not_new=leads["outcome"] == NOT_NEW,
        first_made=pd.Categorical(leads["made"], ordered=True),
    )
    if by in _BANDS:
        edges, labels = _BANDS[by]
        counts[by] = pd.cut(leads[by].astype(float), edges, right=False, labels=labels)
    sums = {name: (name, "sum") for name in ("leads", "came_true", "undated", "not_new")}
    groups = counts.groupby(keys, observed=True, dropna=False)
    table = groups.agg(**sums, first_made=("first_made", "min")).reset_index()
    rate = table["came_true"] / table["leads"].where(table["leads"] > 0)
    table.insert(len(keys) + 2, "hit_rate", rate.astype(float))
    table = table.astype(dict.fromkeys([*keys, "first_made"], object))
    return table.drop(columns="first_made") if by == "made" else table


def _with_present_firms(store: Store, leads: pd.DataFrame) -> pd.DataFrame:
    """The leads whose firms exist, under their present ids and names, each as first made."""
    directory = facts.read_directory(store)
    present: dict[str, str | None] = {}
    for id_ in pd.unique(leads[_PAIR].to_numpy().ravel()):
        try:
            present[id_] = directory.find(id_)
        except ValueError:
            present[id_] = None
    # The lead of a firm that is gone cannot come true. It stays stored, in case the firm returns.
    gone = [id_ for id_, new in present.items() if new is None]
    leads = leads[~leads[_PAIR].isin(gone).any(axis=1)]
    if moved := {id_: new for id_, new in present.items() if new and new != id_}:
        ids = {id_: moved.get(id_, id_) for id_ in present}
        leads = leads.assign(**{end: leads[end].map(ids) for end in _PAIR})
        symmetric = leads["relation"].isin([r.value for r in Relation if r.symmetric])
        is_reversed = symmetric & (leads["firm_b"] < leads["firm_a"])
        leads.loc[is_reversed, _PAIR] = leads.loc[is_reversed, _PAIR[::-1]].to_numpy()
        leads = leads[leads["firm_a"] != leads["firm_b"]].drop_duplicates(_LEAD)
    names = {id_: firm.name for id_, firm in directory.firms.items()}
    return leads.assign(name_a=leads["firm_a"].map(names), name_b=leads["firm_b"].map(names))


def _known_links(
    store: Store, relation: Relation, firms: list[str]
) -> dict[tuple[str, str], list[Row]]:
    """The properties of the links from each of these firms, by their two ends."""
    known = defaultdict(list)
    for row in link_history.links_of(
        store, relation, firms, "-[]-" if relation.symmetric else "-[]->"
    ):
        a, b = row["a"], row["b"]
        known[(b, a) if relation.symmetric and b < a else (a, b)].append(row["props"])
    return known


def _outcome(
    links: list[Row], made: pd.Timestamp, loaded: dict[str, pd.Timestamp]
) -> tuple[str, str | None]:
    """What has become of a lead whose firms have these links, and the day on which one began."""
    periods: list[Period] = [period for link in links for period in unbroken_periods(link)]
    if not periods:
        return OPEN, None
    first, day = min(periods), str(local_day(made.to_pydatetime()))
    was_known = any(
        loaded.get(id_, made) < made for link in links for id_ in link.get("imports", ())
    )
    if was_known or (first.start or first.end) < day:
        return NOT_NEW, first.start or None
    return (CAME_TRUE, first.start or None) if first.start <= parse_as_of("today") else (OPEN, None)
