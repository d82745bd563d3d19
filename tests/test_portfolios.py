"""Portfolios as people and funds write them, matched to firms in memory."""

import logging

import pandas as pd
import pytest
from openpyxl import Workbook
from streamlit.testing.v1 import AppTest

from firmgraph import InputError
from firmgraph.analysis.holdings import read_holdings
from firmgraph.analysis.portfolio import match_portfolio
from firmgraph.domain.firms import Firm
from firmgraph.graph import facts, neighbours
from firmgraph.names.directory import Directory

US = "United States"
FIRMS = [
    Firm("dunmore", "Dunmore Energy Inc", country=US, identifiers=("ticker:DMT",)),
    Firm("harrow", "Harrow Motors Inc", country=US, identifiers=("ticker:HRW",)),
    Firm("larch", "Larch Foods Inc", country=US, identifiers=("ticker:LRF", "cusip:999999998")),
    Firm("QLN", "Quillon Financial Inc", country=US),
    Firm("7", "Other Ltd"),
    Firm("medlar", "Medlar & Co", identifiers=("ticker:MDL",)),
]
NINE_TO_ONE = pytest.approx({"harrow": 0.9, "larch": 0.1}, abs=1e-3)
NOTICE = "This made-up notice says that the list may change at any time. " * 9


@pytest.fixture
def match(monkeypatch, write):
    """The portfolio of a CSV file with these lines."""
    directory = Directory(FIRMS)
    monkeypatch.setattr(facts, "read_directory", lambda _: directory)
    monkeypatch.setattr(neighbours, "firm_summaries", lambda _, ids: directory.firms.keys() & ids)
    return lambda *lines: match_portfolio(None, write("held.csv", "\n".join(lines) + "\n"))


def passed_over(portfolio):
    return {row["row"]: row["cause"] for row in portfolio.attrs()["passed_over"]}


@pytest.mark.parametrize(
    ("header", "foreign", "at_home"),
    [
        (
            "Ticker,Name,ISIN,Location",
            "DMT,DONAU MOBILTELEFON AG,DE000ZZ00017,Germany",
            "HRW,HARROW MOTORS INC,,United States",
        ),
        ("Ticker,Name", "DMT,DONAU MOBILTELEFON AG", "HRW,HARROW MOTORS INC"),
        ("Ticker,Country", "DMT,DE", "HRW,USA"),
        ("Ticker", "DMT GR", "HRW US"),
        ("Holding,Country", "QLN,GB", "harrow,US"),
        ("id,Name", "QLN,Quarry Lane plc", "harrow,Harrow Motors"),
    ],
)
def test_a_foreign_holding_is_not_the_us_firm_with_its_ticker(match, header, foreign, at_home):
    portfolio = match(f"{header},Weight (%)", f"{foreign},50", f"{at_home},50")
    assert (portfolio.weights, len(portfolio.unmatched)) == ({"harrow": 0.5}, 1)


@pytest.mark.parametrize(
    "title",
    [
        *("% of Net Assets", "Weight (%)", "% OF FUNDS*", "Percent of Assets", "Holding %"),
        *("PortfolioWeight", "% to NAV", "Market Value ($)", "MarketValue", "占净值比例", "Stake"),
    ],
)
def test_the_weight_column_is_found_and_named(match, title, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("firmgraph"), "propagate", True)
    caplog.set_level(logging.INFO, "firmgraph")
    portfolio = match(
        f"Ticker,Name,Shares,% Change,{title}",
        "HRW,Harrow Motors Inc,5,1,90",
        "LRF,Larch Foods Inc,7,2,10",
    )
    assert portfolio.weights == NINE_TO_ONE
    assert portfolio.attrs()["weight_column"] == title
    assert f"Weights are from the column {title!r}" in caplog.text


def test_namesakes_that_the_graph_cannot_tell_apart_are_pointed_out(match):
    portfolio = match("Ticker,Name,Location,Weight", "MDL,MEDLAR & CO,US,9", "MDL,MEDLAR,DE,1")
    assert "countries differ: MEDLAR & CO (US) and MEDLAR (DE)" in portfolio.warnings[0]


def test_equal_weights_are_never_silent(match):
    portfolio = match("Name,Shares", "Harrow Motors,500", "Larch Foods,20")
    assert portfolio.weights == {"harrow": 0.5, "larch": 0.5}
    assert portfolio.attrs()["weight_column"] is None
    assert "count equally" in portfolio.attrs()["weighting"]
    assert "Numbers not used: 'Shares'" in portfolio.warnings[0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f'"{NOTICE}"', "a title or note, with no weight"),
        ("Holdings change daily, may be lent, are not advice, and are not, as such, audited by us.",
         "a title or note, with no weight"),
        ("EUR,EUR CASH,Cash,-0.02", "cash or derivatives"),
        ("XLQ,LIQUIDITY AGENCY SHARES,Money Market,3", "cash or derivatives"),
        ("-,US DOLLAR,,3", "cash or derivatives"),
        ("ZZU9,ZZ 100 EMINI SEP 29,,3", "cash or derivatives"),
        ("EUR,EUR/USD,,", "a title or note, with no weight"),
        ("DMT,DUNMORE ENERGY,Equity,(3.5)", "a negative weight"),
        ("DMT,DUNMORE ENERGY,Equity,--", "no weight"),
        ("Total,,,100", "a total"),
        (",,,100", "a total"),
    ],
)  # fmt: skip
def test_what_is_no_firm_is_passed_over_and_reported(match, row, cause):
    portfolio = match(
        "Ticker,Name,Asset Class,Weight (%)",
        "HRW,HARROW MOTORS INC,Equity,90.02",
        "LRF,LARCH FOODS INC,Equity,10.00",
        row,
    )
    assert portfolio.weights == NINE_TO_ONE
    assert passed_over(portfolio) == {4: cause}
    assert portfolio.warnings[0].startswith(f"Passed over ({cause}): row 4 ")


@pytest.mark.parametrize(
    "row",
    [",Other", ",Unknown", "Other,", ",", "CSH,Cash Acorn Inc", "FUT,Future plc", "TTL,TOTAL"],
)
def test_an_unmatched_holding_keeps_its_weight(match, row):
    portfolio = match("Ticker,Name,Weight", "HRW,Harrow Motors,60", f"{row},40")
    assert (portfolio.weights, len(portfolio.unmatched)) == ({"harrow": 0.6}, 1)


def test_the_holdings_ticker_is_used_and_not_the_funds(match):
    portfolio = match(
        "Fund Ticker,Holding Ticker,Weight,Name",
        "ZZZZ,HRW ,90,Harrow Motor Vehicles Inc",
        "ZZZZ,LRF ,10,Larch Foods Inc",
    )
    assert portfolio.weights == NINE_TO_ONE


def test_sections_have_their_own_columns(match):
    portfolio = match(
        "Equity,as of 09/30/2029",
        ",HOLDINGS,TICKER,% OF FUNDS*,COUNTRY,MARKET VALUE*",
        ',Harrow Motors Inc,HRW,90%,US,"$9,000.00"',
        ",Dunmore Energy Inc,DMT,<0.01%,US,$0.10",
        "Fixed income,as of 09/30/2029",
        ",MARKET VALUE*,HOLDINGS,% OF FUNDS*",
        ',"$1,000.00",Larch Foods Inc,10%',
        "Short-term reserves,as of 09/30/2029",
        ",HOLDINGS,% OF FUNDS*,MARKET VALUE*",
        ",ZZLIQ,1%,$100.00",
    )
    expected = {"harrow": 0.9, "larch": 0.1, "dunmore": 0.00001}
    assert portfolio.weights == pytest.approx(expected, rel=1e-3)
    assert list(passed_over(portfolio)) == [5, 8, 10]


def test_a_workbook_with_the_funds_own_ticker_on_top(match, tmp_path):
    cells = [
        ["Ticker Symbol", "ZZZ"],
        ["Holdings:", "As of 10-May-2029"],
        ["Name", "Identifier", "Weight"],
        ["HARROW MOTORS INC", "-", 67.5],
        ["LRCH FDS CL A", "999999998", 7.5],
        [NOTICE],
    ]
    book = Workbook()
    for row in cells:
        book.active.append(row)
    book.save(tmp_path / "fund.xlsx")
    assert match_portfolio(None, tmp_path / "fund.xlsx").weights == NINE_TO_ONE


def test_plain_lists_and_decimal_commas(match):
    assert list(match("harrow", "LRF", "Dunmore Energy").weights) == ["harrow", "larch", "dunmore"]
    assert match("Harrow Motors,9", "larch,1").weights == NINE_TO_ONE
    assert match("Name;Gewichtung", "HRW;1,125%", "LRF;0,125%").weights == NINE_TO_ONE


def test_several_dates_in_one_file_are_pointed_out(match):
    portfolio = match("date,ticker,weight", "2029-01-02,HRW,100", "2029-01-03,HRW,100")
    assert "Holdings of 2 dates count as one portfolio" in portfolio.warnings[0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Larch Foods,", "'Larch Foods' has no weight"),
        ("Larch Foods,lots", "the weight 'lots' is no number"),
        ("Larch Foods,12,5", "it has 3 cells under 2 columns"),
    ],
)
def test_an_error_names_its_row(write, row, cause):
    with pytest.raises(InputError, match=f"held.csv, row 3: {cause}"):
        read_holdings(write("held.csv", f"Name,Weight\nHarrow Motors,90\n{row}\n"))


def test_an_error_in_a_mapping_names_its_firm():
    with pytest.raises(InputError, match="'Larch' has -1"):
        match_portfolio(None, {"Harrow": 2, "Larch": -1})


def test_the_explorer_shows_how_the_file_was_read_as_text(match):
    def page(table):
        from firmgraph.ui.screens.exposure_result import show_coverage

        show_coverage(table)

    portfolio = match("Name,Weight *net*", "Harrow Motors,90", "**Short**,-5")
    table = pd.DataFrame([{"holdings": 1, "share": 1, **portfolio.coverage(0, 0)}])
    table.attrs = portfolio.attrs()
    shown = AppTest.from_function(page, args=[table], default_timeout=60).run()
    assert r"Weight \*net\*" in shown.caption[1].value
    assert r"row 3 \'\*\*Short\*\*" in shown.warning[0].value


@pytest.mark.parametrize("column", ["Shares held", "shares_held"])
def test_the_weight_column_can_be_chosen(write, column):
    file = write("a.csv", "Name,Weight,Shares held\nAlder,60,1\nBirch,40,3\n")
    held = read_holdings(file, column)
    assert [holding.weight for holding in held.holdings] == [1, 3]
    assert held.weight_column == "Shares held"


@pytest.mark.parametrize(
    ("column", "cause"),
    [("Stake", "no column 'Stake', only Name, Weight, Sector"), ("Sector", "no numbers in")],
)
def test_a_chosen_column_must_hold_weights(write, column, cause):
    with pytest.raises(InputError, match=cause):
        read_holdings(write("a.csv", "Name,Weight,Sector\nAlder,60,Tools\n"), column)


def test_values_in_different_currencies_are_no_weights(match):
    held = "Harrow Motors,9,EUR", "Larch Foods,1,JPY"
    for lines in (["Name,Value,Currency", *held], ["Harrow Motors,€9", "Larch Foods,¥1"]):
        with pytest.raises(InputError, match="in different currencies"):
            match(*lines)
    for title in ("Value (USD)", "Weight"):
        assert match(f"Name,{title},Currency", *held).weights == NINE_TO_ONE


def test_the_title_of_a_plain_list_is_passed_over_and_reported(match):
    portfolio = match("My portfolio", "harrow", "larch")
    assert portfolio.weights == {"harrow": 0.5, "larch": 0.5}
    assert passed_over(portfolio) == {1: "a title above the list"}
