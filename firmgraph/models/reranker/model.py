"""The reranker: a language model reorders the best candidates of the model in use.

Only its weight is saved, so it follows that model when that is trained again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from firmgraph.domain.arguments import DEFAULT_K
from firmgraph.domain.labels import LINK_PROBABILITY
from firmgraph.domain.models import RERANKER
from firmgraph.domain.relations import Relation, Role
from firmgraph.domain.spellings import INVALID
from firmgraph.errors import ModelError
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.scorer import FittedModel, TwoStageScorer, shortlist_size
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.core.snapshot import Snapshot, as_pairs, canonical
from firmgraph.models.reranker.lists import TIE_BREAK, CandidateList, ask, candidate_lists
from firmgraph.models.reranker.prompts import Picks
from firmgraph.models.reranker.weighting import HiddenList, Weighting
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices, Mask, Pairs

NOT_ASKED = "not asked"
NOT_RERANKED = "not reranked"
# A model with no usable reply to so many lists is asked no more, as each request may be costly.
TRIAL_LISTS = 20


class Reply(NamedTuple):
    listed: CandidateList
    picks: Picks | None


class Reranker(TwoStageScorer):
    """It remembers the replies that it got, so one is made for each job."""

    name = RERANKER
    parallelises_itself = True

    def __init__(self, fitted: FittedModel, first: TwoStageScorer, llm: LanguageModel) -> None:
        super().__init__(fitted, first.snapshot, first.similarity)
        self.first = first
        self.llm = llm
        self.weighting = Weighting(**fitted.metadata["weighting"])
        self.basis = f"{first.basis}; {describe_weight(fitted)}"
        self.replies: dict[tuple[int, Role], Reply] = {}
        # Each pair of a list with a usable reply, and the model's words on it, if any.
        self._remarks: dict[tuple[int, ...], str] = {}

    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        raise NotImplementedError("it needs a language model, which `fit` is given")

    @staticmethod
    def fit(relation: Relation, hidden: Sequence[HiddenList], llm: LanguageModel) -> FittedModel:
        lists = [each.listed for each in hidden]
        picks = ask(llm, lists[:TRIAL_LISTS])
        if any(each is not None for each in picks):
            picks += ask(llm, lists[TRIAL_LISTS:])
        weighting = Weighting.fit(hidden[: len(picks)], picks)
        metadata = {
            "llm": llm.name,
            "weighting": asdict(weighting),
            "lists": len(picks),
            "invalid_replies": picks.count(None),
        }
        return FittedModel(relation, metadata=metadata)

    @classmethod
    def unfitted(cls, first: TwoStageScorer, llm: LanguageModel) -> Self:
        """With no weight, which is enough to hear the language model's opinion."""
        metadata = {"llm": llm.name, "weighting": asdict(Weighting()), "lists": None}
        return cls(FittedModel(first.relation, metadata=metadata), first, llm)

    def applied_to(self, snapshot: Snapshot, similarity: SimilarityIndex) -> Self:
        return type(self)(self.fitted, self.first.applied_to(snapshot, similarity), self.llm)

    @property
    def link_calibration(self) -> Calibration:
        first = self.first.link_calibration
        return replace(first, ceiling=max(first.ceiling, self.weighting.ceiling))

    @property
    def invalid_replies(self) -> int:
        return sum(reply.picks is None for reply in self.replies.values())

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        if not self.weighting.weight:
            return self.first.shortlist(firms, role, k)
        return self.reordered(firms, role, self.weighting, k)

    def reordered(
        self, firms: Indices, role: Role, weighting: Weighting, k: int = DEFAULT_K
    ) -> Shortlist:
        """The first stage's short list, with its head reordered at this weight."""
        self._ask(firms, role)
        shortlist = self.first.shortlist(firms, role, shortlist_size(k))
        scores = shortlist.scores.copy()
        calibration = self.link_calibration
        for firm, candidates, row in zip(firms.tolist(), shortlist.candidates, scores, strict=True):
            reply = self.replies.get((firm, role))
            if reply and reply.picks and weighting.weight:
                log_odds = weighting.log_odds(reply.listed, reply.picks)
                slots = np.searchsorted(candidates, reply.listed.candidates)
                head = (log_odds - calibration.intercept) / calibration.slope
                # The candidates that the language model did not see stay behind those that it did.
                row += min(head.min() - row[slots].min(), 0) - TIE_BREAK / calibration.slope
                row[slots] = head
        return shortlist._replace(scores=scores)

    def opinions(self, firms: Indices, candidates: Indices, role: Role) -> pd.DataFrame:
        """What the language model makes of these leads. It is asked even at a weight of 0."""
        distinct, rows = np.unique(firms, return_inverse=True)
        pairs = as_pairs(firms, candidates, role)
        scores = self.scores(pairs)
        shortlist = self.reordered(distinct, role, self.weighting)
        leads, slots = np.nonzero(shortlist.candidates[rows] == candidates[:, None])
        listed_scores = shortlist.scores[rows[leads], slots]
        scores[leads] = np.where(np.isfinite(listed_scores), listed_scores, scores[leads])
        verdicts = [
            _verdict(self.replies.get((firm, role)), candidate)
            for firm, candidate in zip(firms.tolist(), candidates.tolist(), strict=True)
        ]
        table = pd.DataFrame(verdicts, columns=["answer", "rank", "reason"])
        table.insert(1, "probability", self._link_probabilities(pairs, scores))
        return table.astype({"rank": "Int64"}).assign(basis=describe_weight(self.fitted))

    def scores(self, pairs: Pairs) -> Floats:
        """A pair outside any list has only the first stage's score."""
        return self.first.scores(pairs)

    def probabilities(self, scores: Floats) -> np.ndarray:
        return self.link_calibration.probabilities(scores)

    def predictions(self, pairs: Pairs, scores: Floats) -> pd.DataFrame:
        """A pair outside the lists that were reordered has a `basis` that says so."""
        table = self.first.predictions(pairs, scores)
        if self.weighting.weight:
            probabilities = self._link_probabilities(pairs, scores)
            table[LINK_PROBABILITY if LINK_PROBABILITY in table else "probability"] = probabilities
            table["lift"] = self.link_calibration.lift(probabilities)
            unread = f"{self.first.basis}; {NOT_RERANKED}"
            table["basis"] = np.where(self._is_reranked(pairs), self.basis, unread)
        return table

    def reasons(self, pairs: Pairs) -> Iterator[str]:
        """The graph's evidence, then the language model's own words on a pair that it picked."""
        for key, evidence in zip(self._keys(pairs), self.first.reasons(pairs), strict=True):
            remark = self._remarks.get(key)
            yield f"{evidence}; the language model says: “{remark}”" if remark else evidence

    def _link_probabilities(self, pairs: Pairs, scores: Floats) -> np.ndarray:
        own, first = self.probabilities(scores), self.first.probabilities(scores)
        return np.where(self._is_reranked(pairs), own, first)

    def _is_reranked(self, pairs: Pairs) -> Mask:
        return np.array([key in self._remarks for key in self._keys(pairs)], bool)

    def _keys(self, pairs: Pairs) -> Iterator[tuple[int, ...]]:
        return map(tuple, canonical(pairs, self.relation).tolist())

    def _ask(self, firms: Indices, role: Role) -> None:
        missing = [firm for firm in np.unique(firms).tolist() if (firm, role) not in self.replies]
        lists = candidate_lists(self.first, np.array(missing, np.int64), role)
        trial = max(TRIAL_LISTS - len(self.replies), 0)
        for part in filter(None, (lists[:trial], lists[trial:])):
            if self.invalid_replies == len(self.replies) >= TRIAL_LISTS:
                raise ModelError(
                    f"None of the first {len(self.replies)} replies of {self.llm.name} was usable, "
                    "so it is asked no more. It needs a context of 4,096 tokens, and to write JSON."
                )
            for each, picks in zip(part, ask(self.llm, part), strict=True):
                self._keep(each, picks)

    def _keep(self, listed: CandidateList, picks: Picks | None) -> None:
        self.replies[listed.firm, listed.role] = Reply(listed, picks)
        if picks is not None:
            firms = np.full_like(listed.candidates, listed.firm)
            keys = self._keys(as_pairs(firms, listed.candidates, listed.role))
            for index, key in enumerate(keys):
                self._remarks[key] = self._remarks.get(key) or picks.get(index, "")


def describe_weight(fitted: FittedModel) -> str:
    """The language model's weight, in the words of `basis`."""
    metadata = fitted.metadata
    if weight := metadata["weighting"]["weight"]:
        return f"reranked by {metadata['llm']} at weight {weight:g}"
    if metadata["lists"] is None:
        cause = "it has not been trained"
    elif not metadata["lists"]:
        cause = "too few links to measure it on"
    elif gave_nothing_usable(fitted):
        cause = "none of its replies was usable in training"
    else:
        cause = "it did not clearly help on hidden links"
    return f"{metadata['llm']} has weight 0 ({cause})"


def gave_nothing_usable(fitted: FittedModel) -> bool:
    """Whether the language model was asked in training, and no reply was usable."""
    lists = fitted.metadata["lists"]
    return bool(lists and lists == fitted.metadata.get("invalid_replies"))


def _verdict(reply: Reply | None, candidate: int) -> tuple[str, int | None, str | None]:
    """Whether the model picked the candidate, and if so in which place and why."""
    if not reply or candidate not in reply.listed.candidates:
        return NOT_ASKED, None, None
    if reply.picks is None:
        return INVALID, None, None
    for place, (index, reason) in enumerate(reply.picks.items(), 1):
        if reply.listed.candidates[index] == candidate:
            return "yes", place, reason or None
    return "no", None, None
