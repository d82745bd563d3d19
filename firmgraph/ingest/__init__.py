"""Tables in, validated records out, and from there into the graph."""
