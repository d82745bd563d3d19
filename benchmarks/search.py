"""How often `search` puts the right firm first, and how long it takes.

    python benchmarks/search.py WORKSPACE [--names 500] [--seed 0]

The workspace has to hold firms already. A firm with the very same name counts as right. The
simplest rule stands beside it: the name with the least edit distance, which always answers.
"""

import argparse
import random
import statistics
import string
import time

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

import firmgraph
from firmgraph.names.keys import without_legal_form


def drop_letter(name, rng):
    index = rng.choice([i for i, character in enumerate(name) if character.isalpha()])
    return name[:index] + name[index + 1 :]


def swap_letters(name, rng):
    pairs = [i for i in range(len(name) - 1) if name[i : i + 2].isalpha()]
    index = rng.choice(pairs or [0])
    return name[:index] + name[index + 1] + name[index] + name[index + 2 :]


def questions(names, count, rng):
    """For each kind of question, pairs of what is typed and the name that is meant."""

    def some(pairs):
        return rng.sample(pairs, min(count, len(pairs)))

    def of_several_words(pairs):
        return some([(t, name) for t, name in pairs if " " in t and any(map(str.isalpha, t))])

    whole = [(name, name) for name in names]
    short = [(without_legal_form(name), name) for name in names]
    return {
        "the exact name": some(whole),
        "lower case, no legal form": [(text.lower(), name) for text, name in some(short)],
        "a letter dropped": [(drop_letter(t, rng), name) for t, name in of_several_words(whole)],
        "the same, no legal form": [(drop_letter(t, rng), n) for t, n in of_several_words(short)],
        "two letters swapped": [(swap_letters(t, rng), n) for t, n in of_several_words(short)],
        "nonsense finds nothing": [(nonsense(rng), None) for _ in range(count)],
    }


def nonsense(rng):
    lengths = [rng.randint(5, 9) for _ in range(rng.randint(1, 3))]
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=k)) for k in lengths)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("--names", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with firmgraph.connect(options.workspace) as graph:
        names = graph.query("MATCH (f:Firm) RETURN f.name AS name ORDER BY f.id")["name"].tolist()
        lowered = [name.lower() for name in names]
        start = time.perf_counter()
        graph.search(names[0], 1)
        print(f"{len(names):,} firms; the first search took {time.perf_counter() - start:.2f} s")
        print(f"{'':28}{'n':>5}{'search':>8}{'rule':>8}{'median':>10}")
        for kind, pairs in questions(names, options.names, random.Random(options.seed)).items():
            right, by_rule, seconds = 0, 0, []
            for text, name in pairs:
                start = time.perf_counter()
                right += next(iter(graph.search(text, 8)["name"]), None) == name
                seconds.append(time.perf_counter() - start)
                nearest = process.extractOne(text.lower(), lowered, scorer=Levenshtein.distance)
                by_rule += names[nearest[2]] == name
            shares = f"{right / len(pairs):8.1%}{by_rule / len(pairs):8.1%}"
            print(f"{kind:28}{len(pairs):5}{shares}{statistics.median(seconds) * 1000:7.0f} ms")


if __name__ == "__main__":
    main()
