"""Which way a language model is asked."""

from firmgraph.domain import Relation, ZeroShot
from firmgraph.errors import ModelError
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.snapshot import Snapshot
from firmgraph.models.zero_shot.base import LanguageJudge
from firmgraph.models.zero_shot.generated import GeneratingJudge
from firmgraph.models.zero_shot.weighed import WeighingJudge
from firmgraph.progress import log


def language_judge(
    model: LanguageModel, options: ZeroShot, relation: Relation, snapshot: Snapshot
) -> LanguageJudge:
    if options.mode != "json":
        if model.has_probabilities():
            return WeighingJudge(model, options, relation, snapshot)
        lack = f"The server gives no usable token probabilities for {model.name}"
        if options.mode == "probabilities":
            raise ModelError(f"{lack}; use --mode json.")
        log.warning("%s, so it is asked for JSON: uncalibrated, and sensitive to order.", lack)
    return GeneratingJudge(model, options, relation, snapshot)
