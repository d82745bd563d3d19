"""Amounts in different currencies are neither added up nor compared."""

import pytest
from support import rows, table

from firmgraph.graph.periods import CORRECTION, link_properties

EUR = {"amount": 5, "currency": "EUR"}
USD = {"amount": 7, "currency": "USD"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([[EUR, USD]], {"currency": "EUR+USD"}),
        ([[USD, {"amount": 1, "currency": "$"}]], {"amount": 8, "currency": "USD"}),
        ([[EUR], [{"amount": 1}]], {"amount": 1}),
        ([[USD], [EUR, USD]], {"currency": "EUR+USD"}),
        ([[EUR, USD], [USD]], USD),
        ([[EUR], [{CORRECTION: {"amount": 1}}]], {"amount": 1, "currency": "EUR"}),
        ([[EUR, USD], [{CORRECTION: {"amount": 1}}]], {"amount": 1}),
    ],
)
def test_an_amount_and_its_currency_go_together(files, expected):
    claims = [row | {"import": str(i)} for i, file in enumerate(files) for row in file]
    assert link_properties(claims, ["amount"], ()) == expected


def test_the_report_and_exposure_say_where_currencies_differ(graph):
    header = "supplier,customer,start,end,amount,currency"
    spend = ["Alder,Hub,,,9,EUR", "Birch,Hub,,2019,1,EUR", "Cedar,Elm,,,1,EUR", "Cedar,Elm,,,1,USD"]
    report = graph.ingest(table(header, *spend), table(header, "Birch,Hub,2020,,1000,JPY"))
    notes = report.files["notes"][0]
    assert "different currencies: 1, such as the pair in row 4 (EUR+USD)" in notes
    assert "were added" not in notes
    assert rows(graph.links("Cedar", "Elm")[["amount", "currency"]]) == [[None, "EUR+USD"]]

    then, now = (graph.exposure("Hub", 1, as_of=day) for day in ("2019-06-01", "today"))
    assert (then["share"].tolist(), then.attrs["warnings"]) == ([0.9, 0.1], [])
    assert now["share"].tolist() == [0.5, 0.5]
    assert "Hub (EUR+JPY)" in now.attrs["warnings"][0]
