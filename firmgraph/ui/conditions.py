"""The control for conditions on candidates' columns, which `where=` takes."""

from collections.abc import Callable, Sequence

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.conditions import CONTAINS, ORDERINGS, Condition
from firmgraph.ui import widgets
from firmgraph.ui.advice import in_page_terms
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
MENU_WIDTH = 600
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
        # With the conditions in its key, it closes when one is added.
        menu = st.popover(
            "Add a condition",
            icon=":material/filter_alt:",
            key=f"{key} menu {where}",
            on_change="rerun",
        )
    # Listing the columns reads every firm.
    if menu.open:
        with menu:
            _show_menu(graph, lambda new: on_change(tuple(dict.fromkeys([*where, new]))), key)


def show_notes(result: pd.DataFrame) -> None:
    """Say how many firms meet the conditions of a result, and how many could not be judged."""
    if notes := result.attrs.get("notes"):
        st.caption(escape_markdown(in_page_terms(" ".join(notes))))


# A fragment, so that filling it in does not compute the page's result again.
@st.fragment
def _show_menu(graph: Graph, add: Callable[[str], None], key: str) -> None:
    fields = widgets.cached_until_graph_changes(graph, "fields", graph.fields)
    numbers = dict(zip(fields["field"], fields["numbers"], strict=True))
    names = sorted(numbers, key=lambda name: name != "country")
    row = st.container(horizontal=True, width=MENU_WIDTH)
    if not (field := row.selectbox("Column", names, key=f"{key} column")):
        return
    unsuitable = CONTAINS if numbers[field] else ORDERINGS
    operator = row.selectbox(
        "Comparison",
        [operator for operator in OPERATOR_LABELS if operator not in unsuitable],
        format_func=OPERATOR_LABELS.__getitem__,
        key=f"{key} comparison {field}",
    )
    choices = widgets.cached_until_graph_changes(graph, "facets", graph.facets).get(field)
    if choices and operator not in CONTAINS:
        values = row.multiselect("Values", choices, key=f"{key} values {field}", select_all=False)
    else:
        values = [row.text_input("Value", key=f"{key} value {field}").strip()]
    with st.container(horizontal=True, vertical_alignment="center"):
        is_added = st.button("Add it", type="primary", key=f"{key} add")
        or_missing = st.checkbox("Keep firms that lack it", key=f"{key} missing")
    if is_added and not any(values):
        st.error("A condition needs a value.")
    elif is_added:
        add(str(Condition(field, operator, tuple(values), or_missing)))
        st.rerun()
