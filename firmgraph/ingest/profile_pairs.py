"""FirmCORe's gold, whose rows hold two profiles of labelled lines in place of two ids."""

import hashlib
import re

from firmgraph.directory import Directory
from firmgraph.domain import ATTRIBUTES
from firmgraph.graph import facts
from firmgraph.graph.store import Row, Store
from firmgraph.ingest import layouts
from firmgraph.ingest.records import MAX_ID_CHARACTERS, Record, Sheet
from firmgraph.names import language_of

_LINES = {
    field: re.compile(rf"^\W*(?:{labels})\s*[:：][ \t]*(\S.*)", re.IGNORECASE | re.MULTILINE)
    for field, labels in {
        "name": r"(?:公司|企业|主体)?名称|(?:company|firm|entity|organi[sz]ation)? ?name",
        "industry": r"(?:所属)?行业|industry",
    }.items()
}


def take_out_firms(store: Store, sheet: Sheet) -> Sheet:
    """Put ids in place of the sheet's profiles, and return the firms as a sheet of their own."""
    directory = Directory(facts.read_firms(store))
    translated = _translations(store, sheet, directory)
    firms: dict[str, Record] = {}
    taken = set(directory.firms)

    def firm(row: int, profile: str) -> Record:
        found = {
            field: m[1].strip() for field, line in _LINES.items() if (m := line.search(profile))
        }
        if len(name := found.get("name", "")) > MAX_ID_CHARACTERS or not name:
            raise ValueError("a profile needs a line with its name, such as 公司名称：… or Name: …")
        if id_ := translated.get(profile):
            fields: Row = {f"description_{language_of(profile)}": profile, "aliases": [name]}
            return Record(row, (id_,), fields)
        if id_ := directory.with_profile(profile):
            return Record(row, (id_,), {})
        # A label is about these very profiles, so a firm of the same name is never overwritten.
        id_ = name
        if id_ in taken:
            id_ += f" #{hashlib.sha256(profile.encode()).hexdigest()[:6]}"
        taken.add(id_)
        return Record(row, (id_,), found | {"description": profile})

    def with_ids(record: Record) -> Record:
        for profile in record.ends:
            if profile not in firms:
                firms[profile] = firm(record.row, profile)
        fields = dict(record.fields)
        if stratum := fields.pop("source_annotation_id", None):
            fields["stratum"] = stratum
        return Record(record.row, tuple(firms[profile].ends[0] for profile in record.ends), fields)

    sheet.accept(sheet.records, with_ids)
    return Sheet(sheet.table, layouts.FIRMS, list(firms.values()))


def _translations(store: Store, sheet: Sheet, directory: Directory) -> dict[str, str]:
    """Each profile's firm, if the sheet is stored gold again in the other language."""
    stored = {label["annotation_id"]: label for label in facts.read_labels(store)}
    firm_of: dict[str, str] = {}
    for record in sheet.records:
        label = stored.get(record.fields.get("annotation_id", ""))
        if not label or any(label[name] != record.fields.get(name) for name in ATTRIBUTES):
            return {}
        for profile, id_ in zip(record.ends, (label["a"], label["b"]), strict=True):
            firm_of.setdefault(profile, id_)
    # One profile to a firm: where the source repeats a firm, its translations may differ.
    lacking = {
        id_: profile
        for profile, id_ in firm_of.items()
        if language_of(profile) not in map(language_of, directory.firms[id_].profiles)
    }
    return {profile: id_ for id_, profile in lacking.items()}
