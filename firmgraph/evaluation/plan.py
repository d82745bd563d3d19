"""What a benchmark of supply or competitor links shows the models, and what it holds out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

import numpy as np

from firmgraph.domain.firms import Firm
from firmgraph.domain.models import MIN_LINKS
from firmgraph.domain.relations import Relation
from firmgraph.domain.requests import Benchmark
from firmgraph.domain.wording import counted
from firmgraph.errors import ModelError
from firmgraph.evaluation.evaluation_set import EvaluationSet
from firmgraph.evaluation.forecast import ForecastSplit
from firmgraph.evaluation.sectors import SectorSplit, assign_sectors
from firmgraph.evaluation.splits import NEGATIVES_PER_LINK, Split
from firmgraph.evaluation.transfer import ZeroShotSplit
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.text.encoder import Encoder
from firmgraph.names.mentions import mask_names


class Plan(NamedTuple):
    # One for each split.
    evaluations: list[EvaluationSet]
    # The firms as the models see them, "with" their industries or "without", the main one first.
    variants: dict[str, list[Firm]]

    @property
    def main_variant(self) -> str:
        return next(iter(self.variants))


def make_plan(request: Benchmark, snapshot: Snapshot, encoder: Encoder) -> Plan:
    """Raises a ModelError if the graph cannot be split as the request asks."""
    relation = request.relation
    splits: Sequence[Split]
    if request.until and request.through:
        days = map(date.fromisoformat, (request.until, request.through))
        splits = [ForecastSplit.between(relation, snapshot, *days)]
        snapshot = splits[0].full
    firms = list(snapshot.firms) if request.keep_names else _anonymised(snapshot.firms)
    if not request.until:
        splits = _firm_splits(request, replace(snapshot, firms=firms), encoder)
        _check_link_counts(request, splits)

    negatives = 1 if request.graph_llm or request.zero_shot else NEGATIVES_PER_LINK
    limit = math.ceil(request.limit / len(splits)) if request.limit else None
    evaluations = [
        EvaluationSet.from_split(split, 0 if request.until else negatives, limit)
        for split in splits
    ]
    return Plan(evaluations, _industry_variants(firms, request.industry))


def _anonymised(firms: Sequence[Firm]) -> list[Firm]:
    """The firms with no name in their profiles, and a random number in place of their own.

    A language model may remember who trades with whom. Its prompts still have to tell firms apart.
    """
    numbers = np.random.default_rng(0).permutation(len(firms)) + 1
    return [
        replace(firm, name=f"F{number:0{len(str(len(firms)))}}", aliases=(), identifiers=())
        for firm, number in zip(mask_names(firms), numbers, strict=True)
    ]


def _industry_variants(firms: list[Firm], wanted: str) -> dict[str, list[Firm]]:
    variants = {}
    if wanted != "without" and any(firm.industry for firm in firms):
        variants["with"] = firms
    if wanted != "with" or not variants:
        variants["without"] = [replace(firm, industry="") for firm in firms]
    return variants


def _firm_splits(request: Benchmark, snapshot: Snapshot, encoder: Encoder) -> Sequence[Split]:
    relation = request.relation
    if request.is_zero_shot_transfer:
        return [ZeroShotSplit.holding_out_all(snapshot)]
    if request.hold_out == "sectors":
        sectors = assign_sectors(snapshot.firms, encoder, request.splits)
        return [
            SectorSplit(relation, snapshot, sectors == number, request.links, number=number)
            for number in range(1, request.splits + 1)
        ]
    return [
        Split.for_fold(relation, snapshot, fold, request.links) for fold in range(request.splits)
    ]


def _check_link_counts(request: Benchmark, splits: Sequence[Split]) -> None:
    relation = request.relation
    links = splits[0].full.links[relation]
    stored = counted(len(links), f"{relation} link is", f"{relation} links are")
    too_few = f"The graph's {stored} too few for a benchmark"
    if not any(split.is_test[links].any() for split in splits):
        raise ModelError(f"{too_few}: no firm that is held out has one.")
    learned = Relation.SUPPLY if request.is_zero_shot_transfer else relation
    available = min(len(split.seen.links[learned]) for split in splits)
    if request.links is not None:
        if available < request.links:
            left = counted(available, f"{relation} link")
            raise ModelError(f"A split leaves only {left} to sample from.")
    elif available < MIN_LINKS and request.hold_out == "firms":
        raise ModelError(
            f"{too_few}, which needs {MIN_LINKS} {learned} links to train on, unless a number "
            "of links to sample is given."
        )
