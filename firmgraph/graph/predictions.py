"""PREDICTED edges and Judgement nodes. Readers see all of a run or none of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from firmgraph.batching import batches
from firmgraph.domain import Direction, Relation
from firmgraph.graph import runs
from firmgraph.graph.runs import Origin
from firmgraph.graph.store import Row, Store, Transaction
from firmgraph.nulls import with_none
from firmgraph.spellings import INVALID

BATCH = 20_000

_CREATE_CANDIDATES = """
UNWIND $edges AS edge
MATCH (a:Firm {id: edge[0]}) MATCH (b:Firm {id: edge[1]})
CREATE (a)-[p:PREDICTED]->(b) SET p = edge[2], p += $run, p.candidate = true
"""
_RETIRE_OTHER_SETS = """
MATCH (r:Run {model: $model, relation: $relation, state: 'published'})
WHERE r.kind = 'predict' AND r.id <> $run SET r.state = 'replaced'
"""
_DELETE_SCORED_EDGES = """
MATCH (r:Run {model: $model, relation: $relation, kind: 'score'})
MATCH (:Firm)-[p:PREDICTED {run: r.id}]->(:Firm) DELETE p
"""
_SWEEP = """
MATCH (r:Run) WHERE r.kind IN ['predict', 'score'] AND r.state IN ['replaced', 'failed']
MATCH (:Firm)-[p:PREDICTED {run: r.id}]->(:Firm)
WITH p LIMIT 50000 DELETE p RETURN count(*) AS count
"""
_JUDGE = """
UNWIND $judgements AS fields
CALL (fields) {
  MATCH (old:Judgement {firm_a: fields.firm_a, firm_b: fields.firm_b})
  WHERE old.model = $run.model AND old.relation = $run.relation DELETE old
}
CREATE (j:Judgement) SET j = fields, j += $run
"""
# A "no" has no edge, unless `predict` listed the pair as a supply or competitor candidate.
_REPLACE_EDGES = """
UNWIND $edges AS edge
MATCH (a:Firm {id: edge[0]}) MATCH (b:Firm {id: edge[1]})
OPTIONAL MATCH (a)-[old:PREDICTED {model: $run.model, relation: $run.relation}]-(b)
WHERE startNode(old) = a OR $run.relation <> 'supply'
WITH a, b, edge, old, coalesce(old.candidate, false) AS candidate
DELETE old
WITH a, b, edge, candidate
WHERE edge[2].answer = 'yes' OR (candidate AND $run.relation <> 'collaboration')
CREATE (a)-[p:PREDICTED]->(b) SET p = edge[2], p += $run, p.candidate = candidate
"""
ON_EDGES = ("probability", "answer", "strength", "type", "confidence", "basis", "reason")


def replace_candidates(store: Store, origin: Origin, table: pd.DataFrame) -> str:
    edges = [_edge(origin.relation, row) for row in _rows(table)]
    with _writing(store, "predict", origin) as run:
        for batch in batches(edges, BATCH, "Writing predictions", "edge"):
            store.write(_CREATE_CANDIDATES, edges=batch, run=run)

        def switch(transaction: Transaction) -> None:
            transaction.run(_RETIRE_OTHER_SETS, run)
            transaction.run(_DELETE_SCORED_EDGES, run)
            runs.publish(transaction, run["run"], {"predictions": len(edges)})

        store.transact(switch)
    return str(run["run"])


def replace_judgements(store: Store, origin: Origin, table: pd.DataFrame) -> None:
    asked = {name: origin.settings[name] for name in ("llm", "language") if name in origin.settings}
    judgements = [row | asked for row in _rows(table.drop(columns=["name_a", "name_b"]))]
    # An invalid reply says nothing, so leaves an earlier edge be. A symmetric pair has one edge.
    valid = [_edge(origin.relation, row) for row in judgements if row["answer"] != INVALID]
    key = frozenset if origin.relation.symmetric else tuple
    edges = list({key(edge[:2]): edge for edge in valid}.values())
    with _writing(store, "score", origin) as run:

        def judge(transaction: Transaction) -> None:
            for batch in batches(judgements, BATCH, "Writing judgements", "pair"):
                transaction.run(_JUDGE, run=run, judgements=batch).consume()
            for some in batches(edges, BATCH, "Writing predictions", "edge"):
                transaction.run(_REPLACE_EDGES, run=run, edges=some).consume()
            runs.publish(transaction, run["run"], {"pairs": len(judgements)})

        store.transact(judge)


def _rows(table: pd.DataFrame) -> list[Row]:
    return with_none(table).to_dict("records")


def _edge(relation: Relation, row: Row) -> list[Any]:
    """From provider to receiver, with the direction spelled as on a known collaboration."""
    ends = [row["firm_a"], row["firm_b"]]
    fields = {name: row[name] for name in ON_EDGES if row.get(name) is not None}
    if relation is not Relation.COLLABORATION:
        return [*ends, fields | {"type": relation.value}]
    fields = {name: value for name, value in fields.items() if value != INVALID}
    spelled = {"A2B": "forward", "B2A": "forward", "Bidirectional": "mutual"}
    fields["direction"] = spelled.get(row["direction"], "unknown")
    return [*(ends[::-1] if row["direction"] == Direction.B2A else ends), fields]


@contextmanager
def _writing(store: Store, kind: str, origin: Origin) -> Iterator[Row]:
    with store.turn("predictions"):
        # It is this client's turn, so a run that is still "running" was killed.
        store.write(
            "MATCH (r:Run {state: 'running'}) WHERE r.kind IN ['predict', 'score'] "
            "AND r.fingerprint IS NOT NULL SET r.state = 'failed'"
        )
        store.repeat(_SWEEP)
        run = runs.begin(store, kind, origin)
        yield {"run": run, "model": origin.model, "relation": origin.relation.value}
        store.repeat(_SWEEP)
