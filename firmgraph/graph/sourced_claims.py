"""Claims that come from a public source or a filing. They yield to the user's own. No I/O."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from firmgraph.domain.currencies import with_currency
from firmgraph.domain.evidence import FILING_SOURCES, READ_FROM, SOURCE, precedence

Claim = dict[str, Any]


def best_of_each_filing(claims: Iterable[Claim]) -> list[Claim]:
    """One claim for each filing, so that a share which it repeats does not add up."""
    return list({_filing(claim): claim for claim in sorted(claims, key=precedence)}.values())


def stated(claims: Sequence[Claim], fields: Sequence[str]) -> list[Claim]:
    """These fields of each filing's claim, the best last. A later import's reading of it wins."""
    latest = {
        _filing(claim): claim
        for _, of_import in groupby(claims, lambda claim: claim["import"])
        for claim in best_of_each_filing(of_import)
    }
    ranked = sorted(latest.values(), key=precedence)
    return [{name: claim[name] for name in fields if name in claim} for claim in ranked]


def added_to(own: list[Claim], sourced: Sequence[Claim], quantities: Sequence[str]) -> list[Claim]:
    """The spans of the user's own claims, with what the `stated` sourced ones add.

    They fill in a quantity that the user never gives. They give a span, which is marked, only if
    the user has none, or if all of the user's had ended when one was filed.
    """
    best = sourced[-1]
    # A register may fill the latest filing's gaps, but an older filing's share is out of date.
    counted = [*(claim for claim in sourced if claim[SOURCE] not in FILING_SOURCES), best]
    names = with_currency(quantities)
    values = {name: claim[name] for claim in counted for name in names if name in claim}
    dates = {name: claim[name] for claim in counted for name in ("start", "end") if name in claim}
    span = values | dates | {READ_FROM: best[SOURCE]}
    if not own:
        return [span]
    if all("end" in period for period in own):
        ended = max(period["end"] for period in own)
        since = [claim["filed"] for claim in sourced if claim.get("filed", "") > ended]
        if since and ("end" not in span or span["end"] >= min(since)):
            start = span["start"] if span.get("start", "") > ended else min(since)
            return [*own, span | {"start": start}]
    gaps = {name: value for name, value in values.items() if not any(name in s for s in own)}
    return [*own[:-1], own[-1] | gaps]


def _filing(claim: Claim) -> tuple[str, str, str]:
    return claim[SOURCE], claim.get("filing", ""), claim.get("filed", "")
