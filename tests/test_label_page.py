"""The Label page, in a real browser."""

from browsing import choose, enter, expect, press, settle, visit
from support import rows, table, wait_until

from firmgraph.graph import votes

VOTE = "pair,voter,opportunity,strength,type,direction"
GOLD = "MATCH ()-[r:ANNOTATED]->(b) RETURN b.id, r.opportunity, r.direction ORDER BY b.id"


def test_a_blind_vote_is_for_the_pair_shown_and_can_be_corrected(page, graph, app_url):
    graph.ingest(table("id,name", "a,Alder", "b,Birch", "c,Cedar", "d,Dogwood"))
    mined = table("id,firm_a,firm_b", "p,a,b", "q,a,c", "r,a,d").assign(stratum="borderline")
    votes.add_mined_pairs(graph._store, mined.to_dict("records"))
    split = (f"{pair},{vote}" for pair in "qr" for vote in ("v1,no,,,", "v2,yes,weak,rnd,B2A"))
    graph.ingest(table(VOTE, *split))
    visit(page, app_url, "Label")
    enter(page, "Your name", "v3")
    page.get_by_text("Tie-breaks", exact=True).click()
    settle(page)
    # An earlier pair joins the queue in mid-vote.
    graph.ingest(table(VOTE, "p,v1,no,,,", "p,v2,yes,weak,rnd,B2A"))
    press(page, "radio", "No")
    expect(page.get_by_role("heading", name="B: Cedar")).to_be_visible()
    expect(page.get_by_test_id("stMetric")).to_have_count(0)
    expect(page.get_by_text("borderline")).to_have_count(0)
    press(page, "button", "Vote")
    expect(page.get_by_role("heading", name="B: Birch")).to_be_visible()
    expect(page.get_by_role("radio", name="Tie-breaks")).to_be_checked()
    wait_until(lambda: rows(graph.query(GOLD)) == [["c", False, None]])

    graph._store.write("MATCH (p:MinedPair {id: 'p'}) DETACH DELETE p")
    press(page, "radio", "No")
    expect(page.get_by_text("is no longer stored")).to_be_visible()
    graph.ingest(table(VOTE, "r,v3,no,,,"))
    press(page, "tab", "Your votes")
    choose(page, "2 votes", "Alder and Cedar")
    for answer in ("Yes", "Weak", "R&D", "B to A"):
        press(page, "radio", answer)
    press(page, "button", "Correct my vote")
    wait_until(lambda: rows(graph.query(GOLD)) == [["c", True, "B2A"], ["d", False, None]])
    assert "v3" not in page.url

    press(page, "tab", "Agreement")
    expect(page.get_by_test_id("stMetric")).to_have_count(0)
    press(page, "button", "Show the figures")
    expect(page.get_by_test_id("stMetric").first).to_contain_text("2 of 3")
