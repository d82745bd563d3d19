"""The recipes of docs/architecture.md, followed to the letter in a copy of the package."""

import json
import re
import shutil
import subprocess
import sys
from textwrap import indent

import pytest
from support import ROOT, table

GUIDE = (ROOT / "docs" / "architecture.md").read_text("utf-8")

USE_LICENSING = """
import json, pandas as pd, firmgraph
from firmgraph.domain.firms import Firm
from firmgraph.pictures.drawing import firm_picture

graph = firmgraph.connect()
graph.ingest("erp.csv")
(loaded,) = graph.ingest("licences.csv").files["import"]
graph.decide(*graph.reviews()["review"], accept=True)

def around(firm):
    return graph.query("neighbourhood", firm=firm)

picture = firm_picture(graph.query, Firm("b", "Birch Coaches"))
found = {
    "totals": graph.totals(),
    "around": around("b").fillna(0)[["role", "neighbour", "royalty"]].to_numpy().tolist(),
    "in 2016": graph.query("neighbourhood", firm="b", as_of="2016")["neighbour"].tolist(),
    "path": graph.query("path", firm_a="c", firm_b="a")["link"].tolist(),
    "positions": {node["id"]: [node["x"], node["y"]] for node in picture.network.nodes},
}
graph.export("out")
graph.undo(loaded)
found["after undo"] = graph.totals()["licensing_links"]
graph.ingest("out/licences.csv")
found["reloaded"] = around("b").fillna(0)[["role", "neighbour", "royalty"]].to_numpy().tolist()
print(json.dumps(found))
"""


def code_under(heading):
    section = GUIDE.split(f"## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```python\n(.*?)```", section, re.DOTALL)


def insert(file, marker, code):
    """Put the code before the marker, which starts a line."""
    text = file.read_text("utf-8")
    assert text.count(f"\n{marker}") == 1
    file.write_text(text.replace(f"\n{marker}", f"\n{indent(code, '    ')}{marker}"), "utf-8")


@pytest.fixture
def checkout(tmp_path):
    for name in ("firmgraph", "codegen"):
        shutil.copytree(ROOT / name, tmp_path / name)
    return tmp_path


def python(checkout, *arguments):
    """Python finds the copy first, because it is in the working folder."""
    done = subprocess.run(
        [sys.executable, *arguments], cwd=checkout, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_relation_takes_a_declaration_and_a_layout(graph, checkout, write):
    declaration, layout = code_under("Adding a relation")
    (erp_layout,) = code_under("Adding a file layout")
    insert(checkout / "firmgraph/domain/relations.py", "    spec: RelationSpec", declaration)
    insert(checkout / "firmgraph/ingest/layouts.py", "    FACTSET,", layout + erp_layout)
    python(checkout, "-m", "codegen.named_queries")

    graph.ingest(
        table("id,name", "a,Alder Capital", "b,Birch Coaches", "c,Cedar", "d,Dale", "e,Elm")
    )
    write("erp.csv", "Sold by,Ship to,First order\nElm,Birch Coaches,2020\n")
    write(
        "licences.csv",
        "licensor,licensee,royalty,start,end\n"
        "Alder Capitol,b,60%,2018,\nb,c,100%,2018,\nd,b,5%,2015,2017\n",
    )
    found = json.loads(python(checkout, "-c", USE_LICENSING))

    assert (found["totals"]["licensing_links"], found["totals"]["firms"]) == (3, 5)
    links = [["licensee", "c", 1], ["licensor", "a", 0.6], ["supplier", "e", 0]]
    assert found["around"] == found["reloaded"] == links
    assert found["in 2016"] == ["d"]
    assert found["path"] == ["licenses from", "licenses from"]
    assert found["after undo"] == 0
    positions = found["positions"]
    assert positions["licensor a"][0] < 0 < positions["licensee c"][0]
    assert positions["heading licensor"][1] > positions["supplier e"][1]


def test_a_model_takes_a_class_and_a_line_in_the_registry(trained, checkout):
    module, entry = code_under("Adding a model")
    (checkout / "firmgraph/models/baselines/common_neighbours.py").write_text(module, "utf-8")
    insert(checkout / "firmgraph/domain/models.py", '    "sage":', entry)

    def command(*arguments):
        options = ("--model", "common-neighbours", "--format", "json")
        return json.loads(python(checkout, "-m", "firmgraph", *arguments, *options))

    assert [row["relation"] for row in command("train")] == ["supply", "competitor"]
    (best,) = command("partners", "tsmc", "--role", "competitor", "-k", "1")
    shared = trained.query(
        "MATCH (f:Firm {id: 'tsmc'})-[:COMPETES_WITH]-(rival)-[:COMPETES_WITH]-(other) "
        "WHERE NOT (f)-[:COMPETES_WITH]-(other) "
        "RETURN other.id AS id, count(rival) AS rivals ORDER BY rivals DESC, id"
    )
    assert best["candidate"] == shared["id"][0]
