"""Users' text on a page. Streamlit reads most labels as Markdown, which can load remote images."""

import re


def literal(text: str) -> str:
    """Markdown that shows `text` as it is, on one line."""
    # Streamlit finds links, emoji and arrows even in escaped text; a word joiner breaks them up.
    return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"\u2060\\{mark[0]}", " ".join(text.split()))


def percent(probability: float) -> str:
    """Never 0% or 100%, which no prediction is."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"
