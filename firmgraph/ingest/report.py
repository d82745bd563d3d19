"""What a call of `ingest` did."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import pandas as pd

from firmgraph.tables.formula_escaping import unescape_formula

COUNTS = ("added", "updated", "unchanged", "rejected", "new_firms", "to_review")
COLUMNS = ["file", "kind", *COUNTS, "encoding", "import", "layout", "rejected_file", "names"]
COLUMNS += ["notes", "ended", "replaces"]
ENDED_COLUMNS = ["file", "relation", "firm_a", "firm_b", "name_a", "name_b", "end"]


@dataclass(frozen=True)
class Report:
    """`files` has a row of counts for each table; `rejected` has `file, row, cause`.

    `ended` has the links that a table has ended by replacing another, or in a dry run would end.
    """

    count_columns: ClassVar[tuple[str, ...]] = COUNTS

    files: pd.DataFrame
    ended: pd.DataFrame

    @property
    def left_out(self) -> list[str]:
        """A line on each table that was skipped."""
        skipped = self.files[self.files["layout"].isna()]
        return [f"{Path(file).name}: {why}" for file, why in skipped[["file", "notes"]].to_numpy()]

    @cached_property
    def rejected(self) -> pd.DataFrame:
        rows = []
        for file, rejected_file in self.files[["file", "rejected_file"]].dropna().to_numpy():
            causes = pd.read_csv(rejected_file, usecols=[0, 1], keep_default_na=False).to_numpy()
            rows += [(file, row, unescape_formula(cause)) for row, cause in causes]
        return pd.DataFrame(rows, columns=["file", "row", "cause"])
