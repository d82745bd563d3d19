"""Beside the picture: the profile of the firm, or the evidence for the link, that was clicked."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.ui import parts
from firmgraph.ui.text import kind_of, literal, percent, spelled, verb

SHARE_TITLES = {
    "revenue_share": "Of the supplier's revenue",
    "cost_share": "Of the customer's purchases",
}


def details(
    graph: Graph, centre: Firm, picked: Mapping[str, Any], go_to: Callable[[str], None]
) -> None:
    if picked.get("around") != centre.id:
        picked = {}
    if "link" in picked:
        _evidence(picked["link"])
        return
    firm = Firm.from_fields(graph.firm(picked["firm"])) if picked else centre
    parts.profile(firm)
    if firm.id == centre.id:
        st.caption("Click a firm or a link for its details. Double-click a firm to go there.")
        pages, here = st.session_state.pages, {"firm": firm.id}
        st.page_link(
            pages["partners"], label="Find partners", icon=":material/handshake:", query_params=here
        )
        st.page_link(
            pages["exposure"], label="Exposure", icon=":material/account_tree:", query_params=here
        )
        return
    with st.container(horizontal=True):
        st.button("Recentre", type="primary", on_click=go_to, args=(firm.id,))
        node, opened = picked["node"], st.query_params.get_all("open")
        if not Role(node.partition(" ")[0]).relation.symmetric:
            st.button("Collapse" if node in opened else "Expand", on_click=_toggle, args=(node,))


def _toggle(node: str) -> None:
    st.query_params["open"] = sorted(set(st.query_params.get_all("open")) ^ {node})


def _evidence(link: Mapping[str, Any]) -> None:
    own, other = literal(link["firm_name"]), literal(link["name"])
    role = Role(link["role"])
    first, second = (other, own) if role.candidate_first else (own, other)
    st.markdown(f"**{first}** {verb(role.relation)} **{second}**")
    if link["status"] == "known":
        st.badge("Known", color="green")
    else:
        st.badge(
            f"Predicted by {literal(link['model'])}, {literal(percent(link['probability']))}",
            color="orange",
        )
    facts = {
        "Kind": kind_of(link, link["firm_name"]),
        "From": link["start"],
        "Until": link["end"],
        "Last reported": link["last_seen"],
        **{
            SHARE_TITLES.get(name, spelled(name)): link[name] and f"{link[name]:.1%}"
            for name in role.relation.spec.shares
        },
        "Stated in": ", ".join(link["files"]),
    }
    for line in [f"{name}: {value}" for name, value in facts.items() if value]:
        st.text(line)
    for reason in filter(None, link["reason"].split("; ")):
        st.text(f"• {reason}")
