"""Adding or correcting one firm or link. Each change is an import, and so can be undone."""

from collections.abc import Mapping

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.tables.frames import named_table
from firmgraph.ui import widgets
from firmgraph.ui.text import escape_markdown, relation_verb


def show(graph: Graph) -> None:
    firm_column, link_column = st.columns(2, gap="large", border=True)
    with firm_column, widgets.errors_shown_inline():
        _firm_form(graph)
    with link_column, widgets.errors_shown_inline():
        _link_form(graph)


def _firm_form(graph: Graph) -> None:
    st.markdown("**A firm**")
    firm_id = widgets.firm_picker(graph, "The firm to correct, or none to add one", "edited firm")
    stored = graph.firm(firm_id) if firm_id else {}
    with st.form(f"firm {firm_id}", border=False):
        fields = {
            name: st.text_input(name.title(), stored.get(name, ""))
            for name in ("name", "industry", "country")
        }
        fields["description"] = st.text_area("Profile", stored.get("description", ""))
        if st.form_submit_button("Save the firm", type="primary"):
            if not fields["name"].strip():
                raise InputError("A firm needs a name.")
            if firm_id:
                # The old name as an alias marks a renaming, and not another firm with the same id.
                is_renamed = fields["name"] != stored.get("name")
                aliases = [stored.get("name", "")] if is_renamed else []
                fields |= {"id": firm_id, "aliases": aliases}
            _save(graph, Kind.FIRMS, fields, fields["name"])


def _link_form(graph: Graph) -> None:
    st.markdown("**A link**")
    first = widgets.firm_picker(graph, "From", "link from")
    relation = st.segmented_control(
        "Relation",
        list(Relation),
        default=Relation.SUPPLY,
        required=True,
        format_func=relation_verb,
        label_visibility="collapsed",
    )
    second = widgets.firm_picker(graph, "To", "link to")
    start_column, end_column, share_column = st.columns(3)
    start = start_column.date_input("Since", None, "1980-01-01", "2100-01-01", format="YYYY-MM-DD")
    end = end_column.date_input("Until", None, "1980-01-01", "2100-01-01", format="YYYY-MM-DD")
    share = None
    if relation is Relation.SUPPLY:
        share = share_column.number_input(
            "% of the supplier's revenue", min_value=0.0, max_value=100.0, value=None
        )
    st.caption("To correct a link, give it again. To end one, give the day under Until.")
    if st.button("Save the link", type="primary", disabled=not (first and second)):
        fields = {
            **dict(zip(relation.end_columns, (first, second), strict=True)),
            "start": start,
            "end": end,
            "revenue_share": f"{share}%" if share else share,
        }
        names = [graph.firm(str(firm_id))["name"] for firm_id in (first, second)]
        _save(graph, Kind.of(relation), fields, f" {relation_verb(relation)} ".join(names))


def _save(graph: Graph, kind: Kind, fields: Mapping[str, object], summary: str) -> None:
    """Ingest the fields as a table of one row, and say whether that worked."""
    table = named_table([fields], f"By hand: {summary}".replace("/", " "))
    causes = graph.ingest(table, kind=kind).rejected["cause"].tolist()
    if causes:
        raise InputError(f"It was not saved: {causes[0]}.")
    st.success(f"Saved: {escape_markdown(summary)}")
