"""The jobs of the public API: `graph` runs them, and `graph.queue` leaves them to a worker."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import pandas as pd

from firmgraph.domain.arguments import DEFAULT_K, checked_description, parse_choice
from firmgraph.domain.conditions import Where, checked_where
from firmgraph.domain.models import GraphLLM, Model, ZeroShot, checked_model
from firmgraph.domain.relations import PREDICTED_RELATIONS, PREDICTED_ROLES, Relation
from firmgraph.domain.requests import (
    ACCEPT_ABOVE,
    DEFAULT_SECTORS,
    FOLDS,
    Benchmark,
    Fetch,
    Predict,
    Request,
    Score,
    SecondOpinion,
    Train,
)
from firmgraph.errors import InputError, QueryError
from firmgraph.graph.named_queries import parse_as_of
from firmgraph.graph.selection import check_columns
from firmgraph.graph.store import Store

if TYPE_CHECKING:
    from firmgraph.ingest.reading import Source

Outcome = TypeVar("Outcome")
File = str | os.PathLike[str]
FORECAST_MONTHS = 6


class JobMethods(ABC, Generic[Outcome]):
    """Checks each job's input and builds its request, which a subclass runs or queues."""

    _store: Store

    def fetch(
        self,
        source: str,
        firms: str | Sequence[str] = (),
        *,
        everything: bool = False,
        country: str | Sequence[str] = (),
        industry: str | Sequence[str] = (),
        follow: int = 0,
        accept_above: float = ACCEPT_ABOVE,
        identity: str | None = None,
        llm: bool = False,
    ) -> Outcome:
        """Fill gaps from `listed`, `sec` or `gleif`, as one import. Returns a row for each firm.

        `gleif` is sent the firms' names, and `sec` sees which filers are asked for.

        >>> graph.fetch("listed", industry="Semiconductors & Semiconductor Equipment")
        >>> graph.fetch("sec", "NVDA", follow=1, identity="Ada Byron ada@example.com")
        """
        selection = _texts(firms), everything, _texts(country), _texts(industry)
        return self._run(Fetch(source, *selection, follow, accept_above, identity, llm))

    def train(self, model: str | GraphLLM | None = None, *, decisions: bool = False) -> Outcome:
        """Train and save one model, or each relation's default. Returns one row per relation.

        With `decisions`, analysts' accepted and rejected candidates are training examples too.

        >>> graph.train(firmgraph.GraphLLM(backbone="Qwen/Qwen3-4B", steps=3000))
        """
        checked_model(model)
        return self._run(Train(model, decisions))

    def predict(self, model: Model = None, k: int = DEFAULT_K, *, where: Where = None) -> Outcome:
        """Write each firm's top k per role as PREDICTED edges, replacing the model's last set.

        >>> graph.predict(where=["country!=China", "revenue>1000"])
        """
        conditions = checked_where(where)
        # A queued job would fail only once a worker has taken it.
        check_columns(self._store, conditions)
        return self._run(Predict(checked_model(model), k, conditions))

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

    def second_opinion(
        self,
        leads: pd.DataFrame,
        model: str | ZeroShot,
        *,
        describe: str | None = None,
        where: Where = None,
    ) -> Outcome:
        """Another model's answer on each lead of a table from `partners`. No prediction is stored.

        Leads for a description need the same `describe`, and filtered ones the same `where`.

        >>> graph.queue.second_opinion(graph.partners("TSMC"), "zero-shot")
        """
        second_model = checked_model(model)
        if not second_model:
            raise InputError("Name the model whose opinion you want.")
        if not {"firm", "candidate", "role"} <= set(leads) or leads["role"].nunique() != 1:
            raise InputError("A second opinion needs leads from `partners`, all for one role.")
        role = parse_choice("role", PREDICTED_ROLES, leads["role"].iloc[0])
        pairs = leads[["firm", "candidate"]].astype(str).to_numpy().tolist()
        description = checked_description(describe)
        return self._run(
            SecondOpinion(second_model, role, pairs, description, checked_where(where))
        )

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
        save: File | None = None,
        models: str | Sequence[str] | None = None,
        industry: str = "both",
        until: str | date | None = None,
        through: str | date | None = None,
        links: int | None = None,
        hold_out: str = "firms",
        predictions: File | Sequence[File] = (),
        export_split: File | None = None,
    ) -> Outcome:
        """Measure models and rules on held-out links, and store the run. Saved models stay as is.

        With `export_split`, it only writes the files that someone else needs for `predictions`.

        >>> graph.benchmark("supply", until="2020-12-31", models=["ranker"], industry="with")
        >>> graph.benchmark("collaboration", zero_shot=[firmgraph.ZeroShot("json")], limit=200)
        """
        relation = parse_choice("relation", PREDICTED_RELATIONS, relation)
        if splits is None and hold_out == "sectors":
            splits = DEFAULT_SECTORS
        elif splits is None:
            splits = FOLDS if relation is Relation.COLLABORATION else 1
        if isinstance(models, str):
            models = [models]
        if isinstance(predictions, str | os.PathLike):
            predictions = [predictions]
        last_seen, last_measured = _iso_day("until", until), _iso_day("through", through)
        request = Benchmark(
            relation,
            splits,
            keep_names,
            tuple(zero_shot),
            graph_llm,
            ablations,
            limit,
            save=_absolute(save) if save else None,
            models=None if models is None else tuple(dict.fromkeys(models)),
            industry=industry,
            until=last_seen,
            through=last_measured or (last_seen and _end_of_forecast(last_seen)),
            links=links,
            hold_out=hold_out,
            predictions=tuple(map(_absolute, predictions)),
            export_split=_absolute(export_split) if export_split else None,
        )
        return self._run(request)

    @abstractmethod
    def _run(self, request: Request) -> Outcome: ...


def _texts(one_or_several: str | Sequence[str]) -> tuple[str, ...]:
    is_one = isinstance(one_or_several, str | int)
    return tuple(map(str, [one_or_several] if is_one else one_or_several))


def _absolute(file: File) -> str:
    """The path as a worker in another folder finds it."""
    return str(Path(file).absolute())


def _iso_day(option: str, day: str | date | None) -> str | None:
    try:
        return None if day is None else parse_as_of(str(day))
    except QueryError:
        raise InputError(f"“{option}” is a date such as 2024-03-31, not {str(day)!r}.") from None


def _end_of_forecast(until: str) -> str:
    # Counted from the next day, so that 30 June gives 31 December.
    one_day = pd.DateOffset(days=1)
    end = pd.Timestamp(until) + one_day + pd.DateOffset(months=FORECAST_MONTHS) - one_day
    return end.date().isoformat()
