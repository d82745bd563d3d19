"""The settings of each uploaded sheet or file: what it holds, and in which columns."""

from typing import Any

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.currencies import with_currency
from firmgraph.domain.kinds import Kind
from firmgraph.domain.link_details import PRODUCT
from firmgraph.domain.relations import Relation
from firmgraph.domain.wording import display_name
from firmgraph.errors import InputError
from firmgraph.tables.conventions import CONVENTION_CHOICES
from firmgraph.ui import widgets

AUTOMATIC = "automatic"
MIXED_LINKS = "mixed"
SKIP = "skip"
LISTS = ("suppliers_of", "customers_of")
TITLES = {
    AUTOMATIC: "Tell from the columns",
    MIXED_LINKS: "Links of several types",
    "suppliers_of": "One firm's suppliers",
    "customers_of": "One firm's customers",
    SKIP: "Nothing: leave it out",
}
FIELDS_PER_ROW = 7


def _link_fields(relation: Relation) -> list[str]:
    typed = ["type", "direction"] if relation.spec.typed else []
    traded = [PRODUCT] if relation is Relation.SUPPLY else []
    values = with_currency(relation.quantities)
    return [*relation.end_columns, *typed, *traded, "start", "end", *values]


# For each thing that a table may hold, the fields whose columns can be chosen.
FIELDS: dict[str, list[str]] = {
    AUTOMATIC: [],
    Kind.FIRMS: ["id", "name", "description", "industry", "country", "ticker"],
    **{Kind.of(relation): _link_fields(relation) for relation in Relation},
    MIXED_LINKS: ["source", "target", "type", "source_role", "target_role", "start", "end"],
    **{option: ["name", PRODUCT, "amount", "currency", "country"] for option in LISTS},
    Kind.ANNOTATIONS: ["firm_a", "firm_b", "opportunity", "strength", "type", "direction"],
    SKIP: [],
}


def ask_options(graph: Graph, top: pd.DataFrame, key: str, unfolded: bool) -> dict[str, Any]:
    """Show a table's settings and first rows, and return its entry for `ingest(tables=...)`.

    InputError, once all is drawn, if the settings are incomplete or contradict each other.
    """
    holds_column, *convention_columns = st.columns([2, 1, 1, 1])
    holds = holds_column.selectbox(
        "Holds",
        list(FIELDS),
        format_func=lambda choice: TITLES.get(choice) or display_name(choice),
        key=f"holds {key}",
    )
    if holds == SKIP:
        return {"skip": True}
    options: dict[str, Any] = {}
    for column, (name, choices) in zip(convention_columns, CONVENTION_CHOICES.items(), strict=True):
        options[name] = _optional_choice(column, name, choices, key, format_func=display_name)
    if holds in LISTS:
        options[holds] = _ask_owner(graph, key)
    elif holds not in (AUTOMATIC, MIXED_LINKS):
        options["kind"] = holds

    fields = FIELDS[holds]
    slots = st.columns(max(len(fields), FIELDS_PER_ROW)) if fields else []
    chosen = {
        field: _optional_choice(slot, field, top.columns, key)
        for slot, field in zip(slots, fields, strict=False)
    }
    columns = {field: column for field, column in chosen.items() if column}
    if columns.get("type") in (columns.get("source_role"), columns.get("target_role")):
        # A column of roles is the column of types, with whose role it is settled.
        columns.pop("type", None)
    with st.expander("First rows", expanded=unfolded or bool(fields)):
        st.dataframe(top, hide_index=True)
    if holds in LISTS and not options[holds]:
        raise InputError("Choose the firm under “Whose list it is”.")
    if len(set(columns.values())) < len(columns):
        raise InputError("One column is chosen for two fields.")
    return options | {"columns": columns}


def _optional_choice(slot: Any, name: str, choices: Any, key: str, **options: Any) -> str | None:
    choice: str | None = slot.selectbox(
        display_name(name),
        choices,
        index=None,
        placeholder="Automatic",
        key=f"{name} {key}",
        **options,
    )
    return choice


def _ask_owner(graph: Graph, key: str) -> str | None:
    firm_column, new_column = st.columns([2, 3])
    with new_column:
        st.space(20)
        is_new = st.checkbox("That firm is not in the graph yet", key=f"new owner {key}")
    with firm_column:
        if is_new:
            name = st.text_input("Whose list it is", placeholder="Its name", key=f"named {key}")
            return name.strip()
        return widgets.firm_picker(graph, "Whose list it is", f"owner {key}")
