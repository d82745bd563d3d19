"""Ranked new partners for a firm, a list or a description, to accept or reject."""

from dataclasses import dataclass, replace
from typing import Annotated

import pandas as pd
import streamlit as st
from pydantic import Field

from firmgraph.api import Graph
from firmgraph.domain.arguments import DEFAULT_K
from firmgraph.domain.models import PRIOR_AND_LINKS, PRIOR_AND_TEXT, SUPPLY_LEADS
from firmgraph.domain.relations import PREDICTED_ROLES, Relation, Role
from firmgraph.domain.wording import counted
from firmgraph.tables.firm_titles import firm_titles
from firmgraph.ui import conditions, widgets
from firmgraph.ui.firm_search import chosen_firm
from firmgraph.ui.screens import data_answers, partners_lead, partners_opinion
from firmgraph.ui.text import describe_training, escape_markdown, short_list, split_items
from firmgraph.ui.view_state import View

MODES = {"firm": "A firm", "list": "A list of firms", "description": "A description"}
TABS = ("Leads", "Decisions")
MAX_FIRMS = 500
MAX_LEADS = 50
BASIS_WARNINGS = dict.fromkeys(
    (PRIOR_AND_TEXT, PRIOR_AND_LINKS),
    "The model had too few {} links to learn from, so its probabilities are only a guess.",
)


@dataclass(frozen=True)
class PartnersView(View):
    mode: str = "firm"
    firm: str = ""
    search: str = ""
    # The list's firms, one to a line, and the id of the one whose leads are open.
    names: str = ""
    shown: str = ""
    describe: str = ""
    role: str = Role.SUPPLIER.value
    k: Annotated[int, Field(ge=1, le=MAX_LEADS)] = DEFAULT_K
    where: tuple[str, ...] = ()
    tab: str = TABS[0]

    @property
    def description(self) -> str:
        return self.describe.strip() if self.mode == "description" else ""


def show(graph: Graph) -> None:
    view = PartnersView.current().within(mode=MODES, role=PREDICTED_ROLES, tab=TABS)
    input_column, result_column = st.columns([3, 9], gap="large")
    with input_column:
        firms = _show_subject(graph, view)
        _show_options(graph, view)
    leads_tab, decisions_tab = result_column.tabs(TABS, **view.bind("tab"))
    if view.tab == "Decisions":
        with decisions_tab:
            data_answers.show(graph)
        return
    with leads_tab:
        if graph.runs()["kind"].ne("train").all():
            st.info("No model is trained yet.")
            st.page_link(
                st.session_state.pages["jobs"], label="Train one", icon=":material/play_arrow:"
            )
        elif not (firms or view.description):
            st.info("Name a firm, list several, or describe one that is not in the graph.")
        else:
            with widgets.errors_shown_inline():
                _show_result(graph, view, firms)


def _show_subject(graph: Graph, view: PartnersView) -> list[str]:
    """Show the inputs that say whom partners are wanted for, and return those ids or names."""
    st.radio("Find partners for", MODES, format_func=MODES.__getitem__, **view.bind("mode"))
    if view.mode == "firm":
        return [firm] if (firm := chosen_firm(graph, view, "Firm")) else []
    if view.mode == "description":
        st.text_area("What the firm does", height=160, **view.bind("describe"))
        return []
    st.text_area("Firms, one to a line", height=160, **view.bind("names", shown=""))
    firms = split_items(view.names)
    if len(firms) > MAX_FIRMS:
        st.error(f"That is more than {MAX_FIRMS} firms. Start a Predict job for so many.")
        return []
    return firms


def _show_options(graph: Graph, view: PartnersView) -> None:
    st.pills(
        "Looking for",
        list(map(str, PREDICTED_ROLES)),
        required=True,
        wrap=True,
        format_func=lambda role: f"{role.title()}s",
        **view.bind("role"),
    )
    st.slider("How many", 1, MAX_LEADS, **view.bind("k"))
    conditions.conditions_control(graph, view.where, lambda where: view.go(where=where))


def _show_result(graph: Graph, view: PartnersView, firms: list[str]) -> None:
    with widgets.progress_indicator("Ranking"):
        leads = graph.partners(
            firms, view.role, view.k, describe=view.description, where=view.where, skip_unknown=True
        )
    # With all that may stand above them in one container, the leads are redrawn in place.
    top = st.container()
    with top:
        _show_unmatched(leads.attrs["unmatched"])
        header = st.container(horizontal=True, vertical_alignment="center")
        conditions.show_notes(leads)
    subject = partners_opinion.Subject.of(leads, view.description, view.where)
    with header:
        firm = _show_title(graph, view, leads.attrs["firms"])
        partners_opinion.show_menu(graph, subject)
    with top:
        leads, second_model_label = partners_opinion.with_opinion(graph, leads, subject)
    with header:
        widgets.download_buttons(leads, f"{view.role}s")
    if firm:
        leads = leads[leads["firm"] == firm]
    if leads.empty:
        others = "firm that meets the conditions" if view.where else "other firm"
        st.info(f"No candidate: every {others} is known in this role, or has no profile or link.")
        return
    with top:
        _show_basis(graph, Role(view.role), leads["basis"].iloc[0])
    _show_leads(graph, leads, second_model_label, can_decide=bool(firm))


def _show_unmatched(causes: dict[str, str]) -> None:
    if causes:
        names = f"{counted(len(causes), 'name')} of the list: {short_list(list(causes))}"
        with st.expander(escape_markdown(f"Skipped {names}"), icon=":material/warning:"):
            st.text("\n".join(causes.values()))


def _show_title(graph: Graph, view: PartnersView, ids: list[str]) -> str | None:
    """Show whose leads these are, as a choice if there are several. Return that firm's id."""
    firms = graph.firms(ids)
    titles = dict(zip(firms["id"], firm_titles(firms), strict=True))
    if len(ids) < 2:
        name = escape_markdown(next(iter(titles.values()), "this firm"))
        st.markdown(f"#### {view.role.title()}s for {name}", anchors=False)
        return next(iter(ids), None)
    firm = view.shown if view.shown in ids else ids[0]
    st.selectbox(
        "Leads for",
        ids,
        format_func=titles.__getitem__,
        label_visibility="collapsed",
        width=320,
        **replace(view, shown=firm).bind("shown"),
    )
    return firm


def _show_leads(
    graph: Graph, leads: pd.DataFrame, second_model_label: str | None, can_decide: bool
) -> None:
    weak_count = leads["weak"].sum()
    if weak_count == len(leads):
        st.info("Every lead is weak. Fuller profiles or more links would help.")
    leads_area = st.container()
    weak_area = st.expander(counted(weak_count, "weak lead")) if weak_count else leads_area
    for lead in leads.astype(object).where(leads.notna(), "").to_dict("records"):
        with weak_area if lead["weak"] else leads_area:
            partners_lead.show(graph, lead, second_model_label, can_decide)


def _show_basis(graph: Graph, role: Role, basis: str) -> None:
    """Say what the leads rest on where that limits them, and how their model did in training."""
    relation = role.relation
    if basis.startswith(SUPPLY_LEADS):
        relation = Relation.SUPPLY
        st.info("No collaboration model is trained, so these are likely suppliers and customers.")
    for name, warning in BASIS_WARNINGS.items():
        if name in basis:
            st.warning(warning.format(relation))
    for training in widgets.records(graph.trainings()):
        is_in_use = (training["model"], training["relation"]) == (relation.default_model, relation)
        if is_in_use and (quality := describe_training(training)):
            st.caption(escape_markdown(quality))
