"""The mark of a firm that is on a watch list, wherever a page offers or describes the firm."""

import streamlit as st

from firmgraph.ui.text import escape_markdown


def show_watch_mark(lists: str | None) -> None:
    """`lists` is a value of the column `watch_lists`, or of `Graph.watch.marks`."""
    if lists:
        st.markdown(f":red[:material/flag: Watch lists: {escape_markdown(lists)}]")
