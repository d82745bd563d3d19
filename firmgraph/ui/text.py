"""Users' text on a page. Streamlit reads most labels as Markdown, which can load remote images."""

import re


def literal(text: str) -> str:
    """Markdown that shows `text` as it is, on one line."""
    # Streamlit finds links, emoji and arrows even in escaped text; a word joiner breaks them up.
    return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"\\{mark[0]}\u2060", " ".join(text.split()))
