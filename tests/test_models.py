"""The parts of the models that need no database."""

import tracemalloc

import numpy as np
import pytest
import torch
from scipy.special import expit

from firmgraph.domain.firms import Firm
from firmgraph.domain.models import TRAINED_MODELS
from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.labelled import LabelledSnapshot
from firmgraph.models.core.masking import Examples, MaskingRound
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.products import PairBlock, RowBlock
from firmgraph.models.ranker.features import Features
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.saved import scorer_class
from firmgraph.models.text.encoder import load_model
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.models.text.similarity_cache import cached_index
from firmgraph.models.text.tfidf import Vocabulary
from firmgraph.names.mentions import NameFinder, mask_names
from firmgraph.settings import DEFAULT_ENCODER


def test_a_long_profile_is_read_to_its_end(encoder):
    start = "The company was founded long ago and has offices in many cities. " * 15
    beer, chips = "It brews lager and ale. " * 20, "It designs memory chips. " * 20
    long_beer, long_chips, brewer = encoder.encode([start + beer, start + chips, "A brewery"])
    assert long_beer @ brewer > long_chips @ brewer + 0.1


def test_a_short_profile_gets_the_encoders_own_vector(encoder):
    texts = ["Makes paper", "生产汽车用锂电池和储能系统"]
    stock = load_model(DEFAULT_ENCODER).encode(texts, normalize_embeddings=True)
    assert (encoder.encode(texts) * stock).sum(axis=1) == pytest.approx([1, 1], abs=0.01)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_the_encoder_runs_on_the_gpu():
    assert load_model(DEFAULT_ENCODER).device.type == "cuda"


def test_names_are_found_as_whole_words_and_masked():
    firms = [
        Firm("a", "Apple Inc.", profiles=("Apple sells phones.",)),
        Firm("b", "Birch", profiles=("Sells to APPLE and 客戶有台積電等.",)),
        Firm("c", "台積電", profiles=("Presses apple juice in Appleton.",)),
    ]
    finder = NameFinder(firms)
    found = [[j for j, _, _ in finder.find(f.profiles[0], i)] for i, f in enumerate(firms)]
    assert found == [[], [{0}, {2}], []]
    masked = mask_names(firms)
    assert [" ".join(firm.profiles[0].split()) for firm in masked] == [
        "sells phones.",
        "Sells to and 客戶有 等.",
        "Presses apple juice in Appleton.",
    ]


@pytest.mark.parametrize("name", TRAINED_MODELS)
def test_a_registered_model_has_the_name_of_its_class(name):
    spec = TRAINED_MODELS[name]
    assert scorer_class(spec.scorer).name == name


def test_tfidf_keeps_shared_terms_and_weighs_a_new_firm_like_the_others():
    profiles = ["steel steel 鋼板", "steel paper 鋼板", "paper ink", ""]
    firms = [Firm(str(i), "", profiles=(text,)) for i, text in enumerate(profiles)]
    vocabulary, vectors = Vocabulary.fit(firms)
    assert vocabulary.terms == ["paper", "steel", "鋼板"]
    twice = 1 + np.log(2)
    assert vectors.toarray()[0] == pytest.approx(np.array([0, twice, 1]) / np.hypot(twice, 1))
    assert vocabulary.transform(firms).toarray() == pytest.approx(vectors.toarray())


def test_the_similarity_index_is_the_same_from_its_cache(encoder, monkeypatch):
    profiles = ["Rolls steel for Birch", "Casts steel", "Prints books", "Binds books"]
    firms = [
        Firm(name, name, profiles=(text,))
        for name, text in zip(["Alder", "Birch", "Cedar", "Dale"], profiles, strict=True)
    ]
    built = cached_index(firms, encoder)
    monkeypatch.setattr(SimilarityIndex, "build", None)
    read = cached_index(firms, encoder)

    def contents(index):
        matrices = [index.tfidf, *index.mention_roles.values(), *index.neighbours.values()]
        arrays = [index.centre, index.embeddings, index.vocabulary.idf]
        arrays += [matrix.toarray() for matrix in matrices]
        return [array.tolist() for array in arrays], index.vocabulary.terms, list(index.neighbours)

    assert contents(read) == contents(built)


def test_calibration_recovers_the_real_density_from_a_thinned_sample():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=400_000).astype(np.float32)
    labels = rng.random(len(scores)) < expit(2 * scores - 7)
    kept = labels | (rng.random(len(scores)) < 0.05)
    weights = np.where(labels[kept], 1, 20).astype(np.float32)
    fitted = Calibration.fit(scores[kept], Examples(None, None, labels[kept], weights, weights))
    assert (fitted.slope, fitted.intercept) == pytest.approx((2, -7), abs=0.15)
    assert fitted.base_rate == pytest.approx(labels.mean(), rel=0.03)
    assert Calibration.fit_to_gold(scores[kept], labels[kept]).base_rate is None


def random_graph(size, links):
    rng = np.random.default_rng(0)
    firms = [Firm(f"{i:06}", f"Firm {i}x", f"industry {i % 50}") for i in range(size)]
    pairs = [(firms[a].id, firms[b].id) for a, b in rng.integers(size, size=(links, 2)) if a != b]
    return Snapshot.from_ids(firms, {Relation.SUPPLY: pairs})


def test_training_examples_never_show_their_own_link():
    full, rng = random_graph(300, 900), np.random.default_rng(0)
    masking = MaskingRound.sample(Relation.SUPPLY, full, 0, rng)
    scores = rng.random((len(masking.query_firms), len(full)), np.float32)
    drawn = masking.sample_examples(masking.query_firms, Role.CUSTOMER, scores, rng)
    pairs = np.column_stack([drawn.firms, drawn.candidates])
    assert drawn.labels.sum() > 30
    assert (full.has_link(Relation.SUPPLY, pairs) == drawn.labels).all()
    assert not masking.seen.has_link(Relation.SUPPLY, pairs).any()


def test_memory_stays_far_below_one_number_for_each_pair(encoder):
    snapshot = random_graph(15_000, 40_000)
    encoder.encode([""])
    tracemalloc.start()
    try:
        features = Features(
            Relation.SUPPLY, snapshot, SimilarityIndex.build(snapshot.firms, encoder)
        )
        firms = np.arange(100)
        features.matrix(PairBlock(RowBlock(firms), firms, firms + 1), False, features.informative)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * len(snapshot) ** 2 / 2


def test_fields_set_in_cypher_are_read_as_text():
    fields = {"id": "a", "name": None, "industry": 3674, "aliases": "Alder", "description": ""}
    assert Firm.from_fields(fields) == Firm("a", "a", "3674", aliases=("Alder",))


def test_a_hubs_suppliers_do_not_crowd_out_its_new_partners(encoder):
    firms = [Firm(f"{i:03}", f"Firm {i}x", profiles=("Makes parts",)) for i in range(200)]
    supply = {Relation.SUPPLY: [(firm.id, "000") for firm in firms[1:150]]}
    snapshot = LabelledSnapshot.from_rows(Snapshot.from_ids(firms, supply), [])
    similarity = SimilarityIndex.build(firms, encoder)
    ranker = Ranker(Ranker.fit(Relation.COLLABORATION, snapshot, similarity), snapshot, similarity)
    assert (ranker.top_k(np.array([0]), Role.PARTNER, 10).candidates >= 150).sum() == 10
