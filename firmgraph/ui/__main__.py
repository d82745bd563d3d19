"""The script that `firmgraph ui` has Streamlit run. Its argument, if any, is the workspace."""

import sys

from firmgraph.ui.frame import show_explorer

show_explorer(*sys.argv[1:])
