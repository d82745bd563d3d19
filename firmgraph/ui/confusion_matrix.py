"""A confusion matrix whose cells are buttons."""

from collections.abc import Callable, Sequence

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from firmgraph.domain.wording import display_name
from firmgraph.ui.text import escape_markdown

# Each column is as wide as its heading needs, counted in characters, and has room for a count.
MIN_COLUMN_WIDTH = 6
_STYLE = """<style>
.st-key-matrix p { white-space: nowrap }
.st-key-matrix button { padding-inline: 0 }
</style>"""

# The gold class and the predicted class, or empty for no cell.
Cell = tuple[str, ...]


def show(
    gold: pd.Series,
    predicted: pd.Series,
    classes: Sequence[str],
    selected: Cell,
    on_select: Callable[[Cell], None],
) -> None:
    """Show a row for each gold class. Clicking the selected cell selects none."""
    rows = [name for name in classes if name in set(gold)]
    columns = [name for name in classes if name in {*gold, *predicted}]
    columns += sorted(set(predicted) - set(columns))
    headings = [max(map(display_name, rows), key=len), *map(display_name, columns)]
    widths = [max(len(heading), MIN_COLUMN_WIDTH) for heading in headings]

    def start_row(heading: str) -> list[tuple[DeltaGenerator, str]]:
        first, *others = st.columns(widths, gap="xsmall", vertical_alignment="center")
        first.caption(heading)
        return list(zip(others, columns, strict=True))

    st.html(_STYLE)
    with st.container(key="matrix", gap="xsmall"):
        for column, name in start_row(""):
            column.caption(escape_markdown(display_name(name)), text_alignment="center")
        for row in rows:
            for column, name in start_row(display_name(row)):
                count = int(((gold == row) & (predicted == name)).sum())
                _show_cell(column, (row, name), count, (row, name) == selected, on_select)


def _show_cell(
    column: DeltaGenerator,
    cell: Cell,
    count: int,
    is_selected: bool,
    on_select: Callable[[Cell], None],
) -> None:
    gold_class, predicted_class = cell
    label = f"{count:,}"
    if count and not is_selected:
        colour = "green" if gold_class == predicted_class else "red"
        label = f":{colour}[**{label}**]"
    column.button(
        label,
        key=f"cell-{gold_class}-{predicted_class}",
        type="primary" if is_selected else "secondary",
        width="stretch",
        disabled=not count and not is_selected,
        on_click=on_select,
        args=(() if is_selected else cell,),
    )
