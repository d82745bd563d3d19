"""The values that an analyst gives in a correction, checked and in their stored form."""

import json
import unicodedata
from enum import Enum
from typing import Any

from firmgraph.domain import spellings
from firmgraph.domain.currencies import AMOUNT, CURRENCY
from firmgraph.domain.fields import is_number
from firmgraph.domain.firms import FIELD_SOURCES, FIELD_TYPES
from firmgraph.domain.link_details import DETAIL_PREFIX, PRODUCT, PRODUCTS, USUAL_DETAILS
from firmgraph.domain.relations import Relation
from firmgraph.domain.sizes import SIZE_FIELD
from firmgraph.errors import InputError
from firmgraph.graph import firms
from firmgraph.graph.fields import TypeCounts, count_types
from firmgraph.graph.store import Store
from firmgraph.ingest.firm_cells import MAX_ID_CHARACTERS
from firmgraph.ingest.records import parse_products
from firmgraph.names import identifiers
from firmgraph.names.countries import country_name
from firmgraph.runtime.progress import log
from firmgraph.tables import cells
from firmgraph.tables.currencies import parse_currency
from firmgraph.tables.numbers import NumberColumn, lone_value, number_column

# The properties of a firm that firmgraph keeps itself.
_NOT_EDITABLE = ("id", "imports", "reports", FIELD_SOURCES, FIELD_TYPES)


def parse_firm_field(store: Store, name: str, value: Any) -> tuple[str, Any]:
    """A field's stored name and value. An empty value is None, which clears the field."""
    field = spellings.word_key(name)
    if not field or field in _NOT_EDITABLE:
        raise InputError(f"A firm's {name!r} cannot be changed.")
    if field in identifiers.SCHEMES:
        raise InputError(f"A {field} is one of a firm's identifiers, as in {field}:VALUE.")
    if field in firms.LIST_FIELDS:
        items = cells.parse_list(value) if isinstance(value, str) else list(map(str, value or ()))
        if field == "identifiers":
            items = list(map(identifiers.normalised, items))
        return field, items or None
    text = unicodedata.normalize("NFC", "" if value is None else str(value)).strip()
    if field == "name" and not 0 < len(text) <= MAX_ID_CHARACTERS:
        raise InputError(f"A firm needs a name, of at most {MAX_ID_CHARACTERS} characters.")
    if not text or field == "country":
        return field, country_name(text) or None
    stored = count_types(store, [field]).get(field, TypeCounts())
    if stored.texts > stored.numbers and not (is_number(value) or SIZE_FIELD.fullmatch(field)):
        return field, text
    return field, _among_numbers(field, text) if stored.numbers else lone_value(field, text)


def _among_numbers(field: str, text: str) -> Any:
    """The value for a field that other firms have as numbers."""
    column = number_column(field, [text])
    value = (column if isinstance(column, NumberColumn) else NumberColumn("point")).value(text)
    if isinstance(value, str):
        log.warning("%r is kept as text, though other firms' %s is a number.", text[:40], field)
    return value


def link_field_name(name: str) -> str:
    """The one name under which a correction keeps a link's field."""
    key = spellings.word_key(name)
    if key in (PRODUCT, PRODUCTS):
        return PRODUCT
    if key in USUAL_DETAILS:
        return DETAIL_PREFIX + key
    return key if key.startswith(DETAIL_PREFIX) else name


def parse_link_field(relation: Relation, name: str, value: Any) -> Any:
    conventions = cells.Conventions(list)
    parsers: dict[str, Any] = {"start": conventions.first_day, "end": conventions.last_day}
    parsers |= dict.fromkeys(relation.spec.shares, conventions.share)
    parsers |= dict.fromkeys(relation.spec.amounts, conventions.amount)
    if AMOUNT in parsers:
        parsers[CURRENCY] = parse_currency
    if relation.spec.typed:
        parsers["type"] = spellings.parse_type
        parsers["direction"] = spellings.parse_direction
    parsers[PRODUCT] = parse_products
    if name.startswith(DETAIL_PREFIX):
        parsers[name] = str
    if name not in parsers:
        raise InputError(
            f"A {relation} link has {', '.join([*parsers, *USUAL_DETAILS])}, and no {name!r}. "
            f"Any other column is named as in {DETAIL_PREFIX}contract."
        )
    if name == PRODUCT and isinstance(value, list | tuple | set):
        value = json.dumps(list(map(str, value)))
    text = "" if value is None else str(value).strip()
    try:
        parsed = parsers[name](text) if text else None
        return parsed.value if isinstance(parsed, Enum) else parsed
    except ValueError as error:
        # The parsers' advice names options of `ingest`, which do not apply here.
        raise InputError(f"The {name} {text[:80]!r} {str(error).partition(';')[0]}.") from None
