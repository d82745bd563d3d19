"""The form that adds, changes or removes a link."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.currencies import CURRENCY, with_currency
from firmgraph.domain.labels import PAIR_DIRECTIONS, CollaborationType, Direction
from firmgraph.domain.link_details import (
    DETAILS,
    PRODUCT,
    PRODUCTS,
    USUAL_DETAILS,
    description,
    details_by_column,
)
from firmgraph.domain.relations import Relation
from firmgraph.domain.wording import (
    describe_direction,
    describe_source,
    display_name,
    relation_verb,
)
from firmgraph.errors import InputError
from firmgraph.ui import actions, widgets
from firmgraph.ui.link_details import describe_link_details
from firmgraph.ui.text import SHARE_TITLES, escape_markdown, name_with_id

DATES = {"start": "Since", "end": "Until"}

Link = dict[Any, Any]


def show(graph: Graph) -> None:
    first_column, relation_column, second_column = st.columns([2, 1, 2])
    with first_column:
        first = widgets.firm_picker(graph, "From", "link from")
    relations = {relation_verb(relation): relation for relation in Relation}
    relation = relations[relation_column.selectbox("Relation", list(relations))]
    with second_column:
        second = widgets.firm_picker(graph, "To", "link to")
    if not (first and second):
        return
    if first == second:
        st.info("A link needs two firms.")
        return
    names = {id_: name_with_id(graph.firm(id_)) for id_ in (first, second)}
    title = f"{names[first]} {relation_verb(relation)} {names[second]}"
    links = widgets.records(graph.links(first, second, relation))
    with st.container(border=True):
        heading = st.empty()
        stored = links[0] if links else None
        which: Link = {"firm_a": first, "firm_b": second}
        if relation.spec.typed:
            stored, which = _choose_partnership(links, names)
            if len(links) > bool(stored) and not (which["type"] and which["direction"]):
                st.caption(
                    "With no type or no direction, it stands for each partnership that fits."
                )
        remark = "empty a field to clear it" if stored else "not in the graph yet"
        heading.markdown(f"**{escape_markdown(title)}** :gray[· {remark}]")
        if stored and (source := describe_source(stored)):
            st.caption(source)
        if stored and stored["periods"]:
            st.caption(_describe_periods(stored["periods"]))
        for line in describe_link_details(stored or {}):
            st.text(line)
        _show_form(graph, relation, which, stored, title)
    if stored and st.button("Remove the link", icon=":material/delete:"):
        is_vague = len(links) > 1 and not (which.get("type") and which.get("direction"))
        several = "Each of their partnerships that fits goes. " * is_vague
        actions.confirm(
            f"Remove “{title}”?",
            "Remove it",
            f"Removing “{title}”",
            lambda: actions.describe_correction(
                graph, graph.remove_link(relation=relation, **which), title
            ),
            note=f"{several}Remove a link that never was. To end one, give the day under Until.",
        )


def _describe_periods(periods: Sequence[str]) -> str:
    """The form has only the first start and the last end, which would hide a gap between them."""
    texts = []
    for period in periods:
        start, end = (day.strip(".") for day in period.split("/"))
        texts.append(" ".join(filter(None, [start and f"since {start}", end and f"until {end}"])))
    listed = "; ".join(text or "undated" for text in texts)
    return f"Its periods: {listed}. A new share or amount goes to the latest."


def _choose_partnership(links: Sequence[Link], names: dict[str, str]) -> tuple[Link | None, Link]:
    """The stored link that the user chooses, if any, and the arguments that tell it from others."""
    titles = [_describe_partnership(link, names) for link in links] + ["A new one"]
    which_column, type_column, direction_column = st.columns(3)
    index = which_column.selectbox(
        "Partnership", range(len(titles)), format_func=titles.__getitem__
    )
    if index < len(links):
        link = links[index]
        which = {name: link[name] for name in ("firm_a", "firm_b", "type")}
        return link, which | {"direction": PAIR_DIRECTIONS.get(link["direction"])}
    first, second = names
    providers = {Direction.A2B: names[first], Direction.B2A: names[second]}
    type_ = type_column.selectbox(
        "Type", list(CollaborationType), None, display_name, placeholder="Unknown"
    )
    direction = direction_column.selectbox(
        "Who provides",
        list(Direction),
        None,
        lambda choice: providers.get(choice, "Both"),
        placeholder="Unknown",
    )
    return None, {"firm_a": first, "firm_b": second, "type": type_, "direction": direction}


def _describe_partnership(link: Link, names: dict[str, str]) -> str:
    direction = PAIR_DIRECTIONS.get(link["direction"])
    provider = names[link["firm_a"]] if direction == Direction.A2B else None
    parts = [
        display_name(link["type"] or "no stated type"),
        describe_direction(provider, direction == Direction.BIDIRECTIONAL),
    ]
    return ", ".join(filter(None, parts))


def _show_form(
    graph: Graph, relation: Relation, which: Link, stored: Link | None, title: str
) -> None:
    shares = relation.spec.shares
    values = with_currency(relation.quantities)
    initial = {name: (stored or {}).get(name) for name in [*DATES, *values]}
    initial |= {name: round(100 * v, 8) for name in shares if (v := initial[name]) is not None}
    initial |= _texts(description(stored or {}))
    # The stored values are in the key, so that the form starts anew when they change.
    key = f"link {hash((relation, *which.values(), *initial.values()))}"

    labels = DATES | {
        name: SHARE_TITLES.get(name, display_name(name)) + ", %" * (name in shares)
        for name in values
    }

    def save(changed: Link) -> str:
        try:
            import_id = graph.edit_link(relation=relation, **which, **changed)
        except InputError as error:
            raise InputError(_with_label(str(error), labels)) from error
        return actions.describe_correction(graph, import_id, title)

    def submit() -> None:
        entered = {name: st.session_state[f"{key} {name}"] for name in initial}
        changed: Link = {
            name: _as_cell(value, name in shares)
            for name, value in entered.items()
            if (None if value == "" else value) != initial[name]
        }
        actions.start(
            f"Saving “{title}”",
            partial(save, changed),
            # A second click may land on the saved form, which has no changes.
            (which, changed) if changed or not stored else None,
        )

    with st.form(key, border=False):
        for column, (name, label) in zip(st.columns(3), DATES.items(), strict=False):
            column.text_input(
                label, initial[name] or "", placeholder="YYYY-MM-DD, or a year", key=f"{key} {name}"
            )
        columns = st.columns(max(len(values), 3)) if values else []
        for column, name in zip(columns, values, strict=False):
            if name == CURRENCY:
                column.text_input(
                    labels[name],
                    initial[name] or "",
                    placeholder="Such as USD",
                    key=f"{key} {name}",
                )
                continue
            # Only a number box whose default is None can be emptied.
            st.session_state.setdefault(f"{key} {name}", initial[name])
            column.number_input(
                labels[name], value=None, step=1.0, format="%.15g", key=f"{key} {name}"
            )
        for column, name in zip(st.columns(3), (PRODUCT, *USUAL_DETAILS), strict=True):
            column.text_input(
                display_name(name),
                initial[name] or "",
                placeholder="Put | between several" if name == PRODUCT else "",
                key=f"{key} {name}",
            )
        st.form_submit_button("Save the link", type="primary", on_click=submit)


def _texts(stored: Link) -> Link:
    """What the boxes for the product, the source and the note hold at first."""
    columns = details_by_column(stored.get(DETAILS, ())) | {PRODUCT: stored.get(PRODUCTS, [])}
    return {name: " | ".join(columns.get(name, ())) or None for name in (PRODUCT, *USUAL_DETAILS)}


def _with_label(message: str, labels: Mapping[str, str]) -> str:
    """A message about a field's value, naming the box that the value is in."""
    for name, label in labels.items():
        if (rest := message.removeprefix(f"The {name} ")) != message:
            return f"Under “{label}”, {rest}" + " Write it as YYYY-MM-DD." * (name in DATES)
    return message


def _as_cell(value: str | float | None, is_share: bool) -> str | None:
    if value is None or isinstance(value, str):
        return value
    whole, decimals = f"{value:.8f}".rstrip("0").split(".")
    # With three decimals, as in 1.125, the point could be a mark for thousands.
    decimals += "0" * (len(decimals) == 3)
    return f"{whole}.{decimals}".rstrip(".") + "%" * is_share
