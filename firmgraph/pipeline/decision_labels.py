"""Turns analysts' decisions into training examples, for a training that asks for them."""

from dataclasses import replace

import numpy as np

from firmgraph.domain.relations import LINK_PREDICTION_RELATIONS, Relation
from firmgraph.graph import facts, reviews
from firmgraph.graph.store import Store
from firmgraph.models.core.labelled import COLUMNS, LabelledSnapshot
from firmgraph.models.core.snapshot import Snapshot, canonical


def with_decisions(store: Store, snapshot: Snapshot, relation: Relation) -> Snapshot:
    """The snapshot with accepted pairs added as links and, for collaboration, as labels.

    A rejected supply or competitor pair needs nothing, since it already counts as a non-link. A
    rejected collaboration is labelled "no". A pair that already has a label keeps it.
    """
    position = snapshot.position
    decisions = [
        decision
        for decision in reviews.list_decisions(store)
        if decision["firm_a"] in position and decision["firm_b"] in position
    ]
    links = dict(snapshot.links)
    for kind in LINK_PREDICTION_RELATIONS:
        pairs = [
            (position[decision["firm_a"]], position[decision["firm_b"]])
            for decision in decisions
            if decision["kind"] == kind and decision["accepted"]
        ]
        accepted = canonical(np.array(pairs, np.int64).reshape(-1, 2), kind)
        links[kind] = np.unique(np.concatenate([links[kind], accepted]), axis=0)
    extended = replace(snapshot, links=links)
    if relation is not Relation.COLLABORATION:
        return extended

    labels = facts.read_labels(store)
    labelled_pairs = {frozenset((label["a"], label["b"])) for label in labels}
    for decision in decisions:
        a, b = decision["firm_a"], decision["firm_b"]
        if decision["kind"] == relation and frozenset((a, b)) not in labelled_pairs:
            answer = "yes" if decision["accepted"] else "no"
            label = {"a": a, "b": b, "answer": answer, "annotated": True}
            labels.append(dict.fromkeys(COLUMNS) | label)
    return LabelledSnapshot.from_rows(extended, labels)
