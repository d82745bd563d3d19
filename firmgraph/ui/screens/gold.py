"""Where models and gold disagree: as a matrix, pair by pair, and on the graph."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.firms import Firm
from firmgraph.domain.labels import ATTRIBUTES, FIELDS
from firmgraph.domain.relations import PREDICTED_RELATIONS
from firmgraph.ui import canvas, parts
from firmgraph.ui.free_picture import firms_only
from firmgraph.ui.text import literal, spelled

CORRECT = "correct"
ERRORS = {
    "missed": "#2f6fde",
    "false alarm": "#d03b3b",
    "wrong type": "#8553c9",
    "wrong direction": "#c9551f",
    "wrong strength": "#12835d",
    "invalid": canvas.GREY,
}
ERRORS_DRAWN = 30
SOURCES = {"benchmark": "held out", "scored": "as scored"}


def show(graph: Graph) -> None:
    relation, choosing, *filtering = st.columns([2, 3, 2, 2, 2])
    every = graph.comparison(
        relation.selectbox(
            "Relation", [*map(str, PREDICTED_RELATIONS)][::-1], format_func=str.title
        )
    )
    if every.empty:
        st.info(
            "No model has answered a pair that has gold. Run a benchmark, or score labelled pairs."
        )
        st.page_link(
            st.session_state.pages["jobs"], label="Start a job", icon=":material/play_arrow:"
        )
        return
    every = every.assign(
        judge=every["model"] + " (" + every["source"].map(SOURCES) + ")", error=errors(every)
    )
    own = every[every["judge"] == choosing.selectbox("Model", every["judge"].unique())]
    if trained_on := int(own["trained_on"].sum()):
        st.caption(f"{trained_on:,} pairs that this model was trained on are left out.")
    own = own[~own["trained_on"]]
    for column, field in zip(filtering, ("error", "stratum", "language"), strict=True):
        values = sorted(set(own[field]) - {""})
        label = "Kind of error" if field == "error" else field.title()
        if chosen := column.selectbox(
            label, values, None, placeholder="Any", format_func=spelled, disabled=not values
        ):
            own = own[own[field] == chosen]
    if own.empty:
        st.info(
            "No pair is left. If the model was trained on them all, choose its held-out answers."
        )
        return
    matrix, listing = st.columns([4, 7], gap="large")
    with matrix:
        own = _matrix(own)
    with listing:
        shown = own[["name_a", "name_b", "error", "gold_answer", "answer", "probability"]]
        shown = shown.rename(
            columns={"name_a": "A", "name_b": "B", "gold_answer": "gold", "error": "outcome"}
        )
        picked = parts.grid(
            shown,
            height=330,
            on_select="rerun",
            selection_mode="single-row",
            key=f"pairs {hash(tuple(own.index))}",
        )
    side_by_side, drawn = st.tabs(["The selected pair", "Errors on the graph"], on_change="rerun")
    if drawn.open:
        with drawn:
            _errors_drawn(graph, own[own["error"] != CORRECT].head(ERRORS_DRAWN))
    elif len(own):
        with side_by_side:
            _pair(graph, own.iloc[next(iter(picked.selection.rows), 0)], every)


def errors(table: pd.DataFrame) -> np.ndarray:
    """The first thing that is wrong. A field that gold leaves unknown cannot be."""
    said, gold = table["answer"], table["gold_answer"]
    wrong = {
        "invalid": ~said.isin(["yes", "no"]),
        "missed": (gold == "yes") & (said == "no"),
        "false alarm": (gold == "no") & (said == "yes"),
        **{
            f"wrong {field}": (table[f"gold_{field}"] != "")
            & (table[f"gold_{field}"] != table[field])
            for field in ("type", "direction", "strength")
        },
    }
    return np.select(list(wrong.values()), list(wrong), CORRECT)


def _matrix(table: pd.DataFrame) -> pd.DataFrame:
    """Gives the pairs of the cell that was clicked, or all."""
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
    gold, said = table[f"gold_{field}"], table[field].replace("", "none")
    classes = [c for c in ATTRIBUTES.get(field, ["yes", "no"]) if c in {*gold, *said}]
    answers = classes + sorted(set(said) - set(classes))
    st.caption(
        f"{(gold == said).mean():.1%} of {len(table):,} pairs agree. "
        "Rows are gold, columns are the model. Click a cell for its pairs."
    )
    cell = st.session_state.get("cell")
    for row in [None, *(c for c in classes if c in set(gold))]:
        first, *others = st.columns(len(answers) + 1, gap="xsmall", vertical_alignment="center")
        first.caption(spelled(row or ""))
        for column, answer in zip(others, answers, strict=True):
            if row is None:
                column.caption(literal(spelled(answer)), text_alignment="center")
                continue
            count, here = int(((gold == row) & (said == answer)).sum()), (field, row, answer)
            column.button(
                f"{count:,}"
                if cell == here or not count
                else f":{'green' if row == answer else 'red'}[**{count:,}**]",
                f"cell-{row}-{answer}",
                type="primary" if cell == here else "secondary",
                width="stretch",
                disabled=not count and cell != here,
                on_click=st.session_state.update,
                kwargs={"cell": None if cell == here else here},
            )
    chosen = cell and cell[0] == field and (gold == cell[1]) & (said == cell[2])
    return table[chosen] if isinstance(chosen, pd.Series) and chosen.any() else table


def _pair(graph: Graph, pair: Any, every: pd.DataFrame) -> None:
    for column, end in zip(st.columns(2, border=True), ("firm_a", "firm_b"), strict=True):
        with column:
            parts.profile(Firm.from_fields(graph.firm(pair[end])), 200)
    answers = every[(every["firm_a"] == pair["firm_a"]) & (every["firm_b"] == pair["firm_b"])]
    gold = {"judge": "Gold", **{field: pair[f"gold_{field}"] for field in FIELDS}}
    table = pd.concat([pd.DataFrame([gold]), answers[["judge", *FIELDS, "probability", "reason"]]])
    parts.grid(table.replace("", None).rename(columns={"judge": "who"}))


def _errors_drawn(graph: Graph, wrong: pd.DataFrame) -> None:
    if wrong.empty:
        st.info("None of these pairs is an error.")
        return
    legend = [
        (spelled(kind), colour, "dashed")
        for kind, colour in ERRORS.items()
        if kind in set(wrong["error"])
    ]
    picture = firms_only(
        graph, wrong[["firm_a", "firm_b"]].to_numpy().ravel(), "The errors", legend
    )
    for pair in wrong.to_dict("records"):
        title = f"{pair['name_a']}, {pair['name_b']}: {pair['error']}"
        picture.edge(
            pair["firm_a"], pair["firm_b"], ERRORS[pair["error"]], dashes=True, width=2, title=title
        )
    st.caption(f"The first {len(wrong)} errors of the list.")
    canvas.show(picture, "errors")
