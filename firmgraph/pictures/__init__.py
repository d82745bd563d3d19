"""Pictures of firms and their links, for the explorer and for files. They need no Streamlit."""
