"""The four jobs, as checked values that can be run at once or stored for a worker."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

from firmgraph.domain import DEFAULT_K, GraphLLM, Relation, ZeroShot, checked_k
from firmgraph.errors import InputError

FOLDS = 10
TRAINED_MODELS = ("ranker", "sage", "gat", "typed", GraphLLM.name)

# None is the default model of the relation.
Model = str | ZeroShot | None


@dataclass(frozen=True)
class Train:
    kind: ClassVar[str] = "train"
    model: str | GraphLLM | None
    decisions: bool = False

    def __post_init__(self) -> None:
        if name_of(self.model) == ZeroShot.name:
            raise InputError(f"{ZeroShot.name} needs no training.")


@dataclass(frozen=True)
class Predict:
    kind: ClassVar[str] = "predict"
    model: Model
    k: int = DEFAULT_K

    def __post_init__(self) -> None:
        checked_k(self.k)


@dataclass(frozen=True)
class Score:
    kind: ClassVar[str] = "score"
    model: Model
    relation: Relation
    # Ids, so that the file may be gone by the time a worker starts.
    pairs: list[Any]


@dataclass(frozen=True)
class Benchmark:
    kind: ClassVar[str] = "benchmark"
    relation: Relation
    splits: int
    keep_names: bool = False
    zero_shot: tuple[ZeroShot, ...] = ()
    graph_llm: GraphLLM | None = None
    ablations: bool = False
    limit: int | None = None
    save: str | None = None

    def __post_init__(self) -> None:
        typed = self.relation is Relation.COLLABORATION
        if not 1 <= self.splits <= FOLDS:
            raise InputError(f"The number of splits is from 1 to {FOLDS}, not {self.splits}.")
        if self.limit is not None and self.limit < 1:
            raise InputError(f"The limit is at least 1, not {self.limit}.")
        if self.save and not typed:
            raise InputError("--save is for `benchmark collaboration`.")
        if self.graph_llm and typed:
            raise InputError(f"{GraphLLM.name} judges supply and competitor pairs only.")
        if self.ablations and not self.graph_llm:
            raise InputError(f"--ablations is for --model {GraphLLM.name}.")
        if self.has_no_examples and self.splits > 1:
            raise InputError(f"{GraphLLM.name} has all competitors held out, so has no --splits.")

    @property
    def model(self) -> ZeroShot | GraphLLM | None:
        return self.graph_llm or next(iter(self.zero_shot), None)

    @property
    def has_no_examples(self) -> bool:
        return self.relation is Relation.COMPETITOR and self.graph_llm is not None


Request = Train | Predict | Score | Benchmark
_CLASSES = {c.__name__: c for c in (Train, Predict, Score, Benchmark, ZeroShot, GraphLLM)}


def name_of(model: Model | GraphLLM) -> str | None:
    return model if model is None or isinstance(model, str) else model.name


def checked_model(model: Model | GraphLLM) -> Model:
    """A model to apply. How the graph-language model was trained is saved with it."""
    name, names = name_of(model), (*TRAINED_MODELS, ZeroShot.name)
    if name not in (None, *names):
        raise InputError(f"There is no model {name!r}; the models are {', '.join(names)}.")
    return model if isinstance(model, ZeroShot) else ZeroShot() if name == ZeroShot.name else name


def to_json(request: Request) -> str:
    return json.dumps(request, default=lambda value: {"class": type(value).__name__, **vars(value)})


def from_json(text: str) -> Request:
    def built(fields: dict[str, Any]) -> Any:
        if "relation" in fields:
            fields["relation"] = Relation(fields["relation"])
        return _CLASSES[fields.pop("class")](**fields)

    request: Request = json.loads(text, object_hook=built)
    return request
