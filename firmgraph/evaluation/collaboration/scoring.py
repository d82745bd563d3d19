"""FirmCORe's metrics for one model's answers.

The gold and the answers have a row for each pair, in the same order. An invalid answer is wrong,
and counts as a prediction of neither class. A field that the gold leaves unknown is not judged.
Macro averages run over the classes that the gold has.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from firmgraph.domain.labels import ATTRIBUTES, FIELDS
from firmgraph.domain.spellings import INVALID
from firmgraph.evaluation.metrics import Bootstrap, Values, ratio
from firmgraph.runtime.arrays import Mask

# A metric's name, its value on the sample and on each resample, and how many pairs it rests on.
Measure = tuple[str, Values, int]


class GoldMetrics:
    """Measures answers against one gold table, with a bootstrap over its pairs."""

    def __init__(self, gold: pd.DataFrame) -> None:
        self._resample_counts = Bootstrap(np.arange(len(gold))).counts
        self.gold = {name: gold[name].to_numpy(str) for name in [*FIELDS, "stratum"]}
        self.positive: Mask = self.gold["answer"] == "yes"
        self.all_pairs = np.ones(len(gold), bool)

    def count(self, where: Mask) -> Values:
        """The number of these pairs in the sample and in each resample."""
        return self._resample_counts @ where

    def share(self, name: str, hits: Mask, among: Mask) -> Iterator[Measure]:
        """Yield the share of hits among these pairs, or nothing if there are no such pairs."""
        if among.any():
            yield name, ratio(self.count(hits & among), self.count(among)), int(among.sum())

    def correct_fields(self, answers: pd.DataFrame) -> dict[str, Mask]:
        """For each field, the pairs on which it is correct."""
        correct = {name: answers[name].to_numpy(str) == self.gold[name] for name in FIELDS}
        yes = answers["answer"].to_numpy(str) == "yes"
        for name in ATTRIBUTES:
            # Of a real opportunity, an attribute is right only along with a "yes".
            unknown = self.gold[name] == ""
            correct[name] = np.where(self.positive, yes & (correct[name] | unknown), correct[name])
        return correct

    def exact_match(self, answers: pd.DataFrame) -> Mask:
        """The pairs on which every field is correct."""
        return np.all(list(self.correct_fields(answers).values()), axis=0)

    def measure(self, answers: pd.DataFrame) -> Iterator[Measure]:
        """Yield every metric that is defined for this gold and these answers."""
        predicted = {name: answers[name].to_numpy(str) for name in [*FIELDS, "confidence"]}
        yes = predicted["answer"] == "yes"
        exact = self.exact_match(answers)
        yield from self._detection_metrics(predicted["answer"])
        yield from self.share("exact_match", exact, self.all_pairs)
        yield from self.share("positive_exact_match", exact, self.positive)
        yield from self.share("conditional_exact_match", exact, self.positive & yes)
        if self.positive.any():
            fields = self.correct_fields(answers).values()
            total = np.sum([self.count(correct & self.positive) for correct in fields], axis=0)
            mean_correct = ratio(total, self.count(self.positive))
            yield "mean_correct_fields", mean_correct, self.positive.sum()
        attributes = {name: np.where(yes, predicted[name], "") for name in ATTRIBUTES}
        yield from self._attribute_metrics(attributes, yes)
        yield from self._error_rates(predicted, exact)
        yield from self._validity_rates(predicted, answers)
        yield from self._confidence_metrics(predicted["confidence"], exact)
        for stratum in sorted(set(self.gold["stratum"]) - {""}):
            among = self.gold["stratum"] == stratum
            f1 = self._macro_f1("answer", predicted["answer"], among)
            yield f"stratum.{stratum}.macro_f1", f1, among.sum()
            yield from self.share(f"stratum.{stratum}.exact_match", exact, among)
        for type_ in ATTRIBUTES["type"]:
            yield from self.share(f"type.{type_}.exact_match", exact, self.gold["type"] == type_)
        for name, values in ({"answer": predicted["answer"]} | attributes).items():
            yield from self._confusion_counts(name, values)

    def _detection_metrics(self, answer: np.ndarray) -> Iterator[Measure]:
        """Yield the metrics of the yes-or-no answer alone."""
        yes = answer == "yes"
        n = len(answer)
        yield "macro_f1", self._macro_f1("answer", answer, self.all_pairs), n
        yield from self.share("accuracy", answer == self.gold["answer"], self.all_pairs)
        yield "precision", np.nan_to_num(ratio(self.count(yes & self.positive), self.count(yes))), n
        yield from self.share("recall", yes, self.positive)
        yield "f1", self._f1("answer", answer, "yes", self.all_pairs), n
        yield "mcc", self._mcc(answer), n

    def _mcc(self, answer: np.ndarray) -> Values:
        """Matthews correlation in Gorodkin's multiclass form, with "invalid" as a third class."""
        n = len(answer)
        gold_yes = self.count(self.positive)
        gold_counts = np.array([gold_yes, n - gold_yes, np.zeros_like(gold_yes)])
        predicted_counts = np.array(
            [self.count(answer == value) for value in ("yes", "no", INVALID)]
        )
        correct = self.count(answer == self.gold["answer"])
        covariance = n * correct - (predicted_counts * gold_counts).sum(axis=0)
        predicted_variance = n**2 - (predicted_counts**2).sum(axis=0)
        gold_variance = n**2 - (gold_counts**2).sum(axis=0)
        return np.nan_to_num(ratio(covariance, np.sqrt(predicted_variance * gold_variance)))

    def _attribute_metrics(self, predicted: dict[str, np.ndarray], yes: Mask) -> Iterator[Measure]:
        """Yield each attribute's accuracy and F1, overall and on the pairs answered "yes".

        The oracle gap is how much higher macro-F1 is on the latter, averaged over the attributes.
        """
        gaps = []
        for name, values in predicted.items():
            known = self.gold[name] != ""
            correct = values == self.gold[name]
            macro_f1s = []
            for suffix, among in (("", known), ("_given_detection", known & yes)):
                if among.any():
                    yield from self.share(f"{name}_accuracy{suffix}", correct, among)
                    macro_f1 = self._macro_f1(name, values, among)
                    macro_f1s.append(macro_f1)
                    yield f"{name}_macro_f1{suffix}", macro_f1, among.sum()
            if len(macro_f1s) == 2:
                overall, given_detection = macro_f1s
                gaps.append(given_detection - overall)
            for class_ in ATTRIBUTES[name]:
                if support := (self.gold[name] == class_).sum():
                    yield f"{name}.{class_}.f1", self._f1(name, values, class_, known), support
        if gaps:
            yield "oracle_gap", np.mean(gaps, axis=0), self.positive.sum()

    def _error_rates(self, predicted: dict[str, np.ndarray], exact: Mask) -> Iterator[Measure]:
        yes = predicted["answer"] == "yes"
        yield from self.share("false_positive_rate", yes, ~self.positive)
        yield from self.share("missed_rate", ~yes, self.positive)
        yield from self.share("attribute_error_rate", yes & ~exact, self.positive)
        for name, classes in ATTRIBUTES.items():
            wrong = yes & np.isin(predicted[name], classes) & (predicted[name] != self.gold[name])
            yield from self.share(f"wrong_{name}_rate", wrong, self.gold[name] != "")

    def _validity_rates(
        self, predicted: dict[str, np.ndarray], answers: pd.DataFrame
    ) -> Iterator[Measure]:
        """Yield how often a reply is strict JSON, is invalid, or breaks the label schema."""
        incomplete = np.any(
            [np.isin(predicted[name], ["", INVALID]) for name in ATTRIBUTES], axis=0
        )
        has_attributes = np.any([predicted[name] != "" for name in ATTRIBUTES], axis=0)
        answer = predicted["answer"]
        violation = ((answer == "yes") & incomplete) | ((answer == "no") & has_attributes)
        if "strict_json" in answers:
            strict = answers["strict_json"].to_numpy(bool)
            yield from self.share("strict_json_rate", strict, self.all_pairs)
        yield from self.share("invalid_rate", answer == INVALID, self.all_pairs)
        yield from self.share("violation_rate", violation, self.all_pairs)

    def _confidence_metrics(self, confidence: np.ndarray, exact: Mask) -> Iterator[Measure]:
        if np.isin(confidence, ["high", "low"]).any():
            yield from self.share("high_confidence_share", confidence == "high", self.all_pairs)
            for level in ("high", "low"):
                yield from self.share(f"exact_match_{level}_confidence", exact, confidence == level)

    def _confusion_counts(self, name: str, predicted: np.ndarray) -> Iterator[Measure]:
        """Yield the cells of a field's confusion matrix, named by gold class and then answer."""
        for gold_class, answer in sorted(set(zip(self.gold[name], predicted, strict=True))):
            if gold_class:
                row = self.gold[name] == gold_class
                cell = self.count(row & (predicted == answer))
                yield f"confusion.{name}.{gold_class}.{answer or 'none'}", cell, row.sum()

    def _f1(self, name: str, predicted: np.ndarray, class_: str, among: Mask) -> Values:
        in_gold = among & (self.gold[name] == class_)
        in_predicted = among & (predicted == class_)
        true_positives = self.count(in_gold & in_predicted)
        return np.nan_to_num(
            ratio(2 * true_positives, self.count(in_gold) + self.count(in_predicted))
        )

    def _macro_f1(self, name: str, predicted: np.ndarray, among: Mask) -> Values:
        classes = sorted(set(self.gold[name][among]))
        return np.mean([self._f1(name, predicted, class_, among) for class_ in classes], axis=0)
