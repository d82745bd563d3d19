"""The rows of a table of firms as mentions, with one for each firm that the table repeats."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from firmgraph.domain.mentions import Mention, Use
from firmgraph.graph.store import Row
from firmgraph.ingest.records import Record, Reject
from firmgraph.names import identifiers
from firmgraph.names.keys import name_key
from firmgraph.names.placeholders import is_placeholder


@dataclass(slots=True)
class FirmRows:
    """What the rows about one firm say together."""

    mention: Mention
    fields: Row
    rows: list[int]
    # How many of the later rows have added something, and the columns in which they were not used.
    adding: int = 0
    overruled: tuple[str, ...] = ()


def combine_firm_rows(records: Iterable[Record], by_year: bool, reject: Reject) -> list[FirmRows]:
    """The rows by firm. A later row that contradicts an earlier one is rejected.

    A list `by_year` says what was so in each, and there the last year counts.
    """
    if by_year:
        records = sorted(records, key=lambda record: str(record.fields.get("year", "")))
    combined: dict[object, FirmRows] = {}
    for row, mention, fields in _as_mentions(records, reject):
        key = _firm_key(mention)
        if key not in combined:
            combined[key] = FirmRows(mention, fields, [row])
            continue
        firm = combined[key]
        differing = [
            name for name, value in fields.items() if firm.fields.get(name, value) != value
        ]
        if mention.id and _names_differ(firm.mention.name, mention.name):
            differing.insert(0, "name")
        is_other_security = not mention.id and {*mention.identifiers} - {*firm.mention.identifiers}
        if differing and not (by_year or is_other_security):
            label = mention.id or mention.name or mention.identifiers[0]
            reject(row, f"it repeats {label} of row {firm.rows[0]} with another {differing[0]}")
            continue
        before = firm.mention, firm.fields
        if by_year:
            firm.mention, firm.fields = _joined(mention, firm.mention), firm.fields | fields
        else:
            firm.mention, firm.fields = _joined(firm.mention, mention), fields | firm.fields
            firm.overruled += tuple(differing)
        firm.rows.append(row)
        firm.adding += before != (firm.mention, firm.fields)
    return list(combined.values())


def _as_mentions(records: Iterable[Record], reject: Reject) -> Iterator[tuple[int, Mention, Row]]:
    for row, _, (reference,), fields in records:
        known = (*reference.identifiers, *fields.pop("identifiers", ()))
        name = reference.name or reference.text
        if not (reference.id or known) and is_placeholder(name):
            reject(row, f"{name!r} stands for no firm")
            continue
        aliases = tuple(fields.pop("aliases", ()))
        if reference.fields:
            fields = dict(reference.fields) | fields
        country = fields.get("country", "")
        known = tuple(dict.fromkeys(known))
        yield row, Mention(Use.ROW, "", reference.id, name, known, country, False, aliases), fields


def _firm_key(mention: Mention) -> object:
    """Equal for rows that the table itself shows to be about one firm."""
    if mention.id:
        return mention.id
    own = [i for i in mention.identifiers if i.partition(":")[0] in identifiers.ONE_PER_FIRM]
    return tuple(own) or mention.identity


def _names_differ(first: str, second: str) -> bool:
    return bool(first and second) and first != second and name_key(first) != name_key(second)


def _joined(first: Mention, second: Mention) -> Mention:
    """The first mention, with the second's identifiers, and its name as an alias if it differs."""
    other_name = [second.name] if _names_differ(first.name, second.name) else []
    return first._replace(
        name=first.name or second.name,
        country=first.country or second.country,
        identifiers=tuple(dict.fromkeys([*first.identifiers, *second.identifiers])),
        aliases=tuple(dict.fromkeys([*first.aliases, *second.aliases, *other_name])),
    )
