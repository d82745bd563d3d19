"""The test firms and test pairs of one split, which are the same for every model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from firmgraph.domain.relations import Role
from firmgraph.evaluation.metrics import TOP_K
from firmgraph.evaluation.splits import NEGATIVES_PER_LINK, Split, sample_negatives
from firmgraph.models.core.scorer import Judge, Scorer
from firmgraph.models.core.snapshot import Snapshot, as_pairs
from firmgraph.models.linalg.matrices import blocks, sparse_row
from firmgraph.runtime.arrays import Floats, Indices, Pairs

MAX_TEST_FIRMS = 2_000
BALANCED_TESTS = ("inductive", "fully_inductive", "zero_shot")


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    split: Split
    firms: Indices
    # A row for each link, then for each of its negatives, which together weigh as much as the link.
    pairs: pd.DataFrame

    @classmethod
    def from_split(
        cls, split: Split, negatives: int = NEGATIVES_PER_LINK, limit: int | None = None
    ) -> "EvaluationSet":
        """Sample up to `limit` test firms, and `negatives` non-links for each link and test."""
        rng = np.random.default_rng(0)
        firms = np.sort(rng.permutation(np.flatnonzero(split.is_test))[: limit or MAX_TEST_FIRMS])
        rows = []
        for role, firm in product(split.relation.roles, firms.tolist()):
            for test, pairs in _test_cases(split, firm, role, negatives, rng):
                link, *non_links = pairs.tolist()
                if non_links:
                    rows.append((firm, test, True, 1.0, *link))
                    rows += [(firm, test, False, 1 / len(non_links), a, b) for a, b in non_links]
        columns = ["firm", "test", "label", "weight", "a", "b"]
        return cls(split, firms, pd.DataFrame(rows, columns=columns).astype({"label": bool}))

    @property
    def balanced(self) -> "EvaluationSet":
        """This set with only the paper's tests, which are the balanced ones."""
        return replace(self, pairs=self.pairs[self.pairs["test"].isin(BALANCED_TESTS)])

    def score_pairs(self, scorer: Judge) -> pd.DataFrame:
        """The test pairs with the model's `score`, `probability` and `yes`."""
        pairs = self.pairs[["a", "b"]].to_numpy(np.int64)
        if not isinstance(scorer, Scorer):
            predictions = scorer.judge(pairs).set_index(self.pairs.index)
            probability = predictions["probability"].fillna(0)
            return self.pairs.assign(
                score=probability, probability=probability, yes=predictions["answer"] == "yes"
            )
        scores = scorer.scores(pairs)
        # Calibrated, so that the scores of several splits' models can be pooled.
        log_odds = scorer.fitted.calibration.log_odds(scores)
        return self.pairs.assign(
            score=log_odds, probability=expit(log_odds), yes=scorer.is_positive(scores)
        )

    def rank_candidates(self, scorer: Scorer) -> dict[str, pd.DataFrame]:
        """Rank all candidates for each test firm.

        "ranks" has a row for each hidden link, with the number of non-links that score above it
        and that tie with it. "top" has each firm's top k, with probabilities and labels.
        """
        ranks, tops = [], []
        for role in self.split.relation.roles:
            for firms in blocks(self.firms, len(self.split.full)):
                scores = scorer.score_all(firms, role)
                for firm, firm_scores in zip(firms, scores, strict=True):
                    ranks += self._ranks(firm, role, firm_scores, scorer.snapshot)
                top = scorer.snapshot.top_candidates(firms, role, scores, TOP_K).ranking()
                pairs = as_pairs(top.firms, top.candidates, role)
                columns = {
                    "firm": top.firms,
                    "probability": scorer.probabilities(top.scores),
                    "label": self.split.full.has_link(role.relation, pairs),
                }
                tops.append(pd.DataFrame(columns))
        table = pd.DataFrame(ranks, columns=["firm", "above", "tied"], dtype=int)
        return {"ranks": table, "top": pd.concat(tops)}

    def _ranks(
        self, firm: int, role: Role, scores: Floats, seen: Snapshot
    ) -> list[tuple[int, int, int]]:
        """The filtered rank of each of the firm's hidden links, as (firm, above, tied)."""
        negative_scores = np.sort(scores[self.split.non_links(firm, role)])
        all_partners = sparse_row(self.split.full.known[role], firm)[0]
        seen_partners = sparse_row(seen.known[role], firm)[0]
        hidden_scores = scores[np.setdiff1d(all_partners, seen_partners)]
        tie_starts = negative_scores.searchsorted(hidden_scores, "left")
        tie_ends = negative_scores.searchsorted(hidden_scores, "right")
        return [
            (firm, len(negative_scores) - end, end - start)
            for start, end in zip(tie_starts, tie_ends, strict=True)
        ]


def _test_cases(
    split: Split, firm: int, role: Role, negatives: int, rng: np.random.Generator
) -> Iterator[tuple[str, Pairs]]:
    """For each link of a test firm, yield each test's name and pairs: the link, then negatives."""
    non_links = split.non_links(firm, role)
    for partner in sparse_row(split.full.known[role], firm)[0]:
        for test, pool in (
            split.balanced_pool(non_links, partner),
            ("degree_matched", split.degree_matched_pool(non_links, partner, role)),
            ("same_industry", split.same_industry_pool(non_links, partner)),
        ):
            candidates = np.append(partner, sample_negatives(pool, negatives, rng))
            yield test, as_pairs(np.full_like(candidates, firm), candidates, role)
        # The reverse of a link is a negative only if it is no link itself.
        if split.non_links(firm, role.opposite)[partner]:
            yield "reversed", as_pairs(np.array([firm, partner]), np.array([partner, firm]), role)
