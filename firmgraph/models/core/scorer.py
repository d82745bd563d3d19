"""The one interface of every model: trained on a graph, then pairs in and probabilities out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit

from firmgraph.domain.arguments import DEFAULT_K
from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.reasons import Reasons
from firmgraph.models.core.shortlist import Ranking, Shortlist
from firmgraph.models.core.snapshot import Snapshot, pair_folds
from firmgraph.models.linalg.matrices import block_size
from firmgraph.models.linalg.products import PairBlock, map_pair_blocks
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices, Pairs
from firmgraph.runtime.progress import progress

TEXT_ONLY = "text only"
# A language model judges this many of a fast model's candidates for each one that is wanted.
SHORTLIST_PER_RESULT = 2


@dataclass(frozen=True, eq=False)
class FittedModel:
    """What training leaves. It refers to no firm, so it also scores firms that arrive later."""

    relation: Relation
    calibration: Calibration = field(default_factory=Calibration)
    arrays: Mapping[str, Any] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def to_arrays(self) -> tuple[Mapping[str, Any], dict[str, Any]]:
        """Its arrays, and the rest as JSON."""
        rest = {"relation": self.relation, "calibration": asdict(self.calibration)}
        return self.arrays, rest | {"model": self.metadata}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], rest: Mapping[str, Any]) -> "FittedModel":
        calibration = Calibration(**rest["calibration"])
        return cls(Relation(rest["relation"]), calibration, arrays, rest["model"])

    @classmethod
    def combine(
        cls, relation: Relation, parts: Mapping[str, "FittedModel"], metadata: Mapping[str, Any]
    ) -> "FittedModel":
        """A model made of others."""
        arrays = {f"{p}:{name}": a for p in parts for name, a in parts[p].arrays.items()}
        rests = {name: part.to_arrays()[1] for name, part in parts.items()}
        return cls(relation, arrays=arrays, metadata={**metadata, "parts": rests})

    def part(self, name: str) -> "FittedModel":
        mark = f"{name}:"
        arrays = {k.removeprefix(mark): a for k, a in self.arrays.items() if k.startswith(mark)}
        return self.from_arrays(arrays, self.metadata["parts"][name])


class Judge(ABC):
    """Answers for given pairs. Firms are positions in the snapshot."""

    name: ClassVar[str]
    basis: str
    relation: Relation
    snapshot: Snapshot
    # Whether it hands its own heavy part to a cluster, rather than being sent there whole.
    parallelises_itself = False

    @abstractmethod
    def judge(self, pairs: Pairs) -> pd.DataFrame:
        """A row a pair: `probability`, `answer`, any other fields as text, and `reason`."""


class Scorer(Judge):
    """A trained model applied to one state of the graph, fast enough to rank every firm."""

    basis = "links and text"

    def __init__(
        self, fitted: FittedModel, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> None:
        self.fitted = fitted
        self.relation = fitted.relation
        self.snapshot = snapshot
        self.similarity = similarity

    @classmethod
    @abstractmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel: ...

    @abstractmethod
    def score_all(self, firms: Indices, role: Role) -> Floats:
        """Row i: the score of every firm as a candidate for firms[i]; -inf if not considered."""

    def scores(self, pairs: Pairs) -> Floats:
        """The score of each pair, read from the rows that `score_all` gives."""

        def of_block(block: PairBlock) -> Floats:
            firms, rows = np.unique(block.firms, return_inverse=True)
            return self.score_all(firms, self.relation.forward)[rows, block.candidates]

        if not len(pairs):
            return np.zeros(0, np.float32)
        return map_pair_blocks(pairs, of_block, block_size(len(self.snapshot)))

    def probabilities(self, scores: Floats) -> np.ndarray:
        return np.asarray(expit(self.fitted.calibration.log_odds(scores)))

    def is_positive(self, scores: Floats) -> np.ndarray:
        return scores >= self.fitted.calibration.threshold

    def attributes(self, pairs: Pairs, scores: Floats) -> dict[str, Any]:
        """Further fields, as they would be if each pair were a "yes"."""
        return {}

    def predictions(self, pairs: Pairs, scores: Floats) -> pd.DataFrame:
        answers = np.where(self.is_positive(scores), "yes", "no")
        found = {"probability": self.probabilities(scores), "answer": answers}
        return pd.DataFrame(found | self.attributes(pairs, scores))

    def reasons(self, pairs: Pairs) -> Iterator[str]:
        reasons = Reasons(self.snapshot, self.similarity, use_links=self.basis != TEXT_ONLY)
        return reasons.of(self.relation, pairs)

    def judge(self, pairs: Pairs) -> pd.DataFrame:
        return self.judge_without_reasons(pairs).assign(reason=list(self.reasons(pairs)))

    def judge_without_reasons(self, pairs: Pairs) -> pd.DataFrame:
        """A known pair is judged with itself hidden, or its own evidence would be the answer."""
        groups = np.where(self.snapshot.is_known(self.relation, pairs), pair_folds(pairs), -1)
        parts = []
        for group in progress("Scoring pairs", np.union1d(groups, [-1]), unit="group"):
            blind = self
            if group >= 0:
                seen = self.snapshot.without_fold(self.relation, group)
                blind = type(self)(self.fitted, seen, self.similarity)
            rows = np.flatnonzero(groups == group)
            parts.append(blind.predictions(pairs[rows], blind.scores(pairs[rows])).set_index(rows))
        judged = pd.concat(parts).sort_index()
        judged.loc[judged["answer"] == "no", judged.columns.intersection(list(ATTRIBUTES))] = ""
        return judged

    def top_k(self, firms: Indices, role: Role, k: int) -> Ranking:
        """The top k of a block of firms, leaving out the firm itself and its known links."""
        return self.snapshot.top_candidates(firms, role, self.score_all(firms, role), k).ranking()


class TwoStageScorer(Scorer):
    """A model that is too slow for every pair, so scores the few that a quick pass keeps."""

    @abstractmethod
    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        """Enough scored candidates to choose k from."""

    @abstractmethod
    def scores(self, pairs: Pairs) -> Floats: ...

    def score_all(self, firms: Indices, role: Role) -> Floats:
        listed = self.shortlist(firms, role, DEFAULT_K)
        scores = np.full((len(firms), len(self.snapshot)), -np.inf, np.float32)
        np.put_along_axis(scores, listed.candidates, listed.scores, axis=1)
        return scores

    def top_k(self, firms: Indices, role: Role, k: int) -> Ranking:
        return self.shortlist(firms, role, k).narrowed(k).ranking()


def shortlist_size(k: int) -> int:
    """How many candidates a quick pass keeps where k are wanted."""
    return 10 * max(k, DEFAULT_K)
