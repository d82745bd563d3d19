"""The interface of every model: it is trained on a graph, then maps pairs to probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from firmgraph.domain.arguments import DEFAULT_K
from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.domain.models import LINKS_AND_TEXT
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

# A language model judges this many of a fast model's candidates for each one that is wanted.
SHORTLIST_PER_RESULT = 2
SHORTLIST_SIZE = 150


@dataclass(frozen=True, eq=False)
class FittedModel:
    """The result of training. Its weights refer to no firm, so it also scores newer firms."""

    relation: Relation
    calibration: Calibration = field(default_factory=Calibration)
    arrays: Mapping[str, Any] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)
    # From `training_pairs.of_snapshot`. Only a saved model has them, and none of release 9e8f42f.
    training_pairs: np.ndarray | None = None

    def to_arrays(self) -> tuple[Mapping[str, Any], dict[str, Any]]:
        """The model's arrays, and a JSON-serialisable header with everything else."""
        header = {
            "relation": self.relation,
            "calibration": asdict(self.calibration),
            "model": self.metadata,
        }
        return self.arrays, header

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], header: Mapping[str, Any]) -> "FittedModel":
        calibration = Calibration(**header["calibration"])
        return cls(Relation(header["relation"]), calibration, arrays, header["model"])

    @classmethod
    def combine(
        cls, relation: Relation, parts: Mapping[str, "FittedModel"], metadata: Mapping[str, Any]
    ) -> "FittedModel":
        """Packs several fitted models into one, from which `part` gets each back."""
        arrays = {
            f"{part_name}:{name}": array
            for part_name, part in parts.items()
            for name, array in part.arrays.items()
        }
        headers = {name: part.to_arrays()[1] for name, part in parts.items()}
        return cls(relation, arrays=arrays, metadata={**metadata, "parts": headers})

    def part(self, name: str) -> "FittedModel":
        """One of the models that `combine` packed."""
        prefix = f"{name}:"
        arrays = {
            key.removeprefix(prefix): array
            for key, array in self.arrays.items()
            if key.startswith(prefix)
        }
        return self.from_arrays(arrays, self.metadata["parts"][name])


class Judge(ABC):
    """A model that answers for given pairs. Firms are positions in the snapshot."""

    name: ClassVar[str]
    # What its answers rest on, as shown to the user.
    basis: str
    relation: Relation
    snapshot: Snapshot
    # Whether it distributes its heavy work over a cluster, rather than being sent to each worker.
    parallelises_itself = False

    @abstractmethod
    def judge(self, pairs: Pairs) -> pd.DataFrame:
        """One row per pair: `probability`, `answer`, any other fields as text, and `reason`."""


class Scorer(Judge):
    """A trained model applied to one state of the graph, fast enough to rank every firm."""

    basis = LINKS_AND_TEXT

    def __init__(
        self, fitted: FittedModel, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> None:
        self.fitted = fitted
        self.relation = fitted.relation
        self.snapshot = snapshot
        self.similarity = similarity

    def applied_to(self, snapshot: Snapshot, similarity: SimilarityIndex) -> Self:
        """The same model on another state of the graph."""
        return type(self)(self.fitted, snapshot, similarity)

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

        def score_block(block: PairBlock) -> Floats:
            firms, rows = np.unique(block.firms, return_inverse=True)
            return self.score_all(firms, self.relation.forward)[rows, block.candidates]

        if not len(pairs):
            return np.zeros(0, np.float32)
        return map_pair_blocks(pairs, score_block, block_size(len(self.snapshot)))

    @property
    def link_calibration(self) -> Calibration:
        """What turns a score into the chance of a link."""
        return self.fitted.calibration

    def probabilities(self, scores: Floats) -> np.ndarray:
        return self.fitted.calibration.probabilities(scores)

    def is_positive(self, scores: Floats) -> np.ndarray:
        return scores >= self.fitted.calibration.threshold

    def predictions(self, pairs: Pairs, scores: Floats) -> pd.DataFrame:
        """A table of `probability`, `lift` and `answer`, from the pairs' scores.

        A subclass may add the label's other fields, as if each pair were a "yes".
        """
        probabilities = self.probabilities(scores)
        columns = {
            "probability": probabilities,
            "lift": self.fitted.calibration.lift(probabilities),
            "answer": np.where(self.is_positive(scores), "yes", "no"),
        }
        return pd.DataFrame(columns)

    def reasons(self, pairs: Pairs) -> Iterator[str]:
        reasons = Reasons(self.snapshot, self.similarity)
        return reasons.explain(self.relation, pairs)

    def judge(self, pairs: Pairs) -> pd.DataFrame:
        return self.judge_without_reasons(pairs).assign(reason=list(self.reasons(pairs)))

    def judge_without_reasons(self, pairs: Pairs) -> pd.DataFrame:
        """Like `judge`, without the `reason` column.

        Known pairs are scored a fold at a time with that fold hidden, so that a link is not
        evidence for itself.
        """
        # Fold -1 has the pairs that are not known, for which nothing is hidden.
        folds = np.where(self.snapshot.is_known(self.relation, pairs), pair_folds(pairs), -1)
        parts = []
        for fold in progress("Scoring pairs", np.union1d(folds, [-1]), unit="group"):
            scorer = self
            if fold >= 0:
                masked = self.snapshot.without_fold(self.relation, fold)
                scorer = self.applied_to(masked, self.similarity)
            rows = np.flatnonzero(folds == fold)
            scores = scorer.scores(pairs[rows])
            parts.append(scorer.predictions(pairs[rows], scores).set_index(rows))
        judged = pd.concat(parts).sort_index()
        judged.loc[judged["answer"] == "no", judged.columns.intersection(list(ATTRIBUTES))] = ""
        return judged

    def top_k(self, firms: Indices, role: Role, k: int) -> Ranking:
        """The top k of a block of firms, leaving out the firm itself and its known links."""
        return self.snapshot.top_candidates(firms, role, self.score_all(firms, role), k).ranking()


class TwoStageScorer(Scorer):
    """A model that is too slow for every pair, so it rescores a cheap first pass's short list."""

    @abstractmethod
    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        """Enough scored candidates to choose k from."""

    @abstractmethod
    def scores(self, pairs: Pairs) -> Floats: ...

    def score_all(self, firms: Indices, role: Role) -> Floats:
        return self.shortlist(firms, role, DEFAULT_K).dense(len(self.snapshot))

    def top_k(self, firms: Indices, role: Role, k: int) -> Ranking:
        return self.shortlist(firms, role, k).narrowed(k).ranking()


def shortlist_size(k: int) -> int:
    """How many candidates the first pass keeps when k results are wanted.

    It is the same for every usual k, so that the top ten are the first ten of the top fifty.
    """
    return max(k, SHORTLIST_SIZE)
