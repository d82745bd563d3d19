"""A few changes to a large graph update its similarity index, and do not rebuild it."""

import zlib
from dataclasses import replace

import numpy as np
import pytest

from firmgraph.domain.firms import Firm
from firmgraph.models.text import mention_roles, similarity_cache
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.nearest import NEIGHBOUR_CONFIGS
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.models.text.similarity_cache import cached_index

WORDS = [f"{a}{b}{c}ware" for a in "bcdfg" for b in "aeiou" for c in "klmn"]


class RandomEncoder(Encoder):
    def encode(self, texts):
        seeds = [np.random.default_rng(zlib.crc32(text.encode())) for text in texts]
        return np.array([rng.normal(size=16) for rng in seeds], np.float32)


@pytest.fixture
def encoder(tmp_path, monkeypatch):
    def all_customers(passages, _):
        names = sum(len(passage.names) for passage in passages)
        return np.tile(np.eye(len(mention_roles.ROLES), dtype=np.float32)[1], (names, 1))

    monkeypatch.setattr(mention_roles, "_probabilities", all_customers)
    monkeypatch.setattr(similarity_cache, "MIN_FIRMS_TO_UPDATE", 100)
    return RandomEncoder("random", tmp_path)


def firm(number, names=""):
    rng = np.random.default_rng(number)
    profiles = (f"Makes {' '.join(rng.choice(WORDS, 12))}{names}",) if number % 17 else ()
    return Firm(f"{number:04}", f"Zorvex{number} Inc.", f"Sector {number % 7}", profiles=profiles)


def graphs():
    before = {number: firm(number) for number in range(0, 1000, 2)}
    before[2] = firm(2, " for Zorvex501 Inc. and Zorvex4 Inc.")
    before[6] = firm(6, " for Zorvex100 Inc.")
    before[8] = firm(8, " for Zorvex998 Inc.")
    after = before | {1: firm(1), 17: firm(17), 501: firm(501, " for Zorvex8 Inc.")}
    after[300] = replace(firm(301), id="0300")
    del after[100]
    return [[firms[number] for number in sorted(firms)] for firms in (before, after)]


def test_an_update_finds_the_neighbours_and_mentions_of_a_whole_search(encoder, monkeypatch):
    before, after = graphs()
    cached_index(before, encoder)
    monkeypatch.setattr(SimilarityIndex, "build", None)
    index = cached_index(after, encoder)

    assert index.changes == 6
    assert np.allclose(index.tfidf.toarray(), index.vocabulary.transform(after).toarray())
    industries = np.array([firm.industry for firm in after])
    described = np.array([bool(firm.profiles) for firm in after])
    parts = index.embeddings @ index.embeddings.T, (index.tfidf @ index.tfidf.T).toarray()
    for name, config in NEIGHBOUR_CONFIGS.items():
        alike = config.combine(*parts, industries[:, None] == industries)
        alike = alike.clip(0) * np.outer(described, described) * (1 - np.eye(len(after)))
        left_out = np.sort(alike)[:, [-config.neighbours - 1]]
        weights = (alike - left_out).clip(0) ** config.steepness
        weights /= weights.sum(axis=1, keepdims=True).clip(1e-9)
        assert np.allclose(index.neighbours[name].toarray(), weights, atol=1e-4), name
    named = {(after[a].id, after[b].id) for a, b in zip(*index.mentions.nonzero(), strict=True)}
    assert named == {("0002", "0501"), ("0002", "0004"), ("0008", "0998"), ("0501", "0008")}


def test_training_and_many_changes_get_the_index_of_a_fresh_graph(encoder):
    before, after = graphs()
    cached_index(before, encoder)
    assert cached_index(after, encoder).changes == cached_index(after, encoder).changes == 6

    exact, fresh = cached_index(after, encoder, exact=True), SimilarityIndex.build(after, encoder)
    assert exact.changes == 0
    assert np.array_equal(exact.embeddings, fresh.embeddings)
    # Changes add up, also where each of them is small.
    assert [cached_index(after[gone:], encoder).changes for gone in (6, 12)] == [6, 0]


def test_a_field_that_no_text_depends_on_needs_no_search(encoder, monkeypatch):
    before, _ = graphs()
    cached_index(before, encoder)
    monkeypatch.setattr(SimilarityIndex, "_search", None)
    index = cached_index(
        [replace(firm, sizes=(("staff", 1.0 + int(firm.id)),)) for firm in before], encoder
    )
    assert index.sizes[0] < 0 < index.sizes[-1]
