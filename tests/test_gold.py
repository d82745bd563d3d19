"""FirmCORe's gold files, and making gold: labels, translations, mining and votes."""

import json

import pandas as pd
import pytest
from llm_server import completion
from support import facts, rows, run, sample, table

from firmgraph.domain.firms import Firm
from firmgraph.gold.screening import exclusion_cause

GOLD = (
    "MATCH (a)-[r:ANNOTATED]->(b) "
    "RETURN a.id, b.id, r.opportunity, r.type, r.direction ORDER BY a.id, b.id"
)
VOTES = "firm_a,firm_b,voter,opportunity,strength,type,direction"
TYPES = {
    "supply": "供应与生产合作",
    "distribution": "营销与分销合作",
    "technology": "许可与技术转移合作",
    "rnd": "研发与共同开发合作",
    "capital": "资本与股权合作",
}


def authors_layout(labels, path, language):
    """Annotated pairs of the sample, as FirmCORe's authors lay theirs out."""
    template = {
        "zh": "公司名称：{name_zh}\n行业：{industry}\n主营业务：{description_zh}",
        "en": "Company Name: {name}\nIndustry: {industry}\nCore Business: {description}",
    }[language]
    profiles = {firm["id"]: template.format(**firm) for firm in sample("firms").to_dict("records")}
    columns = {
        "annotation_id": [f"ANN_{i:05}" for i in labels.index],
        "source_annotation_id": [f"{('HSAI', 'RNEG')[i % 2]}_{i:05}" for i in labels.index],
        "object_a_profile": labels["firm_a"].map(profiles),
        "object_b_profile": labels["firm_b"].map(profiles),
        "has_opportunity": labels["opportunity"].str.title(),
        "opportunity_score": labels["strength"].map({"weak": "1", "strong": "2"}),
        "cooperation_type": labels["type"].map(TYPES),
        "role_direction": labels["direction"].str.replace("2", "_to_").replace("", None),
        "confidence": "2",
        "decision_source": "majority",
        "vote_count": "2",
        "decided_at": "2026-06-20T10:00:00",
    }
    pd.DataFrame(columns).fillna("None").to_csv(path, index=False, encoding="utf-8-sig")
    return path


def test_the_authors_layout_ingests_scores_and_benchmarks_in_both_languages(graph, tmp_path):
    # Embedding every firm's profile would take long.
    labels = sample("annotations")
    busiest = [*labels[["firm_a", "firm_b"]].stack().value_counts().index[:90]]
    labels = labels[labels[["firm_a", "firm_b"]].isin(busiest).all(axis=1)]
    chinese, english = (authors_layout(labels, tmp_path / f"{n}.csv", n) for n in ("zh", "en"))
    assert graph.ingest(chinese).rejected.empty
    totals = graph.totals()
    assert totals["annotated_pairs"] == len(labels)
    assert totals["firms"] == len({*labels["firm_a"], *labels["firm_b"]})

    graph.train("typed")
    scored = graph.score(chinese, model="typed")
    assert (
        scored["name_a"].tolist()
        == labels["firm_a"].map(dict(rows(sample("firms")[["id", "name_zh"]]))).tolist()
    )
    metrics = set(graph.benchmark("collaboration", splits=1, keep_names=True)["metric"])
    assert {"stratum.strong.macro_f1", "stratum.random.macro_f1"} <= metrics

    graph.ingest(english)
    assert [graph.totals()[name] for name in ("firms", "annotated_pairs")] == [
        totals["firms"],
        len(labels),
    ]
    assert graph.firm("TSMC")["description_en"].startswith("Company Name: TSMC")
    before = facts(graph)
    graph.ingest(chinese, english)
    assert facts(graph) == before


def test_a_profile_never_overwrites_a_firm_of_the_same_name(graph):
    graph.ingest(table("id,name,description", "Alder,Alder,Makes paper"))
    header = "object_a_profile,object_b_profile,has_opportunity"
    report = graph.ingest(table(header, "Name: Alder,Name: Birch,No", "Name: Cedar,Sells ink,No"))
    assert rows(report.rejected[["row"]]) == [[3]]
    assert graph.firm("Alder")["description"] == "Makes paper"
    assert graph.totals()["firms"] == 3


def test_votes_become_gold_by_whole_label(graph):
    graph.ingest(table("id", *"abcdef"))
    graph.ingest(
        table(
            VOTES,
            *("a,b,v1,yes,strong,supply,A2B", "b,a,v2,yes,strong,supply,B2A"),
            *("a,c,v1,no,,,", "a,c,v2,yes,weak,rnd,A2B"),
            *("a,d,v1,yes,strong,supply,A2B", "a,d,v2,yes,strong,rnd,B2A"),
            *("a,e,v1,no,,,", "a,e,V1 ,no,,,"),
        )
    )
    first = facts(graph, provenance=True)
    assert rows(graph.query(GOLD)) == [["a", "b", True, "supply", "A2B"]]
    # Field by field, the three votes on a, d would have a majority.
    third = table(
        VOTES, "a,c,v3,no,,,", "a,d,v3,yes,strong,supply,B2A", "a,f,v3,yes,,,", "a,z,v3,no,,,"
    )
    report = graph.ingest(third)
    assert report.rejected["row"].tolist() == [4, 5]
    assert rows(graph.query(GOLD))[1:] == [["a", "c", False, None, None]]
    found = graph.gold.agreement().iloc[0]
    assert found[["pairs", "gold", "open", "tie_break", "unresolved"]].tolist() == [4, 2, 1, 0, 1]
    assert found[["tuple_agreement", "field_agreement"]].tolist() == pytest.approx([1 / 3, 6 / 12])
    assert graph.ingest(third).files["added"][0] == 0
    graph.undo(report.files["import"][0])
    assert facts(graph, provenance=True) == first


def test_mining_then_blind_ballots_then_gold(trained, write):
    assert trained.gold.mine(per_stratum=20)["pairs"].tolist() == [20] * 4
    query = (
        "MATCH (p:MinedPair) RETURN p.id AS id, p.firm_a AS a, p.firm_b AS b, "
        "p.stratum AS stratum, p.percentile AS percentile ORDER BY id"
    )
    mined = trained.query(query)
    percentiles = mined.groupby("stratum")["percentile"]
    assert percentiles.get_group("strong").min() >= 90
    assert percentiles.get_group("borderline").between(60, 75, inclusive="left").all()
    assert percentiles.get_group("random").isna().all()
    industry = dict(rows(sample("firms")[["id", "industry"]]))
    assert all(
        industry[a] == industry[b]
        for a, b in rows(mined.query("stratum == 'same_industry'")[["a", "b"]])
    )
    assert 0.3 < (mined["a"] < mined["b"]).mean() < 0.7

    trained._store.write("MATCH (p:MinedPair) DELETE p")
    trained.gold.mine(per_stratum=20)
    assert rows(trained.query(query)) == rows(mined)
    trained.gold.mine(per_stratum=5, seed=1)
    pairs = [frozenset(pair) for pair in rows(trained.query(query)[["a", "b"]])]
    known = {
        frozenset(pair[:2]) for name in ("annotations", "supply") for pair in rows(sample(name))
    }
    assert len(set(pairs) - known) == len(pairs) > 80

    printed = run("gold", "ballot", "v1", "--limit", "2", "--format", "csv").stdout
    assert not {"stratum", "percentile", "probability"} & set(printed.splitlines()[0].split(","))
    trained.ingest(write("ballot.csv", printed.replace(",v1,,,,,", ",v1,Yes,2,R&D,A2B,")))
    second = trained.gold.ballot("v2", limit=2).assign(opportunity=["yes", "no"])
    second.loc[0, ["strength", "type", "direction"]] = ["strong", "rnd", "A2B"]
    trained.ingest(second)
    assert not set(second["pair"]) & set(trained.gold.ballot("v1")["pair"])
    assert trained.gold.ballot("v3", limit=1)["pair"][0] == second["pair"][1]
    gold = trained.query(
        "MATCH (a)-[r:ANNOTATED {imports: ['votes']}]->(b) RETURN a.id, b.id, r.stratum"
    )
    assert rows(gold) == rows(
        trained.query(query).set_index("id").loc[[second["pair"][0]], ["a", "b", "stratum"]]
    )


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("It was founded in 1987, has 12,000 staff and sold 300 mm wafers in 2019-2024.", None),
        ("Write to sales@example.test.", "contact details"),
        ("联系13800000000", "contact details"),
        ("Call +44 20 7946 0000.", "contact details"),
        ("role_direction: A_to_B", "a label in its text"),
    ],
)
def test_screening(ending, cause):
    start = "Makes polished silicon wafers for logic and memory chip plants. "
    assert exclusion_cause(Firm("a", "Alder", profiles=(start + ending,))) == cause
    assert exclusion_cause(Firm("a", "Alder", profiles=("Trading.",))) == "a sparse profile"


def test_labels_are_extracted_only_where_lacking_and_credited(graph, endpoint):
    labels = {"supplies": ["Paper", "Card"], "demands": ["wood  pulp"]}
    endpoint.reply = lambda body, user: completion(
        json.dumps(labels) if "paper" in user else "Sorry."
    )
    graph.ingest(
        table("id,description,supplies", "a,Makes paper,", "b,Prints books,books", "c,Mixes ink,")
    )
    assert rows(graph.gold.extract()) == [
        ["a", "card|paper", "wood pulp", ""],
        ["c", "", "", "no labels in the reply"],
    ]
    assert (graph.firm("a")["supplies"], graph.firm("a")["labels_by"]) == ("card|paper", "scripted")
    assert "labels_by" not in graph.firm("c")


def test_each_field_is_translated_once_and_faults_are_flagged_not_stored(graph, endpoint):
    english = {
        "桤木纸业": "Alder Paper",
        "造纸": "Papermaking",
        "主营：纸板": "Business: card",
        "产品：纸箱": "Products: boxes",
        "桦树": "Birch 树",
    }
    endpoint.reply = lambda body, user: completion(english.get(user.strip('"'), ""))
    graph.ingest(
        table(
            "id,name,industry,description",
            "a,桤木纸业,造纸,主营：纸板\n产品：纸箱",
            "b,桦树,造纸,主营：纸板\n摘要：老厂",
            "c,Cedar,造纸,Makes ink",
        )
    )
    flags = graph.gold.translate().set_index("id")["flags"].to_dict()
    assert flags == {
        "a": "",
        "b": "name_en has Chinese left; description_en is missing or incomplete",
    }
    assert len(endpoint.about_firms()) == 6
    assert graph.firm("Alder Paper")["description_en"] == "Business: card\nProducts: boxes"
    assert "description_en" not in graph.firm("b")


def test_gold_that_contradicts_itself_the_other_way_round_is_rejected(graph):
    header = "firm_a,firm_b,opportunity,direction"
    report = graph.ingest(table(header, "a,b,yes,", "b,a,no,", "c,d,yes,A2B", "d,c,yes,B2A"))
    assert rows(report.rejected[["row"]]) == [[3]]
    assert graph.totals()["annotated_pairs"] == 3


def test_a_pair_has_no_gold_while_two_files_contradict_each_other(graph):
    header = "firm_a,firm_b,opportunity"
    yes, no = table(header, "a,b,yes"), table(header, "b,a,no")
    for file in (yes, no, yes):
        report = graph.ingest(file)
    assert "contradict each other" in report.rejected["cause"][0]
    assert rows(graph.query(GOLD)) == []
    (second_thought,) = graph.ingest(table(header, "a,b,no")).files["import"]
    assert [row[:3] for row in rows(graph.query(GOLD))] == [["a", "b", False], ["b", "a", False]]
    graph.undo(second_thought)
    assert rows(graph.query(GOLD)) == []


def test_gold_that_a_merge_makes_contradictory_is_set_aside(graph, tmp_path, caplog):
    gold = table("firm_a,firm_b,opportunity", "a,x,yes", "b,x,no", "a,y,no", "b,y,no")
    graph.ingest(gold)
    before = rows(graph.query(GOLD))
    merge = graph.merge("a", "b")
    assert "the labels of a and x" in graph.imports().set_index("import")["notes"][merge]
    assert graph.ingest(gold).rejected["row"].tolist() == [2, 3]
    assert [row[:3] for row in rows(graph.query(GOLD))] == [["a", "y", False]]
    graph.export(tmp_path / "out")
    assert "Gold labels left out" in caplog.text
    graph.undo(merge)
    assert rows(graph.query(GOLD)) == before


def test_votes_set_aside_a_files_label_for_the_reversed_pair(graph):
    gold = table("firm_a,firm_b,opportunity", "b,a,yes")
    graph.ingest(gold)
    (ballot,) = graph.ingest(table(VOTES, "a,b,v1,no,,,", "a,b,v2,no,,,")).files.to_dict("records")
    assert "the votes contradict each other" in ballot["notes"]
    assert [row[:3] for row in rows(graph.query(GOLD))] == [["a", "b", False]]
    assert len(graph.ingest(gold).rejected) == 1
    graph.undo(ballot["import"])
    assert [row[:3] for row in rows(graph.query(GOLD))] == [["b", "a", True]]


def test_a_vote_changed_and_changed_back_ends_as_it_began(graph):
    graph.ingest(table("id", "a", "b"), table(VOTES, "a,b,v1,no,,,"))
    for vote in ("no,,,", "yes,weak,rnd,A2B", "no,,,"):
        assert not graph.ingest(table(VOTES, f"a,b,v2,{vote}")).files["unchanged"].any()
    assert rows(graph.query(GOLD)) == [["a", "b", False, None, None]]
