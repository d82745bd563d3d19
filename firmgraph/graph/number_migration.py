"""Making numbers of the firms' fields that schemas 1 and 2 kept as text."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from firmgraph.graph.fields import may_hold_numbers
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.progress import log
from firmgraph.tables.numbers import KeptAsText, NumberColumn, number_column
from firmgraph.tables.sheet import listed

# For each import, the decimal mark of each of its columns of numbers.
Plan = Mapping[str, Mapping[str, str]]


def stored_plan(store: Store, firms: Iterable[Mapping[str, Row]]) -> Plan:
    """The columns to convert. `firms` gives what each import has stated of each firm.

    It is stored before any firm changes, since half a column may no longer show its decimal mark.
    """
    (row,) = store.read("MATCH (s:FirmgraphSchema) RETURN s.number_columns AS plan")
    text = row["plan"] or json.dumps(_make_plan(firms))
    store.write("MATCH (s:FirmgraphSchema) SET s.number_columns = $plan", plan=text)
    return dict(json.loads(text))


def convert(plan: Plan, stated: Mapping[str, Row]) -> Row:
    """Converts what each import, newest first, states of a firm. Returns its node's changes."""
    changes: Row = {}
    seen: set[str] = set()
    for import_id, fields in stated.items():
        for field, mark in plan.get(import_id, {}).items():
            if isinstance(fields.get(field), str):
                fields[field] = NumberColumn(mark).value(fields[field])
                if field not in seen:
                    changes[field] = fields[field]
        seen.update(fields)
    return changes


def _make_plan(firms: Iterable[Mapping[str, Row]]) -> Plan:
    cells: defaultdict[tuple[str, str], list[Any]] = defaultdict(list)
    for stated in firms:
        for import_id, fields in stated.items():
            for field in filter(may_hold_numbers, fields):
                cells[import_id, field].append(fields[field])
    plan: defaultdict[str, dict[str, str]] = defaultdict(dict)
    left = set()
    for (import_id, field), values in cells.items():
        column = number_column(field, values)
        # An upgrade cannot be undone, so it drops no sign of currency or percent.
        if isinstance(column, NumberColumn) and not column.unit:
            plan[import_id][field] = column.decimal
        elif column not in (None, KeptAsText.CODES):
            left.add(field)
    if converted := {field for columns in plan.values() for field in columns}:
        log.info("Fields whose numbers are now stored as numbers: %s.", listed(sorted(converted)))
    if left:
        log.warning(
            "Fields that stay text, since they have a sign of currency or percent, or an unclear "
            "decimal mark: %s. To have numbers, load their tables again.",
            listed(sorted(left)),
        )
    return plan
