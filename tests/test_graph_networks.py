"""The shortcuts in the graph networks' training give what the plain forms give."""

import pytest
import torch
from torch.nn.functional import cross_entropy, softplus

from firmgraph.models.gnn import networks


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropout, ones = networks.Dropout(), torch.ones(999, 101)
    torch.manual_seed(0)
    dropped = dropout(ones)
    assert (dropped == 0).float().mean().item() == pytest.approx(networks.DROPOUT, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert (dropped == 0).float().mean(dim=0).max() < networks.DROPOUT + 0.07
    assert torch.equal(dropout.eval()(ones), ones)


def test_the_loss_is_that_of_each_link_scored_alone():
    torch.manual_seed(0)
    providers, receivers = torch.randn(2, 20, 5)
    links, negatives = torch.randint(6, (30, 2)), torch.arange(10, 20)
    first, second = providers[links[:, 0]], receivers[links[:, 1]]
    positive = (first * second).sum(dim=1, keepdim=True)
    expected = softplus(-positive).mean()
    for others in (first @ receivers[negatives].T, second @ providers[negatives].T):
        expected += cross_entropy(torch.cat([positive, others], dim=1), torch.zeros(30).long())
        expected += softplus(others).mean() / 2
    found = networks._link_loss((providers, receivers), links, negatives)
    assert found.item() == pytest.approx(expected.item(), rel=1e-5)
