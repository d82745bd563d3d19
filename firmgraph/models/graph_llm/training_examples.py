"""What the projector is taught in each stage, and the pairs on which it is then calibrated."""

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
from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.progress import progress

CALIBRATION_FOLDS = (0, 1)
LINKS_PER_FIRM = 4
# Each link comes with one random non-link, and by these chances with a hard one and its reverse.
HARD = 0.5
REVERSED = 0.2
# So that graph tokens are learned too, and a question with no pair token is not strange.
WITHOUT_PAIR_TOKEN = 0.2
INDUSTRY_EVERY = 2
CALIBRATION_PAIRS_PER_STEP = 4
CALIBRATION_PAIRS = (40, 4_000)
SUPPLY = Relation.SUPPLY

ContextFactory = Callable[[Snapshot], GraphContext]


class TrainingExample(NamedTuple):
    prompt: Prompt
    # For a prompt with a reply, that reply is what is right.
    yes: bool = True


def matching(config: Config, context: GraphContext) -> list[list[TrainingExample]]:
    """Stage I, step by step."""
    rng = np.random.default_rng(0)
    linked = np.unique(context.ranker.snapshot.links[SUPPLY])
    firms = rng.choice(linked, (config.matching_steps, 2 * config.firms_per_step))
    return [
        [TrainingExample(context.prompts.matching(firm, rng)) for firm in step]
        for step in firms.tolist()
    ]


def supply_and_industry(
    config: Config, whole: Snapshot, context_of: ContextFactory
) -> list[list[TrainingExample]]:
    """Stage II, step by step. A link is asked about on a graph that lacks it."""
    rng = np.random.default_rng(0)
    folds = [fold for fold in range(FOLDS) if fold not in CALIBRATION_FOLDS][: config.steps]
    wanted = -(-config.steps * config.firms_per_step // len(folds))
    groups, industries = [], []
    for fold in progress("Preparing prompts", folds, unit="fold"):
        masking = MaskingRound.sample(SUPPLY, whole, fold, rng)
        context = context_of(masking.seen)
        groups += _groups(config, masking, context, wanted, rng)
        labelled = [firm for firm in masking.query_firms.tolist() if whole.firms[firm].industry]
        for firm in rng.permutation(labelled)[:wanted]:
            industries.append(
                TrainingExample(context.prompts.industry(firm, whole.firms[firm].industry))
            )
    order = np.resize(rng.permutation(len(groups)), (config.steps, config.firms_per_step))
    steps = [[example for i in chosen for example in groups[i]] for chosen in order]
    for step in steps[::INDUSTRY_EVERY] if industries else ():
        step += [industries[i] for i in rng.integers(len(industries), size=config.firms_per_step)]
    return steps


def calibration(
    config: Config, whole: Snapshot, context_of: ContextFactory
) -> tuple[list[Prompt], Examples]:
    """A small sample, weighted to stand for all pairs, of firms that no lesson had as new."""
    rng = np.random.default_rng(0)
    wanted = np.clip(CALIBRATION_PAIRS_PER_STEP * config.steps, *CALIBRATION_PAIRS)
    size = wanted / len(CALIBRATION_FOLDS) / len(SUPPLY.roles)
    prompts, parts = [], []
    for fold in CALIBRATION_FOLDS:
        masking = MaskingRound.sample(SUPPLY, whole, fold, rng)
        context = context_of(masking.seen)
        for role in SUPPLY.roles:
            parts.append(part := _thinned(_drawn(masking, context, role, rng), size, rng))
            prompts += context.pair_prompts(np.column_stack([part.firms, part.candidates]), role)
    return prompts, Examples.join(parts)


def _drawn(
    masking: MaskingRound, context: GraphContext, role: Role, rng: np.random.Generator
) -> Examples:
    parts = blocks(masking.query_firms, len(masking.seen))
    return Examples.join(
        [
            masking.sample_examples(
                f, role, context.ranker.first_pass_scores(RowBlock(f), role), rng
            )
            for f in parts
        ]
    )


def _groups(
    config: Config,
    masking: MaskingRound,
    context: GraphContext,
    wanted: int,
    rng: np.random.Generator,
) -> list[list[TrainingExample]]:
    """A few hidden links of one firm with their negatives, which all share a stem."""
    drawn = {role: _drawn(masking, context, role, rng) for role in SUPPLY.roles}
    sets = []
    for firm in masking.query_firms.tolist():
        links = [
            (role, partner)
            for role, part in drawn.items()
            for partner in part.candidates[(part.firms == firm) & part.labels].tolist()
        ]
        links = [links[i] for i in rng.permutation(len(links))]
        sets += [
            (firm, links[i : i + LINKS_PER_FIRM]) for i in range(0, len(links), LINKS_PER_FIRM)
        ]
    rows: list[tuple[int, int, int, Role, bool]] = []
    for group, chosen in enumerate(rng.permutation(len(sets))[:wanted]):
        firm, links = sets[chosen]
        for role, partner in links:
            rows.append((group, firm, partner, role, True))
            part = drawn[role]
            # These were drawn mostly from the top of the ranker's list. Their weights undo that.
            if (pool := (part.firms == firm) & ~part.labels).any():
                others = part.candidates[pool]
                rows.append(
                    (group, firm, rng.choice(others, p=_shares(part.weights[pool])), role, False)
                )
                if rng.random() < HARD and not config.plain:
                    rows.append((group, firm, rng.choice(others), role, False))
            two_way = masking.whole.known[role.opposite][firm, partner]
            if rng.random() < REVERSED and not (config.plain or two_way):
                rows.append((group, firm, partner, role.opposite, False))
    groups: list[list[TrainingExample]] = [[] for _ in sets[:wanted]]
    with_token = rng.random(len(groups)) >= WITHOUT_PAIR_TOKEN
    for role, token in ((role, token) for role in SUPPLY.roles for token in (True, False)):
        alike = [row for row in rows if row[3] is role and with_token[row[0]] == token]
        asked = np.array([row[1:3] for row in alike], np.int64).reshape(-1, 2)
        for row, prompt in zip(alike, context.pair_prompts(asked, role, token), strict=True):
            groups[row[0]].append(TrainingExample(prompt, row[4]))
    return groups


def _thinned(examples: Examples, size: float, rng: np.random.Generator) -> Examples:
    """A third each: links, non-links as drawn, and non-links as a balanced test meets them."""
    others = ~examples.labels
    kinds = (examples.labels, others, others * examples.balanced_weights)
    chances = np.minimum(size / 3 * np.sum([_shares(kind) for kind in kinds], axis=0), 1)
    kept = rng.random(len(chances)) < chances
    firms, candidates, labels, weights, balanced = (column[kept] for column in examples)
    return Examples(firms, candidates, labels, weights / chances[kept], balanced / chances[kept])


def _shares(amounts: np.ndarray) -> Floats:
    return amounts.astype(np.float64) / max(amounts.sum(dtype=np.float64), 1e-9)
