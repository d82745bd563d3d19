"""Hold out firms, train every model on the rest, and measure them side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from firmgraph.domain import Relation
from firmgraph.errors import ModelError
from firmgraph.evaluation import curves, metrics, transfer
from firmgraph.evaluation.outcome import Outcome
from firmgraph.evaluation.splits import NEGATIVES_PER_LINK, Split
from firmgraph.evaluation.trial import BALANCED, Trial
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.baselines import AllYes, Popularity, TextCosine
from firmgraph.models.catalogue import LINK_MODELS
from firmgraph.models.encoder import Encoder
from firmgraph.models.graph_llm import industries
from firmgraph.models.graph_llm.model import GraphLanguage
from firmgraph.models.likeness import Likeness
from firmgraph.models.mentions import mask_names
from firmgraph.models.ranker.model import FEWEST_LINKS
from firmgraph.models.scorer import Scorer
from firmgraph.models.snapshot import Snapshot
from firmgraph.models.zero_shot.choice import language_judge
from firmgraph.progress import progress
from firmgraph.requests import Benchmark

RULES = (TextCosine, Popularity, AllYes)
CONTENDERS: dict[Relation, tuple[type[Scorer], ...]] = {
    Relation.SUPPLY: (*LINK_MODELS, *RULES),
    Relation.COMPETITOR: (*LINK_MODELS, transfer.WithoutExamples, *RULES),
}

# A model's answers in one trial, by the kind of question.
Answers = dict[str, pd.DataFrame]


def run(
    plan: Benchmark,
    snapshot: Snapshot,
    encoder: Encoder,
    language_model: Callable[[], LanguageModel],
) -> Outcome:
    """A result for each model, with or without industry, and metric."""
    trials = _trials(plan, snapshot)
    firms = snapshot.firms if plan.keep_names else mask_names(snapshot.firms)
    variants = {"without": [replace(firm, industry="") for firm in firms]}
    if any(firm.industry for firm in firms):
        variants = {"with": list(firms)} | variants
    likeness = {industry: Likeness.build(firms, encoder) for industry, firms in variants.items()}
    answers: Any = defaultdict(lambda: defaultdict(list))
    work = list(product(variants, trials))
    for industry, trial in progress(f"Benchmarking {plan.relation}", work, unit="split"):
        seen = replace(trial.split.seen, firms=variants[industry])
        for name, tables in _answers(plan, trial, seen, likeness[industry], language_model):
            for kind, table in tables.items():
                answers[name, industry][kind].append(table)
    bootstrap = metrics.Bootstrap(np.concatenate([trial.firms for trial in trials]))
    joined = {key: {k: pd.concat(p) for k, p in parts.items()} for key, parts in answers.items()}
    outcome = Outcome()
    for (name, industry), tables in joined.items():
        if industry == next(iter(variants)):
            _add_details(outcome, name, tables, snapshot)
    outcome.results += [
        {"model": name, "industry": industry, "metric": metric, **metrics.summary(values), "n": n}
        for (name, industry), parts in joined.items()
        for metric, values, n in _measure(bootstrap, parts)
    ]
    return outcome


def _add_details(outcome: Outcome, model: str, answers: Answers, snapshot: Snapshot) -> None:
    pairs = answers["pairs"][answers["pairs"]["test"].isin(BALANCED)]
    found = [curves.precision_recall(pairs["label"], pairs["score"], pairs["weight"])]
    if (top := answers.get("top")) is not None:
        found.append(curves.recall_at_k(answers["places"]))
        found.append(curves.calibration(top["label"], top["probability"]))
    outcome.curves.append(pd.concat(found).assign(model=model))
    # Each link with its first non-link.
    kept = pairs[pairs["label"] | pairs["label"].shift(fill_value=False)].drop_duplicates(
        ["a", "b"]
    )
    said = {
        "answer": np.where(kept["yes"], "yes", "no"),
        "gold_answer": np.where(kept["label"], "yes", "no"),
        "probability": kept["probability"].to_numpy(),
        "stratum": kept["test"].to_numpy(),
    }
    outcome.add_answers(model, snapshot, kept[["a", "b"]].to_numpy(), pd.DataFrame(said))


def _trials(plan: Benchmark, snapshot: Snapshot) -> list[Trial]:
    relation = taught = plan.relation
    splits = [Split.of(relation, snapshot, fold) for fold in range(plan.splits)]
    if plan.has_no_examples:
        splits, taught = [transfer.NoExamples.holding_out_all(snapshot)], Relation.SUPPLY
    kept = min(len(split.seen.links[taught]) for split in splits)
    links = len(snapshot.links[relation])
    if kept < FEWEST_LINKS or all(len(split.seen.links[relation]) == links for split in splits):
        raise ModelError(
            f"The graph's {links} {relation} links are too few for a benchmark, which needs "
            f"{FEWEST_LINKS} {taught} links to train on and others to hold out."
        )
    negatives = 1 if plan.graph_llm or plan.zero_shot else NEGATIVES_PER_LINK
    firms = plan.limit and -(-plan.limit // len(splits))
    return [Trial.set_up(split, negatives, firms) for split in splits]


def _answers(
    plan: Benchmark,
    trial: Trial,
    seen: Snapshot,
    likeness: Likeness,
    language_model: Callable[[], LanguageModel],
) -> Iterator[tuple[str, Answers]]:
    """The language models go first, so that a fault in their settings shows at once."""
    for way in plan.zero_shot:
        judge = language_judge(language_model(), replace(way, reasons=False), plan.relation, seen)
        yield f"{judge.name} {judge.mode} {way.language}", {"pairs": trial.balanced.judged(judge)}
    if plan.graph_llm:
        from firmgraph.evaluation.ablations import ablations

        trained = GraphLanguage.train(plan.relation, seen, likeness, plan.graph_llm)
        full = GraphLanguage(trained, seen, likeness)
        yield full.name, {"pairs": trial.judged(full), **trial.ranked(full)}
        yield from _industries(trial, full)
        for name, ablated in ablations(full) if plan.ablations else ():
            yield name, {"pairs": trial.balanced.judged(ablated)}
    for model in transfer.CONTENDERS if plan.has_no_examples else CONTENDERS[plan.relation]:
        scorer = model(model.train(plan.relation, seen, likeness), seen, likeness)
        answers = {"pairs": trial.judged(scorer), **trial.ranked(scorer)}
        if not plan.has_no_examples:
            later = replace(trial.split.half_seen, firms=seen.firms)
            answers["half_known"] = trial.ranked(model(scorer.trained, later, likeness))["places"]
        yield model.name, answers


def _industries(trial: Trial, model: GraphLanguage) -> Iterator[tuple[str, Answers]]:
    """The industry of each new firm, beside the vote of similar profiles alone."""
    true = np.array([firm.industry for firm in model.snapshot.firms])
    firms = trial.firms[true[trial.firms] != ""]
    if len(firms) and model.relation is Relation.SUPPLY:
        names, shares = industries.shortlists(model.likeness, firms)
        voted = names[range(len(firms)), shares.argmax(axis=1)]
        chosen = industries.predicted(model, firms).set_index("firm")["industry"].reindex(firms)
        for name, said in ((model.name, chosen.to_numpy()), (TextCosine.name, voted)):
            yield name, {"industries": pd.DataFrame({"firm": firms, "right": said == true[firms]})}


def _measure(
    bootstrap: metrics.Bootstrap, answers: Answers
) -> Iterator[tuple[str, metrics.Values, int]]:
    """Each metric with the number of links, or of candidates, that it rests on."""
    if (places := answers.get("places")) is not None:
        for name, values in metrics.ranking(bootstrap, places):
            yield name, values, len(places)
    if len(places := answers.get("half_known", pd.DataFrame())):
        name, values = next(metrics.ranking(bootstrap, places))
        yield f"{name}_half_known", values, len(places)
    pairs = answers["pairs"]
    for test in (*BALANCED, "degree_matched", "same_industry", "reversed"):
        table = pairs[pairs["test"] == test]
        if not (links := int(table["label"].sum())):
            continue
        if test == "reversed":
            yield "direction_accuracy", metrics.direction(bootstrap, table), links
            continue
        if test in BALANCED:
            for name, values in metrics.classification(bootstrap, table):
                yield f"{name}_{test}", values, links
        yield f"auc_{test}", metrics.auc(bootstrap, table), links
    if (top := answers.get("top")) is not None:
        for name, values in metrics.calibration(bootstrap, top):
            yield name, values, len(top)
    if (named := answers.get("industries")) is not None:
        yield "industry_accuracy", bootstrap.mean(named, named["right"]), len(named)
