"""One split as a list of questions, which every model answers alike."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from firmgraph.domain.relations import Role
from firmgraph.evaluation.metrics import TOP
from firmgraph.evaluation.splits import NEGATIVES_PER_LINK, Split, draw
from firmgraph.models.core.scorer import Judge, Scorer
from firmgraph.models.core.snapshot import Snapshot, as_pairs
from firmgraph.models.linalg.matrices import blocks, sparse_row
from firmgraph.runtime.arrays import Floats, Indices, Pairs

MAX_TEST_FIRMS = 2_000
BALANCED = ("inductive", "fully_inductive", "zero_shot")


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    split: Split
    firms: Indices
    # Each link, then its negatives, which together weigh as much as the link.
    pairs: pd.DataFrame

    @classmethod
    def set_up(
        cls, split: Split, negatives: int = NEGATIVES_PER_LINK, limit: int | None = None
    ) -> "EvaluationSet":
        rng = np.random.default_rng(0)
        firms = np.sort(rng.permutation(np.flatnonzero(split.is_test))[: limit or MAX_TEST_FIRMS])
        rows = [
            (firm, test, i == 0, 1 / (len(pairs) - 1) if i else 1.0, a, b)
            for role in split.relation.roles
            for firm in firms.tolist()
            for test, pairs in _questions(split, firm, role, negatives, rng)
            if len(pairs) > 1
            for i, (a, b) in enumerate(pairs.tolist())
        ]
        columns = ["firm", "test", "label", "weight", "a", "b"]
        return cls(split, firms, pd.DataFrame(rows, columns=columns).astype({"label": bool}))

    @property
    def balanced(self) -> "EvaluationSet":
        """Only the paper's tests."""
        return replace(self, pairs=self.pairs[self.pairs["test"].isin(BALANCED)])

    def judged(self, scorer: Judge) -> pd.DataFrame:
        pairs = self.pairs[["a", "b"]].to_numpy(np.int64)
        if not isinstance(scorer, Scorer):
            said = scorer.judge(pairs).set_index(self.pairs.index)
            return self.pairs.assign(
                score=(chance := said["probability"].fillna(0)),
                probability=chance,
                yes=said["answer"] == "yes",
            )
        scores = scorer.scores(pairs)
        # Calibrated, so that the scores of several splits' models can be pooled.
        log_odds = scorer.fitted.calibration.log_odds(scores)
        return self.pairs.assign(
            score=log_odds, probability=expit(log_odds), yes=scorer.is_positive(scores)
        )

    def ranked(self, scorer: Scorer) -> dict[str, pd.DataFrame]:
        """Each hidden link's place among the non-links of its new firm, and each top ten."""
        ranks, tops = [], []
        for role in self.split.relation.roles:
            for firms in blocks(self.firms, len(self.split.whole)):
                scores = scorer.score_all(firms, role)
                for firm, own in zip(firms, scores, strict=True):
                    ranks += self._ranks(firm, role, own, scorer.snapshot)
                top = scorer.snapshot.top_candidates(firms, role, scores, TOP).ranking()
                pairs = as_pairs(top.firms, top.candidates, role)
                shown = {
                    "firm": top.firms,
                    "probability": scorer.probabilities(top.scores),
                    "label": self.split.whole.has_link(role.relation, pairs),
                }
                tops.append(pd.DataFrame(shown))
        table = pd.DataFrame(ranks, columns=["firm", "above", "tied"], dtype=int)
        return {"ranks": table, "top": pd.concat(tops)}

    def _ranks(
        self, firm: int, role: Role, scores: Floats, seen: Snapshot
    ) -> list[tuple[int, int, int]]:
        rivals = np.sort(scores[self.split.non_links(firm, role)])
        every, shown = (
            sparse_row(graph.known[role], firm)[0] for graph in (self.split.whole, seen)
        )
        true = scores[np.setdiff1d(every, shown)]
        starts, ends = rivals.searchsorted(true, "left"), rivals.searchsorted(true, "right")
        return [(firm, len(rivals) - e, e - s) for s, e in zip(starts, ends, strict=True)]


def _questions(
    split: Split, firm: int, role: Role, negatives: int, rng: np.random.Generator
) -> Iterator[tuple[str, Pairs]]:
    """For each link of a new firm and each test: the link, then the pairs it is set against."""
    others = split.non_links(firm, role)
    for partner in sparse_row(split.whole.known[role], firm)[0]:
        for test, pool in (
            split.balanced_test(others, partner),
            ("degree_matched", split.same_degree(others, partner, role)),
            ("same_industry", split.same_industry(others, partner)),
        ):
            candidates = np.append(partner, draw(pool, negatives, rng))
            yield test, as_pairs(np.full_like(candidates, firm), candidates, role)
        if split.non_links(firm, role.opposite)[partner]:
            yield "reversed", as_pairs(np.array([firm, partner]), np.array([partner, firm]), role)
