"""The test firms and test pairs of one split, which are the same for every model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from firmgraph.domain.relations import Role
from firmgraph.evaluation.metrics import TOP_K
from firmgraph.evaluation.splits import NEGATIVES_PER_LINK, Split, sample_negatives
from firmgraph.models.core.scorer import Judge, Scorer
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.core.snapshot import Snapshot, as_pairs, canonical
from firmgraph.models.linalg.matrices import blocks, sparse_row
from firmgraph.runtime.arrays import Floats, Indices, Pairs
from firmgraph.runtime.progress import progress

MAX_TEST_FIRMS = 2_000
BALANCED_TESTS = ("inductive", "fully_inductive", "zero_shot")
# The prefix of the columns of a table of ranks that mark one of `Split.subsets`.
SUBSET = "subset "

# As `Scorer.score_all`.
ScoreAll = Callable[[Indices, Role], Floats]


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    split: Split
    # The firms that someone else is asked to rank, and those of them that are measured.
    firms_to_rank: Indices
    firms: Indices
    # A row for each link, then for each of its negatives, which together weigh as much as the link.
    pairs: pd.DataFrame

    @classmethod
    def from_split(
        cls, split: Split, negatives: int = NEGATIVES_PER_LINK, limit: int | None = None
    ) -> "EvaluationSet":
        """Sample up to `limit` test firms, and `negatives` non-links for each link and test."""
        firms_to_rank = split.firms_to_rank(limit or MAX_TEST_FIRMS)
        firms = firms_to_rank[split.is_test[firms_to_rank]]
        rng = np.random.default_rng(0)
        rows = []
        for link, firm, role, partner in _links_to_test(split, firms) if negatives else ():
            for test, pairs in _test_cases(split, firm, role, partner, negatives, rng):
                positive, *non_links = pairs.tolist()
                if non_links:
                    rows.append((firm, link, test, True, 1.0, *positive))
                    rows += [(firm, link, test, False, 1 / len(non_links), *p) for p in non_links]
        table = pd.DataFrame(rows, columns=["firm", "link", "test", "label", "weight", "a", "b"])
        return cls(split, firms_to_rank, firms, table.astype({"label": bool}))

    @property
    def balanced(self) -> "EvaluationSet":
        """This set with only the paper's tests, which are the balanced ones."""
        return replace(self, pairs=self.pairs[self.pairs["test"].isin(BALANCED_TESTS)])

    def score_pairs(self, scorer: Judge) -> pd.DataFrame:
        """The test pairs with the model's `raw_score`, `score`, `probability` and `yes`."""
        pairs = self.pairs[["a", "b"]].to_numpy(np.int64)
        if not isinstance(scorer, Scorer):
            predictions = scorer.judge(pairs).set_index(self.pairs.index)
            probability = predictions["probability"].fillna(0)
            scored = dict.fromkeys(["raw_score", "score", "probability"], probability)
            return self.pairs.assign(**scored, yes=predictions["answer"] == "yes")
        scores = scorer.scores(pairs)
        # Calibrated, so that the scores of several splits' models can be pooled.
        log_odds = scorer.fitted.calibration.log_odds(scores)
        return self.pairs.assign(
            raw_score=scores,
            score=log_odds,
            probability=expit(log_odds),
            yes=scorer.is_positive(scores),
        )

    def rank_links(self, score_all: ScoreAll, seen: Snapshot) -> pd.DataFrame:
        """A row for each link of a test firm that `seen` lacks, with its place for that firm.

        `above` and `tied` count the firm's other candidates that score higher and the same, and
        `above_filtered` and `tied_filtered` only those that are no links. A link that is not
        offered at all has infinitely many above it.
        """
        parts = [
            self._ranks(firms, role, scores, seen)
            for firms, role, scores in self._offered_scores(score_all, seen, linked_only=True)
        ]
        return pd.concat(parts) if parts else pd.DataFrame()

    def rank_candidates(self, scorer: Scorer) -> dict[str, pd.DataFrame]:
        """Gives "ranks", as `rank_links` does, and "top": each test firm's top k, with labels."""
        ranks, tops = [], []
        seen = self.split.seen
        for firms, role, scores in self._offered_scores(scorer.score_all, seen, linked_only=False):
            ranks.append(self._ranks(firms, role, scores, seen))
            top = Shortlist.from_scores(firms, scores, TOP_K).ranking()
            pairs = as_pairs(top.firms, top.candidates, role)
            columns = {
                "firm": top.firms,
                "probability": scorer.probabilities(top.scores),
                "label": self.split.full.has_link(role.relation, pairs),
            }
            tops.append(pd.DataFrame(columns))
        return {"ranks": pd.concat(ranks), "top": pd.concat(tops)}

    def _offered_scores(
        self, score_all: ScoreAll, seen: Snapshot, linked_only: bool
    ) -> Iterator[tuple[Indices, Role, Floats]]:
        """Blocks of test firms and their scores, with -inf for whoever would never be a lead."""
        work = []
        for role in self.split.relation.roles:
            has_hidden_link = self.split.full.degrees[role] > seen.degrees[role]
            wanted = self.firms[has_hidden_link[self.firms]] if linked_only else self.firms
            work += [(firms, role) for firms in blocks(wanted, len(seen))]
        for firms, role in progress("Ranking", work, unit="block"):
            excluded = seen.excluded(firms, role) | seen.blank
            yield firms, role, np.where(excluded, -np.inf, score_all(firms, role))

    def _ranks(self, firms: Indices, role: Role, scores: Floats, seen: Snapshot) -> pd.DataFrame:
        hidden = self.split.full.known[role][firms] - seen.known[role][firms]
        rows, partners = hidden.nonzero()
        counts = np.zeros((len(rows), 4))
        for i, (row, score) in enumerate(zip(rows, scores[rows, partners], strict=True)):
            of_links = scores[row, partners[rows == row]]
            above, links_above = (np.count_nonzero(s > score) for s in (scores[row], of_links))
            tied, links_tied = (np.count_nonzero(s == score) for s in (scores[row], of_links))
            above_all = np.inf if score == -np.inf else above
            counts[i] = above_all, tied - 1, above_all - links_above, tied - links_tied
        links = as_pairs(firms[rows], partners, role)
        subsets = {SUBSET + name: mask for name, mask in self.split.subsets(links).items()}
        table = pd.DataFrame(counts, columns=["above", "tied", "above_filtered", "tied_filtered"])
        return table.assign(
            firm=firms[rows], role=role, link=_link_ids(self.split, links), **subsets
        )


def _link_ids(split: Split, links: Pairs) -> Indices:
    """A number for each link, which is the same from both ends and on every split."""
    return split.full.pair_keys(canonical(links, split.relation))


def _links_to_test(split: Split, firms: Indices) -> list[tuple[int, int, Role, int]]:
    """These firms' links as (id, firm, role, partner). One between two has one end, at random."""
    ends = [
        (firm, role, int(partner))
        for role, firm in product(split.relation.roles, firms.tolist())
        for partner in sparse_row(split.full.known[role], firm)[0]
    ]
    chosen = {}
    for i in np.random.default_rng(0).permutation(len(ends)).tolist():
        firm, role, partner = ends[i]
        (link,) = _link_ids(split, as_pairs(np.array([firm]), np.array([partner]), role))
        chosen[link] = (int(link), firm, role, partner)
    # A firm's links stay together, so that a language model reads the firm's part once.
    return sorted(chosen.values(), key=lambda end: end[1:])


def _test_cases(
    split: Split, firm: int, role: Role, partner: int, negatives: int, rng: np.random.Generator
) -> Iterator[tuple[str, Pairs]]:
    """For a link of a test firm, yield each test's name and pairs: the link, then negatives."""
    non_links = split.non_links(firm, role)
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
