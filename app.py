"""`streamlit run app.py` opens the explorer, as `firmgraph ui` does."""

from firmgraph.ui.frame import show_explorer

show_explorer()
