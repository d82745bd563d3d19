"""A firm, as the models and the matcher see it, and as a row refers to it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from firmgraph.domain.sizes import SIZE_FIELD, parse_size

LANGUAGE_SUFFIX = "_[a-z]{2}(_[a-z]{2,4})?"
PROFILE_FIELD = re.compile(f"description({LANGUAGE_SUFFIX})?")

# The fields that say where in its country a firm is. The first that it has is used.
REGION_FIELDS = ("state", "province", "region", "city")
# The property that says which source gave each fetched field, as in ["country: listed"].
FIELD_SOURCES = "field_sources"
# The column of an export that gives a cell another type than its column's, as in "unit: text".
FIELD_TYPES = "field_types"


def field_source(field: str, source: str) -> str:
    return f"{field}: {source}"


def field_sources(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each fetched field of the firm with these stored properties, and its source."""
    entries = fields.get(FIELD_SOURCES)
    parts = [str(entry).partition(": ") for entry in entries] if isinstance(entries, list) else []
    return [(field, source) for field, _, source in parts]


def split_labels(text: str) -> tuple[str, ...]:
    """The distinct labels in a delimited text, case-folded and sorted."""
    if not text:
        return ()
    labels = (" ".join(label.casefold().split()) for label in re.split("[|;,；，、\n]", text))
    return tuple(sorted(set(labels) - {""}))


def _as_strings(value: Any) -> tuple[str, ...]:
    if not value:
        return ()
    items = value if isinstance(value, list) else [value]
    return tuple(map(str, items))


@lru_cache
def _profile_and_size_fields(names: tuple[str, ...]) -> tuple[list[str], ...]:
    return tuple(sorted(filter(kind.fullmatch, names)) for kind in (PROFILE_FIELD, SIZE_FIELD))


@dataclass(frozen=True)
class Firm:
    id: str
    name: str
    industry: str = ""
    country: str = ""
    aliases: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()
    # What it offers and what it needs, as short labels.
    supplies: tuple[str, ...] = ()
    demands: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()
    region: str = ""
    # Each measure of its size that it has, such as ("employees", 1200.0).
    sizes: tuple[tuple[str, float], ...] = ()

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> "Firm":
        """The firm with these stored properties.

        Values are turned into text, because one that was set in Cypher may be of any type, such as
        a numeric industry.
        """
        text = {name: str(value) for name, value in fields.items() if value is not None}
        profile_fields, size_fields = _profile_and_size_fields(tuple(text))
        profiles = [text[name] for name in profile_fields if text[name]]
        sizes = [(name, parse_size(text[name])) for name in size_fields]
        return cls(
            text["id"],
            text.get("name") or text["id"],
            text.get("industry", ""),
            text.get("country", ""),
            _as_strings(fields.get("aliases")),
            tuple(dict.fromkeys(profiles)),
            split_labels(text.get("supplies", "")),
            split_labels(text.get("demands", "")),
            _as_strings(fields.get("identifiers")),
            next(filter(None, map(text.get, REGION_FIELDS)), ""),
            tuple((name, size) for name, size in sizes if size),
        )

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

    @property
    def all_identifiers(self) -> tuple[str, ...]:
        """An id such as `cik:320193` is an identifier too."""
        return (*self.identifiers, self.id) if ":" in self.id else self.identifiers

    def enriched(
        self, names: Sequence[str], known: Sequence[str] = (), country: str = ""
    ) -> "Firm":
        """The firm with these names and identifiers too, and this country if it has none."""
        aliases = (name for name in (*self.aliases, *names) if name and name != self.name)
        return replace(
            self,
            aliases=tuple(dict.fromkeys(aliases)),
            identifiers=tuple(dict.fromkeys([*self.identifiers, *known])),
            country=self.country or country,
        )


class FirmId(str):
    """A firm's id, as a page passes the firm that was chosen. It is never read as a name."""


class TypedText(str):
    """What a person has typed for a firm. It may be meant as a name, even if it is an id."""


class FirmReference(NamedTuple):
    """How a row identifies one firm. `text` may be an id, an identifier or a name."""

    text: str = ""
    id: str = ""
    name: str = ""
    identifiers: tuple[str, ...] = ()
    # What else the row says of the firm, such as its country, as (field, value).
    fields: tuple[tuple[str, Any], ...] = ()

    @property
    def country(self) -> str:
        return str(dict(self.fields).get("country", ""))

    @property
    def label(self) -> str:
        """The most reliable single string to look the firm up by."""
        return self.text or self.id or self.name or self.identifiers[0]
