"""The correction of a language model's bias in strength, type and direction."""

import re

import numpy as np
import pandas as pd
import pytest

from firmgraph import ZeroShot
from firmgraph.domain.firms import Firm
from firmgraph.domain.labels import ATTRIBUTES, flip_direction
from firmgraph.domain.relations import Relation
from firmgraph.models.core.labelled import LabelledSnapshot, label_pairs
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.zero_shot.logprob_judge import LogprobJudge

FIELDS = list(ATTRIBUTES)
RNG = np.random.default_rng(0)
FIRMS = Snapshot.from_ids([Firm(f"{i:03}", f"F{i}") for i in range(120)], {})
PAIRS = RNG.permutation(120).reshape(60, 2)
GOLD = pd.DataFrame(
    {"a": PAIRS[:, 0], "b": PAIRS[:, 1], "answer": "yes", "annotated": True}
    | {field: RNG.choice(classes, 60) for field, classes in ATTRIBUTES.items()}
)


class Biased:
    """It knows every label, but likes each question's last option far more."""

    shares_context = False

    def option_logprobs(self, system, contexts, questions):
        return [np.array([self.logits(c, q) for c in contexts], np.float32) for q in questions]

    def logits(self, context, question):
        if "Yes" in question.options:
            return [0, -5]
        a, b = map(int, re.findall(r'"F(\d+)"', context))
        row = np.flatnonzero((a == PAIRS).any(axis=1))[0]
        field = next(f for f in FIELDS if len(ATTRIBUTES[f]) == len(question.options))
        label = GOLD[field][row] if PAIRS[row, 1] == b else flip_direction(GOLD[field][row])
        return [(name == label) + 4 * (name == ATTRIBUTES[field][-1]) for name in ATTRIBUTES[field]]


def judged(gold, pairs, language="en"):
    snapshot = LabelledSnapshot.from_labels(FIRMS, gold)
    options = ZeroShot(language=language)
    return LogprobJudge(Biased(), options, Relation.COLLABORATION, snapshot).judge(pairs)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_each_fields_bias_is_removed_once_there_is_gold(language):
    assert (judged(GOLD[:5], PAIRS, language)[FIELDS].nunique() == 1).all()
    shown = judged(GOLD, PAIRS, language)
    assert ((shown[FIELDS] == GOLD[FIELDS]).mean() > 0.95).all()
    swapped = judged(GOLD, PAIRS[:, ::-1], language)
    assert swapped.assign(direction=swapped["direction"].map(flip_direction)).equals(shown)


def test_a_pair_is_not_corrected_by_its_own_label():
    gold = GOLD[:30]
    pair = label_pairs(gold)[:1]
    changed = gold.copy()
    changed.loc[0, FIELDS] = ""

    def logits(labels):
        snapshot = LabelledSnapshot.from_labels(FIRMS, labels)
        judge = LogprobJudge(Biased(), ZeroShot(), Relation.COLLABORATION, snapshot)
        return np.hstack(list(judge._calibrated_logits(np.sort(pair), FIELDS).values()))

    assert logits(changed) == pytest.approx(logits(gold))
    assert logits(gold[:20]) != pytest.approx(logits(gold))
