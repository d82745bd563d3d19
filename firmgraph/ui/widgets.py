"""Widgets that several pages use. Whatever comes from data is shown as plain text."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from firmgraph.api import Graph, describe_predictions
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Relation
from firmgraph.domain.wording import display_name
from firmgraph.errors import FirmgraphError, UnreachableError
from firmgraph.runtime.progress import progress_callback
from firmgraph.tables.firm_titles import firm_titles
from firmgraph.tables.frames import missing_as_none
from firmgraph.tables.nested import as_cell
from firmgraph.tables.writers import MAX_SHEET_CELL_CHARACTERS, WRITERS
from firmgraph.ui.advice import in_page_terms
from firmgraph.ui.text import escape_markdown

MAX_MATCHES = 8
PAGE_SIZE = 20
ROWS_SHOWN = 2_000
PERCENTAGE_COLUMNS = {"probability", "share", "predicted_share", "read_share"}
PERCENTAGE_COLUMNS |= {
    f"{part}_share" for part in ("direct", "deeper", "total", "stated", "derived", "assumed")
}
PERCENTAGE_COLUMNS |= {name for relation in Relation for name in relation.spec.shares}
_WRAPPED_STYLE = """<style>
.wrapped { max-height: 32rem; overflow: auto; font-size: .875rem }
.wrapped table { width: 100%; border-collapse: collapse }
.wrapped :is(th, td) {
  padding: .4rem .75rem .4rem 0; text-align: left; vertical-align: top;
  border-bottom: 1px solid rgba(128, 140, 160, .3)
}
.wrapped td:first-child { min-width: 20rem; overflow-wrap: anywhere }
</style>"""
T = TypeVar("T")


@contextmanager
def errors_shown_inline() -> Iterator[None]:
    """Show an error of the block where it occurs. A lost database is left to the whole page."""
    try:
        yield
    except UnreachableError:
        raise
    except FirmgraphError as error:
        show_error(error)


def show_error(error: Exception | str) -> None:
    st.error(escape_markdown(in_page_terms(str(error))))


def show_warnings(warnings: Sequence[str]) -> None:
    if warnings:
        st.warning("\n\n".join(escape_markdown(in_page_terms(text)) for text in warnings))


def warn_if_stale(graph: Graph, model: str) -> None:
    """Say so if the model's stored predictions predate the last change, or are filtered."""
    if notice := describe_predictions(graph.runs(), model):
        show_warnings([notice])


def fraction_done(done: int, total: int | None) -> float:
    """A progress bar's value. It stays at zero while the total is unknown."""
    return min(done / total, 1.0) if total else 0.0


@contextmanager
def progress_indicator(label: str) -> Iterator[None]:
    """Show a spinner while the block runs, and a progress bar for each step that takes a while."""
    bar = st.empty()
    last_update = monotonic()

    def update_bar(step: str, done: int, total: int | None) -> None:
        nonlocal last_update
        if monotonic() - last_update > 0.5:
            last_update = monotonic()
            bar.progress(fraction_done(done, total), escape_markdown(step))

    token = progress_callback.set(update_bar)
    try:
        with st.spinner(label):
            yield
    finally:
        progress_callback.reset(token)
        bar.empty()


def cached_until_graph_changes(graph: Graph, name: str, read: Callable[[], T]) -> T:
    """The result of `read`, cached for five minutes or until the graph changes.

    It is for reads that scan every firm.
    """
    result: T = _cached_read(graph.workspace.folder, name, revision(graph), read)
    return result


def revision(graph: Graph) -> tuple[Any, ...]:
    """A value that changes with each import, correction and undo, and with the graph's totals."""
    marks = graph.query("MATCH (s:FirmgraphSchema) RETURN s.revision AS revision")["revision"]
    return (*marks, *graph.totals().values())


@st.cache_data(ttl=300, max_entries=20, show_spinner=False)
def _cached_read(
    workspace: Path, name: str, revision: tuple[Any, ...], _read: Callable[[], Any]
) -> Any:
    # Streamlit keys the cache on the parameters that have no leading underscore.
    return _read()


def firm_picker(graph: Graph, label: str, key: str) -> str | None:
    """Show a search box and a list of its matches, and return the selected firm's id."""
    text = st.text_input(label, key=key, placeholder="Name, ticker or what it does")
    if not text.strip():
        return None
    matches = graph.search(text, MAX_MATCHES)
    if matches.empty:
        st.caption("No firm matches.")
        return None
    titles = dict(zip(matches["id"], firm_titles(matches), strict=True))
    choice_key = f"{key} {text}"
    # When the chosen firm is removed or merged, a form must not move on to the next match.
    is_gone = choice_key in st.session_state and st.session_state[choice_key] not in titles
    if is_gone:
        st.session_state[choice_key] = None
    selected: str | None = st.selectbox(
        f"{label}: matches",
        titles,
        format_func=titles.__getitem__,
        key=choice_key,
        placeholder="Choose a firm",
        label_visibility="collapsed",
    )
    return selected


def show_profile(firm: Firm, height: int = 384) -> None:
    show_firm_heading(firm)
    show_profile_text(firm, height)


def show_firm_heading(firm: Firm) -> None:
    tickers = [
        identifier.removeprefix("ticker:")
        for identifier in firm.identifiers
        if identifier.startswith("ticker:")
    ]
    subtitle = " · ".join(
        filter(None, [*firm.aliases[:1], *tickers[:1], firm.industry, firm.country])
    )
    st.html(
        f'<h4 style="margin: 0; overflow-wrap: anywhere">{escape(firm.name)}</h4>'
        f'<div style="opacity: .7">{escape(subtitle)}</div>'
    )


def show_profile_text(firm: Firm, height: int) -> None:
    text = escape("\n\n".join(firm.profiles) or "This firm has no profile.")
    style = (
        f"max-height: {height}px; overflow: auto; white-space: pre-wrap; overflow-wrap: anywhere"
    )
    st.html(f'<div class="profile" tabindex="0" style="{style}">{text}</div>')


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """The table's rows, with None for each missing value."""
    return missing_as_none(table).to_dict("records")


def rows_containing(table: pd.DataFrame, columns: list[str], text: str) -> pd.DataFrame:
    """The rows that have the text, in any case, in one of these columns."""
    if not (wanted := text.strip().casefold()):
        return table
    cells = table[columns].fillna("").to_numpy()
    return table.loc[[any(wanted in str(cell).casefold() for cell in row) for row in cells]]


def one_page(table: pd.DataFrame, key: str) -> pd.DataFrame:
    """The rows of the page that the user chooses. A short table has no such choice."""
    if len(table) <= PAGE_SIZE:
        return table
    start = st.selectbox(
        "Page",
        range(0, len(table), PAGE_SIZE),
        format_func=lambda i: f"{i + 1:,} to {min(i + PAGE_SIZE, len(table)):,}",
        key=key,
        width=200,
    )
    return table[start : start + PAGE_SIZE]


def show_table(table: pd.DataFrame, keep_empty: bool = False, **options: Any) -> Any:
    """Show a table, by default without its empty columns, and return what `st.dataframe` returns.

    Streamlit's own download is off, since it does not escape formulas. Use `download_buttons`.
    """
    if len(table) and not keep_empty:
        table = table.dropna(axis=1, how="all")
    text_columns = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    table = table.copy()
    for column in text_columns:
        table[column] = table[column].astype(object).map(_as_text, na_action="ignore")

    config = {}
    for name in map(str, table.columns):
        title = name.replace("_", " ").capitalize() if name.isidentifier() else name
        if not title:
            continue
        is_percentage = name in PERCENTAGE_COLUMNS and name not in text_columns
        if is_percentage and table[name].dropna().between(0, 1).all():
            config[name] = st.column_config.ProgressColumn(
                title, min_value=0, max_value=1, format="percent", color="#2f6fde"
            )
        else:
            config[name] = st.column_config.Column(title)
    return st.dataframe(table, hide_index=True, column_config=config, placeholder="", **options)


def show_wrapped_table(table: pd.DataFrame) -> None:
    """Show a table of sentences whole, where `show_table` would cut each at its cell's edge."""
    cells = missing_as_none(table.replace("", None).dropna(axis=1, how="all"))
    texts = cells.map(lambda cell: "" if cell is None else " ".join(_as_text(cell).split()))
    html = texts.rename(columns=display_name).to_html(index=False, border=0, justify="left")
    st.html(f'{_WRAPPED_STYLE}<div class="wrapped" tabindex="0">{html}</div>')


def note_if_cut(total: int, limit: int = ROWS_SHOWN) -> None:
    """Say so, under a table that shows no more than `limit` of its rows."""
    if total > limit:
        st.caption(f"The first {limit:,} of {total:,} rows. A download has them all.")


def download_buttons(table: pd.DataFrame, name: str) -> None:
    """Offer the table as CSV and as Excel. A file is written only when its button is clicked."""

    def file_contents(extension: str) -> bytes:
        cells = missing_as_none(table).to_numpy().tolist()
        rows = [list(map(_export_cell, row)) for row in cells]
        with TemporaryDirectory() as folder:
            file = Path(folder, f"table.{extension}")
            WRITERS[extension](file, list(map(str, table.columns)), rows)
            return file.read_bytes()

    lengths = (
        len(_as_text(cell)) for cell in table.select_dtypes(exclude="number").to_numpy().flat
    )
    fits_excel = max(lengths, default=0) <= MAX_SHEET_CELL_CHARACTERS
    with st.container(horizontal=True, vertical_alignment="center"):
        for extension, label in (("csv", "CSV"), ("xlsx", "Excel")):
            st.download_button(
                label,
                partial(file_contents, extension),
                f"{name}.{extension}",
                key=f"download {name} {extension}",
                icon=":material/download:",
                on_click="ignore",
                disabled=extension == "xlsx" and not fits_excel,
            )
        if not fits_excel:
            st.caption("A cell is too long for Excel. The CSV file has it whole.")


def user_email() -> str:
    """The logged-in user's email address, or an empty string."""
    return str(st.user.get("email") or "")


def _export_cell(value: Any) -> Any:
    return _as_text(value) if isinstance(value, list) else as_cell(value)


def _as_text(value: Any) -> str:
    return ", ".join(map(_as_text, value)) if isinstance(value, list) else str(as_cell(value))
