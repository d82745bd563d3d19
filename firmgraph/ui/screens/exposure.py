"""What a firm or a portfolio depends on, who depends on it, and who could stand in."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from firmgraph.api import COVERAGE_COLUMNS, UNKNOWN, Graph, coverage_in_words
from firmgraph.ui import canvas, parts
from firmgraph.ui.canvas import COLOURS, GREY
from firmgraph.ui.free_picture import with_known_links
from firmgraph.ui.text import literal
from firmgraph.ui.uploads import saved

QUESTIONS = ["Dependence", "Shared suppliers", "If it fails", "Substitutes", "Path"]
BARS = 12
ROWS_SHOWN = 2_000

Exposure = Callable[..., pd.DataFrame]


def show(graph: Graph) -> None:
    asking, answering = st.columns([3, 9], gap="large")
    with asking:
        firm = upload = None
        if st.radio("Exposure of", ["A firm", "A portfolio"], horizontal=True) == "A firm":
            firm = parts.firm_picker(graph, "Firm", "exposure firm") or st.query_params.get("firm")
        else:
            upload = st.file_uploader("Firms, one to a row, with or without weights")
        tiers = st.slider("Tiers", 1, 4, 2)
        as_of = st.date_input("As of", None, "1980-01-01", "2100-01-01", format="YYYY-MM-DD")
        scope: Any = {
            "predicted": st.toggle("Include predicted links"),
            "as_of": str(as_of or "today"),
        }
    with answering, parts.saying_why(), ExitStack() as stack:
        question = st.segmented_control(
            "Question", QUESTIONS, default=QUESTIONS[0], required=True, label_visibility="collapsed"
        )
        held = stack.enter_context(saved([upload]))[0] if upload else firm
        if not held:
            st.info("Name a firm, or upload a portfolio, to see whom it depends on.")
        elif question in ("Substitutes", "Path") and not firm:
            st.info("This question is about one firm.")
        elif firm and question == "Substitutes":
            _result(graph.alternatives(firm, 20, **scope), "substitutes", ["firm", "candidate"])
        elif firm and question == "Path":
            _path(graph, firm, scope["as_of"])
        else:
            downstream = question == "If it fails"
            exposure = partial(graph.exposure, held, tiers, downstream=downstream, **scope)
            if firm:
                verb = "Who is hit without" if downstream else "The supply behind"
                st.markdown(f"#### {verb} {literal(graph.firm(firm)['name'])}", anchors=False)
            _shared(exposure) if question == "Shared suppliers" else _dependence(
                exposure, downstream
            )


def _dependence(exposure: Exposure, downstream: bool) -> None:
    by = st.pills(
        "By",
        ["firm", "country", "industry"],
        default="firm",
        required=True,
        format_func=lambda by: f"By {by}",
        label_visibility="collapsed",
    )
    with parts.working("Following links"):
        table = exposure(by=by)
    st.caption(
        "Share: how much of each customer's known supply passes through it."
        if downstream
        else "Share: how much of the supply passes through there. Where no share or amount is "
        "stated, a firm's known suppliers count equally."
    )
    _bars(table, "name" if by == "firm" else by)
    _result(table, "exposure", ["firm"])


def _shared(exposure: Exposure) -> None:
    table = exposure()
    shared = table[table["holdings"].fillna(0) > 1].sort_values(
        ["holdings", "share"], ascending=False
    )
    if shared.empty:
        st.caption(coverage_in_words(table))
        alone = table["asked"][0] == 1
        st.info(
            "Upload a portfolio to see the suppliers that its firms share."
            if alone
            else "No shared supplier is known."
        )
    else:
        _result(shared, "shared-suppliers", ["firm"])


def _bars(table: pd.DataFrame, label: str) -> None:
    tiers = list(table.dropna(subset="share").groupby("tier"))[:3]
    for column, (tier, part) in zip(st.columns(len(tiers)) if tiers else [], tiers, strict=True):
        top = part.nlargest(BARS, "share").fillna({"predicted_share": 0})
        known = top.assign(part=top[label].eq(UNKNOWN).map({True: "Unknown", False: "Known"}))
        bars = pd.concat(
            [
                known.assign(share=top["share"] - top["predicted_share"]),
                top.assign(part="Predicted", share=top["predicted_share"]),
            ]
        )[[label, "part", "share"]].rename(columns={label: "who"})
        colours = alt.Scale(
            domain=["Known", "Predicted", "Unknown"], range=[COLOURS["supplier"], "#e0a030", GREY]
        )
        chart = (
            alt.Chart(bars[bars["share"] > 0], title=f"Tier {tier}")
            .mark_bar()
            .encode(
                alt.X("share", title=None, axis=alt.Axis(format="%", tickCount=4)),
                alt.Y(
                    "who",
                    title=None,
                    sort=top[label].tolist(),
                    axis=alt.Axis(labelLimit=150, labelOverlap=False),
                ),
                alt.Color("part", title=None, scale=colours, legend=alt.Legend(orient="bottom")),
                tooltip=["who", "part", alt.Tooltip("share", format=".1%")],
            )
        )
        column.altair_chart(chart, height=130 + 22 * BARS)


def _result(table: pd.DataFrame, name: str, ids: list[str]) -> None:
    st.caption(coverage_in_words(table))
    if unmatched := table.attrs.get("unmatched"):
        st.warning(f"Not matched, so counted as unknown: {literal(', '.join(unmatched[:20]))}")
    idle = [
        column for column in ("predicted_share",) if column in table and not table[column].any()
    ]
    idle += ["holdings"] if table["asked"].iloc[0] == 1 else []
    parts.grid(
        table.drop(columns=[*COVERAGE_COLUMNS, *ids, *idle], errors="ignore").head(ROWS_SHOWN)
    )
    if len(table) > ROWS_SHOWN:
        st.caption(f"The first {ROWS_SHOWN:,} of {len(table):,} rows. A download has them all.")
    parts.downloads(table, name)


def _path(graph: Graph, firm: str, as_of: str) -> None:
    if not (other := parts.firm_picker(graph, "To", "path to")):
        st.info("Name a second firm, to see a shortest chain of known links between the two.")
        return
    steps = graph.query("path", firm_a=firm, firm_b=other, as_of=as_of)
    if steps.empty:
        st.info("No chain of up to ten known links joins them. Whether one exists is unknown.")
        return
    for step in steps.to_dict("records"):
        st.text(f"{step['step']}. {step['name']} {step['link']} {step['next_name']}")
    canvas.show(with_known_links(graph, [firm, *steps["next_firm"]], "The path"), "path")
