"""A fast model's best candidates as lists, and asking a language model about them."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from firmgraph.domain.models import LIST_SIZE
from firmgraph.domain.relations import Role
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.core.scorer import Scorer
from firmgraph.models.core.snapshot import as_pairs
from firmgraph.models.linalg.matrices import blocks
from firmgraph.models.reranker import prompts
from firmgraph.models.reranker.prompts import Candidate, Picks
from firmgraph.runtime.arrays import Floats, Indices
from firmgraph.runtime.progress import log

BYTES_PER_TOKEN = 4
SAMPLED_FIRMS = 20
# Reordering exchanges scores, so it could not move candidates whose scores are equal.
TIE_BREAK = 1e-4


class CandidateList(NamedTuple):
    firm: int
    role: Role
    # Best first, with the first stage's calibrated log-odds.
    candidates: Indices
    log_odds: Floats
    # The sum of the first stage's probabilities.
    expected_links: float
    prompt: str


def candidate_lists(first: Scorer, firms: Indices, role: Role) -> list[CandidateList]:
    """The list of each of these distinct firms that has candidates to reorder."""
    lists = []
    for block in blocks(firms, len(first.snapshot)):
        top = first.top_k(block, role, LIST_SIZE)
        evidence = first.reasons(as_pairs(top.firms, top.candidates, role))
        log_odds = first.link_calibration.log_odds(top.scores).astype(np.float32)
        probabilities = first.link_calibration.probabilities(top.scores)
        for firm in block.tolist():
            rows = top.firms == firm
            candidates = top.candidates[rows]
            described = list(map(Candidate, candidates.tolist(), islice(evidence, rows.sum())))
            if len(candidates) > 1:
                prompt = prompts.list_prompt(first.snapshot, firm, role, described)
                distinct = log_odds[rows] - TIE_BREAK * np.arange(len(candidates), dtype=np.float32)
                expected = float(probabilities[rows].sum())
                lists.append(CandidateList(firm, role, candidates, distinct, expected, prompt))
    return lists


def ask(llm: LanguageModel, lists: Sequence[CandidateList]) -> list[Picks | None]:
    """The model's picks from each list, in one request a list. None marks an unusable reply."""
    replies = llm.generate(prompts.SYSTEM, [each.prompt for each in lists], prompts.REPLY_TOKENS)
    picks = [
        prompts.parse_reply(reply, len(each.candidates))
        for each, reply in zip(lists, replies, strict=True)
    ]
    if invalid := picks.count(None):
        log.warning(
            "Unusable replies of %s, whose lists keep the ranker's order: %d of %d.",
            llm.name,
            invalid,
            len(lists),
        )
    return picks


def sample_lists(first: Scorer, firms: Indices) -> list[CandidateList]:
    """The lists of a few of these firms, whose prompts stand for all in an estimate."""
    sampled = np.sort(np.random.default_rng(0).permutation(firms)[:SAMPLED_FIRMS])
    return candidate_lists(first, sampled, first.relation.forward)


def announce(llm: LanguageModel, requests: int, examples: Sequence[CandidateList]) -> None:
    """Says what a job may cost. Tokens are estimated, because a server's tokenizer is unknown."""
    if requests and examples:
        size = np.mean([len((prompts.SYSTEM + each.prompt).encode()) for each in examples])
        log.info(
            "The reranker makes up to %s requests to %s, with about %s tokens of prompts and up "
            "to %s of replies, besides any thinking. Replies that are cached are not asked again.",
            f"{requests:,}",
            llm.name,
            f"{round(requests * size / BYTES_PER_TOKEN, -3):,.0f}",
            f"{requests * prompts.REPLY_TOKENS:,}",
        )
