"""How many suppliers the `listed` source fills in rightly, named as a buyer's ledger would.

    python benchmarks/ledger_names.py [LIST.csv] [--all]

ledger_names.csv is model-written and model-labelled. It has 100 well-known listed firms, and 40
unlisted firms, subsidiaries and invented small suppliers that must match nothing. It was written
before the rules, and docs/sources.md gives its first result. Develop on another list.

`firm` is a part of the name of the firm that is meant, with its earlier name after a bar. A match
is right if its name or an alias has that part. A namesake would pass too, so read the matches,
which `--all` prints.
"""

import argparse
import csv
import unicodedata
from collections import Counter
from pathlib import Path

from rapidfuzz.utils import default_process

from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.names.directory import Directory
from firmgraph.names.matcher import match_firm
from firmgraph.sources import listed
from firmgraph.sources.listed_catalogue import load_catalogue
from firmgraph.sources.listed_download import Manifest


def by_source(names):
    findings = listed.find(Directory(Firm(f"row {n}", name) for n, name in enumerate(names)))
    found = {firm.id: firm for firm in findings.firms}
    return [found.get(lookup.firm) for lookup in findings.lookups]


def by_plain_matcher(names):
    firms = load_catalogue(Manifest.shipped()).firms
    directory = Directory(
        Firm(str(n), firm.name, aliases=tuple(firm.aliases)) for n, firm in enumerate(firms)
    )
    ids = [match_firm(directory, FirmReference(name=name)).id for name in names]
    return [None if id_ is None else firms[int(id_)].found() for id_ in ids]


def unaccented(name):
    return unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()


def verdict(meant, found):
    if not meant:
        return "unlisted, matched" if found else "unlisted, left alone"
    if not found:
        return "missed"
    names = [default_process(unaccented(name)) for name in (found.name, *found.aliases)]
    if not any(default_process(part) in name for part in meant.split("|") for name in names):
        return "wrong"
    return "right" if "description" in found.fields else "right, no description"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", nargs="?", type=Path, default=Path(__file__).with_suffix(".csv"))
    parser.add_argument("--all", action="store_true", help="print the right matches too")
    arguments = parser.parse_args()
    with arguments.list.open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines))
    names = [row["ledger_name"] for row in rows]
    for method in (by_source, by_plain_matcher):
        counts = Counter()
        for row, found in zip(rows, method(names), strict=True):
            counts[result := verdict(row["firm"], found)] += 1
            if result != "unlisted, left alone" and (arguments.all or result != "right"):
                match = f"{found.name}, {found.fields['country']}" if found else ""
                print(f"  {result}: {row['ledger_name']} | {match}")
        print(method.__name__, dict(sorted(counts.items())))


if __name__ == "__main__":
    main()
