"""Hold out links, train every model on the rest, and measure them side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from firmgraph.domain.models import TRAINED_MODELS, GraphLLM
from firmgraph.domain.relations import Relation
from firmgraph.domain.requests import Benchmark
from firmgraph.evaluation import curves, metrics
from firmgraph.evaluation.evaluation_set import BALANCED_TESTS, EvaluationSet
from firmgraph.evaluation.external_scores import read_scores
from firmgraph.evaluation.lineup import choose_entrants
from firmgraph.evaluation.link_metrics import Answers, measure
from firmgraph.evaluation.output import BenchmarkOutput
from firmgraph.evaluation.plan import Plan
from firmgraph.evaluation.reranking import RerankerBenchmark
from firmgraph.evaluation.split_files import SplitFiles
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.baselines.link_rules import TextCosine
from firmgraph.models.core.scorer import Scorer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.graph_llm import industries
from firmgraph.models.graph_llm.model import GraphLanguageModel
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.saved import class_to_train
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.models.zero_shot.factory import language_judge
from firmgraph.runtime.progress import progress


def run(
    request: Benchmark, plan: Plan, encoder: Encoder, language_model: Callable[[], LanguageModel]
) -> BenchmarkOutput:
    """Measure every model on each of the plan's splits and industry variants."""
    # First, so that a fault in a file shows at once.
    external = list(_external_answers(request, plan))
    splits = [evaluation.split for evaluation in plan.evaluations]
    entrants, notes = choose_entrants(request, [split.seen for split in splits])
    output = BenchmarkOutput(notes=[*filter(None, (split.note() for split in splits)), *notes])
    if request.graph_llm and not class_to_train(GraphLLM.name, request.relation, splits[0].seen):
        needed = TRAINED_MODELS[GraphLLM.name].min_links
        output.notes.append(f"{GraphLLM.name} is left out: it needs {needed} links to train on.")
        request = replace(request, graph_llm=None, ablations=False)
    reranking = RerankerBenchmark(plan, language_model()) if request.reranks else None
    similarities = {
        industry: SimilarityIndex.build(firms, encoder) for industry, firms in plan.variants.items()
    }

    # By model and industry variant, the answers on each split.
    gathered: dict[tuple[str, str], list[Answers]] = defaultdict(list)
    trials = list(product(plan.variants, plan.evaluations))
    label = f"Benchmarking {request.relation}"
    for industry, evaluation in progress(label, trials, unit="split"):
        seen = replace(evaluation.split.seen, firms=plan.variants[industry])
        similarity = similarities[industry]
        for name, answers in _llm_answers(request, evaluation, seen, similarity, language_model):
            gathered[name, industry].append(answers)
        for entrant in entrants:
            scorer = entrant.train(request, seen, similarity)
            answers = _scorer_answers(request, evaluation, scorer, entrant.sees_links)
            gathered[entrant.name, industry].append(answers)
            if reranking and isinstance(scorer, Ranker) and entrant.sees_links:
                for name, answers in reranking.answers(evaluation, scorer):
                    gathered[name, industry].append(answers)
    output.notes += reranking.notes if reranking else []
    for name, answers in external:
        gathered[name, plan.main_variant].append(answers)

    bootstrap = metrics.Bootstrap(np.concatenate([each.firms for each in plan.evaluations]))
    for (name, industry), parts in progress("Resampling", gathered.items(), len(gathered), "model"):
        pooled = _pooled(parts)
        output.curves += [curve.assign(model=name, industry=industry) for curve in _curves(pooled)]
        # They are compared with other runs' answers, so have to be of the usual kind.
        if industry == plan.main_variant and "pairs" in pooled and not request.is_special_split:
            _add_answers(output, name, pooled["pairs"], splits[0].full)
        output.results += [
            {
                "model": name,
                "industry": industry,
                "metric": metric,
                **metrics.summary(values),
                "n": n,
            }
            for metric, values, n in measure(bootstrap, pooled)
        ]
    return output


def _pooled(parts: Sequence[Answers]) -> Answers:
    kinds = dict.fromkeys(kind for part in parts for kind in part)
    tables = {kind: [part[kind] for part in parts if len(part.get(kind, ()))] for kind in kinds}
    return {kind: pd.concat(found, ignore_index=True) for kind, found in tables.items() if found}


def _curves(answers: Answers) -> Iterator[pd.DataFrame]:
    if (pairs := answers.get("pairs")) is not None:
        pairs = pairs[pairs["test"].isin(BALANCED_TESTS)]
        yield curves.precision_recall(pairs["label"], pairs["score"], pairs["weight"])
    if (ranks := answers.get("ranks")) is not None:
        yield curves.recall_at_k(ranks)
    if (top := answers.get("top")) is not None:
        yield curves.calibration(top["label"], top["probability"])


def _add_answers(
    output: BenchmarkOutput, model: str, pairs: pd.DataFrame, snapshot: Snapshot
) -> None:
    """Add a sample of a model's answers on the balanced tests to the output."""
    pairs = pairs[pairs["test"].isin(BALANCED_TESTS)]
    is_first_negative = pairs["label"].shift(fill_value=False)
    sample = pairs[pairs["label"] | is_first_negative].drop_duplicates(["a", "b"])
    columns = {
        "answer": np.where(sample["yes"], "yes", "no"),
        "gold_answer": np.where(sample["label"], "yes", "no"),
        "probability": sample["probability"].to_numpy(),
        "stratum": sample["test"].to_numpy(),
    }
    output.add_answers(model, snapshot, sample[["a", "b"]].to_numpy(), pd.DataFrame(columns))


def _external_answers(request: Benchmark, plan: Plan) -> Iterator[tuple[str, Answers]]:
    """Yield the name of each file of scores, with its ranks on one split after another."""
    for file in map(Path, request.predictions):
        scores = read_scores(file, SplitFiles.of_plan(plan, request.keep_names))
        for evaluation, score_all in zip(plan.evaluations, scores, strict=True):
            yield file.name, {"ranks": evaluation.rank_links(score_all, evaluation.split.seen)}


def _scorer_answers(
    request: Benchmark, evaluation: EvaluationSet, scorer: Scorer, sees_links: bool
) -> Answers:
    split = evaluation.split
    if request.until:
        return {"ranks": evaluation.rank_links(scorer.score_all, split.seen)}
    answers = {"pairs": evaluation.score_pairs(scorer), **evaluation.rank_candidates(scorer)}
    # Any other benchmark is about a lack of links, which revealing some would undo.
    if not (request.is_special_split or request.is_zero_shot_transfer):
        half_known = replace(split.half_known, firms=scorer.snapshot.firms)
        if sees_links:
            scorer = scorer.applied_to(half_known, scorer.similarity)
        answers["half_known"] = evaluation.rank_links(scorer.score_all, half_known)
    return answers


def _llm_answers(
    request: Benchmark,
    evaluation: EvaluationSet,
    seen: Snapshot,
    similarity: SimilarityIndex,
    language_model: Callable[[], LanguageModel],
) -> Iterator[tuple[str, Answers]]:
    """Yield each language model's name and answers on one split.

    They go before the other models, so that a fault in their settings shows at once.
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
