"""The typed model, the baselines and a language model on the same gold pairs."""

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
from firmgraph.evaluation.collaboration.comparison import compare, to_swap
from firmgraph.evaluation.collaboration.folds import gold_of, swapped_where
from firmgraph.evaluation.collaboration.scoring import GoldMetrics, Measure
from firmgraph.evaluation.metrics import summary
from firmgraph.evaluation.output import BenchmarkOutput
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.baselines.pair_rules import PairRules
from firmgraph.models.core.labelled import LabelledSnapshot, labels_without_firms, pairs_of
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.ranker.model import ranker_for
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
    def __init__(
        self,
        whole: LabelledSnapshot,
        splits: int,
        keep_names: bool,
        limit: int | None,
        save: Path | None,
    ) -> None:
        self._gold, self.source = gold_of(whole)
        chosen = self._gold[self._gold["fold"] < splits]
        self.measured = chosen.iloc[np.sort(stable_order(whole, pairs_of(chosen))[:limit])]
        self._whole = whole if keep_names else replace(whole, firms=mask_names(whole.firms))
        self._keep_names, self._save = keep_names, save
        self.outcome = BenchmarkOutput()
        self._sheet = GoldMetrics(self.measured)
        self._swapped = to_swap(self.measured)
        self._balanced = swapped_where(self.measured, self._swapped)

    def of_trained_models(self, encoder: Encoder) -> Results:
        """No firm of a fold's pairs has a label or a link of any kind in that fold's training."""
        similarity = SimilarityIndex.build(self._whole.firms, encoder)
        rules, answers, reordered = PairRules(similarity), defaultdict(list), []
        folds = list(self.measured.groupby("fold"))
        for fold, test in progress("Benchmarking collaboration", folds, unit="fold"):
            pairs = pairs_of(test)
            seen = self._whole.without_links_of(pairs.ravel())
            training = labels_without_firms(self._gold, pairs.ravel())
            if training["answer"].nunique() < 2:
                raise ModelError(f"Too few firms have labels: fold {fold} leaves none to train on.")
            typed = Typed(Typed.train(RELATION, seen, similarity), seen, similarity)
            found = {Typed.name: typed.judge(pairs)}
            balanced_pairs = pairs_of(self._balanced.loc[test.index])
            reordered.append(typed.judge_without_reasons(balanced_pairs).set_index(test.index))
            market = Snapshot(
                seen.firms, {r: links for r, links in seen.links.items() if r is not RELATION}
            )
            ranker = ranker_for(Relation.SUPPLY, market)
            upstream = ranker(ranker.train(Relation.SUPPLY, market, similarity), market, similarity)
            found |= rules.answer(training, pairs, upstream)
            for name, table in found.items():
                answers[name].append(table.set_index(test.index))
        results = []
        for name, parts in answers.items():
            balanced = pd.concat(reordered).sort_index() if name == Typed.name else None
            results += self._results(name, pd.concat(parts).sort_index(), balanced)
        return results

    def of_language_model(self, model: LanguageModel, ways: Sequence[ZeroShot]) -> Results:
        firms = self._whole.firms
        if not self._keep_names:
            firms = [replace(firm, name="", aliases=()) for firm in firms]
        seen = LabelledSnapshot.of(
            replace(self._whole, firms=firms), self._gold.assign(annotated=True)
        )
        results: Results = []
        first_language: dict[str, pd.DataFrame] = {}
        for way in ways:
            judge = language_judge(model, replace(way, reasons=False), RELATION, seen)
            name = f"{judge.name} {judge.mode} {way.language}"
            answers = judge.judge(pairs_of(self.measured)).assign(language=way.language)
            results += self._results(name, answers, judge.judge(pairs_of(self._balanced)))
            if (first := first_language.setdefault(judge.mode, answers)) is not answers:
                unswapped = np.zeros(len(answers), bool)
                results += _rows(name, compare(self._sheet, first, answers, unswapped), "language.")
        return results

    def _results(self, name: str, answers: pd.DataFrame, balanced: pd.DataFrame | None) -> Results:
        self._add_details(name, answers.reset_index(drop=True))
        if self._save:
            firms, gold = self._whole.firms, self.measured
            ids = [
                given or f"{firms[a].id} | {firms[b].id}"
                for given, a, b in gold[["annotation_id", "a", "b"]].to_numpy()
            ]
            file = self._save / f"{name.replace(' ', '-')}.jsonl"
            prediction_files.write(file, name, gold.assign(id=ids), answers)
        results = _rows(name, self._sheet.measure(answers))
        if balanced is not None and self._swapped.any():
            results += _rows(name, compare(self._sheet, answers, balanced, self._swapped), "order.")
        return results

    def _add_details(self, name: str, answers: pd.DataFrame) -> None:
        gold = self.measured.reset_index(drop=True)
        said = answers.filter([*FIELDS, "probability", "reason", "language"])
        table = pd.concat([said, gold[FIELDS].add_prefix("gold_"), gold["stratum"]], axis=1)
        self.outcome.add_answers(name, self._whole, pairs_of(gold), table)
        if "probability" in said:
            real, chance = gold["answer"] == "yes", said["probability"].fillna(0)
            found = [curves.precision_recall(real, chance, None), curves.calibration(real, chance)]
            self.outcome.curves.append(pd.concat(found).assign(model=name))


def _rows(model: str, measures: Iterable[Measure], prefix: str = "") -> Results:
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
