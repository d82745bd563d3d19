"""Whether a row means a known firm. Strong evidence gives a match, and weak evidence a doubt."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.names import identifiers
from firmgraph.names.countries import country_name
from firmgraph.names.directory import Directory
from firmgraph.names.keys import any_names_similar


class Match(NamedTuple):
    """The one firm that the evidence is strong for, if any, and the others to ask about."""

    id: str | None
    # "identifier", "ticker" or "name". Empty without a match.
    evidence: str
    # From the id of each other firm that it may be, to the reason shown in the review.
    doubts: dict[str, str]


def match_firm(
    directory: Directory,
    reference: FirmReference,
    aliases: Sequence[str] = (),
    is_excluded: Callable[[str], bool] = lambda id_: False,
) -> Match:
    """Matches by identifiers, then by a ticker with a name that agrees, then by name or alias.

    It reads the reference's `name`, `identifiers` and `country`. Ids are the caller's to look up.
    """
    names = [name for name in (reference.name, *aliases) if name]
    tickers = [i for i in reference.identifiers if i.startswith(f"{identifiers.WEAK_SCHEME}:")]
    strong = [i for i in reference.identifiers if i not in tickers]
    ticker_as_id = [i[7:] for i in tickers if i[7:] in directory.firms]
    # An id that is a plain number may equal a ticker by chance.
    same_ticker = directory.with_identifiers(tickers) + [i for i in ticker_as_id if not i.isdigit()]
    doubts = dict.fromkeys(same_ticker + ticker_as_id, "They may share a ticker.")

    def by_name() -> list[str]:
        return next(filter(None, map(directory.ids_with_name, names)), [])

    def candidates(evidence: str) -> list[str]:
        if evidence == "identifier":
            return directory.with_identifiers(strong)
        if evidence == "ticker":
            return [id_ for id_ in same_ticker if _may_be_called(directory.firms[id_], names)]
        return by_name()

    for evidence in ("identifier", "ticker", "name"):
        fitting = []
        for id_ in dict.fromkeys(candidates(evidence)):
            firm = directory.firms[id_]
            if is_excluded(id_) or identifiers.conflict(reference.identifiers, firm.identifiers):
                continue
            if evidence != "identifier" and _countries_differ(reference.country, firm.country):
                doubts[id_] = f"They share a {evidence}, but their countries differ."
            else:
                fitting.append(id_)
        if len(fitting) > 1:
            named = [id_ for id_ in fitting if id_ in by_name()]
            if len(named) != 1:
                return Match(None, "", doubts | dict.fromkeys(fitting, "Several firms fit."))
            fitting = named
        if fitting:
            doubts.pop(fitting[0], None)
            return Match(fitting[0], evidence, doubts)
    return Match(None, "", doubts)


def _may_be_called(firm: Firm, names: list[str]) -> bool:
    """Whether the names are similar to the firm's, or either side has no name."""
    return not names or firm.name in firm.identifiers or any_names_similar(firm.names, names)


def _countries_differ(first: str, second: str) -> bool:
    return bool(first and second) and country_name(first) != country_name(second)
