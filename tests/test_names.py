"""Names, identifiers and countries, and what they prove. None of these needs a database."""

from itertools import permutations

import pytest

from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.ingest.near_names import near_name_pairs
from firmgraph.names.countries import country_name
from firmgraph.names.directory import Directory
from firmgraph.names.identifiers import conflict, is_valid, normalised
from firmgraph.names.keys import any_names_similar, without_legal_form
from firmgraph.names.matcher import match_firm
from firmgraph.names.placeholders import is_placeholder

US = "United States"
ISIN = "isin:US0378331005"
BRITISH_ISIN = "isin:GB00ZZ000015"
LEI = "lei:HWUPKR0MPOU8FGXBT394"


def firm(name, *identifiers, id="f", **fields):
    return Firm(id, name, identifiers=identifiers, **fields)


def match(firms, name, *identifiers, country="", **options):
    reference = FirmReference(name=name, identifiers=identifiers, fields=(("country", country),))
    found = match_firm(Directory(firms), reference, **options)
    return found.id, list(found.doubts)


MATCH, DOUBT, NEITHER = ("f", []), (None, ["f"]), (None, [])


@pytest.mark.parametrize(
    ("stored", "written", "same"),
    [
        ("Alder Manufacturing Co., Ltd.", "ALDER MFG COMPANY LIMITED", True),
        ("The Birch & Cedar Company", "birch and cedar", True),
        ("Crème Brûlée S.p.A.", "Ｃｒｅｍｅ Ｂｒｕｌｅｅ SpA", True),
        ("Søren Møller A/S", "Soren Moller AS", True),
        ("PT Elm Karya Tbk", "Elm Karya", True),
        ("Fir Group Limited", "Fir", True),
        ("Alder GmbH & Co. KG", "Alder", True),
        ("Alder Corporation & plc", "Alder", True),
        ("KR&T Inc", "KR & T", True),
        ("臺灣東華機械(股)公司", "台湾东华机械股份有限公司", True),
        ("NETTLE MATERIALS INC /DE", "Nettle Materials, Inc.", True),
        ("ROWAN WHOLESALE CORP /NEW", "Rowan Wholesale Corporation", True),
        ("ELM CORP/MN", "Elm Corp", True),
        ("ELM CORP \\PA\\", "Elm", True),
        ("ELM LTD/ADR/", "Elm", True),
        ("Tansy Inc. (Class A)", "Tansy Inc", True),
        ("TANSY INC CL B", "Tansy Inc", True),
        ("TANSY CLASS A INC", "Tansy Inc", True),
        ("TANSY INC-A", "Tansy Inc", True),
        ("TANSY SOLUTIONS-A", "Tansy Solutions", True),
        ("TANSY PLC SPONSORED ADR", "Tansy plc", True),
        ("Tansy, Inc. - Class A Common Stock", "Tansy Inc", True),
        ("Tansy - American Depositary Shares, each representing two shares", "Tansy", True),
        ("Tansy Medical REIT Inc.", "Tansy Medical REIT", True),
        ("株式会社ミズナラ", "ミズナラ", True),
        ("㈱水楢", "水楢株式会社", True),
        ("(주)느티", "느티", True),
        ("주식회사 느티", "느티㈜", True),
        ("ООО «Ольха»", "Ольха", True),
        ("Общество с ограниченной ответственностью «Ольха»", 'ООО "Ольха"', True),
        ("ООО «Ольха»", "ПАО «Ольха»", False),
        ("ELM CORP/MN", "ELM CORP /PA/", False),
        ("Alder/Birch", "Alder", False),
        ("Alder Common Stock Fund", "Alder", False),
        ("Alder Plant-A", "Alder Plant-B", False),
        ("Alder REIT", "Alder Ltd", False),
        ("Alder E&P Limited", "Alder Limited", False),
        ("Alder AG", "Alder Ltd", False),
        ("Alder Holdings Inc", "Alder Inc", False),
        ("Alder", "Alder UK", False),
        ("Alder Mills", "Alder Mils", False),
        ("Osprey Tech Inc", "Osprey Technologies Inc", False),
        ("KR&T Inc", "KRT Company", False),
        ("バルト", "ハルト", False),
        ("मीरा", "मोरी", False),
    ],
)
def test_spellings_of_a_name(stored, written, same):
    assert (Directory([Firm("1", stored)]).find(written) == "1") == same
    assert (Directory([Firm("1", written)]).find(stored) == "1") == same


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("Alder Group Limited", "Alder"),
        ("Birch & Co., Inc.", "Birch"),
        ("Cedar Works Co.,Ltd.", "Cedar Works"),
        ("Elm.com, Inc.", "Elm.com"),
        ("Fir (Thailand) Public Company Limited", "Fir (Thailand)"),
        ("Hazel's Aktiengesellschaft", "Hazel's"),
        ("臺灣東華機械股份有限公司", "臺灣東華機械"),
        ("Limited", "Limited"),
        ("Ivy Towers, Inc. (REIT)", "Ivy Towers"),
    ],
)
def test_a_name_as_prose_has_it(name, short):
    assert without_legal_form(name) == short


def test_an_id_needs_only_a_similar_name():
    assert any_names_similar(["Osprey Tech Inc"], ["Osprey Technologies SE"])
    assert any_names_similar(["Alder Holdings"], ["Alder Mills"])
    assert not any_names_similar(["Alder Mills"], ["Cedar Ink"])


def test_identifiers_are_checked():
    valid = [ISIN, LEI, "cusip:37833100", "cusip:03783310", "cusip:30303M10", "cusip:037833"]
    valid += ["cik:0000320193", "gvkey:1004.0", "ticker:BRK/B", "ticker:NAN", "ticker:0050"]
    assert [i for i in valid if not is_valid(normalised(i))] == []
    spoiled = ["cusip:9.90E+107", "cusip:0", "cusip:037833101", "isin:US0378331006", "cik:000"]
    spoiled += [LEI[:-1] + "5", "cik:none", "gvkey:0", "ticker:-", "ticker:0", "ticker:#N/A"]
    assert [i for i in spoiled if is_valid(normalised(i))] == []
    assert conflict(["cik:1"], ["cik:2"])
    assert not conflict(["cik:1"], ["cik:0"])


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        (US, "US|USA|U.S.|u.s.a.|United States of America|美国"),
        ("United Kingdom", "UK|GB|Great Britain"),
        ("South Korea", "Korea (South)|Korea, Republic of|KOR|韓國"),
        ("Taiwan", "TW|Taiwan, Province of China|臺灣"),
        ("Vietnam", "Viet Nam"),
        ("Russia", "Russian Federation"),
        ("Hong Kong", "HK|Hong Kong SAR China"),
        ("Germany", "DE|Deutschland"),
        ("NA", "NA"),
        ("Narnia", "Narnia"),
    ],
)
def test_a_country_has_one_name(name, spellings):
    assert {country_name(text) for text in [name, *spellings.split("|")]} == {name}


@pytest.mark.parametrize(
    ("stored", "written", "outcome"),
    [
        ("Dunmore Energy Inc", "DONAU MOBILTELEFON AG", NEITHER),
        ("HRW Energy Co", "Hanse Reederei AG", NEITHER),
        ("Harrow River Works Inc", "HRW Corp", DOUBT),
        ("Harrow Motors Inc", "哈罗汽车", DOUBT),
        ("Harrow Motors Inc", "HRW", DOUBT),
        ("Quillon Financial Inc", "QUILLON PLC", DOUBT),
        ("Marl & Co., Inc.", "Marl KGaA", DOUBT),
        ("Rand Capital Corp", "RANDALL HOLDING", DOUBT),
        ("Alder Health Inc", "Alder Recycling Inc", DOUBT),
        ("Alder Acquisition Corp II", "Alder Acquisition Corp III", DOUBT),
        ("Harrow Motors Inc", "Harrow Motor Vehicles Inc", MATCH),
        ("Harrow Laboratories International, Inc.", "HARROW LABORATORIES INTERNA", MATCH),
        ("Harrow Financial Services Inc", "HARROW FINL SVCS", MATCH),
        ("H.B. Harrow Company", "HARROW H B CO", MATCH),
        ("Harrow Networks, Inc.", "HARROW INC", MATCH),
        ("Harrow Motors Inc", "", MATCH),
        ("ticker:HRW", "Harrow Motors Inc", MATCH),
    ],
)
def test_a_ticker_needs_a_name_that_agrees(stored, written, outcome):
    assert match([firm(stored, "ticker:HRW")], written, "ticker:HRW") == outcome


@pytest.mark.parametrize("ticker", ["BRK-B", "BRK/B", "BRK B", "BRK/B US EQUITY", "NYSE:BRK.B"])
def test_spellings_of_a_ticker(ticker):
    assert match([firm("Bark Inc", "ticker:BRK.B")], "", f"ticker:{ticker}") == MATCH
    assert match([firm("Bark Inc", id="BRK.B")], "", f"ticker:{ticker}") == ("BRK.B", [])


@pytest.mark.parametrize("ticker", ["ticker:BRKB", "ticker:BRK.A", "ticker:BRK GR"])
def test_a_related_ticker_counts_only_with_the_name(ticker):
    firms = [firm("Bark Mills Inc", "ticker:BRK.B")]
    assert match(firms, "BARK MLS", ticker) == MATCH
    assert match(firms, "", ticker) == match(firms, "Cedar Ink", ticker) == NEITHER


def test_an_id_that_is_a_number_is_no_ticker():
    assert match([firm("Alder", id="1101")], "", "ticker:1101") == (None, ["1101"])


def test_a_country_that_disagrees_is_a_veto():
    firms = [firm("Quillon Financial Inc", "ticker:QLN", country=US)]
    assert match(firms, "QUILLON", "ticker:QLN", country="USA") == MATCH
    assert match(firms, "QUILLON", "ticker:QLN", country="Delaware, sort of") == MATCH
    assert match(firms, "QUILLON", "ticker:QLN", country="UK") == DOUBT
    assert match(firms, "QUILLON", "ticker:QLN", BRITISH_ISIN) == DOUBT
    assert match(firms, "", "ticker:QLN", country="UK") == DOUBT
    assert match(firms, "Quillon Financial Inc", country="UK") == DOUBT


def test_where_a_security_is_registered_need_not_be_where_the_firm_is():
    assert match([firm("Alder plc", country=US)], "ALDER PLC", BRITISH_ISIN) == MATCH
    assert match([firm("Alder KK", country="Japan")], "ALDER ADR", ISIN) == MATCH


def test_an_identifier_that_disagrees_is_a_veto():
    firms = [firm("First Alder Corp", "ticker:FAL", "cik:1", ISIN)]
    assert match(firms, "First Alder", "cik:2") == NEITHER
    assert match(firms, "First Alder", "cik:2", "ticker:FAL") == DOUBT
    assert match(firms, "First Alder", "cik:2", ISIN) == DOUBT
    assert match(firms, "First Alder", "cusip:594918104") == DOUBT
    assert match(firms, "First Alder", "ticker:FSTA") == DOUBT
    assert match(firms, "First Alder (Class C)", "ticker:FSTA") == MATCH
    assert match(firms, "First Alder", "ticker:FALB") == MATCH
    assert match(firms, "First Alder", "ticker:7203.T") == MATCH


@pytest.mark.parametrize("shared", ["cik:1", LEI, "cusip:037833100", "cusip:03783310"])
def test_a_strong_identifier_outlives_a_name(shared):
    firms = [firm("Alder Inc", "cik:1", LEI, ISIN, country=US)]
    assert match(firms, "Birch SE", shared) == MATCH
    assert match(firms, "Birch SE", shared, country="Germany") == (None, ["f"])


def test_a_cusips_issuer_needs_a_name_that_agrees():
    firms = [firm("Alder Mills Inc", ISIN)]
    assert match(firms, "ALDER MLS", "cusip:037833") == match(firms, "", "cusip:037833") == MATCH
    assert match(firms, "Birch Fund", "cusip:03783320") == DOUBT


@pytest.mark.parametrize("spoiled", ["cusip:9.90E+107", "cusip:0", "cik:0"])
def test_a_spoiled_identifier_joins_nothing(spoiled):
    spoiled = normalised(spoiled)
    assert match([firm("Alder Bolts Inc", spoiled)], "Beech Paints Inc", spoiled) == NEITHER


def test_aliases_count_in_both_directions_but_not_against_each_other():
    assert match([firm("Fern")], "Fern Motor Company", aliases=["Fern"]) == MATCH
    assert match([firm("Fern Motor Company", aliases=("Fern",))], "Fern") == MATCH
    assert match([firm("Fern Air", aliases=("Fern",))], "Fern Taps", aliases=["Fern"]) == DOUBT
    both = [firm("Fern Motor Company"), firm("Fern", id="g")]
    assert match(both, "Fern Motor Company", aliases=["Fern"]) == ("f", ["g"])


def test_a_short_alias_does_not_hide_a_legal_form():
    assert match([firm("Marl & Co", aliases=("Marl",))], "Marl KGaA") == NEITHER
    assert match([firm("Marl & Co")], "Marl KGaA", aliases=["Marl"]) == NEITHER
    listed = [firm("Marl & Co", "ticker:MRL", aliases=("Marl",))]
    assert match(listed, "Marl KGaA", "ticker:MRL") == DOUBT


def test_namesakes_are_told_apart_in_any_order():
    namesakes = [
        firm("Delta Inc", id="a", country=US),
        firm("Delta Ltd", id="b", country="Taiwan"),
        firm("Delta Corp", id="c", country="India"),
    ]
    for firms in permutations(namesakes):
        assert match(firms, "Delta") == (None, ["a", "b", "c"])
        assert match(firms, "DELTA LIMITED") == ("b", [])
        assert match(firms, "Delta Inc", country="TW") == ("b", ["a", "c"])
        assert match(firms, "Delta", is_excluded=lambda id_: id_ != "c") == ("c", [])


def test_a_removed_firm_is_not_found():
    directory = Directory([firm("Alder Mills", "ticker:ALD"), firm("Alder Mils", id="g")])
    reference = FirmReference(name="ALDER MILLS", identifiers=("ticker:ALD",))
    assert match_firm(directory, reference).id == "f"
    del directory.firms["f"]
    assert match_firm(directory, reference) == (None, "", {})
    assert list(near_name_pairs(directory, ["g"])) == []


@pytest.mark.parametrize(
    ("names", "is_near"),
    [
        ("Osprey Tech Inc|Osprey Technologies Inc", True),
        ("Osprey Tech Systems|Osprey Technology Systems", True),
        ("Osprey Finl Corp|Osprey Financial Corp", True),
        ("KR&T Inc|KRT Company", True),
        ("Alder Paper Mills|Alder Papr Mills", True),
        ("Alder AG|Alder Ltd", True),
        ("Fern|Fern Motor Company", True),
        ("ALDER RIVER LABORATORIES INTERNA|Alder River Laboratories International", True),
        ("Fern|Fern Motor Company|Fern Airways", False),
        ("Fern|Fernando Motors", False),
        ("Fern Inc|Fern Hospitality Trust", False),
        ("Birch Press 1|Birch Press 2", False),
        ("Birch Fund II|Birch Fund III", False),
        ("バルト|ハルト", False),
        ("मीरा|मोरी", False),
    ],
)
def test_near_names_are_found_from_either_side(names, is_near):
    names = names.split("|")
    directory = Directory(Firm(name, name) for name in names)
    assert list(near_name_pairs(directory, names)) == (list(permutations(names)) if is_near else [])


def test_regions_groups_and_masks_are_placeholders():
    texts = (
        "International|EMEA|Rest of World|United States|USA|U.S.|Asia-Pacific|Other Europe|Non-US"
        "|Europe, Middle East & Africa|U.S. and Canada|North America|Corporate and Other|美国|境外"
        "|1,240 Customers|4  Customers|6 Largest Customers|3 Dealers|5 Customers (Axles)"
        "|Top Ten Customers|2 Automotive Customers|Customer 001|Customer III|Largest customer"
        "|销售客户二|客户001|客户（三）|第一大客户|前五名供應商|供应商十一|华东地区"
    )
    assert [text for text in texts.split("|") if not is_placeholder(text)] == []


def test_firms_and_tickers_are_no_placeholders():
    texts = (
        "B|CAT|DE|US|UK|CAN|Total SE|Total Gabon|3M|Canada Goose|Air China|China Southern|Southern"
        "|International Paper|Five Star Distributors|84 Lumber|U.S. Bancorp|Bank of America|Island"
        "|Customers Bancorp|U.S. Government|中国石油|中华公司"
    )
    assert [text for text in texts.split("|") if is_placeholder(text)] == []
