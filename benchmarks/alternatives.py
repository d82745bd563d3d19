"""How many held-out competitors `alternatives` finds, beside the simplest rules.

    python benchmarks/alternatives.py FOLDER [--half choose]

FOLDER has firms.csv, competitors.csv and perhaps supply.csv. They are loaded into the workspace
`alternatives`, which has to be empty, and are taken back afterwards. Firms' names are masked in the
profiles, and products are left out, since either could give the answer away.

The pairs of competitors are cut in two by a hash. The weights were chosen on the half `choose`, and
figures are from the half `report`. That half is never loaded. The other is first left out, and then
loaded as known, in which case it is skipped in every list.
"""

import argparse
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import firmgraph
from firmgraph import settings
from firmgraph.domain.firms import Firm
from firmgraph.models.linalg.matrices import l2_normalise_rows
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.tfidf import Vocabulary
from firmgraph.names.mentions import mask_names
from firmgraph.runtime.progress import progress

K = 10
HALVES = ["choose", "report"]
RESAMPLES = 1000


def read(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def by_firm(pairs):
    competitors = defaultdict(set)
    for a, b in pairs.to_numpy():
        competitors[a].add(b)
        competitors[b].add(a)
    return competitors


def rules(firms, encoder):
    """For each rule, a function from a firm's position to its scores for all firms."""
    vectors = encoder.firm_vectors(firms)
    embeddings = l2_normalise_rows(vectors - vectors.mean(axis=0))
    _, tfidf = Vocabulary.fit(firms)
    industries = np.array([firm.industry for firm in firms])
    return {
        "same industry": lambda i: (industries == industries[i]).astype(float),
        "embedding cosine": lambda i: embeddings @ embeddings[i],
        "TF-IDF cosine": lambda i: (tfidf @ tfidf[[i]].T).toarray().ravel(),
    }


def rule_lists(score, ids, hidden, known):
    rng, position = np.random.default_rng(0), {id_: i for i, id_ in enumerate(ids)}
    for id_ in hidden:
        scores = score(position[id_])
        scores[[position[other] for other in (id_, *known[id_])]] = 0
        best = np.lexsort((rng.random(len(ids)), -scores))[:K]
        yield [ids[i] for i in best if scores[i] > 0]


def our_lists(graph, hidden, known):
    for id_ in progress("Asking", list(hidden), unit="firm"):
        found = graph.alternatives(id_, K + len(known[id_]))["candidate"].dropna()
        yield [other for other in found if other not in known[id_]][:K]


def summary(lists, hidden):
    """Recall with its 95% bootstrap interval over firms, and the share of rows that are right."""
    counts = np.array(
        [
            (len(wanted.intersection(found)), len(wanted), len(found))
            for found, wanted in zip(lists, hidden.values(), strict=True)
        ]
    )
    hits, wanted, listed = counts.sum(axis=0)
    drawn = np.random.default_rng(0).choice(counts, (RESAMPLES, len(counts))).sum(axis=1)
    low, high = np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    return f"recall@{K} {hits / wanted:.3f} [{low:.2f}, {high:.2f}]  precision {hits / listed:.3f}"


def main(folder, half):
    pairs = read(folder / "competitors.csv")[["firm_a", "firm_b"]]
    halves = np.array([zlib.crc32(" ".join(sorted(p)).encode()) % 2 for p in pairs.to_numpy()])
    is_hidden = halves == HALVES.index(half)
    hidden = by_firm(pairs[is_hidden])
    table = read(folder / "firms.csv")
    firms = mask_names([Firm.from_fields(row) for row in table.to_dict("records")])
    profiles = [column for column in sorted(table) if column.startswith("description")]
    table[profiles] = [(*firm.profiles, *[""] * len(profiles))[: len(profiles)] for firm in firms]
    print(f"{len(firms):,} firms; {is_hidden.sum()} hidden pairs, asked from {len(hidden)} firms")

    with firmgraph.connect("alternatives") as graph:
        if graph.totals()["firms"]:
            raise SystemExit("The workspace `alternatives` is not empty.")
        simple = rules(firms, Encoder(settings.encoder_name(), graph.workspace.subfolder("cache")))
        try:
            graph.ingest(table, kind="firms")
            if (folder / "supply.csv").exists():
                graph.ingest(read(folder / "supply.csv")[["supplier", "customer"]])
            for title, given in (("none known", pairs[:0]), ("half known", pairs[~is_hidden])):
                if len(given):
                    graph.ingest(given, kind="competitors")
                known = by_firm(given)
                for name, score in simple.items():
                    lists = rule_lists(score, table["id"].tolist(), hidden, known)
                    print(f"{title}  {name:17}{summary(lists, hidden)}")
                lists = our_lists(graph, hidden, known)
                print(f"{title}  {'alternatives':17}{summary(lists, hidden)}", flush=True)
        finally:
            for import_id in graph.imports()["import"][::-1]:
                graph.undo(import_id)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=HALVES, default="report")
    main(**vars(parser.parse_args()))
