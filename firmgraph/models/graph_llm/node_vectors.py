"""The graph module: a directed network whose vector for a firm is aligned with text, as in CLIP.

A firm's vector has to pick out its own profile, and those of its hidden customers and suppliers.
"""

import numpy as np
import torch
from torch import Tensor, nn

from firmgraph.domain.relations import Relation
from firmgraph.models.core.snapshot import Snapshot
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
from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.progress import progress

STEPS = 120
SHARPNESS = 10.0
TRUNCATED_WIDTH = 128
# Encoders that were trained so that their first dimensions work alone.
TRUNCATABLE = ("qwen3-embedding", "embeddinggemma", "nomic-embed-text-v1.5", "-mrl-", "matryoshka")


def pretrain(snapshot: Snapshot, similarity: SimilarityIndex) -> Weights:
    texts, links = on_device(text_vectors(similarity)), on_device(snapshot.links[Relation.SUPPLY])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = _network(texts)
        heads = nn.ModuleList(nn.Linear(texts.shape[1], WIDTH) for _ in range(3)).to(DEVICE)
        parameters = [*network.parameters(), *heads.parameters()]
        optimizer = torch.optim.AdamW(parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY)
        for _ in progress("Aligning the graph with text", range(STEPS), unit="step"):
            visible, hidden = mask_edges(links, len(texts))
            nodes, others = _unit(network.states(texts, visible)), sample_negatives(len(texts))
            matches = (others[:256, None].expand(-1, 2), hidden, hidden.flip(1))
            losses = [
                _contrast(nodes, _unit(head(texts)), pairs, others)
                for head, pairs in zip(heads, matches, strict=True)
            ]
            optimizer.zero_grad()
            torch.stack(losses).sum().backward()  # type: ignore[no-untyped-call]
            optimizer.step()
    return {name: array.cpu().numpy() for name, array in network.state_dict().items()}


def embed(weights: Weights, snapshot: Snapshot, similarity: SimilarityIndex) -> Floats:
    """A unit vector for each firm, from its profile and its supply links."""
    texts = on_device(text_vectors(similarity))
    network = _network(texts).eval()
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    with torch.no_grad():
        states = network.states(texts, on_device(snapshot.links[Relation.SUPPLY]))
    return _unit(states).cpu().numpy()


def text_vectors(similarity: SimilarityIndex) -> Floats:
    truncatable = any(mark in similarity.encoder.name.lower() for mark in TRUNCATABLE)
    vectors = l2_normalise_rows(
        similarity.embeddings[:, : TRUNCATED_WIDTH if truncatable else None]
    )
    return np.asarray(vectors * vectors.shape[1] ** 0.5 / 2, np.float32)


def _network(texts: Tensor) -> DirectedNetwork:
    return DirectedNetwork("sage", texts.shape[1]).to(DEVICE)


def _contrast(nodes: Tensor, texts: Tensor, pairs: Tensor, others: Tensor) -> Tensor:
    """Each pair's node has to find its text among the others' texts, and the text its node."""
    node, text = nodes.index_select(0, pairs[:, 0]), texts.index_select(0, pairs[:, 1])
    true = (node * text).sum(dim=1, keepdim=True)
    rivals = torch.stack([node @ texts[others].T, text @ nodes[others].T])
    logits = SHARPNESS * torch.cat([true.expand(2, -1, -1), rivals], dim=2)
    return (logits.logsumexp(dim=2) - logits[..., 0]).sum() / max(len(pairs), 1)


def _unit(vectors: Tensor) -> Tensor:
    return nn.functional.normalize(vectors, dim=1)
