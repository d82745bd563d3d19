"""A firm, as the models and the matcher see it, and as a row refers to it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

LANGUAGE_SUFFIX = "_[a-z]{2}(_[a-z]{2,4})?"
PROFILE_FIELD = re.compile(f"description({LANGUAGE_SUFFIX})?")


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

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> "Firm":
        """The firm with these stored properties.

        Values are turned into text, because one that was set in Cypher may be of any type, such as
        a numeric industry.
        """
        text = {name: str(value) for name, value in sorted(fields.items()) if value is not None}
        profiles = [text[name] for name in text if PROFILE_FIELD.fullmatch(name) and text[name]]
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
        )

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)


class FirmReference(NamedTuple):
    """How a row identifies one firm. `text` may be an id, an identifier or a name."""

    text: str = ""
    id: str = ""
    name: str = ""
    identifiers: tuple[str, ...] = ()
    # What else the row says of the firm, such as its country, as (field, text).
    fields: tuple[tuple[str, str], ...] = ()

    @property
    def country(self) -> str:
        return dict(self.fields).get("country", "")

    @property
    def label(self) -> str:
        """The most reliable single string to look the firm up by."""
        return self.text or self.id or self.name or self.identifiers[0]
