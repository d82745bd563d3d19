"""A fetch fills gaps, joins the firms that it matches, and can be taken back."""

from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import facts, table

from firmgraph.domain.findings import Findings, FoundFirm, FoundLink
from firmgraph.domain.mentions import Mention, Source, Use
from firmgraph.domain.relations import Relation
from firmgraph.graph import links, reviews
from firmgraph.graph.cypher import LAST_CHANGE
from firmgraph.ingest.clusters import firm_fields
from firmgraph.ingest.fetched import load_findings
from firmgraph.ingest.found_mentions import StoredMentions, found_mention
from firmgraph.ingest.matching import Resolution
from firmgraph.ingest.questions import match_questions
from firmgraph.ui.firm_card import firm_card

LEGAL = "Formosa Wafer Manufacturing Company Limited"
ISIN, OTHER_ISIN = "isin:TW0009990002", "isin:DE0009990002"
LEI = "lei:5493000000000000AB75"
PROFILE = {"country": "TW", "industry": "Chips"}
LISTED = FoundFirm(LEGAL, ("ticker:FWM", ISIN), fields=PROFILE)
SEC = FoundFirm("FORMOSA WAFER MANUFACTURING CO LTD", ("ticker:FWM", "cik:77"), (), {"sic": "1"})
GLEIF = FoundFirm(LEGAL, (LEI,), fields={"country": "Taiwan"})


def row(name="", id_="", identifiers=(), **fields):
    return Mention(Use.ROW, "", id_, name, identifiers, fields.get("country", "")), fields


def cell(text):
    return Mention(Use.LINK_END, text), {}


def found(source, firm, of=None):
    return found_mention(firm, source, Use.ROW, of and of[0])


def named(name, *aliases):
    return found_mention(FoundFirm(name, aliases=aliases), "sec", Use.LINK_END, None)


def corrected(use, of, **fields):
    return of[0]._replace(use=use, fetched_from=""), fields


def resolved(*imports):
    """The firms' properties by id, and the pairs to review. Each import is a list of mentions."""
    sources = [
        Source(str(place), place, place, firms=[""] * len(mentions))
        for place, mentions in enumerate(imports, 1)
    ]
    for source, mentions in zip(sources, imports, strict=True):
        source.mentions = [mention._replace(stated=tuple(fields)) for mention, fields in mentions]
    resolution = Resolution(sources)

    def fields_of(member):
        return imports[member.source.first_load - 1][member.position][1]

    firms = {id_: firm_fields(c, fields_of) for id_, c in resolution.clusters.items()}
    questions = match_questions(resolution, resolution.clusters)
    return firms, [(question.firm_a, question.firm_b) for question in questions]


def test_three_sources_and_any_of_the_users_words_give_one_firm():
    fetches = [found("listed", LISTED)], [found("sec", SEC)], [found("gleif", GLEIF)]
    for order in permutations(fetches):
        firms, _ = resolved(
            *order, [cell("FWM"), cell(ISIN[5:]), named("Formosa Wafer Manufacturing")]
        )
        ((id_, firm),) = firms.items()
        assert id_ == order[0][0][0].identifiers[0] != "ticker:FWM"
        assert firm["name"] == order[0][0][0].name
        assert {*firm["identifiers"]} == {ISIN, LEI, "cik:77", "ticker:FWM"}


def test_a_cell_names_a_fetched_firm_only_if_it_came_first():
    imports = [cell("Formosa Wafer Manufacturing")], [found("listed", LISTED)]
    assert [f["name"] for f in resolved(*imports)[0].values()] == ["Formosa Wafer Manufacturing"]
    assert resolved(*imports[::-1])[0][ISIN]["name"] == LEGAL


def test_a_later_table_gives_its_id_name_and_values():
    own = row("Formosa Wafer Manufacturing", "S1", industry="Foundry")
    firms, questions = resolved([found("listed", LISTED)], [own])
    assert (list(firms), questions) == (["S1"], [])
    firm = firms["S1"]
    assert (firm["name"], firm["aliases"]) == (own[0].name, [LEGAL])
    assert (firm["industry"], firm["country"]) == ("Foundry", "Taiwan")
    assert firm["field_sources"] == ["aliases: listed", "country: listed", "identifiers: listed"]


@pytest.mark.parametrize(
    ("own", "name"),
    [
        (cell("FWMC"), "FWMC"),
        (row("FWM"), "FWM"),
        (cell("FWM"), LEGAL),
        (cell("9990"), LEGAL),
        (cell(ISIN[5:]), LEGAL),
        (row(id_="S1"), LEGAL),
        (row(identifiers=("ticker:FWM",)), LEGAL),
    ],
)
def test_only_a_nameless_firm_takes_the_name(own, name):
    firms, _ = resolved([own], [found("listed", LISTED, own)])
    assert {id_: firm["name"] for id_, firm in firms.items()} == {own[0].label: name}


def test_the_first_source_keeps_a_field_and_renews_it():
    own = row("Elm")

    def fill(source, **fields):
        return [found(source, FoundFirm("Elm", fields=fields), own)]

    cleared = [corrected(Use.EDIT, own, city=None)]
    fetches = fill("a", x="1"), fill("b", x="2", y="2"), fill("a", x="3", y="3", city="Lima")
    firm = resolved([own], cleared, *fetches)[0]["Elm"]
    assert (firm["x"], firm["y"], firm["city"]) == (3, 2, None)
    assert firm["field_sources"] == ["x: a", "y: b"]


def test_an_identifier_that_conflicts_is_neither_added_nor_matched():
    own = row("Formosa", identifiers=("cik:5", OTHER_ISIN))
    fills = [found("listed", LISTED, own)], [found("sec", SEC, own)]
    firms, _ = resolved([own], *fills, [cell(ISIN[5:])])
    assert firms["cik:5"]["identifiers"] == ["cik:5", OTHER_ISIN, "ticker:FWM"]
    assert len(firms) == 2


def test_an_edited_list_keeps_out_only_what_it_dropped():
    own = row("Formosa")
    edit = [corrected(Use.EDIT, own, identifiers=["ticker:FWM"])]
    listed = [found("listed", LISTED, own)]
    firms, _ = resolved([own], listed, edit, listed, [found("sec", SEC, own)])
    assert firms["Formosa"]["identifiers"] == ["ticker:FWM", "cik:77"]


@pytest.mark.parametrize("rest", ["filled", "listed with it"])
def test_two_of_the_users_firms_with_one_identifier_are_a_question(rest):
    first = row("FWMC", "S1")
    second = row("Formosa Wfr Mfg", "S2", (ISIN,) * (rest != "filled"))
    fills = [found("listed", LISTED, own) for own in (first, second)[: 1 + (rest == "filled")]]
    firms, questions = resolved([first, second], fills)
    assert (sorted(firms), questions) == (["S1", "S2"], [("S2", "S1")])


def test_a_name_that_fits_several_fetched_firms_joins_none():
    namesakes = [("Alder AG", OTHER_ISIN), ("Alder Inc", ISIN)]
    listed = [found("listed", FoundFirm(name, (isin,))) for name, isin in namesakes]
    assert resolved([cell("Alder")], listed)[1] == [(OTHER_ISIN, "Alder"), (ISIN, "Alder")]
    # A fetch does not undo what the user's own files have settled.
    firms, questions = resolved([row("Alder AG", "S1")], [cell("Alder")], listed)
    assert (sorted(firms), questions) == (["S1", ISIN], [])


def test_only_an_identifier_joins_two_rows_of_one_fetch():
    rows = [("Alder AG", "ticker:ALD.F"), ("Alder AG", "cik:1"), ("Alder Holding", "cik:1")]
    firms, questions = resolved([found("sec", FoundFirm(name, (i,))) for name, i in rows])
    assert (sorted(firms), questions) == (["cik:1", "ticker:ALD.F"], [])


def test_a_later_fill_does_not_part_what_a_fetch_has_joined():
    imports = [found("listed", LISTED)], [cell("FWM")]
    sources = [
        Source(str(i), mentions=[pairs[0][0]], firms=[ISIN]) for i, pairs in enumerate(imports)
    ]
    pointer = StoredMentions(sources).pointer(ISIN, ISIN)
    firms, _ = resolved(*imports, [found("gleif", FoundFirm("臺灣晶圓", (LEI,)), [pointer])])
    assert list(firms) == [ISIN]
    assert LEI in firms[ISIN]["identifiers"]


def test_a_filing_names_firms_by_alias_or_ticker():
    listed = found("listed", FoundFirm("Applied Micro Dynamics Inc", ("ticker:AMDY", "cik:9")))
    firms, _ = resolved([row("FWMC")], [listed], [named("Formosa Wafer", "FWMC"), named("AMDY")])
    assert sorted(firms) == ["FWMC", "cik:9"]
    assert firms["FWMC"]["aliases"] == ["Formosa Wafer"]


def test_a_removed_firm_stays_removed_and_a_removed_duplicate_takes_no_other():
    own, duplicate = row("FWMC"), cell(LEGAL)
    fill = [found("listed", LISTED, own)]
    removal = [corrected(Use.REMOVAL, own)]
    assert resolved([own], fill, removal, [found("sec", SEC)])[0] == {}
    removal = [corrected(Use.REMOVAL, duplicate)]
    assert list(resolved([own], [duplicate], removal, fill)[0]) == ["FWMC"]


OWN = [row("FWMC"), row(LEGAL, "S1", industry="Foundry"), row("Elm", country="Peru")]
OWN += [cell("FWM"), cell(ISIN[5:]), cell("Elm AG")]
ELM = FoundFirm("Elm AG", (OTHER_ISIN,), fields={"country": "Germany"})


def fetches(source, *firms):
    mentions = st.builds(
        found, st.just(source), st.sampled_from(firms), st.sampled_from([None, *OWN])
    )
    return st.lists(mentions | st.just(named("Elm")), max_size=3, unique_by=lambda pair: pair[0])


own_lists = st.lists(st.sampled_from(OWN), max_size=4, unique_by=lambda pair: pair[0])


@settings(max_examples=40)
@given(own_lists, fetches("listed", LISTED, ELM), fetches("sec", SEC))
def test_the_order_of_files_and_fetches_does_not_matter(own, listed, sec):
    def firms(imports):
        return sorted(
            (sorted(firm["identifiers"] or ()), *(firm.get(f, "") for f in ("industry", "sic")))
            for firm in resolved(*imports)[0].values()
        )

    first, *others = map(firms, permutations([own, listed, sec]))
    assert all(other == first for other in others)


def fetch(graph, *firms, found_links=(), source="listed"):
    findings = Findings(source, list(firms), list(found_links))
    return load_findings(graph._store, findings, f"fetch {source}")


def counts(loaded):
    firms = loaded.firms_filled, loaded.firms_added, loaded.firms_unchanged
    return *firms, loaded.links_added, loaded.to_review


def with_id(firm, id_):
    return FoundFirm(firm.name, firm.identifiers, firm.aliases, firm.fields, id_)


def test_a_fetch_is_one_import_that_lives_with_the_users_list(graph, monkeypatch, tmp_path):
    own = table("name,sources,city", "FWMC,a fair,", "Elm,,Lima")
    graph.ingest(own, kind="firms")
    graph._store.write("MATCH (f:Firm {id: 'FWMC'}) SET f.industry = 'Chips', f.note = 'mine'")
    before = facts(graph, provenance=True)
    firm = with_id(FoundFirm(LEGAL, (ISIN,), (), PROFILE | {"note": "theirs"}), "FWMC")
    supplier, itself = FoundFirm("Quartz Gases"), FoundFirm(LEGAL)
    supply = [FoundLink(Relation.SUPPLY, end, firm, {}) for end in (supplier, itself, firm)]
    assert fetch(graph).import_id is None

    cut_off(monkeypatch, links, "write", lambda: fetch(graph, firm, found_links=supply))
    graph.undo(graph.imports()["import"].iloc[-1])
    assert facts(graph, provenance=True) == before

    loaded = fetch(graph, firm, found_links=supply)
    assert counts(loaded) == (1, 1, 0, 1, 0)
    assert loaded.ids == {firm: "FWMC", supplier: "Quartz Gases", itself: "FWMC"}
    assert graph.imports()["file"].iloc[-1] == "fetch listed"
    stored = graph.firm(ISIN[5:])
    assert (stored["note"], stored["sources"], stored["country"]) == ("mine", "a fair", "Taiwan")
    assert "aliases, country, identifiers from listed" in firm_card(graph, "FWMC")

    after, changed = facts(graph, provenance=True), graph._store.read(f"RETURN {LAST_CHANGE}")
    again = fetch(graph, firm, found_links=supply[::-1])
    assert (again.import_id, counts(again)) == (loaded.import_id, (0, 0, 2, 0, 0))
    assert facts(graph, provenance=True) == after
    idle = fetch(graph, FoundFirm("Elm", fields={"city": "Bonn"}, id="Elm"))
    assert not idle.has_changed
    assert graph._store.read(f"RETURN {LAST_CHANGE}") == changed
    graph.undo(idle.import_id)

    graph.export(tmp_path / "out")
    graph.undo(loaded.import_id)
    assert facts(graph, provenance=True) == before
    graph._store.write("MATCH (n) WHERE NOT n:FirmgraphSchema DETACH DELETE n")
    graph.ingest(tmp_path / "out" / "firms.csv")
    assert graph.firm("FWMC") | {"imports": 0} == {
        name: value for name, value in stored.items() if name != "field_sources"
    } | {"imports": 0}


def cut_off(monkeypatch, module, step, work):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(module, step, interrupt)
        with pytest.raises(KeyboardInterrupt):
            work()


def test_a_fill_follows_its_firm_and_goes_with_it(graph, monkeypatch):
    own = table("name", "FWMC", "Formosa Wfr Mfg")
    (list_id,) = graph.ingest(own, kind="firms").files["import"]
    rival = FoundLink(Relation.COMPETITOR, with_id(LISTED, "FWMC"), ELM, {})
    other = with_id(LISTED, "Formosa Wfr Mfg")
    cut_off(monkeypatch, reviews, "add_reviews", lambda: fetch(graph, other, found_links=[rival]))
    assert counts(fetch(graph, other, found_links=[rival])) == (0, 0, 3, 1, 1)
    graph.merge("Formosa Wfr Mfg", "FWMC")
    graph.ingest(table("id,name", "S1,Formosa Wfr Mfg"))
    (later_id,) = graph.imports()["import"].iloc[-1:]
    assert graph.firm(LEGAL)["id"] == "S1"
    graph.undo(later_id)
    merged = facts(graph)
    graph.undo(list_id)
    assert [key for key, _ in facts(graph)] == [OTHER_ISIN]
    graph.ingest(own, kind="firms")
    assert facts(graph) == merged
