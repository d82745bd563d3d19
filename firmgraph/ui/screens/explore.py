"""Find a firm, and see its neighbourhood. The URL holds the whole state of the view."""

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
from firmgraph.pictures.neighbourhood import KNOWN_PER_ROLE, DisplayOptions, neighbourhood_picture
from firmgraph.pictures.offline import as_html
from firmgraph.ui import canvas, widgets
from firmgraph.ui.screens.explore_details import show_details
from firmgraph.ui.text import escape_markdown

# Widget options that keep a widget's value in the URL.
BOUND_TO_URL: Any = {"bind": "query-params"}
NO_MODEL = "none"
MAX_CLICKS_FOR_MORE = 6
MAX_LINKS_LISTED = 1_000


def show(graph: Graph) -> None:
    search_column, controls_column = st.columns([2, 3], vertical_alignment="bottom")
    with controls_column, st.container(horizontal=True, horizontal_alignment="right"):
        display, filters = _show_controls(graph)
        download_slot = st.empty()
    with search_column:
        text = st.text_input(
            "Find a firm",
            key="search",
            placeholder="Find a firm: name, ticker or what it does",
            icon=":material/search:",
            label_visibility="collapsed",
            on_change=partial(_open_best_match, graph),
        )
    if text.strip():
        _show_matches(graph, text)
    try:
        firm_id = st.query_params.get("firm") or _best_connected_firm(graph)
        firm = Firm.from_fields(graph.firm(firm_id))
    except InputError as error:
        st.warning(escape_markdown(str(error)))
        return
    st.session_state.centre = firm.id

    @cache
    def fetch_links(id_: str, limit: int = 0) -> pd.DataFrame:
        if id_ == firm.id:
            default_limit = max(display.known_limit(role) for role in Role)
        else:
            default_limit = 3 * KNOWN_PER_ROLE
        return graph.query("neighbourhood", firm=id_, limit=limit or default_limit, **filters)

    picture = neighbourhood_picture(firm, display, fetch_links)
    download_slot.download_button(
        "HTML",
        partial(as_html, picture),
        "neighbourhood.html",
        "text/html",
        icon=":material/download:",
        on_click="ignore",
        help="This picture as one offline file",
    )
    # A picture of several tiers needs the whole width.
    if picture.data()["roomy"] and not display.force_layout:
        picture_area, panel = st.container(), st.container()
    else:
        picture_area, panel = st.columns([11, 4], gap="medium")
    with picture_area:
        canvas.show(picture, "neighbourhood", _on_pick)
        if not picture.network.edges:
            st.info("No link of this firm is known or predicted, or the filters leave none.")
        widgets.warn_if_stale(graph, filters["model"])
    with panel, st.container(border=True):
        show_details(graph, firm, st.session_state.get("picked", {}), go_to)
    if st.toggle("List the links"):
        links = fetch_links(firm.id, MAX_LINKS_LISTED)
        widgets.show_table(links.drop(columns=["firm", "neighbour", "total", "provider"]))
        widgets.download_buttons(links, "links")


def go_to(firm: str, add_to_history: bool = True) -> None:
    """Centre the picture on a firm, and clear the selection and the expanded nodes."""
    if add_to_history and st.session_state.get("centre") not in (None, firm):
        st.session_state.setdefault("trail", []).append(st.session_state.centre)
    st.session_state.pop("picked", None)
    for parameter in ("open", "more"):
        st.query_params.pop(parameter, None)
    st.query_params["firm"] = firm


def _best_connected_firm(graph: Graph) -> str:
    firm_id: str = widgets.cached_until_graph_changes(
        graph, "hubs", lambda: graph.search("", 1)["id"][0]
    )
    return firm_id


def _on_pick(pick: Mapping[str, Any]) -> None:
    """Handle a click in the picture: recentre, show more of a role, or select a firm or link."""
    if "centre" in pick:
        go_to(pick["centre"])
    elif "more" in pick:
        st.query_params["more"] = [*st.query_params.get_all("more"), pick["more"]]
    else:
        st.session_state.picked = dict(pick) | {"centre_id": st.session_state.centre}


def _open_best_match(graph: Graph) -> None:
    if st.session_state.search.strip():
        for best in graph.search(st.session_state.search, 1)["id"]:
            go_to(best)


def _show_matches(graph: Graph, text: str) -> None:
    matches = graph.search(text, widgets.MAX_MATCHES)
    if matches.empty:
        st.caption("No firm matches.")
    if len(matches) > 1:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("Matches", width="content")
            for index, title in enumerate(widgets.firm_titles(matches)):
                label = escape_markdown(canvas.truncate(title, 40))
                id_ = matches["id"][index]
                st.button(label, key=f"match{index}", on_click=go_to, args=(id_,), type="tertiary")


def _show_controls(graph: Graph) -> tuple[DisplayOptions, dict[str, Any]]:
    """Show the controls, and return the display options and the query's filter parameters."""
    trail = st.session_state.get("trail", [])
    st.button(
        "Back",
        icon=":material/arrow_back:",
        disabled=not trail,
        on_click=lambda: go_to(trail.pop(), add_to_history=False),
    )
    facets = widgets.cached_until_graph_changes(graph, "facets", graph.facets)
    runs = graph.runs()
    models_with_predictions = set(runs["model"][runs["kind"].isin(["predict", "score"])])
    models = ["default", *sorted(models_with_predictions - set(DEFAULT_MODELS)), NO_MODEL]
    depth = st.segmented_control(
        "Depth",
        [1, 2, 3],
        default=1,
        required=True,
        key="depth",
        label_visibility="collapsed",
        format_func=lambda tiers: f"Tier {tiers}",
        **BOUND_TO_URL,
    )
    with st.popover("Filters", icon=":material/filter_list:"):
        all_roles = [role.value for role in Role]
        roles = st.pills(
            "Relations",
            all_roles,
            selection_mode="multi",
            default=all_roles,
            key="roles",
            wrap=True,
            format_func=str.title,
            **BOUND_TO_URL,
        )
        model = st.selectbox("Predictions from", models, key="model", **BOUND_TO_URL)
        min_percent = st.slider(
            "Least probability", 0, 100, 0, format="%d%%", key="probability", **BOUND_TO_URL
        )
        filters: dict[str, Any] = {
            field: st.selectbox(
                field.title(), values, index=None, placeholder="Any", key=field, **BOUND_TO_URL
            )
            or ""
            for field, values in facets.items()
        }
        as_of = st.date_input(
            "As of",
            None,
            "1980-01-01",
            "2100-01-01",
            key="as_of",
            format="YYYY-MM-DD",
            **BOUND_TO_URL,
        )
        force_layout = st.toggle("Free layout", key="free", **BOUND_TO_URL)
    clicks = Counter(st.query_params.get_all("more"))
    more_clicks = {role: min(count, MAX_CLICKS_FOR_MORE) for role, count in clicks.items()}
    display = DisplayOptions(
        roles=list(map(Role, roles)),
        depth=depth,
        force_layout=force_layout,
        expanded=set(st.query_params.get_all("open")),
        more_clicks=more_clicks,
    )
    # Predictions are about today, so a view of another day has none.
    filters["model"] = NO_MODEL if as_of else model
    filters["min_probability"] = min_percent / 100
    filters["as_of"] = str(as_of or "today")
    return display, filters
