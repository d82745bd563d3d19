"""When each lead was first made. A `predict` run keeps those that no earlier run had made.

They are packed in LeadBatch nodes, since they outlive their edges and are only read together.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from firmgraph.domain.relations import Relation
from firmgraph.graph.packing import pack_table, unpack_table
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.progress import progress

BATCH = 100_000
COLUMNS = ["firm_a", "firm_b", "probability", "rank"]

_WAS_PUBLISHED = "r.finished IS NOT NULL AND r.state IN ['published', 'replaced']"
_READ = f"""
MATCH (b:LeadBatch) MATCH (r:Run {{id: b.run}}) WHERE {_WAS_PUBLISHED}
  AND r.model = coalesce($model, r.model) AND r.relation = coalesce($relation, r.relation)
RETURN r.model AS model, r.relation AS relation, r.finished AS made, b.leads AS leads
ORDER BY r.finished
"""
_DELETE_ABANDONED = """
MATCH (b:LeadBatch)
WHERE NOT EXISTS { (r:Run {id: b.run}) WHERE r.state <> 'failed' } DELETE b
"""
# `score` may have taken over an edge that `predict` had listed.
_STORED_LEADS = """
MATCH (a:Firm)-[p:PREDICTED {model: $model, relation: $relation}]->(b:Firm)
WHERE p.run = $run OR (p.candidate AND EXISTS { (:Run {id: p.run, kind: 'score'}) })
RETURN [a.id, b.id, p.probability, p.rank_a, p.rank_b] AS lead
"""


class LeadRecorder:
    """Keeps a run's new leads. They count once it is published. Hold the predictions' lock."""

    def __init__(self, store: Store, run: Row) -> None:
        """`run` has the run's id under "run", and its `model` and `relation`."""
        self._store = store
        self._run = run["run"]
        self._is_symmetric = Relation(run["relation"]).symmetric
        store.write(_DELETE_ABANDONED)
        self._made: set[tuple[str, str]] = set()
        for _, leads in read_batches(store, run["model"], run["relation"]):
            self._made.update(zip(leads["firm_a"].tolist(), leads["firm_b"].tolist(), strict=True))

    def add(self, leads: Iterable[Sequence[Any]]) -> None:
        """Each lead is its two firms, its probability, and its rank in each firm's list."""
        new = []
        for a, b, probability, rank_a, rank_b in leads:
            pair = (b, a) if self._is_symmetric and b < a else (a, b)
            if pair not in self._made:
                rank = min(rank_a, rank_b) if rank_a and rank_b else rank_a or rank_b or None
                new.append((*pair, probability, rank))
        if new:
            packed = pack_table(pd.DataFrame(new, columns=COLUMNS))
            query = "CREATE (:LeadBatch {run: $run, leads: $leads})"
            self._store.write(query, run=self._run, leads=packed)


def read_batches(
    store: Store, model: str | None, relation: str | None
) -> Iterator[tuple[Row, pd.DataFrame]]:
    """Batches of leads, oldest first, each with its `model`, `relation` and when it was `made`."""
    for row in store.read(_READ, model=model, relation=relation):
        yield row, unpack_table(row.pop("leads"))


def record_stored_leads(store: Store) -> None:
    """Give the predictions of an earlier release their run's date. It can be run again."""
    runs = store.read(
        "MATCH (r:Run {kind: 'predict', state: 'published'}) WHERE r.fingerprint IS NOT NULL "
        "RETURN r.id AS run, r.model AS model, r.relation AS relation"
    )
    for run in runs:
        recorder = LeadRecorder(store, run)
        with progress("Dating leads", unit="lead") as bar:
            for batch in store.stream(_STORED_LEADS, BATCH, **run):
                recorder.add(row["lead"] for row in batch)
                bar.update(len(batch))
