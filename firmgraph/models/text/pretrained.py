"""Loading a small pretrained encoder, and running it for an output at each token."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from firmgraph.errors import ModelError
from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.progress import log, progress

MAX_TOKENS = 256
BATCH_SIZE = 16


@contextmanager
def loading(description: str) -> Iterator[None]:
    """Turns any failure into one sentence. Each library on the way from the hub has its own."""
    try:
        yield
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise ModelError(f"{description} could not be loaded: {cause}") from error


def load_pretrained(name: str, model_class: str) -> tuple[Any, Any]:
    """The tokenizer, and the model on the best device. `model_class` is one of transformers'."""
    log.info("Loading %s", name)
    import transformers

    from firmgraph.runtime.devices import best_device, fastest_dtype

    transformers.utils.logging.disable_progress_bar()
    verbosity = transformers.utils.logging.get_verbosity()
    # It would list the weights of a head that we do not use.
    transformers.utils.logging.set_verbosity_error()
    try:
        with loading(f"The model {name}"):
            tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            model = getattr(transformers, model_class).from_pretrained(name)
    finally:
        transformers.utils.logging.set_verbosity(verbosity)
    return tokenizer, model.to(best_device(), fastest_dtype(best_device())).eval()


def token_outputs(
    tokenizer: Any, model: Any, texts: Sequence[str], step: str
) -> list[tuple[Any, Floats]]:
    """For each text, its tokens as a `tokenizers.Encoding`, and the model's output at each."""
    import torch

    encodings = tokenizer(list(texts), truncation=True, max_length=MAX_TOKENS).encodings
    # Texts of like length go together, so that little is padding.
    order = sorted(range(len(texts)), key=lambda i: len(encodings[i]))
    outputs: dict[int, Floats] = {}
    with progress(step, total=len(texts), unit="sentence") as bar:
        for start in range(0, len(order), BATCH_SIZE):
            batch = order[start : start + BATCH_SIZE]
            ids = {"input_ids": [encodings[i].ids for i in batch]}
            with torch.inference_mode():
                output = model(**tokenizer.pad(ids, return_tensors="pt").to(model.device))[0]
            outputs.update(zip(batch, output.float().cpu().numpy(), strict=True))
            bar.update(len(batch))
    return [(tokens, outputs[i]) for i, tokens in enumerate(encodings)]
