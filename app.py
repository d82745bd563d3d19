"""`streamlit run app.py` opens the explorer, as `firmgraph ui` does."""

import streamlit as st

from firmgraph.ui.launch import app_options

# Streamlit looks for this very call. Without it, it would serve the script with no gate.
app = st.App(**app_options())
