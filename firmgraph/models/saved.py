"""Finds the class of a registered model, and saves and loads what it has learned."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from firmgraph.domain.models import TRAINED_MODELS
from firmgraph.domain.relations import Relation
from firmgraph.errors import ModelError
from firmgraph.models import migration
from firmgraph.models.core.scorer import FittedModel, Scorer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg import array_files
from firmgraph.models.text.encoder import Encoder
from firmgraph.runtime.progress import log

# Released models must stay loadable: a new version needs a step in `migration.py`, and a test.
FORMAT_VERSION = 2
_TRAINING_PAIRS = "training pairs"


def scorer_class(path: str) -> type[Scorer]:
    """The class at a registry entry's `module:Class`."""
    module, name = path.split(":")
    model: type[Scorer] = getattr(import_module(f"firmgraph.models.{module}"), name)
    return model


def class_to_train(name: str, relation: Relation, snapshot: Snapshot) -> type[Scorer] | None:
    """The model's class, or None if the graph has too few links to train it."""
    spec = TRAINED_MODELS[name]
    if len(snapshot.links[spec.learns_from or relation]) >= spec.min_links:
        return scorer_class(spec.scorer)
    return None


def model_path(folder: Path, name: str, relation: Relation) -> Path:
    return folder / f"{name}-{relation}.safetensors"


def save(folder: Path, name: str, fitted: FittedModel, encoder: Encoder) -> None:
    """Writes the fitted model to `folder`, with the identity of the encoder it was trained with."""
    arrays, metadata = fitted.to_arrays()
    metadata |= {"format": FORMAT_VERSION, "encoder": encoder.name}
    metadata["encoder_identity"] = encoder.identity
    if fitted.training_pairs is not None:
        arrays = {**arrays, _TRAINING_PAIRS: fitted.training_pairs}
    array_files.save(model_path(folder, name, fitted.relation), arrays, metadata)


def load(
    folder: Path,
    name: str,
    relation: Relation,
    encoder: Encoder,
    train: Callable[[type[Scorer]], FittedModel],
) -> tuple[type[Scorer], FittedModel]:
    """The saved model's class and weights. It must have been trained with this encoder.

    One of an earlier format is migrated, and `train` is called for any part that cannot be.
    """
    spec = TRAINED_MODELS[name]
    if relation not in spec.relations:
        raise ModelError(f"{name} does not judge {relation} pairs; {relation.default_model} does.")

    file = model_path(folder, name, relation)
    # Plain `train` always saves a default model that needs no links.
    option = "" if not spec.min_links and name == relation.default_model else f" --model {name}"
    command = f"`firmgraph train{option}`"
    if not file.exists():
        raise ModelError(f"No {name} model is trained for {relation} links; run {command}.")

    arrays, metadata = array_files.load(file)
    if metadata["format"] > FORMAT_VERSION:
        raise ModelError(f"{file} was saved by a newer firmgraph; upgrade, or run {command}.")
    if metadata["encoder"] != encoder.name:
        raise ModelError(
            f"The {name} model was trained with the encoder {metadata['encoder']}, "
            f"not {encoder.name}; set FIRMGRAPH_ENCODER to that one, or run {command}."
        )
    # The first release recorded only the name.
    if metadata.get("encoder_identity") not in (None, encoder.identity):
        raise ModelError(
            f"The files of the encoder {encoder.name} have changed since the {name} model was "
            f"trained; restore them, or run {command}."
        )

    def retrain(part: str) -> FittedModel:
        log.warning(
            "The %s model for %s links used text only, as earlier versions did on few links; "
            "training that part again.",
            name,
            relation,
        )
        return train(scorer_class(TRAINED_MODELS[part].scorer))

    training_pairs = arrays.pop(_TRAINING_PAIRS, None)
    fitted = FittedModel.from_arrays(arrays, metadata | {"relation": relation})
    fitted = replace(fitted, training_pairs=training_pairs)
    if metadata["format"] == 1:
        fitted = migration.from_format_1(name, fitted, retrain)
        save(folder, name, fitted, encoder)
    return scorer_class(spec.scorer), fitted
