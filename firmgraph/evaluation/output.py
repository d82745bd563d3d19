"""A benchmark's output: its metrics, and the curves and answers behind them."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from firmgraph.models.core.snapshot import Snapshot
from firmgraph.runtime.arrays import Pairs

MAX_ANSWERS_PER_MODEL = 5_000


@dataclass
class BenchmarkOutput:
    results: list[dict[str, Any]] = field(default_factory=list)
    curves: list[pd.DataFrame] = field(default_factory=list)
    answers: list[pd.DataFrame] = field(default_factory=list)
    # Sentences on what was measured and what was left out.
    notes: list[str] = field(default_factory=list)

    def add_answers(
        self, model: str, snapshot: Snapshot, pairs: Pairs, answers: pd.DataFrame
    ) -> None:
        ids_a, ids_b = [[snapshot.firms[i].id for i in end] for end in pairs.T.tolist()]
        table = answers.assign(model=model, firm_a=ids_a, firm_b=ids_b)
        self.answers.append(table.iloc[:MAX_ANSWERS_PER_MODEL])

    def details(self) -> dict[str, pd.DataFrame]:
        """The curves and the answers as one table each, to be stored with the run."""
        tables = {"curves": self.curves, "answers": self.answers}
        return {name: pd.concat(parts).round(5) for name, parts in tables.items() if parts}
