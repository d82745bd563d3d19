"""The shipped prior on who sells to whom."""

import numpy as np
import pytest

from firmgraph.domain.firms import Firm
from firmgraph.models.text.activities import activity_names, activity_shares, flows, smoothed_flows
from firmgraph.models.text.encoder import Encoder


def firm(profile="", industry=""):
    return Firm("id", "name", industry, profiles=(profile,) if profile else ())


def test_the_table_is_consistent():
    names, matrix = activity_names(), flows()  # An unknown buyer would raise.
    assert len(set(names)) == len(names) == len(matrix)
    assert matrix.sum(axis=1).max() == pytest.approx(1)
    assert [name for i, name in enumerate(names) if not matrix[i].sum() + matrix[:, i].sum()] == []


@pytest.mark.parametrize(
    ("seller", "buyer", "activities"),
    [
        (
            firm("Runs fabs that make wafers to order for chip companies, as a pure-play foundry."),
            firm("A fabless designer of graphics processors."),
            ["wafer foundries", "fabless chip designers"],
        ),
        (
            firm("Makes generic tablets and injectables."),
            firm("A wholesaler that distributes drugs to pharmacies."),
            ["generic drug makers", "drug wholesalers"],
        ),
        (
            firm("生產銅箔基板與膠片。"),
            firm("专业生产多层印制线路板。"),
            ["laminate makers", "circuit board makers"],
        ),
        (
            firm("Fabricante de neumáticos."),
            firm(industry="Automakers"),
            ["tire makers", "car makers"],
        ),
    ],
)
def test_firms_get_their_activity_and_the_direction_of_trade(encoder, seller, buyer, activities):
    shares = activity_shares([seller, buyer], encoder).toarray()
    assert [activity_names()[i] for i in shares.argmax(axis=1)] == activities
    trade = shares @ smoothed_flows() @ shares.T
    assert trade[0, 1] > 3 * trade[1, 0]


def test_a_row_depends_on_its_firm_alone_and_gibberish_gets_nothing(encoder):
    brewer = firm("Brews beer.", "Beverages")
    firms = [firm(), firm("asdf qwer zxcv"), brewer, firm(industry="n/a"), firm("Mines coal.")]
    shares = activity_shares(firms, encoder)
    assert shares.dtype == np.float32
    assert shares.sum(axis=1) == pytest.approx([0, 0, 1, 0, 1], abs=1e-5)
    alone = activity_shares([brewer], encoder)
    assert shares[[2]].toarray() == pytest.approx(alone.toarray(), abs=1e-5)


def test_firms_without_text_need_no_encoder(tmp_path):
    shares = activity_shares([firm(), firm()], Encoder("no such model", tmp_path))
    assert (shares.shape, shares.nnz) == ((2, len(activity_names())), 0)
