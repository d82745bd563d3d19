"""Beside the picture: the profile of the firm, or the evidence for the link, that was clicked."""

from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.domain.wording import (
    describe_chance,
    describe_link,
    describe_partnership,
    describe_source,
    display_name,
    format_amount,
    format_probability,
    relation_verb,
)
from firmgraph.pictures.neighbourhood import Branch, Link, Neighbourhood
from firmgraph.ui import widgets
from firmgraph.ui.firm_card import describe_field_sources
from firmgraph.ui.link_details import describe_link_details
from firmgraph.ui.screens.explore_view import ExploreView
from firmgraph.ui.text import SHARE_TITLES, escape_markdown
from firmgraph.ui.watch_mark import show_watch_mark

PROFILE_HEIGHT = 300


def show_details(
    graph: Graph, view: ExploreView, neighbourhood: Neighbourhood, selected: Branch | None
) -> None:
    if selected is None:
        if view.node or view.link:
            st.caption("The firm or link that was selected is not in this picture.")
        _show_firm(graph, view.firm, partial(_show_page_links, view))
        st.caption("Click a firm or a link for its details. Double-click a firm to go there.")
    elif view.node:
        _show_firm(graph, selected.link["neighbour"], partial(_show_moves, view, selected))
    else:
        _show_evidence(selected.link, neighbourhood.distinguishers)
        _show_moves(view, selected)


def _show_firm(graph: Graph, id_: str, show_buttons: Callable[[], None]) -> None:
    """The buttons come before the profile, which may be long."""
    stored = graph.firm(id_)
    firm = Firm.from_fields(stored)
    widgets.show_firm_heading(firm)
    show_watch_mark(graph.watch.marks().get(firm.id))
    show_buttons()
    widgets.show_profile_text(firm, PROFILE_HEIGHT)
    fetched = describe_field_sources(stored)
    st.caption(escape_markdown(f"Id: {firm.id}" + (fetched and f" · Fetched: {fetched}.")))


def _show_page_links(view: ExploreView) -> None:
    pages = st.session_state.pages
    firm = {"firm": view.firm}
    date = {"as_of": str(view.as_of)} if view.as_of else {}
    with st.container(horizontal=True, gap="xsmall"):
        st.page_link(pages["partners"], icon=":material/handshake:", query_params=firm)
        st.page_link(pages["exposure"], icon=":material/account_tree:", query_params=firm | date)


def _show_moves(view: ExploreView, branch: Branch) -> None:
    link = branch.link
    with st.container(horizontal=True, gap="xsmall"):
        if view.node:
            st.button("Recentre", type="primary", on_click=view.recentre, args=(link["neighbour"],))
            if branch.id in view.open:
                st.button("Collapse", on_click=view.collapse, args=(branch.id,))
            elif not Role(link["role"]).relation.symmetric:
                st.button("Expand", on_click=view.expand, args=(branch.id,))
        else:
            st.button("Profile", on_click=partial(view.select, node=branch.id))
        st.button("Close", type="tertiary", on_click=view.select)
    if view.node:
        label = escape_markdown(describe_link(link))
        st.button(
            label,
            icon=":material/link:",
            type="tertiary",
            key="evidence",
            on_click=partial(view.select, link=branch.id),
        )


def _show_evidence(link: Link, distinguishers: Mapping[str, str]) -> None:
    def titled(id_: str, name: str) -> str:
        return escape_markdown(f"{name} ({distinguishers[id_]})" if id_ in distinguishers else name)

    firm_name = titled(link["firm"], link["firm_name"])
    neighbour_name = titled(link["neighbour"], link["name"])
    role = Role(link["role"])
    if role.candidate_first:
        first, second = neighbour_name, firm_name
    else:
        first, second = firm_name, neighbour_name
    st.markdown(f"**{first}** {relation_verb(role.relation)} **{second}**")
    if link["decision"]:
        st.badge("✓ Accepted lead", color="blue")
    if source := describe_source(link):
        st.badge(source, color="violet")
    elif link["status"] == "known":
        st.badge("Known", color="green")
    elif link["probability"] == "":
        st.caption("It is not a known link, and this model has no stored prediction for it.")
    else:
        model = escape_markdown(link["model"])
        st.badge(f"Predicted by {model}", color="orange")
        st.text(f"Probability: {describe_chance(link)}")
        if link["weak"]:
            st.caption("It is a weak prediction.")
        if link["stale"]:
            st.caption("It predates the latest import, correction or undo.")
    facts = {
        "Kind": describe_partnership(link, link["firm_name"]),
        "Accepted by": link["decided_by"],
        "Note": link["decision_note"],
        "From": link["start"],
        "Until": link["end"],
        "Last reported": link["last_seen"],
    }
    for name in role.relation.spec.shares:
        if link[name] != "":
            facts[SHARE_TITLES.get(name, display_name(name))] = f"{link[name]:.1%}"
    if link["amount"] != "":
        facts["Amount"] = format_amount(link["amount"], link["currency"])
    facts["Stated in"] = ", ".join(link["files"])
    facts |= {
        "Quote": link["quote"] and f"“{link['quote']}”",
        "Filing": link["filing"],
        "Filed": link["filed"],
    }
    if isinstance(link["confidence"], int | float):
        facts["Confidence"] = format_probability(link["confidence"])
    for title, value in facts.items():
        if value:
            st.text(f"{title}: {value}")
    for line in describe_link_details(link):
        st.text(line)
    for reason in filter(None, link["reason"].split("; ")):
        st.text(f"• {reason}")
