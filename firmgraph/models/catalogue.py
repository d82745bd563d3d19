"""The models by name, and their files."""

from pathlib import Path

from firmgraph.domain import MARKET_RELATIONS, Relation
from firmgraph.errors import ModelError
from firmgraph.models import array_files
from firmgraph.models.gnn import Gat, Sage
from firmgraph.models.graph_llm.model import GraphLanguage
from firmgraph.models.ranker.model import FEWEST_LINKS, Ranker, ranker_for
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.scorer import Scorer, Trained
from firmgraph.models.snapshot import Snapshot
from firmgraph.models.typed.model import FEWEST_PARTNERSHIPS, Typed

LINK_MODELS: tuple[type[Scorer], ...] = (Ranker, Sage, Gat)
_TRAINED: tuple[type[Scorer], ...] = (*LINK_MODELS, Typed, GraphLanguage)
MODELS = {model.name: model for model in _TRAINED}
FORMAT_VERSION = 1


def relations_of(name: str) -> tuple[Relation, ...]:
    return (Relation.COLLABORATION,) if MODELS[name] is Typed else MARKET_RELATIONS


def fewest_links(name: str) -> int:
    """The ranker always has something to offer, because it falls back on text."""
    return {Ranker.name: 0, Typed.name: FEWEST_PARTNERSHIPS}.get(name, FEWEST_LINKS)


def taught_by(name: str, relation: Relation) -> Relation:
    return Relation.SUPPLY if MODELS[name] is GraphLanguage else relation


def suited(name: str, relation: Relation, snapshot: Snapshot) -> type[Scorer] | None:
    """What to train on this graph, if it has enough links."""
    if len(snapshot.links[taught_by(name, relation)]) < fewest_links(name):
        return None
    return ranker_for(relation, snapshot) if MODELS[name] is Ranker else MODELS[name]


def file_of(folder: Path, name: str, relation: Relation) -> Path:
    return folder / f"{name}-{relation}.safetensors"


def save(folder: Path, model: type[Scorer], trained: Trained, encoder: str) -> None:
    arrays, notes = trained.packed()
    notes |= {"format": FORMAT_VERSION, "encoder": encoder, "basis": model.basis}
    array_files.save(file_of(folder, model.name, trained.relation), arrays, notes)


def load(folder: Path, name: str, relation: Relation, encoder: str) -> tuple[type[Scorer], Trained]:
    if relation not in relations_of(name):
        raise ModelError(f"{name} does not judge {relation} pairs; {relation.default_model} does.")
    file = file_of(folder, name, relation)
    command = "`firmgraph train" + ("`" if MODELS[name] is Ranker else f" --model {name}`")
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
    model = TextOnly if notes["basis"] == TextOnly.basis else MODELS[name]
    return model, Trained.unpacked(arrays, notes | {"relation": relation})
