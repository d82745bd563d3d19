"""The form that queues a benchmark of supply or competitor links."""

from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.relations import LINK_PREDICTION_RELATIONS
from firmgraph.domain.requests import benchmarked_models
from firmgraph.ui import actions
from firmgraph.ui.as_of import FIRST_DAY

KINDS = ["New firms", "Forecast", "Few links", "New sectors"]


def show(graph: Graph) -> None:
    kind = st.segmented_control("Test", KINDS, default=KINDS[0], required=True)
    left, right = st.columns(2)
    relation = left.selectbox("Links", LINK_PREDICTION_RELATIONS, format_func=str.title)
    models = benchmarked_models(relation)
    options: dict[str, Any] = {"models": right.multiselect("Beside the rules", models, models)}
    if kind == "Forecast":
        options["until"] = left.date_input("Train as of", None, FIRST_DAY)
        options["through"] = right.date_input(
            "Forecast through", None, FIRST_DAY, help="By default, half a year later."
        )
    elif kind == "Few links":
        options["links"] = left.number_input("Links to train on", min_value=0, value=50)
    elif kind == "New sectors":
        options["hold_out"] = "sectors"
    both = st.checkbox("Measure without industry labels too", help="This takes twice as long.")
    options["industry"] = "both" if both else "with"
    title = f"Benchmark {relation}"

    def submit() -> str:
        job = graph.queue.benchmark(relation, **options)
        return f"Queued “{title}” (id {job}). Follow it on the Jobs page."

    if st.button("Start", type="primary", disabled=kind == "Forecast" and not options["until"]):
        actions.start(f"Queueing “{title}”", submit, options)
        st.rerun()
