"""Conditions on candidates, names that are skipped, and clearing decisions."""

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from support import rows, table

from firmgraph import InputError
from firmgraph.api import describe_predictions
from firmgraph.cli.main import firmgraph
from firmgraph.domain.conditions import Condition, parse_conditions
from firmgraph.graph.selection import select, select_firms

FIRMS = {
    "a": {"country": "United States", "revenue": 1000, "sic": "0100", "aliases": ["Al", "Ald"]},
    "b": {"country": "China", "revenue": 2500.5, "sic": "100"},
    "c": {"country": "Japan", "revenue": "secret"},
    "d": {"revenue": 9},
}


def selected(*where):
    conditions = list(parse_conditions(where))
    return select(conditions, {i: [f.get(c.field) for c in conditions] for i, f in FIRMS.items()})


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("country=US", "a"),
        ("country != 中国", "ac"),
        ("country<>cn|'JAPAN'", "a"),
        ("country!=China or missing", "acd"),
        ("country~STATES", "a"),
        ("revenue>1,000.0", "b"),
        ("revenue>=1e3", "ab"),
        ("revenue<1000 or missing", "cd"),
        ("revenue==1000.0", "a"),
        ("sic=100", "b"),
        ("aliases=ald", "a"),
    ],
)
def test_a_condition(where, ids):
    assert selected(where).ids == set(ids)


def test_a_number_with_two_readings_is_refused(graph):
    firms = table("id,revenue,plant", "a,5,10.000", "b,20000,north", "c,2.1250,south")
    graph.ingest(firms, kind="firms")
    refused = {"revenue>10.000": "10000 or 10.", "revenue!=5|2,125": "2125 or 2.1250."}
    for where, advice in refused.items():
        with pytest.raises(InputError, match=f"decimal mark or thousands; write {advice}$"):
            select_firms(graph._store, where)
    plain = {"revenue=2.1250": "c", "revenue<=0.125": "", "plant=10.000": "a"}
    for where, ids in plain.items():
        assert select_firms(graph._store, where).ids == set(ids)


def test_notes_count_the_firms_that_lack_a_value_and_show_a_slip():
    meeting, lacking = selected("country!=China", "revenue>5").notes
    assert meeting == "Firms that meet country!=China and revenue>5: 1 of 4."
    assert "lacking country: 1, and for lacking a number as revenue: 1." in lacking
    # The firm without a country fails anyway.
    assert "country" not in selected("country!=China", "revenue>10").notes[1]
    assert selected("country!=Chnia").notes[-1] == "No firm's country is 'Chnia'."


@pytest.mark.parametrize(
    "text", ["revenue", "", "=5", "country=", "a=b|", "a>1|2", "a=>1", "a!=China and revenue>5"]
)
def test_what_is_no_condition_is_refused(text):
    with pytest.raises(InputError):
        Condition.parse(text)


@given(
    st.lists(st.from_regex(r"[a-c|<=~']( ?[a-c|>!'])*", fullmatch=True), min_size=1), st.booleans()
)
def test_a_condition_reads_back(values, or_missing):
    condition = Condition("industry", "!=", tuple(values), or_missing)
    assert Condition.parse(str(condition)) == condition


def test_filters_come_before_every_cut_and_change_no_probability(trained, monkeypatch):
    everyone = trained.partners("tsmc", k=1000).set_index("candidate")["probability"]
    last = everyone.index[-3:].tolist()
    trained.ingest(
        table("id,score", *(f"{id_},{n}" for n, id_ in enumerate(last, 1))), kind="firms"
    )
    monkeypatch.setattr("firmgraph.models.core.scorer.SHORTLIST_SIZE", 5)
    found = trained.partners("tsmc", k=3, where="Score>0")
    assert found["candidate"].tolist() == last
    assert found["probability"].tolist() == pytest.approx(everyone[last].tolist(), abs=2e-6)
    assert "Firms left out for lacking a number as score" in found.attrs["notes"][1]
    assert trained.partners("tsmc", where="score>9").empty

    # It is a substitute only while its profile is among those that are compared.
    wanted = trained.alternatives("tsmc", 50)["candidate"].iloc[-1]
    monkeypatch.setattr("firmgraph.analysis.substitute_evidence.SIMILAR_PROFILES", 2)
    assert wanted not in trained.alternatives("tsmc", 50)["candidate"].tolist()
    assert trained.alternatives("tsmc", 1, where=f"id={wanted}")["candidate"].tolist() == [wanted]
    assert trained.alternatives("tsmc", where="score>9")["status"].tolist() == ["unknown"]

    (trained.workspace.folder / "models").joinpath("typed-collaboration.safetensors").unlink()
    described = trained.partners(describe="Makes chips", role="partner", k=3, where="score>0")
    assert sorted(described["candidate"]) == sorted(last)

    with pytest.raises(InputError, match=r"column 'scor'; the columns are .*country.*score"):
        trained.queue.predict(where="scor>1")
    with pytest.raises(InputError, match=r"country holds text.*numbers are score"):
        trained.partners("tsmc", where="country>1")
    with pytest.raises(InputError, match="'5bn' is not a number"):
        trained.partners("tsmc", where="score>5bn")

    job = trained.queue.predict("ranker", 1, where=["country = JP"])
    trained.queue.work(drain=True)
    assert trained.queue.wait(job)["basis"].str.endswith("only candidates with country=JP").all()
    stored = trained.query("candidate_partners", firm="tsmc")
    assert {*trained.firms(stored["candidate"])["country"]} == {"Japan"}
    assert stored["basis"].str.contains("country=JP").all()
    with pytest.raises(InputError, match="earlier predictions are kept"):
        trained.predict(where="score>9")
    assert describe_predictions(trained.runs()).endswith("for candidates with country=JP.")

    with pytest.raises(InputError, match=r"'Nobody'.*either: No One\..*--skip-unknown"):
        trained.partners(["Nobody", "tsmc", "No One"])
    with pytest.raises(InputError, match="'Nobody'"):
        trained.partners("Nobody", skip_unknown=True)
    found = trained.partners(["Nobody", "tsmc"], k=1, skip_unknown=True)
    assert (found["firm"].tolist(), [*found.attrs["unmatched"]]) == (["tsmc"], ["Nobody"])


def test_decisions_are_listed_and_cleared(graph):
    graph.ingest(table("id,name", "a,Alder Paper Mills", "b,Birch", "c,Cedar"))
    graph.ingest(table("supplier,customer", "Alder Papr Mills,b"))
    (review,) = graph.reviews()["review"]
    graph.decide(review, accept=True)
    graph.decide_candidate("b", "c", "supplier", accept=False)
    graph.decide_candidate("b", "c", "competitor", accept=True)
    graph.decide_candidate("c", "b", "competitor", accept=None)
    listed = graph.decisions("Cedar")
    assert rows(listed[["name_a", "name_b", "accepted"]]) == [["Cedar", "Birch", False]]

    with pytest.raises(InputError, match="no decision 'x'"):
        graph.clear_decisions(review, "x")
    assert CliRunner().invoke(firmgraph, "decisions --clear").exit_code
    assert not CliRunner().invoke(firmgraph, "decisions --firm Cedar --clear --all").exit_code
    assert (graph.decisions()["review"].tolist(), graph.totals()["firms"]) == ([review], 3)
    assert graph.clear_decisions(review) == 1
    assert (graph.reviews()["review"].tolist(), graph.totals()["firms"]) == ([review], 4)
