"""An encoder's folder that is changed in place is another encoder."""

import os

import numpy as np
import pytest

from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Relation
from firmgraph.errors import ModelError
from firmgraph.models import saved
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.linalg import array_files
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.text import encoder as encoder_module
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.similarity_cache import cached_index


@pytest.fixture
def weights(tmp_path):
    file = tmp_path / "encoder" / "dense" / "weights"
    file.parent.mkdir(parents=True)
    file.write_text("0")
    return file


@pytest.fixture
def encoder(weights, tmp_path):
    return Encoder(str(weights.parents[1]), tmp_path / "cache")


def test_vectors_are_reused_until_a_file_changes(encoder, weights, monkeypatch):
    loads = []

    def load_model(name, identity):
        loads.append(identity)
        return int(weights.read_text())

    def embed(axis, texts):
        return np.eye(2, dtype=np.float32)[[axis] * len(texts)]

    def axis_of_index():
        firms = [Firm(name, name, profiles=(f"Makes {name}",)) for name in ("ink", "tea")]
        return cached_index(firms, encoder).embeddings[0].argmax()

    monkeypatch.setattr(encoder_module, "load_model", load_model)
    monkeypatch.setattr(encoder_module, "embed_in_windows", embed)
    assert axis_of_index() == 0
    first_loads = len(loads)
    os.utime(weights, (1, 1))
    (weights.parent / ".lock").touch()
    assert axis_of_index() == 0
    assert len(loads) == first_loads
    weights.write_text("1")
    assert axis_of_index() == 1
    assert len(set(loads)) == 2


def test_a_saved_model_needs_the_same_files_unless_it_recorded_only_the_name(
    encoder, weights, tmp_path
):
    model = (tmp_path, "ranker", Relation.SUPPLY)
    saved.save(tmp_path, "ranker", FittedModel(Relation.SUPPLY), encoder)
    assert saved.load(*model, encoder, train=None)[0] is Ranker
    weights.write_text("changed")
    with pytest.raises(ModelError, match="have changed since"):
        saved.load(*model, encoder, train=None)

    arrays, metadata = array_files.load(saved.model_path(*model))
    del metadata["encoder_identity"]
    array_files.save(saved.model_path(*model), arrays, metadata)
    assert saved.load(*model, encoder, train=None)[0] is Ranker
