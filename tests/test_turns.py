"""Runs are written in batches and published whole, and take turns with undo."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from support import rows, table, wait_until

from firmgraph.domain.relations import Relation
from firmgraph.graph import predictions, publication, runs

RUN = runs.RunInfo("ranker", Relation.SUPPLY, "", {})
STORED = """
MATCH (j:Judgement) RETURN j.replaced_by AS mark UNION ALL
MATCH ()-[p:PREDICTED]->() RETURN p.replaced_by AS mark
"""


def answers(probability, *pairs):
    frame = table("firm_a,firm_b,answer", *pairs)
    return frame.assign(probability=probability, name_a="", name_b="")


def test_readers_see_all_of_a_score_run_or_none(graph, monkeypatch):
    def seen():
        edges = graph.query("candidate_partners", firm="a")[["candidate", "probability"]]
        said = graph.query("predictions_vs_gold")[["firm_b", "probability"]]
        return sorted(rows(edges)), sorted(rows(said))

    def score():
        predictions.replace_judgements(store, RUN, answers(0.3, "a,b,no", "a,c,yes", "a,e,yes"))

    store = graph._store
    graph.ingest(table("id", *"abcde"))
    predictions.replace_candidates(store, RUN, [answers(0.1, "a,e,yes")], 1)
    predictions.replace_judgements(store, RUN, answers(0.2, "a,b,yes", "a,c,yes", "a,d,yes"))
    before = [["b", 0.2], ["c", 0.2], ["d", 0.2], ["e", 0.1]]
    monkeypatch.setattr(predictions, "BATCH", 2)

    with suppress(KeyboardInterrupt), publication.publishing(store):
        score()
        assert len(store.read(STORED)) == 12
        assert seen() == (before, before)
        raise KeyboardInterrupt
    assert store.read(STORED) == [{"mark": None}] * 7

    # Killed once it is published, and before it has deleted what it replaces.
    with monkeypatch.context() as patch:
        patch.setattr(publication.Publication, "clean_up", lambda _: None)
        score()
    edges = [["c", 0.3], ["d", 0.2], ["e", 0.3]]
    assert seen() == (edges, [["b", 0.3], *edges])
    predictions.discard_unpublished(store)
    assert store.read(STORED) == [{"mark": None}] * 7
    assert seen() == (edges, [["b", 0.3], *edges])

    predictions.replace_candidates(store, RUN, [answers(0.4, "a,b,yes")], 1)
    assert seen()[0] == [["b", 0.4]]


def test_undo_waits_for_a_run_and_a_run_counts_only_firms_that_are_left(graph, caplog):
    store = graph._store
    graph.ingest(table("id", "a", "b"))
    graph.ingest(table("id", "c"))
    later = graph.imports()["import"].iloc[-1]
    leads = [answers(0.5, "a,b,yes", "a,c,yes")]
    with ThreadPoolExecutor() as thread:
        with publication.publishing(store):
            assert predictions.replace_candidates(store, RUN, leads, 2)[1] == 2
            undoing = thread.submit(graph.undo, later)
            wait_until(lambda: store.read("SHOW TRANSACTIONS WHERE status STARTS WITH 'Blocked'"))
        undoing.result()
    assert list(graph.query("candidate_partners", firm="a")["candidate"]) == ["b"]

    assert predictions.replace_candidates(store, RUN, leads, 2)[1] == 1
    predictions.replace_judgements(store, RUN, leads[0])
    assert caplog.text.count("removed or merged meanwhile: 1") == 2
