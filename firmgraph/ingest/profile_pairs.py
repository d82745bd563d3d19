"""FirmCORe's gold, whose rows hold two profiles of labelled lines in place of two ids."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.graph import facts
from firmgraph.graph.store import Row, Store
from firmgraph.ingest.matching import Matcher
from firmgraph.ingest.records import MAX_ID_CHARACTERS, FirmReference, Record, Reject
from firmgraph.names.directory import Directory
from firmgraph.names.language import language_of

_LINES = {
    field: re.compile(rf"^\W*(?:{labels})\s*[:：][ \t]*(\S.*)", re.IGNORECASE | re.MULTILINE)
    for field, labels in {
        "name": r"(?:公司|企业|主体)?名称|(?:company|firm|entity|organi[sz]ation)? ?name",
        "industry": r"(?:所属)?行业|industry",
    }.items()
}


def with_firms(
    store: Store, matcher: Matcher, parsed: Iterable[Record], stated: dict[str, Row], reject: Reject
) -> Iterator[Record]:
    """The records with ids in place of profiles. What these say of their firms goes to `stated`."""
    records, directory = list(parsed), Directory(facts.read_firms(store))
    translated = _translations(store, records, directory)

    @cache
    def firm(profile: str) -> FirmReference:
        found = {
            field: m[1].strip() for field, line in _LINES.items() if (m := line.search(profile))
        }
        if len(name := found.get("name", "")) > MAX_ID_CHARACTERS or not name:
            raise ValueError("a profile needs a line with its name, such as 公司名称：… or Name: …")
        if id_ := translated.get(profile):
            stated[id_] = {f"description_{language_of(profile)}": profile, "aliases": [name]}
        elif not (id_ := directory.with_profile(profile)):
            # A label is about these very profiles, so a firm of the same name is never overwritten.
            id_ = matcher.apart(name, profile)
            stated[id_] = found | {"description": profile}
        return FirmReference(id_)

    for record in records:
        try:
            yield record._replace(ends=tuple(firm(end.text) for end in record.ends))
        except ValueError as error:
            reject(record.row, str(error))


def _translations(store: Store, records: list[Record], directory: Directory) -> dict[str, str]:
    """Each profile's firm, if the table is stored gold again in the other language."""
    stored = {label["annotation_id"]: label for label in facts.read_labels(store)}
    firm_of: dict[str, str] = {}
    for record in records:
        label = stored.get(record.fields.get("annotation_id", ""))
        if not label or any(label[name] != record.fields.get(name) for name in ATTRIBUTES):
            return {}
        for end, id_ in zip(record.ends, (label["a"], label["b"]), strict=True):
            firm_of.setdefault(end.text, id_)
    # One profile to a firm: where the source repeats a firm, its translations may differ.
    lacking = {
        id_: profile
        for profile, id_ in firm_of.items()
        if language_of(profile) not in map(language_of, directory.firms[id_].profiles)
    }
    return {profile: id_ for id_, profile in lacking.items()}
