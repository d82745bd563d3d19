"""FirmCORe's method: the model writes JSON for the pair in the order given, uncalibrated."""

import pandas as pd

from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.domain.relations import Relation
from firmgraph.domain.spellings import Answer
from firmgraph.llm.prompt_text import first_json_object, is_json_object
from firmgraph.models.zero_shot.base import LanguageJudge
from firmgraph.runtime.arrays import Pairs

REPLY_TOKENS = 320
# A reply has no probability. These, by answer and confidence, serve only to rank the replies.
NOMINAL_PROBABILITIES = {"yes": {"high": 0.9, "other": 0.6}, "no": {"high": 0.1, "other": 0.4}}


class JsonJudge(LanguageJudge):
    mode = "json"
    basis = "self-reported"

    def prompts(self, pairs: Pairs) -> list[str]:
        request = self.template.json_instructions(self.relation)
        return [f"{context}\n\n{request}" for context in self.contexts(pairs)]

    def judge(self, pairs: Pairs) -> pd.DataFrame:
        replies = self.model.generate(self.system, self.prompts(pairs), REPLY_TOKENS)
        columns = ["probability", *Answer._fields, "strict_json", "raw", "reason"]
        predictions = pd.DataFrame(map(parse_reply, replies), columns=columns)
        predictions = predictions.astype({"probability": float})
        if self.relation is Relation.COLLABORATION:
            return predictions
        return predictions.drop(columns=list(ATTRIBUTES))


def parse_reply(reply: str) -> tuple[object, ...]:
    """Parse a reply into a row of the table that `JsonJudge.judge` returns."""
    fields = first_json_object(reply)
    answer = Answer.parse(fields)
    by_confidence = NOMINAL_PROBABILITIES.get(answer.answer, {})
    probability = by_confidence.get(answer.confidence, by_confidence.get("other"))
    # JSON can spell half of a surrogate pair, which cannot be stored or printed.
    reason = str(fields.get("reason") or "").encode(errors="replace").decode()
    return probability, *answer, is_json_object(reply), reply, reason
