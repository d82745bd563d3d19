"""FirmCORe's metrics for one model's answers. Both tables have a row a pair, in the same order.

An invalid answer is wrong, and is no vote for either class. A field that the gold leaves unknown
is not judged. Macro averages run over the classes that the gold has.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from firmgraph.domain.labels import ATTRIBUTES, FIELDS
from firmgraph.domain.spellings import INVALID
from firmgraph.evaluation.metrics import Bootstrap, Values, ratio
from firmgraph.runtime.arrays import Mask

# Its name, its value on the pairs and on each resample, and the number of pairs that it rests on.
Measure = tuple[str, Values, int]


class GoldMetrics:
    def __init__(self, gold: pd.DataFrame) -> None:
        self._weights = Bootstrap(np.arange(len(gold))).counts
        self.gold = {name: gold[name].to_numpy(str) for name in [*FIELDS, "stratum"]}
        self.positive: Mask = self.gold["answer"] == "yes"
        self.everywhere = np.ones(len(gold), bool)

    def count(self, where: Mask) -> Values:
        return self._weights @ where

    def share(self, name: str, hits: Mask, among: Mask) -> Iterator[Measure]:
        if among.any():
            yield name, ratio(self.count(hits & among), self.count(among)), int(among.sum())

    def correct_fields(self, answers: pd.DataFrame) -> dict[str, Mask]:
        correct = {name: answers[name].to_numpy(str) == self.gold[name] for name in FIELDS}
        yes = answers["answer"].to_numpy(str) == "yes"
        for name in ATTRIBUTES:
            # Of a real opportunity, an attribute is right only along with a "yes".
            unknown = self.gold[name] == ""
            correct[name] = np.where(self.positive, yes & (correct[name] | unknown), correct[name])
        return correct

    def exact(self, answers: pd.DataFrame) -> Mask:
        return np.all(list(self.correct_fields(answers).values()), axis=0)

    def measure(self, answers: pd.DataFrame) -> Iterator[Measure]:
        said = {name: answers[name].to_numpy(str) for name in [*FIELDS, "confidence"]}
        yes, exact = said["answer"] == "yes", self.exact(answers)
        yield from self._detection(said["answer"])
        yield from self.share("exact_match", exact, self.everywhere)
        yield from self.share("positive_exact_match", exact, self.positive)
        yield from self.share("conditional_exact_match", exact, self.positive & yes)
        if self.positive.any():
            fields = self.correct_fields(answers).values()
            total = np.sum([self.count(correct & self.positive) for correct in fields], axis=0)
            yield (
                "mean_correct_fields",
                ratio(total, self.count(self.positive)),
                self.positive.sum(),
            )
        attributes = {name: np.where(yes, said[name], "") for name in ATTRIBUTES}
        yield from self._attributes(attributes, yes)
        yield from self._errors(said, exact)
        yield from self._validity(said, answers)
        yield from self._confidence(said["confidence"], exact)
        for stratum in sorted(set(self.gold["stratum"]) - {""}):
            among = self.gold["stratum"] == stratum
            f1 = self._macro_f1("answer", said["answer"], among)
            yield f"stratum.{stratum}.macro_f1", f1, among.sum()
            yield from self.share(f"stratum.{stratum}.exact_match", exact, among)
        for type_ in ATTRIBUTES["type"]:
            yield from self.share(f"type.{type_}.exact_match", exact, self.gold["type"] == type_)
        for name, values in ({"answer": said["answer"]} | attributes).items():
            yield from self._confusion(name, values)

    def _detection(self, answer: np.ndarray) -> Iterator[Measure]:
        yes, positive, n = answer == "yes", self.positive, len(answer)
        yield "macro_f1", self._macro_f1("answer", answer, self.everywhere), n
        yield from self.share("accuracy", answer == self.gold["answer"], self.everywhere)
        hits, called, real = self.count(yes & positive), self.count(yes), self.count(positive)
        yield "precision", np.nan_to_num(ratio(hits, called)), n
        yield from self.share("recall", yes, positive)
        yield "f1", np.nan_to_num(ratio(2 * hits, called + real)), n
        # Gorodkin's form, in which "invalid" is a third answer.
        said = np.array([self.count(answer == value) for value in ("yes", "no", INVALID)])
        truth = np.array([real, n - real, 0 * real])
        lead = n * self.count(answer == self.gold["answer"]) - (said * truth).sum(axis=0)
        spread = (n**2 - (said**2).sum(axis=0)) * (n**2 - (truth**2).sum(axis=0))
        yield "mcc", np.nan_to_num(ratio(lead, np.sqrt(spread))), n

    def _attributes(self, said: dict[str, np.ndarray], yes: Mask) -> Iterator[Measure]:
        gaps = []
        for name, values in said.items():
            known, f1 = self.gold[name] != "", []
            for suffix, among in (("", known), ("_given_detection", known & yes)):
                if among.any():
                    yield from self.share(
                        f"{name}_accuracy{suffix}", values == self.gold[name], among
                    )
                    f1.append(self._macro_f1(name, values, among))
                    yield f"{name}_macro_f1{suffix}", f1[-1], among.sum()
            gaps += [f1[1] - f1[0]] if len(f1) == 2 else []
            for class_ in ATTRIBUTES[name]:
                if support := (self.gold[name] == class_).sum():
                    yield f"{name}.{class_}.f1", self._f1(name, values, class_, known), support
        if gaps:
            yield "oracle_gap", np.mean(gaps, axis=0), self.positive.sum()

    def _errors(self, said: dict[str, np.ndarray], exact: Mask) -> Iterator[Measure]:
        answer, positive = said["answer"], self.positive
        yield from self.share("false_positive_rate", answer == "yes", ~positive)
        yield from self.share("missed_rate", answer != "yes", positive)
        yield from self.share("attribute_error_rate", (answer == "yes") & ~exact, positive)
        for name, classes in ATTRIBUTES.items():
            wrong = (
                (answer == "yes") & np.isin(said[name], classes) & (said[name] != self.gold[name])
            )
            yield from self.share(f"wrong_{name}_rate", wrong, self.gold[name] != "")

    def _validity(self, said: dict[str, np.ndarray], answers: pd.DataFrame) -> Iterator[Measure]:
        lacking = np.any([np.isin(said[name], ["", INVALID]) for name in ATTRIBUTES], axis=0)
        surplus = np.any([said[name] != "" for name in ATTRIBUTES], axis=0)
        answer = said["answer"]
        violation = ((answer == "yes") & lacking) | ((answer == "no") & surplus)
        if "strict_json" in answers:
            strict = answers["strict_json"].to_numpy(bool)
            yield from self.share("strict_json_rate", strict, self.everywhere)
        yield from self.share("invalid_rate", answer == INVALID, self.everywhere)
        yield from self.share("violation_rate", violation, self.everywhere)

    def _confidence(self, confidence: np.ndarray, exact: Mask) -> Iterator[Measure]:
        if np.isin(confidence, ["high", "low"]).any():
            yield from self.share("high_confidence_share", confidence == "high", self.everywhere)
            for level in ("high", "low"):
                yield from self.share(f"exact_match_{level}_confidence", exact, confidence == level)

    def _confusion(self, name: str, said: np.ndarray) -> Iterator[Measure]:
        """Counts, named by the gold class and then the answer."""
        for truth, answer in sorted(set(zip(self.gold[name], said, strict=True))):
            if truth:
                row = self.gold[name] == truth
                cell = self.count(row & (said == answer))
                yield f"confusion.{name}.{truth}.{answer or 'none'}", cell, row.sum()

    def _f1(self, name: str, said: np.ndarray, class_: str, among: Mask) -> Values:
        real, called = among & (self.gold[name] == class_), among & (said == class_)
        return np.nan_to_num(
            ratio(2 * self.count(real & called), self.count(real) + self.count(called))
        )

    def _macro_f1(self, name: str, said: np.ndarray, among: Mask) -> Values:
        classes = sorted(set(self.gold[name][among]))
        return np.mean([self._f1(name, said, class_, among) for class_ in classes], axis=0)
