"""The queue and its workers, killed and cancelled for real."""

import json
import signal
import threading

import psutil
import pytest
from llm_server import completion
from support import PUBLISHED, rows, run, sample, serving, started, table, wait_until

import firmgraph
from firmgraph import InputError, JobError, ZeroShot
from firmgraph.api.demo import prepare
from firmgraph.graph import jobs
from firmgraph.graph.additions import read_additions
from firmgraph.runtime.progress import progress
from firmgraph.worker.loop import Worker


def states(graph):
    return graph.queue.jobs()["state"].tolist()[::-1]


def test_a_queued_job_gives_what_running_it_gives(trained, write):
    file = write("pairs.csv", "firm_a,firm_b\nasml,tsmc\nnestle,asml\n")
    direct = run("score", file, "--format", "json").stdout
    job = run("score", file, "--queue").stdout.strip()
    file.unlink()
    failing = trained.queue.predict("sage")
    with pytest.raises(JobError, match="still queued"):
        trained.queue.wait(job, timeout=0)
    assert run("worker", "--drain").returncode == 0
    assert json.loads(run("wait", job, "--format", "json").stdout) == json.loads(direct)
    with pytest.raises(JobError, match="No sage model is trained"):
        trained.queue.wait(failing)
    assert states(trained) == ["finished", "failed"]


def test_bad_requests_are_refused_before_they_are_queued(graph):
    graph.ingest(table("id,name", "a,A"))
    for request in (
        lambda: graph.queue.predict("rankr"),
        lambda: graph.queue.predict(k=0),
        lambda: graph.queue.train("zero-shot"),
        lambda: graph.queue.benchmark("supply", ablations=True),
        lambda: graph.queue.score(table("firm_a,firm_b", "a,nobody")),
        lambda: graph.queue.cancel("nothing"),
    ):
        with pytest.raises(InputError):
            request()
    assert graph.queue.jobs().empty


def test_several_workers_do_each_job_once(graph):
    done, queued = [], [graph.queue.predict(k=k) for k in range(1, 31)]

    def work():
        with firmgraph.connect() as own:
            Worker(own._store, lambda r: done.append(r.k) or table("k", str(r.k))).work(drain=True)

    workers = [threading.Thread(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert sorted(done) == list(range(1, 31))
    assert [graph.queue.wait(job)["k"][0] for job in queued] == [str(k) for k in range(1, 31)]


def test_a_job_waits_for_the_training_of_its_model_only(graph):
    training, _, other = (graph.queue.train("sage"), *map(graph.queue.predict, ["sage", "gat"]))
    claimed = [jobs.claim(graph._store, worker, []) for worker in "abc"]
    assert [claim and claim[0].job for claim in claimed] == [training, other, None]


def test_a_second_opinion_goes_before_other_jobs(graph):
    graph.queue.predict()
    job = graph.queue.second_opinion(table("firm,candidate,role", "a,b,supplier"), "zero-shot")
    assert jobs.claim(graph._store, "worker", [])[0].job == job


def test_a_running_job_shows_progress_and_stops_when_cancelled(graph):
    def endless(request):
        with progress("Counting", total=10**9) as bar:
            while not threading.Event().wait(0.01):
                bar.update()

    job = graph.queue.predict()
    worker = threading.Thread(target=Worker(graph._store, endless).work, args=[True], daemon=True)
    worker.start()
    wait_until(lambda: graph.queue.jobs()["done"].fillna(0)[0] > 0)
    assert graph.queue.jobs()["step"][0] == "Counting"
    graph.queue.cancel(job)
    worker.join(10)
    assert not worker.is_alive()
    with pytest.raises(JobError, match="cancelled"):
        graph.queue.wait(job)


@pytest.mark.parametrize("loss", ["cancelled", "lapsed"])
def test_a_worker_that_lost_its_job_cannot_publish(trained, monkeypatch, loss):
    trained.predict("ranker", 1)
    before, job = rows(trained.query(PUBLISHED)), trained.queue.predict("ranker", 2)
    held, _ = jobs.claim(trained._store, "stalled", [])
    assert jobs.claim(trained._store, "next", []) is None
    if loss == "cancelled":
        trained.queue.cancel(job)
    else:
        monkeypatch.setattr(jobs, "LEASE_SECONDS", 0)
        assert jobs.claim(trained._store, "next", [])[0].job == job
    token = jobs.current_lease.set(held)
    with pytest.raises(jobs.LeaseLost):
        trained.predict("ranker", 2)
    jobs.current_lease.reset(token)
    assert rows(trained.query(PUBLISHED)) == before


def test_a_worker_killed_while_writing_loses_and_doubles_nothing(trained):
    trained.predict("ranker", 3)
    undisturbed = rows(trained.query(PUBLISHED))
    trained.predict("ranker", 1)
    before, job = rows(trained.query(PUBLISHED)), trained.queue.predict("ranker", 3)
    every = "MATCH ()-[p:PREDICTED]->() RETURN count(p)"
    with started("worker", small_batches=True):
        wait_until(lambda: rows(trained.query(every))[0][0] > len(before))
    assert states(trained) == ["running"]
    # Or a worker and its leads would shut the demo's guests out.
    assert not read_additions(trained._store, trained.imports()["import"].tolist())
    assert rows(trained.query(PUBLISHED)) == before
    trained.queue.work(drain=True)
    assert trained.queue.wait(job)["predictions"].sum() == len(undisturbed)
    assert rows(trained.query(PUBLISHED)) == undisturbed
    assert rows(trained.query(every)) == [[len(undisturbed)]]


def test_a_stopped_worker_hands_its_job_back_and_no_pair_is_asked_twice(
    graph, endpoint, monkeypatch
):
    monkeypatch.setenv("FIRMGRAPH_LLM_REQUESTS", "1")
    firms = sample("firms").head(9)
    graph.ingest(firms)
    carry_on = threading.Event()

    def reply(body, user):
        if len(endpoint.about_firms()) == 5:
            carry_on.wait(30)
        return completion('{"opportunity": "no"}')

    endpoint.reply = reply
    pairs = table("firm_a,firm_b", *(f"{firms['id'][0]},{other}" for other in firms["id"][1:]))
    job = graph.queue.score(pairs, model=ZeroShot("json"))
    with started("worker") as worker:
        wait_until(lambda: graph.queue.jobs()["done"].fillna(0)[0] == 4)
        worker.send_signal(signal.SIGTERM)
        wait_until(lambda: states(graph) == ["queued"])
        carry_on.set()
        assert worker.wait(30) == 0
    graph.queue.work(drain=True)
    assert graph.queue.wait(job)["answer"].tolist() == ["no"] * 8
    assert len(endpoint.about_firms()) == 8 + 1


def test_a_job_that_keeps_killing_its_worker_is_given_up(graph):
    job = graph.queue.predict()
    graph._store.write("MATCH (j:Job) SET j.attempts = $n", n=jobs.MAX_ATTEMPTS)
    graph.queue.work(drain=True)
    with pytest.raises(JobError, match="died"):
        graph.queue.wait(job)


def test_the_demo_leaves_its_work_to_the_worker_once_and_runs_no_language_model_unasked(graph):
    def jobs():
        return rows(graph.queue.jobs()[["kind", "model"]])[::-1]

    quick = [["train", None], ["predict", None], *[["benchmark", None]] * 3]
    quick += [[kind, model] for model in ("sage", "gat") for kind in ("train", "predict")]
    prepare(graph, has_worker=True)
    assert jobs() == quick
    assert graph.runs().empty
    prepare(graph, has_worker=True, language_models=True)
    slow = [["train", "graph-llm"], ["predict", "graph-llm"], ["predict", "zero-shot"]]
    assert jobs() == quick + slow


def test_the_explorer_brings_a_worker_that_ends_with_it(graph):
    job = graph.queue.predict()
    with serving("-m", "firmgraph", "ui", "--no-browser", "--port"):
        with pytest.raises(JobError, match="no firms yet"):
            graph.queue.wait(job, timeout=60)
        (worker,) = [
            p
            for p in psutil.Process().children(True)
            if "worker_process" in str(p.as_dict(["cmdline"]))
        ]
        worker.parent().kill()
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
