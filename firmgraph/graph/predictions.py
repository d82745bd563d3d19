"""PREDICTED edges and Judgement nodes. Readers see all of a run or none of it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pandas as pd

from firmgraph.domain.labels import as_edge
from firmgraph.domain.relations import LINK_PREDICTION_RELATIONS, Relation
from firmgraph.domain.spellings import INVALID
from firmgraph.graph import runs
from firmgraph.graph.cypher import cypher_list, is_symmetric
from firmgraph.graph.runs import RunInfo
from firmgraph.graph.store import Row, Store, Transaction
from firmgraph.runtime.batching import background_writer, batches
from firmgraph.runtime.progress import progress
from firmgraph.tables.frames import with_none

BATCH = 20_000

ON_EDGES = (
    "answer", "probability", "strength", "type", "direction", "confidence", "basis", "reason"
)  # fmt: skip
# An edge is sent as a list: its ends, then these. Properties are quickest set as it is created.
_FIELDS = ", ".join(f"{name}: edge[{place}]" for place, name in enumerate(ON_EDGES, 2))
_CREATE = f"""CREATE (a)-[:PREDICTED {{
  run: $run.run, model: $run.model, relation: $run.relation, candidate: candidate, {_FIELDS}
}}]->(b)"""
_ENDS = "UNWIND $edges AS edge MATCH (a:Firm {id: edge[0]}) MATCH (b:Firm {id: edge[1]})"
_CREATE_CANDIDATES = f"{_ENDS} WITH a, b, edge, true AS candidate {_CREATE}"
_RETIRE_OTHER_SETS = """
MATCH (r:Run {model: $model, relation: $relation, state: 'published'})
WHERE r.kind = 'predict' AND r.id <> $run SET r.state = 'replaced'
"""
# Without the hint, a plan made while there were few edges reads every edge for each run.
_EDGES_OF_RUN = "MATCH (:Firm)-[p:PREDICTED {run: r.id}]->(:Firm) USING INDEX p:PREDICTED(run)"
_DELETE_SCORED_EDGES = f"""
MATCH (r:Run {{model: $model, relation: $relation, kind: 'score'}}) WITH r
{_EDGES_OF_RUN} DELETE p
"""
_STALE_EDGES = f"""
MATCH (r:Run) WHERE r.kind IN ['predict', 'score'] AND r.state IN ['replaced', 'failed'] WITH r
{_EDGES_OF_RUN} RETURN elementId(p) AS edge
"""
_DELETE = "UNWIND $edges AS edge MATCH ()-[p:PREDICTED]->() WHERE elementId(p) = edge DELETE p"
_JUDGE = """
UNWIND $judgements AS fields
CALL (fields) {
  MATCH (old:Judgement {firm_a: fields.firm_a, firm_b: fields.firm_b})
  WHERE old.model = $run.model AND old.relation = $run.relation DELETE old
}
CREATE (j:Judgement) SET j = fields, j += $run
"""
# A "no" has no edge, unless `predict` listed the pair as a supply or competitor candidate.
_REPLACE_EDGES = f"""
{_ENDS}
OPTIONAL MATCH (a)-[old:PREDICTED {{model: $run.model, relation: $run.relation}}]-(b)
WHERE startNode(old) = a OR {is_symmetric("$run.relation")}
WITH a, b, edge, old, coalesce(old.candidate, false) AS candidate
DELETE old
WITH a, b, edge, candidate
WHERE edge[2] = 'yes' OR (candidate AND $run.relation IN {cypher_list(LINK_PREDICTION_RELATIONS)})
{_CREATE}
"""


def replace_candidates(
    store: Store, origin: RunInfo, tables: Iterable[pd.DataFrame], count: int
) -> str:
    with _writing(store, "predict", origin) as run:
        with (
            background_writer() as send,
            progress("Writing predictions", total=count, unit="edge") as bar,
        ):
            for table in tables:
                edges = _edges(origin.relation, table)
                for batch in (edges[at : at + BATCH] for at in range(0, len(edges), BATCH)):
                    send(partial(store.write, _CREATE_CANDIDATES, edges=batch, run=run))
                    bar.update(len(batch))

        def switch(transaction: Transaction) -> None:
            transaction.run(_RETIRE_OTHER_SETS, run)
            transaction.run(_DELETE_SCORED_EDGES, run)
            runs.publish(transaction, run["run"], {"predictions": count})

        store.transact(switch)
    return str(run["run"])


def replace_judgements(store: Store, origin: RunInfo, table: pd.DataFrame) -> None:
    asked = {name: origin.settings[name] for name in ("llm", "language") if name in origin.settings}
    said = table.drop(columns=["name_a", "name_b"]).assign(**asked)
    judgements = with_none(said).to_dict("records")
    # An invalid reply says nothing, so leaves an earlier edge be. A symmetric pair has one edge.
    valid = _edges(origin.relation, table[table["answer"] != INVALID])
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


def _edges(relation: Relation, table: pd.DataFrame) -> list[list[Any]]:
    """From provider to receiver, with the direction spelled as on a known collaboration."""
    edges = table.reindex(columns=["firm_a", "firm_b", *ON_EDGES])
    if relation.spec.typed:
        edges = edges.replace(dict.fromkeys(("strength", "type", "confidence"), INVALID), None)
        shown = ["firm_a", "firm_b", "direction"]
        oriented = [as_edge(*pair) for pair in edges[shown].to_numpy()]
        edges[shown] = pd.DataFrame(oriented, edges.index, shown)
    else:
        edges["type"] = relation.value
    return list(with_none(edges).to_numpy().tolist())


def _sweep(store: Store) -> None:
    """By id, because a query that finds and deletes reads all that is left for each batch."""
    with background_writer() as send, progress("Removing old predictions", unit="edge") as bar:
        for found in store.stream(_STALE_EDGES, BATCH):
            send(partial(store.write, _DELETE, edges=[row["edge"] for row in found]))
            bar.update(len(found))


@contextmanager
def _writing(store: Store, kind: str, origin: RunInfo) -> Iterator[Row]:
    with store.lock("predictions"):
        # It is this client's turn, so a run that is still "running" was killed.
        store.write(
            "MATCH (r:Run {state: 'running'}) WHERE r.kind IN ['predict', 'score'] "
            "AND r.fingerprint IS NOT NULL SET r.state = 'failed'"
        )
        _sweep(store)
        run = runs.begin(store, kind, origin)
        yield {"run": run, "model": origin.model, "relation": origin.relation.value}
        _sweep(store)
