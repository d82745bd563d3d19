"""Someone else's scores for exported splits, read so that they rank as a model's do."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from firmgraph.domain.relations import Role
from firmgraph.errors import InputError
from firmgraph.evaluation.evaluation_set import ScoreAll
from firmgraph.evaluation.split_files import SplitFiles
from firmgraph.ingest.layout import column_key
from firmgraph.runtime.arrays import Floats, Indices
from firmgraph.tables.cells import Conventions
from firmgraph.tables.reader import read_tables

COLUMNS = ["split", "firm", "role", "candidate", "score"]


def read_scores(file: Path, splits: Sequence[SplitFiles]) -> list[ScoreAll]:
    """The file's scores for each split. Any row that does not fit them is an InputError."""
    given = _read_rows(file)
    ids = [split.id for split in splits]

    def refuse(is_bad: pd.Series, column: str, problem: str) -> None:
        if is_bad.any():
            row = given[is_bad].iloc[0]
            raise InputError(f"{file.name}, row {row['row']}: {row[column]!r} {problem}.")

    refuse(
        ~given["split"].isin(ids),
        "split",
        "is not a split of this benchmark, so the graph or the options differ from those of its "
        "export",
    )
    if missing := [id_ for id_ in ids if not given["split"].eq(id_).any()]:
        raise InputError(f"{file.name} has no score for {', '.join(missing)}.")
    # Every split has the same firms and roles.
    roles = splits[0].roles
    positions = {id_: i for i, id_ in enumerate(splits[0].firm_ids)}
    parsed = given.assign(
        firm=given["firm"].map(positions),
        candidate=given["candidate"].map(positions),
        score=_numbers(given["score"].tolist()),
    )
    refuse(~given["role"].isin(roles), "role", f"is not {' or '.join(roles)}")
    for column in ("firm", "candidate"):
        refuse(parsed[column].isna(), column, "is not an id of the split's firms.csv")
    refuse(~(parsed["score"].abs() < np.inf), "score", "is not a finite number")
    refuse(given.duplicated(COLUMNS[:-1]), "candidate", "is scored twice for this firm and role")
    return [partial(_score_all, parsed[parsed["split"] == id_], len(positions)) for id_ in ids]


def _read_rows(file: Path) -> pd.DataFrame:
    def is_header(cells: list[str]) -> bool:
        return set(COLUMNS) <= set(map(column_key, cells))

    rows = []
    for table in read_tables(file, is_header, ", ".join(COLUMNS)):
        places = [list(map(column_key, table.header)).index(column) for column in COLUMNS]
        rows += [
            (number, *(cells[place] if place < len(cells) else "" for place in places))
            for number, cells in table.rows("Reading scores")
        ]
    return pd.DataFrame(rows, columns=["row", *COLUMNS])


def _numbers(cells: list[str]) -> list[float]:
    """Each cell's number, with a decimal point or comma, or NaN if it has none."""
    conventions = Conventions(lambda: cells)

    def number(text: str) -> float:
        try:
            return conventions.amount(text)
        except ValueError:
            return np.nan

    return list(map(number, cells))


def _score_all(given: pd.DataFrame, width: int, firms: Indices, role: Role) -> Floats:
    """The rows of these sorted firms, in double precision so that close scores do not tie."""
    block = given[given["firm"].isin(firms)]
    block = block[block["role"] == role]
    scores = np.full((len(firms), width), -np.inf)
    scores[firms.searchsorted(block["firm"]), block["candidate"]] = block["score"]
    return scores
