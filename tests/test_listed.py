"""The `listed` source, on invented firms whose rows have the real data's kinds of error."""

import pytest
from listed_server import listing, serving_listings
from stdnum import isin

from firmgraph.domain.findings import Status
from firmgraph.domain.firms import Firm
from firmgraph.errors import InputError, SourceError
from firmgraph.names import ledger
from firmgraph.names.directory import Directory
from firmgraph.runtime.ports import free_port
from firmgraph.sources import listed
from firmgraph.sources.listed_download import Manifest, blob_hash

HOME_ISIN, ADR_ISIN = isin.from_natid("DE", "000VLD001"), isin.from_natid("US", "92000010")
VELDRAN = listing("VLD.DE", "Veldran Aktiengesellschaft", "Germany", "veldran.com", isin=HOME_ISIN)
ORVEX = listing("ORX", "Orvex", "United States", "orvex.com")
FOUNDRY = "Formosa Wafer Manufacturing Company Limited"
PUMPS = "Harrowgate Precision Instruments Incorporated"
EXCHANGES = {
    "GER": [
        VELDRAN,
        listing("KLM.DE", "Kolmbach AG", "Germany", "kolmbach.de", "Mid Cap", delisted="True"),
        # Another firm's whole profile, and another firm's address.
        ORVEX | {"symbol": "TRX.DE", "name": "Torvex SE"},
        ORVEX
        | {"symbol": "NRX.DE", "name": "Norvex AG", "summary": "Norvex AG is a German miller."},
        ORVEX | {"symbol": "PRX.DE", "name": "Porvex AG", "summary": "A German maker of tiles."},
        ORVEX | {"symbol": "BRX.DE", "name": "Borvex AG", "isin": HOME_ISIN},
    ],
    "BER": [
        {"symbol": "VLD.BE", "name": "VELDRAN AG  NA O.N.", "country": "United States"},
        {"symbol": "VLD1.BE", "name": "VELDRAN AG 19/29 MTN", "country": "Germany"},
        {"symbol": "EMPTY.BE"},
    ],
    "NYQ": [
        VELDRAN | {"symbol": "VLDN", "name": "Veldran AG Sponsored ADR", "isin": ADR_ISIN},
        ORVEX,
        listing("HPI-PA", PUMPS, "United States", "hpi.com"),
        listing("HPIN", PUMPS, "United States", "hpi.com"),
        listing("GF", "Gale Fund", "United States", summary="Gale Fund is a closed-ended fund."),
        listing("DLA", "Delta Lanterns, Inc.", "United States", "deltal.com", sector="Energy"),
        listing("UPK", "United Packing Co.", "United States", "upk.com", "Nano Cap"),
    ],
    "NSE": [
        # Its name and ISIN are the parent's.
        listing("VELD.NS", VELDRAN["name"], "India", "veldran.in", "Small Cap", isin=HOME_ISIN)
        | {"summary": "Veldran Limited sells valves in India."},
        listing("BRUK.NS", "Brukner Limited", "India", "brukner.in")
        | {"summary": "Brukner Limited sells horns. It is a subsidiary of Otto Brukner GmbH."},
    ],
    "TAI": [
        listing("9901.TW", FOUNDRY, "Taiwan", "fwmcorp.com", "Mega Cap"),
        listing("9902.TW", "Lung Hai Industry Co., Ltd.", "Taiwan", "wolfconn.com.tw")
        | {
            "summary": "Lung Hai Industry Co., Ltd. makes cables. The company was formerly known "
            "as Lung Hai Moulding Works Ltd. and changed its name in 1991."
        },
        listing("9903.TW", "Tessaro Optics Corp.", "Taiwan", "tso.com.tw"),
        listing("9904.TW", "Tessaro Foods Corp.", "Taiwan", "tsf.com.tw"),
        # The symbol has gone to another firm since the profile was written.
        listing("9905.TW", "Pelmar Paper Corp.", "Taiwan", "pelmar.com", "Mid Cap")
        | {"name": "Quillon Robotics Corp."},
    ],
}


@pytest.fixture
def server(tmp_path, monkeypatch):
    with serving_listings(EXCHANGES, tmp_path, monkeypatch) as server:
        yield server


@pytest.fixture(scope="module")
def look_up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listed")

    def look_up(name, **fields):
        with pytest.MonkeyPatch.context() as patch, serving_listings(EXCHANGES, folder, patch):
            findings = listed.find(Directory([Firm("v1", name, **fields)]))
        (lookup,) = findings.lookups
        assert [firm.id for firm in findings.firms] == ["v1"] * (lookup.status == Status.FOUND)
        return lookup, next(iter(findings.firms), None)

    return look_up


def added(**options):
    return {firm.name: firm for firm in listed.find(Directory([]), **options).firms}


def test_listings_become_firms_and_no_bad_cell_spreads(server):
    firms = added(everything=True)
    assert {name: (f.fields["country"], *f.identifiers) for name, f in firms.items()} == {
        VELDRAN["name"]: ("Germany", "ticker:VLD.DE", "ticker:VLDN", f"isin:{HOME_ISIN}"),
        "Veldran Limited": ("India", "ticker:VELD.NS"),
        "Brukner Limited": ("India", "ticker:BRUK.NS"),
        "Orvex": ("United States", "ticker:ORX"),
        "Porvex AG": ("Germany", "ticker:PRX.DE"),
        "Norvex AG": ("Germany", "ticker:NRX.DE"),
        PUMPS: ("United States", "ticker:HPIN"),
        "Delta Lanterns, Inc.": ("United States", "ticker:DLA"),
        "United Packing Co.": ("United States", "ticker:UPK"),
        FOUNDRY: ("Taiwan", "ticker:9901.TW"),
        "Lung Hai Industry Co., Ltd.": ("Taiwan", "ticker:9902.TW"),
        "Tessaro Optics Corp.": ("Taiwan", "ticker:9903.TW"),
        "Tessaro Foods Corp.": ("Taiwan", "ticker:9904.TW"),
    }
    assert not firms["Orvex"].aliases
    assert "website" not in firms["Norvex AG"].fields
    stored = Firm.from_fields({"id": "1", **firms["Orvex"].fields})
    assert (stored.industry, stored.region, stored.profiles) == (
        "Machinery",
        "OH",
        ("Orvex makes valves.",),
    )
    assert stored.sizes == (("market_cap", 4e10),)


def test_a_reused_symbol_does_not_join_two_firms(look_up):
    old, new = look_up("Pelmar Paper Corp")[1], look_up("Quillon Robotics Corp")[1]
    assert (old.identifiers, old.fields["website"]) == ((), "http://www.pelmar.com")
    assert (new.identifiers, dict(new.fields)) == (("ticker:9905.TW",), {"country": "Taiwan"})


@pytest.mark.parametrize(
    ("name", "fields", "meant"),
    [
        ("VELDRAN AG - 100234", {}, VELDRAN["name"]),
        ("Veldran", {}, VELDRAN["name"]),
        ("Veldran Intl", {}, VELDRAN["name"]),
        ("Veldran", {"country": "IN"}, "Veldran Limited"),
        ("Vendor 7", {"identifiers": (f"isin:{HOME_ISIN}",)}, VELDRAN["name"]),
        ("HPIN", {"identifiers": ("ticker:HPIN",), "aliases": ("",)}, PUMPS),
        ("FORMOSA WAFER MFG CO", {}, FOUNDRY),
        ("FWMC", {}, FOUNDRY),
        ("Harrowgate Prec. Instr. Inc", {}, PUMPS),
        (PUMPS.upper()[:30], {}, PUMPS),
        ("Harrowgate", {}, PUMPS),
        ("Wolfconn", {}, "Lung Hai Industry Co., Ltd."),
        ("Lung Hai Moulding Works", {}, "Lung Hai Industry Co., Ltd."),
        ("Brukner Ltd", {}, "Brukner Limited"),
        ("Kolmbach", {}, "Kolmbach AG"),
    ],
)
def test_a_ledger_name_is_found(look_up, name, fields, meant):
    lookup, firm = look_up(name, **fields)
    assert lookup.found_as == meant
    assert firm.name == meant


@pytest.mark.parametrize(
    ("name", "fields", "candidate"),
    [
        ("Tessaro", {}, "Tessaro Foods Corp. (9904.TW, Taiwan)"),
        ("Brukner", {}, "BRUK.NS"),
        ("Brukner GmbH", {}, "BRUK.NS"),
        ("Veldran Mexicana SA de CV", {}, "VLD.DE"),
        ("United Packing", {}, "UPK"),
        ("Wolfconn", {"country": "Mexico"}, "9902.TW"),
        ("Tessaro Optics Corp.", {"identifiers": ("ticker:1234.TW",)}, "9903.TW"),
    ],
)
def test_a_doubt_names_the_candidates(look_up, name, fields, candidate):
    lookup, _ = look_up(name, **fields)
    assert lookup.status == Status.AMBIGUOUS
    assert candidate in lookup.note


@pytest.mark.parametrize("name", ["Otto Brukner GmbH", "Delta Plastics", "Gale Fund", "?", "台灣"])
def test_an_unlisted_firm_is_not_found(look_up, name):
    assert look_up(name)[0].status == Status.NOT_FOUND


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("V10442 - Acme", "Acme"),
        ("Acme Corp #445 (USD)", "Acme Corp"),
        ("Acme - DO NOT USE", "Acme"),
        ("3M", "3M"),
        ("Studio 54", "Studio 54"),
        ("100234", "100234"),
    ],
)
def test_annotations_are_dropped(written, name):
    assert ledger.without_annotations(written) == name


def test_copied_rows_titles_and_small_firms_old_names(tmp_path, monkeypatch):
    steel = listing("000020.KS", "Hanbit Steel Corp.", "South Korea", "hanbit.com")
    cars = listing("000040.KS", "Daerim Cars Corp.", "South Korea", "daerim.com")
    tyres = "Compagnie Générale des Établissements Morvelin"
    renamed = "Ubex Inc. digs. It was formerly known as Quorlin Mining Corp. and changed its name."
    rows = [
        *(steel | {"symbol": symbol} for symbol in ("000010.KS", "000020.KS")),
        *(cars | {"symbol": symbol} for symbol in ("000040.KS", "000045.KS")),
        listing("MV.PA", tyres, "France"),
        listing("UBX.V", "Ubex Inc.", "Canada", "ubex.com", "Nano Cap", summary=renamed),
        listing("QZT", "QZT Industrial Direct Co., Inc.", "United States", "qd.com", "Small Cap"),
    ]
    expected = {
        "Hanbit Steel": (Status.FOUND, ()),
        "Daerim Cars": (Status.FOUND, ("ticker:000040.KS",)),
        "Morvelin": (Status.FOUND, ("ticker:MV.PA",)),
        "QZT Industrial Direct": (Status.FOUND, ("ticker:QZT",)),
        "Quorlin": (Status.NOT_FOUND, None),
        "Quorlin Mining": (Status.AMBIGUOUS, None),
    }
    with serving_listings({"NYQ": rows}, tmp_path, monkeypatch):
        findings = listed.find(Directory(Firm(name, name) for name in expected))
    given = {firm.id: firm.identifiers for firm in findings.firms}
    assert {x.firm: (x.status, given.get(x.firm)) for x in findings.lookups} == expected


def test_countries_and_industries_select_firms(server):
    assert set(added(countries=["印度"])) == {"Veldran Limited", "Brukner Limited"}
    assert set(added(countries=["USA", "de"], industries=["ENERGY"])) == {"Delta Lanterns, Inc."}
    with pytest.raises(InputError, match="nearest are 'Machinery'"):
        added(industries=["machines"])
    with pytest.raises(InputError, match="nearest are 'Taiwan'"):
        added(countries=["Tiawan"])


def test_a_refused_namesake_is_not_added_for_the_loader_to_join(server):
    graph = Directory([Firm("a", "Brukner"), Firm("b", "Veldran Ltd")])
    findings = listed.find(graph, countries=["India"])
    assert [(firm.id, firm.name) for firm in findings.firms] == [("b", "Veldran Limited")]


@pytest.mark.parametrize(
    ("reply", "message"),
    [("cut", "could not be downloaded"), (b"symbol\n", "expected hash"), (403, "answered 403")],
)
def test_a_bad_download_is_not_kept_and_the_rest_is(server, reply, message):
    whole, server.files["TAI"] = server.files["TAI"], reply
    with pytest.raises(SourceError, match=message):
        added(everything=True)
    assert not list(Manifest.shipped().folder.glob("TAI*"))
    server.files["TAI"], server.asked = whole, []
    assert FOUNDRY in added(everything=True)
    assert server.asked == ["TAI"]


def test_a_missing_file_is_named_and_asked_for_again(server, caplog):
    whole = server.files.pop("TAI")
    assert FOUNDRY not in added(everything=True)
    assert "listings of TAI," in caplog.text
    server.files["TAI"] = whole
    assert FOUNDRY in added(everything=True)


def test_a_mirror_with_no_file_is_an_error(server):
    server.files.clear()
    with pytest.raises(SourceError, match="none of"):
        added()


def test_the_cache_serves_offline_and_mends_itself(server, monkeypatch):
    firms = added(everything=True)
    monkeypatch.setenv("FIRMGRAPH_LISTED_URL", f"http://127.0.0.1:{free_port()}")
    (table,) = Manifest.shipped().folder.glob("*.parquet")
    table.write_bytes(table.read_bytes()[:100])
    assert added(everything=True) == firms
    (Manifest.shipped().folder / "TAI.csv").write_text("symbol\n")
    with pytest.raises(SourceError, match="check the network"):
        added()


def test_the_hash_is_gits():
    assert blob_hash(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"
