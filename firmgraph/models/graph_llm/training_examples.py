"""The projector's training examples for each stage, and the pairs it is calibrated on."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.masking import FOLDS, Examples, MaskingRound
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.graph_llm.config import Config
from firmgraph.models.graph_llm.context import GraphContext
from firmgraph.models.graph_llm.prompts import Prompt
from firmgraph.models.linalg.matrices import blocks
from firmgraph.models.linalg.products import RowBlock
from firmgraph.runtime.arrays import Floats, Indices, Mask
from firmgraph.runtime.progress import progress

CALIBRATION_FOLDS = (0, 1)
LINKS_PER_FIRM = 4
# Each link gets one random negative and, with these probabilities, a hard one and its own reverse.
HARD_NEGATIVE_RATE = 0.5
REVERSED_NEGATIVE_RATE = 0.2
# The pair token is sometimes dropped, so that the model also learns to use the graph tokens and
# to answer without it.
PAIR_TOKEN_DROPOUT = 0.2
INDUSTRY_EVERY = 2
CALIBRATION_PAIRS_PER_STEP = 4
CALIBRATION_PAIRS_RANGE = (40, 4_000)
SUPPLY = Relation.SUPPLY

ContextFactory = Callable[[Snapshot], GraphContext]


class TrainingExample(NamedTuple):
    prompt: Prompt
    # The right answer. It is ignored for a prompt with a reply, whose target is that reply.
    yes: bool = True


class _LabelledPair(NamedTuple):
    """A Stage II example before it has a prompt."""

    group: int
    firm: int
    candidate: int
    role: Role
    yes: bool


def matching_steps(config: Config, context: GraphContext) -> list[list[TrainingExample]]:
    """The examples of each Stage I step, which match graph tokens to firm names."""
    rng = np.random.default_rng(0)
    linked = np.unique(context.ranker.snapshot.links[SUPPLY])
    firms = rng.choice(linked, (config.matching_steps, 2 * config.firms_per_step))
    return [
        [TrainingExample(context.prompts.matching(firm, rng)) for firm in step]
        for step in firms.tolist()
    ]


def supply_and_industry_steps(
    config: Config, snapshot: Snapshot, make_context: ContextFactory
) -> list[list[TrainingExample]]:
    """The examples of each Stage II step. A link is asked about on a graph that hides it."""
    rng = np.random.default_rng(0)
    folds = [fold for fold in range(FOLDS) if fold not in CALIBRATION_FOLDS][: config.steps]
    firms_per_fold = math.ceil(config.steps * config.firms_per_step / len(folds))
    groups, industry_examples = [], []
    for fold in progress("Preparing prompts", folds, unit="fold"):
        masking = MaskingRound.sample(SUPPLY, snapshot, fold, rng)
        context = make_context(masking.seen)
        groups += _groups(config, masking, context, firms_per_fold, rng)
        labelled = [firm for firm in masking.query_firms.tolist() if snapshot.firms[firm].industry]
        for firm in rng.permutation(labelled)[:firms_per_fold]:
            prompt = context.prompts.industry(firm, snapshot.firms[firm].industry)
            industry_examples.append(TrainingExample(prompt))
    order = np.resize(rng.permutation(len(groups)), (config.steps, config.firms_per_step))
    steps = [[example for i in chosen for example in groups[i]] for chosen in order]
    if industry_examples:
        for step in steps[::INDUSTRY_EVERY]:
            sample = rng.integers(len(industry_examples), size=config.firms_per_step)
            step.extend(industry_examples[i] for i in sample)
    return steps


def calibration_sample(
    config: Config, snapshot: Snapshot, make_context: ContextFactory
) -> tuple[list[Prompt], Examples]:
    """A small sample of pairs, weighted to stand for all pairs, and their prompts.

    It comes from the folds whose firms Stage II never treats as new.
    """
    rng = np.random.default_rng(0)
    total_size = np.clip(CALIBRATION_PAIRS_PER_STEP * config.steps, *CALIBRATION_PAIRS_RANGE)
    part_size = total_size / len(CALIBRATION_FOLDS) / len(SUPPLY.roles)
    prompts, parts = [], []
    for fold in CALIBRATION_FOLDS:
        masking = MaskingRound.sample(SUPPLY, snapshot, fold, rng)
        context = make_context(masking.seen)
        for role in SUPPLY.roles:
            part = _subsample(_sample_examples(masking, context, role, rng), part_size, rng)
            parts.append(part)
            prompts += context.pair_prompts(np.column_stack([part.firms, part.candidates]), role)
    return prompts, Examples.join(parts)


def _sample_examples(
    masking: MaskingRound, context: GraphContext, role: Role, rng: np.random.Generator
) -> Examples:
    """The round's hidden links, and non-links sampled by the ranker's first-pass scores."""
    parts = []
    for firms in blocks(masking.query_firms, len(masking.seen)):
        scores = context.ranker.first_pass_scores(RowBlock(firms), role)
        parts.append(masking.sample_examples(firms, role, scores, rng))
    return Examples.join(parts)


def _groups(
    config: Config,
    masking: MaskingRound,
    context: GraphContext,
    max_groups: int,
    rng: np.random.Generator,
) -> list[list[TrainingExample]]:
    """Groups of examples that share a prompt prefix: a few links of one firm, with negatives."""
    sampled = {role: _sample_examples(masking, context, role, rng) for role in SUPPLY.roles}
    link_sets = _link_sets(masking.query_firms, sampled, rng)
    chosen = rng.permutation(len(link_sets))[:max_groups]
    pairs = []
    for group, index in enumerate(chosen):
        firm, links = link_sets[index]
        for role, partner in links:
            pairs.append(_LabelledPair(group, firm, partner, role, yes=True))
            for negative in _negatives(config, sampled[role], firm, rng):
                pairs.append(_LabelledPair(group, firm, negative, role, yes=False))
            two_way = masking.full.known[role.opposite][firm, partner]
            if rng.random() < REVERSED_NEGATIVE_RATE and not (config.plain or two_way):
                pairs.append(_LabelledPair(group, firm, partner, role.opposite, yes=False))
    has_pair_token = rng.random(len(chosen)) >= PAIR_TOKEN_DROPOUT
    return _prompts_by_group(context, pairs, has_pair_token)


def _link_sets(
    firms: Indices, sampled: dict[Role, Examples], rng: np.random.Generator
) -> list[tuple[int, list[tuple[Role, int]]]]:
    """Each firm's hidden links as (role, partner), shuffled and cut into sets of LINKS_PER_FIRM."""
    link_sets = []
    for firm in firms.tolist():
        links = [
            (role, partner)
            for role, examples in sampled.items()
            for partner in examples.candidates[(examples.firms == firm) & examples.labels].tolist()
        ]
        links = [links[i] for i in rng.permutation(len(links))]
        for start in range(0, len(links), LINKS_PER_FIRM):
            link_sets.append((firm, links[start : start + LINKS_PER_FIRM]))
    return link_sets


def _negatives(
    config: Config, examples: Examples, firm: int, rng: np.random.Generator
) -> list[int]:
    """One random non-link of the firm, if it has any, and sometimes a hard one too."""
    pool = (examples.firms == firm) & ~examples.labels
    if not pool.any():
        return []
    candidates = examples.candidates[pool]
    # The pool comes mostly from the top of the ranker's list, so an unweighted draw is a hard
    # negative. The importance weights undo that bias.
    negatives = [rng.choice(candidates, p=_normalised(examples.weights[pool]))]
    if rng.random() < HARD_NEGATIVE_RATE and not config.plain:
        negatives.append(rng.choice(candidates))
    return negatives


def _prompts_by_group(
    context: GraphContext, pairs: list[_LabelledPair], has_pair_token: Mask
) -> list[list[TrainingExample]]:
    """Builds the pairs' prompts in batches. `has_pair_token` has an entry for each group."""
    groups: list[list[TrainingExample]] = [[] for _ in has_pair_token]
    for role in SUPPLY.roles:
        for pair_token in (True, False):
            batch = [p for p in pairs if p.role is role and has_pair_token[p.group] == pair_token]
            ends = np.array([(p.firm, p.candidate) for p in batch], np.int64).reshape(-1, 2)
            prompts = context.pair_prompts(ends, role, pair_token)
            for pair, prompt in zip(batch, prompts, strict=True):
                groups[pair.group].append(TrainingExample(prompt, pair.yes))
    return groups


def _subsample(examples: Examples, size: float, rng: np.random.Generator) -> Examples:
    """An importance sample of about `size` examples, with their weights corrected.

    A third each goes to links, to non-links uniformly, and to non-links by balanced weight.
    """
    non_links = ~examples.labels
    strata = (examples.labels, non_links, non_links * examples.balanced_weights)
    shares = np.sum([_normalised(stratum) for stratum in strata], axis=0)
    probabilities = np.minimum(size / 3 * shares, 1)
    keep = rng.random(len(probabilities)) < probabilities
    firms, candidates, labels, weights, balanced = (column[keep] for column in examples)
    return Examples(
        firms, candidates, labels, weights / probabilities[keep], balanced / probabilities[keep]
    )


def _normalised(amounts: np.ndarray) -> Floats:
    return amounts.astype(np.float64) / max(amounts.sum(dtype=np.float64), 1e-9)
