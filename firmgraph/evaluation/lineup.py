"""Which models and rules a benchmark of supply or competitor links measures."""

from collections.abc import Sequence
from typing import NamedTuple

from firmgraph.domain.models import RERANKER, TRAINED_MODELS
from firmgraph.domain.relations import Relation
from firmgraph.domain.requests import Benchmark, benchmarked_models
from firmgraph.evaluation.transfer import NODE_SIMILARITIES
from firmgraph.models.baselines.link_rules import AllYes, Rule, applicable_rules
from firmgraph.models.core.scorer import FittedModel, Scorer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.gnn.model import GraphNetwork
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.saved import class_to_train, scorer_class
from firmgraph.models.text.similarity import SimilarityIndex


class Entrant(NamedTuple):
    """A model on the leaderboard."""

    name: str
    model: type[Scorer]
    sees_links: bool = True

    def train(self, request: Benchmark, seen: Snapshot, similarity: SimilarityIndex) -> Scorer:
        model = self.model
        seen = seen if self.sees_links else without_any_link(seen)
        # Training a rule only calibrates it, which a forecast's ranks do not need.
        if request.until and issubclass(model, Rule):
            return model(FittedModel(request.relation), seen, similarity)
        return model(model.train(request.relation, seen, similarity), seen, similarity)


def choose_entrants(
    request: Benchmark, training_graphs: Sequence[Snapshot]
) -> tuple[list[Entrant], list[str]]:
    """The models, then the rules, and a sentence for each model that has to be left out.

    An entrant runs on every split, or its figures would rest on other links than the others'.
    """
    relation = request.relation
    has_profiles = training_graphs[0].has_profile.any()
    entrants, notes = [], []
    names = benchmarked_models(relation) if request.models is None else request.models
    # The reranker is measured on the ranker's lists, so brings that one in.
    for name in dict.fromkeys(Ranker.name if name == RERANKER else name for name in names):
        spec = TRAINED_MODELS[name]
        model = scorer_class(spec.scorer)
        if not has_profiles and issubclass(model, GraphNetwork):
            notes.append(f"{name} is left out: no firm has a profile.")
        elif request.is_zero_shot_transfer and name in NODE_SIMILARITIES:
            entrants.append(Entrant(name, NODE_SIMILARITIES[name]))
        elif all(class_to_train(name, relation, seen) for seen in training_graphs):
            entrants.append(Entrant(name, model))
        else:
            notes.append(f"{name} is left out: it needs {spec.min_links} links to train on.")

    links_may_harm = relation is Relation.COMPETITOR or request.hold_out == "sectors"
    is_ranker_in = any(entrant.model is Ranker for entrant in entrants)
    if is_ranker_in and links_may_harm and has_profiles and request.links != 0:
        entrants.append(Entrant(f"{Ranker.name}-no-links", Ranker, sees_links=False))

    richest = max(training_graphs, key=lambda seen: len(seen.links[relation]))
    rules = applicable_rules(relation, richest) + ([] if request.until else [AllYes])
    return entrants + [Entrant(rule.name, rule) for rule in rules], notes


def without_any_link(snapshot: Snapshot) -> Snapshot:
    return Snapshot(snapshot.firms, {name: pairs[:0] for name, pairs in snapshot.links.items()})
