"""What a firm or a portfolio depends on, who depends on it, and who could stand in."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from firmgraph.api import COVERAGE_COLUMNS, UNKNOWN, Graph, describe_coverage
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.ui import canvas, widgets
from firmgraph.ui.advice import in_page_terms
from firmgraph.ui.canvas import COLOURS, GREY
from firmgraph.ui.force_layout import picture_with_known_links
from firmgraph.ui.text import describe_source, escape_markdown
from firmgraph.ui.uploads import temporary_files

QUESTIONS = ["Dependence", "Shared suppliers", "If it fails", "Substitutes", "Path"]
MAX_BARS = 12
ROWS_SHOWN = 2_000
READ_PART = "From filings"
PART_COLOURS = {
    "Known": COLOURS["supplier"],
    READ_PART: "#9dbcf0",
    "Predicted": "#e0a030",
    "Unknown": GREY,
}

# `Graph.exposure`, with every argument but `by` already given.
ExposureQuery = Callable[..., pd.DataFrame]


def show(graph: Graph) -> None:
    input_column, result_column = st.columns([3, 9], gap="large")
    with input_column:
        firm = upload = weight_column = None
        if st.radio("Exposure of", ["A firm", "A portfolio"], horizontal=True) == "A firm":
            firm = widgets.firm_picker(graph, "Firm", "exposure firm")
            firm = firm or st.query_params.get("firm")
        else:
            upload = st.file_uploader("A fund's holdings, or firms with or without weights")
            weight_column = _choose_weight_column(graph, upload) if upload else None
        tiers = st.slider("Tiers", 1, 4, 2)
        as_of = st.date_input("As of", None, "1980-01-01", "2100-01-01", format="YYYY-MM-DD")
        link_options: Any = {
            "predicted": st.toggle("Include predicted links"),
            "as_of": str(as_of or "today"),
        }
    with result_column, widgets.errors_shown_inline(), ExitStack() as stack:
        question = st.segmented_control(
            "Question", QUESTIONS, default=QUESTIONS[0], required=True, label_visibility="collapsed"
        )
        if link_options["predicted"]:
            widgets.warn_if_stale(graph, Relation.SUPPLY.default_model)
        holdings: Path | str | None = firm
        if upload:
            (holdings,) = stack.enter_context(temporary_files([upload]))
        if not holdings:
            st.info("Name a firm, or upload a portfolio, to see whom it depends on.")
        elif question in ("Substitutes", "Path") and not firm:
            st.info("This question is about one firm.")
        elif firm and question == "Substitutes":
            _show_result(
                graph.alternatives(firm, 20, **link_options), "substitutes", ["firm", "candidate"]
            )
        elif firm and question == "Path":
            _show_path(graph, firm, link_options["as_of"])
        else:
            downstream = question == "If it fails"
            exposure = partial(
                graph.exposure,
                holdings,
                tiers,
                downstream=downstream,
                weight_column=weight_column,
                **link_options,
            )
            if firm:
                heading = "Who is hit without" if downstream else "The supply behind"
                st.markdown(
                    f"#### {heading} {escape_markdown(graph.firm(firm)['name'])}", anchors=False
                )
            if question == "Shared suppliers":
                _show_shared_suppliers(exposure)
            else:
                _show_dependence(exposure, downstream)


def _choose_weight_column(graph: Graph, upload: UploadedFile) -> str | None:
    columns: list[str] = []
    # A file that cannot be read gets its error where the result would be.
    with suppress(InputError), temporary_files([upload]) as (file,):
        columns = list(graph.preview(file).columns)
    return st.selectbox(
        "Weights",
        columns,
        index=None,
        placeholder="Automatic",
        accept_new_options=True,
        key=f"weights {upload.file_id}",
    )


def _show_dependence(exposure: ExposureQuery, downstream: bool) -> None:
    by = st.pills(
        "By",
        ["firm", "country", "industry"],
        default="firm",
        required=True,
        format_func=lambda by: f"By {by}",
        label_visibility="collapsed",
    )
    with widgets.progress_indicator("Following links"):
        table = exposure(by=by)
    st.caption(
        "Share: how much of each customer's known supply passes through it."
        if downstream
        else "Share: how much of the supply passes through there. Where no share or amount is "
        "stated, a firm's known suppliers count equally."
    )
    _show_bar_charts(table, "name" if by == "firm" else by)
    _show_result(table, "exposure", ["firm"])


def _show_shared_suppliers(exposure: ExposureQuery) -> None:
    table = exposure()
    shared = table[table["holdings"].fillna(0) > 1].sort_values(
        ["holdings", "share"], ascending=False
    )
    if shared.empty:
        _show_coverage(table)
        is_single_firm = table["asked"][0] == 1
        st.info(
            "Upload a portfolio to see the suppliers that its firms share."
            if is_single_firm
            else "No shared supplier is known."
        )
    else:
        _show_result(shared, "shared-suppliers", ["firm"])


def _show_bar_charts(table: pd.DataFrame, label_column: str) -> None:
    """Chart each of the first three tiers, side by side."""
    tiers = list(table.dropna(subset="share").groupby("tier"))[:3]
    if not tiers:
        return
    for column, (tier, rows) in zip(st.columns(len(tiers)), tiers, strict=True):
        chart = _bar_chart(rows, label_column, f"Tier {tier}")
        column.altair_chart(chart, height=130 + 22 * MAX_BARS)


def _bar_chart(rows: pd.DataFrame, label_column: str, title: str) -> Any:
    """The largest shares as stacked bars, each split into the parts of `PART_COLOURS`."""
    top = rows.nlargest(MAX_BARS, "share").fillna({"predicted_share": 0, "read_share": 0})
    unpredicted = top.assign(
        part=top[label_column].eq(UNKNOWN).map({True: "Unknown", False: "Known"}),
        share=top["share"] - top["predicted_share"] - top["read_share"],
    )
    predicted = top.assign(part="Predicted", share=top["predicted_share"])
    read = top.assign(part=READ_PART, share=top["read_share"])
    bars = pd.concat([unpredicted, read, predicted])[[label_column, "part", "share"]]
    bars = bars.rename(columns={label_column: "who"})
    parts = [part for part in PART_COLOURS if part != READ_PART or top["read_share"].any()]
    colours = alt.Scale(domain=parts, range=[PART_COLOURS[part] for part in parts])
    return (
        alt.Chart(bars[bars["share"] > 0], title=title)
        .mark_bar()
        .encode(
            alt.X("share", title=None, axis=alt.Axis(format="%", tickCount=4)),
            alt.Y(
                "who",
                title=None,
                sort=top[label_column].tolist(),
                axis=alt.Axis(labelLimit=150, labelOverlap=False),
            ),
            alt.Color("part", title=None, scale=colours, legend=alt.Legend(orient="bottom")),
            tooltip=["who", "part", alt.Tooltip("share", format=".1%")],
        )
    )


def _show_result(table: pd.DataFrame, file_name: str, id_columns: list[str]) -> None:
    """Show a result's coverage, its table without ids or uninformative columns, and downloads."""
    _show_coverage(table)
    hidden_columns = [*COVERAGE_COLUMNS, *id_columns]
    for part in ("predicted_share", "read_share"):
        if part in table and not table[part].any():
            hidden_columns.append(part)
    if table["asked"].iloc[0] == 1:
        hidden_columns.append("holdings")
    widgets.show_table(table.drop(columns=hidden_columns, errors="ignore").head(ROWS_SHOWN))
    if len(table) > ROWS_SHOWN:
        st.caption(f"The first {ROWS_SHOWN:,} of {len(table):,} rows. A download has them all.")
    widgets.download_buttons(table, file_name)


def _show_coverage(table: pd.DataFrame) -> None:
    """Show how much was matched, where the weights come from, and what was passed over."""
    st.caption(describe_coverage(table))
    if weighting := table.attrs.get("weighting"):
        st.caption(escape_markdown(weighting))
    if warnings := table.attrs.get("warnings"):
        st.warning("\n\n".join(escape_markdown(in_page_terms(text)) for text in warnings))


def _show_path(graph: Graph, firm: str, as_of: str) -> None:
    other = widgets.firm_picker(graph, "To", "path to")
    if not other:
        st.info("Name a second firm, to see a shortest chain of known links between the two.")
        return
    steps = graph.query("path", firm_a=firm, firm_b=other, as_of=as_of)
    if steps.empty:
        st.info("No chain of up to ten known links joins them. Whether one exists is unknown.")
        return
    for step in steps.to_dict("records"):
        words = f"{step['step']}. {step['name']} {step['link']} {step['next_name']}"
        st.text(" · ".join(filter(None, [words, describe_source(step)])))
    firms = [firm, *steps["next_firm"]]
    canvas.show(picture_with_known_links(graph, firms, "The path", as_of), "path")
