"""Pairs a second of the zero-shot modes, beside stock generation of one JSON reply a pair.

    FIRMGRAPH_LLM=MODEL python benchmarks/zero_shot_speed.py [--pairs 32]

The pairs are annotated pairs of the sample. Nothing is cached, and loading the model is not timed.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from firmgraph import ZeroShot, settings
from firmgraph.api.demo import SAMPLE
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Relation
from firmgraph.llm.backend import chat
from firmgraph.llm.causal import load_model, load_tokenizer
from firmgraph.llm.local import LocalModel
from firmgraph.models.core.labelled import LabelledSnapshot
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.zero_shot.factory import language_judge
from firmgraph.models.zero_shot.json_judge import REPLY_TOKENS


def one_by_one(judge, pairs):
    tokenizer, model = load_tokenizer(judge.model.name), load_model(judge.model.name)
    lengths = []
    for prompt in judge.prompts(pairs):
        inputs = tokenizer.apply_chat_template(
            chat(judge.system, prompt),
            add_generation_prompt=True,
            enable_thinking=False,
            return_tensors="pt",
        ).to(model.device)
        output = model.generate(**inputs, do_sample=False, max_new_tokens=REPLY_TOKENS)
        lengths.append(output.shape[1] - inputs["input_ids"].shape[1])
    return f"{np.mean(lengths):.0f} tokens a reply"


def together(judge, pairs):
    return f"{(judge.judge(pairs)['answer'] == 'yes').mean():.0%} yes"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--pairs", type=int, default=32)
    count = parser.parse_args().pairs
    firms = pd.read_csv(SAMPLE / "firms.csv", keep_default_na=False).to_dict("records")
    snapshot = LabelledSnapshot.from_rows(
        Snapshot.from_ids([*map(Firm.from_fields, firms)], {}), []
    )
    ends = pd.read_csv(SAMPLE / "annotations.csv")[["firm_a", "firm_b"]].sample(
        count, random_state=0
    )
    pairs = ends.map(snapshot.position.get).to_numpy()
    with tempfile.TemporaryDirectory() as cache:
        model = LocalModel(settings.llm_name(), Path(cache))
        model.generate("Be brief.", ["Hello"], 4)
        weighing, generating = (
            language_judge(model, ZeroShot(mode), Relation.COLLABORATION, snapshot)
            for mode in ("probabilities", "json")
        )
        rates = {}
        for name, work in {
            "stock generate": partial(one_by_one, generating),
            "--mode json": partial(together, generating),
            "--mode probabilities": partial(together, weighing),
        }.items():
            start = time.perf_counter()
            note = work(pairs)
            rates[name] = rate = count / (time.perf_counter() - start)
            print(
                f"{name:22}{rate:7.3f} pairs/s  {rate / rates['stock generate']:.1f}×  {note}",
                flush=True,
            )


if __name__ == "__main__":
    main()
