"""One module for each page. Streamlit would run a folder called `pages` by itself."""
