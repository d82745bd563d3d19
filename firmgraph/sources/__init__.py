"""Public sources of firms and links. Each gives `Findings`, and none writes to the graph."""
