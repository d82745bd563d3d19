"""Freezes a workspace that a release has made, with all that the release reads from it.

It uses only the documented API, so that it can run with the released code:

    PYTHONPATH=CHECKOUT python tests/released_workspace.py tests/data/releases/COMMIT

`test_releases.py` opens each frozen workspace with today's code, and expects the same answers.
"""

import json
import lzma
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import pandas as pd

import firmgraph

WORKSPACE = "frozen"
ARCHIVE = "workspace.tar.xz"
EXPECTED = "expected.json.xz"
# The embeddings are kept so that scores do not depend on this computer's number formats.
KEPT_PATHS = ["neo4j/data", "neo4j/password", "models", "cache/embeddings.sqlite"]
BACKBONE = "HuggingFaceTB/SmolLM2-135M-Instruct"
FIRM_COUNT = 60
# Too few to learn from, so that the competitor ranker is saved in its text-only form.
COMPETITOR_COUNT = 30
PAIRS = pd.DataFrame({"firm_a": ["tsmc", "nvidia", "intel"], "firm_b": ["nvidia", "tsmc", "apple"]})
SAVED_MODELS = [
    ("ranker", "supply"),
    ("ranker", "competitor"),
    ("typed", "collaboration"),
    ("sage", "supply"),
    ("gat", "supply"),
    ("graph-llm", "supply"),
    ("graph-llm", "competitor"),
]
TABLES = {
    "new-firms.csv": (
        "id,name,country,cik,description\n"
        "alder,Alder Paper Mills,Finland,1001,Makes packaging paper for electronics.\n"
        "birch,Birch Press,Poland,,Prints manuals and labels.\n"
        "0050,東華精密,Taiwan,,生產晶圓搬運設備。\n"
    ),
    "corrections.csv": "id,country,aliases\nalder,Sweden,Alder Pulp\n",
    "dated.csv": (
        "supplier,customer,start,end,revenue_share,amount\n"
        "alder,birch,2015,2017-06,12.5%,\n"
        "birch,apple,2018,2020,,\n"
        "0050,tsmc,2021-03-04,,40%,1250.5\n"
    ),
    "resumed.csv": "supplier,customer,start,revenue_share\nalder,birch,2020-02,30%\n",
    "segments-2019.csv": (
        "gvkey,conm,srcdate,cnms,ctype,salecs\n"
        "1004,Cedar Ink,20191231,Birch Press,COMPANY,12.5\n"
        "1004,Cedar Ink,20191231,Alder Paper Mills,COMPANY,3\n"
    ),
    "segments-2020.csv": (
        "gvkey,conm,srcdate,cnms,ctype,salecs\n1004,Cedar Ink,20201231,Birch Press,COMPANY,20\n"
    ),
    # The first is merged with Alder, the second is kept apart, and the third is left open.
    "misspelt.csv": (
        "supplier,customer\nAlder Papr Mills,intel\nBirch Presss,intel\nAlder Paper Milks,birch\n"
    ),
}
UNDONE_FILES = ["corrections.csv", "resumed.csv", "segments-2020.csv", "votes-v2.csv"]


def write_tables(folder):
    for name, text in TABLES.items():
        (folder / name).write_text(text, "utf-8")
    return [folder / name for name in TABLES]


def load_part_of_the_sample(graph, folder):
    sample = Path(firmgraph.__file__).with_name("sample")
    tables = {file.name: pd.read_csv(file, dtype=str) for file in sorted(sample.glob("*.csv"))}
    firms = tables.pop("firms.csv")
    ends = pd.concat([table.iloc[:, end] for table in tables.values() for end in (0, 1)])
    best_linked = set(ends.value_counts().index[:FIRM_COUNT])
    firms[firms["id"].isin(best_linked)].to_csv(folder / "firms.csv", index=False)
    for name, table in tables.items():
        among = table[table.iloc[:, :2].isin(best_linked).all(axis=1)]
        among = among.head(COMPETITOR_COUNT) if name == "competitors.csv" else among
        among.to_csv(folder / name, index=False)
    graph.ingest(folder)


def build(graph, folder):
    load_part_of_the_sample(graph, folder)
    for file in write_tables(folder):
        graph.ingest(file)
    reviews = graph.reviews().set_index(["firm_a", "firm_b"])["review"]
    graph.decide(reviews["Alder Papr Mills", "alder"], accept=True, note="A slip")
    graph.decide(reviews["Birch Presss", "birch"], accept=False)

    graph.train("ranker")
    graph.gold.mine(per_stratum=2)
    yes = {"opportunity": "yes", "strength": "weak", "type": "rnd", "direction": "B2A"}
    for voter, count in (("v1", 3), ("v2", 2)):
        ballot = graph.gold.ballot(voter, count).assign(**yes)
        ballot.to_csv(folder / f"votes-{voter}.csv", index=False)
        graph.ingest(folder / f"votes-{voter}.csv")

    for model in (None, "sage", "gat", firmgraph.GraphLLM(BACKBONE, steps=4)):
        graph.train(model)
    graph.predict(k=1)
    graph.score(PAIRS)
    graph.benchmark("supply", limit=3)
    accepted, rejected = graph.partners("tsmc", "supplier", 2)["candidate"]
    graph.decide_candidate("tsmc", accepted, "supplier", accept=True, note="Met", author="v1")
    graph.decide_candidate("tsmc", rejected, "supplier", accept=False)

    graph.queue.score(PAIRS, "competitor")
    graph.queue.work(drain=True)
    graph.queue.predict("sage", k=1)


def stored_facts(graph):
    """Every documented node and edge that is neither a prediction nor a run."""
    return {
        "firms": graph.query("MATCH (f:Firm) RETURN f ORDER BY f.id"),
        "links": graph.query(
            "MATCH (a:Firm)-[r]->(b:Firm) WHERE NOT r:PREDICTED "
            "RETURN a.id AS a, type(r) AS type, b.id AS b, r ORDER BY a, type, b, r.type"
        ),
        "votes and mined pairs": graph.query(
            "MATCH (n:Vote|MinedPair) RETURN n ORDER BY n.firm_a, n.firm_b, n.voter"
        ),
        "imports": graph.imports(),
    }


def stored_results(graph):
    runs, jobs = graph.runs(), graph.queue.jobs()
    (benchmark,) = runs["run"][runs["kind"] == "benchmark"]
    (finished,) = jobs["job"][jobs["state"] == "finished"]
    return {
        "predictions": graph.query(
            "MATCH (a)-[p:PREDICTED]->(b) WHERE EXISTS { (:Run {id: p.run, state: 'published'}) } "
            "RETURN a.id AS a, b.id AS b, p ORDER BY a, b, p.relation, p.model"
        ),
        "judgements": graph.query(
            "MATCH (j:Judgement) RETURN j ORDER BY j.relation, j.firm_a, j.firm_b"
        ),
        "reviews": graph.reviews(),
        "decisions": graph.decisions(),
        "agreement": graph.gold.agreement(),
        "ballot": graph.gold.ballot("v3"),
        "runs": runs,
        "benchmark results": graph.results(benchmark),
        "benchmark curves": graph.curves(benchmark),
        "comparison": graph.comparison("supply"),
        "jobs": jobs,
        "job result": graph.queue.wait(finished),
        "candidates": graph.query("candidate_partners", firm="tsmc"),
        "exposure": graph.exposure("birch"),
        "links in 2016": graph.query("neighbourhood", firm="birch", as_of="2016", model="none"),
        "links in 2019": graph.query("neighbourhood", firm="birch", as_of="2019", model="none"),
    }


def saved_models_answers(graph):
    return {
        f"{model} on {relation}": graph.score(PAIRS, relation, model=model)
        for model, relation in SAVED_MODELS
    }


def queued_job_result(graph):
    jobs = graph.queue.jobs()
    (queued,) = jobs["job"][jobs["state"] == "queued"]
    graph.queue.work(drain=True)
    return {"result": graph.queue.wait(queued).drop(columns="run")}


def facts_after_undo(graph):
    imports = graph.imports()
    merges = imports["file"].str.startswith("review ")
    for import_id in imports["import"][imports["file"].isin(UNDONE_FILES) | merges]:
        graph.undo(import_id)
    return stored_facts(graph)


# In this order, since the later ones change the workspace.
READINGS = [stored_facts, stored_results, saved_models_answers, queued_job_result, facts_after_undo]


def as_json(tables):
    return {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}


def archive(workspace, file):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with tarfile.open(file, "w:xz", preset=9 | lzma.PRESET_EXTREME) as packed:
        for path in KEPT_PATHS:
            packed.add(workspace / path, path, filter=anonymous)


def unpack(release, home):
    workspace = home / "workspaces" / WORKSPACE
    shutil.rmtree(workspace, ignore_errors=True)
    with tarfile.open(release / ARCHIVE) as packed:
        packed.extractall(workspace, filter="data")


def freeze(release, home):
    import torch

    # In float32, which every computer has.
    torch.cpu.get_capabilities = dict
    os.environ["FIRMGRAPH_HOME"] = str(home)
    release.mkdir(parents=True)
    (home / "files").mkdir()

    graph = firmgraph.connect(WORKSPACE)
    try:
        build(graph, home / "files")
    finally:
        graph.stop_server()
    archive(graph.workspace.folder, release / ARCHIVE)

    unpack(release, home)
    graph = firmgraph.connect(WORKSPACE)
    try:
        expected = {read.__name__: as_json(read(graph)) for read in READINGS}
    finally:
        graph.stop_server()
    (release / EXPECTED).write_bytes(lzma.compress(json.dumps(expected, indent=1).encode()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        freeze(Path(sys.argv[1]), Path(temporary))
