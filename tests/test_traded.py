"""What a link keeps of its rows: products, source, note and other columns, and what uses them."""

from itertools import product

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SAMPLE, rows, table

from firmgraph import InputError
from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation
from firmgraph.graph import claims, products
from firmgraph.graph.timeline import unbroken_periods, value_on
from firmgraph.ingest.options import Options
from firmgraph.ingest.reading import read_sources
from firmgraph.ui.link_details import describe_link_details

SUPPLY = Kind.of(Relation.SUPPLY)


def records(*lines, **options):
    (parser,) = read_sources([table(*lines)], Options(**options)).parsers
    return list(parser.records(lambda *cause: pytest.fail(str(cause))))


def edge(*stated):
    return claims.edge_properties([{"import": "1", **claim} for claim in stated], SUPPLY)


def amounts(link, day="2024-06-01"):
    return {key: part.get("amount") for key, part in products.on_day(link, day).items()}


@pytest.mark.parametrize(
    "header", ["Product", "Item", "commodity", "Part Name", "Category", "產品"]
)
def test_the_usual_headers_are_products(header):
    (record,) = records(f"vendor,buyer,{header}", "a,b,Steel | glass|STEEL|n/a")
    assert record.fields == {"products": ["glass", "STEEL"]}


def test_a_column_may_be_named_like_one_of_our_properties():
    header = "supplier,customer,Source,imports,claims,read_from,details,category,product"
    (record,) = records(header, "a,b,sec,1,2,3,4: 5,Metals,Steel")
    assert record.fields == {
        "products": ["Steel"],
        "details": [
            *("category: Metals", "claims: 2", "details: 4: 5"),
            *("imports: 1", "read_from: 3", "source: sec"),
        ],
    }


def test_a_lists_columns_go_to_the_link_where_they_are_not_about_the_firm():
    lines = "vendor,category,invoice,city,note", "a,Steel,1,Oslo,x", "a,Steel,2,Oslo,"
    first, second = records(*lines, suppliers_of="Us")
    assert first.fields == {"products": ["Steel"], "details": ["invoice: 1", "note: x"]}
    assert second.fields["details"] == ["invoice: 2"]
    assert dict(first.ends[0].fields) == {"category": "Steel", "city": "Oslo", "note": "x"}


def test_each_product_has_its_own_amount_and_dates():
    steel, glass = {"products": ["steel"], "amount": 30}, {"products": ["glass"], "amount": 10}
    assert amounts(edge(steel, glass, {"amount": 60})) == {"steel": 30, "glass": 10}
    assert amounts(edge({"products": ["glass", "steel"], "amount": 8})) == {"steel": 4, "glass": 4}
    changed = edge(steel | {"end": "2020-12-31"}, glass | {"start": "2021-01-01"})
    assert changed["products"] == ["glass", "steel"]
    assert (amounts(changed, "2020-01-01"), amounts(changed)) == ({"steel": 30}, {"glass": 10})
    # A later total keeps the proportions, and a product that is renamed keeps its amount.
    for later in ({"amount": 80}, {"correction": {"amount": 80}}):
        assert amounts(edge(steel, glass, later | {"import": "2"})) == {"steel": 60, "glass": 20}
    renamed = {"import": "2", "correction": {"product": ["glass", "plate"]}}
    assert amounts(edge(steel, glass, renamed)) == {"plate": 30, "glass": 10}


STATED = st.fixed_dictionaries(
    {"import": st.sampled_from("123")},
    optional={
        "products": st.sampled_from([["a"], ["b"], ["a", "b"], ["c"]]),
        "details": st.sampled_from([["note: x"], ["note: y", "source: z"]]),
        "amount": st.sampled_from([0.0, 1.0, 7.0, -1.0]),
        "cost_share": st.sampled_from([0.1, 0.7]),
        "start": st.sampled_from(["2019-01-01", "2021-01-01"]),
        "end": st.just("2022-12-31"),
    },
)


@settings(max_examples=150, derandomize=True)
@given(st.lists(STATED, min_size=1, max_size=5))
def test_products_and_their_totals_survive_an_export(stated):
    stated.sort(key=lambda claim: claim["import"])
    link = edge(*stated)
    again = edge(*claims.as_rows(link, SUPPLY))
    assert unbroken_periods(again) == unbroken_periods(link)
    for name, day in product(("amount", "cost_share"), ("2020-01-01", "2024-01-01")):
        assert value_on(again, name, day)[0] == pytest.approx(value_on(link, name, day)[0])
    for name in ("products", "details"):
        everything = sorted({text for claim in stated for text in claim.get(name, ())})
        assert link.get(name, []) == again.get(name, []) == everything
    for day in ("2020-01-01", "2024-01-01"):
        assert amounts(again, day) == pytest.approx(amounts(link, day))


def test_details_last_through_corrections_and_an_export(graph, tmp_path):
    def described(a="Alder", b="Birch"):
        (link,) = graph.links(a, b).to_dict("records")
        assert pd.isna([link["source"], link["read_from"]]).all()
        return describe_link_details(link)

    ledger = table(
        "supplier,customer,product,amount,source,note",
        *("Alder,Birch,Steel,30,sec,=1+1", "Alder,Birch,glass,10,,", "Alder,Birch,steel,5,,a|b"),
        "Cedar,Birch,Wire,1,Call,",
    )
    assert rows(graph.ingest(ledger).files[["added", "updated"]]) == [[2, 2]]
    first = ["Products: glass; Steel", "Note: =1+1; a|b", "Source: sec"]
    assert described() == first
    later = graph.ingest(
        table("supplier,customer,item,Contract no", "Alder Ltd,Birch,Paint,7")
    ).files
    assert later["updated"].tolist() == [1]
    assert described() == ["Products: glass; Paint; Steel", "Contract no: 7", *first[1:]]
    split = graph.split("Alder", "Alder Ltd")
    assert (described(), described("Alder Ltd")) == (first, ["Product: Paint", "Contract no: 7"])
    graph.undo(split)
    graph.undo(later["import"][0])

    merge = graph.merge("Alder", "Cedar")
    assert described() == ["Products: glass; Steel; Wire", first[1], "Source: Call; sec"]
    graph.undo(merge)
    assert (described(), described("Cedar")) == (first, ["Product: Wire", "Source: Call"])

    changes = {"product": ["Steel"], "note": None, "detail_Buyer": "Ada"}
    edit = graph.edit_link("Alder", "Birch", **changes)
    assert described() == ["Product: Steel", "Buyer: Ada", "Source: sec"]
    assert graph.edit_link("Alder", "Birch", **changes) is None
    graph.undo(edit)

    for name in ("neighbourhood", "tier_suppliers"):
        assert graph.query(name, firm="Birch")["products"].tolist() == [
            ["glass", "Steel"],
            ["Wire"],
        ]
    step = graph.query("path", firm_a="Cedar", firm_b="Birch")
    assert rows(step[["products", "details"]]) == [[["Wire"], ["source: Call"]]]

    graph.export(tmp_path / "out")
    drawn = nx.read_graphml(tmp_path / "out/extras/graph.graphml").edges["Alder", "Birch"]
    assert (drawn["product"], drawn["detail_source"]) == ("glass|Steel", "sec")
    assert graph.ingest(tmp_path / "out").files["updated"].sum() == 0
    graph._store.write("MATCH (n) WHERE NOT n:FirmgraphSchema DETACH DELETE n")
    graph.ingest(tmp_path / "out")
    assert described() == first
    (stored,) = graph._store.read("MATCH ({id: 'Alder'})-[r:SUPPLIES]->() RETURN r {.*} AS r")
    assert (stored["r"]["amount"], amounts(stored["r"])) == (45, {"steel": 35, "glass": 10})


def test_a_tyre_maker_does_not_replace_a_brake_maker(graph):
    supply = pd.read_csv(SAMPLE / "supply.csv")
    graph.ingest(SAMPLE / "firms.csv", SAMPLE / "competitors.csv", supply.drop(columns="product"))
    tyres = {"michelin", "bridgestone", "goodyear"}
    assert not tyres & {*graph.alternatives("Bosch", 100)["candidate"]}
    assert {*graph.alternatives("Michelin")["candidate"].head(2)} == tyres - {"michelin"}
    with pytest.raises(InputError, match="No supply link has a product"):
        graph.alternatives("Bosch", product="tyres")

    graph.ingest(supply)
    assert not tyres & {*graph.alternatives("Bosch", 100)["candidate"]}
    brakes = graph.alternatives("Bosch", product="Braking  Systems")
    assert {*brakes["candidate"]} == {"zf", "hyundai-mobis"}
    assert brakes["reason"].str.contains("sells braking systems").all()
    assert brakes.attrs["warnings"] == [
        "Supply links from Bosch that have no product: 1 of 12.",
        "Competitors left out, as no link says what they sell: Magna.",
    ]
    with pytest.raises(InputError, match="the nearest are 'braking systems'"):
        graph.alternatives("Bosch", product="braking system")
    assert graph.products().set_index("product")["links"]["tyres"] == 21
    assert "tyres" in graph.query("competitors_suppliers", firm="Toyota")["products"].sum()


def test_exposure_keeps_its_first_tier_to_a_product(graph):
    def shares(firms, product, tiers=2, **options):
        found = graph.exposure(firms, tiers, product=product, **options)
        return rows(found[["name", "tier", "share", "basis"]].dropna())

    graph.ingest(
        table(
            "supplier,customer,product,amount,end",
            *("Alder,Car,brakes,30,", "Alder,Car,radios,50,", "Birch,Car,brakes,10,"),
            *("Cedar,Car,,10,", "Dale,Car,brakes,40,2020", "Mill,Alder,steel,,"),
            *("Alder,Bus,brakes|radios,20,", "Birch,Bus,brakes,30,", "Car,Fleet,cars,,"),
        )
    )
    assert shares("Car", "Brakes") == [
        ["Alder", 1, 0.75, "derived"],
        ["Birch", 1, 0.25, "derived"],
        ["Mill", 2, 0.75, "assumed"],
    ]
    assert shares("Car", "brakes", 1, as_of="2019")[0] == ["Dale", 1, 0.5, "derived"]
    assert shares("Bus", "brakes", 1)[0] == ["Birch", 1, 0.75, "assumed"]
    # Alder buys no brakes itself, and its steel is still behind Car's.
    assert ["Mill", 2, 0.375, "assumed"] in shares(["Car", "Alder"], "brakes")
    assert shares("Alder", "brakes", downstream=True) == [
        ["Car", 1, 0.3, "derived"],
        ["Bus", 1, 0.2, "assumed"],
        ["Fleet", 2, 0.3, "assumed"],
    ]
    for by in ("parent", "country"):
        found = graph.exposure(["Car", "Alder"], 1, by, product="brakes")
        assert found["share"].sum() == pytest.approx(1)
        assert "have no product: 1 of 4." in found.attrs["warnings"][-1]


def test_a_long_profile_in_any_script_is_compared(graph):
    profiles = {
        script: "".join(map(chr, range(first, first + letters))) * (1500 // letters)
        for script, first, letters in [("han", 0x4E00, 1500), ("hangul", 0xAC00, 1500)]
    } | {"rare": " ".join("".join(map(chr, range(i, i + 30))) for i in range(0x20000, 0x20600, 30))}
    firms = [[f"{name} {i}", text] for name, text in profiles.items() for i in (1, 2)]
    graph.ingest(pd.DataFrame(firms, columns=["id", "description"]), kind="firms")
    for name in profiles:
        assert graph.alternatives(f"{name} 1")["candidate"].tolist() == [f"{name} 2"]
