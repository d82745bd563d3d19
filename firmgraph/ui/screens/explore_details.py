"""Beside the picture: the profile of the firm, or the evidence for the link, that was clicked."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.ui import widgets
from firmgraph.ui.firm_card import describe_field_sources
from firmgraph.ui.text import (
    SHARE_TITLES,
    describe_chance,
    describe_partnership,
    describe_source,
    display_name,
    escape_markdown,
    format_probability,
    relation_verb,
)
from firmgraph.ui.watch_mark import show_watch_mark


def show_details(
    graph: Graph, centre: Firm, picked: Mapping[str, Any], go_to: Callable[[str], None]
) -> None:
    # A selection that was made in another firm's picture no longer applies.
    if picked.get("centre_id") != centre.id:
        picked = {}
    if "link" in picked:
        _show_evidence(picked["link"])
        return
    stored = graph.firm(picked["firm"] if picked else centre.id)
    firm = Firm.from_fields(stored)
    show_watch_mark(graph.watch.marks().get(firm.id))
    widgets.show_profile(firm)
    if fetched := describe_field_sources(stored):
        st.caption(escape_markdown(f"Fetched: {fetched}."))
    if firm.id == centre.id:
        st.caption("Click a firm or a link for its details. Double-click a firm to go there.")
        pages = st.session_state.pages
        firm_parameter = {"firm": firm.id}
        st.page_link(
            pages["partners"],
            label="Find partners",
            icon=":material/handshake:",
            query_params=firm_parameter,
        )
        st.page_link(
            pages["exposure"],
            label="Exposure",
            icon=":material/account_tree:",
            query_params=firm_parameter,
        )
        return
    with st.container(horizontal=True):
        st.button("Recentre", type="primary", on_click=go_to, args=(firm.id,))
        node = picked["node"]
        role = Role(picked["role"])
        if not role.relation.symmetric:
            is_expanded = node in st.query_params.get_all("open")
            st.button(
                "Collapse" if is_expanded else "Expand", on_click=_toggle_expanded, args=(node,)
            )


def _toggle_expanded(node: str) -> None:
    st.query_params["open"] = sorted(set(st.query_params.get_all("open")) ^ {node})


def _show_evidence(link: Mapping[str, Any]) -> None:
    firm_name = escape_markdown(link["firm_name"])
    neighbour_name = escape_markdown(link["name"])
    role = Role(link["role"])
    if role.candidate_first:
        first, second = neighbour_name, firm_name
    else:
        first, second = firm_name, neighbour_name
    st.markdown(f"**{first}** {relation_verb(role.relation)} **{second}**")
    if source := describe_source(link):
        st.badge(source, color="violet")
    elif link["status"] == "known":
        st.badge("Known", color="green")
    else:
        model = escape_markdown(link["model"])
        st.badge(f"Predicted by {model}", color="orange")
        st.text(f"Probability: {describe_chance(link)}")
        if link["stale"]:
            st.caption("It predates the latest import, correction or undo.")
    facts = {
        "Kind": describe_partnership(link, link["firm_name"]),
        "From": link["start"],
        "Until": link["end"],
        "Last reported": link["last_seen"],
    }
    for name in role.relation.spec.shares:
        if link[name] != "":
            facts[SHARE_TITLES.get(name, display_name(name))] = f"{link[name]:.1%}"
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
    for reason in filter(None, link["reason"].split("; ")):
        st.text(f"• {reason}")
