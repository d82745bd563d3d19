"""Find a firm, and see its neighbourhood."""

from dataclasses import replace
from functools import partial

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import DEFAULT_MODELS, Role
from firmgraph.domain.wording import counted
from firmgraph.errors import InputError
from firmgraph.pictures.drawing import draw
from firmgraph.pictures.neighbourhood import NO_MODEL, Neighbourhood, read_neighbourhood
from firmgraph.pictures.offline import as_html
from firmgraph.pictures.picture import Picture, truncate
from firmgraph.tables.firm_titles import firm_titles
from firmgraph.ui import canvas, view_state, widgets
from firmgraph.ui.as_of import as_of_input
from firmgraph.ui.screens.explore_details import show_details
from firmgraph.ui.screens.explore_view import MAX_DEPTH, ExploreView
from firmgraph.ui.text import escape_markdown

# The panel stays in the window. A wide picture has no room beside it, so there the panel floats
# over the side that was not clicked.
STYLE = """<style>
div:has(> .st-key-panel-beside) { position: sticky; top: 4.2rem }
.st-key-panel-beside { max-height: calc(100vh - 8.5rem); overflow: auto }
.st-key-panel-left, .st-key-panel-right {
  position: fixed; top: 7.5rem; z-index: 100; width: min(21rem, 100vw - 4rem);
  max-height: calc(100vh - 8.5rem); overflow: auto;
  box-shadow: 0 2px 12px rgba(0, 0, 0, .3)
}
.st-key-panel-left { left: 2rem }
.st-key-panel-right { right: 2rem }
:is(.st-key-panel-beside, .st-key-panel-left, .st-key-panel-right) > div { flex-shrink: 0 }
</style>"""


def show(graph: Graph) -> None:
    st.html(STYLE)
    facets = widgets.cached_until_graph_changes(graph, "facets", graph.facets)
    models = _models(graph)
    with st.container():
        view = ExploreView.current().within(model=models, **facets)
    search_column, controls_column = st.columns([2, 3], vertical_alignment="center")
    with search_column:
        _show_search_box(graph, view)
    controls = controls_column.container(
        horizontal=True, horizontal_alignment="right", vertical_alignment="center"
    )
    with controls:
        _show_controls(view, models, facets)
    # One place for what comes and goes, so that the picture is not made anew when it does.
    with st.container():
        firm = _firm(graph, view)
        if firm is None:
            return
        neighbourhood = read_neighbourhood(graph.query, firm, view.options())
        picture = draw(neighbourhood, view.free, graph.watch.marks())
        if picture.notes:
            st.caption(escape_markdown(" ".join(picture.notes)))
    controls.download_button(
        "HTML",
        partial(as_html, picture),
        "neighbourhood.html",
        "text/html",
        icon=":material/download:",
        on_click="ignore",
        help="This picture as one offline file",
    )
    # The address may have a name, or no firm at all.
    view = replace(view, firm=firm.id)
    _show_picture(graph, view, neighbourhood, picture)
    st.toggle("List the links", **view.bind("listed"))
    if view.listed:
        _show_list(neighbourhood)


def _models(graph: Graph) -> list[str]:
    runs = graph.runs()
    with_predictions = set(runs["model"][runs["kind"].isin(["predict", "score"])])
    return [ExploreView.model, *sorted(with_predictions - set(DEFAULT_MODELS)), NO_MODEL]


def _show_search_box(graph: Graph, view: ExploreView) -> None:
    def open_best_match() -> None:
        text = st.session_state[view.key("search")]
        if text.strip():
            view.recentre(next(iter(graph.search(text, 1)["id"]), ""), text)
        else:
            view.go(search="")

    options = view.bind("search")
    options["on_change"] = open_best_match
    st.text_input(
        "Find a firm",
        placeholder="Find a firm: name, ticker or what it does",
        icon=":material/search:",
        label_visibility="collapsed",
        **options,
    )


def _firm(graph: Graph, view: ExploreView) -> Firm | None:
    """Show the search's matches, and return the firm to draw or say why there is none."""
    firm = view.firm
    if view.search.strip():
        best = _show_matches(graph, view)
        if not (firm := firm or best):
            st.info(escape_markdown(f"No firm matches “{view.search}”."))
            return None
    firm = firm or widgets.cached_until_graph_changes(
        graph, "hubs", lambda: graph.search("", 1)["id"][0]
    )
    try:
        return Firm.from_fields(graph.firm(firm))
    except InputError as error:
        st.warning(escape_markdown(str(error)))
        return None


def _show_matches(graph: Graph, view: ExploreView) -> str:
    """Offer the matches if there are several, and return the id of the best."""
    matches = graph.search(view.search, widgets.MAX_MATCHES)
    if len(matches) > 1:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("Best matches", width="content")
            for id_, title in zip(matches["id"], firm_titles(matches), strict=True):
                # Only a name is cut, since what follows it tells two firms apart.
                label = escape_markdown(title if title.endswith(")") else truncate(title, 40))
                st.button(
                    f"**{label}**" if id_ == (view.firm or matches["id"][0]) else label,
                    key=f"match {id_}",
                    on_click=partial(view.recentre, id_, view.search),
                    type="tertiary",
                )
    return str(next(iter(matches["id"]), ""))


def _show_controls(view: ExploreView, models: list[str], facets: dict[str, list[str]]) -> None:
    view_state.back_button()
    st.segmented_control(
        "Depth",
        range(1, MAX_DEPTH + 1),
        required=True,
        label_visibility="collapsed",
        format_func=lambda tiers: f"Tier {tiers}",
        **view.bind("depth"),
    )
    is_past = view.options().is_past
    with st.popover("Filters", icon=":material/filter_list:"):
        st.pills(
            "Relations",
            list(Role),
            selection_mode="multi",
            wrap=True,
            format_func=str.title,
            **view.bind("roles"),
        )
        st.selectbox("Predictions from", models, disabled=is_past, **view.bind("model"))
        st.slider(
            "Least probability",
            0,
            100,
            format="%d%%",
            disabled=is_past,
            **view.bind("probability"),
        )
        for field, values in facets.items():
            st.selectbox(
                field.title(),
                ["", *values],
                format_func=lambda value: value or "Any",
                **view.bind(field),
            )
        as_of_input(view)
        st.toggle("Free layout", **view.bind("free"))


def _show_picture(
    graph: Graph, view: ExploreView, neighbourhood: Neighbourhood, picture: Picture
) -> None:
    """Show the picture, and the panel on what is selected in it."""
    selected = neighbourhood.branches.get(view.node or view.link)
    if picture.is_wide:
        picture_area, panel_area = st.container(), st.container()
        on_left = selected and Role(selected.link["role"]).candidate_first
        place = "below" if selected is None else "right" if on_left else "left"
    else:
        picture_area, panel_area = st.columns([11, 4])
        place = "beside"
    with picture_area:
        canvas.show(picture, "neighbourhood", view.on_pick, view.node or view.link)
        if not any(group.totals for group in neighbourhood.first_tier):
            st.info("No link of this firm is known or predicted, or the filters leave none.")
        if picture.is_wide:
            st.caption("Hold Ctrl and scroll to zoom the picture, and drag to move it.")
        if not neighbourhood.options.is_past:
            widgets.warn_if_stale(graph, view.model)
    with panel_area, st.container(border=True, key=f"panel-{place}"):
        show_details(graph, view, neighbourhood, selected)


def _show_list(neighbourhood: Neighbourhood) -> None:
    links = neighbourhood.table()
    st.caption(f"{counted(len(links), 'link')}, with {links['drawn'].sum():,} in the picture.")
    if len(links):
        unneeded = ["firm", "matches"] if links["matches"].all() else ["firm"]
        widgets.show_table(links.drop(columns=unneeded).rename(columns={"neighbour": "id"}))
        widgets.download_buttons(links, "links")
