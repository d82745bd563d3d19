"""The graph module: a directed GNN whose node vectors are aligned with text, as in CLIP.

It is trained to match a firm's vector to the firm's profile, and to the profiles of its hidden
customers and suppliers.
"""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.snapshot import Snapshot, as_pairs, random_pairs
from firmgraph.models.gnn.networks import (
    DEVICE,
    LEARNING_RATE,
    WEIGHT_DECAY,
    WIDTH,
    DirectedNetwork,
    Weights,
    mask_edges,
    on_device,
    sample_negatives,
)
from firmgraph.models.linalg.matrices import l2_normalise_rows
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices, Pairs
from firmgraph.runtime.progress import progress

# More steps only learn the links by heart. A step sees part of a larger graph, so it gets more.
STEPS = 25
LINKS_PER_STEP = 200
MAX_STEPS = 120
PROFILE_DROPOUT = 0.6
LOGIT_SCALE = 10.0
TRUNCATED_WIDTH = 128
# Matryoshka encoders, which are trained so that their first dimensions work alone.
TRUNCATABLE = ("qwen3-embedding", "embeddinggemma", "nomic-embed-text-v1.5", "-mrl-", "matryoshka")
# The prefix of the saved weights that map profiles into the node vectors' space.
HEADS = "heads."
RANDOM_PAIRS = 4_096


class NodeVectors:
    """A unit vector for each firm, from its profile and its supply links."""

    def __init__(self, weights: Weights, snapshot: Snapshot, similarity: SimilarityIndex) -> None:
        self._weights = weights
        self._texts = text_vectors(similarity)
        texts = on_device(self._texts)
        network = _new_network(texts).eval()
        network.load_state_dict(
            {name: torch.tensor(weights[name]) for name in network.state_dict()}
        )
        with torch.no_grad():
            states = network.states(texts, on_device(snapshot.links[Relation.SUPPLY]))
        self.vectors: Floats = _normalise(states).cpu().numpy()

    def affinities(self, firms: Indices, candidates: Indices, role: Role) -> Floats:
        """How well each candidate suits the role for its firm, as a standard score.

        For supply, it is what pretraining scores a link by. For competitors, it is the cosine.
        """
        pairs = as_pairs(firms, candidates, role)
        mean, std = self._random_pair_moments[role.relation]
        return (self._cosines(pairs, role.relation) - mean) / std

    def _cosines(self, pairs: Pairs, relation: Relation) -> Floats:
        a, b = pairs.T
        if relation is Relation.SUPPLY:
            as_customer, as_supplier = self._profiles_in_roles
            products = self.vectors[a] * as_customer[b] + self.vectors[b] * as_supplier[a]
        else:
            products = self.vectors[a] * self.vectors[b]
        return np.asarray(products.sum(axis=1))

    @cached_property
    def _profiles_in_roles(self) -> list[Floats]:
        return [
            l2_normalise_rows(
                self._texts @ self._weights[f"{HEADS}{head}.weight"].T
                + self._weights[f"{HEADS}{head}.bias"]
            )
            for head in (1, 2)
        ]

    @cached_property
    def _random_pair_moments(self) -> dict[Relation, tuple[float, float]]:
        pairs = random_pairs(len(self.vectors), RANDOM_PAIRS)
        cosines = {r: self._cosines(pairs, r) for r in (Relation.SUPPLY, Relation.COMPETITOR)}
        return {r: (float(each.mean()), float(each.std()) or 1.0) for r, each in cosines.items()}


def pretrain(snapshot: Snapshot, similarity: SimilarityIndex) -> Weights:
    """Trains the network contrastively with edge masking, and returns its weights."""
    texts = on_device(text_vectors(similarity))
    links = on_device(snapshot.links[Relation.SUPPLY])
    steps = min(max(STEPS, len(links) // LINKS_PER_STEP), MAX_STEPS)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = _new_network(texts)
        heads = nn.ModuleList(nn.Linear(texts.shape[1], WIDTH) for _ in range(3)).to(DEVICE)
        parameters = [*network.parameters(), *heads.parameters()]
        optimizer = torch.optim.AdamW(parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY)
        for _ in progress("Aligning the graph with text", range(steps), unit="step"):
            visible, hidden = mask_edges(links, len(texts))
            nodes = _normalise(network.states(texts, visible))
            negatives = sample_negatives(len(texts))
            # The (node, text) pairs of each head: a firm and itself, its customer, its supplier.
            matches = (negatives[:256, None].expand(-1, 2), hidden, hidden.flip(1))
            profiles = nn.functional.dropout(texts, PROFILE_DROPOUT)
            losses = [
                _info_nce(nodes, _normalise(head(profiles)), pairs, negatives)
                for head, pairs in zip(heads, matches, strict=True)
            ]
            optimizer.zero_grad()
            torch.stack(losses).sum().backward()  # type: ignore[no-untyped-call]
            optimizer.step()
    weights = network.state_dict() | heads.state_dict(prefix=HEADS)
    return {name: array.cpu().numpy() for name, array in weights.items()}


def text_vectors(similarity: SimilarityIndex) -> Floats:
    """The network's inputs: scaled profile embeddings, truncated if the encoder allows it."""
    vectors = similarity.embeddings
    if any(fragment in similarity.encoder.name.lower() for fragment in TRUNCATABLE):
        vectors = vectors[:, :TRUNCATED_WIDTH]
    vectors = l2_normalise_rows(vectors)
    return np.asarray(vectors * vectors.shape[1] ** 0.5 / 2, np.float32)


def _new_network(texts: Tensor) -> DirectedNetwork:
    return DirectedNetwork("sage", texts.shape[1]).to(DEVICE)


def _info_nce(nodes: Tensor, texts: Tensor, pairs: Tensor, negatives: Tensor) -> Tensor:
    """The symmetric InfoNCE loss of (node, text) pairs, against the same negative firms."""
    node = nodes.index_select(0, pairs[:, 0])
    text = texts.index_select(0, pairs[:, 1])
    positive_scores = (node * text).sum(dim=1, keepdim=True)
    negative_scores = torch.stack([node @ texts[negatives].T, text @ nodes[negatives].T])
    logits = LOGIT_SCALE * torch.cat([positive_scores.expand(2, -1, -1), negative_scores], dim=2)
    return (logits.logsumexp(dim=2) - logits[..., 0]).sum() / max(len(pairs), 1)


def _normalise(vectors: Tensor) -> Tensor:
    return nn.functional.normalize(vectors, dim=1)
