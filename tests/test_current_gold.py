"""Votes can be corrected, comparisons follow today's gold, and runs' differences are named."""

import numpy as np
import pandas as pd
import pytest
from support import rows, table

from firmgraph import InputError
from firmgraph.api.run_comparison import compare
from firmgraph.domain.firms import Firm
from firmgraph.domain.labels import ANNOTATED_GOLD
from firmgraph.domain.relations import Relation
from firmgraph.graph import runs, votes
from firmgraph.models.core import training_pairs
from firmgraph.models.core.labelled import COLUMNS, LabelledSnapshot
from firmgraph.models.core.snapshot import Snapshot

VOTE = "pair,voter,opportunity,strength,type,direction"
GOLD = ["firm_a", "firm_b", "gold_answer", "gold_direction", "gold_changed"]


def record_answers(graph, relation, settings, *answers):
    header = "firm_a,firm_b,gold_answer,gold_strength,gold_type,gold_direction"
    held_out = table(header, *answers).assign(model="m", answer="yes")
    run_info = runs.RunInfo(None, relation, "", settings)
    runs.record(graph._store, "benchmark", run_info, [], answers=held_out)


def test_gold_and_the_comparison_follow_a_corrected_vote(graph):
    graph.ingest(table("id", *"abc"))
    mined = table("id,firm_a,firm_b,stratum", "p,a,b,random", "q,a,c,random")
    votes.add_mined_pairs(graph._store, mined.to_dict("records"))
    yes = table(VOTE, "p,v1,yes,weak,rnd,A2B")
    graph.ingest(yes)
    graph.ingest(table(VOTE, "p,v2,yes,weak,rnd,A2B", "q,v1,no,,,", "q,v2,no,,,"))
    settings = {"gold": ANNOTATED_GOLD}
    record_answers(graph, Relation.COLLABORATION, settings, "b,a,yes,weak,rnd,B2A", "a,c,no,,,")
    as_measured = [["b", "a", "yes", "B2A", False], ["a", "c", "no", "", False]]
    assert rows(graph.comparison()[GOLD]) == as_measured

    own = graph.gold.votes("V1")
    assert rows(own[["pair", "opportunity", "direction"]]) == [["q", "no", ""], ["p", "yes", "A2B"]]
    assert rows(graph.gold.ballot("v3", pair="p")[["pair", "opportunity"]]) == [["p", ""]]
    graph.ingest(own.replace("A2B", "B2A"))
    assert rows(graph.comparison()[GOLD]) == as_measured[1:]
    assert graph.comparison().attrs["without_gold"] == {"m": 1}
    graph.ingest(table(VOTE, "p,v3,yes,weak,rnd,B2A", "p,v4,no,,,"))
    assert rows(graph.comparison()[GOLD])[0] == ["b", "a", "yes", "A2B", True]
    # The first vote again, which is an import that the graph already has.
    graph.ingest(yes)
    assert rows(graph.comparison()[GOLD]) == as_measured


def test_held_out_links_are_compared_with_todays(graph):
    graph.ingest(table("supplier,customer,end", "s1,c1,", "s1,c2,", "s1,c3,2020-01-01", "c4,s1,"))
    stored = ("s1,c1,yes", "s1,c2,no", "s1,c3,yes", "s1,c4,yes", "c1,s1,no", "s1,gone,no")
    record_answers(graph, Relation.SUPPLY, {}, *(f"{answer},,," for answer in stored))
    found = graph.comparison("supply")
    assert rows(found[["firm_b", "gold_answer", "gold_changed"]]) == [
        ["c1", "yes", False],
        ["c2", "yes", True],
        ["c3", "no", True],
        ["s1", "no", False],
    ]
    assert found.attrs["without_gold"] == {"m": 2}


def test_a_pair_labelled_no_was_trained_on_in_either_order():
    snapshot = Snapshot.from_ids([Firm(id_, id_) for id_ in "abc"], {})
    label = dict.fromkeys(COLUMNS) | {"a": "b", "b": "a", "answer": "no", "annotated": True}
    relation = Relation.COLLABORATION
    shown = training_pairs.of_snapshot(LabelledSnapshot.from_rows(snapshot, [label]), relation)
    pairs = np.array([[0, 1], [1, 0], [0, 2]])
    assert training_pairs.contains(shown, snapshot, relation, pairs).tolist() == [True, True, False]


def test_every_difference_between_two_runs_is_named():
    def results(value, *models):
        figures = {"industry": "with", "metric": "recall@10", "value": value}
        return pd.DataFrame({"model": models, **figures, "low": value - 0.1, "high": value + 0.1})

    released = {"relation": "supply", "fingerprint": "1", "settings": {"keep_names": False}}
    settings = {"keep_names": False, "hold_out": "firms", "until": None, "notes": ["A note."]}
    alike = compare(
        released, results(0.5, "a"), released | {"settings": settings}, results(0.5, "a")
    )
    assert alike.attrs["differences"] == []

    changed = settings | {"keep_names": True, "graph_llm": {"steps": 2000}}
    other = released | {"fingerprint": "2", "settings": changed}
    found = compare(released, results(0.5, "a"), other, results(0.25, "a", "b"))
    assert rows(found[["model", "change", "intervals_apart"]]) == [["a", 0.25, True]]
    assert found.attrs["differences"] == [
        "The graph's firms, links or gold changed between the two runs.",
        "Firm names kept: no in this run, yes in the other.",
        "graph-llm's steps: none in this run, 2,000 in the other.",
        "Measured only in the other, so not compared: b.",
    ]
    with pytest.raises(InputError, match="cannot be compared"):
        compare(released, found, released | {"relation": "competitor"}, found)
