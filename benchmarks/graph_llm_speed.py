"""Pairs a second of the graph-language model's reader, beside stock ways to ask the same prompts.

    python benchmarks/graph_llm_speed.py [--backbone NAME | --shape 7b] [--pairs 64]

The firms are the sample's. Speed does not depend on the projector's values, so it is untrained.
Every contender gets the same inputs, model and dtype. Nothing is cached between them.
"""

import argparse
import statistics
import tempfile
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from firmgraph import GraphLLM
from firmgraph.api.demo import SAMPLE
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Relation, Role
from firmgraph.llm.causal import load_tokenizer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.graph_llm import frozen_llm, projector
from firmgraph.models.graph_llm.config import SMALL_BACKBONE, Config
from firmgraph.models.graph_llm.prompts import Prompts, chat_frame
from firmgraph.runtime.devices import best_device

WIDTHS = {"node": 134, "pair": 70}
PADDED_BATCH = 16


def seven_billion(folder):
    """Llama-2-7B's shape, which is the paper's Vicuna's, with random weights."""
    tokenizer = load_tokenizer(SMALL_BACKBONE)
    with torch.device(best_device()):
        config = LlamaConfig(vocab_size=len(tokenizer))
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def tasks(config, count):
    firms = pd.read_csv(SAMPLE / "firms.csv", keep_default_na=False).to_dict("records")
    links = pd.read_csv(SAMPLE / "supply.csv")[["supplier", "customer"]].to_numpy().tolist()
    snapshot = Snapshot.from_ids([*map(Firm.from_fields, firms)], {Relation.SUPPLY: links})
    rng = np.random.default_rng(0)
    nodes = rng.normal(0, 0.1, (len(firms), WIDTHS["node"] - 6)).astype(np.float32)
    prompts, order = Prompts(config, snapshot, nodes), rng.permutation(len(firms))
    for task, askers in (("one firm's candidates", order[[0] * count]), ("unrelated pairs", order)):
        features = rng.normal(0, 0.1, (count, WIDTHS["pair"])).astype(np.float32)
        rows = zip(askers, order[::-1], features, strict=False)
        yield task, [prompts.pair(a, b, Role.SUPPLIER, token) for a, b, token in rows]


def log_odds(backbone, logits):
    yes, no = (logits[:, ids].float().logsumexp(1) for ids in frozen_llm.yes_and_no(backbone))
    return (yes - no).tolist()


def one_by_one(read, wholes):
    """One new token, which is the least that `generate` can do."""
    found = []
    for whole in wholes:
        inputs = read.input_embeddings([whole])
        output = read.model.generate(
            inputs_embeds=inputs,
            attention_mask=torch.ones(inputs.shape[:2], dtype=torch.long, device=inputs.device),
            max_new_tokens=1,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
            pad_token_id=0,
        )
        found += log_odds(read.backbone, output.logits[0])
    return found


def padded(read, wholes):
    found = []
    for start in range(0, len(wholes), PADDED_BATCH):
        batch = wholes[start : start + PADDED_BATCH]
        inputs = read.input_embeddings(batch)
        lengths = torch.tensor(list(map(len, batch)), device=inputs.device)
        mask = torch.arange(inputs.shape[1], device=inputs.device) < lengths[:, None]
        logits = read.model(inputs_embeds=inputs, attention_mask=mask, use_cache=False).logits
        found += log_odds(read.backbone, logits[range(len(batch)), lengths - 1])
    return found


def compare(config, count, rounds):
    weights = projector.initial_weights(config.backbone, WIDTHS)
    read = frozen_llm.FrozenLlm(config.backbone, weights)
    print(config, read.model.device, read.model.dtype)
    for task, prompts in tasks(config, count):
        wholes = [chat_frame(config.backbone)[0] + p.prefix + p.suffix for p in prompts]
        ways = {
            "firmgraph": lambda p=prompts: frozen_llm.scores(config.backbone, weights, p),
            "generate": lambda w=wholes: one_by_one(read, w),
            "padded batch": lambda w=wholes: padded(read, w),
        }
        times, answers = {name: [] for name in ways}, {}
        for _ in range(rounds):
            for name, work in ways.items():
                start = time.perf_counter()
                answers[name] = np.array(work())
                times[name].append(time.perf_counter() - start)
        print(f"{task}, {np.mean(list(map(len, wholes))):.0f} tokens a prompt")
        ours, our_time = answers["firmgraph"], statistics.median(times["firmgraph"])
        for name, theirs in answers.items():
            taken, correlation = statistics.median(times[name]), np.corrcoef(ours, theirs)[0, 1]
            print(
                f"  {name:14}{count / taken:8.1f} pairs/s  we are {taken / our_time:.1f}× as fast; "
                f"same answer {np.mean((ours > 0) == (theirs > 0)):.0%}, log-odds within "
                f"{np.abs(ours - theirs).max():.2f}, correlation {correlation:.3f}",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--backbone")
    parser.add_argument("--shape", choices=["7b"])
    parser.add_argument("--profile-tokens", type=int)
    parser.add_argument("--pairs", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        backbone = seven_billion(folder) if options.shape else options.backbone
        config = Config.for_this_computer(GraphLLM(backbone))
        config = replace(config, profile_tokens=options.profile_tokens or config.profile_tokens)
        compare(config, options.pairs, options.rounds)


if __name__ == "__main__":
    main()
