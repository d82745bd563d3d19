"""How far the language model's order moves a list, fitted on links hidden from both stages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import expit, log_expit

from firmgraph.domain.models import FITTING_LISTS
from firmgraph.domain.relations import Relation
from firmgraph.models.core.blending import MIN_LISTS, Blend
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.masking import MaskingRound, training_rounds
from firmgraph.models.core.scorer import Scorer
from firmgraph.models.core.snapshot import Snapshot, as_pairs
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.reranker.lists import CandidateList, candidate_lists
from firmgraph.models.reranker.prompts import Picks
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Mask
from firmgraph.runtime.progress import progress

SHARPNESS_BOUNDS = (0.25, 4.0)
# Wider than any calibrated log-odds.
MAX_LOG_ODDS = 100


class HiddenList(NamedTuple):
    """A list in which some candidates are links that neither stage was shown."""

    listed: CandidateList
    is_link: Mask


@dataclass(frozen=True)
class Weighting:
    # The language model's share: 0 leaves the first stage's order, and 1 takes its own.
    weight: float = 0.0
    # Multiplies the differences of log-odds in a list, as a better order earns surer probabilities.
    sharpness: float = 1.0
    # The highest probability that the reordered lists bear out, which may be above the ranker's.
    ceiling: float = 0.0

    @classmethod
    def fit(cls, hidden: Sequence[HiddenList], picks: Sequence[Picks | None]) -> "Weighting":
        if not hidden:
            return cls()
        listed = [each.listed for each in hidden]
        first = [each.log_odds for each in listed]
        second = list(map(in_picked_order, first, picks))
        is_link = np.concatenate([each.is_link for each in hidden])
        lists = np.repeat(np.arange(len(hidden)), list(map(len, first)))
        # Both stages have the same scores, in two orders, so the blend needs no scale or offset.
        weight = Blend.fit(np.concatenate(first), np.concatenate(second), is_link, lists).weight
        if not weight:
            return cls()
        signs = np.where(is_link, 1, -1)

        def log_odds(sharpness: float) -> Floats:
            return np.concatenate(list(map(cls(weight, sharpness).log_odds, listed, picks)))

        # A list's total is fixed, so it does no harm that only lists with a link were asked.
        def loss(sharpness: float) -> float:
            return -float(log_expit(signs * log_odds(sharpness).astype(np.float64)).sum())

        best = float(
            scipy.optimize.minimize_scalar(loss, bounds=SHARPNESS_BOUNDS, options={"xatol": 0.01}).x
        )
        return cls(weight, best, Calibration().with_ceiling(log_odds(best), is_link).ceiling)

    def log_odds(self, listed: CandidateList, picks: Picks | None) -> Floats:
        """A list's new log-odds. Its probabilities add up to what they did.

        The language model says which candidates are links, not how many: that stays calibrated.
        """
        first = listed.log_odds
        blended = Blend(self.weight).scores(first, in_picked_order(first, picks))
        relative = self.sharpness * (blended - blended.max()).astype(np.float64)
        bounds = -MAX_LOG_ODDS + min(first.min(), 0), MAX_LOG_ODDS - relative.min()
        shift = scipy.optimize.brentq(
            lambda x: expit(relative + x).sum() - listed.expected_links, *bounds
        )
        return np.asarray(relative + shift, np.float32)


def in_picked_order(scores: Floats, picks: Picks | None) -> Floats:
    """A list's descending scores, dealt out again: to the picks first, then to the rest in order.

    So a model that only repeats the list, like an unusable reply, changes nothing.
    """
    order = list(dict.fromkeys([*(picks or ()), *range(len(scores))]))
    return scores[np.argsort(order)]


def hidden_lists(
    relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
) -> list[HiddenList]:
    """The lists to fit a weight on, or none if the graph has too few.

    Each round trains a ranker without its hidden links, since one that knew them would look better
    than it is in use.
    """
    lists: list[HiddenList] = []
    # A link is on the lists of both its firms.
    if 2 * snapshot.link_count(relation) < MIN_LISTS:
        return lists
    # Neighbouring rounds hide links of the same firms.
    rounds = training_rounds(relation, snapshot)[::2]
    for make_round in progress(f"Hiding {relation} links", rounds, unit="round"):
        masking = make_round()
        ranker = Ranker(Ranker.train(relation, masking.seen, similarity), masking.seen, similarity)
        found = lists_with_hidden_links(ranker, masking)
        chosen = np.random.default_rng(0).permutation(len(found))[: FITTING_LISTS - len(lists)]
        lists += [found[i] for i in chosen]
        if len(lists) == FITTING_LISTS:
            break
    return lists if len(lists) >= MIN_LISTS else []


def lists_with_hidden_links(first: Scorer, masking: MaskingRound) -> list[HiddenList]:
    """A list with no hidden link, or with nothing else, could not show which order is better."""
    lists = []
    for role in masking.relation.roles:
        for each in candidate_lists(first, np.unique(masking.hidden_links(role)[:, 0]), role):
            pairs = as_pairs(np.full_like(each.candidates, each.firm), each.candidates, role)
            is_link = masking.full.has_link(role.relation, pairs)
            if is_link.any() and not is_link.all():
                lists.append(HiddenList(each, is_link))
    return lists
