"""The forms that add, change, remove, merge and split firms."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.firms import FIELD_SOURCES, PROFILE_FIELD
from firmgraph.domain.wording import full_stop
from firmgraph.errors import InputError
from firmgraph.ui import actions, widgets
from firmgraph.ui.firm_card import firm_card
from firmgraph.ui.text import escape_markdown, name_with_id, split_items

# The fields that every form has, with their labels.
LABELS = {
    "name": "Name",
    "industry": "Industry",
    "country": "Country",
    "aliases": "Aliases, one a line",
    "identifiers": "Identifiers, one a line, as in ticker:ABC",
    "description": "Profile",
}
LIST_FIELDS = ("aliases", "identifiers")
# The properties that firmgraph keeps itself.
NOT_SHOWN = ("id", "imports", "reports", FIELD_SOURCES)

Fields = dict[str, Any]


def show_edit(graph: Graph) -> None:
    id_ = widgets.firm_picker(graph, "The firm to change", "edited firm")
    if not id_:
        return
    stored = graph.firm(id_)
    title = name_with_id(stored)
    texts = {
        name: _as_text(name, stored.get(name))
        for name in [*LABELS, *sorted(stored)]
        if name not in NOT_SHOWN
    }

    def save(changed: Fields) -> str:
        return actions.describe_correction(graph, graph.edit(id_, **changed), title)

    with st.container(border=True):
        st.markdown(f"**{escape_markdown(title)}** :gray[· empty a field to clear it]")
        _show_form(id_, texts, "Save the firm", title, save)
    if st.button("Remove the firm", icon=":material/delete:"):
        actions.confirm(
            f"Remove {title}?",
            "Remove it",
            f"Removing {title}",
            lambda: actions.describe_correction(graph, graph.remove(id_), title),
            note="Its links go with it, and later rows about it are rejected.",
        )


def show_add(graph: Graph) -> None:
    def add(fields: Fields) -> str:
        if not (name := fields.pop("name", "").strip()):
            raise InputError("A firm needs a name.")
        import_id = graph.add_firm(name, **fields)
        record = next(r for r in widgets.records(graph.imports()) if r["import"] == import_id)
        if record["to_review"]:
            return (
                f"Added {full_stop(name)} It may be a firm that the graph has, "
                "so Review asks about it."
            )
        if record["added"]:
            return f"Added {full_stop(name)}"
        return f"{name} was taken for a firm that the graph has. That can be undone under Imports."

    with st.container(border=True):
        _show_form("", dict.fromkeys([*LABELS, "id"], ""), "Add the firm", "", add)


def show_merge(graph: Graph) -> None:
    ids = []
    labels = ("The firm to keep", "The firm to merge into it")
    for column, label in zip(st.columns(2), labels, strict=True):
        with column:
            if id_ := widgets.firm_picker(graph, label, label):
                ids.append(id_)
                st.html(firm_card(graph, id_))
    st.caption("The firm that is kept has its id and its fields. The other fills the gaps.")
    is_pair = len(set(ids)) == 2
    if st.button("Merge", type="primary", disabled=not is_pair) and is_pair:
        keep, other = (name_with_id(graph.firm(id_)) for id_ in ids)
        actions.confirm(
            f"Merge {other} into {keep}?",
            "Merge them",
            f"Merging {other} into {keep}",
            lambda: actions.describe_correction(graph, graph.merge(*ids), keep),
        )


def show_split(graph: Graph) -> None:
    id_ = widgets.firm_picker(graph, "The firm that is really two", "split firm")
    if not id_:
        return
    title, mentions = name_with_id(graph.firm(id_)), widgets.records(graph.mentions(id_))
    other = st.selectbox(
        "What means another firm",
        mentions,
        None,
        lambda row: " · ".join(dict.fromkeys(v for k, v in row.items() if v and k != "import")),
        placeholder="A name that a file gives it",
    )
    if st.button("Split", type="primary", disabled=not other) and other:
        name, file = other["id"] or other["name"], other["import"]
        actions.confirm(
            f"Split {other['name']} from {title}?",
            "Split them",
            f"Splitting {other['name']} from {title}",
            lambda: actions.describe_correction(graph, graph.split(id_, name, file), title),
        )


def _show_form(
    id_: str, texts: Mapping[str, str], verb: str, title: str, save: Callable[[Fields], str]
) -> None:
    """A form that starts from `texts`, and passes the fields that the user changed to `save`."""
    # The stored values are in the key, so that the form starts anew when they change.
    key = f"firm {hash((id_, *texts.items()))}"
    long = [
        name
        for name, text in texts.items()
        if name in LIST_FIELDS or PROFILE_FIELD.fullmatch(name) or "\n" in text
    ]
    short = [name for name in texts if name not in long]
    with st.form(key, border=False):
        for names, width in ((short, 3), (long, 2)):
            for start in range(0, len(names), width):
                row = names[start : start + width]
                columns = st.columns(len(row) if names is long else width)
                for column, name in zip(columns, row, strict=False):
                    box = column.text_area if names is long else column.text_input
                    label = LABELS.get(name) or escape_markdown(name.replace("_", " ").capitalize())
                    box(label, texts[name], key=f"{key} field {name}")
        name_column, value_column = st.columns([1, 2])
        name_column.text_input("A new field", placeholder="Such as website", key=f"{key} new")
        value_column.text_input("Its value", key=f"{key} new value")
        st.form_submit_button(
            verb, type="primary", on_click=_submit, args=(key, texts, title, save)
        )


def _submit(key: str, texts: Mapping[str, str], title: str, save: Callable[[Fields], str]) -> None:
    state = st.session_state
    entered = {name: state[f"{key} field {name}"] for name in texts}
    changed = {
        name: split_items(text) if name in LIST_FIELDS else text
        for name, text in entered.items()
        if text != texts[name]
    }
    new_field = state[f"{key} new"].strip(), state[f"{key} new value"].strip()
    target = title or entered["name"].strip() or "the firm"
    work = partial(_save_with_new_field, save, changed, *new_field)
    # A second click may land on the saved form, which has no changes.
    inputs = (changed, new_field) if changed or any(new_field) else None
    actions.start(f"Saving {target}", work, inputs)


def _save_with_new_field(
    save: Callable[[Fields], str], changed: Fields, name: str, value: str
) -> str:
    if bool(name) != bool(value):
        raise InputError("Fill in both “A new field” and “Its value”, or neither.")
    if bare := [line for line in changed.get("identifiers", ()) if ":" not in line]:
        raise InputError(
            f"Under “Identifiers”, say what {bare[0]} is, as in ticker:ABC or cik:123."
        )
    return save(changed | ({name: value} if name else {}))


def _as_text(name: str, value: Any) -> str:
    if name in LIST_FIELDS and isinstance(value, list):
        return "\n".join(map(str, value))
    return "" if value is None else str(value)
