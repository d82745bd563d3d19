"""Precision and recall of name matching, on real names respelled as people do.

    python benchmarks/name_matching.py FIRMS.parquet [--seed 0]

The file needs `id` and `name`. One firm in ten is kept out of the directory, so that any match
for its name is wrong. Slips of the hand are counted apart: they must reach review, and not merge.
"""

import argparse
import random
import re
import unicodedata
from collections import Counter

import pandas as pd

from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.ingest.matching import Matcher
from firmgraph.names.directory import Directory

FORM = (
    r"(?i)[ ,]+(co\.?,? ?ltd\.?|inc\.?|incorporated|corp\.?|corporation|company|ltd\.?|limited|plc"
    r"|s\.?a\.?|ag|s\.p\.a\.|n\.v\.|se|asa|a/s|oyj|tbk|ab \(publ\)|a\.s\.)$"
)
SWAPS = [
    ("Inc.", "Incorporated"),
    ("Corp.", "Corporation"),
    ("Ltd.", "Limited"),
    ("Co.", "Company"),
    (" & ", " and "),
    ("Intl", "International"),
    ("Hldgs", "Holdings"),
    ("Mfg.", "Manufacturing"),
]


def swap_a_word(name):
    for short, long in SWAPS:
        if short in name or long in name:
            return name.replace(short, long) if short in name else name.replace(long, short)
    return name


HABITS = {
    "drops the legal form": lambda name: re.sub(FORM, "", name),
    "shortens or spells out": swap_a_word,
    "drops The or PT": lambda name: re.sub("^(The|PT) ", "", name),
    "drops punctuation": lambda name: re.sub("[.']", "", name).replace(",", " ").replace("-", " "),
    "drops accents": lambda name: re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name)),
    "upper case": str.upper,
    "lower case": str.lower,
    "full width": lambda name: re.sub("[!-~]", lambda c: chr(ord(c[0]) + 0xFEE0), name),
}


def respelled(name, rng):
    while True:
        chosen, written = rng.sample(list(HABITS), rng.randint(1, 3)), name
        for habit in (habit for habit in HABITS if habit in chosen):
            written = HABITS[habit](written)
        if written != name:
            return " ".join(written.split())


def mistyped(name, rng):
    core = re.sub(FORM, "", name)
    i = rng.randrange(max(len(core) - 1, 1))
    slips = (core[i + 1 : i + 2], core[i] + core[i : i + 2], core[i : i + 2][::-1])
    return core[:i] + rng.choice(slips) + name[i + 2 :]


def outcomes(firms, absent, write):
    """Each name is matched against the stored firms alone, as the end of a link is."""
    stored = [Firm(id_, name) for id_, name in firms.items() if id_ not in absent]
    matcher, counts, unmatched = Matcher(Directory(stored), ()), Counter(), {}
    for id_, name in firms.items():
        counts["present"] += id_ not in absent
        try:
            found, _ = matcher.match_link_end(FirmReference(write(name)))
        except ValueError:
            continue
        if found in matcher.unstored:
            unmatched[found] = (id_, matcher.directory.firms.pop(found))
        else:
            counts["right" if found == id_ else "wrong"] += 1
    for _, firm in unmatched.values():
        matcher.directory.add(firm)
    asked = [ends for *ends, _ in matcher.questions(unmatched)]
    counts["reviewed"] = sum(unmatched[a][0] == b if a in unmatched else 0 for a, b in asked)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("firms")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    table = pd.read_parquet(options.firms, columns=["id", "name"]).dropna()
    # Numbered, so that no name is found as an id.
    firms = {f"firm {i}": name for i, name in enumerate(table["name"])}
    absent = set(rng.sample(sorted(firms), len(firms) // 10))
    for label, write in (("respelled", respelled), ("mistyped", mistyped)):
        counts = outcomes(firms, absent, lambda name, write=write: write(name, rng))
        right, wrong, present = counts["right"], counts["wrong"], counts["present"]
        print(
            f"{label}: {len(firms):,} names, {right:,} matched rightly and {wrong:,} wrongly; "
            f"precision {right / (right + wrong):.2%}, recall {right / present:.2%}; "
            f"the right firm is in review for another {counts['reviewed'] / present:.2%}"
        )


if __name__ == "__main__":
    main()
