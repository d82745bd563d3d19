"""The reranker's bulk jobs. Each says how many requests it makes, before the first."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from firmgraph.domain.relations import Relation
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.reranker.lists import announce, sample_lists
from firmgraph.models.reranker.model import Reranker, describe_weight
from firmgraph.models.reranker.weighting import hidden_lists
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Indices


def fit(
    llm: LanguageModel, snapshots: Mapping[Relation, Snapshot], similarity: SimilarityIndex
) -> Iterator[tuple[FittedModel, dict[str, Any]]]:
    """Yield each relation's fitted weight, with its columns in the summary of `train`."""
    hidden = {r: hidden_lists(r, snapshot, similarity) for r, snapshot in snapshots.items()}
    asked = [each.listed for lists in hidden.values() for each in lists]
    announce(llm, len(asked), asked)
    for relation, lists in hidden.items():
        fitted = Reranker.fit(relation, lists, llm)
        summary = {
            "basis": describe_weight(fitted),
            "weight": fitted.metadata["weighting"]["weight"],
            "lists": fitted.metadata["lists"],
            "invalid_replies": fitted.metadata["invalid_replies"],
        }
        yield fitted, summary


def announce_predict(rerankers: Sequence[Reranker]) -> None:
    """For every firm in every role. A reranker with no weight asks nothing."""
    requests, examples = 0, []
    for reranker in rerankers:
        if reranker.weighting.weight:
            firms = np.flatnonzero(~reranker.snapshot.blank)
            requests += len(firms) * len(reranker.relation.roles)
            examples += sample_lists(reranker.first, firms)
    if requests:
        announce(rerankers[0].llm, requests, examples)


def announce_firms(reranker: Reranker, firms: Indices) -> None:
    """For several firms in one role."""
    if len(firms) > 1:
        announce(reranker.llm, len(firms), sample_lists(reranker.first, firms))
