"""Learns the ranker's starting weights from the sample, and writes them beside its code.

The weights of profiles are learned with no link in the graph, and those of links on top of them.
None may be negative: correlated features would otherwise get weights that suit the sample alone.
"""

import json
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from firmgraph import settings
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.models.core.masking import MaskingRound, training_rounds
from firmgraph.models.core.snapshot import Snapshot, canonical
from firmgraph.models.ranker import linear, starting_weights
from firmgraph.models.ranker.examples import TrainingSet
from firmgraph.models.ranker.starting_weights import MENTIONS, NEAREST, PRIOR, SIMILARITIES
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.similarity import SimilarityIndex

SAMPLE = Path(settings.__file__).parent / "sample"
FROM_PROFILES = {
    Relation.SUPPLY: [*SIMILARITIES, *MENTIONS, "prior: a sells to b"],
    Relation.COMPETITOR: [*SIMILARITIES, *NEAREST],
    Relation.COLLABORATION: [*SIMILARITIES, *MENTIONS, *PRIOR],
}
FROM_LINKS = [
    "combined: firms like a link to b",
    "combined: a links to firms like b",
    "combined: firms like a link to firms like b",
    "activity: firms like a link to b",
    "activity: a links to firms like b",
    "a's competitors link to b",
    "a links to b's competitors",
    "paths: firms near a link to b",
    "paths: a links to firms near b",
]


def read_sample() -> Snapshot:
    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(SAMPLE / f"{name}.csv", dtype=str, keep_default_na=False)

    rows = [{str(name): text for name, text in row.items()} for _, row in read("firms").iterrows()]
    firms = [Firm.from_fields(row | {"aliases": row["aliases"].split("|")}) for row in rows]
    snapshot = Snapshot.from_ids(firms, {})
    links = {}
    for relation in PREDICTED_RELATIONS:
        pairs = read(relation.spec.table).iloc[:, :2].map(snapshot.position.get).to_numpy()
        links[relation] = np.unique(canonical(pairs, relation), axis=0)
    return replace(snapshot, links=links)


def all_hidden(relation: Relation, snapshot: Snapshot) -> MaskingRound:
    firms = np.arange(len(snapshot))
    weights = np.ones(len(firms), np.float32)
    return MaskingRound(
        relation, snapshot, snapshot.without_links_of(firms), firms, weights, firms >= 0
    )


def learn(relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex) -> dict[str, float]:
    weights: dict[str, float] = {}
    for rounds, names in (
        ([partial(all_hidden, relation, snapshot)], FROM_PROFILES[relation]),
        (training_rounds(relation, snapshot), FROM_LINKS),
    ):
        data = TrainingSet.collect(rounds, similarity, [*weights, *names], {NEAREST[0]: 1})
        offsets = data.columns(list(weights)) @ np.array(list(weights.values()))
        while True:
            inputs = np.column_stack([offsets, data.columns(names)])
            start = np.append(1, np.zeros(len(names)))
            fitted = linear.fit(inputs, data.examples.labels, data.examples.weights, start)
            if fitted[1:-1].min() >= 0:
                break
            names = [name for i, name in enumerate(names) if i != fitted[1:-1].argmin()]
        # The weights that were learned first stay as they are, so the others are scaled to them.
        weights |= dict(zip(names, (fitted[1:-1] / max(fitted[0], 1)).tolist(), strict=True))
    return {name: round(weight, 2) for name, weight in weights.items() if weight >= 0.01}


if __name__ == "__main__":
    sample = read_sample()
    with tempfile.TemporaryDirectory() as folder:
        index = SimilarityIndex.build(sample.firms, Encoder(settings.DEFAULT_ENCODER, Path(folder)))
    learned = {relation: learn(relation, sample, index) for relation in PREDICTED_RELATIONS}
    file = Path(starting_weights.__file__).with_name(starting_weights.FILE)
    file.write_text(json.dumps(learned, indent=2) + "\n", encoding="utf-8")
