"""Nodes, relationships and paths in a query's result. Each is also a plain dictionary or list."""

from typing import Any


class NodeValue(dict[str, Any]):
    """A node's properties."""


class RelationshipValue(dict[str, Any]):
    """A relationship's properties."""

    type = ""


class PathValue(list[NodeValue]):
    """A path's nodes."""

    # What joins each node to the next, such as <-[:SUPPLIES]-.
    arrows: tuple[str, ...] = ()
