"""Generated graphs, as the files that a user would load."""

import shutil

import numpy as np
import pandas as pd

from firmgraph.api.demo import SAMPLE
from firmgraph.models.text.encoder import Encoder
from firmgraph.settings import encoder_name

# For each firm. The supply links are about as dense as in the InterCorpRel-LLM paper.
SUPPLY_LINKS, COMPETITOR_PAIRS, COLLABORATIONS = 3.5, 0.7, 0.2
CUSTOMER_INDUSTRIES = 3
PAIRS_TO_SCORE = 1000
NEW_FIRMS = 100


def invented_firms(count, rng):
    """Names of three words, with the sample's profiles."""
    sample = pd.read_csv(SAMPLE / "firms.csv")
    words = sorted({w for text in sample["description"] for w in text.split() if w.isalpha()})
    titles = [" ".join(three).title() for three in rng.choice(words, (2 * count, 3))]
    firms = sample[["industry", "country", "description"]].sample(
        count, replace=True, random_state=0
    )
    firms.insert(0, "name", [f"{title} Inc." for title in dict.fromkeys(titles)][:count])
    firms.insert(0, "id", [f"F{i:06}" for i in range(count)])
    return firms


def write_store_graph(folder, firms, links, dated=False, names=False):
    """For the store alone: links are random, but a few customers are hubs."""
    rng = np.random.default_rng(0)
    table = invented_firms(firms, rng)
    table.to_csv(folder / "firms.csv", index=False)
    shares, ends = 1 / np.arange(20, firms + 20), table["name" if names else "id"].to_numpy()
    drawn = [
        rng.integers(firms, size=2 * links),
        rng.choice(firms, 2 * links, p=shares / shares.sum()),
    ]
    supply = pd.DataFrame({"supplier": ends[drawn[0]], "customer": rng.permutation(ends)[drawn[1]]})
    supply = supply.query("supplier != customer").drop_duplicates().head(links)
    if dated:
        supply["start"] = np.datetime64("2010-01-01") + rng.integers(5000, size=links)
        supply["revenue_share"] = rng.integers(1, 1000, links) / 1000
    supply.to_csv(folder / "supply.csv", index=False)


def write_real_graph(folder, supply_file):
    """Real links between firms that have only an id. `extra` gets random pairs to score."""
    supply = pd.read_csv(supply_file, dtype=str, keep_default_na=False)
    supply.to_csv(folder / "supply.csv", index=False)
    ids = pd.unique(supply[["supplier", "customer"]].to_numpy().ravel())
    rng = np.random.default_rng(0)
    invented_firms(len(ids), rng)[["name"]].assign(id=ids).to_csv(folder / "firms.csv", index=False)
    (folder / "extra").mkdir()
    pairs = rng.choice(ids, (PAIRS_TO_SCORE, 2), replace=False)
    pd.DataFrame(pairs, columns=["firm_a", "firm_b"]).to_csv(
        folder / "extra" / "pairs.csv", index=False
    )


def write_model_graph(folder, profiles, share):
    """A share of real firms, with links that a model can learn.

    Each industry sells to a few others and competes within itself, and large firms are chosen more
    often. The folder `extra` gets firms that are left out, and pairs to score.
    """
    rng = np.random.default_rng(0)
    everyone = pd.read_parquet(profiles).sample(frac=1, random_state=0, ignore_index=True)
    (folder / "extra").mkdir()
    everyone[:NEW_FIRMS].to_csv(folder / "extra" / "new.csv", index=False)
    firms = everyone[NEW_FIRMS:][: round(share * (len(everyone) - NEW_FIRMS))]
    firms.to_csv(folder / "firms.csv", index=False)
    ids, industries = firms["id"].to_numpy(), pd.factorize(firms["industry"].fillna(""))[0]
    sizes = rng.pareto(1.2, len(ids)).clip(max=1000) + 1
    buyers = rng.choice(industries, (industries.max() + 1, CUSTOMER_INDUSTRIES))

    def pairs(count, among, columns):
        firsts = rng.choice(len(ids), round(count), p=sizes**0.5 / (sizes**0.5).sum())
        wanted = among[industries[firsts], rng.integers(among.shape[1], size=len(firsts))]
        seconds = np.empty_like(firsts)
        for industry in np.unique(wanted):
            members, rows = np.flatnonzero(industries == industry), wanted == industry
            seconds[rows] = rng.choice(members, rows.sum(), p=sizes[members] / sizes[members].sum())
        ends = np.column_stack([firsts, seconds])[firsts != seconds]
        return pd.DataFrame(ids[ends], columns=columns).drop_duplicates()

    own, two = np.arange(len(buyers))[:, None], ["firm_a", "firm_b"]
    joint = pairs(COLLABORATIONS * len(ids), np.hstack([own, buyers]), two)
    for name, table in {
        "supply": pairs(SUPPLY_LINKS * len(ids), buyers, ["supplier", "customer"]),
        "competitors": pairs(COMPETITOR_PAIRS * len(ids), own, two),
        "collaborations": joint.assign(type=rng.choice(["technology", "capital"], len(joint))),
        "extra/pairs": pairs(PAIRS_TO_SCORE, buyers, two),
    }.items():
        table.to_csv(folder / f"{name}.csv", index=False)


def copy_embeddings(folder, kept, cache):
    """Gives a workspace's cache the graph's embeddings. The folder `kept` has them between runs."""
    kept = kept or folder / "embeddings"
    texts = pd.read_csv(folder / "firms.csv", keep_default_na=False)["description"].str.strip()
    Encoder(encoder_name(), kept).encode([text for text in texts if text])
    shutil.copy(kept / "embeddings.sqlite", cache)
