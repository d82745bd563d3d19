"""PREDICTED edges and Judgement nodes. Readers see all of a job or none of it.

A run is written in batches while it is unpublished, and publishing only changes Run nodes. Where it
replaces part of another run, it names itself in `replaced_by` on that part, which then stops
counting the moment that it is published.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import itemgetter
from typing import Any

import pandas as pd

from firmgraph.domain.labels import LINK_PROBABILITY, as_edge
from firmgraph.domain.relations import LINK_PREDICTION_RELATIONS, Relation
from firmgraph.domain.spellings import INVALID
from firmgraph.graph import runs
from firmgraph.graph.cypher import cypher_list, is_replaced, is_symmetric
from firmgraph.graph.lead_history import LeadRecorder
from firmgraph.graph.publication import Publication, publishing
from firmgraph.graph.runs import RunInfo
from firmgraph.graph.store import Row, Store, Transaction
from firmgraph.runtime.batching import background_writer, batches
from firmgraph.runtime.progress import log, progress
from firmgraph.tables.frames import missing_as_none

# Larger transactions are slower, as they outgrow Java's space for short-lived objects.
BATCH = 5_000

EDGE_FIELDS = (
    "answer", "probability", "lift", "strength", "type", "direction", "confidence", "basis",
    "reason",
)  # fmt: skip
# The pair's rank in the list that `predict` made for its first firm, and for its second. It is 0
# where that list lacks the pair, and absent where the edge is to be listed without having a rank.
RANKS = ("rank_a", "rank_b")
# An edge is sent as a list: its ends, EDGE_FIELDS and RANKS. Properties are quickest set as it is
# created.
_EDGE_PROPERTIES = ", ".join(f"{name}: edge[{index}]" for index, name in enumerate(EDGE_FIELDS, 2))
_CREATE = f"""CREATE (a)-[:PREDICTED {{
  run: $run.run, model: $run.model, relation: $run.relation, candidate: candidate,
  rank_a: ranks[0], rank_b: ranks[1], {_EDGE_PROPERTIES}
}}]->(b)"""
_AS_LEAD = itemgetter(0, 1, 2 + EDGE_FIELDS.index("probability"), -2, -1)
_MATCH_ENDS = "UNWIND $edges AS edge MATCH (a:Firm {id: edge[0]}) MATCH (b:Firm {id: edge[1]})"
_CREATE_CANDIDATES = (
    f"{_MATCH_ENDS} WITH a, b, edge, true AS candidate, edge[-2..] AS ranks {_CREATE} "
    "RETURN count(*) AS count"
)
_RETIRE_OTHER_SETS = """
MATCH (r:Run {model: $model, relation: $relation, state: 'published'})
WHERE r.kind = 'predict' AND r.id <> $run SET r.state = 'replaced'
"""
# Without the hint, a plan made while there were few edges reads every edge for each run.
_EDGES_OF_RUN = "MATCH (:Firm)-[p:PREDICTED {run: r.id}]->(:Firm) USING INDEX p:PREDICTED(run)"
_UNPUBLISHED_RUNS = "MATCH (r:Run) WHERE NOT r:Job AND r.state IN ['running', 'failed']"
# Each of these finds edges or judgements as `p`.
_EDGE = "()-[p:PREDICTED]->()"
_JUDGEMENT = "(p:Judgement)"
_SCORED_EDGES = (
    f"MATCH (r:Run {{model: $model, relation: $relation, kind: 'score'}}) WITH r {_EDGES_OF_RUN}"
)
_STALE_EDGES = f"""
MATCH (r:Run) WHERE r.kind IN ['predict', 'score'] AND r.state IN ['replaced', 'failed'] WITH r
{_EDGES_OF_RUN}
"""
_FAILED_JUDGEMENTS = (
    "MATCH (r:Run {kind: 'score', state: 'failed'}) WITH r MATCH (p:Judgement {run: r.id})"
)
_MARKED = {
    pattern: f"MATCH {pattern} WHERE p.replaced_by IS NOT NULL" for pattern in (_EDGE, _JUDGEMENT)
}
_REPLACE_JUDGEMENTS = """
UNWIND $judgements AS fields
MATCH (:Firm {id: fields.firm_a}) MATCH (:Firm {id: fields.firm_b})
CALL (fields) {
  MATCH (old:Judgement {firm_a: fields.firm_a, firm_b: fields.firm_b})
  WHERE old.model = $run.model AND old.relation = $run.relation AND old.run <> $run.run
  SET old.replaced_by = $run.run
}
CREATE (j:Judgement) SET j = fields, j += $run RETURN count(*) AS count
"""
# A "no" has no edge, unless `predict` listed the pair as a supply or competitor candidate.
# The edge keeps its ranks, but a "yes" is listed for both of its firms.
_REPLACE_EDGES = f"""
{_MATCH_ENDS}
OPTIONAL MATCH (a)-[old:PREDICTED {{model: $run.model, relation: $run.relation}}]-(b)
WHERE old.run <> $run.run AND (startNode(old) = a OR {is_symmetric("$run.relation")})
WITH a, b, edge, old, coalesce(old.candidate, false) AS candidate,
  CASE startNode(old) WHEN a THEN [old.rank_a, old.rank_b] ELSE [old.rank_b, old.rank_a] END AS kept
SET old.replaced_by = $run.run
WITH a, b, edge, candidate,
  [rank IN kept | CASE WHEN rank > 0 OR edge[2] <> 'yes' THEN rank END] AS ranks
WHERE edge[2] = 'yes' OR (candidate AND $run.relation IN {cypher_list(LINK_PREDICTION_RELATIONS)})
{_CREATE}
"""


def replace_candidates(
    store: Store, run_info: RunInfo, tables: Iterable[pd.DataFrame], count: int
) -> tuple[str, int]:
    """Write a `predict` run, without the rows that are `weak`. Return its id and number of edges.

    It replaces all earlier predictions of that model and relation. `count` is the number of rows in
    all the tables.
    """
    sent = written = 0

    def write(edges: list[list[Any]]) -> None:
        nonlocal written
        for start in range(0, len(edges), BATCH):
            batch = edges[start : start + BATCH]
            written += store.write(_CREATE_CANDIDATES, edges=batch, run=run)[0]["count"]

    with _exclusive_run(store, "predict", run_info) as (publication, run):
        with (
            background_writer() as send,
            progress("Writing predictions", total=count, unit="edge") as bar,
        ):
            history = LeadRecorder(store, run)
            for table in tables:
                leads = table[~table["weak"]] if "weak" in table else table
                edges = _edge_rows(run_info.relation, leads)
                sent += len(edges)
                send(partial(write, edges))
                history.add(map(_AS_LEAD, edges))
                bar.update(len(table))
        _change_each(store, _SCORED_EDGES, _EDGE, "SET p.replaced_by = $run", **run)

        def publish(transaction: Transaction) -> None:
            transaction.run(_RETIRE_OTHER_SETS, run)
            runs.publish(transaction, run["run"], {"predictions": written})

        publication.add(publish)
    if sent < count:
        log.info("Weak %s leads that are not stored: %s", run_info.relation, f"{count - sent:,}")
    _warn_of_gone_firms(sent - written)
    return str(run["run"]), written


def replace_judgements(store: Store, run_info: RunInfo, table: pd.DataFrame) -> None:
    """Write a `score` run, which replaces the judgements and edges of only its own pairs."""
    llm_settings = {
        name: run_info.settings[name] for name in ("llm", "language") if name in run_info.settings
    }
    answers = table.drop(columns=["name_a", "name_b"]).assign(**llm_settings)
    judgements = missing_as_none(answers).to_dict("records")
    # An invalid reply is no answer, so it leaves an earlier edge in place.
    valid_edges = _edge_rows(run_info.relation, table[table["answer"] != INVALID])
    # A symmetric pair has one edge, whichever way round it was scored.
    pair_key = frozenset if run_info.relation.symmetric else tuple
    edges = list({pair_key(edge[:2]): edge for edge in valid_edges}.values())
    with _exclusive_run(store, "score", run_info) as (publication, run):
        written = sum(
            store.write(_REPLACE_JUDGEMENTS, run=run, judgements=batch)[0]["count"]
            for batch in batches(judgements, BATCH, "Writing judgements", "pair")
        )
        for edge_batch in batches(edges, BATCH, "Writing predictions", "edge"):
            store.write(_REPLACE_EDGES, run=run, edges=edge_batch)
        publication.add(partial(runs.publish, run=run["run"], metrics={"pairs": written}))
    _warn_of_gone_firms(len(judgements) - written)


def discard_unpublished(store: Store) -> None:
    """Delete what killed writers have left. If one may still be alive, wait for it first."""
    leftovers = [_UNPUBLISHED_RUNS, _STALE_EDGES, *_MARKED.values()]
    if any(store.read(f"{found} RETURN 1 LIMIT 1") for found in leftovers):
        with publishing(store) as publication:
            _take_locks(publication)


def _warn_of_gone_firms(pairs: int) -> None:
    if pairs:
        cause = "because a firm was removed or merged meanwhile"
        log.warning("Pairs that are not stored, %s: %s", cause, f"{pairs:,}")


def _edge_rows(relation: Relation, table: pd.DataFrame) -> list[list[Any]]:
    """Each pair as the list that is sent to Neo4j: its two ends, EDGE_FIELDS and RANKS.

    A collaboration points from provider to receiver, with the direction spelled as on a known one.
    """
    edges = table.reindex(columns=["firm_a", "firm_b", *EDGE_FIELDS, *RANKS])
    # An edge's probability is always that of a link, also where `score` reports another.
    edges["probability"] = table.get(LINK_PROBABILITY, edges["probability"])
    if relation.spec.typed:
        edges = edges.replace(dict.fromkeys(("strength", "type", "confidence"), INVALID), None)
        pair_columns = ["firm_a", "firm_b", "direction"]
        oriented = [as_edge(*pair) for pair in edges[pair_columns].to_numpy()]
        edges[pair_columns] = pd.DataFrame(oriented, edges.index, pair_columns)
        turned = edges["firm_a"] != table["firm_a"]
        edges.loc[turned, list(RANKS)] = edges.loc[turned, list(RANKS[::-1])].to_numpy()
    else:
        edges["type"] = relation.value
    return list(missing_as_none(edges).to_numpy().tolist())


def _change_each(store: Store, found: str, pattern: str, change: str, **parameters: Any) -> None:
    """Apply `change` to each `p` that `found` matches, in batches.

    They are changed by id, or each batch would read again those that are left as they are.
    """
    write = f"UNWIND $ids AS id MATCH {pattern} WHERE elementId(p) = id {change}"
    with background_writer() as send, progress("Replacing predictions", unit="pair") as bar:
        for batch in store.stream(f"{found} RETURN elementId(p) AS id", BATCH, **parameters):
            send(partial(store.write, write, ids=[row["id"] for row in batch], **parameters))
            bar.update(len(batch))


def _delete_all(store: Store, found: str) -> None:
    """Delete each `p` that `found` matches, in batches."""
    delete = f"{found} WITH p LIMIT $size DELETE p RETURN count(*) AS count"
    with progress("Removing old predictions", unit="pair") as bar:
        while count := store.write(delete, size=BATCH)[0]["count"]:
            bar.update(count)


def _clean_up(store: Store) -> None:
    """Delete what is unpublished or replaced. Under the locks, no run is still being written."""
    store.write(f"{_UNPUBLISHED_RUNS} SET r.state = 'failed'")
    for pattern, marked in _MARKED.items():
        _change_each(store, f"{marked} AND {is_replaced('p')}", pattern, "DELETE p")
        _change_each(store, marked, pattern, "REMOVE p.replaced_by")
    _delete_all(store, _STALE_EDGES)
    _delete_all(store, _FAILED_JUDGEMENTS)
    store.write(f"{_UNPUBLISHED_RUNS} DELETE r")


def _take_locks(publication: Publication) -> None:
    """An undo or a correction deletes firms and their predictions, so it takes turns with runs.

    Whoever needs both locks takes them in this order, so that no two wait for each other.
    """
    publication.lock("imports")
    publication.lock("predictions", _clean_up)


@contextmanager
def _exclusive_run(store: Store, kind: str, run_info: RunInfo) -> Iterator[tuple[Publication, Row]]:
    """Begin a run under its locks. Yield its publication, and id, model and relation."""
    with publishing(store) as publication:
        _take_locks(publication)
        run = runs.begin(store, kind, run_info)
        fields = {"run": run, "model": run_info.model, "relation": run_info.relation.value}
        yield publication, fields
