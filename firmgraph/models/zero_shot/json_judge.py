"""FirmCORe's way: the model writes JSON for the pair as shown, and is taken at its word."""

import pandas as pd

from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.domain.relations import Relation
from firmgraph.domain.spellings import Answer
from firmgraph.llm.prompt_text import first_json_object, is_json_object
from firmgraph.models.zero_shot.base import LanguageJudge
from firmgraph.runtime.arrays import Pairs

REPLY_TOKENS = 320
# A reply has no probability. These only put its answers in order.
STAND_INS = {"yes": {"high": 0.9, "other": 0.6}, "no": {"high": 0.1, "other": 0.4}}


class JsonJudge(LanguageJudge):
    mode = "json"
    basis = "self-reported"

    def prompts(self, pairs: Pairs) -> list[str]:
        return [
            f"{text}\n\n{self.template.for_json(self.relation)}" for text in self.contexts(pairs)
        ]

    def judge(self, pairs: Pairs) -> pd.DataFrame:
        replies = self.model.generate(self.system, self.prompts(pairs), REPLY_TOKENS)
        columns = ["probability", *Answer._fields, "strict_json", "raw", "reason"]
        judged = pd.DataFrame(map(read_reply, replies), columns=columns).astype(
            {"probability": float}
        )
        unasked = [] if self.relation is Relation.COLLABORATION else list(ATTRIBUTES)
        return judged.drop(columns=unasked)


def read_reply(reply: str) -> tuple[object, ...]:
    stated = first_json_object(reply)
    answer = Answer.read(stated)
    stand_ins = STAND_INS.get(answer.answer, {})
    probability = stand_ins.get(answer.confidence, stand_ins.get("other"))
    # JSON can spell half of a surrogate pair, which cannot be stored or printed.
    reason = str(stated.get("reason") or "").encode(errors="replace").decode()
    return probability, *answer, is_json_object(reply), reply, reason
