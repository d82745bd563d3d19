"""The graph and the models as last read, kept in memory until either changes."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from firmgraph import settings
from firmgraph.directory import Directory
from firmgraph.domain import MARKET_RELATIONS, Relation, ZeroShot
from firmgraph.errors import ModelError
from firmgraph.graph import facts
from firmgraph.graph.store import Store
from firmgraph.llm.backend import LanguageModel, configured
from firmgraph.models import catalogue
from firmgraph.models.encoder import Encoder
from firmgraph.models.labelled import LabelledSnapshot
from firmgraph.models.likeness import Likeness
from firmgraph.models.ranker.model import FEWEST_LINKS
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.scorer import Judge, Scorer
from firmgraph.models.snapshot import Snapshot
from firmgraph.models.zero_shot.choice import language_judge
from firmgraph.progress import log

T = TypeVar("T")


class State:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.models = store.workspace.subfolder("models")
        self.encoder = Encoder(settings.encoder_name(), store.workspace.subfolder("cache"))
        self._kept: dict[Hashable, tuple[Hashable, Any]] = {}
        self._reading = threading.RLock()

    def snapshot(self) -> Snapshot:
        def read() -> Snapshot:
            links = {
                relation: facts.read_links(self.store, relation) for relation in MARKET_RELATIONS
            }
            return Snapshot.from_ids(facts.read_firms(self.store), links)

        snapshot = self._keep("snapshot", facts.revision(self.store), read)
        if not len(snapshot):
            raise ModelError("The graph has no firms yet; load some with `firmgraph ingest`.")
        return snapshot

    def likeness(self, snapshot: Snapshot) -> Likeness:
        version = snapshot.firms_fingerprint
        return self._keep("likeness", version, lambda: Likeness.cached(snapshot, self.encoder))

    def directory(self, snapshot: Snapshot) -> Directory:
        return self._keep("directory", snapshot, lambda: Directory(snapshot.firms))

    def labelled(self, snapshot: Snapshot) -> LabelledSnapshot:
        def read() -> LabelledSnapshot:
            return LabelledSnapshot.from_rows(snapshot, facts.read_labels(self.store))

        return self._keep("labelled", snapshot, read)

    def seen_for(self, relation: Relation, snapshot: Snapshot) -> Snapshot:
        """Only the models of collaboration get its labels."""
        return self.labelled(snapshot) if relation is Relation.COLLABORATION else snapshot

    def scorer(self, name: str, relation: Relation, snapshot: Snapshot) -> Scorer:
        def load() -> Scorer:
            model, trained = catalogue.load(self.models, name, relation, self.encoder.name)
            if model is TextOnly:
                log.warning("%s", text_only_notice(relation, snapshot))
            return model(trained, self.seen_for(relation, snapshot), self.likeness(snapshot))

        file = catalogue.file_of(self.models, name, relation)
        saved = file.stat().st_mtime_ns if file.exists() else None
        return self._keep((name, relation), (snapshot, saved), load)

    def proposer(self, relation: Relation, snapshot: Snapshot) -> Scorer:
        """Who draws up a language model's short list. With no typed model, the supply ranker."""
        saved = catalogue.file_of(self.models, relation.default_model, relation).exists()
        relation = relation if saved or relation in MARKET_RELATIONS else Relation.SUPPLY
        return self.scorer(relation.default_model, relation, snapshot)

    def language_model(self) -> LanguageModel:
        version = settings.llm_name(), settings.llm_endpoint()
        return self._keep("llm", version, lambda: configured(self.encoder.cache_folder))

    def language_judge(self, options: ZeroShot, relation: Relation, seen: Snapshot) -> Judge:
        return language_judge(self.language_model(), options, relation, seen)

    def judge(self, model: str | ZeroShot, relation: Relation, snapshot: Snapshot) -> Judge:
        if isinstance(model, ZeroShot):
            return self.language_judge(model, relation, self.seen_for(relation, snapshot))
        return self.scorer(model, relation, snapshot)

    def _keep(self, slot: Hashable, version: Hashable, make: Callable[[], T]) -> T:
        with self._reading:
            if slot not in self._kept or self._kept[slot][0] != version:
                self._kept[slot] = version, make()
            kept: T = self._kept[slot][1]
            return kept


def text_only_notice(relation: Relation, snapshot: Snapshot) -> str:
    links = len(snapshot.links[relation])
    notice = (
        f"The ranker judges {relation} pairs by text only, so its probabilities are uncalibrated"
    )
    if not relation.symmetric:
        notice += " and it cannot tell supplier from customer"
    if links >= FEWEST_LINKS:
        return f"{notice}; there are now {links:,} links to learn from, so run `firmgraph train`."
    return f"{notice}: it needs {FEWEST_LINKS} known links to learn from, and has {links}."
