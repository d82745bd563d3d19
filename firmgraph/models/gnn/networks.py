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
from firmgraph.runtime.progress import progress

# The library's own use of TorchScript is nothing that a user can act on.
with warnings.catch_warnings(action="ignore", category=FutureWarning):
    from torch_geometric.nn import GATConv, SAGEConv

WIDTH = 128
HEADS = 4
LAYERS = 2
DROPOUT = 0.3
INPUT_DROPOUT = 0.3
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.05
MAX_STEPS = 600
CHECK_EVERY = 10
PATIENCE = 2
AVERAGING = 0.95
FINISHING = 0.5
HIDDEN_FIRMS = 0.2
HIDDEN_LINKS = 0.1
MAX_LINKS_PER_STEP = 2000
MAX_CANDIDATES = 2000
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

Weights = Mapping[str, Floats]


class DirectedNetwork(nn.Module):
    """Gives each firm a state, from its text and from its links in and out, kept apart."""

    def __init__(self, kind: str, inputs: int) -> None:
        super().__init__()

        def convolution() -> nn.Module:
            if kind == "gat":
                return GATConv(WIDTH, WIDTH // HEADS, HEADS, add_self_loops=False)
            return SAGEConv(WIDTH, WIDTH, root_weight=False)

        self.entry = nn.Linear(inputs, WIDTH)
        self.own = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS))
        self.incoming = nn.ModuleList(convolution() for _ in range(LAYERS))
        self.outgoing = nn.ModuleList(convolution() for _ in range(LAYERS))
        self.degrees = nn.Linear(2, WIDTH)
        self.dropout = nn.Dropout(DROPOUT)

    def states(self, inputs: Tensor, links: Tensor) -> Tensor:
        edges = links.T
        degrees = torch.stack([end.bincount(minlength=len(inputs)) for end in edges], dim=1)
        inputs = nn.functional.dropout(inputs, INPUT_DROPOUT, self.training)
        state = self.entry(inputs) + self.degrees(degrees.log1p())
        for own, incoming, outgoing in zip(self.own, self.incoming, self.outgoing, strict=True):
            active = self.dropout(state.relu())
            state = state + own(active) + incoming(active, edges) + outgoing(active, edges.flip(0))
        return self.dropout(state)


class LinkNetwork(DirectedNetwork):
    """Gives each firm two vectors. The score of (a, b) is a's first times b's second."""

    def __init__(self, kind: str, inputs: int, relation: Relation) -> None:
        super().__init__(kind, inputs)
        self.symmetric = relation.symmetric
        self.provider = nn.Linear(WIDTH, WIDTH)
        self.receiver = nn.Linear(WIDTH, WIDTH)

    def forward(self, inputs: Tensor, links: Tensor) -> tuple[Tensor, Tensor]:
        state = self.states(inputs, torch.cat([links, links.flip(1)]) if self.symmetric else links)
        providers = self.provider(state)
        receivers = providers if self.symmetric else self.receiver(state)
        # The last column is a firm's own appeal, which adds to each of its scores.
        ones = torch.ones_like(state[:, :1])
        return (
            torch.cat([providers[:, :-1] / WIDTH**0.25, providers[:, -1:], ones], dim=1),
            torch.cat([receivers[:, :-1] / WIDTH**0.25, ones, receivers[:, -1:]], dim=1),
        )


class Training:
    """A network, and a running average of its weights, which is steadier and is what is kept."""

    def __init__(self, kind: str, relation: Relation, inputs: Tensor) -> None:
        self.inputs = inputs
        self.network = LinkNetwork(kind, inputs.shape[1], relation).to(DEVICE)
        update = get_ema_multi_avg_fn(AVERAGING)  # type: ignore[no-untyped-call]
        self.average = AveragedModel(self.network, multi_avg_fn=update)
        self.optimizer = torch.optim.AdamW(
            self.network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
        )

    def step(self, links: Tensor) -> None:
        visible, hidden = mask_edges(links, len(self.inputs))
        self.optimizer.zero_grad()
        loss = _loss(self.network(self.inputs, visible), hidden, sample_negatives(len(self.inputs)))
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimizer.step()
        self.average.update_parameters(self.network)

    def weights(self) -> Weights:
        return {k: v.cpu().numpy().copy() for k, v in self.average.module.state_dict().items()}


def fit(
    kind: str, validation: MaskingRound, similarity: SimilarityIndex
) -> tuple[Weights, Weights]:
    """The weights that did best on the validation links, and those after learning these too."""
    relation, every = validation.relation, validation.whole.links[validation.relation]
    inputs, links = _inputs(similarity), on_device(validation.seen.links[relation])
    held_out = on_device(every[~validation.seen.has_link(relation, every)][:MAX_LINKS_PER_STEP])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        training, fixed = Training(kind, relation, inputs), sample_negatives(len(inputs))
        best, best_step, validated = np.inf, 0, training.weights()
        for step in progress(f"Training {kind}", range(1, MAX_STEPS + 1), unit="step"):
            training.step(links)
            if step % CHECK_EVERY == 0:
                with torch.no_grad():
                    loss = float(_loss(training.average.eval()(inputs, links), held_out, fixed))
                if loss < best:
                    best, best_step, validated = loss, step, training.weights()
                elif step - best_step >= PATIENCE * CHECK_EVERY:
                    break
        for _ in progress(f"Finishing {kind}", range(int(best_step * FINISHING)), unit="step"):
            training.step(on_device(every))
    return validated, training.weights()


def embed(
    kind: str, fitted: FittedModel, snapshot: Snapshot, similarity: SimilarityIndex
) -> tuple[Floats, ...]:
    inputs = _inputs(similarity)
    network = LinkNetwork(kind, inputs.shape[1], fitted.relation)
    network.load_state_dict({name: torch.tensor(array) for name, array in fitted.arrays.items()})
    with torch.no_grad():
        ends = network.to(DEVICE).eval()(inputs, on_device(snapshot.links[fitted.relation]))
    return tuple(end.cpu().numpy() for end in ends)


def _loss(ends: tuple[Tensor, Tensor], links: Tensor, rivals: Tensor) -> Tensor:
    """Each link against other candidates for either end: as a ranking, and as a yes or no."""
    providers, receivers = ends
    # Unlike indexing, index_select sums its gradients in a fixed order, so that runs repeat.
    first, second = providers.index_select(0, links[:, 0]), receivers.index_select(0, links[:, 1])
    true = (first * second).sum(dim=1, keepdim=True)
    loss = nn.functional.softplus(-true).sum()
    for others in (first @ receivers[rivals].T, second @ providers[rivals].T):
        loss = loss + (torch.cat([true, others], dim=1).logsumexp(dim=1) - true[:, 0]).sum()
        loss = loss + nn.functional.softplus(others[:, :64]).mean(dim=1).sum() / 2
    return loss / max(len(links), 1)


def mask_edges(links: Tensor, firms: int) -> tuple[Tensor, Tensor]:
    """The links that a step sees, and those it has to find: all of some firms', and a few more."""
    hidden = (torch.rand(firms, device=DEVICE) < HIDDEN_FIRMS)[links].any(dim=1)
    hidden |= torch.rand(len(links), device=DEVICE) < HIDDEN_LINKS
    return links[~hidden], links[hidden][torch.randperm(int(hidden.sum()))[:MAX_LINKS_PER_STEP]]


def sample_negatives(firms: int) -> Tensor:
    return torch.randperm(firms, device=DEVICE)[:MAX_CANDIDATES]


def _inputs(similarity: SimilarityIndex) -> Tensor:
    """A firm's embedding and its industry's mean one, which also serves a new industry."""
    members = one_hot(similarity.industries)
    industries = members @ l2_normalise_rows(members.T @ similarity.embeddings)
    vectors = (
        np.hstack([similarity.embeddings, industries]) * similarity.embeddings.shape[1] ** 0.5 / 2
    )
    return on_device(vectors.astype(np.float32))


def on_device(array: Floats | Pairs) -> Tensor:
    return torch.from_numpy(array).to(DEVICE)
