"""The base class of the JSON judge and the log-probability judge."""

from firmgraph.domain.models import ZeroShot
from firmgraph.domain.relations import Relation
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.core.scorer import Judge
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.zero_shot.prompts import TEMPLATES, pair_context
from firmgraph.runtime.arrays import Pairs


class LanguageJudge(Judge):
    name = ZeroShot.name
    parallelises_itself = True
    mode: str

    def __init__(
        self, model: LanguageModel, options: ZeroShot, relation: Relation, snapshot: Snapshot
    ) -> None:
        self.model = model
        self.options = options
        self.relation = relation
        self.snapshot = snapshot
        self.template = TEMPLATES[options.language]
        self.system = self.template.system(relation)

    def contexts(self, pairs: Pairs) -> list[str]:
        """For each pair, the part of the prompt that describes its two firms."""
        language = self.options.language
        return [
            pair_context(self.snapshot, self.relation, language, a, b) for a, b in pairs.tolist()
        ]
