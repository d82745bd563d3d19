"""Hold out firms, train every model on the rest, and measure them side by side."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from firmgraph.domain import Relation
from firmgraph.errors import ModelError
from firmgraph.evaluation import metrics
from firmgraph.evaluation.splits import Split
from firmgraph.evaluation.trial import Trial
from firmgraph.models.baselines import AllYes, Popularity, TextCosine
from firmgraph.models.catalogue import LINK_MODELS
from firmgraph.models.encoder import Encoder
from firmgraph.models.likeness import Likeness
from firmgraph.models.mentions import mask_names
from firmgraph.models.ranker.model import FEWEST_LINKS
from firmgraph.models.scorer import Scorer
from firmgraph.models.snapshot import Snapshot
from firmgraph.progress import progress

CONTENDERS: tuple[type[Scorer], ...] = (*LINK_MODELS, TextCosine, Popularity, AllYes)


def run(
    relation: Relation, snapshot: Snapshot, encoder: Encoder, splits: int, keep_names: bool
) -> list[dict[str, Any]]:
    """One row for each model, with or without industry, and metric."""
    trials = _trials(relation, snapshot, splits)
    firms = snapshot.firms if keep_names else mask_names(snapshot.firms)
    variants = {"without": [replace(firm, industry="") for firm in firms]}
    if any(firm.industry for firm in firms):
        variants = {"with": list(firms)} | variants
    likeness = {industry: Likeness.build(firms, encoder) for industry, firms in variants.items()}
    work = list(product(CONTENDERS, variants, trials))
    answers = defaultdict(list)
    for model, industry, trial in progress(f"Benchmarking {relation}", work, unit="model"):
        seen = replace(trial.split.seen, firms=variants[industry])
        scorer = model(model.train(relation, seen, likeness[industry]), seen, likeness[industry])
        answers[model.name, industry].append((trial.judged(scorer), *trial.ranked(scorer)))
    bootstrap = metrics.Bootstrap(np.concatenate([trial.firms for trial in trials]))
    return [
        {"model": name, "industry": industry, "metric": metric, **metrics.summary(values), "n": n}
        for (name, industry), parts in answers.items()
        for metric, values, n in _measure(bootstrap, *map(pd.concat, zip(*parts, strict=True)))
    ]


def _trials(relation: Relation, snapshot: Snapshot, splits: int) -> list[Trial]:
    chosen = [Split.of(relation, snapshot, fold) for fold in range(splits)]
    links = len(snapshot.links[relation])
    kept = min(len(split.seen.links[relation]) for split in chosen)
    if not FEWEST_LINKS <= kept < links:
        raise ModelError(
            f"The graph's {links} {relation} links are too few for a benchmark, which needs "
            f"{FEWEST_LINKS} to train on and others to hold out."
        )
    return [Trial.set_up(split) for split in chosen]


def _measure(
    bootstrap: metrics.Bootstrap, pairs: pd.DataFrame, places: pd.DataFrame, top: pd.DataFrame
) -> Iterator[tuple[str, metrics.Values, int]]:
    """Each metric with the number of links, or of candidates, that it rests on."""
    for name, values in metrics.ranking(bootstrap, places):
        yield name, values, len(places)
    for test in ("inductive", "fully_inductive", "degree_matched", "same_industry", "reversed"):
        table = pairs[pairs["test"] == test]
        if not (links := int(table["label"].sum())):
            continue
        if test == "reversed":
            yield "direction_accuracy", metrics.direction(bootstrap, table), links
        elif test.endswith("inductive"):
            for name, values in metrics.classification(bootstrap, table):
                yield f"{name}_{test}", values, links
        else:
            yield f"auc_{test}", metrics.auc(bootstrap, table), links
    for name, values in metrics.calibration(bootstrap, top):
        yield name, values, len(top)
