"""The graph and the models as last read, kept in memory until either changes."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from firmgraph import settings
from firmgraph.domain.models import RERANKER, ZeroShot
from firmgraph.domain.relations import LINK_PREDICTION_RELATIONS, PREDICTED_RELATIONS, Relation
from firmgraph.domain.wording import counted
from firmgraph.errors import ModelError
from firmgraph.graph import facts, staged_models
from firmgraph.graph.store import Store
from firmgraph.llm.backend import LanguageModel
from firmgraph.llm.factory import configured_language_model
from firmgraph.models import saved
from firmgraph.models.core.labelled import LabelledSnapshot
from firmgraph.models.core.scorer import FittedModel, Judge, Scorer, TwoStageScorer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.reranker.model import Reranker, describe_weight
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.models.text.similarity_cache import cached_index
from firmgraph.models.typed.from_supply import PartnersFromSupply
from firmgraph.models.zero_shot.factory import language_judge
from firmgraph.names.directory import Directory
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.runtime.cluster import ray_address
from firmgraph.runtime.progress import log

T = TypeVar("T")
S = TypeVar("S", bound=Scorer)
FEW_LINKS = 30
ENOUGH_TO_RETRAIN = 10


class State:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.encoder = Encoder(settings.encoder_name(), store.workspace.subfolder("cache"))
        self._cache: dict[Hashable, tuple[object, Any]] = {}
        self._lock = threading.RLock()

    @property
    def models(self) -> Path:
        return staged_models.published_folder(self.store)

    def snapshot(self) -> Snapshot:
        read = partial(_read_snapshot, self.store)
        snapshot = self._cached("snapshot", facts.revision(self.store), read)
        if not len(snapshot):
            raise ModelError("The graph has no firms yet; load some with `firmgraph ingest`.")
        return snapshot

    def similarity(self, snapshot: Snapshot) -> SimilarityIndex:
        read = partial(cached_index, snapshot.firms, self.encoder)
        return self._cached("similarity", (snapshot.firms, self.encoder.identity), read)

    def exact_similarity(self, snapshot: Snapshot) -> SimilarityIndex:
        """The index for training, which must not depend on the order in which firms came."""
        version = snapshot.firms, self.encoder.identity
        with self._lock:
            if "similarity" in self._cache and self._cache["similarity"][1].changes:
                del self._cache["similarity"]
            read = partial(cached_index, snapshot.firms, self.encoder, exact=True)
            return self._cached("similarity", version, read)

    def directory(self, snapshot: Snapshot) -> Directory:
        return self._cached("directory", snapshot, lambda: Directory(snapshot.firms))

    def labelled_snapshot(self, snapshot: Snapshot) -> LabelledSnapshot:
        def read() -> LabelledSnapshot:
            return LabelledSnapshot.from_rows(snapshot, facts.read_labels(self.store))

        return self._cached("labelled", snapshot, read)

    def snapshot_for(self, relation: Relation, snapshot: Snapshot) -> Snapshot:
        """The snapshot that this relation's models see. Only collaboration's has labels."""
        return self.labelled_snapshot(snapshot) if relation is Relation.COLLABORATION else snapshot

    def scorer(self, name: str, relation: Relation, snapshot: Snapshot) -> Scorer:
        """The saved model on this snapshot. It is loaded again when its file changes."""
        if name == RERANKER:
            return self.reranker(relation, snapshot)

        def load() -> Scorer:
            seen = self.snapshot_for(relation, snapshot)

            def train(model: type[Scorer]) -> FittedModel:
                return model.train(relation, seen, self.similarity(snapshot))

            model, fitted = saved.load(self.models, name, relation, self.encoder, train)
            warn_of_few_links(fitted, snapshot)
            return model(fitted, seen, self.similarity(snapshot))

        file = saved.model_path(self.models, name, relation)
        saved_at = file.stat().st_mtime_ns if file.exists() else None
        return self._cached((name, relation), (snapshot, saved_at, self.encoder.identity), load)

    def limited_to(self, scorer: S, eligible: frozenset[str] | None) -> S:
        """The same model, whose every short list has only these firms. None allows all."""
        if eligible is None:
            return scorer

        def apply() -> S:
            snapshot = replace(scorer.snapshot, eligible=eligible)
            return scorer.applied_to(snapshot, scorer.similarity)

        return self._cached(("limited", scorer.relation), (scorer, eligible), apply)

    def has_default_model(self, relation: Relation) -> bool:
        return saved.model_path(self.models, relation.default_model, relation).exists()

    def retriever(self, relation: Relation, snapshot: Snapshot) -> Scorer:
        """The model that proposes leads unless one is named, and a language model's short list.

        It is the relation's default model, or the supply ranker if no typed model is trained.
        """
        if self.has_default_model(relation) or relation in LINK_PREDICTION_RELATIONS:
            return self.scorer(relation.default_model, relation, snapshot)
        supply = cast(TwoStageScorer, self.retriever(Relation.SUPPLY, snapshot))
        return PartnersFromSupply(supply, self.labelled_snapshot(snapshot))

    def reranker(self, relation: Relation, snapshot: Snapshot) -> Reranker:
        """The configured language model over the retriever, at the weight fitted for it."""
        first = cast(TwoStageScorer, self.retriever(relation, snapshot))
        fitted = self._saved_weight(first)
        llm = self.language_model()
        if llm.name != fitted.metadata["llm"]:
            raise ModelError(
                f"The reranker's weight was fitted for {fitted.metadata['llm']}, not {llm.name}; "
                f"set FIRMGRAPH_LLM to that one, or run `firmgraph train --model {RERANKER}`."
            )
        if isinstance(first, PartnersFromSupply) and fitted.metadata["weighting"]["weight"]:
            raise ModelError("The reranker was fitted for the typed model; run `firmgraph train`.")
        if not fitted.metadata["weighting"]["weight"]:
            log.warning("For %s links, %s, so it moves no lead.", relation, describe_weight(fitted))
        return Reranker(fitted, first, llm)

    def language_model(self) -> LanguageModel:
        version = settings.llm_name(), settings.llm_endpoint(), ray_address()
        return self._cached(
            "llm", version, lambda: configured_language_model(self.encoder.cache_folder)
        )

    def language_judge(self, options: ZeroShot, relation: Relation, seen: Snapshot) -> Judge:
        return language_judge(self.language_model(), options, relation, seen)

    def judge(self, model: str | ZeroShot, relation: Relation, snapshot: Snapshot) -> Judge:
        if isinstance(model, ZeroShot):
            return self.language_judge(model, relation, self.snapshot_for(relation, snapshot))
        if model == RERANKER:
            first = cast(TwoStageScorer, self.retriever(relation, snapshot))
            llm = self.language_model()
            is_saved = saved.model_path(self.models, model, relation).exists()
            # An opinion needs no weight, so one that was fitted for another model is no obstacle.
            if not is_saved or self._saved_weight(first).metadata["llm"] != llm.name:
                return Reranker.unfitted(first, llm)
        return self.scorer(model, relation, snapshot)

    def _saved_weight(self, first: Scorer) -> FittedModel:
        # It has no earlier format, so nothing is ever trained again on loading.
        _, fitted = saved.load(
            self.models, RERANKER, first.relation, self.encoder, lambda _: first.fitted
        )
        return fitted

    def _cached(self, slot: Hashable, version: object, build: Callable[[], T]) -> T:
        """The value in this slot, which is built anew when its version changes."""
        with self._lock:
            if slot not in self._cache or self._cache[slot][0] != version:
                self._cache[slot] = version, build()
            value: T = self._cache[slot][1]
            return value


@infrequent_gc()
def _read_snapshot(store: Store) -> Snapshot:
    # The server works on the links while Python decodes the firms.
    with ThreadPoolExecutor(1) as reader:
        firms = reader.submit(facts.read_firms, store)
        links = {r: facts.read_links(store, r) for r in LINK_PREDICTION_RELATIONS}
        periods = {r: facts.read_periods(store, r) for r in LINK_PREDICTION_RELATIONS}
        filed = {r: facts.read_filing_periods(store, r) for r in PREDICTED_RELATIONS}
    return Snapshot.from_ids(firms.result(), links, periods, filed)


def warn_of_few_links(fitted: FittedModel, snapshot: Snapshot) -> None:
    """Says what a ranker's probabilities are worth if it has learned from few links, or none."""
    learned, relation = fitted.metadata.get("links"), fitted.relation
    if learned is None or learned >= FEW_LINKS:
        return
    if learned:
        few = counted(learned, f"{relation} link")
        notice = (
            f"The ranker has learned from only {few}, so its probabilities "
            "are rough, and low because so few links are recorded"
        )
    else:
        notice = (
            f"The ranker had too few {relation} links to learn from, so it goes by its starting "
            "weights, and its probabilities are a guess"
        )
    if (links := snapshot.link_count(relation)) >= learned + ENOUGH_TO_RETRAIN:
        notice += f"; there are now {links:,} links, so run `firmgraph train`"
    log.warning("%s.", notice)
