"""What GLEIF's records say, read from its JSON:API resources. No I/O."""

from datetime import date
from typing import Any, NamedTuple, Self

from firmgraph.names.countries import country_name

DIRECT = "direct-parent"
ULTIMATE = "ultimate-parent"
# The reasons for naming no parent that mean that there is none. Any other hides a parent.
NO_PARENT = {
    "NATURAL_PERSONS": "it is controlled by natural persons",
    "NON_CONSOLIDATING": "no owner consolidates it",
    "NO_KNOWN_PERSON": "no one is known to control it",
}

Resource = dict[str, Any]


class Entity(NamedTuple):
    """An LEI record."""

    lei: str
    legal_name: str
    # Its legal name in other languages and scripts. Trading names are left out: a dealer may
    # trade under its maker's name.
    translations: tuple[str, ...]
    former_names: tuple[str, ...]
    # Of its headquarters, then of its legal address if that differs.
    countries: tuple[str, ...]
    # Such as GENERAL, FUND or BRANCH.
    category: str
    # Of the registration, such as ISSUED, LAPSED or DUPLICATE.
    status: str
    has_ceased: bool
    # The LEI that replaces this one, if just one does.
    successor: str
    # DIRECT and ULTIMATE, where it names that parent, and where it gives a reason not to.
    parents: frozenset[str]
    exceptions: frozenset[str]

    @classmethod
    def from_resource(cls, resource: Resource) -> Self:
        entity = resource["attributes"]["entity"]
        status = resource["attributes"]["registration"]["status"]
        names = [*(entity.get("otherNames") or ()), *(entity.get("transliteratedOtherNames") or ())]
        addresses = [entity.get(name) or {} for name in ("headquartersAddress", "legalAddress")]
        countries = [country_name(place["country"]) for place in addresses if place.get("country")]
        successors = entity.get("successorEntities") or [entity.get("successorEntity") or {}]
        related = resource.get("relationships") or {}
        links = {level: related.get(level, {}).get("links", {}) for level in (DIRECT, ULTIMATE)}

        def named(*types: str) -> tuple[str, ...]:
            found = (name["name"].strip() for name in names if name["type"].endswith(types))
            return tuple(dict.fromkeys(filter(None, found)))

        return cls(
            lei=resource["attributes"]["lei"],
            legal_name=entity["legalName"]["name"].strip(),
            translations=named("ALTERNATIVE_LANGUAGE_LEGAL_NAME", "TRANSLITERATED_LEGAL_NAME"),
            former_names=named("PREVIOUS_LEGAL_NAME"),
            countries=tuple(dict.fromkeys(countries)),
            category=entity.get("category") or "GENERAL",
            status=status,
            has_ceased=entity.get("status") == "INACTIVE" or status in ("RETIRED", "MERGED"),
            successor=(successors[0].get("lei") or "") if len(successors) == 1 else "",
            parents=frozenset(level for level in links if "relationship-record" in links[level]),
            exceptions=frozenset(level for level in links if "reporting-exception" in links[level]),
        )

    @property
    def names(self) -> tuple[str, ...]:
        return (self.legal_name, *self.translations)

    @property
    def is_void(self) -> bool:
        """Whether the LEI should never have been issued."""
        return self.status in ("ANNULLED", "DUPLICATE")

    @property
    def label(self) -> str:
        return f"{self.legal_name} ({', '.join([*self.countries[:1], self.lei])})"


class Relationship(NamedTuple):
    """A relationship record: the parent that consolidates an entity, and since when if stated."""

    parent: str
    start: str
    is_active: bool

    @classmethod
    def from_resource(cls, resource: Resource) -> Self:
        relationship = resource["attributes"]["relationship"]
        # Its other periods are those of the accounts that show it.
        starts = [
            date.fromisoformat(period["startDate"][:10]).isoformat()
            for period in relationship.get("periods") or ()
            if period["type"] == "RELATIONSHIP_PERIOD" and period.get("startDate")
        ]
        status = resource["attributes"]["registration"]["status"]
        return cls(
            parent=relationship["endNode"]["id"],
            start=max(starts, default=""),
            is_active=relationship["status"] != "INACTIVE"
            and status not in ("ANNULLED", "DUPLICATE", "RETIRED"),
        )


def exception_reason(resource: Resource) -> str:
    """Why an entity names no parent, such as NO_LEI."""
    return str(resource["attributes"]["reason"])
