"""Measures the reranker: at its fitted weight, by its own order, and the best that it could do."""

from collections.abc import Iterator

import numpy as np

from firmgraph.domain.models import FITTING_LISTS, LIST_SIZE, RERANKER
from firmgraph.domain.relations import Role
from firmgraph.evaluation.evaluation_set import EvaluationSet
from firmgraph.evaluation.link_metrics import Answers
from firmgraph.evaluation.plan import Plan
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.reranker.lists import announce, sample_lists
from firmgraph.models.reranker.model import Reranker, describe_weight, gave_nothing_usable
from firmgraph.models.reranker.weighting import Weighting, hidden_lists
from firmgraph.runtime.arrays import Floats, Indices

ALONE = f"{RERANKER}-alone"
BEST_POSSIBLE = f"best-of-{LIST_SIZE}"


class RerankerBenchmark:
    """Measures it on one split after another. What a reader has to know gathers in `notes`."""

    def __init__(self, plan: Plan, llm: LanguageModel) -> None:
        self._plan = plan
        self._llm = llm
        self.notes: list[str] = []

    def answers(self, evaluation: EvaluationSet, ranker: Ranker) -> Iterator[tuple[str, Answers]]:
        """`ranker` has the graph as the models see it, so masked names stay out of the prompts."""
        seen, relation = ranker.snapshot, ranker.relation
        if not self.notes:
            requests = len(self._plan.variants) * sum(
                FITTING_LISTS + len(each.firms) * len(relation.roles)
                for each in self._plan.evaluations
            )
            announce(self._llm, requests, sample_lists(ranker, evaluation.firms))
        fitted = Reranker.fit(relation, hidden_lists(relation, seen, ranker.similarity), self._llm)
        reranker = Reranker(fitted, ranker, self._llm)

        def alone(firms: Indices, role: Role) -> Floats:
            return reranker.reordered(firms, role, Weighting(weight=1)).dense(len(seen))

        def best_possible(firms: Indices, role: Role) -> Floats:
            scores = ranker.shortlist(firms, role, LIST_SIZE).narrowed(LIST_SIZE).dense(len(seen))
            is_link = evaluation.split.full.known[role][firms].toarray()
            return np.where(np.isfinite(scores), is_link, -np.inf).astype(np.float32)

        yield RERANKER, evaluation.rank_candidates(reranker)
        if not gave_nothing_usable(fitted):
            yield ALONE, {"ranks": evaluation.rank_links(alone, seen)}
        yield BEST_POSSIBLE, {"ranks": evaluation.rank_links(best_possible, seen)}
        if gave_nothing_usable(fitted):
            outcome = f"{ALONE} was not measured"
        else:
            outcome = f"{reranker.invalid_replies} of {len(reranker.replies)} replies were unusable"
        self.notes.append(
            f"{RERANKER}, pass {len(self.notes) + 1}: {describe_weight(fitted)}; {outcome}."
        )
