"""Measures the typed model, the baselines and a language model on the same gold pairs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from firmgraph.domain.labels import FIELDS
from firmgraph.domain.models import ZeroShot
from firmgraph.domain.relations import Relation
from firmgraph.errors import ModelError
from firmgraph.evaluation import curves
from firmgraph.evaluation.collaboration import prediction_files
from firmgraph.evaluation.collaboration.comparison import compare, rows_to_swap
from firmgraph.evaluation.collaboration.folds import gold_with_folds, swap_pairs
from firmgraph.evaluation.collaboration.scoring import GoldMetrics, Measure
from firmgraph.evaluation.metrics import summary
from firmgraph.evaluation.output import BenchmarkOutput
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.baselines.pair_rules import PairRules
from firmgraph.models.core.labelled import LabelledSnapshot, label_pairs, labels_without_firms
from firmgraph.models.core.scorer import Scorer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.models.typed.model import Typed
from firmgraph.models.zero_shot.calibration_set import stable_order
from firmgraph.models.zero_shot.factory import language_judge
from firmgraph.names.mentions import mask_names
from firmgraph.runtime.progress import progress

RELATION = Relation.COLLABORATION
Results = list[dict[str, Any]]


class CollaborationBenchmark:
    """Cross-validation on the first `splits` folds of the gold. Details gather in `output`."""

    def __init__(
        self,
        snapshot: LabelledSnapshot,
        splits: int,
        keep_names: bool,
        limit: int | None,
        save_folder: Path | None,
    ) -> None:
        self._gold, self.gold_source = gold_with_folds(snapshot)
        in_test_folds = self._gold[self._gold["fold"] < splits]
        sampled_rows = stable_order(snapshot, label_pairs(in_test_folds))[:limit]
        self.test_gold = in_test_folds.iloc[np.sort(sampled_rows)]
        if not keep_names:
            snapshot = replace(snapshot, firms=mask_names(snapshot.firms))
        self._snapshot = snapshot
        self._keep_names = keep_names
        self._save_folder = save_folder
        self.output = BenchmarkOutput()
        self._metrics = GoldMetrics(self.test_gold)
        # The same pairs with some reversed, to measure how much a model depends on their order.
        self._swapped = rows_to_swap(self.test_gold)
        self._reordered_gold = swap_pairs(self.test_gold, self._swapped)

    def measure_trained_models(self, encoder: Encoder) -> Results:
        """The metrics of the typed model and the baselines, trained anew for each fold.

        No firm of a fold's pairs has a label or a link of any kind in that fold's training.
        """
        similarity = SimilarityIndex.build(self._snapshot.firms, encoder)
        rules = PairRules(similarity)
        answers = defaultdict(list)
        typed_reordered = []
        folds = list(self.test_gold.groupby("fold"))
        for fold, test in progress("Benchmarking collaboration", folds, unit="fold"):
            pairs = label_pairs(test)
            seen = self._snapshot.without_links_of(pairs.ravel())
            training = labels_without_firms(self._gold, pairs.ravel())
            if training["answer"].nunique() < 2:
                raise ModelError(f"Too few firms have labels: fold {fold} leaves none to train on.")
            typed = Typed(Typed.train(RELATION, seen, similarity), seen, similarity)
            fold_answers = {Typed.name: typed.judge(pairs)}
            reordered_pairs = label_pairs(self._reordered_gold.loc[test.index])
            typed_reordered.append(
                typed.judge_without_reasons(reordered_pairs).set_index(test.index)
            )
            fold_answers |= rules.answer(training, pairs, _train_supply_ranker(seen, similarity))
            for name, table in fold_answers.items():
                answers[name].append(table.set_index(test.index))
        results = []
        for name, parts in answers.items():
            reordered = pd.concat(typed_reordered).sort_index() if name == Typed.name else None
            results += self._record(name, pd.concat(parts).sort_index(), reordered)
        return results

    def measure_language_model(self, model: LanguageModel, variants: Sequence[ZeroShot]) -> Results:
        """The metrics of each mode and language. Later languages are compared with the first."""
        firms = self._snapshot.firms
        if not self._keep_names:
            firms = [replace(firm, name="", aliases=()) for firm in firms]
        seen = LabelledSnapshot.from_labels(
            replace(self._snapshot, firms=firms), self._gold.assign(annotated=True)
        )
        results: Results = []
        first_answers_by_mode: dict[str, pd.DataFrame] = {}
        for options in variants:
            judge = language_judge(model, replace(options, reasons=False), RELATION, seen)
            name = f"{judge.name} {judge.mode} {options.language}"
            answers = judge.judge(label_pairs(self.test_gold)).assign(language=options.language)
            results += self._record(name, answers, judge.judge(label_pairs(self._reordered_gold)))
            if judge.mode in first_answers_by_mode:
                first = first_answers_by_mode[judge.mode]
                none_swapped = np.zeros(len(answers), bool)
                measures = compare(self._metrics, first, answers, none_swapped)
                results += _result_rows(name, measures, "language.")
            else:
                first_answers_by_mode[judge.mode] = answers
        return results

    def _record(self, name: str, answers: pd.DataFrame, reordered: pd.DataFrame | None) -> Results:
        """Keep a model's answers and curves, and return its metrics.

        `reordered` has its answers to the reordered pairs, if it was asked about those.
        """
        self._add_details(name, answers.reset_index(drop=True))
        if self._save_folder:
            self._write_predictions(self._save_folder, name, answers)
        results = _result_rows(name, self._metrics.measure(answers))
        if reordered is not None and self._swapped.any():
            measures = compare(self._metrics, answers, reordered, self._swapped)
            results += _result_rows(name, measures, "order.")
        return results

    def _write_predictions(self, folder: Path, name: str, answers: pd.DataFrame) -> None:
        firms = self._snapshot.firms
        ids = [
            annotation_id or f"{firms[a].id} | {firms[b].id}"
            for annotation_id, a, b in self.test_gold[["annotation_id", "a", "b"]].to_numpy()
        ]
        file = folder / f"{name.replace(' ', '-')}.jsonl"
        prediction_files.write(file, name, self.test_gold.assign(id=ids), answers)

    def _add_details(self, name: str, answers: pd.DataFrame) -> None:
        gold = self.test_gold.reset_index(drop=True)
        predicted = answers.filter([*FIELDS, "probability", "reason", "language"])
        table = pd.concat([predicted, gold[FIELDS].add_prefix("gold_"), gold["stratum"]], axis=1)
        self.output.add_answers(name, self._snapshot, label_pairs(gold), table)
        if "probability" in predicted:
            labels = gold["answer"] == "yes"
            probabilities = predicted["probability"].fillna(0)
            points = [
                curves.precision_recall(labels, probabilities, None),
                curves.calibration(labels, probabilities),
            ]
            self.output.curves.append(pd.concat(points).assign(model=name))


def _train_supply_ranker(seen: Snapshot, similarity: SimilarityIndex) -> Scorer:
    """The supply ranker for the baselines, which sees no collaboration link or label."""
    links = {relation: pairs for relation, pairs in seen.links.items() if relation is not RELATION}
    unlabelled = Snapshot(seen.firms, links, periods=seen.periods)
    return Ranker(Ranker.train(Relation.SUPPLY, unlabelled, similarity), unlabelled, similarity)


def _result_rows(model: str, measures: Iterable[Measure], prefix: str = "") -> Results:
    return [
        {
            "model": model,
            "industry": "with",
            "metric": prefix + name,
            **summary(values),
            "n": int(n),
        }
        for name, values, n in measures
    ]
