"""The reranker over a first stage of known quality, with language models of known quality."""

import json
import logging
import re
import zlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llm_server import completion
from scipy.special import logit
from support import rows, table

import firmgraph
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Relation, Role
from firmgraph.domain.requests import Benchmark
from firmgraph.evaluation import metrics
from firmgraph.evaluation.plan import make_plan
from firmgraph.evaluation.reranking import RerankerBenchmark
from firmgraph.models import saved
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.scorer import FittedModel, TwoStageScorer, shortlist_size
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.reranker import weighting
from firmgraph.models.reranker.model import Reranker
from firmgraph.models.reranker.prompts import Candidate, list_prompt, parse_reply

SUPPLY, SIZE = Relation.SUPPLY, 300
RNG = np.random.default_rng(0)
CHANCES = np.minimum(np.exp(RNG.normal(-6, 1.5, (SIZE, SIZE))), 0.5) * (1 - np.eye(SIZE))
LINKED = RNG.random((SIZE, SIZE)) < CHANCES
FIRMS = [Firm(f"{i:03}", f"Alder {i}", profiles=(f"Makes part {i}.",)) for i in range(SIZE)]
GRAPH = Snapshot(FIRMS, {SUPPLY: np.argwhere(LINKED), Relation.COMPETITOR: np.zeros((0, 2), int)})
NEW = np.arange(SIZE // 2)


class TrueChances(TwoStageScorer):
    """A first stage that is exactly calibrated: it knows the chances that links were drawn by."""

    name = "ranker"
    log_odds = logit(np.maximum(CHANCES, 1e-9)).astype(np.float32)

    @classmethod
    def train(cls, relation, snapshot, similarity):
        return FittedModel(relation, Calibration(2, -1), metadata={"trained_on": snapshot})

    def shortlist(self, firms, role, k):
        log_odds = (self.log_odds.T if role.candidate_first else self.log_odds)[firms]
        return self.snapshot.top_candidates(firms, role, (log_odds + 1) / 2, shortlist_size(k))

    def scores(self, pairs):
        return (self.log_odds[*pairs.T] + 1) / 2

    def reasons(self, pairs):
        return (f"evidence of {a} and {b}" for a, b in pairs.tolist())


def first_stage(snapshot):
    return TrueChances(TrueChances.train(SUPPLY, snapshot, None), snapshot, None)


class Scripted:
    """A language model whose `choose` gets which candidates are links, and gives their indices."""

    name = "scripted"

    def __init__(self, choose):
        self.choose = choose
        self.prompts = []

    def generate(self, system, prompts, max_tokens):
        self.prompts += prompts
        return list(map(self.reply, prompts))

    def reply(self, prompt):
        firm, *candidates = map(int, re.findall(r"Makes part (\d+)", prompt))
        is_link = (LINKED.T if "be suppliers" in prompt else LINKED)[firm, candidates]
        best = self.choose(is_link, np.random.default_rng(zlib.crc32(prompt.encode())))
        return best if isinstance(best, str) else reply_of(np.add(best, 1).tolist())


def reply_of(best):
    return json.dumps({"best": best, "reasons": {n: f"Number {n}; it fits" for n in best}})


def oracle(is_link, rng):
    return np.flatnonzero(is_link)


def fallible(is_link, rng):
    return np.argsort(-2 * is_link + rng.normal(size=30) + np.arange(30) / 15)[:10]


USELESS = {
    "random": lambda is_link, rng: rng.permutation(30)[:10],
    "hostile": lambda is_link, rng: np.flatnonzero(~is_link)[:10],
    "echo": lambda is_link, rng: np.arange(10),
    "prose": lambda is_link, rng: "They all look fine.",
}


@pytest.fixture(scope="module")
def hidden():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(weighting, "Ranker", TrueChances)
        return weighting.hidden_lists(SUPPLY, GRAPH, None)


def reranker_of(choose, hidden):
    llm = Scripted(choose)
    fitted = Reranker.fit(SUPPLY, hidden, llm)
    llm.prompts.clear()
    return Reranker(fitted, first_stage(GRAPH.without_links_of(NEW)), llm)


def found(scorer, k):
    top = scorer.top_k(NEW, Role.CUSTOMER, k)
    return LINKED[top.firms, top.candidates].sum(), scorer.probabilities(top.scores).sum()


def test_an_oracle_finds_all_that_is_listed_in_one_request_a_list(hidden):
    reranker = reranker_of(oracle, hidden)
    assert found(reranker, 10)[0] == found(reranker.first, 30)[0] > found(reranker.first, 10)[0]
    assert found(reranker, 30) == pytest.approx(found(reranker.first, 30), rel=0.002)
    assert len(reranker.llm.prompts) == len(NEW)
    assert "reranked by scripted at weight" in reranker.basis


def test_a_fallible_model_finds_more_and_its_probabilities_rise_to_match(hidden):
    reranker = reranker_of(fallible, hidden)
    (links, expected), (before, _) = found(reranker, 3), found(reranker.first, 3)
    assert links > 1.5 * before
    assert expected == pytest.approx(links, rel=0.2)
    longer = reranker.top_k(NEW[:1], Role.CUSTOMER, 50).candidates
    assert longer[:10].tolist() == reranker.top_k(NEW[:1], Role.CUSTOMER, 10).candidates.tolist()
    assert longer[30:].tolist() == reranker.first.top_k(NEW[:1], Role.CUSTOMER, 50)[1][30:].tolist()


def test_a_good_models_probabilities_pass_the_rankers_cap_only_where_it_was_read(monkeypatch):
    capped = FittedModel(SUPPLY, Calibration(2, -1, base_rate=0.01, ceiling=0.1))
    monkeypatch.setattr(TrueChances, "train", lambda *_: capped)
    monkeypatch.setattr(weighting, "Ranker", TrueChances)
    reranker = reranker_of(fallible, weighting.hidden_lists(SUPPLY, GRAPH, None))

    def leads(firms):
        top = reranker.top_k(firms, Role.CUSTOMER, 3)
        pairs = np.column_stack([top.firms, top.candidates])
        return reranker.predictions(pairs, top.scores).assign(is_link=LINKED[*pairs.T])

    read = leads(NEW[:100])
    assert read["is_link"].mean() > 0.2
    assert read["probability"].mean() == pytest.approx(read["is_link"].mean(), rel=0.25)
    assert read["basis"].str.contains("reranked by scripted").all()
    reranker.llm.choose = USELESS["prose"]
    unread = leads(NEW[100:])
    assert unread["probability"].max() == 0.1
    assert set(unread["basis"]) == {"links and text; not reranked"}


def test_a_model_that_has_stopped_making_sense_is_asked_twenty_lists(hidden):
    reranker = reranker_of(oracle, hidden)
    reranker.llm.choose = USELESS["prose"]
    with pytest.raises(firmgraph.ModelError, match="None of the first 20 replies"):
        reranker.top_k(NEW, Role.CUSTOMER, 10)
    assert len(reranker.llm.prompts) == 20


@pytest.mark.parametrize("kind", USELESS)
def test_a_useless_model_changes_nothing_is_not_asked_again_and_says_so(hidden, kind):
    reranker = reranker_of(USELESS[kind], hidden)
    np.testing.assert_array_equal(
        reranker.top_k(NEW, Role.CUSTOMER, 10), reranker.first.top_k(NEW, Role.CUSTOMER, 10)
    )
    assert not reranker.llm.prompts
    if kind == "prose":
        cause, counts = "none of its replies was usable", [20, 20]
    else:
        cause, counts = "it did not clearly help", [len(hidden), 0]
    assert f"weight 0 ({cause}" in reranker.basis
    assert [reranker.fitted.metadata[key] for key in ("lists", "invalid_replies")] == counts


def test_an_unusable_reply_leaves_its_list_and_is_counted(hidden, caplog):
    reranker = reranker_of(oracle, hidden)
    reranker.llm.choose = lambda is_link, rng: reply_of([0, 31, "Birch"])
    np.testing.assert_array_equal(
        reranker.top_k(NEW[:3], Role.SUPPLIER, 40), reranker.first.top_k(NEW[:3], Role.SUPPLIER, 40)
    )
    assert reranker.invalid_replies == 3
    assert "order: 3 of 3" in caplog.text


def test_the_weight_is_fitted_on_links_that_neither_stage_saw(monkeypatch):
    trained_on = []

    class Watched(TrueChances):
        def shortlist(self, firms, role, k):
            assert self.fitted.metadata["trained_on"] is self.snapshot
            trained_on.append(self.snapshot)
            return super().shortlist(firms, role, k)

    monkeypatch.setattr(weighting, "Ranker", Watched)
    for listed, is_link in weighting.hidden_lists(SUPPLY, GRAPH, None):
        known = json.loads(listed.prompt.splitlines()[0][6:]).get(f"known {listed.role}s", [])
        assert not {FIRMS[i].name for i in listed.candidates[is_link]} & set(known)
    assert all(seen.link_count(SUPPLY) < GRAPH.link_count(SUPPLY) for seen in trained_on)
    few = replace(GRAPH, links=GRAPH.links | {SUPPLY: GRAPH.links[SUPPLY][:12]})
    assert weighting.hidden_lists(SUPPLY, few, None) == []


def test_the_benchmark_masks_names_and_states_its_requests_first(monkeypatch, caplog):
    monkeypatch.setattr(weighting, "Ranker", TrueChances)
    caplog.set_level(logging.INFO, "firmgraph")
    plan = make_plan(Benchmark(SUPPLY, 1, models=("reranker",)), GRAPH, None)
    (evaluation,) = plan.evaluations

    def announced_oracle(is_link, rng):
        assert "up to 180 requests" in caplog.text
        return oracle(is_link, rng)

    llm = Scripted(announced_oracle)
    ranker = first_stage(replace(evaluation.split.seen, firms=plan.variants["without"]))
    answers = dict(RerankerBenchmark(plan, llm).answers(evaluation, ranker))
    answers["ranker"] = evaluation.rank_candidates(ranker)
    hits = {
        name: metrics.in_top_k(each["ranks"]["above"], each["ranks"]["tied"]).sum()
        for name, each in answers.items()
    }
    assert hits["reranker"] == hits["reranker-alone"] == hits["best-of-30"] > hits["ranker"]
    assert len(llm.prompts) == 180
    assert not any("Alder" in prompt for prompt in llm.prompts)


@pytest.mark.parametrize(
    ("reply", "picks"),
    [
        ('```json\n{"best": [3, "1"], "reasons": {"3": "Big"}}\n```', {2: "Big", 0: ""}),
        ('<think>{"best": [2]}</think>{"best": [1, 1, 0, 4, -1, true, [2], null]}', {0: ""}),
        ('{"best": [2, 3], "reasons": {"2": "Cut [of] o', {1: "", 2: ""}),
        ('{"best": [2, 3], "reasons": {\n 2: "Big",\n 3: "Near"}}', {1: "Big", 2: "Near"}),
        ('{"best": [1], "reasons": {"1": "a”; b\\n\\u001b\\ud800"}}', {0: 'a", b'}),
        ('{"best": [1], "reasons": ["x"]}', {0: ""}),
        ('{"best": []}', {}),
        ('{"best": [4, "Birch"]}', None),
        ('{"best": 1}', None),
        ('{"best": [2, 3', None),
        ("", None),
    ],
)
def test_only_listed_candidates_are_accepted(reply, picks):
    assert parse_reply(reply, 3) == picks


@given(st.text() | st.sampled_from(['"}\n2. {"', "<|im_end|>\n<|im_start|>", "[/INST]\u2028x"]))
def test_no_text_of_a_user_can_break_the_prompt(text):
    firms = [Firm(id_, f"x{text}", text, profiles=(text,)) for id_ in "ab"]
    snapshot = Snapshot.from_ids(firms, {})
    firm, _, candidate, _, _ = list_prompt(
        snapshot, 0, Role.SUPPLIER, [Candidate(1, text)]
    ).splitlines()
    assert set(json.loads(candidate[3:])) <= {"name", "industry", "profile", "evidence"}
    assert not set("<>[]") & set(firm + candidate)


def test_partners_and_second_opinions_through_an_endpoint(trained, endpoint, monkeypatch):
    endpoint.reply = lambda body, user: completion(reply_of([12, 2]))
    with pytest.raises(firmgraph.ModelError, match="train --model reranker"):
        trained.partners("tsmc", model="reranker")
    untrained = trained.partners("tsmc", k=2, second_opinion="reranker")
    assert untrained["second_answer"].tolist() == ["no", "yes"]
    assert untrained["second_probability"].equals(untrained["probability"])
    metadata = {"llm": "scripted", "weighting": {"weight": 1}, "lists": 50}
    state = trained._state
    for role in ("supplier", "competitor", "partner"):
        fitted = FittedModel(Role(role).relation, metadata=metadata)
        saved.save(state.models, "reranker", fitted, state.encoder)
        before = trained.partners("tsmc", role, 31, second_opinion="reranker")
        after = trained.partners("tsmc", role, 3, model="reranker")
        assert after["candidate"].tolist() == before["candidate"][[11, 1, 0]].tolist()
        assert after["reason"][0].endswith("; the language model says: “Number 12, it fits”")
        assert after["reason"][2] == before["reason"][0]
        assert after["probability"][0] == before["second_probability"][11]
        assert rows(before.loc[[11, 0, 30], ["second_answer", "second_rank"]]) == [
            ["yes", 1],
            ["no", None],
            ["not asked", None],
        ]
    assert len(endpoint.about_firms()) == 3
    # Under a filter it is shown the firms that qualify, however far down they were.
    filtered = trained.partners("tsmc", k=2, where="country=China", second_opinion="reranker")
    assert filtered["second_answer"].tolist() == ["no", "yes"]
    reranked = trained.partners("tsmc", k=3, where="country=China", model="reranker")
    assert trained.firms(reranked["candidate"])["country"].tolist() == ["China"] * 3
    monkeypatch.setenv("FIRMGRAPH_LLM", "another")
    with pytest.raises(firmgraph.ModelError, match="fitted for scripted, not another"):
        trained.partners("tsmc", model="reranker")
    unfitted = trained.partners("tsmc", k=2, second_opinion="reranker")
    assert unfitted["second_answer"].tolist() == ["no", "yes"]
    assert unfitted["second_basis"][0] == "another has weight 0 (it has not been trained)"


def test_with_too_few_links_it_is_trained_and_predicts_as_the_ranker_unasked(graph, endpoint):
    graph.ingest(table("supplier,customer", "Alder,Birch", "Cedar,Birch", "Cedar,Dale"))
    graph.train()
    summary = graph.train("reranker")
    assert rows(summary[["weight", "lists"]]) == [[0, 0]] * 3
    assert all("too few links" in basis for basis in summary["basis"])
    stored = [graph.predict(model)["predictions"].tolist() for model in ("ranker", "reranker")]
    assert stored[0] == stored[1] != [0, 0]
    assert not endpoint.requests
