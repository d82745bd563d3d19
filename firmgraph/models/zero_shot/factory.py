"""Chooses between the log-probability judge and the JSON judge."""

from firmgraph.domain.models import ZeroShot
from firmgraph.domain.relations import Relation
from firmgraph.errors import ModelError
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.zero_shot.base import LanguageJudge
from firmgraph.models.zero_shot.json_judge import JsonJudge
from firmgraph.models.zero_shot.logprob_judge import LogprobJudge
from firmgraph.runtime.progress import log


def language_judge(
    model: LanguageModel, options: ZeroShot, relation: Relation, snapshot: Snapshot
) -> LanguageJudge:
    """The judge for the chosen mode. By default, log-probabilities if the model gives them."""
    if options.mode != "json":
        if model.has_probabilities():
            return LogprobJudge(model, options, relation, snapshot)
        problem = f"The server gives no usable token probabilities for {model.name}"
        if options.mode == "probabilities":
            raise ModelError(f"{problem}; use --mode json.")
        log.warning("%s, so it is asked for JSON: uncalibrated, and sensitive to order.", problem)
    return JsonJudge(model, options, relation, snapshot)
