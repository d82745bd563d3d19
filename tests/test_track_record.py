"""Leads keep the day on which they were first made, and are counted when they come true."""

from datetime import datetime

import pandas as pd
import pytest
from support import rows, table

from firmgraph.domain.relations import Relation
from firmgraph.graph import predictions, runs

MADE = "2024-03-01"


def predict(graph, leads, relation=Relation.SUPPLY, day=None):
    """Publish leads, each as `supplier customer probability rank`, and date the run."""
    frame = pd.DataFrame(
        map(str.split, leads), columns=["firm_a", "firm_b", "probability", "rank_a"]
    )
    frame = frame.astype({"probability": float, "rank_a": int}).assign(rank_b=0, answer="yes")
    info = runs.RunInfo("ranker", relation, "fingerprint", {})
    run, _ = predictions.replace_candidates(graph._store, info, [frame], len(frame))
    if day:
        query = "MATCH (r:Run {id: $id}) SET r.finished = datetime($day)"
        graph._store.write(query, id=run, day=datetime.fromisoformat(day).astimezone())


def test_a_track_record(graph, monkeypatch):
    assert graph.track_record().empty
    graph.ingest(table("id,name", "ash,Ash", "bay,Bay", "cob,Cob", "dal,Dal"))
    graph.ingest(table("supplier,customer,start", "dal,bay,2090-01-01"))
    graph._store.write("MATCH (i:Import) SET i.loaded = i.loaded - duration('P20Y')")
    first = ["ash bay 0.6 1", "ash cob 0.3 2", "ash dal 0.05 5", "bay cob 0.2 1", "dal bay 0.2 1"]
    predict(graph, first, day=MADE)
    predict(graph, ["dal ash 0.7 1"], Relation.COMPETITOR, day=MADE)
    predict(graph, ["ash cob 0.9 1", "cob dal 0.8 1"], day="2024-09-01")
    with monkeypatch.context() as patch:
        patch.setattr(runs, "publish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            predict(graph, ["cob ash 0.5 1"])

    dated = ["ash,bay,2024-05-01", "ash,dal,2023-01-01", "cob,dal,2024-06-01", "bay,cob,"]
    graph.ingest(table("supplier,customer,start", *dated))
    graph.ingest(table("company,competitor,start", "ash,dal,2024-04-01"))
    predict(graph, ["ash cob 0.9 1"])
    columns = ["firm_a", "firm_b", "made", "probability", "outcome", "began"]
    assert rows(graph.lead_history(relation="supply")[columns]) == [
        ["ash", "bay", MADE, 0.6, "came true", "2024-05-01"],
        ["bay", "cob", MADE, 0.2, "came true", None],
        ["ash", "cob", MADE, 0.3, "open", None],
        ["cob", "dal", "2024-09-01", 0.8, "not new", "2024-06-01"],
        ["dal", "bay", MADE, 0.2, "not new", "2090-01-01"],
        ["ash", "dal", MADE, 0.05, "not new", "2023-01-01"],
    ]
    assert rows(graph.track_record()) == [
        ["ranker", "competitor", 1, 1, 1, 0, 0, MADE],
        ["ranker", "supply", 3, 2, 2 / 3, 1, 3, MADE],
    ]
    by_rank = graph.track_record("Cob", by="rank")
    assert rows(by_rank[["rank", "leads", "came_true"]]) == [["1", 1, 1], ["2 to 3", 1, 0]]

    # A lead follows its firm into a merge.
    graph.merge("bay", "cob")
    assert rows(graph.lead_history("Bay", relation="supply")[columns])[0][:3] == [
        "ash",
        "bay",
        MADE,
    ]
    assert "cob" not in set(graph.lead_history()[["firm_a", "firm_b"]].to_numpy().ravel())


def test_a_lead_counts_only_while_its_firms_exist(graph):
    graph.ingest(table("id", "ash", "bay"))
    graph.ingest(table("id", "cob"))
    first, second = graph.imports()["import"]
    predict(graph, ["ash bay 0.6 1", "cob ash 0.3 2"])
    graph.undo(second)
    assert rows(graph.track_record()[["leads"]]) == [[1]]
    graph.undo(first)
    assert graph.track_record(by="rank").empty
    graph.ingest(table("id", "ash", "bay", "cob"))
    assert rows(graph.track_record()[["leads"]]) == [[2]]
