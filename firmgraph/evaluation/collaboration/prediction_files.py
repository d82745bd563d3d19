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
from firmgraph.domain.spellings import INVALID, OTHER, Answer, stratum_of
from firmgraph.errors import InputError
from firmgraph.evaluation.collaboration.comparison import compare
from firmgraph.evaluation.collaboration.scoring import GoldMetrics
from firmgraph.evaluation.metrics import summary
from firmgraph.ingest import layouts
from firmgraph.ingest.layout import Layout
from firmgraph.ingest.options import Options
from firmgraph.ingest.records import Parser
from firmgraph.models.core.labelled import flip_directions
from firmgraph.tables.decoding import decode
from firmgraph.tables.reader import read_tables

MAX_PAIRS = 50_000
WITH_INTERVALS = ("macro_f1", "precision", "recall", "mcc", "exact_match", "positive_exact_match")

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Predictions:
    """Both tables are indexed by annotation id."""

    model: str
    gold: pd.DataFrame
    answers: pd.DataFrame
    duplicates: int


def evaluate(files: Iterable[File], gold: File | None, against: File | None) -> pd.DataFrame:
    listed = _read_gold(Path(gold)) if gold else None
    second = read(Path(against)) if against else None
    table = pd.DataFrame([_evaluate(Path(file), listed, second) for file in files])
    counts = [name for name in table.columns if name.startswith("confusion.")]
    return pd.concat(
        [table.drop(columns=counts), table[sorted(counts)].fillna(0).astype(int)], axis=1
    )


def read(path: Path) -> Predictions:
    """Of a pair that is there twice, the last valid answer counts."""
    golds: dict[str, dict[str, str]] = {}
    answers: dict[str, Answer] = {}
    models, duplicates = set(), 0
    for number, record in _records(path):
        id_, place = str(record["annotation_id"]), f"{path}, line {number}"
        if record.get("gold") is not None:
            gold = _gold(record, place)
            if golds.setdefault(id_, gold) != gold:
                raise InputError(f"{place}: {id_} is there twice, with different gold.")
        stated = record.get("prediction")
        answer = Answer.read(stated if isinstance(stated, dict) else {})
        duplicates += id_ in answers
        if id_ not in answers or answer.answer != INVALID:
            answers[id_] = answer
        models.add(str(record.get("model") or path.stem))
        if len(models) > 1:
            raise InputError(
                f"{place}: a file holds one model, not {' and '.join(sorted(models))}."
            )
        if len(answers) > MAX_PAIRS:
            raise InputError(f"{path} has more than {MAX_PAIRS:,} pairs.")
    if not answers:
        raise InputError(f"{path} holds no predictions.")
    gold_table = pd.DataFrame.from_dict(golds, orient="index")
    answer_table = pd.DataFrame(list(answers.values()), list(answers))
    return Predictions(models.pop(), gold_table, answer_table, duplicates)


def write(path: Path, model: str, gold: pd.DataFrame, answers: pd.DataFrame) -> None:
    def spelled(row: dict[Any, Any]) -> dict[str, Any]:
        stated = {name: row.get(name) or None for name in (*ATTRIBUTES, "confidence")}
        return {"opportunity": row["answer"], **stated}

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        for truth, answer in zip(gold.to_dict("records"), answers.to_dict("records"), strict=True):
            record = {"annotation_id": truth["id"], "model": model, "stratum": truth["stratum"]}
            record |= {
                "gold": spelled(truth),
                "prediction": spelled(answer),
                "raw": answer.get("raw"),
            }
            print(json.dumps(record, ensure_ascii=False), file=file)


def _evaluate(
    path: Path, listed: pd.DataFrame | None, second: Predictions | None
) -> dict[str, Any]:
    found = read(path)
    gold = (found.gold if listed is None else listed).sort_index()
    if len(strays := found.answers.index.difference(gold.index)):
        cure = "give the gold CSV with --gold" if listed is None else "it is not in the gold CSV"
        raise InputError(f"{path}: {strays[0]} has no gold; {cure}.")
    answers = found.answers.reindex(gold.index).fillna(Answer()._asdict())
    row = {"file": str(path), "model": found.model, "pairs": len(gold)}
    row |= {"missing": len(gold) - len(found.answers), "duplicates": found.duplicates}
    for name, values, _ in GoldMetrics(gold).measure(answers):
        measured = summary(values)
        row[name] = measured["value"]
        if name in WITH_INTERVALS:
            row |= {f"{name}_{end}": measured[end] for end in ("low", "high")}
    if second:
        row |= dict(_against(path, gold, found, second))
    return row


def _against(
    path: Path, gold: pd.DataFrame, first: Predictions, second: Predictions
) -> Iterator[tuple[str, Any]]:
    """On the pairs that both answered. One whose gold direction is reversed was shown reversed."""
    ids = first.answers.index.intersection(second.answers.index).sort_values()
    gold = gold.loc[ids]
    other = second.gold.reindex(ids, columns=FIELDS).fillna(gold)
    swapped = (other["direction"] != gold["direction"]).to_numpy()
    if ids.empty or not np.array_equal(flip_directions(other, swapped)[FIELDS], gold[FIELDS]):
        raise InputError(f"{path} and the file to compare it with are not about the same pairs.")
    yield "against.pairs", len(ids)
    answers = first.answers.loc[ids], second.answers.loc[ids]
    for name, values, _ in compare(GoldMetrics(gold), *answers, swapped):
        yield f"against.{name}", float(values[0])


def _records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    # Not splitlines, which would also cut at separators that JSON allows inside a string.
    lines = decode(path, None).split("\n")
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict) or record.get("annotation_id") is None:
                raise InputError(f"{path}, line {number}: not a JSON object with an annotation_id.")
            yield number, record


def _gold(record: dict[str, Any], place: str) -> dict[str, str]:
    label = Answer.read(record["gold"] if isinstance(record["gold"], dict) else {})[: len(FIELDS)]
    if {INVALID, OTHER} & set(label) or (label[0] == "no" and any(label[1:])):
        raise InputError(f"{place}: the gold is not a valid label.")
    stratum = record.get("stratum") or stratum_of(str(record.get("source_annotation_id")))
    return dict(zip(FIELDS, label, strict=True)) | {"stratum": str(stratum or "")}


def _read_gold(path: Path) -> pd.DataFrame:
    columns = {name: named for name, named in layouts.PROFILE_PAIRS.columns.items() if name[1:]}
    layout = Layout("gold", Kind.ANNOTATIONS, columns, "annotation_id opportunity")

    def refuse(row: int, cause: str) -> None:
        raise InputError(f"{path}, row {row}: {cause}.")

    tables = read_tables(path, layout.fits, "annotation_id and opportunity")
    records = [r for table in tables for r in Parser(table, layout, Options()).records(refuse)]
    golds: dict[str, dict[str, str]] = {}
    for row, _, _, fields in records:
        if not (id_ := fields.get("annotation_id", "")):
            refuse(row, "annotation_id is empty")
        record = {"gold": fields, "stratum": fields.get("stratum")}
        gold = _gold(record, f"{path}, row {row}")
        if golds.setdefault(id_, gold) != gold:
            raise InputError(f"{path}, row {row}: {id_} is there twice, with different labels.")
    return pd.DataFrame.from_dict(golds, orient="index")
