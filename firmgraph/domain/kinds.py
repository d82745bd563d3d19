"""The kinds of table that can be loaded."""

from enum import StrEnum
from functools import cached_property

from firmgraph.domain.relations import Relation


class Kind(StrEnum):
    """What a table holds. The members are in loading order, because links refer to firms."""

    FIRMS = "firms"
    # One member for the links of each relation. `Kind.of` finds it.
    vars().update({relation.spec.table.upper(): relation.spec.table for relation in Relation})
    ANNOTATIONS = "annotations"
    MINED = "mined"
    VOTES = "votes"
    DECISIONS = "decisions"
    REVIEWS = "reviews"

    @classmethod
    def of(cls, relation: Relation) -> "Kind":
        """The kind of table that holds a relation's known links."""
        return cls(relation.spec.table)

    @cached_property
    def relation(self) -> Relation | None:
        """The relation whose known links this kind of table holds, if any."""
        return next((relation for relation in Relation if relation.spec.table == self), None)


# The kinds whose rows are stored as edges, with the type of those edges.
EDGE_TYPES = {Kind.of(relation): relation.spec.edge_type for relation in Relation}
EDGE_TYPES[Kind.ANNOTATIONS] = "ANNOTATED"
