"""What the models' short cuts gain and cost, each beside the plain way in the same run."""

from functools import partial

import numpy as np
from timing import calls

from firmgraph.domain.arguments import DEFAULT_K
from firmgraph.domain.relations import Relation
from firmgraph.evaluation.splits import Split
from firmgraph.models.core.snapshot import as_pairs
from firmgraph.models.linalg.matrices import blocks, l2_normalise_rows
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.text.encoder import embed_in_windows, load_model
from firmgraph.runtime.threads import thread_map
from firmgraph.settings import encoder_name

HELD_OUT = 300


def embedding(profiles):
    """Stock `encode` reads the start of a text only, so it is given the same windows as texts."""
    from sentence_transformers import SentenceTransformer

    stock, ours = SentenceTransformer(encoder_name()), load_model(encoder_name())
    tokens = stock.tokenizer(
        profiles, truncation=True, max_length=stock.max_seq_length, return_overflowing_tokens=True
    )
    windows = stock.tokenizer.batch_decode(tokens["input_ids"], skip_special_tokens=True)
    quick = calls(partial(embed_in_windows, ours), [profiles] * 3).median
    usual = calls(stock.encode, [windows] * 3).median
    exact = l2_normalise_rows(embed_in_windows(stock, profiles))
    least = (embed_in_windows(ours, profiles) * exact).sum(axis=1).min()
    return (
        f"Embedding {len(profiles)} profiles: {quick:.1f} s, stock {usual:.1f} s, "
        f"{usual / quick:.2f} times as fast. Lowest cosine to stock's vector: {least:.5f}"
    )


def recall_kept(snapshot, similarity):
    """Links of held-out firms in their top ten: from the short list, and from every firm."""
    split = Split.for_fold(Relation.SUPPLY, snapshot, 0)
    ranker = Ranker(Ranker.train(Relation.SUPPLY, split.seen, similarity), split.seen, similarity)
    firms = np.random.default_rng(0).permutation(np.flatnonzero(split.is_test))[:HELD_OUT]

    def found(k, role, block):
        top = ranker.shortlist(block, role, k).narrowed(DEFAULT_K).ranking()
        return snapshot.has_link(role.relation, as_pairs(top.firms, top.candidates, role)).sum()

    parts = list(blocks(firms, 30 * len(snapshot)))
    short, every = (
        sum(sum(thread_map(partial(found, k, role), parts)) for role in Relation.SUPPLY.roles)
        for k in (DEFAULT_K, len(snapshot))
    )
    return f"Links found: {short} by the short list, {every} by every pair: {short / every:.1%}"
