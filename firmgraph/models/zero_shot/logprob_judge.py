"""Our way: each field is read from the probabilities of its options, so is always a valid label.

A symmetric pair is asked in one fixed order, whichever is given, so swapping it changes nothing
but the direction. The yes or no is calibrated on the user's own gold.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from firmgraph.domain.labels import ATTRIBUTES, flip_direction
from firmgraph.domain.spellings import INVALID
from firmgraph.llm.prompt_text import prompt_json
from firmgraph.models.core.confidence import decode_fields
from firmgraph.models.core.labelled import flip_directions
from firmgraph.models.core.snapshot import canonical, pair_folds
from firmgraph.models.zero_shot.base import LanguageJudge
from firmgraph.models.zero_shot.calibration_set import CalibrationSet, calibration_set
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
        return "calibrated" if self._reference else "uncalibrated"

    def judge(self, pairs: Pairs) -> pd.DataFrame:
        asked = canonical(pairs, self.relation)
        scores = self._log_odds(asked)
        probability, yes = self._decide(asked, scores)
        chances = {}
        fields = [field for field in self.template.questions(self.relation) if field != "answer"]
        for field, logits in self._logits(asked[yes], fields).items():
            table = np.zeros((len(pairs), logits.shape[1]))
            table[yes] = softmax(logits, axis=1)
            chances[field] = pd.DataFrame(table, columns=ATTRIBUTES[field])
        chosen = decode_fields(probability, yes, chances, pairs[:, 0] != asked[:, 0])
        # Only a server can leave every option out of the tokens that it lists.
        failed = np.isnan(np.column_stack([scores, *chances.values()])).any(axis=1)
        judged = pd.DataFrame(
            {
                "probability": np.where(failed, np.nan, probability),
                "answer": np.where(failed, INVALID, np.where(yes, "yes", "no")),
                **{field: np.where(yes & ~failed, chosen[field], "") for field in fields},
            }
        )
        if fields:
            judged["confidence"] = np.where(failed, "", chosen["confidence"])
        return judged.assign(
            reason=self._reasons(asked, pairs, judged) if self.options.reasons else ""
        )

    def _logits(self, pairs: Pairs, fields: list[str]) -> dict[str, Floats]:
        if not fields:
            return {}
        questions = self.template.questions(self.relation)
        asked = list(questions) if self.model.shares_context else fields
        found = self.model.option_logprobs(
            self.system, self.contexts(pairs), [questions[f] for f in asked]
        )
        logits = {field: found[asked.index(field)] for field in fields}
        if "direction" in fields:
            # Models favour one of the two places, which asking both ways round cancels out.
            reverse, classes = self.contexts(pairs[:, ::-1]), ATTRIBUTES["direction"]
            (again,) = self.model.option_logprobs(self.system, reverse, [questions["direction"]])
            order = [classes.index(flip_direction(class_)) for class_ in classes]
            logits["direction"] = (logits["direction"] + again[:, order]) / 2
        return logits

    def _log_odds(self, pairs: Pairs) -> Floats:
        yes, no = self._logits(pairs, ["answer"])["answer"].T
        return yes - no

    @cached_property
    def _reference(self) -> CalibrationSet | None:
        reference = calibration_set(self.relation, self.snapshot)
        if not reference:
            log.warning(
                "There is too little %s gold to calibrate the language model on.", self.relation
            )
        return reference

    def _decide(self, pairs: Pairs, scores: Floats) -> Decisions:
        """A pair is calibrated on the other groups' gold, so never on its own label."""
        probability, yes = expit(scores.astype(np.float64)), scores > 0
        if self._reference and len(pairs):
            log.info("Calibrating on %d pairs with known answers", len(self._reference.pairs))
            known, groups = self._log_odds(self._reference.pairs), pair_folds(pairs)
            for group in np.unique(groups):
                others = (pair_folds(self._reference.pairs) != group) & np.isfinite(known)
                calibration, rows = self._reference.calibration(known, others), groups == group
                probability[rows] = expit(calibration.log_odds(scores[rows]))
                yes[rows] = scores[rows] >= calibration.threshold
        return Decisions(probability, yes)

    def _reasons(self, asked: Pairs, shown: Pairs, judged: pd.DataFrame) -> list[str]:
        verdicts = judged.drop(columns=["probability", "confidence"], errors="ignore")
        if "direction" in verdicts:
            verdicts = flip_directions(verdicts, asked[:, 0] != shown[:, 0])
        valid = (judged["answer"] != INVALID).to_numpy()
        prompts = [
            f"{text}\n\n{self.template.reason_request.format(verdict=prompt_json(verdict))}"
            for text, verdict in zip(
                self.contexts(asked[valid]), verdicts[valid].to_dict("records"), strict=True
            )
        ]
        replies = iter(self.model.generate(self.system, prompts, REASON_TOKENS))
        return [" ".join(next(replies).split()) if given else "" for given in valid]
