"""Reads each field from the probabilities of its options, so that it is always a valid label.

A symmetric pair is asked in one fixed order, whichever is given, so swapping it changes nothing
but the direction. Every field is calibrated on the user's own gold.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.domain.spellings import INVALID
from firmgraph.domain.wording import counted
from firmgraph.llm.prompt_text import prompt_json
from firmgraph.models.core.confidence import decode_fields
from firmgraph.models.core.labelled import LabelledSnapshot, flip_directions, label_pairs
from firmgraph.models.core.snapshot import canonical, pair_folds
from firmgraph.models.zero_shot.base import LanguageJudge
from firmgraph.models.zero_shot.calibration_set import (
    CalibrationSet,
    attribute_labels,
    calibration_set,
)
from firmgraph.models.zero_shot.field_calibration import (
    FLIPPED_COLUMNS,
    MIN_LABELS,
    FieldCalibration,
)
from firmgraph.runtime.arrays import Floats, Mask, Pairs
from firmgraph.runtime.progress import log

REASON_TOKENS = 120


class Decisions(NamedTuple):
    probability: np.ndarray
    yes: Mask


class LogprobJudge(LanguageJudge):
    mode = "probabilities"

    @property
    def basis(self) -> str:  # type: ignore[override]
        return "calibrated" if self._calibration_set else "uncalibrated"

    def judge(self, pairs: Pairs) -> pd.DataFrame:
        canonical_pairs = canonical(pairs, self.relation)
        swapped = pairs[:, 0] != canonical_pairs[:, 0]
        scores = self._log_odds(canonical_pairs)
        probability, yes = self._decide(canonical_pairs, scores)

        fields = [field for field in self.template.questions(self.relation) if field != "answer"]
        class_probabilities = {}
        for field, logits in self._calibrated_logits(canonical_pairs[yes], fields).items():
            table = np.zeros((len(pairs), logits.shape[1]))
            table[yes] = softmax(logits, axis=1)
            class_probabilities[field] = pd.DataFrame(table, columns=ATTRIBUTES[field])
        decoded = decode_fields(probability, yes, class_probabilities, swapped)

        # Only a server can leave every option out of the tokens that it lists.
        failed = np.isnan(np.column_stack([scores, *class_probabilities.values()])).any(axis=1)
        predictions = pd.DataFrame(
            {
                "probability": np.where(failed, np.nan, probability),
                "answer": np.where(failed, INVALID, np.where(yes, "yes", "no")),
                **{field: np.where(yes & ~failed, decoded[field], "") for field in fields},
            }
        )
        if fields:
            predictions["confidence"] = np.where(failed, "", decoded["confidence"])
        if not self.options.reasons:
            return predictions.assign(reason="")
        return predictions.assign(reason=self._reasons(canonical_pairs, swapped, predictions))

    def _logits(self, pairs: Pairs, fields: list[str]) -> dict[str, Floats]:
        """For each field, the logits of its options, with a row for each pair."""
        if not fields:
            return {}
        questions = self.template.questions(self.relation)
        # Where further questions are cheap, all are asked at once and later calls hit the cache.
        asked_fields = list(questions) if self.model.shares_context else fields
        logprobs = self.model.option_logprobs(
            self.system, self.contexts(pairs), [questions[field] for field in asked_fields]
        )
        logits = {field: logprobs[asked_fields.index(field)] for field in fields}
        if "direction" in fields:
            # Averaging over both orders of the pair cancels the model's position bias.
            reversed_contexts = self.contexts(pairs[:, ::-1])
            (reversed_logits,) = self.model.option_logprobs(
                self.system, reversed_contexts, [questions["direction"]]
            )
            logits["direction"] = (logits["direction"] + reversed_logits[:, FLIPPED_COLUMNS]) / 2
        return logits

    def _calibrated_logits(self, pairs: Pairs, fields: list[str]) -> dict[str, Floats]:
        """Like `_logits`, less the model's bias in each field that has enough gold.

        As in `_decide`, a pair's correction comes from the gold of the other folds.
        """
        logits = self._logits(pairs, fields)
        if not (len(pairs) and isinstance(self.snapshot, LabelledSnapshot)):
            return logits
        gold = attribute_labels(self.snapshot)
        if len(gold) < MIN_LABELS:
            return logits
        log.info("Calibrating strength, type and direction on %s", counted(len(gold), "pair"))
        folds, gold_folds = pair_folds(pairs), pair_folds(label_pairs(gold))
        for field, gold_logits in self._logits(label_pairs(gold), fields).items():
            classes = pd.Index(ATTRIBUTES[field]).get_indexer(pd.Index(gold[field]))
            usable = (classes >= 0) & np.isfinite(gold_logits).all(axis=1)
            for fold in np.unique(folds):
                rows = usable & (gold_folds != fold)
                calibration = FieldCalibration.fit(field, gold_logits[rows], classes[rows])
                logits[field][folds == fold] = calibration.logits(logits[field][folds == fold])
        return logits

    def _log_odds(self, pairs: Pairs) -> Floats:
        """The uncalibrated log-odds of "yes" for each pair."""
        yes, no = self._logits(pairs, ["answer"])["answer"].T
        return yes - no

    @cached_property
    def _calibration_set(self) -> CalibrationSet | None:
        gold = calibration_set(self.relation, self.snapshot)
        if not gold:
            log.warning(
                "There is too little %s gold to calibrate the language model on.", self.relation
            )
        return gold

    def _decide(self, pairs: Pairs, scores: Floats) -> Decisions:
        """Each pair's probability and yes or no, calibrated if there is enough gold.

        The calibration is cross-fitted: a pair's comes from the gold of the other folds, so never
        from its own label.
        """
        probability = expit(scores.astype(np.float64))
        yes = scores > 0
        gold = self._calibration_set
        if gold and len(pairs):
            log.info("Calibrating on %s with known answers", counted(len(gold.pairs), "pair"))
            gold_scores = self._log_odds(gold.pairs)
            folds = pair_folds(pairs)
            for fold in np.unique(folds):
                training_rows = (pair_folds(gold.pairs) != fold) & np.isfinite(gold_scores)
                calibration = gold.fit(gold_scores, training_rows)
                in_fold = folds == fold
                probability[in_fold] = expit(calibration.log_odds(scores[in_fold]))
                yes[in_fold] = scores[in_fold] >= calibration.threshold
        return Decisions(probability, yes)

    def _reasons(
        self, canonical_pairs: Pairs, swapped: Mask, predictions: pd.DataFrame
    ) -> list[str]:
        """A generated sentence that explains each prediction. An invalid one gets none."""
        verdicts = predictions.drop(columns=["probability", "confidence"], errors="ignore")
        if "direction" in verdicts:
            verdicts = flip_directions(verdicts, swapped)
        valid = (predictions["answer"] != INVALID).to_numpy()
        contexts = self.contexts(canonical_pairs[valid])
        prompts = [
            f"{context}\n\n{self.template.reason_request.format(verdict=prompt_json(verdict))}"
            for context, verdict in zip(contexts, verdicts[valid].to_dict("records"), strict=True)
        ]
        replies = iter(self.model.generate(self.system, prompts, REASON_TOKENS))
        return [" ".join(next(replies).split()) if is_valid else "" for is_valid in valid]
