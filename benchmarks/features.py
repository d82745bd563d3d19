"""Each feature on one graph. Long jobs run through one interface, as the others only wrap it."""

import sqlite3
from contextlib import closing
from functools import partial

import explorer
import numpy as np
import pandas as pd
from timing import calls, commands

import firmgraph

ASKED = 100
COMMAND_RUNS = 3
TYPED_IN = 6
CYPHER = "MATCH (f:Firm {id: $firm})<-[:SUPPLIES]-(s) RETURN s.name LIMIT 100"
PREDICT = "predict"


def measure(folder, with_models):
    """Gives the work, the interface and the timing."""
    firms = pd.read_csv(folder / "firms.csv", dtype=str, keep_default_na=False).set_index("id")
    links = pd.read_csv(folder / "supply.csv", dtype=str, keep_default_na=False)
    hubs, rng = links["customer"].value_counts().index, np.random.default_rng(0)
    # One firm in ten that is asked about is among the twenty largest hubs.
    ids = [hubs[i // 10] if i % 10 == 9 else str(rng.choice(firms.index)) for i in range(2 * ASKED)]
    ids, names = ids[::-1], firms["name"][ids[::-1]].tolist()
    files, with_profiles = sorted(folder.glob("*.csv")), with_models and "description" in firms
    with firmgraph.connect() as graph:
        graph.start_server()
        yield "ingest", "command", commands(["ingest", *files])
        yield "ingest again", "Python", calls(lambda: graph.ingest(*files))
        yield "export", "command", commands(["export", folder / "exported"])
        yield "the first search", "Python", calls(partial(graph.search, "first"))
        if with_models:
            yield from _jobs(graph, folder, with_profiles)
        yield from _questions(graph, ids, names)
        if with_models:
            yield from _partners(graph, folder, ids)
        if with_profiles:
            yield from _partners_by_profile(graph, ids, firms["description"])
        yield from _recurring_work(graph, folder, ids, names)
        for work, timing in explorer.measure(hubs[0], names[:TYPED_IN], with_models):
            yield work, "explorer", timing
        if with_profiles:
            yield from _new_firms(graph, folder / "extra" / "new.csv")
        last = graph.imports().query("kind == 'supply'")["import"].iloc[0]
        yield "undo the supply links", "command", commands(["undo", last])


def _questions(graph, ids, names):
    few = ids[:COMMAND_RUNS]
    yield "--help", "command", commands(*[["--help"]] * COMMAND_RUNS)
    yield "search", "Python", calls(graph.search, names, warm=True)
    typos = [name[:2] + name[3:] for name in names]
    yield "search with a typo", "Python", calls(graph.search, typos, warm=True)
    yield "a firm by name", "Python", calls(graph.firm, exact := _distinct(graph, names)[:TYPED_IN])
    yield "a firm by another spelling", "Python", calls(graph.firm, [f"{exact[0]}."])
    for work, query in {"neighbourhood": None, "tier_suppliers": None, "Cypher": CYPHER}.items():
        ask = partial(graph.query, query or work)
        yield work, "Python", calls(ask, [{"firm": id_} for id_ in ids], warm=True)
        yield work, "command", commands(*(["query", query or work, f"firm={i}"] for i in few))
    for work in ("exposure", "alternatives"):
        yield work, "Python", calls(getattr(graph, work), ids[: ASKED // 2], warm=True)
        yield work, "command", commands(*([work, id_] for id_ in few))


def _recurring_work(graph, folder, ids, names):
    few, brief = ids[:COMMAND_RUNS], folder / "brief.html"
    graph.watch.add("Listed", pd.DataFrame({"name": names[ASKED:]}))
    for work, method, options in (
        ("changes", graph.changes, []),
        ("watch check", graph.watch.check, []),
        ("brief", graph.brief, ["--output", brief]),
    ):
        yield work, "Python", calls(method, ids[: 2 * TYPED_IN], warm=True)
        yield work, "command", commands(*([*work.split(), id_, *options] for id_ in few))
    graph.watch.remove("Listed")
    yield "track record", "Python", calls(graph.track_record)


def _distinct(graph, names):
    counted = "MATCH (f:Firm) WHERE f.name IN $names WITH f.name AS name, count(*) AS n"
    return graph.query(f"{counted} WHERE n = 1 RETURN name", names=names)["name"].tolist()


def _jobs(graph, folder, with_profiles):
    yield "train", "command", commands(["train"])
    yield PREDICT, "command", commands(["predict"])
    yield "predict again, in place of those", "command", commands(["predict"])
    compare = partial(graph.query, "predictions_vs_gold")
    yield "predictions_vs_gold", "Python", calls(compare, [{}] * 2 * COMMAND_RUNS, warm=True)
    if with_profiles:
        yield "gold mine", "command", commands(["gold", "mine"])
    graph.queue.score(folder / "extra" / "pairs.csv", relation="supply")
    yield "score 1,000 pairs", "worker", commands(["worker", "--drain"])
    assert (graph.queue.jobs()["state"] == "finished").all()


def _partners(graph, folder, ids):
    yield "partners", "command", commands(*(["partners", id_] for id_ in ids[:COMMAND_RUNS]))
    yield "partners", "Python", calls(graph.partners, ids, warm=True)
    score = partial(graph.score, folder / "extra" / "pairs.csv", relation="supply")
    yield "score 1,000 pairs", "Python", calls(score)


def _partners_by_profile(graph, ids, profiles):
    filtered = partial(graph.partners, where="country!=China")
    yield "partners with a condition", "Python", calls(filtered, ids[: 2 * TYPED_IN], warm=True)
    texts = [f"A new firm. {text}" for text in profiles[: 2 * COMMAND_RUNS]]
    described = calls(lambda text: graph.partners(describe=text), texts, warm=True)
    yield "partners of a description", "Python", described


def _new_firms(graph, file):
    def embedded():
        with closing(sqlite3.connect(graph.workspace.folder / "cache" / "embeddings.sqlite")) as db:
            return db.execute("SELECT count(*) FROM results").fetchone()[0]

    def load_and_rank():
        graph.ingest(file)
        graph.partners(ids)

    ids, before = pd.read_csv(file, dtype=str, keep_default_na=False)["id"], embedded()
    timing = calls(load_and_rank)
    assert embedded() - before <= len(ids), "other firms were embedded again"
    yield "load and rank 100 new firms", "Python", timing
