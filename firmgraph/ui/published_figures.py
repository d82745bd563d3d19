"""What the two papers report. The figures come from other data, so are only a rough guide."""

import pandas as pd

from firmgraph.domain.relations import Relation

_INTERCORPREL = "InterCorpRel-LLM, on 3,211 US firms with FactSet's links"
SOURCES = {
    Relation.SUPPLY: f"{_INTERCORPREL} (its Table 2)",
    Relation.COMPETITOR: f"{_INTERCORPREL}, zero-shot (its Table 3)",
    Relation.COLLABORATION: "FirmCORe, on its 2,805 human-labelled pairs (its Tables 2 and 3)",
}
_FIGURES = {
    Relation.SUPPLY: {
        "model": ["InterCorpRel-LLM", "Vicuna-7B", "GPT-5", "GraphSAGE", "GAT"],
        "industry": ["with", "with", "with", "without", "without"],
        "accuracy_inductive": [0.8347, 0.7326, 0.5660, 0.7774, 0.7526],
        "f1_inductive": [0.8543, 0.7111, 0.2287, 0.5390, 0.5359],
    },
    Relation.COMPETITOR: {
        "model": ["InterCorpRel-LLM", "Vicuna-7B"],
        "industry": ["with", "with"],
        "accuracy_zero_shot": [0.7965, 0.7362],
        "f1_zero_shot": [0.7774, 0.6535],
    },
    Relation.COLLABORATION: {
        "model": ["Qwen3.6-27B"],
        "macro_f1": [0.7451],
        "mcc": [0.5225],
        "exact_match": [0.6157],
        "type_macro_f1": [0.5105],
        "direction_macro_f1": [0.5611],
    },
}


def figures(relation: Relation) -> pd.DataFrame:
    return pd.DataFrame(_FIGURES[relation])
