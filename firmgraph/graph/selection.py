"""The firms that meet some conditions, and what a user should know about those that do not."""

import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from firmgraph.domain.conditions import (
    CONTAINS,
    OR_MISSING,
    ORDERINGS,
    Condition,
    Where,
    describe_conditions,
    parse_conditions,
)
from firmgraph.domain.fields import is_number
from firmgraph.domain.spellings import word_key
from firmgraph.errors import InputError
from firmgraph.graph import fields
from firmgraph.graph.store import Store
from firmgraph.names.countries import country_code, country_name
from firmgraph.runtime.progress import log
from firmgraph.tables.cells import Conventions, exact_readings
from firmgraph.tables.sheet import listed

_COMPARE = dict(zip(ORDERINGS, (operator.gt, operator.ge, operator.lt, operator.le), strict=True))
_MAX_LISTED = 100


class Selection(NamedTuple):
    # None where there is no condition.
    ids: frozenset[str] | None = None
    # Sentences on how many firms meet the conditions, and on those that could not be judged.
    notes: tuple[str, ...] = ()

    def log_notes(self) -> None:
        for note in self.notes:
            log.info("%s", note)


def select_firms(store: Store, where: Where) -> Selection:
    """The firms that meet every condition. One that lacks the field does not, even for `!=`."""
    if not (conditions := check_columns(store, where)):
        return Selection()
    return select(conditions, fields.read_values(store, [c.field for c in conditions]))


def check_columns(store: Store, where: Where) -> list[Condition]:
    """The conditions, on fields by their stored names. InputError if one cannot be answered."""
    conditions = parse_conditions(where)
    types = fields.count_types(store) if conditions else {}
    return [_checked(condition, types) for condition in conditions]


def select(conditions: list[Condition], firms: Mapping[str, list[Any]]) -> Selection:
    """`firms` has each firm's value for each condition."""
    failing: set[str] = set()
    unjudged: dict[tuple[str, bool], set[str]] = {}
    warnings = []
    for index, condition in enumerate(conditions):
        values = {id_: _items(condition, row[index]) for id_, row in firms.items()}
        matching: set[str] = set()
        for wanted in condition.values:
            matches = _matcher(condition, wanted)
            found = {id_ for id_, items in values.items() if any(map(matches, items))}
            matching |= found
            # After `!=`, a slip of the pen would let every firm through.
            if not found and condition.operator not in ORDERINGS:
                warnings.append(_describe_unused(condition, wanted))
        present = {id_ for id_, items in values.items() if items}
        failing |= matching if condition.is_negated else present - matching
        if not condition.or_missing:
            unjudged[condition.field, condition.operator in ORDERINGS] = firms.keys() - present

    ids = frozenset(firms.keys() - failing.union(*unjudged.values()))
    notes = [f"Firms that meet {describe_conditions(conditions)}: {len(ids):,} of {len(firms):,}."]
    lacking = [
        f"{'a number as ' * needs_number}{field}: {len(left_out):,}"
        for (field, needs_number), without in unjudged.items()
        if (left_out := without - failing)
    ]
    if lacking:
        notes.append(
            f"Firms left out for lacking {', and for lacking '.join(lacking)}. To keep them, end "
            f"the condition with `{OR_MISSING.strip()}`."
        )
    return Selection(ids, (*notes, *warnings))


def _checked(condition: Condition, types: Mapping[str, fields.TypeCounts]) -> Condition:
    field = condition.field if condition.field in types else word_key(condition.field)
    if field not in types:
        choices = f"; the columns are {listed(types, _MAX_LISTED)}" if types else ""
        raise InputError(f"No firm has the column {condition.field!r}{choices}.")
    if condition.operator in ORDERINGS:
        if not types[field].numbers:
            numeric = [name for name, counts in types.items() if counts.numbers]
            others = f"The columns of numbers are {listed(numeric, _MAX_LISTED)}"
            raise InputError(
                f"{field} holds text, so takes =, !=, ~ or !~, and not {condition.operator}. "
                f"{others if numeric else 'No column holds numbers'}."
            )
        if _number(condition.values[0]) is None:
            raise InputError(
                f"In {condition}, {condition.values[0]!r} is not a number such as 1500000 or 2.5."
            )
    if types[field].numbers and condition.operator not in CONTAINS:
        for value in condition.values:
            _refuse_ambiguous(condition, value)
    return condition._replace(field=field)


def _refuse_ambiguous(condition: Condition, value: str) -> None:
    """A number such as 10.000 has no column whose other cells would show what it means."""
    readings = set(exact_readings(value).values())
    if len(readings) > 1:
        fraction, whole = sorted(readings, key=abs)
        # A fourth decimal, or fewer than three, cannot be a group of thousands.
        short = f"{fraction.normalize():f}"
        plain = f"{short}0" if short == str(fraction) else short
        raise InputError(
            f"In {condition}, {value!r} may have a decimal mark or thousands; write {whole} or "
            f"{plain}."
        )


def _items(condition: Condition, value: Any) -> list[Any]:
    """What the condition can judge of a stored value, which may be a list."""
    items = value if isinstance(value, list) else [value]
    if condition.operator in ORDERINGS:
        return list(filter(is_number, items))
    return [item for item in items if item not in (None, "")]


def _matcher(condition: Condition, wanted: str) -> Callable[[Any], bool]:
    """Whether a stored item matches the wanted value, before any negation."""
    number = _number(wanted)
    if condition.operator in ORDERINGS and number is not None:
        return lambda item: bool(_COMPARE[condition.operator](item, number))
    if condition.operator in CONTAINS:
        part = _folded(wanted)
        return lambda item: part in _folded(item)
    spelling = country_name if condition.field == "country" else str
    text = _folded(spelling(wanted))
    return lambda item: item == number if is_number(item) else _folded(spelling(str(item))) == text


def _describe_unused(condition: Condition, wanted: str) -> str:
    verb = "contains" if condition.operator in CONTAINS else "is"
    is_list = "," in wanted and not country_code(wanted)
    hint = " Several values have | between them." * is_list
    return f"No firm's {condition.field} {verb} {wanted!r}.{hint}"


def _folded(value: Any) -> str:
    return " ".join(str(value).casefold().split())


def _number(text: str) -> float | None:
    # An amount may have three letters as its currency, but "5mio" is not 5.
    with suppress(ValueError):
        if not any(map(str.isalpha, text.casefold().replace("e", "", 1))):
            return Conventions(list).weight(text)
    return None
