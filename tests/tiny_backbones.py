"""Tiny language models with random weights, one for each of the main families."""

from functools import cache

from support import SMALL

SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
}
GEMMA = {
    "layer_types": ["sliding_attention", "full_attention"],
    "sliding_window": 16,
    "final_logit_softcapping": 3.0,
}
# By transformers' model type, the settings that make a family differ from Llama.
FAMILIES = {
    "llama": {},
    "mistral": {"sliding_window": 16},
    "qwen3": {},
    "qwen3_5_text": {
        "layer_types": ["linear_attention", "full_attention"],
        "linear_key_head_dim": 8,
        "linear_value_head_dim": 8,
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 2,
    },
    "gemma3_text": GEMMA,
    "gemma4_text": GEMMA | {"hidden_size_per_layer_input": 4, "vocab_size_per_layer_input": 49152},
    "granite": {"logits_scaling": 4.0, "embedding_multiplier": 12.0},
    "phi3": {},
    "smollm3": {"no_rope_layer_interval": 2},
    "gpt2": {},
}


@cache
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(SMALL)


class TinyBackbones(dict):
    """Each family's folder, which is made when it is first asked for."""

    def __init__(self, parent):
        self.parent = parent

    def __missing__(self, family):
        import torch
        from transformers import AutoConfig, AutoModelForCausalLM

        tokens = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos")}
        settings = SHAPE | tokens | {"vocab_size": len(tokenizer()), "initializer_range": 0.3}
        config = AutoConfig.for_model(family, **settings | FAMILIES[family])
        self[family] = folder = str(self.parent / family)
        torch.manual_seed(0)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer().save_pretrained(folder)
        if family == "gpt2":
            (self.parent / family / "chat_template.jinja").unlink()
        return folder
