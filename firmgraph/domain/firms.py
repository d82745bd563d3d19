"""A firm, as the models and the matcher see it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

LANGUAGE_SUFFIX = "_[a-z]{2}(_[a-z]{2,4})?"
PROFILE_FIELD = re.compile(f"description({LANGUAGE_SUFFIX})?")


def split_labels(text: str) -> tuple[str, ...]:
    if not text:
        return ()
    labels = (" ".join(label.casefold().split()) for label in re.split("[|;,；，、\n]", text))
    return tuple(sorted(set(labels) - {""}))


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list) else [value])) if value else ()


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
        """A field that someone set in Cypher may be of any type, such as a numeric industry."""
        text = {name: str(value) for name, value in sorted(fields.items()) if value is not None}
        profiles = [text[name] for name in text if PROFILE_FIELD.fullmatch(name) and text[name]]
        return cls(
            text["id"],
            text.get("name") or text["id"],
            text.get("industry", ""),
            text.get("country", ""),
            _texts(fields.get("aliases")),
            tuple(dict.fromkeys(profiles)),
            split_labels(text.get("supplies", "")),
            split_labels(text.get("demands", "")),
            _texts(fields.get("identifiers")),
        )

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)
