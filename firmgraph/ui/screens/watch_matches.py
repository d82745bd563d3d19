"""Matches with a watch list's entries, side by side, to confirm or dismiss."""

from typing import Any

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.watch import Status
from firmgraph.ui import guests, widgets
from firmgraph.ui.text import escape_markdown

TITLES: dict[str, str] = {
    Status.CONFIRMED: "Confirmed",
    Status.MATCH: "Matched",
    Status.NEAR: "Near matches",
    Status.DISMISSED: "Dismissed",
}
# The buttons for a match of each status, with the answer that each gives.
_ANSWERS: dict[str, dict[str, bool | None]] = {
    Status.CONFIRMED: {"Reopen": None},
    Status.MATCH: {"Dismiss": False},
    Status.NEAR: {"Confirm": True, "Dismiss": False},
    Status.DISMISSED: {"Reopen": None},
}
TEXT_SHOWN = 400


def show(graph: Graph, title: str, matches: pd.DataFrame) -> None:
    st.markdown(f"##### {title}: {len(matches):,}", anchors=False)
    for match in widgets.records(widgets.one_page(matches, f"page of {title}")):
        _show_match(graph, match)


def _show_match(graph: Graph, match: dict[Any, Any]) -> None:
    key = match["match"]
    with st.container(border=True, gap="xsmall"):
        firm_column, entry_column, answer_column = st.columns([4, 5, 3])
        firm_column.markdown(_heading(match["name"], match["country"]))
        firm_column.text(_lines(match["reason"], match.get("path"), match["note"]))
        entry_column.markdown(_heading(match["entry"], match["list"], match["entry_country"]))
        also = match["aliases"] and f"Also: {match['aliases']}"
        entry_column.text(_lines(also, match["evidence"]))
        # Enter in the note must not give an answer.
        with answer_column, st.form(f"form {key}", border=False, enter_to_submit=False):
            answers = _ANSWERS[match["status"]]
            if None not in answers.values():
                st.text_input(
                    "Note", key=f"note {key}", placeholder="Note", label_visibility="collapsed"
                )
            with st.container(horizontal=True, gap="xsmall"):
                for label, confirm in answers.items():
                    st.form_submit_button(label, on_click=_decide, args=(graph, key, confirm))


def _heading(name: str, *facts: str | None) -> str:
    return " · ".join([f"**{escape_markdown(name)}**", *(escape_markdown(f) for f in facts if f)])


def _lines(*texts: str | None) -> str:
    return "\n".join(t[:TEXT_SHOWN] + "…" * (len(t) > TEXT_SHOWN) for t in texts if t)


def _decide(graph: Graph, match: str, confirm: bool | None) -> None:
    with widgets.errors_shown_inline(), guests.own_change():
        note = st.session_state.get(f"note {match}", "")
        graph.watch.decide(match, confirm=confirm, note=note, author=widgets.user_email())
