"""Ranked new partners for a firm, a list or a description, to accept or reject."""

from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.arguments import DEFAULT_K
from firmgraph.domain.labels import Direction
from firmgraph.domain.models import GraphLLM, ZeroShot
from firmgraph.domain.relations import PREDICTED_ROLES, Role
from firmgraph.ui import parts
from firmgraph.ui.text import literal, percent, spelled, who_provides

WAYS = ["A firm", "A list of firms", "A description"]
OPINIONS = {ZeroShot.name: "the LLM", GraphLLM.name: "the graph–language model"}
MAX_FIRMS = 500


def show(graph: Graph) -> None:
    asking, answering = st.columns([3, 9], gap="large")
    with asking:
        asked = _question(graph)
    with answering:
        if graph.runs()["kind"].ne("train").all():
            st.info("No model is trained yet.")
            st.page_link(
                st.session_state.pages["jobs"], label="Train one", icon=":material/play_arrow:"
            )
        elif not (asked["firms"] or asked["describe"]):
            st.info("Name a firm, list several, or describe one that is not in the graph.")
        else:
            with parts.saying_why():
                _answer(graph, asked)


def _question(graph: Graph) -> dict[str, Any]:
    way = st.radio("Find partners for", WAYS)
    firms, description = [], ""
    if way == WAYS[0]:
        chosen = parts.firm_picker(graph, "Firm", "partners firm") or st.query_params.get("firm")
        firms = [chosen] if chosen else []
    elif way == WAYS[1]:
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
        format_func=lambda r: f"{r.title()}s",
    )
    return {
        "firms": firms,
        "describe": description,
        "role": role,
        "k": st.slider("How many", 1, 50, DEFAULT_K),
    }


def _answer(graph: Graph, asked: dict[str, Any]) -> None:
    wanted, model = st.session_state.get("opinion", (None, None))
    model = model if wanted == asked else None
    try:
        with parts.working("Ranking"):
            found = graph.partners(**asked, second_opinion=model)
    except BaseException:
        # One that failed, or was interrupted by a click, is not asked for again unbidden.
        st.session_state.pop("opinion", None)
        raise
    names = graph.firms(found["firm"]).set_index("id")["name"].to_dict()
    with st.container(horizontal=True, vertical_alignment="center"):
        firm = next(iter(found["firm"]), None)
        if len(names) > 1:
            firm = st.selectbox(
                "Firm",
                names,
                format_func=names.__getitem__,
                label_visibility="collapsed",
                width=320,
            )
        else:
            st.markdown(
                f"#### {asked['role'].title()}s for {literal(names.get(firm, 'this firm'))}",
                anchors=False,
            )
        with st.popover("Second opinion", icon=":material/psychology:"):
            st.caption("It judges the same candidates. On a CPU this can take minutes.")
            for name, words in OPINIONS.items():
                st.button(
                    f"Ask {words}",
                    on_click=st.session_state.update,
                    kwargs={"opinion": (asked, name)},
                )
        parts.downloads(found, f"{asked['role']}s")
    if found.empty:
        st.info("There is no candidate: every other firm is already known in this role.")
    elif found["basis"].eq("text only").any():
        st.warning("Too few links of this kind are known, so these are guesses from text only.")
    shown = found[found["firm"] == firm]
    for candidate in shown.astype(object).where(shown.notna(), "").to_dict("records"):
        _candidate(graph, candidate, OPINIONS.get(model or ""), decidable=not asked["describe"])


def _candidate(graph: Graph, found: dict[Any, Any], adviser: str | None, decidable: bool) -> None:
    key = f"{found['role']} {found['firm']} {found['candidate']}"
    with st.container(border=True, key=f"candidate-{found['rank']}"):
        who, why, deciding = st.columns([3, 7, 2], vertical_alignment="center")
        who.page_link(
            st.session_state.pages["explore"],
            label=f"**{found['rank']}\\. {literal(found['name'])}**",
            query_params={"firm": found["candidate"]},
        )
        who.progress(found["probability"], literal(percent(found["probability"])))
        lines = [_kind(found), *found["reason"].split("; ")]
        if adviser:
            chance = found["second_probability"]
            said = found["second_answer"] + (f", {percent(chance)}" if chance != "" else "")
            lines.append(f"Second opinion, from {adviser}: {said}")
        lines.append(found["note"] and f"Note: {found['note']}")
        why.text("\n".join(filter(None, lines)))
        if not decidable:
            return
        look = {"accepted": ":green[Accepted]", "rejected": ":red[Rejected]"}
        with (
            deciding.popover(look.get(found["decision"], "Decide"), width="stretch"),
            st.form(f"form {key}", border=False),
        ):
            st.text_input("Note", found["note"], key=f"note {key}")
            with st.container(horizontal=True):
                for label, accept in (("Accept", True), ("Reject", False)):
                    st.form_submit_button(
                        label, on_click=_decide, args=(graph, found, accept, f"note {key}")
                    )


def _kind(found: dict[Any, Any]) -> str:
    if not found.get("type"):
        return ""
    providers = {Direction.A2B: "this firm", Direction.B2A: found["name"]}
    who = who_provides(
        providers.get(found["direction"]), found["direction"] == Direction.BIDIRECTIONAL
    )
    return ", ".join(filter(None, [spelled(found["type"]), found["strength"], who]))


def _decide(graph: Graph, found: dict[Any, Any], accept: bool, note: str) -> None:
    with parts.saying_why():
        pair = found["firm"], found["candidate"], found["role"]
        graph.decide_candidate(
            *pair, accept=accept, note=st.session_state[note], author=parts.author()
        )
