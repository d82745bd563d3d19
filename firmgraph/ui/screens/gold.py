"""Where models and gold disagree: as a matrix, pair by pair, and on the graph."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from firmgraph.api import Graph
from firmgraph.domain.firms import Firm
from firmgraph.domain.labels import ATTRIBUTES, FIELDS
from firmgraph.domain.relations import PREDICTED_RELATIONS
from firmgraph.ui import canvas, widgets
from firmgraph.ui.force_layout import picture_of_firms
from firmgraph.ui.text import display_name, escape_markdown

CORRECT = "correct"
ERROR_COLOURS = {
    "missed": "#2f6fde",
    "false alarm": "#d03b3b",
    "wrong type": "#8553c9",
    "wrong direction": "#c9551f",
    "wrong strength": "#12835d",
    "invalid": canvas.GREY,
}
MAX_ERRORS_DRAWN = 30
SOURCE_LABELS = {"benchmark": "held out", "scored": "as scored"}


def show(graph: Graph) -> None:
    relation_column, model_column, *filter_columns = st.columns([2, 3, 2, 2, 2])
    relations = [str(relation) for relation in reversed(PREDICTED_RELATIONS)]
    relation = relation_column.selectbox("Relation", relations, format_func=str.title)
    all_answers = graph.comparison(relation)
    if all_answers.empty:
        st.info(
            "No model has answered a pair that has gold. Run a benchmark, or score labelled pairs."
        )
        st.page_link(
            st.session_state.pages["jobs"], label="Start a job", icon=":material/play_arrow:"
        )
        return
    all_answers = all_answers.assign(
        judge=all_answers["model"] + " (" + all_answers["source"].map(SOURCE_LABELS) + ")",
        error=_classify_errors(all_answers),
    )
    judge = model_column.selectbox("Model", all_answers["judge"].unique())
    answers = all_answers[all_answers["judge"] == judge]
    if trained_on := int(answers["trained_on"].sum()):
        st.caption(f"{trained_on:,} pairs that this model was trained on are left out.")
    answers = _show_filters(answers[~answers["trained_on"]], filter_columns)
    if answers.empty:
        st.info(
            "No pair is left. If the model was trained on them all, choose its held-out answers."
        )
        return

    matrix_column, list_column = st.columns([4, 7], gap="large")
    with matrix_column:
        answers = _show_confusion_matrix(answers)
    with list_column:
        selected_row = _show_pair_list(answers)
    pair_tab, graph_tab = st.tabs(["The selected pair", "Errors on the graph"], on_change="rerun")
    if graph_tab.open:
        with graph_tab:
            _draw_errors(graph, answers[answers["error"] != CORRECT].head(MAX_ERRORS_DRAWN))
    elif len(answers):
        with pair_tab:
            _show_pair(graph, answers.iloc[selected_row], all_answers)


def _show_filters(answers: pd.DataFrame, columns: list[DeltaGenerator]) -> pd.DataFrame:
    """Show a filter in each column, and return the answers that pass them all."""
    for column, field in zip(columns, ("error", "stratum", "language"), strict=True):
        values = sorted(set(answers[field]) - {""})
        label = "Kind of error" if field == "error" else field.title()
        selected = column.selectbox(
            label,
            values,
            index=None,
            placeholder="Any",
            format_func=display_name,
            disabled=not values,
        )
        if selected:
            answers = answers[answers[field] == selected]
    return answers


def _show_pair_list(answers: pd.DataFrame) -> int:
    """List the pairs, and return the position of the selected one, or else 0."""
    table = answers[["name_a", "name_b", "error", "gold_answer", "answer", "probability"]]
    table = table.rename(
        columns={"name_a": "A", "name_b": "B", "gold_answer": "gold", "error": "outcome"}
    )
    event = widgets.show_table(
        table,
        height=330,
        on_select="rerun",
        selection_mode="single-row",
        key=f"pairs {hash(tuple(answers.index))}",
    )
    selected_rows: list[int] = event.selection.rows
    return selected_rows[0] if selected_rows else 0


def _classify_errors(table: pd.DataFrame) -> np.ndarray:
    """Each row's first kind of error, or `CORRECT`. A field that gold leaves empty is skipped."""
    predicted, gold = table["answer"], table["gold_answer"]
    masks = {
        "invalid": ~predicted.isin(["yes", "no"]),
        "missed": (gold == "yes") & (predicted == "no"),
        "false alarm": (gold == "no") & (predicted == "yes"),
    }
    for field in ("type", "direction", "strength"):
        gold_values = table[f"gold_{field}"]
        masks[f"wrong {field}"] = (gold_values != "") & (gold_values != table[field])
    return np.select(list(masks.values()), list(masks), CORRECT)


def _show_confusion_matrix(table: pd.DataFrame) -> pd.DataFrame:
    """Show one field's confusion matrix, and return the pairs in the selected cell.

    With no cell selected, it returns all the pairs that have gold for the field.
    """
    fields = [field for field in FIELDS if table[f"gold_{field}"].ne("").any()]
    field = st.segmented_control(
        "Field",
        fields,
        default="answer",
        required=True,
        format_func=str.title,
        label_visibility="collapsed",
    )
    table = table[table[f"gold_{field}"] != ""]
    gold = table[f"gold_{field}"]
    predicted = table[field].replace("", "none")
    present = {*gold, *predicted}
    classes = [name for name in ATTRIBUTES.get(field, ["yes", "no"]) if name in present]
    gold_classes = [name for name in classes if name in set(gold)]
    predicted_classes = classes + sorted(set(predicted) - set(classes))
    st.caption(
        f"{(gold == predicted).mean():.1%} of {len(table):,} pairs agree. "
        "Rows are gold, columns are the model. Click a cell for its pairs."
    )

    selected_cell = st.session_state.get("cell")
    for column, predicted_class in _matrix_row("", predicted_classes):
        column.caption(escape_markdown(display_name(predicted_class)), text_alignment="center")
    for gold_class in gold_classes:
        for column, predicted_class in _matrix_row(display_name(gold_class), predicted_classes):
            count = int(((gold == gold_class) & (predicted == predicted_class)).sum())
            cell = (field, gold_class, predicted_class)
            _cell_button(column, cell, count, is_selected=cell == selected_cell)

    if selected_cell:
        selected_field, gold_class, predicted_class = selected_cell
        in_cell: pd.Series = (gold == gold_class) & (predicted == predicted_class)
        if selected_field == field and in_cell.any():
            return table[in_cell]
    return table


def _matrix_row(heading: str, classes: list[str]) -> list[tuple[DeltaGenerator, str]]:
    """Start a row of the matrix with its heading, and return a column for each class."""
    heading_column, *columns = st.columns(
        len(classes) + 1, gap="xsmall", vertical_alignment="center"
    )
    heading_column.caption(heading)
    return list(zip(columns, classes, strict=True))


def _cell_button(
    column: DeltaGenerator, cell: tuple[str, str, str], count: int, is_selected: bool
) -> None:
    """Show a cell's count as a button that selects the cell, or deselects it."""
    _, gold_class, predicted_class = cell
    label = f"{count:,}"
    if count and not is_selected:
        colour = "green" if gold_class == predicted_class else "red"
        label = f":{colour}[**{label}**]"
    column.button(
        label,
        key=f"cell-{gold_class}-{predicted_class}",
        type="primary" if is_selected else "secondary",
        width="stretch",
        disabled=not count and not is_selected,
        on_click=st.session_state.update,
        kwargs={"cell": None if is_selected else cell},
    )


def _show_pair(graph: Graph, pair: Any, all_answers: pd.DataFrame) -> None:
    """Show the two firms' profiles, and every model's answer beside the gold."""
    for column, end in zip(st.columns(2, border=True), ("firm_a", "firm_b"), strict=True):
        with column:
            widgets.show_profile(Firm.from_fields(graph.firm(pair[end])), height=200)
    answers = all_answers[
        (all_answers["firm_a"] == pair["firm_a"]) & (all_answers["firm_b"] == pair["firm_b"])
    ]
    gold = {"judge": "Gold", **{field: pair[f"gold_{field}"] for field in FIELDS}}
    table = pd.concat([pd.DataFrame([gold]), answers[["judge", *FIELDS, "probability", "reason"]]])
    widgets.show_table(table.replace("", None).rename(columns={"judge": "who"}))


def _draw_errors(graph: Graph, errors: pd.DataFrame) -> None:
    if errors.empty:
        st.info("None of these pairs is an error.")
        return
    legend = [
        (display_name(kind), colour, "dashed")
        for kind, colour in ERROR_COLOURS.items()
        if kind in set(errors["error"])
    ]
    picture = picture_of_firms(
        graph, errors[["firm_a", "firm_b"]].to_numpy().ravel(), "The errors", legend
    )
    for pair in errors.to_dict("records"):
        title = f"{pair['name_a']}, {pair['name_b']}: {pair['error']}"
        picture.add_edge(
            pair["firm_a"],
            pair["firm_b"],
            ERROR_COLOURS[pair["error"]],
            dashes=True,
            width=2,
            title=title,
        )
    st.caption(f"The first {len(errors)} errors of the list.")
    canvas.show(picture, "errors")
