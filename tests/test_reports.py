"""Annual reports to descriptions and to links for review."""

import re

import pytest
from fpdf import FPDF
from llm_server import completion
from support import rows, run, table

from firmgraph import InputError
from firmgraph.names.placeholders import is_placeholder
from firmgraph.reports import summaries
from firmgraph.reports.documents import read_document
from firmgraph.reports.sentences import sentences

SUPPLIED = "We purchase our cathodes from Cedar Minerals Ltd. and from no one else."
SOLD = "Birch Coaches, Inc. accounted for 18% of revenue, and Customer A for 11%."
RIVAL = "We compete with Dogwood Power."
BUSINESS = "Alder makes lithium cells for electric buses in three plants. " * 4
LINES = [
    "ALDER CELLS, INC.",
    "(Exact name of registrant as specified in its charter)",
    "Item 1. Business 3",
    "Item 1A. Risk Factors 9",
    "ITEM 1. BUSINESS",
    BUSINESS.strip(),
    SUPPLIED,
    SOLD,
    "ITEM 1A. RISK FACTORS",
    "Our plants may flood.",
    RIVAL,
]
HTML = "".join(f"<div><span>{line[:5]}</span><b>{line[5:]}</b></div>" for line in LINES)
PAGE = f'<html><script>var a;</script><div style="display:none">0001 us-gaap</div>{HTML}</html>'


def reply(body, user):
    if "sentence" not in user[:12]:
        return completion("Alder makes lithium cells. It sells them to bus")
    return completion("5" if '"Dogwood Power"' in user else "I cannot tell.")


@pytest.fixture
def reading(graph, endpoint):
    endpoint.reply = reply
    graph.ingest(table("id,name", "0050,Alder Cells", "B-17,Birch Coaches"))
    return graph


def test_every_format_gives_the_same_sentences(write, tmp_path):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica")
    pdf.multi_cell(80, text="\n".join(LINES), align="L")
    pdf.output(tmp_path / "a.pdf")
    files = [
        write("a.txt", "\r\n".join(LINES), "utf-16"),
        write("a.htm", PAGE.replace("We compete", "We&nbsp;compete")),
        write("edgar.txt", f"<SEC-DOCUMENT><TEXT>{PAGE}</TEXT><html>An exhibit.</html>"),
        tmp_path / "a.pdf",
    ]
    for document in (read_document(file, None) for file in files):
        assert " ".join(document.text.split()) == " ".join(LINES)
        assert document.registrant == "ALDER CELLS, INC."
        assert list(sentences(document.business_section))[-2:] == [SUPPLIED, SOLD]


def test_a_report_describes_its_firm_and_its_links_wait_for_review(reading, endpoint, write):
    file = write("10k.html", PAGE)
    read = reading.read_reports(file)
    assert rows(read[["firm", "to_review"]]) == [["0050", 3]]
    assert reading.firm("0050")["description"].startswith("Alder makes lithium cells for electric")
    assert endpoint.requests == []
    assert reading.totals()["supply_links"] == 0
    asked = reading.reviews().sort_values(["kind", "firm_a"])
    assert rows(asked[["kind", "firm_a", "firm_b", "evidence"]]) == [
        ["competitor", "0050", "Dogwood Power", RIVAL],
        ["supply", "0050", "B-17", SOLD],
        ["supply", "Cedar Minerals Ltd.", "0050", SUPPLIED],
    ]
    rival, customer, supplier = asked["review"]
    assert run("review", customer, supplier, "--accept").returncode == 0
    reading.decide(rival, customer, accept=False, note="Ended")
    links = "MATCH (a)-[r:SUPPLIES]->(b) RETURN a.id, b.id, r.filing, r.read_from"
    assert rows(reading.query(links)) == [["Cedar Minerals Ltd.", "0050", "10k.html", "report"]]
    assert reading.read_reports(file)["to_review"][0] == 0
    assert reading.reviews().empty
    reading.undo(read["import"][0])
    assert "description" not in reading.firm("0050")


def test_a_language_model_may_summarise_and_judge_instead(reading, write):
    reading.read_reports(write("10k.html", PAGE), llm=True)
    assert reading.firm("0050")["description"] == "Alder makes lithium cells."
    asked = reading.reviews()[["kind", "firm_b", "confidence"]]
    assert rows(asked) == [["collaboration", "Dogwood Power", pytest.approx(0.7, abs=0.02)]]
    reading.undo(reading.imports()["import"].iloc[-1])
    assert reading.reviews().empty


@pytest.mark.parametrize(("cover", "cause"), [("FORM 10-K/A", "amendment"), ("", "no business")])
def test_a_report_without_a_business_section_keeps_the_profile(
    reading, write, caplog, cover, cause
):
    reading.edit("0050", description="Makes cells.")
    pay = "We pay each of our officers a salary and a bonus that follows the results. " * 4
    read = reading.read_reports(write("a.txt", "\n".join([cover, *LINES[:2], "Item 11. Pay", pay])))
    assert read["import"].isna().all()
    assert reading.firm("0050")["description"] == "Makes cells."
    assert cause in caplog.text


def test_all_of_a_long_report_is_read_in_prompts_that_fit(reading, endpoint, write):
    text = " ".join(f"It has plant number {i} on the coast." for i in range(3000))
    reading.read_reports(write("Alder Cells.txt", text), llm=True)
    prompts = [request["user"] for request in endpoint.about_firms()]
    assert len(set(re.findall(r"number \d+", "".join(prompts)))) == 3000
    assert max(map(len, prompts)) < 1.2 * summaries.PASSAGE_BYTES
    assert {r["body"]["max_tokens"] for r in endpoint.about_firms()} == {200}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.pdf", "not a PDF", "cannot be read as a PDF"),
        ("a.html", "<html><img src='scan.png'></html>", "almost no text"),
        ("a.docx", BUSINESS, "HTML, text or PDF"),
        ("a.txt", BUSINESS, "give --firm"),
    ],
)
def test_one_bad_report_stops_all_before_the_model_is_asked(
    reading, endpoint, write, name, text, cause
):
    with pytest.raises(InputError, match=cause):
        reading.read_reports(write("good.html", PAGE), write(name, text), llm=True)
    assert endpoint.requests == []


def test_placeholders_are_told_from_names():
    masks = "Not Reported|3 Customers|Customer A|Supplier #2|客户一|客戶1|第一名|供应商A|A公司|合计"
    assert all(map(is_placeholder, masks.split("|")))
    names = "Customers Bancorp|3M|TotalEnergies|Total SA|第一金控|大同公司|Supplier.io|Company 3D"
    assert not any(map(is_placeholder, names.split("|")))
