"""FirmCORe's gold, whose rows hold two profiles of labelled lines in place of two ids."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from firmgraph.domain.firms import FirmReference
from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.graph import facts
from firmgraph.graph.store import Row, Store
from firmgraph.ingest.clusters import disambiguated_id
from firmgraph.ingest.firm_cells import MAX_ID_CHARACTERS
from firmgraph.ingest.records import Record, Reject
from firmgraph.names.directory import Directory
from firmgraph.names.language import language_of

_FIELD_LINES = {
    field: re.compile(rf"^\W*(?:{labels})\s*[:：][ \t]*(\S.*)", re.IGNORECASE | re.MULTILINE)
    for field, labels in {
        "name": r"(?:公司|企业|主体)?名称|(?:company|firm|entity|organi[sz]ation)? ?name",
        "industry": r"(?:所属)?行业|industry",
    }.items()
}


def resolve_profiles(
    store: Store,
    parsed: Iterable[Record],
    add_firm: Callable[[str, str, Row], None],
    reject: Reject,
) -> Iterator[Record]:
    """The records with ids in place of profiles. `add_firm` gets each id, name and new fields."""
    records = list(parsed)
    directory = Directory(facts.read_firms(store))
    translations = _translations(store, records, directory)

    taken = set(directory.firms)

    @cache
    def resolve(profile: str) -> FirmReference:
        fields = _profile_fields(profile)
        name = fields["name"]
        if id_ := translations.get(profile):
            add_firm(id_, "", {f"description_{language_of(profile)}": profile, "aliases": [name]})
            return FirmReference(id=id_)
        if id_ := directory.find_by_profile(profile):
            return FirmReference(id_)
        # A label is about these very profiles, so a firm of the same name is never overwritten.
        id_ = disambiguated_id(name, profile) if name in taken else name
        taken.add(id_)
        add_firm(id_, fields.pop("name"), fields | {"description": profile})
        return FirmReference(id=id_)

    for record in records:
        # Both are checked first, so that a rejected row brings no firm.
        names = [_profile_fields(end.text).get("name", "") for end in record.ends]
        if all(0 < len(name) <= MAX_ID_CHARACTERS for name in names):
            yield record._replace(ends=tuple(resolve(end.text) for end in record.ends))
        else:
            reject(
                record.row, "a profile needs a line with its name, such as 公司名称：… or Name: …"
            )


def _profile_fields(profile: str) -> dict[str, str]:
    """The name and the industry, where the profile has a line for them."""
    return {
        field: match[1].strip()
        for field, pattern in _FIELD_LINES.items()
        if (match := pattern.search(profile))
    }


def _translations(store: Store, records: list[Record], directory: Directory) -> dict[str, str]:
    """From each profile to its firm's id, if the table translates stored gold. Otherwise empty."""
    stored = {label["annotation_id"]: label for label in facts.read_labels(store)}
    id_by_profile: dict[str, str] = {}
    for record in records:
        label = stored.get(record.fields.get("annotation_id", ""))
        if not label or any(label[name] != record.fields.get(name) for name in ATTRIBUTES):
            return {}
        for end, id_ in zip(record.ends, (label["a"], label["b"]), strict=True):
            id_by_profile.setdefault(end.text, id_)
    # One profile to a firm: where the source repeats a firm, its translations may differ.
    new_profile_by_id = {
        id_: profile
        for profile, id_ in id_by_profile.items()
        if language_of(profile) not in map(language_of, directory.firms[id_].profiles)
    }
    return {profile: id_ for id_, profile in new_profile_by_id.items()}
