"""The first tier of an exposure that keeps to one product. Further tiers follow every link.

Each given firm gets a second node, which has only its links of that product. The walk starts
there, so a given firm that it meets further on is followed like any other.
"""

from collections.abc import Iterator, Sequence

from firmgraph.analysis.supplier_shares import Basis, supplier_shares
from firmgraph.domain.currencies import AMOUNT, CURRENCY
from firmgraph.domain.relations import Role
from firmgraph.graph import neighbours, products
from firmgraph.graph.line_items import DIVIDED_EVENLY
from firmgraph.graph.neighbours import Link, LinkFilter
from firmgraph.graph.periods import Claim
from firmgraph.graph.products import Product
from firmgraph.graph.store import Store

COST_SHARE = "cost_share"
# No firm's id ends so.
_MARK = "\0"


def firm_of(node: str) -> str:
    return node.removesuffix(_MARK)


class ProductTier:
    def __init__(
        self, store: Store, ids: Sequence[str], role: Role, day: str, product: Product
    ) -> None:
        self._product = product
        self._downstream = role is Role.CUSTOMER
        # A predicted link has no product.
        self._all = neighbours.read_neighbours(store, ids, role, LinkFilter(day))
        self._traded = products.traded_with(store, ids, role, day)
        # For each node that the walk starts from, its links.
        self.links = {id_ + _MARK: self._product_links(id_) for id_ in ids}

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if not any(self.links.values()):
            verb = "sells" if self._downstream else "buys"
            warnings.append(f"No link says that a given firm {verb} {self._product.name}.")
        total = sum(map(len, self._all.values()))
        if without := total - sum(map(len, self._traded.values())):
            warnings.append(
                f"Links of tier 1 left out, as they have no product: {without:,} of {total:,}."
            )
        return warnings

    def shares(
        self, customer: str, links: list[Link]
    ) -> Iterator[tuple[Link, tuple[float, Basis]]]:
        """Like `supplier_shares`, for any node. A link that is partly of the product is split."""
        parts = (self._part(firm_of(customer), link.other) for link in links)
        is_guess = customer in self.links and any(DIVIDED_EVENLY in (p or ()) for p in parts)
        for link, (share, basis) in zip(links, supplier_shares(links), strict=True):
            part = self._part(link.other, customer) if self._downstream else None
            if part is None:
                yield link, (share, Basis.ASSUMED if is_guess else basis)
                continue
            fraction, is_even = _fraction(part, link, len(self._traded[link.other][customer]))
            if fraction < 1:
                basis = Basis.ASSUMED if is_even or basis is Basis.ASSUMED else Basis.DERIVED
                yield link, (share * (1 - fraction), basis)
            yield link._replace(other=link.other + _MARK), (share * fraction, basis)

    def _part(self, given: str, other: str) -> Claim | None:
        """The product's numbers on the link of a given firm. None if it lacks the product."""
        return self._traded.get(given, {}).get(other, {}).get(self._product.key)

    def _product_links(self, id_: str) -> list[Link]:
        """A firm's links of the product, with amounts that weigh them against each other."""
        parts = {link: self._part(id_, link.other) for link in self._all[id_]}
        found = {link: part for link, part in parts.items() if part is not None}
        # A share is of all the firm's purchases, so it can only be compared with other shares.
        by_share = all(COST_SHARE in part for part in found.values())
        return [
            link._replace(
                cost_share=None,
                amount=part.get(COST_SHARE if by_share else AMOUNT),
                currency=None if by_share else part.get(CURRENCY),
                is_partial=False,
            )
            for link, part in found.items()
        ]


def _fraction(part: Claim, link: Link, products_on_link: int) -> tuple[float, bool]:
    """How much of a link is the product, and whether that rests on a guess."""
    for name, whole in ((COST_SHARE, link.cost_share), (AMOUNT, link.amount)):
        if name in part and whole:
            is_guess = DIVIDED_EVENLY in part or (name == AMOUNT and link.is_partial)
            return min(max(part[name] / whole, 0), 1), is_guess
    return 1 / products_on_link, True
