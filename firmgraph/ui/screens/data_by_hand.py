"""Adding or correcting one firm or link. Each change is an import, and so can be undone."""

from collections.abc import Mapping

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.tables.frames import named_table
from firmgraph.ui import parts
from firmgraph.ui.text import literal, verb


def show(graph: Graph) -> None:
    firm, link = st.columns(2, gap="large", border=True)
    with firm, parts.saying_why():
        _firm(graph)
    with link, parts.saying_why():
        _link(graph)


def _firm(graph: Graph) -> None:
    st.markdown("**A firm**")
    id_ = parts.firm_picker(graph, "The firm to correct, or none to add one", "edited firm")
    stored = graph.firm(id_) if id_ else {}
    with st.form(f"firm {id_}", border=False):
        fields = {
            name: st.text_input(name.title(), stored.get(name, ""))
            for name in ("name", "industry", "country")
        }
        fields["description"] = st.text_area("Profile", stored.get("description", ""))
        if st.form_submit_button("Save the firm", type="primary"):
            if not fields["name"].strip():
                raise InputError("A firm needs a name.")
            if id_:
                # With its old name, a new one is a renaming and not another firm with the same id.
                renamed = fields["name"] != stored.get("name")
                fields |= {"id": id_, "aliases": [stored.get("name", "")] * renamed}
            _save(graph, Kind.FIRMS, fields, fields["name"])


def _link(graph: Graph) -> None:
    st.markdown("**A link**")
    first = parts.firm_picker(graph, "From", "link from")
    relation = st.segmented_control(
        "Relation",
        list(Relation),
        default=Relation.SUPPLY,
        required=True,
        format_func=verb,
        label_visibility="collapsed",
    )
    second = parts.firm_picker(graph, "To", "link to")
    columns = st.columns(3)
    days = {
        name: column.date_input(label, None, "1980-01-01", "2100-01-01", format="YYYY-MM-DD")
        for column, (name, label) in zip(
            columns, {"start": "Since", "end": "Until"}.items(), strict=False
        )
    }
    share = (
        columns[2].number_input("% of the supplier's revenue", 0.0, 100.0, None)
        if relation is Relation.SUPPLY
        else None
    )
    st.caption("To correct a link, give it again. To end one, give the day under Until.")
    if st.button("Save the link", type="primary", disabled=not (first and second)):
        fields = (
            dict(zip(relation.end_columns, (first, second), strict=True))
            | days
            | {"revenue_share": share and f"{share}%"}
        )
        names = [graph.firm(str(id_))["name"] for id_ in (first, second)]
        _save(graph, Kind.of(relation), fields, f" {verb(relation)} ".join(names))


def _save(graph: Graph, kind: Kind, fields: Mapping[str, object], about: str) -> None:
    table = named_table([fields], f"By hand: {about}".replace("/", " "))
    for cause in graph.ingest(table, kind=kind).rejected["cause"]:
        raise InputError(f"It was not saved: {cause}.")
    st.success(f"Saved: {literal(about)}")
