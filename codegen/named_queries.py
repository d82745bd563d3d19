"""Writes the named queries in `firmgraph/cypher/queries` from the templates beside this file.

A named query has to run alone in any Cypher client, so it cannot call a shared definition. The
definitions are written into it instead. `make queries` runs this, and `make lint` runs `--check`.
"""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import jinja2

from firmgraph.domain.labels import EDGE_DIRECTIONS, FLIPPED, PAIR_DIRECTIONS, Direction
from firmgraph.domain.relations import (
    DEFAULT_MODELS,
    LINK_PREDICTION_RELATIONS,
    PREDICTED_RELATIONS,
    PREDICTED_ROLES,
    Relation,
    Role,
)
from firmgraph.graph import cypher
from firmgraph.graph.store import CYPHER
from firmgraph.models.core.reasons import NO_EVIDENCE
from firmgraph.pipeline.inference import MIN_LIFT

TEMPLATES = Path(__file__).with_name("templates")
QUERIES = CYPHER / "queries"


def by_role(
    name: str, first: str, firm: str, relations: Iterable[Relation], word: Callable[[Role], str]
) -> str:
    """The expression for a word that depends on what a link's other end is to `firm`.

    `first` is the expression for the link's first firm.
    """
    lines = [f"CASE {name}"]
    for relation in relations:
        value = cypher.cypher_text(word(relation.forward))
        if not relation.symmetric:
            backward = word(relation.forward.opposite)
            other = cypher.cypher_text(backward)
            value = f"CASE {first} WHEN {firm} THEN {value} ELSE {other} END"
        lines.append(f"  WHEN '{relation}' THEN {value}")
    return "\n".join([*lines, "END"])


def known_role(link: str, firm: str) -> str:
    return by_role(cypher.relation_name(link), f"startNode({link})", firm, Relation, str)


def predicted_role(link: str, firm: str) -> str:
    return lead_role(f"{link}.relation", f"startNode({link})", firm)


def lead_role(relation: str, first: str, firm: str) -> str:
    return by_role(relation, first, firm, PREDICTED_RELATIONS, str)


def known_verb(link: str, firm: str) -> str:
    """What `firm` does to the link's other end, such as "buys from"."""
    return by_role(
        cypher.relation_name(link),
        f"startNode({link})",
        firm,
        Relation,
        lambda role: role.opposite.verb,
    )


def provider(link: str, firm: str) -> str:
    """Who provides in a partnership of `firm`: "firm", "other" or "both"."""
    mutual, forward = EDGE_DIRECTIONS[Direction.BIDIRECTIONAL], EDGE_DIRECTIONS[Direction.A2B]
    return (
        f"CASE {link}.direction\n"
        f"  WHEN '{mutual}' THEN 'both'\n"
        f"  WHEN '{forward}' THEN CASE startNode({link}) WHEN {firm} THEN 'firm' ELSE 'other' END\n"
        "END"
    )


def is_chosen_model(model: str) -> str:
    defaults = cypher.cypher_list(DEFAULT_MODELS)
    return f"({model} = $model OR ($model = 'default' AND {model} IN {defaults}))"


def own_rank(prediction: str, firm: str) -> str:
    """The expression for a prediction's rank in the list of `firm`. See `predictions.RANKS`."""
    return (
        f"CASE startNode({prediction}) WHEN {firm} THEN {prediction}.rank_a "
        f"ELSE {prediction}.rank_b END"
    )


def is_weak(prediction: str) -> str:
    lacks_evidence = f"{prediction}.reason STARTS WITH {cypher.cypher_text(NO_EVIDENCE)}"
    return f"coalesce({lacks_evidence} OR {prediction}.lift < {MIN_LIFT}, false)"


def is_rejected(prediction: str, firm: str, other: str) -> str:
    """The condition that an analyst has rejected a prediction between these two firms."""
    symmetric = cypher.is_symmetric(f"{prediction}.relation")
    return (
        "EXISTS {\n"
        f"  MATCH (d:Decision {{kind: {prediction}.relation, accepted: false}})\n"
        f"  WHERE d.firm_a IN [{firm}.id, {other}.id] AND d.firm_b IN [{firm}.id, {other}.id]\n"
        f"    AND ({symmetric} OR d.firm_a = startNode({prediction}).id)\n"
        "}"
    )


FUNCTIONS = [
    cypher.arrow,
    cypher.cypher_list,
    cypher.cypher_map,
    cypher.holds_on,
    cypher.quantity_on,
    cypher.read_from,
    cypher.text_list,
    cypher.is_known_today,
    cypher.is_published,
    cypher.is_replaced,
    cypher.is_stale,
    is_chosen_model,
    is_rejected,
    is_weak,
    known_role,
    known_verb,
    lead_role,
    own_rank,
    predicted_role,
    provider,
]
CONSTANTS = {
    "DIRECTED_TYPES": "|".join(r.spec.edge_type for r in Relation if not r.symmetric),
    "FLIPPED": FLIPPED,
    "KNOWN_TYPES": cypher.KNOWN_TYPES,
    "LAST_CHANGE": cypher.LAST_CHANGE,
    "LINK_PREDICTION_RELATIONS": LINK_PREDICTION_RELATIONS,
    "PAIR_DIRECTIONS": PAIR_DIRECTIONS,
    "PREDICTED_RELATIONS": PREDICTED_RELATIONS,
    "PREDICTED_ROLES": PREDICTED_ROLES,
    "ROLES": list(Role),
    "SHARES": list(dict.fromkeys(name for relation in Relation for name in relation.spec.shares)),
}


def render(template: Path) -> str:
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    names = {function.__name__: function for function in FUNCTIONS}
    return environment.from_string(template.read_text("utf-8")).render(names | CONSTANTS)


def main(check: bool) -> None:
    queries = {QUERIES / file.name: render(file) for file in sorted(TEMPLATES.glob("*.cypher"))}
    if not check:
        for file, text in queries.items():
            file.write_text(text, "utf-8")
    elif queries != {file: file.read_text("utf-8") for file in QUERIES.glob("*.cypher")}:
        sys.exit("The named queries differ from their templates; run `make queries`.")


if __name__ == "__main__":
    main(check="--check" in sys.argv)
