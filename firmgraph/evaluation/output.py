"""What a benchmark leaves: its figures, and the charts and answers behind them."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from firmgraph.models.core.snapshot import Snapshot
from firmgraph.runtime.arrays import Pairs

MAX_ANSWERS_KEPT = 5_000


@dataclass
class BenchmarkOutput:
    results: list[dict[str, Any]] = field(default_factory=list)
    curves: list[pd.DataFrame] = field(default_factory=list)
    answers: list[pd.DataFrame] = field(default_factory=list)

    def add_answers(self, model: str, snapshot: Snapshot, pairs: Pairs, said: pd.DataFrame) -> None:
        ids = [[snapshot.firms[i].id for i in end] for end in pairs.T.tolist()]
        table = said.assign(model=model, firm_a=ids[0], firm_b=ids[1])
        self.answers.append(table.iloc[:MAX_ANSWERS_KEPT])

    def details(self) -> dict[str, pd.DataFrame]:
        tables = {"curves": self.curves, "answers": self.answers}
        return {name: pd.concat(parts).round(5) for name, parts in tables.items() if parts}
