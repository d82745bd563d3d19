"""Correcting the graph by hand. Each change is an import, and so can be undone."""

import streamlit as st

from firmgraph.api import Graph
from firmgraph.ui.screens import data_firm_forms, data_link_form

FORMS = {
    "Change a firm": data_firm_forms.show_edit,
    "Add a firm": data_firm_forms.show_add,
    "Merge two firms": data_firm_forms.show_merge,
    "Split a firm": data_firm_forms.show_split,
    "Add or change a link": data_link_form.show,
}


def show(graph: Graph) -> None:
    with st.container(width=960):
        task = st.segmented_control(
            "Task",
            list(FORMS),
            default=next(iter(FORMS)),
            required=True,
            label_visibility="collapsed",
        )
        if FORMS[task] is data_firm_forms.show_add:
            st.caption("A later file may overwrite its fields. It can be undone under Imports.")
        else:
            st.caption("A correction wins over every file, and can be undone under Imports.")
        FORMS[task](graph)
