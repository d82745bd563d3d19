"""What began, ended or moved between two dates or imports, and which leads have come true."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import pandas as pd
import streamlit as st
from pydantic import Field

from firmgraph.api import Graph, readable_changes, readable_leads, summarise_leads
from firmgraph.domain.arguments import MAX_TIERS
from firmgraph.domain.changes import CAME_TRUE, CHANGES, TRACK_RECORD_GROUPINGS
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.domain.wording import counted, display_name
from firmgraph.ui import widgets
from firmgraph.ui.portfolio_picker import PortfolioView, Selection, chosen_holdings, show_matches
from firmgraph.ui.text import escape_markdown, import_titles

TABS = {"links": "Links", "leads": "Track record"}
GROUPING_TITLES = {"model": "Model and relation", "made": "Day first made"}


@dataclass(frozen=True)
class ChangesView(PortfolioView):
    tab: Literal["links", "leads"] = "links"
    # Each is a date or an import's id.
    since: str = ""
    until: str = ""
    relation: str = ""
    change: str = ""
    tiers: Annotated[int, Field(ge=1, le=MAX_TIERS)] = 2
    downstream: bool = False
    by: str = "model"
    all_leads: bool = False

    @property
    def is_of_graph(self) -> bool:
        """Whether no firm has been asked for, as opposed to one that was not found."""
        return self.of == "firm" and not (self.firm or self.search.strip())


def show(graph: Graph) -> None:
    view = ChangesView.current()
    relations = [*map(str, Relation if view.tab == "links" else PREDICTED_RELATIONS)]
    view = view.within(relation=relations, change=CHANGES, by=TRACK_RECORD_GROUPINGS)
    input_column, result_column = st.columns([3, 9], gap="medium")
    with input_column:
        chosen = chosen_holdings(graph, view, "Changes around")
        if view.is_of_graph:
            st.caption("With no firm, it is the whole graph.")
        st.selectbox(
            "Relation", ["", *relations], format_func=_name_or_all, **view.bind("relation")
        )
        if view.tab == "links":
            _show_settings(graph, view)
        else:
            st.selectbox(
                "By",
                TRACK_RECORD_GROUPINGS,
                format_func=lambda by: GROUPING_TITLES.get(by) or display_name(by),
                **view.bind("by"),
            )
    with result_column, widgets.errors_shown_inline():
        st.segmented_control(
            "Question",
            TABS,
            format_func=TABS.__getitem__,
            required=True,
            label_visibility="collapsed",
            # A relation that is never predicted has no track record.
            **view.bind("tab", relation=view.relation * (view.relation in PREDICTED_RELATIONS)),
        )
        if not (chosen or view.is_of_graph):
            st.info("Name a firm or several, or upload a portfolio.")
        elif view.tab == "links":
            _show_changes(graph, view, chosen)
        else:
            _show_track_record(graph, view, chosen)


def _name_or_all(choice: str) -> str:
    return display_name(choice) or "All"


def _show_settings(graph: Graph, view: ChangesView) -> None:
    titles = import_titles(widgets.records(graph.imports()))
    for name in ("since", "until"):
        st.selectbox(
            display_name(name),
            list(dict.fromkeys(["", *titles, getattr(view, name)])),
            format_func=lambda choice: titles.get(choice) or choice or "Automatic",
            accept_new_options=True,
            help="Choose an import, or type a date such as 2024-03-31. With neither end given, "
            "it is the latest refresh (for firms, of each file that has a link of theirs) or, "
            "if there was none, the last 365 days. Until alone shows what that import changed.",
            **view.bind(name),
        )
    if not view.is_of_graph:
        st.slider("Tiers", 1, MAX_TIERS, **view.bind("tiers"))
        st.toggle("Follow customers", **view.bind("downstream"))


def _ask(method: Any, view: ChangesView, chosen: Selection | None, **options: Any) -> pd.DataFrame:
    """The answer of `Graph.changes` or `Graph.lead_history`, under its heading and warnings."""
    with (
        chosen.holdings() if chosen else nullcontext() as holdings,
        widgets.progress_indicator("Comparing"),
    ):
        weights = chosen.weight_column if chosen else None
        table: pd.DataFrame = method(
            holdings, relation=view.relation or None, weight_column=weights, **options
        )
    title = escape_markdown(chosen.title) if chosen else "The whole graph"
    st.markdown(f"#### {title}", anchors=False)
    widgets.show_warnings(table.attrs.get("warnings", []))
    show_matches(chosen, table.attrs.get("matches", []))
    return table


def _show_changes(graph: Graph, view: ChangesView, chosen: Selection | None) -> None:
    options = {name: getattr(view, name) for name in ("since", "until", "tiers", "downstream")}
    table = _ask(graph.changes, view, chosen, **options)
    st.markdown(escape_markdown(table.attrs["summary"]))
    if table.empty:
        if not graph.imports()["as_of"].fillna("").any():
            st.caption(
                "A link changes where your files date it, or where a file replaces an earlier one. "
                "For that, choose “Replaces” when you load it on the Data page."
            )
        return
    st.pills(
        "Change",
        ["", *CHANGES],
        format_func=_name_or_all,
        required=True,
        label_visibility="collapsed",
        **view.bind("change"),
    )
    table = table[table["change"] == view.change] if view.change else table
    _show_rows(readable_changes(table.head(widgets.ROWS_SHOWN)), table, "changes")


def _show_track_record(graph: Graph, view: ChangesView, chosen: Selection | None) -> None:
    leads = _ask(graph.lead_history, view, chosen)
    if leads.empty:
        st.info("No such lead has been made yet. Predict, on the Jobs page, makes them.")
        return
    record = summarise_leads(leads, view.by)
    st.markdown(
        f"Of {counted(record['leads'].sum(), 'lead')} made since {leads['made'].min()}, "
        f"{record['came_true'].sum():,} came true."
    )
    st.caption(
        "Undated: of those that came true, the links that were loaded later with no start. "
        "Not new: leads that do not count, as the link was known or had begun before."
    )
    # The rates are too small for a bar.
    rates = record["hit_rate"].map("{:.2%}".format, na_action="ignore")
    widgets.show_table(record.assign(hit_rate=rates))
    widgets.download_buttons(record, "track-record")
    st.toggle("List all leads, and not only those that came true", **view.bind("all_leads"))
    leads = leads if view.all_leads else leads[leads["outcome"] == CAME_TRUE]
    if len(leads):
        _show_rows(readable_leads(leads.head(widgets.ROWS_SHOWN)), leads, "leads")


def _show_rows(shown: pd.DataFrame, whole: pd.DataFrame, file_name: str) -> None:
    widgets.show_table(shown)
    widgets.note_if_cut(len(whole))
    widgets.download_buttons(whole, file_name)
