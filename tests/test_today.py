"""Today is the computer's own date, also in the hours when that is not the date in UTC."""

import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from support import table

from firmgraph.domain.relations import Relation
from firmgraph.graph import facts, predictions, runs


@pytest.fixture
def day():
    """Move to a time zone whose date differs from the server's, and give that date."""
    hours = 14 if datetime.now(UTC).hour >= 11 else -12
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", f"FAR{-hours:+}")
        time.tzset()
        yield str(datetime.now(timezone(timedelta(hours=hours))).date())
    time.tzset()


def test_a_link_of_one_day_holds_on_the_local_date(graph, day):
    graph.ingest(table("supplier,customer,start,end", f"b,a,{day},{day}"))
    graph.ingest(table("id", "c"))
    assert facts.read_links(graph._store, Relation.SUPPLY) == [("b", "a")]
    result = graph.exposure("a", predicted=True, as_of=day)
    assert result.attrs["predicted"]
    assert graph.exposure("a").attrs["as_of"] == day
    assert graph.changes(until=graph.imports()["import"][0]).attrs["until"] == day

    leads = table("firm_a,firm_b,answer", "b,a,yes", "c,a,yes").assign(probability=0.5)
    run = runs.RunInfo("ranker", Relation.SUPPLY, "", {})
    predictions.replace_candidates(graph._store, run, [leads], 2)
    assert list(graph.query("candidate_partners", firm="a")["candidate"]) == ["c"]
    assert sorted(graph.query("neighbourhood", firm="a")["status"]) == ["known", "predicted"]
    assert set(graph.lead_history()["made"]) == {day}
