"""Cypher fragments that several queries need. The named queries are generated from them too."""

from collections.abc import Iterable, Mapping
from textwrap import indent

from firmgraph.domain.evidence import READ_FROM
from firmgraph.domain.relations import Relation, Role
from firmgraph.graph.periods import by_period_property

# For a pattern that matches a known link of any relation.
KNOWN_TYPES = "|".join(relation.spec.edge_type for relation in Relation)
# The time of the latest import, correction or undo. Null if there was none.
LAST_CHANGE = """head(COLLECT {
  MATCH (n:Import|FirmgraphSchema) WITH coalesce(n.last_undo, n.changed, n.loaded) AS time
  WHERE time IS :: ZONED DATETIME RETURN max(time)
})"""


def holds_on(link: str, day: str | None = None) -> str:
    """The condition that a known link holds on a day. This is the only definition of that.

    `link` is a variable. `day` is an expression for text such as 2024-03-31, or None in a named
    query, for today.
    A link with several periods lists them as `start/end`, with `..` for an open end.
    """
    date = f"date({day})" if day else "date()"
    text = day or "toString(date())"
    return (
        f"(coalesce({link}.start <= {date}, true) AND coalesce({link}.end >= {date}, true)\n"
        f"  AND coalesce(any(period IN {link}.periods WHERE {_includes('period', text)}), true))"
    )


def quantity_on(link: str, name: str, day: str, cast: str = "toFloat") -> str:
    """The expression for a link's share or amount on a day. Null if its period states none."""
    listed = f"{link}.{by_period_property(name)}"
    return (
        f"CASE WHEN {listed} IS NULL THEN {link}.{name} ELSE {cast}(last(\n"
        f"  [entry IN [text IN {listed} | split(text, ' ')]\n"
        f"    WHERE {_includes('entry[0]', day)} | entry[1]])) END"
    )


def read_from(link: str, day: str) -> str:
    """The expression for the source that a link rests on that day. Null if the user states it."""
    return quantity_on(link, READ_FROM, day, cast="toString")


def text_list(value: str) -> str:
    """The expression for a list of texts, which is empty if the value is null or anything else."""
    return f"CASE WHEN {value} IS :: LIST<STRING> NOT NULL THEN {value} ELSE [] END"


def _includes(period: str, day: str) -> str:
    return (
        f"left({period}, 10) <= {day}\n"
        f"    AND ({period} ENDS WITH '.' OR right({period}, 10) >= {day})"
    )


def arrow(role: Role, link: str, edge_type: str | None = None) -> str:
    """The pattern from a firm to those that have this role for it, such as `<-[r:SUPPLIES]-`."""
    edge = f"-[{link}:{edge_type or role.relation.spec.edge_type}]-"
    if role.relation.symmetric:
        return edge
    return f"<{edge}" if role.candidate_first else f"{edge}>"


def is_known_today(
    name: str, a: str, b: str, relations: Iterable[Relation], today: str | None = None
) -> str:
    """The condition that a link from `a` to `b` holds `today`, which is a day as in `holds_on`.

    `name` is an expression for the name of its relation. Any but `relations` gives false.
    """
    lines = [f"CASE {name}"]
    for relation in relations:
        pattern = f"({a}){arrow(relation.forward, 'known')}({b})"
        lines.append(f"  WHEN '{relation}' THEN EXISTS {{ {pattern} WHERE")
        lines.append(indent(holds_on("known", today), "    ") + " }")
    return "\n".join([*lines, "  ELSE false", "END"])


def is_published(prediction: str) -> str:
    """The condition that a published run has this edge or judgement, and none has replaced it."""
    return f"({_is_published_run(f'{prediction}.run')}\n  AND NOT {is_replaced(prediction)})"


def is_replaced(prediction: str) -> str:
    """The condition that an edge or judgement has been replaced, and only waits to be deleted."""
    successor = f"{prediction}.replaced_by"
    return f"({successor} IS NOT NULL AND {_is_published_run(successor)})"


def _is_published_run(run: str) -> str:
    return f"EXISTS {{ (:Run {{id: {run}, state: 'published'}}) }}"


def is_stale(run: str, last_change: str) -> str:
    """The condition that the run with this id read the graph before `LAST_CHANGE`, a variable."""
    return (
        f"EXISTS {{ (made:Run {{id: {run}}})\n"
        f"  WHERE coalesce(made.graph_read, made.started) < {last_change} }}"
    )


def is_symmetric(relation: str) -> str:
    """The condition that the relation named by a Cypher expression is symmetric."""
    return f"{relation} IN {cypher_list(r for r in Relation if r.symmetric)}"


def relation_name(link: str) -> str:
    """The expression for the name of a known link's relation."""
    names = {relation.spec.edge_type: relation for relation in Relation}
    return f"{cypher_map(names)}[type({link})]"


def cypher_text(name: str) -> str:
    """One of our own names or phrases as a literal."""
    return "'" + name.replace("'", "\\'") + "'"


def cypher_list(names: Iterable[str]) -> str:
    """A list of our own names as a literal. A user's text always goes in a parameter."""
    return "[" + ", ".join(cypher_text(name) for name in names) + "]"


def cypher_map(names: Mapping[str, str]) -> str:
    """A map between our own names as a literal."""
    return "{" + ", ".join(f"{key}: {cypher_text(value)}" for key, value in names.items()) + "}"
