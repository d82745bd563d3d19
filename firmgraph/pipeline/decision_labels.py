"""Analysts' decisions as examples, for a training that asks for them."""

from dataclasses import replace

import numpy as np

from firmgraph.domain.relations import LINK_PREDICTION_RELATIONS, Relation
from firmgraph.graph import facts, reviews
from firmgraph.graph.store import Store
from firmgraph.models.core.labelled import COLUMNS, LabelledSnapshot
from firmgraph.models.core.snapshot import Snapshot, canonical


def with_decisions(store: Store, snapshot: Snapshot, relation: Relation) -> Snapshot:
    """An accepted pair is a link. A rejected one already counts as a non-link, or is a "no"."""
    at = snapshot.position
    made = [d for d in reviews.decisions(store) if d["firm_a"] in at and d["firm_b"] in at]
    links = dict(snapshot.links)
    for kind in LINK_PREDICTION_RELATIONS:
        ends = [
            (at[d["firm_a"]], at[d["firm_b"]]) for d in made if d["kind"] == kind and d["accepted"]
        ]
        accepted = canonical(np.array(ends, np.int64).reshape(-1, 2), kind)
        links[kind] = np.unique(np.concatenate([links[kind], accepted]), axis=0)
    grown = replace(snapshot, links=links)
    if relation is not Relation.COLLABORATION:
        return grown
    labels = facts.read_labels(store)
    labelled = {frozenset((label["a"], label["b"])) for label in labels}
    labels += [
        dict.fromkeys(COLUMNS)
        | {
            "a": d["firm_a"],
            "b": d["firm_b"],
            "answer": "yes" if d["accepted"] else "no",
            "annotated": True,
        }
        for d in made
        if d["kind"] == relation and frozenset((d["firm_a"], d["firm_b"])) not in labelled
    ]
    return LabelledSnapshot.from_rows(grown, labels)
