"""The part of the public API for look-ups and dependence analysis. It runs no model."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from firmgraph.api import run_comparison
from firmgraph.api.leaderboard import has_released_names, with_current_names
from firmgraph.api.watch import with_marks
from firmgraph.domain.arguments import DEFAULT_K, checked_k, parse_choice
from firmgraph.domain.conditions import Where, parse_conditions
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.domain.requests import INDUSTRY_VARIANTS
from firmgraph.graph import facts, fields, neighbours, runs
from firmgraph.graph.named_queries import parse_as_of
from firmgraph.graph.neighbours import LinkFilter
from firmgraph.graph.products import Product, catalogue, find_product
from firmgraph.graph.search import FirmSearch
from firmgraph.graph.store import Store
from firmgraph.runtime.progress import log

if TYPE_CHECKING:
    from firmgraph.analysis.portfolio import Holdings, Portfolio

# The lowest probability at which `predicted=True` follows a link. It marks a strong lead, because
# probabilities are calibrated to the real density of links.
MIN_PREDICTED_PROBABILITY = 0.1
FIRM_COLUMNS = ["id", "name", "industry", "country"]
TRAINING_COLUMNS = [
    "model", "relation", "firms", "links", "basis",
    "recall@10", "rule", "rule_recall@10", "hidden_links", "weight", "run", "finished",
]  # fmt: skip


class LookupMethods:
    _store: Store

    def search(self, text: str, limit: int = 20) -> pd.DataFrame:
        """Firms by name, identifier or profile, best first. No text gives the best connected."""
        return pd.DataFrame(self._search.search(text, limit), columns=[*FIRM_COLUMNS, "match"])

    @cached_property
    def _search(self) -> FirmSearch:
        return FirmSearch(self._store)

    def firm(self, firm: str) -> dict[str, Any]:
        """Every stored field of one firm, given by id or name."""
        return facts.firm_properties(self._store, facts.firm_id(self._store, firm))

    def firms(self, ids: Iterable[str]) -> pd.DataFrame:
        """The name, industry and country of these firms. Unknown ids are left out."""
        summaries = neighbours.firm_summaries(self._store, list(dict.fromkeys(ids)))
        return pd.DataFrame(list(summaries.values()), columns=FIRM_COLUMNS)

    def links_among(self, ids: Iterable[str], as_of: str = "today") -> pd.DataFrame:
        """The known links between any two of these firms."""
        links = neighbours.links_among(self._store, list(ids), parse_as_of(str(as_of)))
        return pd.DataFrame(links, columns=["firm_a", "firm_b", "relation", "read_from"])

    def totals(self) -> dict[str, int]:
        """How many firms, links of each kind and predictions are stored."""
        return facts.totals(self._store)

    def facets(self) -> dict[str, list[str]]:
        """The industries and the countries that firms have."""
        return facts.facets(self._store)

    def fields(self) -> pd.DataFrame:
        """The columns that firms have, and for how many firms each is `numbers` and `texts`."""
        rows = [(name, *counts) for name, counts in fields.count_types(self._store).items()]
        return pd.DataFrame(rows, columns=["field", *fields.TypeCounts._fields])

    def exposure(
        self,
        firms: "Holdings | Portfolio",
        tiers: int = 2,
        by: str = "firm",
        *,
        downstream: bool = False,
        predicted: bool = False,
        as_of: str = "today",
        weight_column: str | None = None,
        product: str | None = None,
    ) -> pd.DataFrame:
        """Whom the firms depend on or, `downstream`, who is hit if they fail.

        `by` is `firm`, `parent` for the ultimate owner, or any column of the firms.
        `product` keeps the first tier to the links that have it.
        `weight_column` chooses the column of weights in a file or a DataFrame.
        The result's `attrs` name the `weight_column`, the rows `passed_over`, the holdings left
        `unmatched`, and under `matches` the firm of each row.

        >>> graph.exposure({"Apple": 0.7, "Tesla": 0.3}, tiers=3, by="country")
        >>> graph.exposure(Path("portfolio.xlsx"), predicted=True)
        """
        from firmgraph.analysis.exposure import exposure
        from firmgraph.analysis.portfolio import match_portfolio
        from firmgraph.analysis.share_columns import BY_FIRM, BY_PARENT

        link_filter = _link_filter(as_of, predicted)
        portfolio = match_portfolio(self._store, firms, weight_column)
        traded = self._product(product)
        table = exposure(self._store, portfolio, tiers, by, downstream, link_filter, traded)
        if table.attrs["by"] not in (BY_FIRM, BY_PARENT):
            _warn_of_present_values(table, link_filter, [table.attrs["by"]])
        return _with_scope(table, link_filter, predicted)

    def groupings(self) -> list[str]:
        """The choices for `by` in `exposure`: `firm`, `parent` and each column of the firms."""
        from firmgraph.analysis.groupings import groupings

        return list(groupings(self._store))

    def alternatives(
        self,
        firm: str,
        k: int = DEFAULT_K,
        *,
        predicted: bool = False,
        as_of: str = "today",
        product: str | None = None,
        where: Where = None,
    ) -> pd.DataFrame:
        """Likely substitutes for a supplier, with the evidence for each.

        With `product`, it lists only firms that a link shows to sell it.

        >>> graph.alternatives("Bosch", product="braking systems", where="country!=China")
        """
        from firmgraph.analysis.alternatives import alternatives

        firm_id = facts.firm_id(self._store, firm)
        conditions = parse_conditions(where)
        link_filter = _link_filter(as_of, predicted)
        table = alternatives(
            self._store,
            firm_id,
            checked_k(k),
            link_filter,
            self._product(product),
            [*map(str, conditions)],
        )
        _warn_of_present_values(table, link_filter, [c.field for c in conditions])
        return _with_scope(with_marks(self._store, table), link_filter, predicted)

    def products(self) -> pd.DataFrame:
        """Every `product` that a supply link has or had, and the number of those `links`."""
        rows = [(found.name, found.links) for found in catalogue(self._store).values()]
        return pd.DataFrame(rows, columns=["product", "links"])

    def _product(self, name: str | None) -> Product | None:
        return None if name is None else find_product(self._store, name)

    def runs(self) -> pd.DataFrame:
        """The published runs, newest first.

        `stale` marks predictions from before the latest import, correction or undo.
        """
        columns = ["run", "kind", "model", "relation", "finished", "fingerprint", "settings"]
        return pd.DataFrame(runs.list_published(self._store), columns=[*columns, "stale"])

    def trainings(self) -> pd.DataFrame:
        """What `train` last reported for each model and relation, and when."""
        return pd.DataFrame(runs.latest_trainings(self._store), columns=TRAINING_COLUMNS)

    def results(self, run: str) -> pd.DataFrame:
        """What a benchmark run measured: `model, industry, metric, value, low, high, n`."""
        return with_current_names(pd.DataFrame(runs.benchmark_metrics(self._store, run)))

    def compare_runs(self, run: str, other: str) -> pd.DataFrame:
        """The figures that two benchmark runs share, and whether their intervals are apart.

        `attrs["differences"]` has a sentence for each difference in their settings or data.
        """
        results, other_results = self.results(run), self.results(other)
        published = {row["run"]: row for row in runs.list_published(self._store)}
        return run_comparison.compare(published[run], results, published[other], other_results)

    def curves(self, run: str, industry: str | None = None) -> pd.DataFrame:
        """The points of a benchmark run's charts: `model, curve, x, y`.

        `industry` is "with" or "without" the firms' industries, by default the first in `results`.
        """
        points = runs.read_table(self._store, run, "curves")
        results = runs.benchmark_metrics(self._store, run) if len(points) else []
        if results:
            main = results[0]["industry"]
            wanted = parse_choice("industry", INDUSTRY_VARIANTS, industry or main)
            # A run that does not say has only the curves of its main variant.
            points = points.assign(industry=points.get("industry", main))
            points = points[points["industry"] == wanted].reset_index(drop=True)
        if has_released_names(pd.DataFrame(results)):
            points["curve"] = points["curve"].replace("recall_at_k", "hits_at_k_filtered")
        return points.reindex(columns=["model", "curve", "x", "y"])

    def comparison(self, relation: str = Relation.COLLABORATION) -> pd.DataFrame:
        """Each model's answers beside today's gold: held out in a benchmark, or stored by `score`.

        `attrs["without_gold"]` counts, by model, the held-out answers whose gold or firm has gone.
        """
        from firmgraph.analysis.comparison import comparison

        return comparison(self._store, parse_choice("relation", PREDICTED_RELATIONS, relation))


def _link_filter(as_of: str, predicted: bool) -> LinkFilter:
    day = parse_as_of(str(as_of))
    # A model that has seen today's links would bring hindsight into a past date.
    follows_predictions = predicted and day >= parse_as_of("today")
    return LinkFilter(day, MIN_PREDICTED_PROBABILITY if follows_predictions else None)


def _with_scope(table: pd.DataFrame, scope: LinkFilter, asked_for_predicted: bool) -> pd.DataFrame:
    """The result with its date and how many predictions it followed, or a warning on why not."""
    table.attrs.update(as_of=scope.day, predicted=scope.predicted_from is not None)
    if table.attrs["predicted"]:
        note = (
            f"Predicted links followed: {table.attrs['predicted_links']:,}. Only those of "
            f"{scope.predicted_from:.0%} and up that no one has rejected are followed."
        )
        log.info("%s", note)
        table.attrs["notes"] = [*table.attrs.get("notes", []), note]
    elif asked_for_predicted:
        _warn(
            table, f"Predicted links are left out: they are about today, and {scope.day} is past."
        )
    return table


def _warn_of_present_values(table: pd.DataFrame, scope: LinkFilter, columns: list[str]) -> None:
    if columns and scope.day < parse_as_of("today"):
        names = " and ".join(dict.fromkeys(columns))
        _warn(
            table,
            f"The links are those of {scope.day}, but the values of {names} are today's, "
            "because firms' columns have no history.",
        )


def _warn(table: pd.DataFrame, warning: str) -> None:
    log.warning("%s", warning)
    table.attrs["warnings"] = [*table.attrs.get("warnings", []), warning]
