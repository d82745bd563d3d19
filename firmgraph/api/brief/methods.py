"""The part of the public API that writes a brief."""

import os
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from firmgraph.api.brief.answers import Answers
from firmgraph.domain.conditions import Where, checked_where
from firmgraph.graph.named_queries import parse_as_of
from firmgraph.runtime.progress import without_repeats

if TYPE_CHECKING:
    from firmgraph.analysis.portfolio import Holdings


class BriefMethods(Answers):
    def brief(
        self,
        firms: "Holdings",
        path: str | os.PathLike[str] | None = None,
        *,
        title: str | None = None,
        tiers: int = 2,
        by: str = "country",
        product: str | None = None,
        where: Where = None,
        since: str | None = None,
        as_of: str = "today",
        weight_column: str | None = None,
    ) -> str:
        """One offline page on a firm or a portfolio, as HTML. It is written to `path`, if given.

        >>> graph.brief("Apple", "apple.html", where="country!=China")
        """
        from firmgraph.analysis.portfolio import match_portfolio
        from firmgraph.api.brief import page
        from firmgraph.api.brief.sections import Brief

        if path:
            page.check_replaceable(Path(path))
        # It is read twice.
        holdings = list(firms) if isinstance(firms, Iterator) else firms
        day = date.fromisoformat(parse_as_of(str(as_of)))
        conditions = checked_where(where)
        portfolio = match_portfolio(self._store, holdings, weight_column)
        if not title and isinstance(firms, os.PathLike):
            title = Path(firms).name
        brief = Brief(
            self,
            holdings,
            portfolio,
            weight_column,
            title,
            tiers,
            by,
            product,
            conditions,
            since,
            day,
        )
        # Its sections ask alike questions, which come with the same notes.
        with without_repeats():
            html = brief.html()
        if path:
            Path(path).write_text(html, "utf-8")
        return html
