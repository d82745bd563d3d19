"""The torch side of the graph networks: their layers, and training with early stopping."""

import warnings
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from firmgraph.domain.relations import Relation
from firmgraph.models.core.masking import MaskingRound
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.matrices import l2_normalise_rows, one_hot
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Pairs
from firmgraph.runtime.devices import best_device, fastest_dtype
from firmgraph.runtime.progress import progress

# The library's own use of TorchScript is nothing that a user can act on.
with warnings.catch_warnings(action="ignore", category=FutureWarning):
    from torch_geometric.nn import GATConv, SAGEConv

WIDTH = 128
HEADS = 4
LAYERS = 2
DROPOUT = 0.3
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.05
MAX_STEPS = 600
CHECK_EVERY = 10
PATIENCE = 2
EMA_DECAY = 0.95
# Training on all links goes on for this share of the steps that early stopping chose.
FINISHING_SHARE = 0.5
HIDDEN_FIRM_SHARE = 0.2
HIDDEN_LINK_SHARE = 0.1
MAX_LINKS_PER_STEP = 2000
MAX_NEGATIVES = 2000
DEVICE = "cuda" if best_device() == "cuda" else "cpu"

Weights = Mapping[str, Floats]


class Dropout(nn.Module):
    """Dropout by one random byte for each value.

    torch's own draws a number for each, which on a CPU takes longer than the layers do.
    """

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        words = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device)
        draws = words.random_(-(2**63), None).view(torch.uint8)[: values.numel()]
        dropped = round(DROPOUT * 256)
        is_kept = draws.view_as(values).ge_(dropped)
        return values * is_kept.to(values.dtype).mul_(256 / (256 - dropped))


class DirectedNetwork(nn.Module):
    """A residual GNN encoder with separate convolutions for incoming and outgoing links."""

    def __init__(self, kind: str, input_width: int) -> None:
        super().__init__()

        def convolution() -> nn.Module:
            if kind == "gat":
                return GATConv(WIDTH, WIDTH // HEADS, HEADS, add_self_loops=False)
            return SAGEConv(WIDTH, WIDTH, root_weight=False)

        self.entry = nn.Linear(input_width, WIDTH)
        self.own = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS))
        self.incoming = nn.ModuleList(convolution() for _ in range(LAYERS))
        self.outgoing = nn.ModuleList(convolution() for _ in range(LAYERS))
        self.degrees = nn.Linear(2, WIDTH)
        self.dropout = Dropout()

    def states(self, inputs: Tensor, links: Tensor) -> Tensor:
        """Each firm's hidden state, from its input features and the links, given as (n, 2)."""
        edges = links.T
        degrees = torch.stack([end.bincount(minlength=len(inputs)) for end in edges], dim=1)
        state = self.entry(self.dropout(inputs)) + self.degrees(degrees.log1p())
        for root, incoming, outgoing in zip(self.own, self.incoming, self.outgoing, strict=True):
            active = self.dropout(state.relu())
            state = state + root(active) + incoming(active, edges) + outgoing(active, edges.flip(0))
        return self.dropout(state)


class LinkNetwork(DirectedNetwork):
    """Embeds each firm as provider and as receiver. (a, b) scores provider[a] · receiver[b]."""

    def __init__(self, kind: str, input_width: int, relation: Relation) -> None:
        super().__init__(kind, input_width)
        self.symmetric = relation.symmetric
        self.provider = nn.Linear(WIDTH, WIDTH)
        self.receiver = nn.Linear(WIDTH, WIDTH)

    def forward(self, inputs: Tensor, links: Tensor) -> tuple[Tensor, Tensor]:
        if self.symmetric:
            links = torch.cat([links, links.flip(1)])
        state = self.states(inputs, links)
        providers = self.provider(state)
        receivers = providers if self.symmetric else self.receiver(state)
        # The last column is a per-firm bias: it meets a column of ones in the dot product.
        ones = torch.ones_like(state[:, :1])
        return (
            torch.cat([providers[:, :-1] / WIDTH**0.25, providers[:, -1:], ones], dim=1),
            torch.cat([receivers[:, :-1] / WIDTH**0.25, ones, receivers[:, -1:]], dim=1),
        )


class Training:
    """A network in training, and an exponential moving average of its weights.

    The average is steadier, so it is what gets validated and saved.
    """

    def __init__(self, kind: str, relation: Relation, inputs: Tensor) -> None:
        self.inputs = inputs.to(fastest_dtype(DEVICE))
        self.network = LinkNetwork(kind, inputs.shape[1], relation).to(DEVICE)
        update = get_ema_multi_avg_fn(EMA_DECAY)  # type: ignore[no-untyped-call]
        self.average = AveragedModel(self.network, multi_avg_fn=update)
        self.optimizer = torch.optim.AdamW(
            self.network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )

    def step(self, links: Tensor) -> None:
        visible, hidden = mask_edges(links, len(self.inputs))
        self.optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.bfloat16, enabled=self.inputs.dtype == torch.bfloat16):
            embeddings = self.network(self.inputs, visible)
            loss = _link_loss(embeddings, hidden, sample_negatives(len(self.inputs)))
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimizer.step()
        self.average.update_parameters(self.network)

    def weights(self) -> Weights:
        return {k: v.cpu().numpy().copy() for k, v in self.average.module.state_dict().items()}


def fit(
    kind: str, validation: MaskingRound, similarity: SimilarityIndex
) -> tuple[Weights, Weights]:
    """Trains with early stopping on the hidden links, then for some more steps on all links.

    Returns the weights with the best validation loss, and the final weights.
    """
    relation = validation.relation
    all_links = validation.full.links[relation]
    inputs = _node_features(similarity)
    links = on_device(validation.seen.links[relation])
    is_hidden = ~validation.seen.has_link(relation, all_links)
    held_out = on_device(all_links[is_hidden][:MAX_LINKS_PER_STEP])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        training = Training(kind, relation, inputs)
        validation_negatives = sample_negatives(len(inputs))
        best_loss = np.inf
        best_step = 0
        best_weights = training.weights()
        for step in progress(f"Training {kind}", range(1, MAX_STEPS + 1), unit="step"):
            training.step(links)
            if step % CHECK_EVERY == 0:
                with torch.no_grad():
                    embeddings = training.average.eval()(inputs, links)
                    loss = float(_link_loss(embeddings, held_out, validation_negatives))
                if loss < best_loss:
                    best_loss = loss
                    best_step = step
                    best_weights = training.weights()
                elif step - best_step >= PATIENCE * CHECK_EVERY:
                    break
        finishing_steps = int(best_step * FINISHING_SHARE)
        for _ in progress(f"Finishing {kind}", range(finishing_steps), unit="step"):
            training.step(on_device(all_links))
    return best_weights, training.weights()


def embed(
    kind: str, fitted: FittedModel, snapshot: Snapshot, similarity: SimilarityIndex
) -> tuple[Floats, ...]:
    """Every firm's provider and receiver embeddings under the fitted weights."""
    inputs = _node_features(similarity)
    network = LinkNetwork(kind, inputs.shape[1], fitted.relation)
    network.load_state_dict({name: torch.tensor(array) for name, array in fitted.arrays.items()})
    with torch.no_grad():
        embeddings = network.to(DEVICE).eval()(inputs, on_device(snapshot.links[fitted.relation]))
    return tuple(embedding.cpu().numpy() for embedding in embeddings)


def _link_loss(embeddings: tuple[Tensor, Tensor], links: Tensor, negatives: Tensor) -> Tensor:
    """Sampled softmax loss plus binary cross-entropy, with negatives for both ends of a link."""
    providers, receivers = embeddings
    # Unlike indexing, index_select sums its gradients in a fixed order, so that runs repeat.
    first = providers.index_select(0, links[:, 0])
    second = receivers.index_select(0, links[:, 1])
    positive = (first * second).sum(dim=1, dtype=torch.float32)
    loss = nn.functional.softplus(-positive).sum()
    for own, others, ends in zip(embeddings, embeddings[::-1], links.T, strict=True):
        # All of a firm's links have the same negatives, so those are scored once for each firm.
        firms, rows = ends.unique(return_inverse=True)
        asked, drawn = own.index_select(0, firms), others.index_select(0, negatives)
        all_negatives = (asked @ drawn.T).float().logsumexp(dim=1).index_select(0, rows)
        loss = loss + nn.functional.softplus(all_negatives - positive).sum()
        cross_entropy = nn.functional.softplus(asked @ drawn[:64].T).mean(dim=1)
        loss = loss + cross_entropy.index_select(0, rows).sum() / 2
    return loss / max(len(links), 1)


def mask_edges(links: Tensor, firm_count: int) -> tuple[Tensor, Tensor]:
    """Splits the links into those that a step passes messages on and those that it predicts.

    It hides all links of some firms and a share of the other links.
    """
    hidden = (torch.rand(firm_count, device=DEVICE) < HIDDEN_FIRM_SHARE)[links].any(dim=1)
    hidden |= torch.rand(len(links), device=DEVICE) < HIDDEN_LINK_SHARE
    sample = torch.randperm(int(hidden.sum()))[:MAX_LINKS_PER_STEP]
    return links[~hidden], links[hidden][sample]


def sample_negatives(firm_count: int) -> Tensor:
    return torch.randperm(firm_count, device=DEVICE)[:MAX_NEGATIVES]


def _node_features(similarity: SimilarityIndex) -> Tensor:
    """Each firm's text embedding, joined with the mean embedding of its industry.

    Unlike a one-hot code, the mean also works for an industry that training did not see.
    """
    members = one_hot(similarity.industries)
    industries = members @ l2_normalise_rows(members.T @ similarity.embeddings)
    vectors = (
        np.hstack([similarity.embeddings, industries]) * similarity.embeddings.shape[1] ** 0.5 / 2
    )
    return on_device(vectors.astype(np.float32))


def on_device(array: Floats | Pairs) -> Tensor:
    return torch.from_numpy(array).to(DEVICE)
