"""`streamlit run app.py` opens the explorer, as `firmgraph ui` does."""

from firmgraph.ui.pages import show_explorer

show_explorer()
