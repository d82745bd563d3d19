"""A job is published whole or not at all, leaves nothing behind, and says why it waits."""

import pytest
from filelock import FileLock
from support import rows, table

from firmgraph import InputError, JobError, ModelError
from firmgraph.graph import jobs, publication, runs, waiting, workers
from firmgraph.models import saved
from firmgraph.pipeline import inference

EVERYTHING = """
MATCH (r:Run) WHERE NOT r:Job RETURN r.id + ' ' + r.state AS item UNION ALL
MATCH ()-[p:PREDICTED]->() RETURN p.run AS item
"""


@pytest.fixture
def chain(graph):
    """Trained, and small enough to be trained again several times."""
    graph.ingest(
        table("supplier,customer", "s1,c1", "s1,c2", "s2,c1", "s3,c3", "s2,c3"),
        table("firm,competitor", "s1,s2", "s2,s3", "c1,c2"),
    )
    graph.train()
    return graph


def stored(graph):
    """Every run and predicted edge, published or not, and every model file."""
    files = (graph.workspace.folder / "models").rglob("*")
    return sorted(graph.query(EVERYTHING)["item"]), {f.name: f.stat().st_ino for f in files}


def at_second_call(patch, module, name, mishap):
    function, calls = getattr(module, name), []

    def with_mishap(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            mishap()
        return function(*arguments)

    patch.setattr(module, name, with_mishap)


def raising(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.parametrize(
    ("kind", "step"), [("predict", (inference, "lead_tables")), ("train", (saved, "save"))]
)
def test_a_mishap_at_the_second_relation_changes_nothing(chain, monkeypatch, kind, step):
    assert chain.predict()["predictions"][0]
    before = stored(chain)
    mishaps = {"cancelled": lambda: chain.queue.cancel(job), "failed": raising(ModelError("No."))}
    for state, mishap in mishaps.items():
        job = getattr(chain.queue, kind)()
        with monkeypatch.context() as patch:
            at_second_call(patch, *step, mishap)
            chain.queue.work(drain=True)
        assert chain.queue.jobs()["state"][0] == state
        assert stored(chain) == before

    def interrupt():
        with monkeypatch.context() as patch:
            at_second_call(patch, *step, raising(KeyboardInterrupt))
            with pytest.raises(KeyboardInterrupt):
                getattr(chain, kind)()

    interrupt()
    assert stored(chain) == before
    # A killed process cannot clean up, so the next idle worker does.
    monkeypatch.setattr(publication.Publication, "clean_up", lambda _: None)
    interrupt()
    assert stored(chain) != before
    chain.queue.work(drain=True)
    assert stored(chain) == before


def test_a_training_that_is_killed_once_published_is_used_and_knows_its_pairs(chain, monkeypatch):
    def trained_on():
        chain.score(table("firm_a,firm_b", "s1,c1", "c1,s1", "s3,c2"))
        chain.score(table("firm_a,firm_b", "s2,s1", "s1,s3"), "competitor")
        found = [chain.comparison(relation) for relation in ("supply", "competitor")]
        return [sorted(rows(each[["firm_a", "firm_b", "trained_on"]])) for each in found]

    # The new firm moves every other in the snapshot.
    newer = table("supplier,customer", "s3,c2", "c1,s1", "a0,c1")
    chain.ingest(newer, table("firm,competitor", "s3,s1"))
    assert trained_on() == [
        [["c1", "s1", False], ["s1", "c1", True], ["s3", "c2", False]],
        [["s1", "s2", True], ["s1", "s3", False]],
    ]
    with monkeypatch.context() as patch:
        patch.setattr(publication.Publication, "clean_up", lambda _: None)
        chain.train()
    assert {row[2] for found in trained_on() for row in found} == {True}
    assert all(name.endswith(".safetensors") for name in stored(chain)[1])


def test_a_job_is_finished_in_the_step_that_publishes_it(chain, monkeypatch):
    before, job = stored(chain), chain.queue.predict()
    monkeypatch.setattr(jobs, "pack_table", raising(OSError("The disk is full.")))
    chain.queue.work(drain=True)
    with pytest.raises(JobError, match="disk is full"):
        chain.queue.wait(job)
    assert stored(chain) == before
    assert {run["kind"] for run in runs.list_published(chain._store)} == {"train"}


def test_a_job_says_why_it_waits(graph):
    def reasons():
        return rows(graph.queue.jobs()[["waiting"]])[::-1]

    store = graph._store
    training = graph.queue.train("sage")
    _, other, _ = map(graph.queue.predict, ["sage", "gat", "ranker"])
    assert reasons() == [[waiting.NO_WORKER]] * 4
    with pytest.raises(JobError, match="no worker is running"):
        graph.queue.wait(training, timeout=0)

    with FileLock(workers.lock_file(store, "first")):
        lease, _ = jobs.claim(store, "first", [])
        behind = f"behind job {training} (train sage)"
        for_model, last = (
            [f"{behind}, whose model it may need"],
            [f"behind job {other} (predict gat)"],
        )
        assert reasons() == [[None], for_model, [behind], last]
        workers.check_in(store, "second")
        assert reasons() == [[None], for_model, ["a worker is about to take it"], last]
        workers.check_out(store, "second")
    assert reasons()[0] == [f"its worker has stopped; {waiting.NO_WORKER}"]

    token = jobs.current_lease.set(lease)
    store.transact(jobs.refuse_cancelling)
    jobs.current_lease.reset(token)
    with pytest.raises(InputError, match="has begun to load"):
        graph.queue.cancel(training)
