"""Choosing the firm of a page's view."""

import streamlit as st

from firmgraph.api import Graph
from firmgraph.tables.firm_titles import firm_titles
from firmgraph.ui import widgets
from firmgraph.ui.text import escape_markdown
from firmgraph.ui.view_state import View


def chosen_firm(
    graph: Graph, view: View, label: str, field: str = "firm", text_field: str = "search"
) -> str | None:
    """Show a search box and its matches, and return the id of the view's firm, if it has one.

    The view has a field for that id and one for the typed text. A text that matches nothing
    empties the first, so that no earlier firm's answer stays on the page.
    """
    firm, text = getattr(view, field), getattr(view, text_field)

    def open_best_match() -> None:
        typed = st.session_state[view.key(text_field)]
        best = graph.search(typed, 1)["id"].tolist() if typed.strip() else []
        view.go(**{text_field: typed, field: next(iter(best), "")})

    options = view.bind(text_field)
    options["on_change"] = open_best_match
    st.text_input(label, placeholder="Name, ticker or what it does", **options)
    ids = graph.search(text, widgets.MAX_MATCHES)["id"].tolist() if text.strip() else []
    if firm and firm not in ids:
        ids.insert(0, firm)
    firms = graph.firms(ids)
    titles = dict(zip(firms["id"], firm_titles(firms), strict=True))
    if firm and firm not in titles:
        st.warning(escape_markdown(f"No firm has the id “{firm}”. It may have been merged."))
        return None
    if not titles:
        if text.strip():
            st.caption("No firm matches.")
        return None
    options = view.bind(field)
    if not firm:
        st.session_state[options["key"]] = None
    st.selectbox(
        f"{label}: matches",
        [id_ for id_ in ids if id_ in titles],
        format_func=titles.__getitem__,
        placeholder="Choose a firm",
        label_visibility="collapsed",
        **options,
    )
    return firm or None
