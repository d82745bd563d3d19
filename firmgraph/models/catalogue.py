"""The models by name, and their files."""

from dataclasses import asdict
from pathlib import Path

from firmgraph.domain import Relation
from firmgraph.errors import ModelError
from firmgraph.models import array_files
from firmgraph.models.calibration import Calibration
from firmgraph.models.gnn import Gat, Sage
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.scorer import Scorer, Trained
from firmgraph.models.snapshot import Snapshot

MODELS: dict[str, type[Scorer]] = {model.name: model for model in (Ranker, Sage, Gat)}
FORMAT_VERSION = 1
FEWEST_LINKS = 50


def named(name: str) -> type[Scorer]:
    if name not in MODELS:
        raise ModelError(f"There is no model {name!r}; the models are {', '.join(MODELS)}.")
    return MODELS[name]


def suited(name: str, relation: Relation, snapshot: Snapshot) -> type[Scorer] | None:
    """What to train on this graph. With too few links only the ranker has something to offer."""
    if len(snapshot.links[relation]) >= FEWEST_LINKS:
        return named(name)
    return TextOnly if named(name) is Ranker else None


def file_of(folder: Path, name: str, relation: Relation) -> Path:
    return folder / f"{named(name).name}-{relation}.safetensors"


def save(folder: Path, model: type[Scorer], trained: Trained, encoder: str) -> None:
    notes = {
        "format": FORMAT_VERSION,
        "encoder": encoder,
        "basis": model.basis,
        "calibration": asdict(trained.calibration),
        "model": trained.notes,
    }
    array_files.save(file_of(folder, model.name, trained.relation), trained.arrays, notes)


def load(folder: Path, name: str, relation: Relation, encoder: str) -> tuple[type[Scorer], Trained]:
    file = file_of(folder, name, relation)
    command = "`firmgraph train" + ("`" if named(name) is Ranker else f" --model {name}`")
    if not file.exists():
        raise ModelError(f"No {name} model is trained for {relation} links; run {command}.")
    arrays, notes = array_files.load(file)
    if notes["format"] > FORMAT_VERSION:
        raise ModelError(f"{file} was saved by a newer firmgraph; upgrade, or run {command}.")
    if notes["encoder"] != encoder:
        raise ModelError(
            f"The {name} model was trained with the encoder {notes['encoder']}, not {encoder}; "
            f"set FIRMGRAPH_ENCODER to that one, or run {command}."
        )
    model = TextOnly if notes["basis"] == TextOnly.basis else named(name)
    return model, Trained(relation, Calibration(**notes["calibration"]), arrays, notes["model"])
