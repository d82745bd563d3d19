"""Moving claims between their edges and the shelf, as corrections and other imports require."""

from functools import partial

from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation
from firmgraph.graph import relinking
from firmgraph.graph.claims import VOTES
from firmgraph.graph.relinking import LooseClaim
from firmgraph.graph.store import Store, Transaction
from firmgraph.ingest.placement import Assignment, Placement
from firmgraph.runtime.batching import batches
from firmgraph.runtime.progress import log


def put(
    transaction: Transaction, placement: Placement, loose: list[LooseClaim], now: Assignment
) -> None:
    """Puts claims between mentions on their edges, or else on the shelf."""
    loose = [item for item in loose if item.claim["import"] != VOTES]
    placed = [placement.on_edge(item, now) for item in loose]
    relinking.put_edges(transaction, filter(None, placed), placement.load_order)
    relinking.shelve(transaction, [i for i, on in zip(loose, placed, strict=True) if not on])


def shelve_removed(store: Store, placement: Placement, kind: Kind, ends: list[str]) -> None:
    """Takes away those of the edges between two firms that an analyst has removed."""

    def work(transaction: Transaction) -> None:
        taken = relinking.take_edges(transaction, ends, [kind], relinking.AMONG_THEM)
        now = placement.assignment
        put(transaction, placement, [placement.between_mentions(i, now) for i in taken], now)

    store.transact(work)


def restore(store: Store, placement: Placement, shelved: dict[str, LooseClaim]) -> None:
    """Gives these shelved claims their edges."""

    def work(transaction: Transaction, nodes: list[str]) -> None:
        relinking.unshelve(transaction, nodes)
        put(transaction, placement, [shelved[node] for node in nodes], placement.assignment)

    for nodes in batches(list(shelved), relinking.BATCH, "Restoring links", "link"):
        store.transact(partial(work, nodes=list(nodes)))
    if shelved:
        log.info("Links and labels that had been set aside, and are back: %d", len(shelved))


def restore_links(store: Store, placement: Placement) -> None:
    """Restores each link that can have an edge again. Labels have to agree too, so are left."""
    shelf = relinking.read_shelf(store, *map(Kind.of, Relation))
    free = {node: item for node, item in shelf.items() if not placement.obstacle(item)}
    restore(store, placement, free)
