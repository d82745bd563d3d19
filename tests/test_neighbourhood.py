"""What a firm's picture draws, counts and lists."""

import re
from datetime import date
from itertools import combinations

import pandas as pd
import pytest
from support import rows, table

from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Relation, Role
from firmgraph.graph import predictions, runs
from firmgraph.pictures.drawing import draw
from firmgraph.pictures.layout import BOX_WIDTH, ROW, lay_out
from firmgraph.pictures.neighbourhood import MAX_FOLLOWED, Options, read_neighbourhood
from firmgraph.pictures.offline import as_html

HUB = Firm("hub", "Hub")
BLANK = dict.fromkeys(["country", "decision", "type", "provider", "read_from", "reason", "lift"])


def made_up(known, predicted):
    """Stands for a graph in which every firm has this many links in each role."""

    def query(_, firm, role, limit, **filters):
        links = [
            {"firm": firm, "neighbour": f"{firm}.{status}{i}", "name": f"{status} {i} of {firm}"}
            | {"role": each, "status": status, "total": total, "matches": True, "weak": i == 1}
            | {"probability": 0.5 if status == "predicted" else None}
            | BLANK
            for each in (Role if role == "all" else [role])
            for status, total in (("known", known), ("predicted", predicted))
            for i in range(min(total, limit))
        ]
        frame = pd.DataFrame(links)
        return frame.assign(weak=frame["weak"] & (frame["status"] == "predicted"))

    return query


def labels(neighbourhood, force_layout=False):
    nodes = draw(neighbourhood, force_layout).network.nodes
    return {node["id"]: f"{node['label']} {node.get('tag', '')}".strip() for node in nodes}


def test_every_link_is_drawn_or_counted_and_more_reaches_the_last():
    seen = set()
    for clicks in range(7):
        options = Options((Role.SUPPLIER,), steps=("supplier",) * clicks)
        found = read_neighbourhood(made_up(400, 10), HUB, options)
        shown = labels(found)
        counts = [shown.get(f"{button} supplier", "0") for button in ("earlier", "more")]
        assert len(found.branches) + sum(int(re.search(r"\d+", c)[0]) for c in counts) == 410
        if not clicks:
            # The second prediction is weak.
            assert shown["more supplier"] == "+ 399 more (7 predicted)"
            assert labels(found, force_layout=True)["more supplier"] == "+ 399 more suppliers"
        seen |= found.branches.keys()
    assert len(seen) == 410
    assert "more supplier" not in shown


def test_an_outer_tier_has_counts_and_the_list_has_what_they_count():
    options = Options((Role.CUSTOMER,), depth=2, steps=("customer hub.known0",), read_all=True)
    found = read_neighbourhood(made_up(30, 3), HUB, options)
    shown, listed = labels(found), found.table()
    assert shown["more customer hub.known0"] == "+ 23 more (1 predicted)"
    assert shown["more customer hub.known1"] == "+ 31 more (3 predicted)"
    assert listed["tier"].value_counts().to_dict() == {1: 33, 2: 8 * 33}
    assert set(listed["role"]) == {"customer"}
    drawn = {branch.link["neighbour"] for branch in found.branches.values()}
    assert set(listed["neighbour"][listed["drawn"]]) == drawn

    options = Options((Role.CUSTOMER,), depth=2, steps=("customer",) * 2)
    notes = read_neighbourhood(made_up(30, 0), HUB, options).notes()
    assert f"leaves {30 - MAX_FOLLOWED} for you to expand" in notes[-1]


@pytest.mark.parametrize("steps", [(), ("competitor", "partner", "supplier hub.known1")])
def test_no_box_is_on_another_or_on_an_edge(steps):
    found = read_neighbourhood(made_up(9, 3), HUB, Options(depth=1 + bool(steps), steps=steps))
    layout = lay_out(found.first_tier)
    assert layout.boxes.keys() == found.branches.keys()
    for (ax, ay), (bx, by) in combinations(layout.boxes.values(), 2):
        assert abs(ax - bx) >= BOX_WIDTH or abs(ay - by) >= ROW
    # An edge curves within the rectangle of its two ends.
    for ends in [*layout.edges.values(), *layout.trunks.values()]:
        (left, right), (top, bottom) = map(sorted, zip(*ends, strict=True))
        for x, y in layout.boxes.values():
            is_beside = x + BOX_WIDTH / 2 <= left or x - BOX_WIDTH / 2 >= right
            assert is_beside or y + ROW / 2 <= top or y - ROW / 2 >= bottom


def test_filters_dates_decisions_and_namesakes(graph):
    graph.ingest(
        table(
            "id,name,country",
            *("hub,Hub,Peru", "a,Alder,Chile", "b,Birch,Chile", "c,Cedar,Peru", "d,Dale,Chile"),
            *("e,Elm,Peru", "f,Fir,Chile", "g1,Gorse,Chile", "g2,Gorse,Peru", "h,Hazel,Peru"),
        ),
        # Fir leads to Peru only through its customer, and through a link that has ended.
        table(
            "supplier,customer,end",
            *("a,hub,", "c,a,", "b,hub,", "d,b,", "e,d,", "f,hub,", "f,h,", "h,f,2020-12-31"),
        ),
    )
    leads = pd.DataFrame({"firm_a": ["g1", "g2", "h"], "probability": [0.6, 0.3, 0.2]})
    run = runs.RunInfo("ranker", Relation.SUPPLY, "", {})
    predictions.replace_candidates(graph._store, run, [leads.assign(firm_b="hub", answer="yes")], 3)
    graph.decide_candidate("hub", "g2", "supplier", accept=True, note="Audited")
    graph.decide_candidate("hub", "h", "supplier", accept=False)
    graph.decide_candidate("hub", "e", "customer", accept=True)
    graph.decide_candidate("hub", "a", "supplier", accept=True)

    def read(**options):
        return read_neighbourhood(graph.query, HUB, Options(**options))

    today = read()
    leads = today.table().query("status == 'predicted'").astype(object).fillna("")
    assert rows(leads[["role", "neighbour", "probability", "decision", "decision_note"]]) == [
        ["supplier", "g2", 0.3, "accepted", "Audited"],
        ["supplier", "g1", 0.6, "", ""],
        ["customer", "e", "", "accepted", ""],
    ]
    shown = [labels(today)[id_] for id_ in ("supplier g1", "supplier g2", "customer e")]
    assert shown == ["Gorse (Chile) 60%", "✓ Gorse (Peru) 30%", "✓ Elm"]
    assert "✓ Accepted lead" in [words for words, *_ in draw(today).legend]

    past = read(as_of=date(2020, 1, 1))
    assert set(past.table()["status"]) == {"known"}
    assert "A past date shows no predictions." in as_html(draw(past))

    def in_peru(depth):
        found = read(country="Peru", depth=depth, model="none")
        return {id_: branch.kind for id_, branch in found.branches.items()}

    assert in_peru(1) == {}
    assert in_peru(2) == {"supplier a": "via", "supplier a > c": "known"}
    further = {"supplier b": "via", "supplier b > d": "via", "supplier b > d > e": "known"}
    assert in_peru(3) == in_peru(2) | further
