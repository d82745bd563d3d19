import csv
import io
import json
import subprocess
import sys

import pytest
from support import run, table


def test_ingest_prints_results_to_stdout_and_rejections_to_stderr(graph, write):
    file = write("supply.csv", "supplier,customer\na,b\nc,\n")
    result = run("--format", "json", "ingest", file)
    assert result.returncode == 0
    (report,) = json.loads(result.stdout)
    assert (report["added"], report["rejected"], report["new_firms"]) == (1, 1, 2)
    assert f"{file}, row 3: customer is empty" in result.stderr
    assert report["import"] in run("imports").stdout
    assert run("undo", report["import"]).returncode == 0
    assert graph.totals()["firms"] == 0


def test_a_file_with_no_good_row_fails(graph, write):
    assert run("ingest", write("supply.csv", "supplier,customer\na,a\n")).returncode == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ingest", "missing.csv"], "missing.csv cannot be read"),
        (["train"], "no firms yet"),
        (
            ["train", "--model", "oracle"],
            "ranker, sage, gat, typed, graph-llm, reranker",
        ),
        (["query", "MATCH ("], "refused the query"),
        (["query", "RETURN $n", "n"], "KEY=TEXT"),
        (["--workspace", "mine", "demo"], "workspace demo"),
    ],
)
def test_a_failure_is_one_sentence(graph, arguments, cause):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert cause in line


def test_text_stays_text_in_every_format(graph):
    names = ["=1+1", "@SUM(A1)", "\x1b[2J台積電", "0050"]
    graph.ingest(table("id,name", *(f"{i},{name}" for i, name in enumerate(names))))
    query = ("query", "MATCH (f:Firm) RETURN f.name AS name, $n AS n ORDER BY f.id", "n:=-1")
    assert [row["name"] for row in json.loads(run(*query, "--format", "json").stdout)] == names
    cells = list(csv.reader(io.StringIO(run(*query, "--format", "csv").stdout)))
    assert cells[1:3] == [["'=1+1", "-1"], ["'@SUM(A1)", "-1"]]
    printed = run(*query, LC_ALL="C", PYTHONIOENCODING="ascii").stdout
    assert "\x1b" not in printed
    assert "台積電" in printed
    assert "0050" in printed


def test_partners(demo):
    result = run(
        "partners",
        "TSMC",
        "apple",
        "--role",
        "customer",
        "-k",
        "3",
        "--workspace",
        "demo",
        "--format",
        "csv",
    )
    header, *lines = csv.reader(io.StringIO(result.stdout))
    assert header[:4] == ["firm", "candidate", "rank", "probability"]
    expected = demo.partners(["tsmc", "apple"], "customer", 3)
    assert [line[:2] for line in lines] == expected[["firm", "candidate"]].to_numpy().tolist()


def test_only_training_and_embedding_import_torch(demo):
    script = (
        "import sys, firmgraph.cli.main; assert 'pandas' not in sys.modules;"
        "graph = firmgraph.connect('demo'); graph.query('neighbourhood', firm='tsmc');"
        "graph.partners('tsmc'); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
