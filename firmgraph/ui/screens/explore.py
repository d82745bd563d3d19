"""Find a firm, and see who is around it. The address holds the whole view."""

from collections import Counter
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import DEFAULT_MODELS, Role
from firmgraph.errors import InputError
from firmgraph.ui import canvas, parts
from firmgraph.ui.neighbourhood import KNOWN, DisplayOptions, picture_of
from firmgraph.ui.screens.explore_details import details
from firmgraph.ui.text import literal

BOUND: Any = {"bind": "query-params"}
NO_MODEL = "none"
MAX_CLICKS_FOR_MORE = 6
LISTED = 1_000


def show(graph: Graph) -> None:
    searching, controls = st.columns([2, 3], vertical_alignment="bottom")
    with controls, st.container(horizontal=True, horizontal_alignment="right"):
        view, filters = _controls(graph)
        saving = st.empty()
    with searching:
        text = st.text_input(
            "Find a firm",
            key="search",
            placeholder="Find a firm: name, ticker or what it does",
            icon=":material/search:",
            label_visibility="collapsed",
            on_change=partial(_open_best, graph),
        )
    if text.strip():
        _matches(graph, text)
    hubs = partial(parts.slow_to_change, graph, "hubs", lambda: graph.search("", 1)["id"][0])
    try:
        firm = Firm.from_fields(graph.firm(st.query_params.get("firm") or hubs()))
    except InputError as error:
        st.warning(literal(str(error)))
        return
    st.session_state.centre = firm.id

    @cache
    def links_of(id_: str, limit: int = 0) -> pd.DataFrame:
        usual = max(map(view.known, Role)) if id_ == firm.id else 3 * KNOWN
        return graph.query("neighbourhood", firm=id_, limit=limit or usual, **filters)

    picture = picture_of(firm, view, links_of)
    saving.download_button(
        "HTML",
        partial(canvas.as_html, picture),
        "neighbourhood.html",
        "text/html",
        icon=":material/download:",
        on_click="ignore",
        help="This picture as one offline file",
    )
    # A picture of several tiers needs the whole width.
    wide = picture.data()["roomy"] and not view.free
    drawing, panel = (st.container(), st.container()) if wide else st.columns([11, 4], gap="medium")
    with drawing:
        canvas.show(picture, "neighbourhood", _picked)
        if not picture.network.edges:
            st.info("No link of this firm is known or predicted, or the filters leave none.")
    with panel, st.container(border=True):
        details(graph, firm, st.session_state.get("picked", {}), go_to)
    if st.toggle("List the links"):
        listed = links_of(firm.id, LISTED)
        parts.grid(listed.drop(columns=["firm", "neighbour", "total", "provider"]))
        parts.downloads(listed, "links")


def go_to(firm: str, remember: bool = True) -> None:
    if remember and st.session_state.get("centre") not in (None, firm):
        st.session_state.setdefault("trail", []).append(st.session_state.centre)
    st.session_state.pop("picked", None)
    for part in ("open", "more"):
        st.query_params.pop(part, None)
    st.query_params["firm"] = firm


def _picked(pick: Mapping[str, Any]) -> None:
    if "centre" in pick:
        go_to(pick["centre"])
    elif "more" in pick:
        st.query_params["more"] = [*st.query_params.get_all("more"), pick["more"]]
    else:
        st.session_state.picked = dict(pick) | {"around": st.session_state.centre}


def _open_best(graph: Graph) -> None:
    if st.session_state.search.strip():
        for best in graph.search(st.session_state.search, 1)["id"]:
            go_to(best)


def _matches(graph: Graph, text: str) -> None:
    matches = graph.search(text, parts.MATCHES)
    if matches.empty:
        st.caption("No firm matches.")
    if len(matches) > 1:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("Matches", width="content")
            for place, title in enumerate(parts.firm_titles(matches)):
                label, id_ = literal(canvas.shortened(title, 40)), matches["id"][place]
                st.button(label, f"match{place}", on_click=go_to, args=(id_,), type="tertiary")


def _controls(graph: Graph) -> tuple[DisplayOptions, dict[str, Any]]:
    trail = st.session_state.get("trail", [])
    st.button(
        "Back",
        icon=":material/arrow_back:",
        disabled=not trail,
        on_click=lambda: go_to(trail.pop(), False),
    )
    facets = parts.slow_to_change(graph, "facets", graph.facets)
    runs = graph.runs()
    written = set(runs["model"][runs["kind"].isin(["predict", "score"])])
    models = ["default", *sorted(written - set(DEFAULT_MODELS)), NO_MODEL]
    depth = st.segmented_control(
        "Depth",
        [1, 2, 3],
        default=1,
        required=True,
        key="depth",
        label_visibility="collapsed",
        format_func=lambda tiers: f"Tier {tiers}",
        **BOUND,
    )
    with st.popover("Filters", icon=":material/filter_list:"):
        every = [role.value for role in Role]
        roles = st.pills(
            "Relations",
            every,
            selection_mode="multi",
            default=every,
            key="roles",
            wrap=True,
            format_func=str.title,
            **BOUND,
        )
        model = st.selectbox("Predictions from", models, key="model", **BOUND)
        least = st.slider("Least probability", 0, 100, 0, format="%d%%", key="probability", **BOUND)
        filters: dict[str, Any] = {
            field: st.selectbox(field.title(), values, None, placeholder="Any", key=field, **BOUND)
            or ""
            for field, values in facets.items()
        }
        as_of = st.date_input(
            "As of", None, "1980-01-01", "2100-01-01", key="as_of", format="YYYY-MM-DD", **BOUND
        )
        free = st.toggle("Free layout", key="free", **BOUND)
    clicks = Counter(st.query_params.get_all("more"))
    more = {role: min(count, MAX_CLICKS_FOR_MORE) for role, count in clicks.items()}
    view = DisplayOptions(
        list(map(Role, roles)), depth, free, set(st.query_params.get_all("open")), more
    )
    # Predictions are about today, so a view of another day has none.
    filters |= {"model": NO_MODEL if as_of else model, "min_probability": least / 100}
    return view, filters | {"as_of": str(as_of or "today")}
