"""Where models and gold disagree: as a matrix, pair by pair, and on the graph."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from firmgraph.api import Graph
from firmgraph.domain.firms import Firm
from firmgraph.domain.labels import ATTRIBUTES, FIELDS
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.domain.wording import counted, display_name
from firmgraph.pictures.picture import GREY
from firmgraph.ui import canvas, confusion_matrix, widgets
from firmgraph.ui.force_layout import picture_of_firms
from firmgraph.ui.view_state import View

CORRECT = "correct"
ERROR_COLOURS = {
    "missed": "#2f6fde",
    "false alarm": "#d03b3b",
    "wrong type": "#8553c9",
    "wrong direction": "#c9551f",
    "wrong strength": "#12835d",
    "invalid": GREY,
}
MAX_ERRORS_DRAWN = 30
SOURCE_LABELS = {"benchmark": "held out", "scored": "as scored"}
FILTERS = {"error": "Kind of error", "stratum": "Stratum", "language": "Language"}
PAIR_TAB, GRAPH_TAB = TABS = ("The selected pair", "Errors on the graph")


@dataclass(frozen=True)
class GoldView(View):
    relation: str = Relation.COLLABORATION.value
    # With the source of its answers, as in "typed (held out)". By default it is the first.
    model: str = ""
    error: str | None = None
    stratum: str | None = None
    language: str | None = None
    field: str = "answer"
    # The gold class and the predicted class of the selected cell.
    cell: tuple[str, ...] = ()
    # The ids of the selected pair's firms. By default it is the first of the list.
    pair: tuple[str, ...] = ()
    tab: str = PAIR_TAB


# What to reset when other pairs are listed, and when other answers are.
_NO_SELECTION: dict[str, Any] = {"cell": (), "pair": ()}
_NO_FILTER = _NO_SELECTION | dict.fromkeys(FILTERS) | {"field": GoldView.field}


def show(graph: Graph) -> None:
    relations = [relation.value for relation in reversed(PREDICTED_RELATIONS)]
    view = GoldView.current().within(relation=relations, tab=TABS)
    relation_column, model_column, *filter_columns = st.columns([2, 3, 2, 2, 2])
    relation_column.selectbox(
        "Relation",
        relations,
        format_func=str.title,
        **view.bind("relation", model="", **_NO_FILTER),
    )
    comparison = graph.comparison(view.relation)
    if comparison.empty:
        st.info(
            "No model has answered a pair that has gold. Run a benchmark, or score labelled pairs."
        )
        st.page_link(
            st.session_state.pages["jobs"], label="Start a job", icon=":material/play_arrow:"
        )
        return
    all_answers = comparison.assign(
        judge=comparison["model"] + " (" + comparison["source"].map(SOURCE_LABELS) + ")",
        error=_classify_errors(comparison),
    )
    judges = list(all_answers["judge"].unique())
    view = view.within(model=judges)
    model = view.model or judges[0]
    model_column.selectbox(
        "Model", judges, **replace(view, model=model).bind("model", **_NO_FILTER)
    )
    answers = all_answers[all_answers["judge"] == model]
    if notes := _describe_left_out(answers, comparison.attrs["without_gold"]):
        st.caption(notes)
    view, answers = _show_filters(view, answers[~answers["trained_on"]], filter_columns)
    if answers.empty:
        st.info(
            "No pair is left. If the model was trained on them all, choose its held-out answers."
        )
    else:
        _show_answers(graph, view, answers, all_answers)


def _describe_left_out(answers: pd.DataFrame, without_gold: dict[str, int]) -> str:
    """How one model's answers from one source differ from those that were stored."""
    is_held_out = answers["source"].iloc[0] == "benchmark"
    counts = {
        "Left out, because the model was trained on them: {}.": answers["trained_on"].sum(),
        "Left out, because their gold or a firm has gone since the benchmark: {}.": (
            without_gold.get(answers["model"].iloc[0], 0) if is_held_out else 0
        ),
        "The gold is today's, which has changed since the benchmark for {}.": (
            answers["gold_changed"].sum()
        ),
    }
    return " ".join(text.format(counted(int(n), "pair")) for text, n in counts.items() if n)


def _show_filters(
    view: GoldView, answers: pd.DataFrame, columns: list[DeltaGenerator]
) -> tuple[GoldView, pd.DataFrame]:
    """Show a filter in each column. Return the view as it applies, and the answers that pass."""
    choices = {name: sorted(set(answers[name]) - {""}) for name in FILTERS}
    view = view.within(**choices)
    for column, (name, label) in zip(columns, FILTERS.items(), strict=True):
        column.selectbox(
            label,
            choices[name],
            index=None,
            placeholder="Any",
            format_func=display_name,
            disabled=not choices[name],
            **view.bind(name, field=GoldView.field, **_NO_SELECTION),
        )
        if selected := getattr(view, name):
            answers = answers[answers[name] == selected]
    return view, answers


def _show_answers(
    graph: Graph, view: GoldView, answers: pd.DataFrame, all_answers: pd.DataFrame
) -> None:
    fields = [field for field in FIELDS if answers[f"gold_{field}"].ne("").any()]
    view = view.within(field=fields)
    # The types need more room than the two or three classes of another field.
    matrix_column, list_column = st.columns(2 if view.field == "type" else [4, 7], gap="medium")
    with matrix_column:
        st.segmented_control(
            "Field",
            fields,
            required=True,
            format_func=str.title,
            label_visibility="collapsed",
            **view.bind("field", **_NO_SELECTION),
        )
        listed = _show_confusion_matrix(view, answers[answers[f"gold_{view.field}"] != ""])
    if listed.empty:
        list_column.info("No pair is in the selected cell.")
        list_column.button("List every pair", on_click=view.go, kwargs=_NO_SELECTION)
        return
    with list_column:
        selected_row = _show_pair_list(view, listed)
    with st.tabs(TABS, **view.bind("tab"))[TABS.index(view.tab)]:
        if view.tab == GRAPH_TAB:
            _draw_errors(graph, listed[listed["error"] != CORRECT])
        else:
            _show_pair(graph, listed.iloc[selected_row], all_answers)


def _show_pair_list(view: GoldView, answers: pd.DataFrame) -> int:
    """List the pairs, and return the position of the selected one, or else 0."""
    pairs = list(zip(answers["firm_a"], answers["firm_b"], strict=True))
    selected = [pairs.index(view.pair)] if view.pair in pairs else []
    if view.pair and not selected:
        st.warning("The pair in the address is not in this list, so the first one is shown.")
    key = view.key(f"pair {hash(tuple(pairs))}")
    st.session_state[key] = {"selection": {"rows": selected}}

    def select() -> None:
        rows = st.session_state[key]["selection"]["rows"]
        view.go(pair=pairs[rows[0]] if rows else ())

    columns = {"name_a": "A", "name_b": "B", "error": "outcome", f"gold_{view.field}": "gold"}
    columns[view.field] = "answer"
    # The probability is that of a "yes", so says nothing of another field.
    shown = [*columns, "probability"] if view.field == "answer" else list(columns)
    table = answers[shown].rename(columns=columns)
    widgets.show_table(table, height=280, on_select=select, selection_mode="single-row", key=key)
    widgets.download_buttons(answers.drop(columns="judge"), "predictions-against-gold")
    return selected[0] if selected else 0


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


def _show_confusion_matrix(view: GoldView, answers: pd.DataFrame) -> pd.DataFrame:
    """Show the matrix of the view's field, and return the pairs in the selected cell, or all."""
    gold, predicted = answers[f"gold_{view.field}"], answers[view.field].replace("", "none")
    st.caption(
        f"The model agrees with gold on {(gold == predicted).mean():.1%} of "
        f"{counted(len(answers), 'pair')}. Rows are gold, and columns are the model. "
        "Click a cell for its pairs."
    )
    classes = ATTRIBUTES.get(view.field, ["yes", "no"])
    confusion_matrix.show(
        gold, predicted, classes, view.cell, lambda cell: view.go(cell=cell, pair=())
    )
    in_cell = [view.cell in ((), cell) for cell in zip(gold, predicted, strict=True)]
    return answers.loc[in_cell]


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
    drawn = errors.head(MAX_ERRORS_DRAWN)
    legend = [
        (display_name(kind), colour, "dashed")
        for kind, colour in ERROR_COLOURS.items()
        if kind in set(drawn["error"])
    ]
    picture = picture_of_firms(
        graph, drawn[["firm_a", "firm_b"]].to_numpy().ravel(), "The errors", legend
    )
    for pair in drawn.to_dict("records"):
        title = f"{pair['name_a']}, {pair['name_b']}: {pair['error']}"
        picture.add_edge(
            pair["firm_a"],
            pair["firm_b"],
            ERROR_COLOURS[pair["error"]],
            dashes=True,
            width=2,
            title=title,
        )
    st.caption(f"Errors of the list that are drawn: {len(drawn):,} of {len(errors):,}.")
    canvas.show(picture, "errors")
