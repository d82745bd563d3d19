"""What a store holds besides some imports and what the models have made of them."""

from collections.abc import Sequence

from firmgraph.domain.requests import Fetch, SecondOpinion
from firmgraph.graph.store import Store

# It lists what does not count, so that a new kind of node does. Two kinds of job keep typed text.
_ADDITIONS = f"""
MATCH (n) WHERE NOT (
  n:FirmgraphSchema OR n:FirmgraphLock OR n:FirmgraphWorker
  OR n:Judgement OR n:LeadBatch OR n:MinedPair OR n:MentionBatch
  OR n:Import AND n.id IN $imports
  OR n:Firm AND n.imports IS NOT NULL
  OR n:Run AND NOT (n:Job AND (n.kind = '{Fetch.kind}'
    OR n.kind = '{SecondOpinion.kind}' AND NOT n.request CONTAINS '"description": ""'))
  OR EXISTS {{ (:Import)-[:KEEPS]->(n) }}
)
RETURN coalesce(n.id, elementId(n)) AS id, n.note AS note
"""


def read_additions(store: Store, import_ids: Sequence[str]) -> frozenset[str]:
    """A key for each other import, decision, review and so on. A new note makes a new key."""
    rows = store.read(_ADDITIONS, imports=list(import_ids))
    return frozenset(f"{row['id']} {row['note']}" for row in rows)
