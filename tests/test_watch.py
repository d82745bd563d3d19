"""Watch lists in the graph: marks that follow changes, paths, decisions and exports."""

import json
import random

import pytest
from click.testing import CliRunner
from support import facts, rows, table

from firmgraph import InputError
from firmgraph.analysis.watch_paths import Cost, Network, Step
from firmgraph.cli.main import firmgraph
from firmgraph.domain.relations import Role

LIST = table(
    "name,country,isin,programme",
    "Olkha Metals JSC,Russia,,Metals",
    "Berjoza Holding,,,Banks",
    "Cedar Cells Trading,,,Arms",
    "Zinnia Freight,,US0378331005,Ships",
)


@pytest.fixture
def chain(graph):
    graph.ingest(
        table(
            "id,name,country,industry",
            "car,Alder Cars,Japan,Cars",
            "cell,Cedar Cells,Japan,Cells",
            "pack,Elm Packs,Japan,Cells",
            "ore,Olkha Metals,Russia,Mines",
            "bank,Berjoza Holding,,Banks",
        ),
        table(
            "supplier,customer,start,end",
            "cell,car,,",
            "pack,car,,",
            "ore,cell,,",
            "ore,pack,2015,2018",
        ),
        table("owner,subsidiary,share", "bank,pack,60%"),
    )
    graph.watch.add("Sanctions", LIST)
    return graph


def test_paths_near_matches_and_holdings_that_the_graph_lacks(chain):
    assert chain.totals()["firms"] == 5
    found = chain.watch.check("Alder Cars")
    assert rows(found.paths[["tier", "path", "evidence"]]) == [
        [
            1,
            "Alder Cars buys from Elm Packs, which is owned by Berjoza Holding (60%)",
            "programme: Banks",
        ],
        [2, "Alder Cars buys from Cedar Cells, which buys from Olkha Metals", "programme: Metals"],
    ]
    assert rows(found.near[["firm", "entry"]]) == [["cell", "Cedar Cells Trading"]]
    assert chain.watch.check("car", 1, ownership=0).paths.empty

    then = chain.watch.check("car", ownership=0, paths=1, as_of="2016")
    assert (len(then.paths), then.as_of) == (1, "2016-12-31")
    assert "shown: 1. Raise --paths" in then.warnings[0]
    assert len(chain.watch.check("car", ownership=0, as_of="2016").paths) == 2

    holdings = table("name,isin,weight", "Renamed Lines,US0378331005,5", "Olkha Metals,,-2")
    found = chain.watch.check(holdings)
    assert found.unmatched == ["Renamed Lines"]
    assert found.paths["entry"].tolist() == ["Olkha Metals JSC", "Zinnia Freight"]
    (near,) = chain.watch.check("Zinia Freight").near["match"]
    chain.watch.decide(near, confirm=True)
    assert chain.watch.check("Zinia Freight").paths["status"].tolist() == ["confirmed"]

    marks = rows(chain.alternatives("pack")[["candidate", "watch_lists"]])
    assert marks == [["cell", "Sanctions (near match)"]]
    result = CliRunner().invoke(firmgraph, ["watch", "check", "car", "--format", "json"])
    assert [row["status"] for row in json.loads(result.stdout)] == ["match", "match", "near"]


def test_marks_and_decisions_outlive_changes(chain, tmp_path):
    def statuses():
        return dict(rows(chain.query("MATCH (m:WatchMatch) RETURN m.firm, m.status")))

    (near,) = chain.watch.matches(status="near")["match"]
    chain.watch.decide(near, confirm=False, note="Another firm")
    chain.ingest(table("id,name", "new,Zinnia Freight Ltd", "big,Fir Group"))
    assert statuses() == {"ore": "match", "bank": "match", "cell": "dismissed", "new": "match"}
    merge = chain.merge("big", "cell")
    assert statuses() == {"ore": "match", "bank": "match", "big": "dismissed", "new": "match"}
    chain.undo(merge)

    with pytest.raises(InputError, match="--replace"):
        chain.watch.add("Sanctions", LIST)
    chain.watch.add("Sanctions", LIST[:0:-1], replace=True)
    expected = {"bank": "match", "cell": "dismissed", "new": "match"}
    assert statuses() == expected

    before = facts(chain), rows(chain.watch.matches())
    chain.export(tmp_path / "out")
    chain._store.write("MATCH (n) WHERE NOT n:FirmgraphSchema DETACH DELETE n")
    chain.watch.add("Sanctions", tmp_path / "out/extras/watch-list-1-Sanctions.csv")
    chain.ingest(tmp_path / "out")
    assert (facts(chain), rows(chain.watch.matches())) == before

    chain.watch.decide(near, confirm=None)
    assert statuses() == expected | {"cell": "near"}
    chain.watch.remove("Sanctions")
    assert chain.query("MATCH (n:WatchList|WatchEntry|WatchMatch) RETURN n").empty
    with pytest.raises(InputError, match="no watch list yet"):
        chain.watch.check("car")


@pytest.mark.parametrize("seed", range(20))
def test_every_chain_is_found_shortest_first(seed):
    rng, firms, limit = random.Random(seed), "abcdefg", Cost(2, 2)
    roles = (Role.SUPPLIER, Role.OWNER, Role.SUBSIDIARY)
    ends = (rng.sample(firms, 2) for _ in range(25))
    steps = {Step(start, rng.choice(roles), end) for start, end in ends}

    def every_chain(firm, passed, cost):
        if firm == "g":
            yield ()
            return
        for step in steps:
            after = cost.after(step.role)
            if step.start == firm and step.end not in passed and after.is_within(limit):
                for rest in every_chain(step.end, passed + step.end, after):
                    yield (step, *rest)

    found = list(Network(steps, firms, limit).towards("g").chains("a"))
    assert sorted(found) == sorted(every_chain("a", "a", Cost()))
    assert found == sorted(found, key=len)
