"""Models' answers beside gold, one row for each model and pair."""

from collections.abc import Iterator

import pandas as pd

from firmgraph.analysis.current_gold import GOLD, with_current_gold
from firmgraph.domain.labels import ANNOTATED_GOLD, FIELDS
from firmgraph.domain.relations import Relation
from firmgraph.graph import neighbours, queries, runs
from firmgraph.graph.store import Row, Store
from firmgraph.settings import QUERY_ROWS, QUERY_SECONDS

PAIR = ["firm_a", "firm_b", "name_a", "name_b"]
DETAILS = ["stratum", "language", "trained_on", "gold_changed", "probability", "reason"]
COLUMNS = ["model", "source", *PAIR, *FIELDS, *GOLD, *DETAILS]


def comparison(store: Store, relation: Relation) -> pd.DataFrame:
    """Each model's held-out answers from its latest benchmark, then what `score` has stored.

    `attrs["without_gold"]` counts, by model, the held-out answers whose gold or firm has gone.
    """
    published = [run for run in runs.list_published(store) if run["relation"] == relation]
    parts = [*_benchmark_answers(store, published), *_scored_answers(store, relation, published)]
    table = pd.concat([pd.DataFrame(columns=COLUMNS), *parts], ignore_index=True)[COLUMNS]
    firms = neighbours.firm_summaries(store, list({*table["firm_a"], *table["firm_b"]}))
    has_firms = table["firm_a"].isin(list(firms)) & table["firm_b"].isin(list(firms))
    has_gold = has_firms & table["gold_answer"].ne("")
    without_gold = table.loc[~has_gold, "model"].value_counts().to_dict()
    table = table[has_gold]
    table = table.assign(
        name_a=[firms[id_]["name"] for id_ in table["firm_a"]],
        name_b=[firms[id_]["name"] for id_ in table["firm_b"]],
        trained_on=table["trained_on"].eq(True),
        gold_changed=table["gold_changed"].eq(True),
    )
    empty_texts = dict.fromkeys([*FIELDS, *GOLD, "stratum", "language", "reason"], "")
    table = table.fillna(empty_texts).astype({"probability": float})
    table.attrs["without_gold"] = without_gold
    return table


def _benchmark_answers(store: Store, published: list[Row]) -> Iterator[pd.DataFrame]:
    """Each model's held-out answers from the first run that has it. Runs come newest first."""
    seen_models: set[str] = set()
    for run in published:
        if run["kind"] != "benchmark":
            continue
        held_out = runs.read_table(store, run["run"], "answers")
        if len(held_out) and (unseen := set(held_out["model"]) - seen_models):
            answers = held_out[held_out["model"].isin(unseen)].assign(source="benchmark")
            is_annotated = run["settings"].get("gold") == ANNOTATED_GOLD
            yield with_current_gold(store, Relation(run["relation"]), answers, is_annotated)
            seen_models |= unseen


def _scored_answers(
    store: Store, relation: Relation, published: list[Row]
) -> Iterator[pd.DataFrame]:
    """Each model's answers that `score` has stored, for the pairs that have gold."""
    for model in sorted({run["model"] for run in published if run["kind"] == "score"}):
        yield _answers_with_gold(store, relation, model).assign(model=model, source="scored")


def _answers_with_gold(store: Store, relation: Relation, model: str) -> pd.DataFrame:
    # The query lists the pairs that have gold first, so its limit grows until it passes them.
    limit = QUERY_ROWS
    while True:
        parameters = {"relation": relation.value, "model": model, "limit": limit}
        columns, rows = queries.run(store, "predictions_vs_gold", parameters, QUERY_SECONDS, limit)
        found = pd.DataFrame(rows, columns=columns).dropna(subset="gold")
        if len(found) < limit:
            return found.rename(columns={"gold": "gold_answer"})
        limit *= 2
