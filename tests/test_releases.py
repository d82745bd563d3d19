"""What users stored with a released firmgraph opens whole with today's code.

Each folder of `data/releases` holds a workspace that the commit of its name made, and what that
commit read from it. A change of format needs a migration that makes these tests pass.
"""

import json
import lzma
from operator import attrgetter
from pathlib import Path

import pytest
import released_workspace
from support import facts, rows, table

import firmgraph
import firmgraph.graph.migration
from firmgraph import graph as graph_layer
from firmgraph.graph.store import Store
from firmgraph.models.linalg import array_files
from firmgraph.models.saved import FORMAT_VERSION

RELEASES = sorted((Path(__file__).parent / "data" / "releases").iterdir())


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


def cut_off_after(function):
    def cut_off(*arguments, **options):
        function(*arguments, **options)
        raise KeyboardInterrupt

    return cut_off


def add_columns_as_released(workspace):
    """Gives the firms of new-firms.csv more columns, as the text that the release stored."""
    columns = {
        "alder": {"assets": "1.250,5", "branch": "0042", "margin": "5%"},
        "birch": {"assets": "2.500", "branch": "1200"},
        "0050": {"assets": "n/a"},
    }
    store = Store(workspace, migrate=lambda _: None)
    journal = "MATCH (:Import {file: 'new-firms.csv'})-[:KEEPS]->(b:ImportBatch)"
    entries = json.loads(store.read(f"{journal} RETURN b.entries AS entries")[0]["entries"])
    for id_, fields in columns.items():
        entries[id_]["fields"] += fields
        entries[id_]["before"] |= dict.fromkeys(fields)
        store.write("MATCH (f:Firm {id: $id}) SET f += $fields", id=id_, fields=fields)
    store.write(f"{journal} SET b.entries = $entries", entries=json.dumps(entries))
    store.close()


@pytest.fixture(scope="module")
def frozen(release, home):
    """The workspace, after upgrades that were cut off in the middle of each of their steps."""
    released_workspace.unpack(release, home)
    graph = firmgraph.connect(released_workspace.WORKSPACE)
    add_columns_as_released(graph.workspace)
    for step in (
        "number_migration.stored_plan",
        "mentions.Mentions.save",
        "links.update",
        "links.refresh_stale",
    ):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(f"firmgraph.graph.{step}", cut_off_after(attrgetter(step)(graph_layer)))
            with pytest.raises(KeyboardInterrupt):
                graph.totals()
    yield graph
    graph._store.server.stop(seconds=0)


def assert_holds(found, expected, where):
    """All of `expected` is in `found`, which may have gained fields."""
    if isinstance(expected, dict):
        assert expected.keys() <= found.keys(), where
        # An edge's `claims` are internal, and are checked by undoing imports.
        for name in expected.keys() - {"claims"}:
            assert_holds(found[name], expected[name], f"{where}, {name}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for place, value in enumerate(expected):
            assert_holds(found[place], value, f"{where}[{place}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=2e-3, abs=2e-6), where
    else:
        assert found == expected, where


def assert_reads_as_released(graph, release, read):
    expected = json.loads(lzma.decompress((release / released_workspace.EXPECTED).read_bytes()))
    # The release gave the share of a later period.
    expected["stored_results"]["links in 2016"][0]["revenue_share"] = 0.125
    # It gave filtered figures the names of plain ones.
    for row in expected["stored_results"]["benchmark results"]:
        name = row["metric"].replace("recall@10", "hits@10_filtered")
        row["metric"] = name.replace("mrr", "mrr_filtered")
    for row in expected["stored_results"]["benchmark curves"]:
        row["curve"] = row["curve"].replace("recall_at_k", "hits_at_k_filtered")
    # The release also stored weak leads.
    for summary in expected["queued_job_result"]["result"]:
        del summary["predictions"]
    # Reasons are no part of a model. The two that had a text-only ranker train themselves again.
    for name, answers in expected["saved_models_answers"].items():
        is_retrained = name in ("ranker on competitor", "typed on collaboration")
        for answer in answers:
            for field in {*answer} - {"firm_a", "firm_b", "known"} if is_retrained else ["reason"]:
                del answer[field]
    tables = expected[read.__name__]
    assert all(tables.values())
    assert_holds(released_workspace.as_json(read(graph)), tables, read.__name__)


def supply_link(graph, supplier, customer):
    query = "MATCH (:Firm {name: $a})-[r:SUPPLIES]->(:Firm {name: $b}) RETURN r"
    (link,) = graph.query(query, a=supplier, b=customer)["r"]
    return link


def test_facts_dates_gold_votes_and_the_merge_are_there(frozen, release):
    assert_reads_as_released(frozen, release, released_workspace.stored_facts)
    assert frozen.firm("Alder Papr Mills")["id"] == "alder"
    periods = supply_link(frozen, "Alder Paper Mills", "Birch Press")["periods"]
    assert periods == ["2015-01-01/2017-06-30", "2020-02-01/.."]
    assert frozen.gold.agreement()["gold"][0] == 2


def test_columns_of_numbers_have_become_numbers(frozen):
    query = (
        "MATCH (f:Firm) WHERE f.id IN $ids RETURN [f.assets, f.branch, f.margin] AS v ORDER BY f.id"
    )
    upgraded = [[None, None, None], [1250.5, "0042", "5%"], [2500, "1200", None]]
    # What an undo restores is a number too.
    frozen.undo(frozen.edit("birch", assets="7"))
    assert frozen.query(query, ids=["0050", "alder", "birch"])["v"].tolist() == upgraded


def test_predictions_decisions_benchmarks_and_jobs_are_there(frozen, release):
    assert_reads_as_released(frozen, release, released_workspace.stored_results)
    listed = frozen.query(
        "MATCH (r:Run {kind: 'predict', state: 'published'}) "
        "RETURN r.model AS model, r.relation AS relation, toString(date(r.finished)) AS made, "
        "COUNT { ()-[:PREDICTED {model: r.model, relation: r.relation, candidate: true}]->() } "
        "AS leads ORDER BY model, relation"
    )
    assert len(listed)
    assert rows(
        frozen.lead_history().groupby(["model", "relation", "made"], as_index=False).size()
    ) == rows(listed)


def test_a_file_that_was_loaded_is_still_known(frozen, tmp_path):
    imports = frozen.imports().set_index("file")["import"]
    files = {file.name: file for file in released_workspace.write_tables(tmp_path)}
    report = frozen.ingest(files["resumed.csv"])
    assert rows(report.files[["import", "added", "updated"]]) == [[imports["resumed.csv"], 0, 0]]


def test_every_saved_model_answers_as_it_did(frozen, release, in_float32, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr("firmgraph.models.saved.save", cut_off_after(lambda *_: None))
        with pytest.raises(KeyboardInterrupt):
            released_workspace.saved_models_answers(frozen)
    assert_reads_as_released(frozen, release, released_workspace.saved_models_answers)
    assert "ranker model for competitor links used text only" in caplog.text
    for file in (frozen.workspace.folder / "models").glob("*.safetensors"):
        assert array_files.load(file)[1]["format"] == FORMAT_VERSION


def test_a_job_that_was_queued_runs(frozen, release):
    assert_reads_as_released(frozen, release, released_workspace.queued_job_result)
    assert len(frozen.query("candidate_partners", firm="tsmc", model="sage"))


def test_its_imports_can_be_undone(frozen, release):
    assert_reads_as_released(frozen, release, released_workspace.facts_after_undo)
    assert frozen.firm("alder")["country"] == "Finland"
    assert supply_link(frozen, "Alder Paper Mills", "Birch Press")["end"] == "2017-06-30"
    assert "end" not in supply_link(frozen, "Cedar Ink", "Alder Paper Mills")
    assert frozen.gold.agreement()["gold"][0] == 0


def test_an_upgrade_gives_a_country_one_spelling(graph):
    entries = {"a": {"fields": ["name", "country"], "lists": {}, "before": {"country": None}}}
    graph._store.write(
        "MATCH (s:FirmgraphSchema) SET s.version = 2 "
        "CREATE (:Firm {id: 'a', name: 'Alder', country: 'USA', imports: ['i']}), "
        "(:Import {id: 'i', kind: 'firms', loaded: datetime()})"
        "-[:KEEPS]->(:ImportBatch {entries: $entries})",
        entries=json.dumps(entries),
    )
    firmgraph.graph.migration.migrate(graph._store)
    assert graph.firm("a")["country"] == "United States"
    graph.undo(graph.ingest(table("id,country", "a,Peru")).files["import"][0])
    assert graph.firm("a")["country"] == "United States"


def test_its_firms_can_be_merged_and_split_again(frozen):
    before = facts(frozen)
    merge = frozen.merge("birch", "Birch Presss")
    assert frozen.firm("Birch Presss")["id"] == "birch"
    assert supply_link(frozen, "Birch Press", "Intel")
    frozen.undo(merge)
    assert facts(frozen) == before
