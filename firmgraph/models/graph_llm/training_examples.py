"""The projector's training examples for each stage."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.masking import FOLDS, Examples, MaskingRound
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.graph_llm.config import Config
from firmgraph.models.graph_llm.context import GraphContext
from firmgraph.models.graph_llm.hidden_links import normalised, sample_examples
from firmgraph.models.graph_llm.prompts import Prompt
from firmgraph.runtime.arrays import Indices, Mask
from firmgraph.runtime.progress import progress

LINKS_PER_FIRM = 4
# Each link gets one random negative and, with these probabilities, a hard one and its own reverse.
HARD_NEGATIVE_RATE = 0.5
REVERSED_NEGATIVE_RATE = 0.2
# The pair token is sometimes dropped, so that the model also learns to use the graph tokens and
# to answer without it.
PAIR_TOKEN_DROPOUT = 0.5
INDUSTRY_EVERY = 2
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
    config: Config, snapshot: Snapshot, make_context: ContextFactory, is_held_out: Mask
) -> list[list[TrainingExample]]:
    """The examples of each Stage II step. A link is asked about on a graph that hides it.

    No example asks for the industry of a firm that is held out.
    """
    rng = np.random.default_rng(0)
    folds = range(min(FOLDS, config.steps))
    firms_per_fold = math.ceil(config.steps * config.firms_per_step / len(folds))
    groups, industry_examples = [], []
    for fold in progress("Preparing prompts", folds, unit="fold"):
        masking = MaskingRound.sample(SUPPLY, snapshot, fold, rng)
        context = make_context(masking.seen)
        groups += _groups(config, masking, context, firms_per_fold, rng)
        firms = masking.query_firms[~is_held_out[masking.query_firms]]
        labelled = [firm for firm in firms.tolist() if snapshot.firms[firm].industry]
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


def _groups(
    config: Config,
    masking: MaskingRound,
    context: GraphContext,
    max_groups: int,
    rng: np.random.Generator,
) -> list[list[TrainingExample]]:
    """Groups of examples that share a prompt prefix: a few links of one firm, with negatives."""
    sampled = {role: sample_examples(masking, context.ranker, role, rng) for role in SUPPLY.roles}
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
    negatives = [rng.choice(candidates, p=normalised(examples.weights[pool]))]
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
