"""Small files that were once stored wrongly, loaded into a graph. Their reading is tested apart."""

import pytest
from support import ROOT, rows, table

CASES = ROOT / "tests" / "data" / "cases"


def case(number):
    (file,) = CASES.glob(f"{number}_*")
    return file


def test_a_shared_ticker_does_not_join_two_firms(graph):
    graph.ingest(CASES / "base_firms.csv")
    graph.ingest(case("02"))
    stored = graph.firm("Quillon Financial Inc")
    assert (stored["country"], stored["description"]) == ("United States", "Sells life insurance")
    asked = rows(graph.reviews()[["name_a", "name_b"]])
    assert asked == [["QUILLON PLC", "Quillon Financial Inc"]]


@pytest.mark.parametrize(
    ("number", "firms", "links"),
    [("06a", 2, 1), ("06b", 0, 0), ("07a", 10, 8), ("08c", 5, 6), ("09", 2, 0), ("12", 4, 0)],
)
def test_how_many_firms_a_file_has(graph, number, firms, links):
    graph.ingest(case(number))
    assert [graph.totals()[name] for name in ("firms", "supply_links")] == [firms, links]


def test_two_rows_of_one_pair_add_up(graph):
    graph.ingest(case("06e"))
    assert graph.links("Alder Bolts", "Juniper Vans")["amount"].tolist() == [915]


@pytest.mark.parametrize("step", [1, -1])
def test_links_attach_to_the_secs_names_in_either_order(graph, step):
    for file in [case("08a"), case("08b")][::step]:
        graph.ingest(file)
    query = "MATCH (a)-[:SUPPLIES]->() RETURN a.identifiers[0] AS cik ORDER BY cik"
    assert graph.query(query)["cik"].tolist() == [f"cik:990000{i}" for i in range(1, 5)]


def test_share_classes_are_one_firm_with_both_tickers(graph):
    assert graph.ingest(case("09")).rejected.empty
    firm = graph.firm("ZTC")
    assert (firm["industry"], firm["identifiers"][1:]) == (
        "Industrials",
        ["ticker:ZTA", "ticker:ZTC"],
    )
    assert firm["name"].startswith("Tansy Inc.")


def test_a_supplier_lists_country_goes_to_its_firms(graph):
    graph.ingest(case("17"), suppliers_of="Juniper Vans", columns={"name": "Factory Name"})
    by_country = graph.exposure("Juniper Vans", 1, "country")
    assert rows(by_country[["country", "share"]]) == [["Indonesia", 0.5], ["Vietnam", 0.5]]


def test_a_lone_letter_among_names_is_no_firm(graph):
    names = ("Alder Bolts,B", "Alder Bolts,Juniper Vans", "Cedar Pumps,Juniper Vans")
    assert graph.ingest(table("supplier,customer", *names)).rejected["row"].tolist() == [2]
    assert graph.ingest(table("supplier,customer", "A,B", "B,C")).rejected.empty


def test_a_sheet_that_is_not_loaded_is_in_the_report(graph, tmp_path):
    (tmp_path / "supply.csv").write_text("supplier,customer,colour\na,b,red\n")
    (tmp_path / "menu.csv").write_text("soup,fish\n1,2\n")
    loaded, skipped = graph.ingest(tmp_path).files["notes"]
    assert "colour" in loaded
    assert "soup, fish" in skipped
    assert graph.imports()["notes"].tolist() == [loaded]


@pytest.mark.parametrize("step", [1, -1])
def test_a_foreign_listing_is_not_the_sec_filer_with_its_ticker(graph, step):
    filers = table("name,ticker,cik", "Quillon & Co Inc,QLN,7", "Linden plc,LND,8", "Fern Inc,F,9")
    holdings = table("name,ticker,country", "QUILLON,QLN,Germany", "LINDEN PLC,LND,Ireland")
    for file in [filers, holdings][::step]:
        graph.ingest(file)
    assert (graph.totals()["firms"], len(graph.reviews())) == (4, 1)
    assert graph.ingest(table("supplier,customer", "Alder Bolts,F")).rejected.empty


def test_an_identifier_does_not_join_firms_that_differ_in_name_and_country(graph):
    for row in ("Alder Inc,US", "Tsuga Motor,Japan"):
        graph.ingest(table("name,country,isin", f"{row},US0378331005"))
    assert (graph.firm("Alder")["country"], len(graph.reviews())) == ("United States", 1)
