"""What a result about the past covers, and what it says about that."""

from support import rows, table


def test_a_past_date_says_that_columns_are_todays(graph):
    graph.ingest(
        table("id,name,risk", "a,Ash,high", "b,Bay,low"), table("supplier,customer", "a,b")
    )

    def warnings(**date):
        results = [
            graph.exposure("b", by="risk", **date),
            graph.alternatives("a", where="risk=low", **date),
            graph.exposure("b", **date),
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


def test_changes_have_the_owners_of_the_suppliers_that_are_reached(graph):
    stakes = [f"o,{firm},51%,2020,2020" for firm in "abcdx"]
    stakes += [f"o,{firm},49%,2021," for firm in "abcdx"]
    graph.ingest(
        table("supplier,customer", "b,a", "c,b", "d,c", "a,x"),
        table("owner,subsidiary,share,start,end", *stakes),
    )

    def moved(**options):
        return rows(graph.changes("a", since="2020-06-30", **options)[["tier", "firm_b"]])

    assert moved(relation="ownership") == moved() == [[1, "a"], [1, "b"], [2, "c"]]
    assert moved(downstream=True) == [[1, "a"], [1, "x"]]
    assert moved(relation="supply") == []
