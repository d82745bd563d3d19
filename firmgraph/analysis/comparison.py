"""Models' answers beside gold, one row for each model and pair."""

import pandas as pd

from firmgraph.domain.labels import FIELDS
from firmgraph.domain.relations import Relation
from firmgraph.graph import neighbours, queries, runs
from firmgraph.graph.store import Store
from firmgraph.settings import QUERY_ROWS, QUERY_SECONDS

GOLD = [f"gold_{field}" for field in FIELDS]
PAIR = ["firm_a", "firm_b", "name_a", "name_b"]
ABOUT = ["stratum", "language", "trained_on", "probability", "reason"]
COLUMNS = ["model", "source", *PAIR, *FIELDS, *GOLD, *ABOUT]


def comparison(store: Store, relation: Relation) -> pd.DataFrame:
    """Each model's held-out answers from its latest benchmark, then what `score` has stored."""
    published = [run for run in runs.published(store) if run["relation"] == relation]
    parts, benchmarked = [], set[str]()
    for run in (run for run in published if run["kind"] == "benchmark"):
        if len(held_out := runs.read_table(store, run["run"], "answers")):
            parts.append(held_out[~held_out["model"].isin(benchmarked)].assign(source="benchmark"))
            benchmarked |= set(held_out["model"])
    for model in sorted({run["model"] for run in published if run["kind"] == "score"}):
        given = {"relation": relation.value, "model": model, "limit": QUERY_ROWS}
        columns, rows = queries.run(store, "predictions_vs_gold", given, QUERY_SECONDS, QUERY_ROWS)
        scored = pd.DataFrame(rows, columns=columns).rename(columns={"gold": "gold_answer"})
        parts.append(scored.dropna(subset="gold_answer").assign(model=model, source="scored"))
    table = pd.concat([pd.DataFrame(columns=COLUMNS), *parts], ignore_index=True)[COLUMNS]
    known = neighbours.firm_summaries(store, list({*table["firm_a"], *table["firm_b"]}))
    table = table[table["firm_a"].isin(list(known)) & table["firm_b"].isin(list(known))]
    names = {f"name_{end}": [known[id_]["name"] for id_ in table[f"firm_{end}"]] for end in "ab"}
    texts = dict.fromkeys([*FIELDS, *GOLD, "stratum", "language", "reason"], "")
    table = table.assign(**names, trained_on=table["trained_on"].eq(True))
    return table.fillna(texts).astype({"probability": float})
