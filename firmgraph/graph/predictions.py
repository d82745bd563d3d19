"""PREDICTED edges and Judgement nodes. Readers see all of a run or none of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from firmgraph.batching import batches
from firmgraph.domain import Relation
from firmgraph.graph import runs
from firmgraph.graph.store import Row, Store, Transaction

BATCH = 20_000

_CREATE_CANDIDATES = """
UNWIND $rows AS row
MATCH (a:Firm {id: row.firm_a}) MATCH (b:Firm {id: row.firm_b})
CREATE (a)-[:PREDICTED {
  run: $run, model: $model, relation: $relation, type: $relation, candidate: true,
  probability: row.probability, basis: row.basis, reason: row.reason
}]->(b)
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
# A "no" has no edge, unless `predict` listed the pair among a firm's best candidates.
_JUDGE = """
UNWIND $rows AS row
MATCH (a:Firm {id: row.firm_a}) MATCH (b:Firm {id: row.firm_b})
CALL (row) {
  MATCH (old:Judgement {firm_a: row.firm_a, firm_b: row.firm_b})
  WHERE old.model = $model AND old.relation = $relation DELETE old
}
CREATE (:Judgement {
  run: $run, model: $model, relation: $relation, firm_a: row.firm_a, firm_b: row.firm_b,
  answer: row.answer, probability: row.probability, known: row.known,
  basis: row.basis, reason: row.reason
})
WITH a, b, row
OPTIONAL MATCH (a)-[old:PREDICTED {model: $model, relation: $relation}]->(b)
WITH a, b, row, old, coalesce(old.candidate, false) AS candidate
DELETE old
WITH a, b, row, candidate WHERE candidate OR row.answer = 'yes'
CREATE (a)-[:PREDICTED {
  run: $run, model: $model, relation: $relation, type: $relation, candidate: candidate,
  probability: row.probability, basis: row.basis, reason: row.reason
}]->(b)
"""


def replace_candidates(
    store: Store, model: str, relation: Relation, fingerprint: str, k: int, rows: Sequence[Row]
) -> str:
    with _writing(store, "predict", model, relation, fingerprint, {"k": k}) as run:
        for batch in batches(rows, BATCH, "Writing predictions", "edge"):
            store.write(_CREATE_CANDIDATES, rows=batch, **run)

        def switch(transaction: Transaction) -> None:
            transaction.run(_RETIRE_OTHER_SETS, run)
            transaction.run(_DELETE_SCORED_EDGES, run)
            runs.publish(transaction, run["run"], {"predictions": len(rows)})

        store.transact(switch)
    return str(run["run"])


def replace_judgements(
    store: Store, model: str, relation: Relation, fingerprint: str, rows: Sequence[Row]
) -> str:
    with _writing(store, "score", model, relation, fingerprint, {}) as run:

        def judge(transaction: Transaction) -> None:
            for batch in batches(rows, BATCH, "Writing judgements", "pair"):
                transaction.run(_JUDGE, run, rows=batch).consume()
            runs.publish(transaction, run["run"], {"pairs": len(rows)})

        store.transact(judge)
    return str(run["run"])


@contextmanager
def _writing(
    store: Store,
    kind: str,
    model: str,
    relation: Relation,
    fingerprint: str,
    settings: Mapping[str, Any],
) -> Iterator[Row]:
    with store.turn("predictions"):
        # It is this client's turn, so a run that is still "running" was killed.
        store.write(
            "MATCH (r:Run {state: 'running'}) WHERE r.kind IN ['predict', 'score'] "
            "AND r.fingerprint IS NOT NULL SET r.state = 'failed'"
        )
        store.repeat(_SWEEP)
        run = runs.begin(store, kind, model, relation, fingerprint, settings)
        yield {"run": run, "model": model, "relation": relation.value}
        store.repeat(_SWEEP)
