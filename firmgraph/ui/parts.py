"""Pieces that several pages use. Whatever comes from data is shown as plain text."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Relation
from firmgraph.errors import FirmgraphError, UnreachableError
from firmgraph.runtime.progress import progress_callback
from firmgraph.tables.frames import with_none
from firmgraph.tables.writers import WRITERS
from firmgraph.ui.text import literal

MATCHES = 8
PERCENTAGES = {"probability", "share", "predicted_share"}
PERCENTAGES |= {name for relation in Relation for name in relation.spec.shares}
T = TypeVar("T")


@contextmanager
def saying_why() -> Iterator[None]:
    """A failure of what was asked for shows in place. A lost database is the whole page's."""
    try:
        yield
    except UnreachableError:
        raise
    except FirmgraphError as error:
        st.error(literal(str(error)))


@contextmanager
def working(label: str) -> Iterator[None]:
    """A spinner, and a bar for each step that takes a while."""
    slot, shown = st.empty(), [monotonic()]

    def watch(step: str, done: int, total: int | None) -> None:
        if monotonic() - shown[0] > 0.5:
            shown[0] = monotonic()
            slot.progress(min(done / total, 1.0) if total else 0.0, literal(step))

    token = progress_callback.set(watch)
    try:
        with st.spinner(label):
            yield
    finally:
        progress_callback.reset(token)
        slot.empty()


def slow_to_change(graph: Graph, name: str, read: Callable[[], T]) -> T:
    """What takes a scan of every firm is read again only when the graph's size has changed."""
    found: T = _kept(graph.workspace.folder, name, graph.totals(), read)
    return found


@st.cache_data(ttl=300, max_entries=20, show_spinner=False)
def _kept(workspace: Path, name: str, totals: dict[str, int], _read: Callable[[], Any]) -> Any:
    return _read()


def firm_picker(graph: Graph, label: str, key: str) -> str | None:
    """A search box, and a choice where several firms match. Gives the id."""
    text = st.text_input(label, key=key, placeholder="Name, ticker or what it does")
    if not text.strip():
        return None
    found = graph.search(text, MATCHES)
    if found.empty:
        st.caption("No firm matches.")
        return None
    titles = dict(zip(found["id"], firm_titles(found), strict=True))
    chosen: str = st.selectbox(
        f"{label}: matches",
        titles,
        format_func=titles.__getitem__,
        key=f"{key} {text}",
        label_visibility="collapsed",
    )
    return chosen


def firm_titles(firms: pd.DataFrame) -> list[str]:
    """A name, with its country or its id where that is needed to tell two apart."""
    names = firms["name"].fillna(firms["id"]).astype(str)
    placed = names + " (" + firms["country"].fillna(firms["id"]).astype(str) + ")"
    placed = placed.mask(placed.duplicated(keep=False), names + " (" + firms["id"] + ")")
    return names.mask(names.duplicated(keep=False), placed).tolist()


def profile(firm: Firm, height: int = 384) -> None:
    tickers = [one.partition(":")[2] for one in firm.identifiers if one.startswith("ticker:")]
    line = " · ".join(filter(None, [*firm.aliases[:1], *tickers[:1], firm.industry, firm.country]))
    st.html(
        f'<h4 style="margin: 0; overflow-wrap: anywhere">{escape(firm.name)}</h4>'
        f'<div style="opacity: .7">{escape(line)}</div>'
    )
    text = escape("\n\n".join(firm.profiles) or "This firm has no profile.")
    style = (
        f"max-height: {height}px; overflow: auto; white-space: pre-wrap; overflow-wrap: anywhere"
    )
    st.html(f'<div class="profile" tabindex="0" style="{style}">{text}</div>')


def grid(table: pd.DataFrame, **options: Any) -> Any:
    """Its own download is off, since that would let a spreadsheet run a cell."""
    shown = table.dropna(axis=1, how="all") if len(table) else table
    texts = [column for column in shown if not pd.api.types.is_numeric_dtype(shown[column])]
    shown = shown.assign(
        **{str(c): shown[c].astype(object).map(_as_words, na_action="ignore") for c in texts}
    )
    columns = {
        name: st.column_config.ProgressColumn(
            title, min_value=0, max_value=1, format="percent", color="#2f6fde"
        )
        if name in PERCENTAGES and name not in texts and shown[name].dropna().between(0, 1).all()
        else st.column_config.Column(title)
        for name in map(str, shown.columns)
        if (title := name.replace("_", " ").capitalize() if name.isidentifier() else name)
    }
    return st.dataframe(shown, hide_index=True, column_config=columns, placeholder="", **options)


def downloads(table: pd.DataFrame, name: str) -> None:
    def written(form: str) -> bytes:
        cells = with_none(table).to_numpy().tolist()
        rows = [list(map(_as_cell, row)) for row in cells]
        with TemporaryDirectory() as folder:
            WRITERS[form](
                file := Path(folder, f"table.{form}"), list(map(str, table.columns)), rows
            )
            return file.read_bytes()

    with st.container(horizontal=True):
        for form, label in (("csv", "CSV"), ("xlsx", "Excel")):
            st.download_button(
                label,
                lambda form=form: io.BytesIO(written(form)),  # type: ignore[misc]
                f"{name}.{form}",
                key=f"download {name} {form}",
                icon=":material/download:",
                on_click="ignore",
            )


def author() -> str:
    return str(st.user.get("email") or "")


def _as_cell(value: Any) -> Any:
    return _as_words(value) if isinstance(value, list | dict) else value


def _as_words(value: Any) -> str:
    """A node reads as its name, and a list as its items."""
    if isinstance(value, dict):
        fields = (
            f"{name}: {_as_words(v)}"
            for name, v in value.items()
            if name not in ("imports", "claims")
        )
        return str(value.get("name") or ", ".join(fields))
    return ", ".join(map(_as_words, value)) if isinstance(value, list) else str(value)
