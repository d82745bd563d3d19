import pytest
from support import facts, rows, table

import firmgraph


@pytest.fixture
def chain(graph):
    """ore → steel → parts → car and truck; tyres → truck; glass supplied car until 2020."""
    graph.ingest(
        table("id,name", "car,Car Works", "truck,Truck Works", "island,Island", "cn,台灣積體電路"),
        table(
            "supplier,customer,end",
            "ore,steel,",
            "steel,parts,",
            "steel,car,",
            "parts,car,",
            "parts,truck,",
            "tyres,truck,",
            "glass,car,2020",
            "car,ore,",
        ),
    )
    graph.ingest(table("firm_a,firm_b", "truck,car"), kind="competitors")
    return graph


def test_tiers_list_each_firm_once_at_its_nearest_and_leave_out_ended_links(chain):
    up = chain.query("tier_suppliers", firm="Car Works", tiers=5)
    assert rows(up[["supplier", "tier", "via"]]) == [
        ["parts", 1, "car"],
        ["steel", 1, "car"],
        ["ore", 2, "steel"],
    ]
    down = chain.query("tier_customers", firm="ore")
    assert rows(down[["customer", "tier"]]) == [["steel", 1], ["car", 2], ["parts", 2]]


def test_shared_and_lacking_suppliers(chain):
    shared = chain.query("shared_suppliers", firm_a="car", firm_b="truck")
    assert shared["supplier"].tolist() == ["parts"]
    lacking = chain.query("competitors_suppliers", firm="car")
    assert rows(lacking[["supplier", "competitors"]]) == [["tyres", ["Truck Works"]]]


def test_path(chain):
    steps = chain.query("path", firm_a="ore", firm_b="tyres")
    assert rows(steps[["firm", "link", "next_firm"]]) == [
        ["ore", "buys from", "car"],
        ["car", "competes with", "truck"],
        ["truck", "buys from", "tyres"],
    ]
    for unreachable in ("island", "glass", "ore"):
        assert chain.query("path", firm_a="ore", firm_b=unreachable).empty


def test_neighbourhood(chain):
    found = chain.query("neighbourhood", firm="car", limit=1)
    assert rows(found[["role", "neighbour", "status", "total"]]) == [
        ["competitor", "truck", "known", 1],
        ["customer", "ore", "known", 1],
        ["supplier", "parts", "known", 2],
    ]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("truck", "truck"),
        ("CAR WO", "car"),
        ("Islnd", "island"),
        ("積體", "cn"),
        ('car" OR (*:', "car"),
    ],
)
def test_search(chain, text, first):
    assert chain.search(text)["id"][0] == first


def test_mistakes_say_what_would_work(chain):
    with pytest.raises(firmgraph.QueryError, match="tier_suppliers"):
        chain.query("tiers")
    with pytest.raises(firmgraph.QueryError, match=r"firm=FIRM \[tiers=2\]"):
        chain.query("tier_suppliers", depth=2)
    with pytest.raises(firmgraph.InputError, match=r"nearest names are Truck Works \(truck\)"):
        chain.query("tier_suppliers", firm="Truk")
    with pytest.raises(firmgraph.QueryError, match="suppliers"):
        chain.query("candidate_partners", firm="car", role="suppliers")


def test_a_firms_name_stays_text(graph):
    name = "x'}) DETACH DELETE f // $id"
    graph.ingest(table("supplier,customer", f"{name},b"))
    assert graph.query("tier_customers", firm=name)["via"].tolist() == [name]


def test_only_reading_is_allowed(chain):
    before = facts(chain)
    for query in [
        "MATCH (f:Firm) DETACH DELETE f",
        "PROFILE MATCH (f:Firm) DETACH DELETE f",
        "MATCH (f:Firm) \\u0053ET f.name = 'x'",
        "RETURN 1; CREATE (:Firm)",
        "DROP CONSTRAINT firmgraph_firm",
        "LOAD CSV FROM 'file:///none.csv' AS line RETURN line",
        "CALL () { \\u004cOAD CSV FROM 'file:///none.csv' AS line RETURN line } RETURN line",
        "PROFILE LOAD CSV FROM 'file:///none.csv' AS line RETURN line",
        "SHOW USERS",
        "SHOW SETTINGS",
        "TERMINATE TRANSACTIONS 'neo4j-transaction-0'",
        "CALL dbms.listConfig()",
    ]:
        with pytest.raises(firmgraph.QueryError, match=r"Only |not among|refused the query"):
            chain.query(query)
    assert facts(chain) == before
    assert ["Firm"] in rows(chain.query("CALL db.labels()"))


def test_time_and_rows_are_bounded(graph):
    assert len(graph.query("UNWIND range(1, 5) AS n RETURN n", max_rows=5)) == 5
    with pytest.raises(firmgraph.QueryError, match="more than 5 rows"):
        graph.query("UNWIND range(1, 1000000000) AS n RETURN n", max_rows=5)
    slow = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a % b)"
    with pytest.raises(firmgraph.QueryError, match=r"more than 0\.2 s"):
        graph.query(slow, timeout=0.2)
