"""Ranked new partners for a firm, a list or a description, to accept or reject."""

from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.arguments import DEFAULT_K
from firmgraph.domain.labels import Direction
from firmgraph.domain.models import PRIOR_AND_LINKS, PRIOR_AND_TEXT, RANKER_ALONE, SUPPLY_LEADS
from firmgraph.domain.relations import PREDICTED_ROLES, Relation, Role
from firmgraph.ui import widgets
from firmgraph.ui.screens import partners_opinion
from firmgraph.ui.text import (
    counted,
    describe_chance,
    describe_direction,
    describe_training,
    display_name,
    escape_markdown,
    format_probability,
)
from firmgraph.ui.watch_mark import show_watch_mark

ONE_FIRM = "A firm"
FIRM_LIST = "A list of firms"
DESCRIPTION = "A description"
MAX_FIRMS = 500
BASIS_WARNINGS = dict.fromkeys(
    (PRIOR_AND_TEXT, PRIOR_AND_LINKS),
    "The model had too few {} links to learn from, so its probabilities are only a guess.",
)


def show(graph: Graph) -> None:
    input_column, result_column = st.columns([3, 9], gap="large")
    with input_column:
        request = _request_form(graph)
    with result_column:
        if graph.runs()["kind"].ne("train").all():
            st.info("No model is trained yet.")
            st.page_link(
                st.session_state.pages["jobs"], label="Train one", icon=":material/play_arrow:"
            )
        elif not (request["firms"] or request["describe"]):
            st.info("Name a firm, list several, or describe one that is not in the graph.")
        else:
            with widgets.errors_shown_inline():
                _show_candidates(graph, request)


def _request_form(graph: Graph) -> dict[str, Any]:
    """Show the inputs, and return them as arguments for `Graph.partners`."""
    mode = st.radio("Find partners for", [ONE_FIRM, FIRM_LIST, DESCRIPTION])
    firms = []
    description = ""
    if mode == ONE_FIRM:
        firm = widgets.firm_picker(graph, "Firm", "partners firm") or st.query_params.get("firm")
        firms = [firm] if firm else []
    elif mode == FIRM_LIST:
        lines = st.text_area("Firms, one to a line", height=160).splitlines()
        firms = [line.strip() for line in lines if line.strip()]
        if len(firms) > MAX_FIRMS:
            st.error(f"That is more than {MAX_FIRMS} firms. Start a Predict job for so many.")
            firms = []
    else:
        description = st.text_area("What the firm does", height=160).strip()
    role = st.pills(
        "Looking for",
        list(map(str, PREDICTED_ROLES)),
        default=Role.SUPPLIER.value,
        required=True,
        wrap=True,
        format_func=lambda role: f"{role.title()}s",
    )
    return {
        "firms": firms,
        "describe": description,
        "role": role,
        "k": st.slider("How many", 1, 50, DEFAULT_K),
    }


def _show_candidates(graph: Graph, request: dict[str, Any]) -> None:
    with widgets.progress_indicator("Ranking"):
        candidates = graph.partners(**request)
    names = graph.firms(candidates["firm"]).set_index("id")["name"].to_dict()
    header = st.container(horizontal=True, vertical_alignment="center")
    opinion_area = st.container()
    with header:
        firm = next(iter(candidates["firm"]), None)
        if len(names) > 1:
            firm = st.selectbox(
                "Firm",
                names,
                format_func=names.__getitem__,
                label_visibility="collapsed",
                width=320,
            )
        else:
            firm_name = escape_markdown(names.get(firm, "this firm"))
            st.markdown(f"#### {request['role'].title()}s for {firm_name}", anchors=False)
        partners_opinion.show_menu(graph, candidates, request["describe"])
        with opinion_area:
            candidates, second_model_label = partners_opinion.with_opinion(
                graph, candidates, request["describe"]
            )
        widgets.download_buttons(candidates, f"{request['role']}s")
    if candidates.empty:
        st.info("No candidate: every other firm is known in this role, or has no profile or link.")
        return
    _show_basis(graph, Role(request["role"]), candidates["basis"].iloc[0])
    firm_candidates = candidates[candidates["firm"] == firm]
    with_blanks = firm_candidates.astype(object).where(firm_candidates.notna(), "")
    weak_count = firm_candidates["weak"].sum()
    if weak_count == len(firm_candidates):
        st.info("Every lead is weak. Fuller profiles or more links would help.")
    leads_area = st.container()
    weak_area = st.expander(counted(weak_count, "weak lead")) if weak_count else leads_area
    for candidate in with_blanks.to_dict("records"):
        with weak_area if candidate["weak"] else leads_area:
            _show_candidate(graph, candidate, second_model_label, not request["describe"])


def _show_basis(graph: Graph, role: Role, basis: str) -> None:
    """Say what the leads rest on where that limits them, and how their model did in training."""
    relation = role.relation
    if basis.startswith(SUPPLY_LEADS):
        relation = Relation.SUPPLY
        st.info("No collaboration model is trained, so these are likely suppliers and customers.")
    for name, warning in BASIS_WARNINGS.items():
        if name in basis:
            st.warning(warning.format(relation))
    for training in widgets.records(graph.trainings()):
        is_in_use = (training["model"], training["relation"]) == (relation.default_model, relation)
        if is_in_use and (quality := describe_training(training)):
            st.caption(escape_markdown(quality))


def _show_candidate(
    graph: Graph, candidate: dict[Any, Any], second_model_label: str | None, can_decide: bool
) -> None:
    key = f"{candidate['role']} {candidate['firm']} {candidate['candidate']}"
    with st.container(border=True, key=f"candidate-{candidate['rank']}"):
        name_column, reasons_column, decision_column = st.columns(
            [3, 7, 2], vertical_alignment="center"
        )
        name_column.page_link(
            st.session_state.pages["explore"],
            label=f"**{candidate['rank']}\\. {escape_markdown(candidate['name'])}**",
            query_params={"firm": candidate["candidate"]},
        )
        name_column.progress(candidate["probability"], escape_markdown(describe_chance(candidate)))
        with reasons_column:
            show_watch_mark(candidate.get("watch_lists"))
        reasons_column.text(_explanation(candidate, second_model_label))
        if not can_decide:
            return
        decision_labels = {"accepted": ":green[Accepted]", "rejected": ":red[Rejected]"}
        with (
            decision_column.popover(
                decision_labels.get(candidate["decision"], "Decide"), width="stretch"
            ),
            st.form(f"form {key}", border=False),
        ):
            st.text_input("Note", candidate["note"], key=f"note {key}")
            with st.container(horizontal=True):
                for label, accept in (("Accept", True), ("Reject", False)):
                    st.form_submit_button(
                        label, on_click=_decide, args=(graph, candidate, accept, f"note {key}")
                    )


def _explanation(candidate: dict[Any, Any], second_model_label: str | None) -> str:
    """A candidate's kind of opportunity, reasons, second opinion and note, one to a line."""
    lines = [_describe_opportunity(candidate), *candidate["reason"].split("; ")]
    if second_model_label:
        opinion = candidate["second_answer"]
        if candidate.get("second_rank"):
            opinion += f" (its choice {candidate['second_rank']:.0f})"
        # A reranker with no weight, or no usable reply, only hands back the lead's own probability.
        if candidate["second_probability"] not in ("", candidate["probability"]):
            opinion += f", {format_probability(candidate['second_probability'])}"
        if candidate["second_basis"].startswith(RANKER_ALONE):
            opinion = "none of its own, since it did not improve on the ranker in training"
        lines.append(f"Second opinion, from {second_model_label}: {opinion}")
        if candidate.get("second_reason"):
            lines.append(f"The language model says: “{candidate['second_reason']}”")
    if candidate["note"]:
        lines.append(f"Note: {candidate['note']}")
    return "\n".join(filter(None, lines))


def _describe_opportunity(candidate: dict[Any, Any]) -> str:
    """A collaboration's type, strength and direction in words. Empty for other relations."""
    if not candidate.get("type"):
        return ""
    providers = {Direction.A2B: "this firm", Direction.B2A: candidate["name"]}
    direction = describe_direction(
        providers.get(candidate["direction"]), candidate["direction"] == Direction.BIDIRECTIONAL
    )
    return ", ".join(
        filter(None, [display_name(candidate["type"]), candidate["strength"], direction])
    )


def _decide(graph: Graph, candidate: dict[Any, Any], accept: bool, note_key: str) -> None:
    with widgets.errors_shown_inline():
        graph.decide_candidate(
            candidate["firm"],
            candidate["candidate"],
            candidate["role"],
            accept=accept,
            note=st.session_state[note_key],
            author=widgets.user_email(),
        )
