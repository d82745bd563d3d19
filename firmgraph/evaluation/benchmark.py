"""Hold out firms, train every model on the rest, and measure them side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from firmgraph.domain.models import MIN_LINKS, TRAINED_MODELS
from firmgraph.domain.relations import Relation
from firmgraph.domain.requests import Benchmark
from firmgraph.errors import ModelError
from firmgraph.evaluation import curves, metrics, transfer
from firmgraph.evaluation.evaluation_set import BALANCED, EvaluationSet
from firmgraph.evaluation.output import BenchmarkOutput
from firmgraph.evaluation.splits import NEGATIVES_PER_LINK, Split
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.baselines.link_rules import AllYes, Popularity, TextCosine
from firmgraph.models.core.scorer import Scorer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.graph_llm import industries
from firmgraph.models.graph_llm.model import GraphLanguageModel
from firmgraph.models.saved import scorer_class
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.models.zero_shot.factory import language_judge
from firmgraph.names.mentions import mask_names
from firmgraph.runtime.progress import progress

RULES = (TextCosine, Popularity, AllYes)
# A model's answers in one trial, by the kind of question.
Answers = dict[str, pd.DataFrame]


def run(
    plan: Benchmark,
    snapshot: Snapshot,
    encoder: Encoder,
    language_model: Callable[[], LanguageModel],
) -> BenchmarkOutput:
    """A result for each model, with or without industry, and metric."""
    evaluations = _evaluation_sets(plan, snapshot)
    firms = snapshot.firms if plan.keep_names else mask_names(snapshot.firms)
    variants = {"without": [replace(firm, industry="") for firm in firms]}
    if any(firm.industry for firm in firms):
        variants = {"with": list(firms)} | variants
    similarity = {
        industry: SimilarityIndex.build(firms, encoder) for industry, firms in variants.items()
    }
    answers: Any = defaultdict(lambda: defaultdict(list))
    work = list(product(variants, evaluations))
    for industry, evaluation in progress(f"Benchmarking {plan.relation}", work, unit="split"):
        seen = replace(evaluation.split.seen, firms=variants[industry])
        for name, tables in _answers(plan, evaluation, seen, similarity[industry], language_model):
            for kind, table in tables.items():
                answers[name, industry][kind].append(table)
    bootstrap = metrics.Bootstrap(np.concatenate([evaluation.firms for evaluation in evaluations]))
    joined = {key: {k: pd.concat(p) for k, p in parts.items()} for key, parts in answers.items()}
    outcome = BenchmarkOutput()
    for (name, industry), tables in joined.items():
        if industry == next(iter(variants)):
            _add_details(outcome, name, tables, snapshot)
    outcome.results += [
        {"model": name, "industry": industry, "metric": metric, **metrics.summary(values), "n": n}
        for (name, industry), parts in joined.items()
        for metric, values, n in _measure(bootstrap, parts)
    ]
    return outcome


def link_models(relation: Relation) -> list[type[Scorer]]:
    """The registered models that a benchmark of this relation measures, then the baselines."""
    models = [
        scorer_class(spec.scorer)
        for spec in TRAINED_MODELS.values()
        if spec.benchmarked and relation in spec.relations
    ]
    if relation is Relation.COMPETITOR:
        models.append(transfer.TextOnlyBaseline)
    return [*models, *RULES]


def _add_details(
    outcome: BenchmarkOutput, model: str, answers: Answers, snapshot: Snapshot
) -> None:
    pairs = answers["pairs"][answers["pairs"]["test"].isin(BALANCED)]
    found = [curves.precision_recall(pairs["label"], pairs["score"], pairs["weight"])]
    if (top := answers.get("top")) is not None:
        found.append(curves.recall_at_k(answers["ranks"]))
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


def _evaluation_sets(plan: Benchmark, snapshot: Snapshot) -> list[EvaluationSet]:
    relation = taught = plan.relation
    splits = [Split.of(relation, snapshot, fold) for fold in range(plan.splits)]
    if plan.has_no_examples:
        splits, taught = [transfer.ZeroShotSplit.holding_out_all(snapshot)], Relation.SUPPLY
    kept = min(len(split.seen.links[taught]) for split in splits)
    links = len(snapshot.links[relation])
    if kept < MIN_LINKS or all(len(split.seen.links[relation]) == links for split in splits):
        raise ModelError(
            f"The graph's {links} {relation} links are too few for a benchmark, which needs "
            f"{MIN_LINKS} {taught} links to train on and others to hold out."
        )
    negatives = 1 if plan.graph_llm or plan.zero_shot else NEGATIVES_PER_LINK
    firms = plan.limit and -(-plan.limit // len(splits))
    return [EvaluationSet.set_up(split, negatives, firms) for split in splits]


def _answers(
    plan: Benchmark,
    evaluation: EvaluationSet,
    seen: Snapshot,
    similarity: SimilarityIndex,
    language_model: Callable[[], LanguageModel],
) -> Iterator[tuple[str, Answers]]:
    """The language models go first, so that a fault in their settings shows at once."""
    for way in plan.zero_shot:
        judge = language_judge(language_model(), replace(way, reasons=False), plan.relation, seen)
        yield (
            f"{judge.name} {judge.mode} {way.language}",
            {"pairs": evaluation.balanced.judged(judge)},
        )
    if plan.graph_llm:
        from firmgraph.evaluation.ablations import ablations

        fitted = GraphLanguageModel.train(plan.relation, seen, similarity, plan.graph_llm)
        full = GraphLanguageModel(fitted, seen, similarity)
        yield full.name, {"pairs": evaluation.judged(full), **evaluation.ranked(full)}
        yield from _industries(evaluation, full)
        for name, ablated in ablations(full) if plan.ablations else ():
            yield name, {"pairs": evaluation.balanced.judged(ablated)}
    for model in transfer.ZERO_SHOT_MODELS if plan.has_no_examples else link_models(plan.relation):
        scorer = model(model.train(plan.relation, seen, similarity), seen, similarity)
        answers = {"pairs": evaluation.judged(scorer), **evaluation.ranked(scorer)}
        if not plan.has_no_examples:
            later = replace(evaluation.split.half_seen, firms=seen.firms)
            answers["half_known"] = evaluation.ranked(model(scorer.fitted, later, similarity))[
                "ranks"
            ]
        yield model.name, answers


def _industries(
    evaluation: EvaluationSet, model: GraphLanguageModel
) -> Iterator[tuple[str, Answers]]:
    """The industry of each new firm, beside the vote of similar profiles alone."""
    true = np.array([firm.industry for firm in model.snapshot.firms])
    firms = evaluation.firms[true[evaluation.firms] != ""]
    if len(firms) and model.relation is Relation.SUPPLY:
        names, shares = industries.neighbour_votes(model.similarity, firms)
        voted = names[range(len(firms)), shares.argmax(axis=1)]
        chosen = model.predict_industries(firms).set_index("firm")["industry"].reindex(firms)
        for name, said in ((model.name, chosen.to_numpy()), (TextCosine.name, voted)):
            yield name, {"industries": pd.DataFrame({"firm": firms, "right": said == true[firms]})}


def _measure(
    bootstrap: metrics.Bootstrap, answers: Answers
) -> Iterator[tuple[str, metrics.Values, int]]:
    """Each metric with the number of links, or of candidates, that it rests on."""
    if (ranks := answers.get("ranks")) is not None:
        for name, values in metrics.ranking(bootstrap, ranks):
            yield name, values, len(ranks)
    if len(ranks := answers.get("half_known", pd.DataFrame())):
        name, values = next(metrics.ranking(bootstrap, ranks))
        yield f"{name}_half_known", values, len(ranks)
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
