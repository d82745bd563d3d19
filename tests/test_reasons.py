"""Every reason is parsed, and checked against the graph and the profiles by plain code."""

import random
import re
import zlib
from collections import Counter
from datetime import date
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import firmgraph
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation, Role
from firmgraph.models.core.labelled import COLUMNS, LabelledSnapshot
from firmgraph.models.core.periods import day_number
from firmgraph.models.core.reasons import MARK, NO_EVIDENCE, Reasons
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.reranker.prompts import Candidate, list_prompt
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.similarity import SimilarityIndex

SUPPLY, COMPETITOR, COLLABORATION = Relation.SUPPLY, Relation.COMPETITOR, Relation.COLLABORATION
# Each verb's relation, and whether its subject is the second firm of the link.
VERBS = {
    **dict.fromkeys(["supplies", "already supplies", "supplied"], (SUPPLY, False)),
    **dict.fromkeys(["buys from", "bought from"], (SUPPLY, True)),
    **dict.fromkeys(["competes with", "competed with"], (COMPETITOR, False)),
    "collaborates with": (COLLABORATION, False),
}
VERB_TOWARDS = {
    "customer": "supplies",
    "supplier": "buys from",
    "competitor": "competes with",
    "partner": "collaborates with",
}
_PRIOR = pd.read_csv(Path(firmgraph.__file__).parent / "models/text/activities.csv").fillna("")
ACTIVITIES = {row["name"]: row for row in _PRIOR.to_dict("records")}
FILLERS = {"is", "from", "the", "and", "its", "it", "for", "to", "company", "makes", "customers"}
TOPICS = [
    ["wafers", "lithography", "photoresist", "polysilicon"],
    ["cocoa", "sugar", "biscuits", "chocolate"],
    ["turbines", "gearboxes", "blades", "towers"],
]


class WordEncoder(Encoder):
    """Embeds the long words of a text, so that firms are alike only if they share one."""

    def encode(self, texts):
        vectors = np.zeros((len(texts), 4096), np.float32)
        for row, text in enumerate(texts):
            for word in long_words(text):
                vectors[row, zlib.crc32(word.encode()) % 4096] = 1
        return vectors


def long_words(text):
    return set(re.findall("[a-z]{5,}", text)) - FILLERS


class World:
    """A graph as sets of pairs of names."""

    def __init__(self, firms, links, periods=(), annotated=(), filed=None):
        self.firms = {firm.name: firm for firm in firms}
        self.now = {r: self._orders(r, pairs) for r, pairs in links.items()}
        self.ended = {relation: {} for relation in PREDICTED_RELATIONS}
        dated = {SUPPLY: [], COMPETITOR: []}
        for relation, a, b, year in periods:
            dated[relation].append((a, b, f"{year - 1}-01-01/{year}-06-30"))
            for pair in self._orders(relation, [(a, b)]) - self.now[relation]:
                self.ended[relation][pair] = max(year, self.ended[relation].get(pair, 0))
        self.ever = {r: self.now[r] | set(self.ended[r]) for r in PREDICTED_RELATIONS}
        labels = [
            dict.fromkeys(COLUMNS) | {"a": a, "b": b, "answer": "yes", "annotated": is_annotation}
            for is_annotation, pairs in ((False, links[COLLABORATION]), (True, annotated))
            for a, b in pairs
        ]
        snapshot = Snapshot.from_ids(firms, links, dated, filed)
        self.snapshot = LabelledSnapshot.from_rows(snapshot, labels)
        similarity = SimilarityIndex.build(self.snapshot.firms, WordEncoder("words", None))
        self._reasons = Reasons(self.snapshot, similarity)
        self._name = "|".join(map(re.escape, sorted(self.firms, key=len, reverse=True)))
        self.seen = Counter()

    @staticmethod
    def _orders(relation, pairs):
        return {(a, b) for a, b in pairs} | {(b, a) for a, b in pairs if relation is not SUPPLY}

    def explain(self, relation, pairs):
        positions = [[self.snapshot.position[name] for name in pair] for pair in pairs]
        return list(self._reasons.explain(relation, np.array(positions)))

    def objects(self, firm, verb, links):
        relation, is_second = VERBS[verb]
        return {pair[not is_second] for pair in links[relation] if pair[is_second] == firm}

    def text(self, name):
        return " ".join(" ".join(self.firms[name].profiles).split())

    def alike(self, a, b):
        return a != b and bool(long_words(self.text(a)) & long_words(self.text(b)))

    def check(self, relation, a, b, reason):
        parts = re.split("; (?![^“]*”)", reason)
        if parts[0] == NO_EVIDENCE:
            for part in parts[1:]:
                firm, count, role = re.fullmatch(r"(.+) has (\d+) known (\w+)s", part).groups()
                assert len(self.objects(firm, VERB_TOWARDS[role], self.now)) == int(count)
            self.seen["none"] += 1
            return
        assert len(set(parts)) == len(parts) <= 3
        for part in parts:
            self.seen[self.check_part(relation, a, b, part)] += 1

    def check_part(self, relation, a, b, part):
        """Checks one piece of evidence, and returns its kind."""

        def parse(pattern):
            pattern = pattern.replace("FIRM", f"({self._name})")
            match = re.fullmatch(pattern.replace("VERB", f"({'|'.join(VERBS)})"), part)
            return match and match.groups()

        if found := parse("FIRM is named in the profile of FIRM: “…(.+)…”"):
            named, author, quote = found
            assert {named, author} == {a, b}
            assert quote in self.text(author)
            assert any(name in quote for name in self.firms[named].names)
            assert "美国航空" not in quote
            assert "eggs" not in quote
            return "mention"
        if found := parse("both profiles use: (.+)"):
            terms = found[0].split(", ")
            assert len(terms) >= 2
            assert not FILLERS & set(terms)
            for term in terms:
                whole = re.compile(rf"\b{term}\b", re.IGNORECASE | re.ASCII)
                assert whole.search(self.text(a))
                assert whole.search(self.text(b))
            return "terms"
        if found := parse(
            "FIRM seems to be among (.+) and FIRM among (.+), who often buy from them"
        ):
            assert (found[0], found[2]) == (a, b)
            assert all(self.text(name) or self.firms[name].industry for name in (a, b))
            seller, buyer = ACTIVITIES[found[1]], ACTIVITIES[found[3]]
            assert any(
                buyer["id"] in seller[key].split() for key in ("main_buyers", "regular_buyers")
            )
            return "activities"
        if found := parse("both seem to be among (.+)"):
            assert found[0] in ACTIVITIES
            assert all(self.text(name) or self.firms[name].industry for name in (a, b))
            return "activities"
        if part.startswith("each is among the 5 firms"):
            assert self.alike(a, b)
            return "like"
        if found := parse("both are in (.+)"):
            assert self.firms[a].industry == self.firms[b].industry == found[0]
            return "industry"
        if found := parse(r"they share (\d+) (\w+?)s?: (.+)"):
            ends = [self.objects(firm, VERB_TOWARDS[found[1]], self.now) for firm in (a, b)]
            assert self.listed(found[0], found[2]) <= ends[0] & ends[1]
            assert len(ends[0] & ends[1]) == int(found[0])
            return f"shared {found[1]}"
        if found := parse(r"both have VERB (\d+) firms?: (.+)"):
            shared = self.objects(a, found[0], self.ever) & self.objects(b, found[0], self.ever)
            assert self.listed(found[1], found[2]) <= shared
            assert len(shared) == int(found[1])
            return "formerly shared"
        if found := parse(r"FIRM VERB (\d+) (competitors? of|firms? like) FIRM: (.+)"):
            firm, verb, count, kind, other, names = found
            assert {firm, other} == {a, b}
            assert relation is not SUPPLY or firm == (a if verb == "supplies" else b)
            partners, listed = self.objects(firm, verb, self.now), self.listed(count, names)
            if kind.endswith("of"):
                partners &= self.objects(other, "competes with", self.now)
                assert len(partners) == int(count)
            else:
                partners = {partner for partner in partners if self.alike(partner, other)}
                assert len(partners) >= int(count)
            assert listed <= partners
            return kind.split()[1]
        if found := parse("FIRM, which is like FIRM, supplies FIRM, which is like FIRM"):
            assert found[1::2] == (a, b)
            assert found[::2] in self.now[SUPPLY]
            assert self.alike(*found[:2])
            assert self.alike(*found[2:])
            return "analogy"
        links = []
        if found := parse("FIRM and FIRM (both supply|have both supplied) FIRM, and (.+)"):
            links, part = [(found[0], found[3]), (found[1], found[3])], found[4]
            assert set(links) <= self.ever[SUPPLY]
            assert (set(links) <= self.now[SUPPLY]) == (found[2] == "both supply")
        while part:
            first, verb, second, year, part = parse(
                r"FIRM VERB FIRM(?: until (\d+))?(?:, (?:and )?(.+))?"
            )
            link_relation, _ = VERBS[verb]
            if verb in ("supplied", "competed with"):
                assert self.ended[link_relation][first, second] == int(year)
            else:
                assert not year
                assert (first, second) in self.now[link_relation]
            links.append((first, second))
        # The links make one path, whose ends are the pair.
        visits = Counter(firm for link in links for firm in link)
        assert {firm for firm, count in visits.items() if count == 1} == {a, b}
        assert len(visits) == len(links) + 1
        return f"path of {len(links)}"

    def listed(self, count, names):
        listed = set(re.findall(f"({self._name})(?:, |$)", names))
        assert len(listed) == min(int(count), 3)
        assert names.endswith("…") == (int(count) > 3)
        return listed

    def has_path(self, a, b):
        """Whether the path rule gives the pair a score, from either end."""
        links = self.ever[SUPPLY]
        either = links | {(y, x) for x, y in links}
        return any(
            {(a, x), (x, y), (y, b)} <= either and ((a, x) in links or (y, b) in links)
            for x, y in permutations(set(self.firms) - {a, b}, 2)
        )


def random_world(seed, profile_share, filed=None):
    rng = random.Random(seed)
    names = ["Shell", "Nvidia", "Acme, Inc.", *(f"Firm{i}" for i in range(15))]

    def firm(name):
        if rng.random() >= profile_share:
            return Firm(name, name)
        text = "It is a company from {0}. It makes {1} and {2}.".format(  # noqa: UP030
            rng.choice(["Ohio", "Peru"]), *rng.sample(rng.choice(TOPICS), 2)
        )
        text += rng.choice(["", "", " Its customers are Nvidia and Shell.", " Shell eggs too."])
        return Firm(name, name, rng.choice(["", "", "", "Mills", "Mines"]), profiles=(text,))

    def pairs(count):
        return [tuple(rng.sample(names, 2)) for _ in range(count)]

    links = {SUPPLY: pairs(14), COMPETITOR: pairs(8), COLLABORATION: pairs(10)}
    # Some links have ended twice, and some hold again.
    periods = [
        (relation, a, b, rng.randrange(2010, 2022))
        for relation in (SUPPLY, COMPETITOR)
        for a, b in pairs(6) * 2 + links[relation][:3]
    ]
    return World(list(map(firm, names)), links, periods, annotated=pairs(30), filed=filed)


def test_every_reason_is_true_of_random_dated_graphs():
    seen = Counter()
    for seed in range(4):
        world = random_world(seed, profile_share=0.7)
        pairs = list(permutations(world.firms, 2))
        for relation in PREDICTED_RELATIONS:
            for (a, b), reason in zip(pairs, world.explain(relation, pairs), strict=True):
                world.check(relation, a, b, reason)
        seen += world.seen
    assert set(seen) == {
        *("none", "mention", "terms", "industry", "of", "like", "analogy", "formerly shared"),
        "activities",
        *(f"shared {role}" for role in VERB_TOWARDS),
        *(f"path of {length}" for length in (1, 2, 3)),
    }


@pytest.mark.parametrize("seed", range(3))
def test_without_profiles_a_pair_has_evidence_exactly_when_links_give_some(seed):
    world = random_world(seed, profile_share=0)
    pairs = list(permutations(world.firms, 2))
    for (a, b), reason in zip(pairs, world.explain(SUPPLY, pairs), strict=True):
        world.check(SUPPLY, a, b, reason)
        if year := world.ended[SUPPLY].get((a, b)):
            assert reason.startswith(f"{a} supplied {b} until {year}")
        has_evidence = (
            year
            or world.has_path(a, b)
            or (b, a) in world.ever[SUPPLY]
            or world.objects(a, "supplies", world.ever) & world.objects(b, "buys from", world.ever)
            or any(
                world.objects(firm, verb, world.now)
                & world.objects(other, "competes with", world.now)
                for firm, verb, other in ((a, "supplies", b), (b, "buys from", a))
            )
        )
        assert reason.startswith(NO_EVIDENCE) == (not has_evidence)


def test_every_reason_is_true_of_the_sample():
    def table(name):
        file = Path(firmgraph.__file__).parent / "sample" / f"{name}.csv"
        return pd.read_csv(file, dtype=str, keep_default_na=False)

    rows = table("firms").to_dict("records")
    names = {row["id"]: row["name"] for row in rows}
    firms = [
        Firm.from_fields(
            row | {"id": row["name"], "aliases": [row["name_zh"], *row["aliases"].split("|")]}
        )
        for row in rows
    ]

    def pairs(name, relation):
        ends = table(name)[list(relation.end_columns)].to_numpy().tolist()
        return [(names[a], names[b]) for a, b in ends]

    links = {relation: pairs(relation.spec.table, relation) for relation in PREDICTED_RELATIONS}
    world = World(firms, links, annotated=pairs("annotations", COLLABORATION))
    rng = random.Random(0)
    named = [("ASML", "Zeiss"), ("Air China", "United Airlines"), ("Foxconn", "Apple")]
    for relation in PREDICTED_RELATIONS:
        chosen = named + rng.sample(links[relation], 40)
        chosen += [tuple(rng.sample(sorted(world.firms), 2)) for _ in range(120)]
        for (a, b), reason in zip(chosen, world.explain(relation, chosen), strict=True):
            world.check(relation, a, b, reason)
    assert min(world.seen[kind] for kind in ("mention", "terms", "shared partner", "none")) > 0


def reason_of(*profiles):
    """The reason for the first two of a few firms, each with these profiles."""
    firms = [Firm(name, name, profiles=texts) for name, texts in zip("AB", profiles, strict=True)]
    world = World(firms, {relation: [] for relation in PREDICTED_RELATIONS})
    return world.explain(COMPETITOR, [("A", "B")])[0]


def test_shared_terms_are_telling_words_of_one_language_even_in_a_tiny_graph():
    trucks = (
        "公司生产卡车和发动机，并采购轮胎。",
        "It makes trucks and engines from Ohio.",
    )
    cars = ("公司制造轿车和发动机，也销售轮胎。", "It is a maker of engines for trucks, from Ohio.")
    assert reason_of(trucks, cars).split("; ")[0] == "both profiles use: engines, trucks"
    terms = reason_of(trucks, cars[:1]).removeprefix("both profiles use: ")
    assert set(terms.split(", ")) == {"发动机", "轮胎"}
    assert reason_of(trucks, ("It is a maker of toys and engines from Ohio.",)) == NO_EVIDENCE


def test_the_least_unlike_firm_is_not_called_like():
    texts = ["Brews lager", "Rolls steel sheets", "Prints books", "Brews lager too", "Mines cobalt"]
    firms = [
        Firm(name, name, "Works", profiles=(text,))
        for name, text in zip("ABCDE", texts, strict=True)
    ]
    world = World(firms, {SUPPLY: [("E", "A"), ("E", "B")], COMPETITOR: [], COLLABORATION: []})
    unlike, like = world.explain(SUPPLY, [("E", "C"), ("E", "D")])
    assert " like " not in unlike
    assert like.startswith("E supplies 1 firm like D: A")


def test_every_piece_of_evidence_that_cites_a_link_from_a_filing_says_so():
    plain = random_world(0, profile_share=0.7)
    filed = {r: [(a, b, "../..") for a, b in links] for r, links in plain.ever.items()}
    marked = random_world(0, profile_share=0.7, filed=filed)
    assert marked.snapshot.fingerprint == plain.snapshot.fingerprint
    pairs = list(permutations(plain.firms, 2))
    cites_a_link = re.compile(f"{'|'.join(VERBS)}|both supply|they share| known ")
    for relation in PREDICTED_RELATIONS:
        texts = ["; ".join(world.explain(relation, pairs)) for world in (plain, marked)]
        assert re.sub(r" \(from (a filing|filings)\)", "", texts[1]) == texts[0]
        for part in texts[1].split("; "):
            assert len(MARK.findall(part)) == len(cites_a_link.findall(part)), part


def test_only_links_from_filings_are_marked_also_with_links_hidden_and_in_the_past():
    links = {SUPPLY: ["AD", "BD", "CD", "DA"], COMPETITOR: ["AE"], COLLABORATION: []}
    filed = {SUPPLY: [("A", "D", "../.."), ("B", "D", "2023-03-01/..")]}
    firms = [Firm(name, name) for name in "ABCDEF"]
    world = World(firms, links, filed=filed)
    similarity = SimilarityIndex.build(firms, WordEncoder("words", None))

    def count_in(snapshot):
        (reason,) = Reasons(snapshot, similarity).explain(SUPPLY, np.array([[5, 3]]))
        return reason.removeprefix(f"{NO_EVIDENCE}; D has ")

    snapshot = world.snapshot
    assert count_in(snapshot) == "3 known suppliers (2 from filings)"
    assert count_in(snapshot.without_links_of(np.array([2]))) == "2 known suppliers (from filings)"
    earlier = snapshot.until(day_number(date(2020, 1, 1)))
    assert count_in(earlier) == "3 known suppliers (1 from a filing)"
    assert world.explain(SUPPLY, ["ED", "DE", "DC"]) == [
        "D buys from 1 competitor of E (from a filing): A",
        "D supplies 1 competitor of E: A",
        "C supplies D",
    ]
    rivals = World(firms, links, filed={COMPETITOR: [("E", "A", "../..")]})
    assert rivals.explain(SUPPLY, ["DE"]) == ["D supplies 1 competitor of E (from a filing): A"]

    long = f"{'Alder ' * 25}supplies D"
    evidence = [f"{long} (from a filing)", f"{long}; A supplies D (from a filing)"]
    prompt = list_prompt(snapshot, 3, Role.SUPPLIER, [Candidate(4, text) for text in evidence])
    firm, _, cut_short, left_out, *_ = prompt.splitlines()
    assert re.findall(r"(\w) \(from a filing\)", firm) == ["A", "B"]
    assert "filing" in cut_short
    assert "filing" not in left_out
