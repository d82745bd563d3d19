"""The part of the public API on what has changed, and on which leads have come true."""

from datetime import date
from typing import TYPE_CHECKING

import pandas as pd

from firmgraph.domain.arguments import MAX_TIERS, parse_choice
from firmgraph.domain.changes import TRACK_RECORD_GROUPINGS
from firmgraph.domain.models import MODEL_NAMES
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.errors import InputError
from firmgraph.graph.series import Series
from firmgraph.graph.store import Store

if TYPE_CHECKING:
    from firmgraph.analysis.portfolio import Holdings, Portfolio


class ChangeMethods:
    _store: Store

    def changes(
        self,
        firms: "Holdings | Portfolio | None" = None,
        *,
        since: str | date | None = None,
        until: str | date | None = None,
        relation: str | None = None,
        tiers: int = 2,
        downstream: bool = False,
        weight_column: str | None = None,
    ) -> pd.DataFrame:
        """The links that began, ended or moved, in the graph or around some firms.

        `since` and `until` are dates, or imports by id or file name. With neither, it is what the
        latest refresh changed or, for firms, the latest of each file that has a link of theirs. If
        there was none, it is the last 365 days. `firms` is as in `exposure`. The result's `attrs`
        have the two days and a `summary` in words.

        >>> graph.changes()
        >>> graph.changes("Apple", since="2023", until="2024", relation="supply")
        """
        from firmgraph.analysis import default_changes
        from firmgraph.analysis.changes import changes
        from firmgraph.analysis.moments import Interval, interval

        if not 1 <= tiers <= MAX_TIERS:
            raise InputError(f"The number of tiers is from 1 to {MAX_TIERS}, not {tiers}.")
        relations = (
            [parse_choice("relation", list(Relation), relation)] if relation else [*Relation]
        )
        series = Series.read(self._store)
        portfolio = self._portfolio(firms, weight_column)

        def compare(compared: Interval) -> pd.DataFrame:
            return changes(self._store, series, compared, relations, portfolio, tiers, downstream)

        if since or until:
            return compare(interval(series, *(str(end) if end else None for end in (since, until))))
        by_default = default_changes.of_firms if portfolio else default_changes.of_graph
        return by_default(series, compare)

    def lead_history(
        self,
        firms: "Holdings | None" = None,
        *,
        model: str | None = None,
        relation: str | None = None,
        weight_column: str | None = None,
    ) -> pd.DataFrame:
        """Every lead that `predict` has made, with the day, rank and probability of the first time.

        Its `outcome` is "came true", "open", or "not new" if the link was known or had begun then.

        >>> graph.lead_history("Apple").query("outcome == 'came true'")
        """
        from firmgraph.analysis.track_record import lead_history

        model = parse_choice("model", MODEL_NAMES, model) if model else None
        chosen = parse_choice("relation", PREDICTED_RELATIONS, relation) if relation else None
        portfolio = self._portfolio(firms, weight_column)
        table = lead_history(self._store, model, chosen, portfolio.weights if portfolio else None)
        table.attrs.update(portfolio.attrs().items() if portfolio else ())
        return table

    def track_record(
        self,
        firms: "Holdings | None" = None,
        *,
        by: str = "model",
        model: str | None = None,
        relation: str | None = None,
        weight_column: str | None = None,
    ) -> pd.DataFrame:
        """How many leads have come true, by model and relation.

        `by` divides them further: by "rank", by "probability" or by the day they were "made".

        >>> graph.track_record(by="rank")
        """
        from firmgraph.analysis.track_record import summarise_leads

        by = parse_choice("grouping", TRACK_RECORD_GROUPINGS, by)
        leads = self.lead_history(
            firms, model=model, relation=relation, weight_column=weight_column
        )
        return summarise_leads(leads, by)

    def _portfolio(
        self, firms: "Holdings | Portfolio | None", weight_column: str | None
    ) -> "Portfolio | None":
        from firmgraph.analysis.portfolio import match_portfolio

        return None if firms is None else match_portfolio(self._store, firms, weight_column)
