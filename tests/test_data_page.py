"""The Data page, in a real browser."""

import ast
import re
import threading

import pandas as pd
from browsing import choose, control, download, enter, expect, press, settle, upload, visit
from support import ROOT, rows, table

from firmgraph.ui import actions
from firmgraph.ui.advice import in_page_terms

COMMAND_LINE = re.compile(r"(?<![\w-])--[a-z]|`firmgraph [a-z]")
# Files whose options no user of the browser can meet: they start programs, hold CSS, or check
# arguments that the explorer never passes.
NOT_FOR_THE_BROWSER = (
    *(
        "cli/",
        "api/demo.py",
        "ui/launch.py",
        "pictures/offline.py",
        "ui/advice.py",
        "graph/server.py",
    ),
    *("ui/view_state.py", "domain/requests.py", "evaluation/collaboration/prediction_files.py"),
    "ui/access_token.py",
)
# It is put inside `firmgraph train`.
NOT_MESSAGES = {" --model X"}


def texts_in(node):
    """Every string in the code but docstrings, with X for each value in an f-string."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child)


def test_every_option_and_command_in_a_message_is_reworded():
    package = ROOT / "firmgraph"
    messages = {
        re.sub("(train|predict)X", r"\1 --model X", text)
        for file in package.rglob("*.py")
        if not file.relative_to(package).as_posix().startswith(NOT_FOR_THE_BROWSER)
        for text in texts_in(ast.parse(file.read_text(encoding="utf-8")))
        if COMMAND_LINE.search(text)
    }
    assert len(messages) > 20
    reworded = [in_page_terms(text, has_settings=True) for text in messages - NOT_MESSAGES]
    assert list(filter(COMMAND_LINE.search, reworded)) == []


def test_a_second_click_is_ignored_and_another_change_is_not(monkeypatch):
    started, done, may_end = [], [], threading.Event()
    monkeypatch.setattr(actions, "_session_actions", lambda: started)

    def click(value):
        actions.start("Saving Alder", lambda: may_end.wait() and done.append(value), value)

    for value in ("Chile", "Chile", "Peru"):
        click(value)
    may_end.set()
    for action in started:
        action.join()
        action.note_reported("data")
    click("Peru")
    started[-1].join()
    assert sorted(done) == ["Chile", "Peru"]
    monkeypatch.setattr(actions, "SECOND_CLICK_SECONDS", 0)
    click("Peru")
    started[-1].join()
    assert sorted(done) == ["Chile", "Peru", "Peru"]


def open_tab(page, app_url, tab):
    visit(page, app_url, "Data")
    press(page, "tab", tab)


def reports(page, text):
    expect(page.locator(".st-key-status")).to_contain_text(text)
    settle(page)


def confirm(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb).dblclick(delay=40)
    expect(page.get_by_role("dialog")).to_have_count(0)


def fill(page, label, text):
    page.get_by_label(label, exact=True).fill(text)


def supply(graph):
    return rows(graph.query("MATCH (a)-[:SUPPLIES]->(b) RETURN a.id, b.id ORDER BY a.id, b.id"))


def test_each_sheet_is_mapped_and_its_load_outlasts_the_page(page, graph, app_url, tmp_path):
    graph.ingest(table("id,name", "a,Alder Mills"))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        links = table("Wer,An wen,start", "Birch,Cedar,2020", "Elm,Fir,03/04/2020")
        links.to_excel(book, sheet_name="Links", index=False)
        spend = table("Wer,Wieviel", "Hazel,5", "Alder Mils,1")
        spend.to_excel(book, sheet_name="Spend", index=False)
        table("Read me", "By finance").to_excel(book, sheet_name="Notes", index=False)
    # Scrolling would close a list of choices.
    page.set_viewport_size({"width": 1400, "height": 2000})
    visit(page, app_url, "Data")
    upload(page, tmp_path / "book.xlsx")
    expect(page.get_by_role("combobox", name="Holds")).to_have_count(3)
    expect(page.get_by_role("alert")).to_contain_text("Say what it is under “Holds”")
    expect(control(page, "button", "Load")).to_be_disabled()
    choose(page, "Holds", "Supply")
    choose(page, "Supplier", "Wer")
    choose(page, "Customer", "An wen")
    expect(page.get_by_role("alert").first).to_contain_text("book.xlsx [Spend] will not be loaded")
    choose(page, "Holds", "One firm's suppliers", index=1)
    enter(page, "Whose list it is", "alder")
    choose(page, "Name", "Wer")
    press(page, "tab", "Review")
    press(page, "tab", "Load files")
    expect(page.get_by_text("2 of 3 tables would be loaded")).to_be_visible()

    # The lock holds the load up while the user goes elsewhere.
    with graph._store.lock("imports"):
        control(page, "button", "Load").dblclick(delay=40)
        press(page, "link", "Cypher")
        reports(page, "Loading book.xlsx")
        assert supply(graph) == []
    reports(page, "Loaded book.xlsx: 3 added, 1 rejected")
    assert supply(graph) == [["Alder Mils", "a"], ["Birch", "Cedar"], ["Hazel", "a"]]

    press(page, "link", "Data")
    press(page, "tab", "Imports")
    spend = page.locator("[class*=st-key-import-]").first
    expect(spend).to_contain_text(re.compile(r"list of Alder Mills \(a\).*1 to review"))
    spend.get_by_text("Left out of the same load: 1").click()
    expect(spend).to_contain_text("book.xlsx [Notes]: It has the columns Read me")
    page.get_by_text("Rejected rows: 1").click()
    rejected = pd.read_csv(download(page, "Download the rejected rows"))
    assert rejected["Wer"].tolist() == ["Elm"]
    assert rejected["rejected_because"][0].endswith("choose which under “Dates”")


def test_undo_takes_back_one_import_and_the_export_loads(page, graph, app_url, tmp_path):
    for link in ("Alder,Birch", "Cedar,Elm"):
        graph.ingest(table("supplier,customer", link))
    first, second = graph.imports()["import"]
    open_tab(page, app_url, "Export")
    export = download(page, "Download everything").replace(tmp_path / "firmgraph.zip")
    press(page, "tab", "Imports")
    press(page, "button", "Undo")
    expect(page.get_by_role("dialog")).to_contain_text(second)
    confirm(page, "Take it back")
    reports(page, f"Took back “DataFrame” (id {second})")
    assert graph.imports()["import"].tolist() == [first]
    press(page, "tab", "Load files")
    upload(page, export)
    press(page, "button", "Load")
    reports(page, "Loaded firmgraph.zip")
    assert supply(graph) == [["Alder", "Birch"], ["Cedar", "Elm"]]

    graph.remove_link("Alder", "Birch")
    graph.ingest(table("supplier,customer", "Alder,Birch"))
    press(page, "tab", "Imports")
    expect(page.locator(f".st-key-import-{first}")).to_contain_text(
        re.compile("1 added, 2 new firms.*The latest rejected 1 row.*Rejected rows: 1", re.S)
    )


def test_reviews(page, graph, app_url):
    firms = ["a,Alder Mills,Chile,Pulp", "b,Birchwood Paper,Peru,", "c,Cedarline Motors,Peru,"]
    graph.ingest(table("id,name,country,description", *firms))
    misspelt = ["Alder Mils,Elm", "Birchwod Paper,Elm", "Cedarlin Motors,Elm"]
    graph.ingest(table("supplier,customer", *misspelt))
    graph.decide_candidate("a", "b", "customer", accept=False)
    open_tab(page, app_url, "Review")
    new, listed = page.locator(".firm-card").nth(0), page.locator(".firm-card").nth(1)
    expect(new).to_contain_text("Customers: Elm")
    expect(listed).to_contain_text(re.compile("survives.*Id: a.*Chile.*Pulp"))
    place = page.get_by_role("button", name="Accept", exact=True).first.bounding_box()
    page.mouse.dblclick(place["x"] + 9, place["y"] + 9, delay=40)
    reports(page, "Accepted: Alder Mils is the same firm as Alder Mills")
    page.mouse.click(place["x"] + 9, place["y"] + 9)
    settle(page)
    assert len(graph.reviews()) == 2
    page.get_by_text("Select all 2").click()
    press(page, "button", "Reject selected")
    confirm(page, "Reject them")
    reports(page, "Rejected 2 reviews")
    press(page, "button", "Scan for duplicates")
    reports(page, "found 0 new pairs")

    press(page, "tab", "Past answers")
    press(page, "button", "Reject instead")
    confirm(page, "Reject it")
    reports(page, "Now rejected: Alder Mils")
    page.get_by_role("button", name="Accept instead").last.click()
    confirm(page, "Accept it")
    reports(page, "Now accepted: Alder Mills supplies Birchwood Paper")
    # The merge is undone, and the accepted candidate is no known link.
    assert supply(graph) == [link.split(",") for link in misspelt]

    graph.ingest(table("id,name", "d1,Delta Inc", "d2,Delta Ltd", "h,Hazel Motors"))
    graph.ingest(table("supplier,customer", "Delta,Elm", "Hazel Motor,Elm"))
    press(page, "tab", "Review")
    page.get_by_text("Select all 3").click()
    press(page, "button", "Accept selected")
    confirm(page, "Accept them")
    reports(page, "Hazel Motors. 2 reviews still wait")
    assert rows(graph.reviews()[["firm_a", "firm_b"]]) == [["Delta", "d1"], ["Delta", "d2"]]


def test_firms_by_hand(page, graph, app_url):
    graph.ingest(
        table("id,name,country", "h,Hazel Motors,Chile", "e,Elm Paper,Peru", "z,Hazelnut,")
    )
    open_tab(page, app_url, "By hand")
    enter(page, "The firm to change", "hazel")
    press(page, "button", "Save the firm")
    reports(page, "Nothing has changed")
    fill(page, "Country", "")
    fill(page, "Aliases, one a line", "HM\nHazelmobil")
    fill(page, "A new field", "Founded")
    fill(page, "Its value", "1911")
    control(page, "button", "Save the firm").click()
    reports(page, "Saved. Changed country, aliases, founded of Hazel Motors (h)")
    firm = graph.firm("h")
    assert (firm.get("country"), firm["founded"]) == (None, 1911)
    assert set(firm["aliases"]) == {"HM", "Hazelmobil"}

    press(page, "radio", "Add a firm")
    enter(page, "Name", "Hazel Motors Inc")
    reports(page, "is there already")
    fill(page, "Id", "e")
    enter(page, "Name", "Rowan Glass")
    reports(page, "A firm with the id 'e' is there already")
    enter(page, "Id", "")
    reports(page, "Added Rowan Glass")
    press(page, "radio", "Merge two firms")
    enter(page, "The firm to keep", "elm")
    enter(page, "The firm to merge into it", "rowan")
    press(page, "button", "Merge")
    confirm(page, "Merge them")
    reports(page, "Merged Rowan Glass into Elm Paper (e)")
    press(page, "radio", "Change a firm")
    enter(page, "The firm to change", "hazel")
    press(page, "button", "Remove the firm")
    confirm(page, "Remove it")
    reports(page, "Removed Hazel Motors (h)")
    assert rows(graph.query("MATCH (f:Firm) RETURN f.id ORDER BY f.id")) == [["e"], ["z"]]
    # The form has not moved on to Hazelnut.
    expect(control(page, "button", "Remove the firm")).to_have_count(0)
    graph.ingest(table("supplier,customer", "ELM PAPER LTD,Oak"))
    press(page, "radio", "Split a firm")
    enter(page, "The firm that is really two", "elm")
    choose(page, "What means another firm", "ELM PAPER LTD · DataFrame")
    press(page, "button", "Split")
    confirm(page, "Split them")
    reports(page, "Split ELM PAPER LTD from Elm Paper (e)")


def test_links_by_hand(page, graph, app_url):
    header = "supplier,customer,start,end,revenue_share"
    graph.ingest(table(header, "Alder,Birch,2010,2011,", "Alder,Birch,2015,2016,12.5%"))
    graph.edit_link("Birch", "Alder", "collaboration", type="rnd", direction="A2B")
    open_tab(page, app_url, "By hand")
    press(page, "radio", "Add or change a link")
    enter(page, "From", "alder")
    enter(page, "To", "birch")
    expect(page.get_by_label("Of the supplier's revenue, %")).to_have_value("12.5")
    expect(page.get_by_text("until 2011-12-31; since 2015-01-01")).to_be_visible()
    enter(page, "Since", "03/04/2018")
    reports(page, "Under “Since”, '03/04/2018' may be day first")
    fill(page, "Since", "2018")
    fill(page, "Until", "")
    fill(page, "Of the supplier's revenue, %", "")
    fill(page, "Of the customer's purchases, %", "0")
    fill(page, "Amount", "1.125")
    fill(page, "Currency", "eur")
    fill(page, "Product", "Steel | Glass")
    fill(page, "Note", "*sole* source")
    press(page, "button", "Save the link")
    reports(page, "Saved. Changed")
    link = graph.links("Alder", "Birch").iloc[0].drop("periods").dropna()
    assert link.to_dict() == {
        **{"firm_a": "Alder", "firm_b": "Birch"},
        **{"start": "2018-01-01", "cost_share": 0, "amount": 1.125, "currency": "EUR"},
        **{"products": ["Glass", "Steel"], "details": ["note: *sole* source"]},
    }
    expect(page.get_by_text("Note: *sole* source")).to_be_visible()
    press(page, "button", "Remove the link")
    confirm(page, "Remove it")
    reports(page, "Removed: Alder supplies Birch")
    assert supply(graph) == []
    choose(page, "Relation", "works with")
    enter(page, "Until", "2021")
    reports(page, "Saved. Changed end")
    partnerships = graph.links("Alder", "Birch", "collaboration")
    assert rows(partnerships[["firm_a", "type", "end"]]) == [["Birch", "rnd", "2021-12-31"]]
