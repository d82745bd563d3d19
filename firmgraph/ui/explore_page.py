"""Find a firm, and see its neighbourhood and its candidates. The URL holds the firm."""

from html import escape

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain import Firm, Relation, Role
from firmgraph.errors import InputError
from firmgraph.ui.drawing import draw_neighbourhood
from firmgraph.ui.text import kind_of, literal, percent

MATCHES = 8
EVERY_ROW = 100_000


def show_explore(graph: Graph) -> None:
    totals = graph.totals()
    if not totals["firms"]:
        st.info("This graph is empty. Load files with `firmgraph ingest`, or try `firmgraph demo`.")
        return
    with st.sidebar:
        _search(graph)
        model, known, predicted = _view_options(graph)
        st.caption(
            f"{totals['firms']:,} firms · {totals['supply_links']:,} supply links · "
            f"{totals['competitor_links']:,} competitor links"
        )
    try:
        fields = graph.firm(st.query_params.get("firm") or graph.search("", 1)["id"].iloc[0])
    except InputError as error:
        st.warning(literal(str(error)))
        return
    firm = Firm.from_fields(fields)
    _heading(firm)
    links = graph.query("neighbourhood", firm=firm.id, model=model, limit=EVERY_ROW)
    draw_neighbourhood(firm, links, known, predicted, on_click=_go_to)
    candidates_tab, known_tab, profile_tab = st.tabs(["Candidates", "Known links", "Profile"])
    with candidates_tab:
        _candidates(graph, firm, model)
    with known_tab:
        _known_links(links[links["status"] == "known"])
    with profile_tab:
        for profile in firm.profiles or ["This firm has no profile."]:
            st.text(profile)


def _go_to(firm: str) -> None:
    st.query_params["firm"] = firm


def _search(graph: Graph) -> None:
    def open_best() -> None:
        if st.session_state.search.strip():
            for best in graph.search(st.session_state.search, 1)["id"]:
                _go_to(best)

    text = st.text_input(
        "Find a firm", key="search", placeholder="Name, alias or id", on_change=open_best
    )
    matches = graph.search(text, MATCHES)
    st.caption(
        "No firm matches." if matches.empty else "Matches" if text.strip() else "Best connected"
    )
    with st.container(gap=None):
        for place, match in enumerate(matches.fillna("").to_dict("records")):
            label = literal(match["name"] or match["id"])
            if matches["name"].eq(match["name"]).sum() > 1:
                label += f" ({literal(match['id'])})"
            st.button(label, f"match{place}", on_click=_go_to, args=(match["id"],), type="tertiary")


def _view_options(graph: Graph) -> tuple[str, int, int]:
    runs = graph.runs()
    models = set(runs["model"][runs["kind"].isin(["predict", "score"])])
    ordered = ["default", *sorted(models - {relation.default_model for relation in Relation})]
    return (
        st.selectbox("Model", ordered) if len(ordered) > 1 else ordered[0],
        st.slider("Known links drawn for each role", 0, 30, 10),
        st.slider("Predicted links drawn for each role", 0, 10, 4),
    )


def _heading(firm: Firm) -> None:
    facts = [
        *firm.aliases[:2],
        firm.industry,
        firm.country,
        firm.id != firm.name and f"id {firm.id}",
    ]
    line = escape(" · ".join(fact for fact in facts if fact))
    st.html(f'<h2 style="margin: 0">{escape(firm.name)}</h2><div style="opacity: .7">{line}</div>')


def _candidates(graph: Graph, firm: Firm, model: str) -> None:
    candidates = graph.query("candidate_partners", firm=firm.id, model=model)
    if candidates.empty:
        st.info("There are no predictions for this firm. Run `firmgraph train`, then `predict`.")
        return
    role = st.segmented_control(
        "Role",
        [role.value for role in Role],
        default=Role.SUPPLIER.value,
        format_func=lambda role: f"{role.title()}s",
        required=True,
        label_visibility="collapsed",
    )
    shown = candidates[candidates["role"] == role]
    if shown["basis"].eq("text only").any():
        st.warning("Too few links of this kind are known, so these are guesses from text only.")
    if shown.empty:
        st.info(f"No {role} is predicted for this firm.")
    elif role == Role.PARTNER:
        st.caption("The chance that the two have an opportunity, not that they work together.")
    for found in shown.fillna("").to_dict("records"):
        name, chance, why = st.columns([3, 2, 11], vertical_alignment="center")
        label = f"{found['rank']}\\. {literal(found['name'])}"
        key = f"candidate{found['rank']}"
        name.button(label, key, on_click=_go_to, args=(found["candidate"],), type="tertiary")
        chance.progress(found["probability"], literal(percent(found["probability"])))
        why.text(" · ".join(filter(None, [kind_of(found, firm.name), found["reason"]])))


def _known_links(links: pd.DataFrame) -> None:
    """Selecting a row goes to its firm."""
    if links.empty:
        st.info("No link of this firm is known.")
        return
    # A key of its own for each firm, or the selection would follow to the next firm's table.
    key = f"known links of {links['firm'].iloc[0]}"

    def go_to_selected() -> None:
        for place in st.session_state[key].selection.rows:
            _go_to(links["neighbour"].iloc[place])

    st.dataframe(
        links[["role", "name", "industry", "type"]].fillna("").rename(columns=str.title),
        hide_index=True,
        key=key,
        on_select=go_to_selected,
        selection_mode="single-row",
    )
