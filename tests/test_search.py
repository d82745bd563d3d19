"""An exact name or identifier wins, names outrank profiles, and no text fails."""

import random

import pytest
from support import sample, table

from firmgraph import InputError
from firmgraph.domain.firms import Firm
from firmgraph.names.search import NameIndex


@pytest.fixture(scope="module")
def firms():
    own = [
        Firm(
            row.id,
            row.name,
            aliases=(row.name_zh, *filter(None, row.aliases.split("|"))),
            identifiers=tuple(f"ticker:{t}" for t in row.ticker.split("|") if t),
        )
        for row in sample("firms").itertuples()
    ]
    return [
        *own,
        Firm("or", "L'Oréal S.A.", identifiers=("isin:FR0000120321", "cik:12345")),
        Firm("M", "Macy's, Inc."),
        Firm("coke", "Coca-Cola Consolidated, Inc."),
        Firm("kgaa", "Merck KGaA"),
        Firm("signs", "+++"),
    ]


@pytest.fixture(scope="module")
def names(firms):
    return NameIndex(firms)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("AT&T", "att"),
        ("at & t inc", "att"),
        ("L'Oréal", "or"),
        ("loreal", "or"),
        ("Macy’s", "M"),
        ("The Coca-Cola Company", "coca-cola"),
        ("Merck KGaA", "kgaa"),
        ("Merck & Co", "merck"),
        ("+++", "signs"),
        ("Genral Motors", "general-motors"),
        ("Motors General", "general-motors"),
        ("Toyota Motor Corporation", "toyota"),
        ("Lokheed", "lockheed-martin"),
        ("台積電", "tsmc"),
        ("T", "att"),
        ("aapl", "apple"),
        ("2330", "tsmc"),
        ("BRK-B", "berkshire-hathaway"),
        ("NASDAQ:NVDA", "nvidia"),
        ("fr0000120321", "or"),
        ("0000012345", "or"),
    ],
)
def test_what_is_typed_finds_its_firm(names, text, first):
    assert names.find(text)[0].id == first


def test_every_name_and_ticker_wins_and_most_survive_a_dropped_letter(firms, names):
    for firm in firms:
        for text in (firm.name, *(written.partition(":")[2] for written in firm.identifiers)):
            assert names.find(text)[0].id == firm.id, text
    rng, right = random.Random(0), []
    for firm in (firm for firm in firms if " " in firm.name):
        index = rng.choice([i for i, letter in enumerate(firm.name) if letter.isalpha()])
        found = names.find(firm.name[:index] + firm.name[index + 1 :])
        right.append([hit.id for hit in found[:1]] == [firm.id])
    assert sum(right) >= 0.95 * len(right) > 50


def test_profiles_come_after_names_and_nonsense_finds_nothing(graph):
    graph.ingest(
        table(
            "id,name,description",
            "gm,General Motors,Builds cars",
            "wd,Western Digital,Motors motors motors for disks",
            "mill,Alder,Makes paper and board 生产纸张和纸板",
            "piper,Piper,Advises on mergers",
        )
    )

    def found(text):
        return graph.search(text)["id"].tolist()

    assert found("Genral Motors") == ["gm"]
    assert graph.search("motors")[["id", "match"]].to_numpy().tolist() == [
        ["gm", "name"],
        ["wd", "profile"],
    ]
    assert found("paper") == ["mill", "piper"]
    assert found("makes the paper for books") == found("紙板") == ["mill"]
    long_words = " ".join("".join(map(chr, range(i, i + 40))) for i in range(0xAC00, 0xAE00, 40))
    chinese = "".join(map(chr, range(0x4E00, 0x5600)))
    odd = ["xqzt vbnmw cars", "*:* AND (", '"\\', "\0", "\ud83d", "_", "a " * 9_999, "é" * 99_999]
    assert [text for text in (*odd, long_words, chinese) if found(text)] == []

    graph.edit("gm", name="Cedar Trucks")
    assert found("Cedr Trucks") == ["gm"]
    with pytest.raises(InputError, match=r"nearest names are Western Digital \(wd\)\.$"):
        graph.firm("Westrn Digital")
