"""Choosing what a page is about: a firm, a typed list of firms, or an uploaded portfolio.

@dataclass(frozen=True)
class MyView(PortfolioView):
    tiers: int = 2

if chosen := chosen_holdings(graph, view, "Exposure of"):
    with chosen.holdings() as holdings:
        graph.exposure(holdings, view.tiers, weight_column=chosen.weight_column)

The address has only an upload's name. The file stays in the browser tab's session, where every page
finds it, and is gone after a reload.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from firmgraph.api import Graph
from firmgraph.domain.firms import FirmId, TypedText
from firmgraph.domain.wording import counted
from firmgraph.errors import InputError
from firmgraph.ui import widgets
from firmgraph.ui.firm_search import chosen_firm
from firmgraph.ui.text import escape_markdown, split_items
from firmgraph.ui.uploads import temporary_files
from firmgraph.ui.view_state import View

KINDS = {"firm": "A firm", "list": "A list", "portfolio": "A portfolio"}


@dataclass(frozen=True)
class PortfolioView(View):
    """The fields that the picker needs. A page's view extends it."""

    of: Literal["firm", "list", "portfolio"] = "firm"
    firm: str = ""
    search: str = ""
    # One on each line.
    names: str = ""
    # The upload's name, and its column of weights.
    file: str = ""
    weights: str = ""


@dataclass(frozen=True)
class Selection:
    """Exactly one of `firm`, `names` and `upload` is set."""

    # The firm's name, the file's name or "3 firms". It is plain text, to be escaped.
    title: str
    firm: str | None = None
    names: tuple[str, ...] = ()
    upload: UploadedFile | None = None
    weight_column: str | None = None

    @contextmanager
    def holdings(self) -> Iterator[str | tuple[str, ...] | Path]:
        """Yield the selection as `Graph.exposure` takes it. A file lasts as long as the block."""
        if self.upload is None:
            yield FirmId(self.firm) if self.firm else tuple(map(TypedText, self.names))
        else:
            with temporary_files([self.upload]) as (file,):
                yield file


def chosen_holdings(graph: Graph, view: PortfolioView, label: str) -> Selection | None:
    """Show the controls, and return what the view is about. None if that is not given yet."""
    # A page that has no portfolio yet takes the one that was used last, on any page.
    last_used = {} if view.file else st.session_state.get("last portfolio", {})
    st.radio(
        label, KINDS, format_func=KINDS.__getitem__, horizontal=True, **view.bind("of", **last_used)
    )
    if view.of == "list":
        return _chosen_list(view)
    if view.of == "portfolio":
        return _chosen_portfolio(graph, view)
    firm = chosen_firm(graph, view, "Firm")
    return Selection(str(graph.firm(firm).get("name") or firm), firm) if firm else None


def show_matches(chosen: Selection | None, matches: list[dict[str, Any]]) -> None:
    """A folded table of the firm that each row of a list or a portfolio was taken for."""
    if chosen is None or chosen.firm or not matches:
        return
    # The rows that need a look come first.
    rows = sorted(matches, key=lambda row: (not row["may_also_be"], bool(row["firm"])))
    table = pd.DataFrame(rows).rename(columns={"firm": "id", "name": "taken_for"})
    matched = table["id"].count()
    with st.expander(f"Rows matched to firms: {matched:,} of {len(table):,}"):
        table = table.fillna({"taken_for": "No one firm"})
        widgets.show_table(table[["given", "taken_for", "id", "may_also_be"]])


def _chosen_list(view: PortfolioView) -> Selection | None:
    st.text_area("Firms", placeholder="One name, ticker or id on each line", **view.bind("names"))
    names = tuple(dict.fromkeys(split_items(view.names)))
    st.caption("They count equally. For weights, upload a portfolio.")
    return Selection(counted(len(names), "firm"), names=names) if names else None


def _chosen_portfolio(graph: Graph, view: PortfolioView) -> Selection | None:
    uploads: dict[str, UploadedFile] = st.session_state.setdefault("portfolios", {})
    upload = uploads.get(view.file)
    if upload is None:
        _ask_for_upload(view, uploads)
        return None

    def remove() -> None:
        uploads.pop(view.file, None)
        st.session_state.pop("last portfolio", None)
        view.go(file="", weights="")

    st.session_state["last portfolio"] = {"file": view.file, "weights": view.weights}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(view.file, width="stretch")
        st.button("Remove", type="tertiary", icon=":material/close:", on_click=remove)
    columns: list[str] = []
    # A file that cannot be read gets its error where the result would be.
    with suppress(InputError), temporary_files([upload]) as (file,):
        columns = list(graph.preview(file).columns)
    st.selectbox(
        "Weights",
        list(dict.fromkeys(["", *columns, view.weights])),
        format_func=lambda column: column or "Automatic",
        accept_new_options=True,
        **view.bind("weights"),
    )
    return Selection(view.file, upload=upload, weight_column=view.weights or None)


def _ask_for_upload(view: PortfolioView, uploads: dict[str, UploadedFile]) -> None:
    def keep() -> None:
        if upload := st.session_state["portfolio upload"]:
            uploads[upload.name] = upload
            view.go(file=upload.name, weights=view.weights if upload.name == view.file else "")

    if view.file:
        st.warning(
            escape_markdown(
                f"This view is of the uploaded file “{view.file}”, which an address cannot hold. "
                "Upload it again to see the answer. The other settings are kept."
            )
        )
    st.file_uploader(
        "A fund's holdings, or firms with or without weights",
        key="portfolio upload",
        on_change=keep,
    )
