"""The relations between firms. Each is declared once, here, and everything else follows from it."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import ClassVar, Self


@dataclass(frozen=True)
class RelationSpec:
    """How a relation is stored, loaded, shown and predicted."""

    # The relationship type in Neo4j.
    edge_type: str
    # The kind of table that holds its links, as in `--kind` and the exported file's name.
    table: str
    # What the first and the second firm of a link are to each other. A symmetric relation has one.
    roles: tuple[str, ...]
    # For each role, what a firm in that role does to the other: "A supplies B", "B buys from A".
    verbs: tuple[str, ...]
    # The model that predicts it unless another is named. None for a relation that is only known.
    default_model: str | None = None
    # The numeric properties that a link may have: fractions from 0 to 1, and other numbers.
    shares: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    # Whether a link has a type and a direction, so that two firms can have several.
    typed: bool = False

    def __post_init__(self) -> None:
        if not all(role.isidentifier() for role in self.roles):
            raise ValueError(f"a role is one word, such as board_peer, unlike in {self.roles}")


class Relation(StrEnum):
    """A kind of link between two firms. A member is equal to its name, and has its `spec`."""

    SUPPLY = (
        "supply",
        RelationSpec(
            edge_type="SUPPLIES",
            table="supply",
            roles=("supplier", "customer"),
            verbs=("supplies", "buys from"),
            default_model="ranker",
            shares=("revenue_share", "cost_share"),
            amounts=("amount",),
        ),
    )
    COMPETITOR = (
        "competitor",
        RelationSpec(
            edge_type="COMPETES_WITH",
            table="competitors",
            roles=("competitor",),
            verbs=("competes with",),
            default_model="ranker",
        ),
    )
    COLLABORATION = (
        "collaboration",
        RelationSpec(
            edge_type="COLLABORATES_WITH",
            table="collaborations",
            roles=("partner",),
            verbs=("collaborates with",),
            default_model="typed",
            typed=True,
        ),
    )
    OWNERSHIP = (
        "ownership",
        RelationSpec(
            edge_type="OWNS",
            table="ownership",
            roles=("owner", "subsidiary"),
            verbs=("owns", "is owned by"),
            shares=("share",),
        ),
    )

    spec: RelationSpec

    def __new__(cls, name: str, *spec: RelationSpec) -> Self:
        # `spec` is starred because a look-up, `Relation("supply")`, has this signature to mypy.
        member = str.__new__(cls, name)
        member._value_ = name
        (member.spec,) = spec
        return member

    @property
    def symmetric(self) -> bool:
        """Whether a link holds either way round. A collaboration's direction is another field."""
        return len(self.spec.roles) == 1

    @property
    def predicted(self) -> bool:
        return self.spec.default_model is not None

    @property
    def default_model(self) -> str:
        if self.spec.default_model is None:
            raise ValueError(f"{self} links are not predicted")
        return self.spec.default_model

    @cached_property
    def roles(self) -> tuple["Role", ...]:
        return tuple(map(Role, self.spec.roles))

    @property
    def forward(self) -> "Role":
        """What the second firm of a link is to the first: a customer, in a supply link."""
        return self.roles[-1]

    @property
    def end_columns(self) -> tuple[str, ...]:
        """The columns that name a link's two firms in a table."""
        return ("firm_a", "firm_b") if self.symmetric else self.spec.roles

    @property
    def quantities(self) -> tuple[str, ...]:
        """The names of all its numeric properties."""
        return self.spec.shares + self.spec.amounts


class Role(StrEnum):
    """What another firm is, or would be, to the firm that is asked about."""

    # One member for each role that a relation declares. In a class body, `vars()` is its namespace.
    vars().update({role.upper(): role for relation in Relation for role in relation.spec.roles})

    # For the type checker: the members that code refers to by name.
    SUPPLIER: ClassVar["Role"]
    CUSTOMER: ClassVar["Role"]
    COMPETITOR: ClassVar["Role"]
    PARTNER: ClassVar["Role"]
    OWNER: ClassVar["Role"]
    SUBSIDIARY: ClassVar["Role"]

    @cached_property
    def relation(self) -> Relation:
        return next(relation for relation in Relation if self in relation.spec.roles)

    @cached_property
    def opposite(self) -> "Role":
        """What the firm is to the other firm."""
        first, last = self.relation.roles[0], self.relation.roles[-1]
        return last if self is first else first

    @cached_property
    def candidate_first(self) -> bool:
        """Whether the firm in this role is the first of the link, as a supplier is."""
        return self is not self.relation.forward

    @property
    def plural(self) -> str:
        return f"{self[:-1]}ies" if self.endswith("y") else f"{self}s"

    @property
    def verb(self) -> str:
        """What a firm in this role does to the other, such as "supplies"."""
        return self.relation.spec.verbs[self.relation.roles.index(self)]


if len(Role) != sum(len(relation.roles) for relation in Relation):
    raise ValueError("two relations declare the same role")

PREDICTED_RELATIONS = tuple(relation for relation in Relation if relation.predicted)
PREDICTED_ROLES = tuple(role for role in Role if role.relation.predicted)
# Those that are learned from their known links alone, with no gold labels.
LINK_PREDICTION_RELATIONS = tuple(r for r in PREDICTED_RELATIONS if not r.spec.typed)
DEFAULT_MODELS = tuple(dict.fromkeys(relation.default_model for relation in PREDICTED_RELATIONS))

# The kind of a review that asks whether two firms are the same. Any other kind is a relation.
MATCH = "match"
