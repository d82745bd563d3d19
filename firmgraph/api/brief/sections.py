"""What a brief says. Each section is the answer of the method that has its name."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property

import pandas as pd

from firmgraph.analysis.changes_display import readable_changes
from firmgraph.analysis.coverage import describe_coverage
from firmgraph.analysis.exposure_display import MAX_BARS, describe_basis, tier_charts
from firmgraph.analysis.portfolio import Holdings, Portfolio
from firmgraph.api.brief.answers import Answers
from firmgraph.api.brief.page import Section, render
from firmgraph.domain.days import today
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.domain.wording import counted
from firmgraph.errors import ModelError
from firmgraph.pictures.drawing import firm_picture
from firmgraph.pictures.holdings import holdings_picture
from firmgraph.pictures.neighbourhood import NO_MODEL, Options
from firmgraph.runtime.progress import log, progress
from firmgraph.tables.firm_titles import firm_titles

LEADS_OF_FIRM, LEADS_OF_HOLDING = 5, 3
# The largest holdings, which the picture and the leads keep to, and the suppliers that are drawn.
MAX_HOLDINGS, MAX_SUPPLIERS = 12, 14
WATCH_COLUMNS = ["status", "name", "list", "entry", "path", "reason", "evidence", "read_from"]


@dataclass
class Brief:
    graph: Answers
    # As given, and as matched to the graph's firms.
    holdings: Holdings
    portfolio: Portfolio
    weight_column: str | None
    title: str | None
    tiers: int
    by: str
    product: str | None
    where: tuple[str, ...]
    since: str | None
    day: date

    def html(self) -> str:
        steps = [self._links, self._exposure, self._watch, self._changes, self._leads]
        sections = [each for step in progress("Writing the brief", steps) for each in step()]
        firm = self._firm
        subtitle = " · ".join(filter(None, [firm.industry, firm.country])) if firm else ""
        title = self.title or (firm.name if firm else "Portfolio")
        return render(title, subtitle, self._facts(), sections)

    @cached_property
    def _largest(self) -> list[str]:
        weights = self.portfolio.weights
        return sorted(weights, key=lambda firm: -weights[firm])[:MAX_HOLDINGS]

    @cached_property
    def _firm(self) -> Firm | None:
        """The firm that the brief is on. None for a portfolio."""
        if len(self.portfolio.weights) + len(self.portfolio.unmatched) > 1:
            return None
        return Firm.from_fields(self.graph.firm(self._largest[0]))

    @cached_property
    def _by_firm(self) -> pd.DataFrame:
        return self._exposure_by("firm")

    def _exposure_by(self, by: str) -> pd.DataFrame:
        return self.graph.exposure(
            self.portfolio, self.tiers, by, as_of=str(self.day), product=self.product
        )

    def _facts(self) -> dict[str, str]:
        facts = {
            "As of": str(self.day),
            "Made": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, with firmgraph",
            "Holdings": "" if self._firm else describe_coverage(self._by_firm).partition(": ")[2],
            "Weights": self.portfolio.source.weighting,
            "Tiers": str(self.tiers),
            "Product": self.product and f"{self.product}, for exposure only",
            "Conditions": self.where and f"{'; '.join(self.where)}, for leads only",
        }
        return {name: str(value) for name, value in facts.items() if value}

    def _links(self) -> list[Section]:
        section = Section("Known links", warnings=self.portfolio.warnings)
        marks = self.graph.watch.marks()
        if self._firm:
            options = Options(model=NO_MODEL, as_of=self.day)
            section.picture = firm_picture(self.graph.query, self._firm, options, marks)
            # The page has the date, and the leads have their own sections.
            section.picture.notes = []
            return [section]
        direct = self.graph.exposure(self.portfolio, 1, as_of=str(self.day)).dropna(subset="firm")
        suppliers = direct.nlargest(MAX_SUPPLIERS, "share")["firm"].tolist()
        ids = [*suppliers, *self._largest]
        links = self.graph.links_among(ids, str(self.day))
        weights = {firm: self.portfolio.weights[firm] for firm in self._largest}
        section.picture = holdings_picture(suppliers, weights, self._titles(ids), links, marks)
        holdings = _largest_of(len(weights), len(self.portfolio.weights), "matched holding")
        drawn = _largest_of(len(suppliers), len(direct), "direct supplier")
        section.notes = [f"It shows {holdings} and {drawn}."]
        if len(direct) > MAX_BARS and self.tiers > 1:
            section.notes.append(
                f"These suppliers go by their direct share. The chart below chooses its {MAX_BARS} "
                "by their whole share, which includes deeper tiers, so it may have others."
            )
        return [section]

    def _exposure(self) -> list[Section]:
        result = self._by_firm
        own = [text for text in result.attrs["warnings"] if text not in self.portfolio.warnings]
        sections = [
            Section(
                "Exposure by supplier", [describe_basis(result)], own, None, tier_charts(result)
            )
        ]
        if self.by != "firm":
            grouped = self._exposure_by(self.by)
            said = result.attrs["warnings"]
            new = [text for text in grouped.attrs["warnings"] if text not in said]
            sections.append(Section(f"Exposure by {self.by}", [], new, None, tier_charts(grouped)))
        return sections

    def _watch(self) -> list[Section]:
        if self.graph.watch.lists().empty:
            return []
        found = self.graph.watch.check(
            self.holdings, self.tiers, as_of=str(self.day), weight_column=self.weight_column
        )
        table = found.table[WATCH_COLUMNS]
        return [Section("Watch lists", found.summary, found.warnings, table=table)]

    def _changes(self) -> list[Section]:
        until = None if self.day == today() else self.day
        table = self.graph.changes(self.portfolio, since=self.since, until=until, tiers=self.tiers)
        return [Section("Changes", [table.attrs["summary"]], table=readable_changes(table))]

    def _leads(self) -> list[Section]:
        if self.day < today():
            return [Section("Leads", ["Leads are about today, so a past date has none."])]
        if not self._firm:
            return [self._leads_in(Role.SUPPLIER, LEADS_OF_HOLDING)]
        return [self._leads_in(role, LEADS_OF_FIRM) for role in (Role.SUPPLIER, Role.CUSTOMER)]

    def _leads_in(self, role: Role, k: int) -> Section:
        section = Section(f"Leads: possible {role.plural}")
        try:
            leads = self.graph.partners(self._largest, role, k, where=self.where)
        except ModelError as error:
            # The advice is for the brief's maker, and not for its reader.
            log.warning("The brief has no possible %s. %s", role.plural, error)
            section.notes = ["No trained model could give any."]
            return section
        is_rejected = leads["decision"] == "rejected"
        shown = leads[~(is_rejected | leads["weak"])]
        holdings = _largest_of(len(self._largest), len(self.portfolio.weights), "matched holding")
        whose = "" if self._firm else f" for each of {holdings}"
        section.notes = [
            f"These are a model's top {k}{whose}, and not known links. A probability is the chance "
            "that such a link would be on record in this graph.",
            *(f"Basis: {basis}." for basis in leads["basis"].unique()),
            *leads.attrs["notes"],
        ]
        if len(shown) < len(leads):
            weak = len(leads) - len(shown) - is_rejected.sum()
            section.notes.append(f"Left out: {is_rejected.sum()} rejected and {weak} weak.")
        titles = self._titles([*shown["firm"], *shown["candidate"]])
        # An analyst's notes are not for handing on.
        columns = ["holding", role.value, "probability", "decision", "watch_lists", "evidence"]
        section.table = shown.assign(
            holding="" if self._firm else shown["firm"].map(titles),
            evidence=shown["reason"],
            **{role.value: shown["candidate"].map(titles)},
        ).reindex(columns=columns)
        return section

    def _titles(self, ids: list[str]) -> dict[str, str]:
        firms = self.graph.firms(list(dict.fromkeys(ids)))
        return dict(zip(firms["id"], firm_titles(firms), strict=True))


def _largest_of(shown: int, total: int, noun: str) -> str:
    """Such as "the largest 12 of 40 holdings", or "the 3 holdings" if none is left out."""
    return f"the {f'largest {shown} of ' if shown < total else ''}{counted(total, noun)}"
