"""Precision and recall of matching, on names that other people wrote.

    python benchmarks/name_matching.py FIRMS.csv LIST [LIST ...] [--half test] [--errors]

FIRMS.csv needs `id`, which is the ticker, `name` and `country`. A list is SEC's
company_tickers.json, or a CSV file with a ticker or symbol and a name, such as a fund's holdings.

A row is the firm that has its ticker, or another ticker of the same CIK. Rows with no such firm
stay in, so that any match for them is wrong. A holding on an exchange outside the US is judged
apart, because there a ticker proves nothing: its matches are counted, and `--errors` lists them.
"""

import argparse
import csv
import json
import re
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.ingest.near_names import near_name_pairs
from firmgraph.names.directory import Directory
from firmgraph.names.identifiers import identifier
from firmgraph.names.matcher import match_firm


class Row(NamedTuple):
    ticker: str
    name: str
    country: str = ""
    # The same for all of a firm's securities.
    issuer: str = ""
    is_foreign: bool = False


def read_list(path):
    text = Path(path).read_text(encoding="utf-8-sig")
    if path.endswith(".json"):
        listed = json.loads(text).values()
        return [Row(row["ticker"], row["title"], issuer=row["cik_str"]) for row in listed]
    lines = text[re.search("(?m)^(Ticker|Symbol),", text).start() :].splitlines()
    return [
        Row(
            row.get("Ticker") or row["Symbol"],
            name,
            row.get("Location", ""),
            is_foreign=row.get("Market Currency", "USD") != "USD"
            or row.get("Exchange", "").startswith(("London", "Standard", "Singapore")),
        )
        for row in csv.DictReader(lines)
        if (name := row.get("Name") or row.get("Security Name"))
        and row.get("Asset Class", "Equity") == "Equity"
    ]


def with_truth(rows, firms, half):
    """One row for each issuer in that half, with the ids of the firms that it may rightly match."""
    by_ticker = {re.sub("[-./ ]", "", id_): id_ for id_ in firms} | {id_: id_ for id_ in firms}
    by_issuer = defaultdict(list)
    for row in rows:
        by_issuer[row.issuer or row.name].append(row)
    for same in by_issuer.values():
        known = [row for row in same if row.ticker in by_ticker]
        row = (known or same)[0]
        if half in ("all", ("tune", "test")[zlib.crc32(row.ticker.encode()) % 2]):
            yield row, {by_ticker[row.ticker] for row in known}


def exact_name(firms, rows):
    ids = {firm.name.lower(): firm.id for firm in firms.values()}
    return [(ids.get(row.name.lower()), ()) for row in rows]


def ticker_alone(firms, rows):
    return [(row.ticker if row.ticker in firms else None, ()) for row in rows]


def matched(firms, references):
    """The match and the reviews of each row, had it been the only one in its file."""
    directory = Directory(firms.values())
    matches = [match_firm(directory, reference) for reference in references]
    return with_near_names(directory, references, [(m.id, set(m.doubts)) for m in matches])


def with_near_names(directory, references, outcomes):
    new = {f"row {i}": i for i, (id_, _) in enumerate(outcomes) if not id_}
    for id_, i in new.items():
        directory.add(Firm(id_, references[i].name))
    for id_, other in near_name_pairs(directory, list(new)):
        if other not in new:
            outcomes[new[id_]][1].add(other)
    return outcomes


def by_name(firms, rows):
    return matched(firms, [FirmReference(name=row.name) for row in rows])


def by_name_and_ticker(firms, rows, with_country=False):
    references = [
        FirmReference(
            name=row.name,
            identifiers=(identifier("ticker", row.ticker),),
            fields=(("country", row.country),) if with_country else (),
        )
        for row in rows
    ]
    return matched(firms, references)


def by_all(firms, rows):
    return by_name_and_ticker(firms, rows, with_country=True)


METHODS = {
    "lower-cased exact name": exact_name,
    "name": by_name,
    "ticker alone": ticker_alone,
    "name and ticker": by_name_and_ticker,
    "name, ticker and country": by_all,
}


def report(label, cases, outcomes, firms, show_errors):
    counts = Counter()
    for (row, truth), (found, asked) in zip(cases, outcomes, strict=True):
        counts["present"] += bool(truth)
        if found:
            counts["right" if found in truth else "wrong"] += 1
            if show_errors and found not in truth:
                print(f"    {row.ticker} {row.name!r} -> {found} {firms[found].name!r}")
        elif asked:
            counts["asked"] += 1
            counts["offered"] += bool(truth & set(asked))
    right, wrong, present = counts["right"], counts["wrong"], counts["present"]
    print(
        f"  {label}: {right:,} right, {wrong:,} wrong;"
        f" precision {right / (right + wrong or 1):.1%}, recall {right / present:.1%};"
        f" {counts['asked'] / len(cases):.1%} of rows go to review,"
        f" which offers the right firm for another {counts['offered'] / present:.1%}"
    )


def report_foreign(label, rows, outcomes, firms, show_errors):
    pairs = [(row, firms[found]) for row, (found, _) in zip(rows, outcomes, strict=True) if found]
    print(f"  {label}: {len(pairs):,} matched")
    for row, firm in pairs if show_errors else ():
        print(f"    {row.ticker} {row.name!r} ({row.country}) -> {firm.id} {firm.name!r}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("firms")
    parser.add_argument("lists", nargs="+")
    parser.add_argument("--half", choices=["tune", "test", "all"], default="test")
    parser.add_argument("--errors", action="store_true")
    options = parser.parse_args()
    with Path(options.firms).open(encoding="utf-8", newline="") as file:
        firms = {
            row["id"]: Firm(
                row["id"], row["name"], country=row["country"], identifiers=(f"ticker:{row['id']}",)
            )
            for row in csv.DictReader(file)
        }
    us_firms = {id_: firm for id_, firm in firms.items() if firm.country == "United States"}
    for path in options.lists:
        rows = read_list(path)
        methods = {k: m for k, m in METHODS.items() if m is not by_all or rows[0].country}
        cases = list(with_truth([row for row in rows if not row.is_foreign], firms, options.half))
        print(f"{path}: {len(cases):,} rows, {sum(bool(t) for _, t in cases):,} of a known firm")
        for label, method in methods.items():
            outcomes = method(firms, [row for row, _ in cases])
            report(label, cases, outcomes, firms, options.errors)
        if foreign := [row for row in rows if row.is_foreign]:
            print(f"{path}: {len(foreign):,} foreign holdings against {len(us_firms):,} US firms")
            for label, method in methods.items():
                report_foreign(label, foreign, method(us_firms, foreign), us_firms, options.errors)


if __name__ == "__main__":
    main()
