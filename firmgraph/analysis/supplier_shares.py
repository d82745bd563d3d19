"""How one firm's supply is split among its suppliers, and what each share rests on."""

from enum import StrEnum
from statistics import fmean

from firmgraph.domain.currencies import common_currency, is_mixed
from firmgraph.graph.neighbours import Link

# Stated shares that add up to 100% may exceed it in floating point.
MAX_STATED_TOTAL = 1 + 1e-9


class Basis(StrEnum):
    """Where a share comes from."""

    STATED = "stated"
    DERIVED = "derived"
    ASSUMED = "assumed"


def deciding_currency(links: list[Link]) -> str:
    """The currency, or currencies, of the amounts that decide a firm's suppliers' shares."""
    unshared = [link for link in links if link.cost_share is None]
    # A lone supplier has all the rest, whatever its amount.
    if len(unshared) < 2:
        return ""
    # One with no amount gets the mean of all the others'.
    needs_mean = any(link.amount is None for link in unshared)
    return common_currency(
        link.currency
        for link in (links if needs_mean else unshared)
        if link.amount is not None or is_mixed(link.currency)
    )


def supplier_shares(links: list[Link]) -> list[tuple[float, Basis]]:
    """The share of a firm's supply that each supplier has, with its basis.

    A stated share of cost is kept. The rest goes by amount, else evenly, and a predicted supplier
    counts by its probability. A rest that no supplier can take is unknown.
    """
    if is_mixed(deciding_currency(links)):
        links = [link._replace(amount=None) for link in links]
    stated_total = sum(link.cost_share or 0 for link in links)
    amounts = [max(link.amount, 0) for link in links if link.amount is not None]
    mean_amount = fmean(amounts) if any(amounts) else 1

    def weight(link: Link) -> float:
        amount = mean_amount if link.amount is None else max(link.amount, 0)
        return amount * (link.probability or 1)

    unshared = [link for link in links if link.cost_share is None]
    total_weight = sum(map(weight, unshared))
    rest_per_weight = max(1 - stated_total, 0) / total_weight if total_weight else 0
    # One guessed amount moves all the others' shares, and a lone amount is compared with nothing.
    is_by_amount = len(unshared) > 1 and all(
        link.amount is not None and not link.is_partial for link in unshared
    )

    def share(link: Link) -> tuple[float, Basis]:
        if link.cost_share is None:
            return weight(link) * rest_per_weight, Basis.DERIVED if is_by_amount else Basis.ASSUMED
        if stated_total > MAX_STATED_TOTAL:
            return link.cost_share / stated_total, Basis.DERIVED
        return link.cost_share, Basis.STATED

    return list(map(share, links))
