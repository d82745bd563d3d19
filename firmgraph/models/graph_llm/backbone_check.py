"""Tries a backbone before any training, so that one which cannot be used is refused at once."""

from functools import lru_cache

import numpy as np
import torch

from firmgraph.errors import ModelError
from firmgraph.models.graph_llm import projector
from firmgraph.models.graph_llm.frozen_llm import FrozenLlm, yes_and_no
from firmgraph.models.graph_llm.prompts import NODE, Prompt, Segment, chat_frame, tokenise
from firmgraph.runtime.devices import is_out_of_memory

# The relative error allowed in logits. Rounding in bfloat16 stays well below it.
TOLERANCE = 0.15


@lru_cache(maxsize=4)
def check_backbone(backbone: str) -> None:
    """Raises a ModelError unless the backbone reads graph tokens, and passes gradients to them."""
    weights = projector.initial_weights(backbone, {"node": 1})
    try:
        fault = _find_fault(FrozenLlm(backbone, weights))
    except ModelError:
        raise
    except Exception as error:  # Each architecture and chat template fails in its own way.
        if is_out_of_memory(error):
            raise
        fault = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    if fault:
        raise ModelError(f"{backbone} cannot be graph-llm's backbone ({fault}); choose another.")


def _find_fault(llm: FrozenLlm) -> str | None:
    """Reads two prompts as training does, and the shorter one by the model's own forward pass."""
    if not all(yes_and_no(llm.backbone)):
        return "it has no single tokens for Yes and No"
    opening, closing = chat_frame(llm.backbone)
    prefix = tokenise(llm.backbone, "A:") + Segment((NODE,), (np.ones(1, np.float32),))
    prompts = [Prompt(prefix, prefix + closing), Prompt(prefix, closing)]
    weight = llm.projector["node weight"].requires_grad_()
    with torch.enable_grad(), projector.eager_attention_on_cpu(llm.model):
        ours = llm.logits(llm.final_states(prompts)[-1][-1])
        (gradient,) = torch.autograd.grad(ours.max(), weight)
    with torch.no_grad():
        inputs = llm.model_inputs([opening + prefix + closing])
        own = llm.model(**inputs, use_cache=False).logits[0, -1].float()
    if not (gradient.isfinite().all() and gradient.any()):
        return "no gradient reaches its graph tokens"
    if not (ours - own).std() <= TOLERANCE * own.std():
        return "its logits are computed in a way that firmgraph does not know"
    return None
