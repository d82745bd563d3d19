"""A firm in brief, with what it takes to tell whether it is the same as another."""

from collections.abc import Mapping
from html import escape
from typing import Any

from firmgraph.api import Graph
from firmgraph.domain.evidence import FILING_SOURCES
from firmgraph.domain.firms import Firm, field_sources
from firmgraph.domain.relations import Role
from firmgraph.errors import InputError

LINKS_NAMED = 5
PROFILE_CHARACTERS = 600
# A fixed height keeps what is below in place when a firm changes.
_STYLE = (
    "height: 9.5rem; overflow: auto; overflow-wrap: anywhere; font-size: .875rem; "
    "padding: .5rem .75rem; border-radius: .5rem; background: rgba(128, 140, 160, .1)"
)


def firm_card(graph: Graph, id_: str, remark: str = "") -> str:
    """The card as HTML. `id_` may be the name of a firm that the graph lacks."""
    try:
        stored = graph.firm(id_)
    except InputError:
        return _card(id_, remark, {"In the graph": "no"})
    firm = Firm.from_fields(stored)
    profile = firm.profiles[0] if firm.profiles else "none"
    lines = {
        "Id": " · ".join([firm.id, *firm.identifiers]),
        "Country": firm.country or "unknown",
        "Industry": firm.industry,
        "Also called": ", ".join(firm.aliases),
        "Fetched": describe_field_sources(stored),
        **(_links(graph, firm.id) or {"Links today": "none"}),
        "Profile": profile[:PROFILE_CHARACTERS] + "…" * (len(profile) > PROFILE_CHARACTERS),
    }
    return _card(firm.name, remark, lines)


def describe_field_sources(stored: Mapping[str, Any]) -> str:
    """Such as "country, industry from listed; revenue from sec". Empty if nothing was fetched."""
    by_source: dict[str, list[str]] = {}
    for field, source in field_sources(stored):
        by_source.setdefault(source, []).append(field.replace("_", " "))
    return "; ".join(f"{', '.join(fields)} from {source}" for source, fields in by_source.items())


def _links(graph: Graph, id_: str) -> dict[str, str]:
    links = graph.query("neighbourhood", firm=id_, limit=LINKS_NAMED, model="none")
    from_filing = links["read_from"].isin(FILING_SOURCES)
    links.loc[from_filing, "name"] += " (from a filing)"
    lines = {}
    for role, group in links.groupby("role", sort=False):
        names = group.drop_duplicates("neighbour")["name"].astype(str)
        more = group["total"].iloc[0] - len(names)
        title = Role(str(role)).plural.title()
        lines[title] = ", ".join(names) + f" and {more:,} more" * int(more > 0)
    return lines


def _card(name: str, remark: str, lines: dict[str, str]) -> str:
    body = "".join(
        f'<div><span style="opacity: .75">{title}:</span> {escape(text)}</div>'
        for title, text in lines.items()
        if text
    )
    heading = f'<b>{escape(name)}</b> <i style="opacity: .75">{escape(remark)}</i>'
    return f'<div class="firm-card" tabindex="0" style="{_STYLE}"><div>{heading}</div>{body}</div>'
