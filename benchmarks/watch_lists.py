"""How long a large watch list takes, and how many of the firms planted in it are found.

    python benchmarks/watch_lists.py WORKSPACE all_firms.parquet [--entries 15000]

The list has real names of firms that the workspace lacks, and some of its own firms, each written
in another way. Any other entry that is found is counted as unplanted, right or wrong.
"""

import argparse
import random
import time

import pandas as pd
from search import drop_letter

import firmgraph
from firmgraph.names.keys import without_legal_form

NAME = "benchmark"
PLANTED = 60
VARIANTS = {
    "capitals, no legal form": lambda short, rng: short.upper(),
    "another legal form": lambda short, rng: f"LIMITED LIABILITY COMPANY {short}",
    "a letter dropped": drop_letter,
    "words reversed": lambda short, rng: " ".join(short.split()[::-1]),
    "words added": lambda short, rng: f"{short} Middle East FZE",
}


def timed(label, work):
    start, cpu = time.perf_counter(), time.process_time()
    result = work()
    wall, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(f"{label:40}{wall:7.2f} s, of which {cpu:.2f} s in Python")
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("names")
    parser.add_argument("--entries", type=int, default=15_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    with firmgraph.connect(options.workspace) as graph:
        firms = graph.query("MATCH (f:Firm) RETURN f.id AS id, f.name AS name ORDER BY id")
        planted = [
            (kind, id_, change(without_legal_form(name), rng))
            for kind, change in VARIANTS.items()
            for id_, name in rng.sample(firms.to_numpy().tolist(), PLANTED)
        ]
        others = pd.read_parquet(options.names, columns=["name", "country"])
        others = others[~others["name"].isin(firms["name"])]
        others = others.sample(options.entries - len(planted), random_state=options.seed)
        entries = pd.concat([others, pd.DataFrame({"name": [name for *_, name in planted]})])

        timed("add", lambda: graph.watch.add(NAME, entries, replace=True))
        timed("check one firm", lambda: graph.watch.check(firms["id"][0], lists=NAME))
        holdings = rng.sample(firms["id"].tolist(), min(500, len(firms)))
        found = timed("check 500 holdings", lambda: graph.watch.check(holdings, 3, lists=NAME))
        print(f"  {len(found.paths):,} paths and {len(found.near):,} near matches")
        timed("check a name that the graph lacks", lambda: graph.watch.check("Olkha", lists=NAME))
        matches = graph.watch.matches(NAME)
        graph.watch.remove(NAME)

    status = {(row.firm, row.entry): row.status for row in matches.itertuples()}
    results = [(kind, status.pop((id_, name), "missed")) for kind, id_, name in planted]
    print(pd.DataFrame(results, columns=["planted", "status"]).value_counts().unstack(fill_value=0))
    print("Unplanted:", pd.Series(status.values()).value_counts().to_dict())


if __name__ == "__main__":
    main()
