"""Every metric of a model of supply or competitor links, from its answers on all splits."""

from collections.abc import Iterator

import pandas as pd

from firmgraph.evaluation import metrics
from firmgraph.evaluation.evaluation_set import BALANCED_TESTS, SUBSET
from firmgraph.evaluation.metrics import TOP_K, Bootstrap, Values

# A model's answers, by kind: "pairs", "ranks", "top", "half_known" or "industries".
Answers = dict[str, pd.DataFrame]
# A metric's name and values, and how many links or candidates it rests on.
Measure = tuple[str, Values, int]


def measure(bootstrap: Bootstrap, answers: Answers) -> Iterator[Measure]:
    if (ranks := answers.get("ranks")) is not None:
        yield from _ranking_measures(bootstrap, ranks, answers.get("half_known", ranks[:0]))
    if (pairs := answers.get("pairs")) is not None:
        yield from _pair_measures(bootstrap, pairs)
    if (top := answers.get("top")) is not None and len(top):
        for name, values in metrics.calibration(bootstrap, top):
            yield name, values, len(top)
    if (guesses := answers.get("industries")) is not None:
        yield "industry_accuracy", bootstrap.mean(guesses, guesses["correct"]), len(guesses)


def _ranking_measures(
    bootstrap: Bootstrap, ranks: pd.DataFrame, half_known: pd.DataFrame
) -> Iterator[Measure]:
    # A split's rows are missing from the subsets of other splits.
    subsets = {
        f"_{column.removeprefix(SUBSET)}": ranks[ranks[column].eq(True)]
        for column in ranks.columns
        if column.startswith(SUBSET)
    }
    for suffix, table in {"": ranks, **subsets, "_half_known": half_known}.items():
        if len(table):
            found = metrics.in_top_k(table["above"], table["tied"])
            values = bootstrap.mean(metrics.clustered_by_link(table), found)
            yield f"recall@{TOP_K}{suffix}", values, table["link"].nunique()
    if len(ranks):
        values = metrics.recall_per_firm(bootstrap, ranks)
        yield f"recall@{TOP_K}_per_firm", values, ranks["link"].nunique()
        for name, values in metrics.filtered_ranking(bootstrap, metrics.clustered_by_link(ranks)):
            yield name, values, ranks["link"].nunique()


def _pair_measures(bootstrap: Bootstrap, pairs: pd.DataFrame) -> Iterator[Measure]:
    for test in (*BALANCED_TESTS, "degree_matched", "same_industry", "reversed"):
        table = metrics.clustered_by_link(pairs[pairs["test"] == test])
        links = table["link"].nunique()
        if not links:
            continue
        if test == "reversed":
            yield "direction_accuracy", metrics.direction(bootstrap, table), links
            continue
        if test in BALANCED_TESTS:
            for name, values in metrics.classification(bootstrap, table):
                yield f"{name}_{test}", values, links
        yield f"auc_{test}", metrics.auc(bootstrap, table), links
