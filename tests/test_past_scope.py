"""What a result about the past covers, and what it says about that."""

from support import table


def test_a_past_date_says_that_columns_are_todays(graph):
    graph.ingest(table("id,risk", "a,high", "b,low"), table("supplier,customer", "a,b"))

    def warnings(**date):
        results = [
            graph.exposure("b", by="risk", **date),
            graph.alternatives("a", where="risk=low", **date),
            graph.exposure("b", by="parent", **date),
            graph.alternatives("a", **date),
        ]
        return [result.attrs["warnings"] for result in results]

    said = (
        "The links are those of 2020-12-31, but the values of risk are today's, because firms' "
        "columns have no history."
    )
    assert warnings(as_of="2020") == [[said], [said], [], []]
    assert warnings() == [[]] * 4
    assert "no history" in graph.brief("b", by="risk", as_of="2020")
