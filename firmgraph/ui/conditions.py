"""The control for conditions on candidates' columns, which `where=` takes."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.conditions import CONTAINS, ORDERINGS, Condition
from firmgraph.ui import widgets
from firmgraph.ui.text import escape_markdown

OPERATOR_LABELS = {
    ">": "is more than",
    ">=": "is at least",
    "<": "is less than",
    "<=": "is at most",
    "=": "is",
    "!=": "is not",
    "~": "contains",
    "!~": "does not contain",
}
# Takes the new conditions.
OnChange = Callable[[tuple[str, ...]], None]


def conditions_control(
    graph: Graph, where: Sequence[str], on_change: OnChange, key: str = "where"
) -> None:
    """Show the conditions, each as a button that removes it, and a menu that adds one.

    >>> conditions_control(graph, view.where, lambda where: view.go(where=where))
    """
    with st.container(horizontal=True, gap="xsmall", key=key):
        for text in dict.fromkeys(where):
            st.button(
                escape_markdown(text),
                key=f"{key} remove {text}",
                icon=":material/close:",
                icon_position="right",
                on_click=on_change,
                args=(tuple(other for other in where if other != text),),
            )
        menu = st.popover(
            "Add a condition", icon=":material/filter_alt:", key=f"{key} menu", on_change="rerun"
        )
    # Listing the columns reads every firm.
    if menu.open:
        with menu:
            _show_menu(graph, lambda new: on_change(tuple(dict.fromkeys([*where, new]))), key)


def show_notes(result: pd.DataFrame) -> None:
    """Say how many firms meet the conditions of a result, and how many could not be judged."""
    if notes := result.attrs.get("notes"):
        st.caption(escape_markdown(" ".join(notes)))


def _show_menu(graph: Graph, add: Callable[[str], None], key: str) -> None:
    fields = widgets.cached_until_graph_changes(graph, "fields", graph.fields)
    numbers = dict(zip(fields["field"], fields["numbers"], strict=True))
    names = sorted(numbers, key=lambda name: name != "country")
    field = st.selectbox("Column", names, key=f"{key} column", width=300)
    if not field:
        return
    unsuitable = CONTAINS if numbers[field] else ORDERINGS
    operator = st.selectbox(
        "Comparison",
        [operator for operator in OPERATOR_LABELS if operator not in unsuitable],
        format_func=OPERATOR_LABELS.__getitem__,
        key=f"{key} comparison {field}",
    )
    choices = widgets.cached_until_graph_changes(graph, "facets", graph.facets).get(field)
    value_key = f"{key} value {field}"
    if choices and operator not in CONTAINS:
        value_key += " chosen"
        st.multiselect("Values", choices, key=value_key, select_all=False)
    else:
        st.text_input("Value", key=value_key)
    st.checkbox("Keep firms that lack this column", key=f"{key} missing")

    def submit() -> None:
        entered: Any = st.session_state[value_key]
        values = entered if isinstance(entered, list) else [entered.strip()]
        if any(values):
            st.session_state[f"{key} menu"] = False
            add(str(Condition(field, operator, tuple(values), st.session_state[f"{key} missing"])))
        else:
            st.toast("A condition needs a value.")

    st.button("Add", type="primary", key=f"{key} add", on_click=submit)
