"""The jobs of the public API: `graph` runs them, and `graph.queue` leaves them to a worker."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from firmgraph.domain.arguments import DEFAULT_K, parse_choice
from firmgraph.domain.models import GraphLLM, Model, ZeroShot, checked_model
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.domain.requests import FOLDS, Benchmark, Predict, Request, Score, Train
from firmgraph.graph.store import Store

if TYPE_CHECKING:
    from firmgraph.ingest.reading import Source

Outcome = TypeVar("Outcome")


class JobMethods(ABC, Generic[Outcome]):
    """Checks each job's input and builds its request, which a subclass runs or queues."""

    _store: Store

    def train(self, model: str | GraphLLM | None = None, *, decisions: bool = False) -> Outcome:
        """Train and save one model, or each relation's default. Returns one row per relation.

        With `decisions`, analysts' accepted and rejected candidates are training examples too.

        >>> graph.train(firmgraph.GraphLLM(backbone="Qwen/Qwen3-4B", steps=3000))
        """
        checked_model(model)
        return self._run(Train(model, decisions))

    def predict(self, model: Model = None, k: int = DEFAULT_K) -> Outcome:
        """Write each firm's top k per role as PREDICTED edges, replacing the model's last set."""
        return self._run(Predict(checked_model(model), k))

    def score(
        self,
        pairs: "Source",
        relation: str | None = None,
        *,
        model: Model = None,
        encoding: str | None = None,
    ) -> Outcome:
        """Score the pairs in a table of `firm_a` and `firm_b`, in order, and store the scores.

        >>> graph.score(pd.DataFrame({"firm_a": ["TSMC"], "firm_b": ["Apple"]}))
        >>> graph.score("pairs.csv", model=firmgraph.ZeroShot(language="zh", reasons=True))
        """
        from firmgraph.ingest.pairs import read_pairs

        scoring_model = checked_model(model)
        if (
            isinstance(scoring_model, ZeroShot)
            or scoring_model == Relation.COLLABORATION.default_model
        ):
            default_relation = Relation.COLLABORATION
        else:
            default_relation = Relation.SUPPLY
        relation = parse_choice("relation", PREDICTED_RELATIONS, relation or default_relation)
        id_pairs = read_pairs(pairs, relation, self._store, encoding)
        return self._run(Score(scoring_model, relation, id_pairs))

    def benchmark(
        self,
        relation: str = Relation.SUPPLY,
        *,
        splits: int | None = None,
        keep_names: bool = False,
        zero_shot: Sequence[ZeroShot] = (),
        graph_llm: GraphLLM | None = None,
        ablations: bool = False,
        limit: int | None = None,
        save: str | os.PathLike[str] | None = None,
    ) -> Outcome:
        """Measure every model on held-out firms, and store the run. Saved models are untouched.

        >>> graph.benchmark("collaboration", zero_shot=[firmgraph.ZeroShot("json")], limit=200)
        """
        relation = parse_choice("relation", PREDICTED_RELATIONS, relation)
        if splits is None:
            splits = FOLDS if relation is Relation.COLLABORATION else 1
        folder = str(Path(save).absolute()) if save else None
        return self._run(
            Benchmark(
                relation, splits, keep_names, tuple(zero_shot), graph_llm, ablations, limit, folder
            )
        )

    @abstractmethod
    def _run(self, request: Request) -> Outcome: ...
