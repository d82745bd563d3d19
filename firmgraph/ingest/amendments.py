"""Corrections of a link's dates or quantities, which do not say that there is such a link."""

from firmgraph.domain.kinds import EDGE_TYPES
from firmgraph.domain.mentions import Use
from firmgraph.graph import relinking
from firmgraph.graph.cypher import cypher_list
from firmgraph.graph.store import Store, Transaction
from firmgraph.ingest.placement import Placement


def shelve_lone_amendments(store: Store, placement: Placement) -> None:
    """Takes away each edge that has only such corrections left. They wait for the link's return."""
    amending = [
        id_
        for id_, source in placement.sources.items()
        if source.mentions and source.mentions[0].use is Use.AMENDMENT
    ]
    assignment = placement.assignment
    firms = sorted({firm for id_ in amending for firm in assignment.firms[id_] if firm})
    is_lone = f"size(r.imports) > 0 AND all(i IN r.imports WHERE i IN {cypher_list(amending)})"

    def work(transaction: Transaction) -> None:
        taken = relinking.take_edges(transaction, firms, EDGE_TYPES, is_lone)
        shelved = [
            item._replace(
                a=str(assignment.end_key(item.claim, item.a)),
                b=str(assignment.end_key(item.claim, item.b)),
            )
            for item in taken
        ]
        relinking.shelve(transaction, shelved)

    if firms:
        store.transact(work)
