"""What both ways of asking a language model share."""

from firmgraph.domain import Relation, ZeroShot
from firmgraph.llm.backend import LanguageModel
from firmgraph.models.matrices import Pairs
from firmgraph.models.scorer import Judge
from firmgraph.models.snapshot import Snapshot
from firmgraph.models.zero_shot.prompts import WORDINGS, context


class LanguageJudge(Judge):
    name = ZeroShot.name
    spreads_itself = True
    mode: str

    def __init__(
        self, model: LanguageModel, options: ZeroShot, relation: Relation, snapshot: Snapshot
    ) -> None:
        self.model = model
        self.options = options
        self.relation = relation
        self.snapshot = snapshot
        self.wording = WORDINGS[options.language]
        self.system = self.wording.system(relation)

    def contexts(self, pairs: Pairs) -> list[str]:
        language = self.options.language
        return [context(self.snapshot, self.relation, language, a, b) for a, b in pairs.tolist()]
