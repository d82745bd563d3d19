"""The graph for NetworkX and PyTorch Geometric."""

import pytest
from support import table

from firmgraph import InputError


def test_known_links_are_those_of_the_date(graph):
    graph.ingest(
        table("id,name,country", "a,Alder,Japan", "b,Birch,", "007,Cedar,", "d,Dogwood,"),
        table("supplier,customer,start,end,cost_share", "a,b,2015,2016,10%", "a,b,2020,,30%"),
        table("supplier,customer,start", "007,a,2021"),
        table("firm_a,firm_b,type,direction", "a,b,capital,A2B"),
        table("owner,subsidiary,share", "007,b,60%"),
    )
    then = graph.to_networkx(as_of="2016")
    assert then.graph == {"as_of": "2016-12-31"}
    assert then.nodes["a"] == {"id": "a", "name": "Alder", "country": "Japan"}
    edges = {(a, b, fields["relation"]): fields for a, b, fields in then.edges(data=True)}
    assert edges.keys() == {
        ("a", "b", "supply"),
        ("a", "b", "collaboration"),
        ("b", "a", "collaboration"),
        ("007", "b", "ownership"),
    }
    assert edges["a", "b", "supply"]["cost_share"] == 0.1
    assert edges["a", "b", "supply"]["start"] == "2015-01-01"
    assert edges["b", "a", "collaboration"]["direction"] == "backward"

    data = graph.to_pyg()
    assert data.validate()
    assert data["firm"].id == ["007", "a", "b", "d"]
    assert data["supply"].edge_index.tolist() == [[0, 1], [1, 2]]
    assert data["supply"].cost_share.nan_to_num(-1).tolist() == pytest.approx([-1, 0.3])
    assert data["competitor"].edge_index.shape == (2, 0)
    with pytest.raises(InputError, match="No such predictions"):
        graph.to_networkx(predicted=True)


def test_predictions_are_kept_apart(demo):
    known, both = demo.to_pyg(embeddings=True), demo.to_pyg(predicted=True)
    assert known["firm"].x.shape == (demo.totals()["firms"], 384)
    assert known["supply"].edge_index.equal(both["supply"].edge_index)
    assert not any(name.startswith("predicted") for _, name, _ in known.edge_types)
    assert 0 < both["predicted_supply"].probability.min() < 1
    with pytest.raises(InputError, match="no other date"):
        demo.to_networkx(predicted=True, as_of="2020")
