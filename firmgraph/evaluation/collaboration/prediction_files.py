"""FirmCORe's prediction files, one JSON object a line, and their metrics. No database is used."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import ATTRIBUTES, FIELDS
from firmgraph.domain.spellings import INVALID, OTHER, Answer, parse_stratum
from firmgraph.errors import InputError
from firmgraph.evaluation.collaboration.comparison import compare
from firmgraph.evaluation.collaboration.scoring import GoldMetrics
from firmgraph.evaluation.metrics import summary
from firmgraph.ingest import layouts
from firmgraph.ingest.layout import Layout
from firmgraph.ingest.options import Options
from firmgraph.ingest.records import Parser
from firmgraph.models.core.labelled import flip_directions
from firmgraph.tables.decoding import read_text
from firmgraph.tables.reader import read_tables

MAX_PAIRS = 50_000
WITH_INTERVALS = ("macro_f1", "precision", "recall", "mcc", "exact_match", "positive_exact_match")

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Predictions:
    """The contents of a prediction file. Both tables are indexed by annotation id."""

    model: str
    gold: pd.DataFrame
    answers: pd.DataFrame
    duplicates: int


def evaluate(files: Iterable[File], gold: File | None, against: File | None) -> pd.DataFrame:
    """A row of metrics for each file.

    `gold` is a CSV to use in place of the files' own gold. `against` is a prediction file to
    compare each with.
    """
    csv_gold = _read_gold_csv(Path(gold)) if gold else None
    second = read(Path(against)) if against else None
    table = pd.DataFrame([_evaluate_file(Path(file), csv_gold, second) for file in files])
    count_columns = [name for name in table.columns if name.startswith("confusion.")]
    return pd.concat(
        [table.drop(columns=count_columns), table[sorted(count_columns)].fillna(0).astype(int)],
        axis=1,
    )


def read(path: Path) -> Predictions:
    """Parse a prediction file. Of a pair that is there twice, the last valid answer counts."""
    gold_by_id: dict[str, dict[str, str]] = {}
    answers: dict[str, Answer] = {}
    models = set()
    duplicates = 0
    for number, record in _read_records(path):
        id_ = str(record["annotation_id"])
        location = f"{path}, line {number}"
        if record.get("gold") is not None:
            gold = _parse_gold(record, location)
            if gold_by_id.setdefault(id_, gold) != gold:
                raise InputError(f"{location}: {id_} is there twice, with different gold.")
        prediction = record.get("prediction")
        answer = Answer.parse(prediction if isinstance(prediction, dict) else {})
        if id_ in answers:
            duplicates += 1
        if id_ not in answers or answer.answer != INVALID:
            answers[id_] = answer
        models.add(str(record.get("model") or path.stem))
        if len(models) > 1:
            raise InputError(
                f"{location}: a file holds one model, not {' and '.join(sorted(models))}."
            )
        if len(answers) > MAX_PAIRS:
            raise InputError(f"{path} has more than {MAX_PAIRS:,} pairs.")
    if not answers:
        raise InputError(f"{path} holds no predictions.")
    gold_table = pd.DataFrame.from_dict(gold_by_id, orient="index")
    answer_table = pd.DataFrame(list(answers.values()), index=list(answers))
    return Predictions(models.pop(), gold_table, answer_table, duplicates)


def write(path: Path, model: str, gold: pd.DataFrame, answers: pd.DataFrame) -> None:
    """Write a prediction file. `gold` and `answers` have a row for each pair, in the same order."""

    def label_fields(row: dict[Any, Any]) -> dict[str, Any]:
        attributes = {name: row.get(name) or None for name in (*ATTRIBUTES, "confidence")}
        return {"opportunity": row["answer"], **attributes}

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        for gold_row, answer in zip(
            gold.to_dict("records"), answers.to_dict("records"), strict=True
        ):
            record = {
                "annotation_id": gold_row["id"],
                "model": model,
                "stratum": gold_row["stratum"],
                "gold": label_fields(gold_row),
                "prediction": label_fields(answer),
                "raw": answer.get("raw"),
            }
            print(json.dumps(record, ensure_ascii=False), file=file)


def _evaluate_file(
    path: Path, csv_gold: pd.DataFrame | None, second: Predictions | None
) -> dict[str, Any]:
    predictions = read(path)
    gold = (predictions.gold if csv_gold is None else csv_gold).sort_index()
    without_gold = predictions.answers.index.difference(gold.index)
    if len(without_gold):
        advice = (
            "give the gold CSV with --gold" if csv_gold is None else "it is not in the gold CSV"
        )
        raise InputError(f"{path}: {without_gold[0]} has no gold; {advice}.")
    # A pair that the file leaves out counts as an invalid answer.
    answers = predictions.answers.reindex(gold.index).fillna(Answer()._asdict())
    row = {
        "file": str(path),
        "model": predictions.model,
        "pairs": len(gold),
        "missing": len(gold) - len(predictions.answers),
        "duplicates": predictions.duplicates,
    }
    for name, values, _ in GoldMetrics(gold).measure(answers):
        estimate = summary(values)
        row[name] = estimate["value"]
        if name in WITH_INTERVALS:
            row |= {f"{name}_{end}": estimate[end] for end in ("low", "high")}
    if second:
        row |= dict(_compare_files(path, gold, predictions, second))
    return row


def _compare_files(
    path: Path, gold: pd.DataFrame, first: Predictions, second: Predictions
) -> Iterator[tuple[str, Any]]:
    """Yield the `against.` columns, measured on the pairs that both files answer.

    A pair whose gold direction is reversed in the second file was shown reversed to its model.
    """
    ids = first.answers.index.intersection(second.answers.index).sort_values()
    gold = gold.loc[ids]
    second_gold = second.gold.reindex(ids, columns=FIELDS).fillna(gold)
    swapped = (second_gold["direction"] != gold["direction"]).to_numpy()
    if ids.empty or not np.array_equal(flip_directions(second_gold, swapped)[FIELDS], gold[FIELDS]):
        raise InputError(f"{path} and the file to compare it with are not about the same pairs.")
    yield "against.pairs", len(ids)
    answers = first.answers.loc[ids], second.answers.loc[ids]
    for name, values, _ in compare(GoldMetrics(gold), *answers, swapped):
        yield f"against.{name}", float(values[0])


def _read_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the line number and JSON object of each line that is not blank."""
    # Not splitlines, which would also cut at separators that JSON allows inside a string.
    lines = read_text(path, None).split("\n")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict) or record.get("annotation_id") is None:
            raise InputError(f"{path}, line {number}: not a JSON object with an annotation_id.")
        yield number, record


def _parse_gold(record: dict[str, Any], location: str) -> dict[str, str]:
    """A record's gold label and stratum. Raises an InputError if the label is not valid."""
    label = Answer.parse(record["gold"] if isinstance(record["gold"], dict) else {})[: len(FIELDS)]
    answer, *attributes = label
    if INVALID in label or OTHER in label or (answer == "no" and any(attributes)):
        raise InputError(f"{location}: the gold is not a valid label.")
    stratum = record.get("stratum") or parse_stratum(str(record.get("source_annotation_id")))
    return dict(zip(FIELDS, label, strict=True)) | {"stratum": str(stratum or "")}


def _read_gold_csv(path: Path) -> pd.DataFrame:
    """The labels of FirmCORe's gold CSV, indexed by annotation id. Its profiles are not read."""
    columns = {
        field: headers
        for field, headers in layouts.PROFILE_PAIRS.columns.items()
        if field not in ("a", "b")
    }
    layout = Layout("gold", Kind.ANNOTATIONS, columns, "annotation_id opportunity")

    def refuse(row: int, cause: str) -> None:
        raise InputError(f"{path}, row {row}: {cause}.")

    tables = read_tables(path, layout.fits, "annotation_id and opportunity")
    records = [r for table in tables for r in Parser(table, layout, Options()).records(refuse)]
    gold_by_id: dict[str, dict[str, str]] = {}
    for row, _, _, fields in records:
        id_ = fields.get("annotation_id", "")
        if not id_:
            refuse(row, "annotation_id is empty")
        record = {"gold": fields, "stratum": fields.get("stratum")}
        gold = _parse_gold(record, f"{path}, row {row}")
        if gold_by_id.setdefault(id_, gold) != gold:
            raise InputError(f"{path}, row {row}: {id_} is there twice, with different labels.")
    return pd.DataFrame.from_dict(gold_by_id, orient="index")
