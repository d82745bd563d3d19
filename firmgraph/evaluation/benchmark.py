"""Hold out firms, train every model on the rest, and measure them side by side."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from firmgraph.domain.firms import Firm
from firmgraph.domain.models import MIN_LINKS, TRAINED_MODELS
from firmgraph.domain.relations import Relation
from firmgraph.domain.requests import Benchmark
from firmgraph.errors import ModelError
from firmgraph.evaluation import curves, metrics, transfer
from firmgraph.evaluation.evaluation_set import BALANCED_TESTS, EvaluationSet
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

RULE_BASELINES = (TextCosine, Popularity, AllYes)
# A model's answers on one split, by kind: "pairs", "ranks", "top", "half_known" or "industries".
Answers = dict[str, pd.DataFrame]


def run(
    request: Benchmark,
    snapshot: Snapshot,
    encoder: Encoder,
    language_model: Callable[[], LanguageModel],
) -> BenchmarkOutput:
    """Measure every model, with the firms' industries if there are any, and without them."""
    evaluations = _evaluation_sets(request, snapshot)
    variants = _industry_variants(
        snapshot.firms if request.keep_names else mask_names(snapshot.firms)
    )
    similarity = {
        industry: SimilarityIndex.build(firms, encoder) for industry, firms in variants.items()
    }

    # By model and industry variant, the answers on each split.
    split_answers: dict[tuple[str, str], dict[str, list[pd.DataFrame]]] = defaultdict(
        lambda: defaultdict(list)
    )
    trials = list(product(variants, evaluations))
    for industry, evaluation in progress(f"Benchmarking {request.relation}", trials, unit="split"):
        seen = replace(evaluation.split.seen, firms=variants[industry])
        for name, answers in _model_answers(
            request, evaluation, seen, similarity[industry], language_model
        ):
            for kind, table in answers.items():
                split_answers[name, industry][kind].append(table)

    bootstrap = metrics.Bootstrap(np.concatenate([evaluation.firms for evaluation in evaluations]))
    main_variant = next(iter(variants))
    output = BenchmarkOutput()
    for (name, industry), tables_by_kind in split_answers.items():
        pooled = {kind: pd.concat(tables) for kind, tables in tables_by_kind.items()}
        if industry == main_variant:
            _add_details(output, name, pooled, snapshot)
        output.results += [
            {
                "model": name,
                "industry": industry,
                "metric": metric,
                **metrics.summary(values),
                "n": n,
            }
            for metric, values, n in _measure(bootstrap, pooled)
        ]
    return output


def link_models(relation: Relation) -> list[type[Scorer]]:
    """The registered models that a benchmark of this relation measures, then the baselines."""
    models = [
        scorer_class(spec.scorer)
        for spec in TRAINED_MODELS.values()
        if spec.benchmarked and relation in spec.relations
    ]
    if relation is Relation.COMPETITOR:
        models.append(transfer.TextOnlyBaseline)
    return [*models, *RULE_BASELINES]


def _industry_variants(firms: Sequence[Firm]) -> dict[str, list[Firm]]:
    """The firms "with" their industries, if any has one, and "without" them."""
    variants = {}
    if any(firm.industry for firm in firms):
        variants["with"] = list(firms)
    variants["without"] = [replace(firm, industry="") for firm in firms]
    return variants


def _add_details(output: BenchmarkOutput, model: str, answers: Answers, snapshot: Snapshot) -> None:
    """Add a model's curves, and a sample of its answers on the balanced tests, to the output."""
    pairs = answers["pairs"][answers["pairs"]["test"].isin(BALANCED_TESTS)]
    points = [curves.precision_recall(pairs["label"], pairs["score"], pairs["weight"])]
    if (top := answers.get("top")) is not None:
        points.append(curves.recall_at_k(answers["ranks"]))
        points.append(curves.calibration(top["label"], top["probability"]))
    output.curves.append(pd.concat(points).assign(model=model))

    is_first_negative = pairs["label"].shift(fill_value=False)
    sample = pairs[pairs["label"] | is_first_negative].drop_duplicates(["a", "b"])
    columns = {
        "answer": np.where(sample["yes"], "yes", "no"),
        "gold_answer": np.where(sample["label"], "yes", "no"),
        "probability": sample["probability"].to_numpy(),
        "stratum": sample["test"].to_numpy(),
    }
    output.add_answers(model, snapshot, sample[["a", "b"]].to_numpy(), pd.DataFrame(columns))


def _evaluation_sets(request: Benchmark, snapshot: Snapshot) -> list[EvaluationSet]:
    """One set for each split. Raises a ModelError if the graph has too few links."""
    relation = training_relation = request.relation
    splits = [Split.for_fold(relation, snapshot, fold) for fold in range(request.splits)]
    if request.is_zero_shot_transfer:
        splits = [transfer.ZeroShotSplit.holding_out_all(snapshot)]
        training_relation = Relation.SUPPLY
    training_links = min(len(split.seen.links[training_relation]) for split in splits)
    links = len(snapshot.links[relation])
    nothing_held_out = all(len(split.seen.links[relation]) == links for split in splits)
    if training_links < MIN_LINKS or nothing_held_out:
        raise ModelError(
            f"The graph's {links} {relation} links are too few for a benchmark, which needs "
            f"{MIN_LINKS} {training_relation} links to train on and others to hold out."
        )
    negatives = 1 if request.graph_llm or request.zero_shot else NEGATIVES_PER_LINK
    firms_per_split = math.ceil(request.limit / len(splits)) if request.limit else None
    return [EvaluationSet.from_split(split, negatives, firms_per_split) for split in splits]


def _model_answers(
    request: Benchmark,
    evaluation: EvaluationSet,
    seen: Snapshot,
    similarity: SimilarityIndex,
    language_model: Callable[[], LanguageModel],
) -> Iterator[tuple[str, Answers]]:
    """Train each model on one split, and yield its name and answers.

    The language models go first, so that a fault in their settings shows at once.
    """
    for options in request.zero_shot:
        judge = language_judge(
            language_model(), replace(options, reasons=False), request.relation, seen
        )
        name = f"{judge.name} {judge.mode} {options.language}"
        yield name, {"pairs": evaluation.balanced.score_pairs(judge)}
    if request.graph_llm:
        from firmgraph.evaluation.ablations import ablations

        fitted = GraphLanguageModel.train(request.relation, seen, similarity, request.graph_llm)
        full = GraphLanguageModel(fitted, seen, similarity)
        yield full.name, {"pairs": evaluation.score_pairs(full), **evaluation.rank_candidates(full)}
        yield from _industry_answers(evaluation, full)
        if request.ablations:
            for name, ablated in ablations(full):
                yield name, {"pairs": evaluation.balanced.score_pairs(ablated)}
    models = (
        transfer.ZERO_SHOT_MODELS
        if request.is_zero_shot_transfer
        else link_models(request.relation)
    )
    for model in models:
        scorer = model(model.train(request.relation, seen, similarity), seen, similarity)
        answers = {"pairs": evaluation.score_pairs(scorer), **evaluation.rank_candidates(scorer)}
        if not request.is_zero_shot_transfer:
            half_known = replace(evaluation.split.half_known, firms=seen.firms)
            half_known_scorer = model(scorer.fitted, half_known, similarity)
            answers["half_known"] = evaluation.rank_candidates(half_known_scorer)["ranks"]
        yield model.name, answers


def _industry_answers(
    evaluation: EvaluationSet, model: GraphLanguageModel
) -> Iterator[tuple[str, Answers]]:
    """Yield whether the model, and a vote of similar firms alone, get test firms' industries."""
    true_industries = np.array([firm.industry for firm in model.snapshot.firms])
    firms = evaluation.firms[true_industries[evaluation.firms] != ""]
    if len(firms) and model.relation is Relation.SUPPLY:
        names, shares = industries.neighbour_votes(model.similarity, firms)
        by_vote = names[range(len(firms)), shares.argmax(axis=1)]
        by_model = model.predict_industries(firms).set_index("firm")["industry"].reindex(firms)
        for name, predicted in ((model.name, by_model.to_numpy()), (TextCosine.name, by_vote)):
            correct = predicted == true_industries[firms]
            yield name, {"industries": pd.DataFrame({"firm": firms, "correct": correct})}


def _measure(
    bootstrap: metrics.Bootstrap, answers: Answers
) -> Iterator[tuple[str, metrics.Values, int]]:
    """Yield each metric's name and values, and how many links or candidates it rests on."""
    if (ranks := answers.get("ranks")) is not None:
        for name, values in metrics.ranking(bootstrap, ranks):
            yield name, values, len(ranks)
    half_known_ranks = answers.get("half_known")
    if half_known_ranks is not None and len(half_known_ranks):
        # Only recall, which comes first.
        name, values = next(metrics.ranking(bootstrap, half_known_ranks))
        yield f"{name}_half_known", values, len(half_known_ranks)
    pairs = answers["pairs"]
    for test in (*BALANCED_TESTS, "degree_matched", "same_industry", "reversed"):
        table = pairs[pairs["test"] == test]
        links = int(table["label"].sum())
        if not links:
            continue
        if test == "reversed":
            yield "direction_accuracy", metrics.direction(bootstrap, table), links
            continue
        if test in BALANCED_TESTS:
            for name, values in metrics.classification(bootstrap, table):
                yield f"{name}_{test}", values, links
        yield f"auc_{test}", metrics.auc(bootstrap, table), links
    if (top := answers.get("top")) is not None:
        for name, values in metrics.calibration(bootstrap, top):
            yield name, values, len(top)
    if (guesses := answers.get("industries")) is not None:
        yield "industry_accuracy", bootstrap.mean(guesses, guesses["correct"]), len(guesses)
