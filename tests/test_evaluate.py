import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, matthews_corrcoef
from support import run

import firmgraph
from firmgraph.models.core.calibration import macro_f1_threshold

KEYS = ["has_opportunity", "opportunity_score", "cooperation_type", "role_direction", "confidence"]
NO = "No None None None"
# Gold, then the prediction with its confidence.
CASES = [
    ("Yes 2 供应与生产合作 B_to_A", "Yes 2 supply B2A 2"),
    ("Yes 2 供应与生产合作 A_to_B", "Yes 2 其他 A_to_B 2"),
    ("Yes 1 资本与股权合作 A_to_B", "Yes 2 capital Unclear 1"),
    ("Yes 2 供应与生产合作 B_to_A", f"{NO} 1"),
    (NO, f"{NO} 2"),
    (NO, "No 1 None None 2"),
    (NO, "Yes 1 rnd Bidirectional 2"),
    (NO, "None"),
]


def lines(cases):
    def label(text):
        return dict(zip(KEYS, text.split(), strict=False))

    records = [
        {"annotation_id": f"ANN_{i}", "model": "m", "gold": label(gold), "prediction": label(said)}
        for i, (gold, said) in enumerate(cases)
    ]
    return [json.dumps(record, ensure_ascii=False) + "\n" for record in records]


def evaluated(write, text, **options):
    return firmgraph.evaluate(write("predictions.jsonl", "".join(text)), **options).iloc[0]


def test_every_family_of_metrics_on_a_case_worked_by_hand(write):
    result = run(
        "evaluate",
        write("p.jsonl", "".join(lines(CASES))),
        "--format",
        "json",
        FIRMGRAPH_HOME=str(write("not a folder", "")),
    )
    (found,) = json.loads(result.stdout)
    expected = {
        "precision": 3 / 4,
        "recall": 3 / 4,
        "macro_f1": (6 / 8 + 4 / 7) / 2,
        "exact_match": 2 / 8,
        "positive_exact_match": 1 / 4,
        "conditional_exact_match": 1 / 3,
        "mean_correct_fields": (4 + 3 + 2 + 0) / 4,
        "type_accuracy": 2 / 4,
        "type_macro_f1": (2 / 4 + 1) / 2,
        "type_macro_f1_given_detection": (2 / 3 + 1) / 2,
        "direction_macro_f1": 2 / 3,
        "missed_rate": 1 / 4,
        "attribute_error_rate": 2 / 4,
        "false_positive_rate": 1 / 4,
        "invalid_rate": 1 / 8,
        "violation_rate": 2 / 8,
        "high_confidence_share": 5 / 8,
        "exact_match_high_confidence": 2 / 5,
        "type.supply.exact_match": 1 / 3,
        "confusion.type.supply.other": 1,
        "confusion.answer.no.invalid": 1,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["macro_f1_low"] < found["macro_f1"] < found["macro_f1_high"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    st.lists(
        st.tuples(st.sampled_from(["Yes", "No"]), st.sampled_from(["Yes", "No", "?"])),
        min_size=1,
        max_size=20,
    )
)
def test_detection_agrees_with_scikit_learn(write, cases):
    gold, said = zip(*cases, strict=True)
    found = evaluated(write, lines(cases))
    assert found["mcc"] == pytest.approx(matthews_corrcoef(gold, said))
    assert found["macro_f1"] == pytest.approx(
        f1_score(gold, said, labels=sorted(set(gold)), average="macro")
    )


def test_of_a_retried_pair_the_last_valid_answer_counts(write):
    attempts = [line for said in ("Yes", NO, "None") for line in lines([(NO, said)])]
    found = evaluated(write, attempts)
    assert (found["pairs"], found["duplicates"], found["exact_match"]) == (1, 2, 1)


def test_with_the_gold_file_missing_pairs_are_wrong_and_strata_are_known(write):
    gold = write(
        "gold.csv",
        "annotation_id,source_annotation_id,has_opportunity\nANN_0,HNEG_1,No\nANN_1,RNEG_1,No\n",
        "utf-8-sig",
    )
    found = evaluated(write, lines([(NO, NO)]), gold=gold)
    assert (found["missing"], found["exact_match"]) == (1, 0.5)
    assert (found["stratum.same_industry.exact_match"], found["stratum.random.exact_match"]) == (
        1,
        0,
    )


def test_two_files_are_compared_pair_by_pair(write):
    ab, ba = "Yes 2 supply A2B", "Yes 2 supply B2A"
    first = [(ab, ab), (ab, ab), (NO, ab), (NO, ab), (NO, ab)]
    second = [(ba, ba), (ba, ab), (NO, ab), (NO, ba), (NO, NO)]
    found = evaluated(write, lines(first), against=write("second.jsonl", "".join(lines(second))))
    expected = {
        "agreement": 2 / 5,
        "swapped_overturned": 1 / 2,
        "severe_change": 1 / 5,
        **dict.fromkeys(
            [
                "both_correct",
                "correct_to_wrong",
                "wrong_to_correct",
                "same_wrong",
                "different_wrong",
            ],
            1 / 5,
        ),
    }
    assert {name: found[f"against.{name}"] for name in expected} == pytest.approx(expected)
    with pytest.raises(firmgraph.InputError, match="not about the same pairs"):
        evaluated(write, lines(first), against=write("other.jsonl", "".join(lines([(NO, NO)]))))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ([], "no predictions"),
        ([*lines(CASES), '{"annotation_id": "ANN_9", "go'], "line 9: not a JSON object"),
        (lines([("Perhaps", NO)]), "line 1: the gold is not a valid label"),
        (lines([(NO, NO)]) + lines([("Yes", NO)]), "different gold"),
        (['{"annotation_id": "1", "prediction": {}}'], "--gold"),
    ],
)
def test_an_unusable_file_names_the_cause(write, text, cause):
    with pytest.raises(firmgraph.InputError, match=cause):
        evaluated(write, text)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), max_size=15))
def test_no_threshold_beats_the_chosen_one(cases):
    scores, labels = map(np.array, zip((2, True), (3, False), *cases, strict=True))

    def f1(threshold):
        return f1_score(labels, scores >= threshold, average="macro")

    assert f1(macro_f1_threshold(scores, labels)) == pytest.approx(max(map(f1, range(8))))
